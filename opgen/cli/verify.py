"""`opgen verify`."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from textwrap import indent

from opgen.cli.build import add_package_arguments, package_name
from opgen.cli.working import (
    add_dtypes_argument,
    add_jobs_argument,
    count,
    duration,
    split_specs,
)
from opgen.errors import OpgenError
from opgen.registry import load
from opgen.runtime.sanitizers import SANITIZERS
from opgen.trial.staging import find_op
from opgen.verify.exam import Finding, Verdict
from opgen.verify.session import Scope, verify

_MOST_LINES = 30


def add_arguments(parser: ArgumentParser) -> None:
    add_package_arguments(parser)
    parser.usage = "%(prog)s SPEC... [OP...] [options]"
    option = parser.add_argument
    option("--device", choices=("cpu", "cuda"), help="test only this back end")
    option("--emulate", action="store_true", help="run CUDA kernels on the CPU")
    option(
        "--sanitizer",
        choices=SANITIZERS,
        action="append",
        help="emulate under this one (default: address, then thread)",
    )
    add_dtypes_argument(parser, "test these, in place of the usual ones")
    option("--variants", metavar="N", type=count, help="test only the first N")
    option("--no-opcheck", action="store_true", help="leave out torch.library.opcheck")
    option(
        "--timeout",
        metavar="TIME",
        type=duration,
        default=Scope().timeout,
        help="when a call hangs (default: 60s)",
    )
    add_jobs_argument(parser)


def run(arguments: Namespace) -> int:
    arguments.specs, wanted = split_specs(arguments.specs)
    registry = load(*arguments.specs, compat=arguments.compat)
    names = [find_op(registry, each).name for each in dict.fromkeys(wanted)]
    names = names or [each for each in registry if registry.op(each).has_kernel]
    scope = Scope(
        [arguments.device] if arguments.device else Scope().devices,
        arguments.sanitizer or ["address", "thread"] * arguments.emulate,
        [each.name for each in arguments.dtypes],
        arguments.variants,
        not arguments.no_opcheck,
        arguments.timeout,
        arguments.jobs,
    )
    width, tested, failed = max(map(len, names), default=0), set(), set()
    with closing(verify(registry, package_name(arguments), names, scope)) as verdicts:
        for each in verdicts:
            print(f"{each.op:{width}}  {each.place:17}  {_summary(each)}")
            sys.stdout.writelines(map(_details, each.findings))
            sys.stdout.flush()
            tested |= set() if each.skipped else {each.op}
            failed |= {each.op} if each.findings else set()
    if not tested:
        raise OpgenError("there is no kernel that could be tested here")
    untested = len(names) - len(tested)
    print(f"{len(tested - failed)} passed, {len(failed)} failed, {untested} skipped")
    return 1 if failed else 0


def _summary(verdict: Verdict) -> str:
    if verdict.findings:
        return "FAILED"
    if verdict.skipped:
        return f"skipped: {verdict.skipped}"
    refused = f", {verdict.refused} refused" * bool(verdict.refused)
    return f"ok, {verdict.runs} call{'s' * (verdict.runs != 1)}{refused}"


def _details(finding: Finding) -> str:
    reason, case, variant, log = finding
    lines = [*reason.splitlines(), *log.strip().splitlines()][:_MOST_LINES]
    if case is None:
        return indent("\n".join(lines) + "\n", "  ")
    moved = f" ({', '.join(case.request.offsets)})" * bool(case.request.offsets)
    head = f"  {variant}{'; ' * bool(variant)}{case.label}{moved}: {case.request}\n"
    return head + indent("\n".join(lines) + "\n", "    ")
