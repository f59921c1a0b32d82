"""`opgen compile`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rich.filesize import decimal

from opgen.cli.build import add_package_arguments, build_package
from opgen.cli.working import (
    add_dtypes_argument,
    add_executor_arguments,
    add_names_argument,
    add_recordings_argument,
    progress_bar,
    split_specs,
    warn,
)
from opgen.deploy import plan
from opgen.deploy.given import requested_need, tuned_needs
from opgen.deploy.units import Need, ordinary_needs, routes_to
from opgen.errors import OpgenError, UsageError
from opgen.registry import Registry, load
from opgen.runtime.native import Compilation, prebuilt
from opgen.runtime.package import Package
from opgen.trial.staging import find_op
from opgen.tune import requests
from opgen.tune.executors import open_executor


def add_arguments(parser: ArgumentParser) -> None:
    add_package_arguments(parser)
    parser.usage = "%(prog)s SPEC... [OP [NAME=VALUE...]]... [options]"
    parser.epilog = (
        "An op alone stands for its ordinary calls. With arguments, it is that call, as "
        "in: cast 'x=float32[8]' dtype=int8 round_mode=floor"
    )
    option = parser.add_argument
    add_dtypes_argument(
        parser, "those of the ordinary calls (default: the spec's, or the usual floats)"
    )
    add_names_argument(
        parser,
        "target",
        lambda text: text.split(","),
        "such as x86-64-v3 or sm_80 (default: this machine's processor and GPU)",
    )
    add_recordings_argument(
        parser, "the calls that OPGEN_RECORD wrote, in place of the ordinary ones"
    )
    option("--all-variants", action="store_true", help="not only tuned and default")
    option("--list", action="store_true", help="name the binaries, and compile none")
    add_executor_arguments(parser)


def run(arguments: Namespace) -> int:
    arguments.specs, words = split_specs(arguments.specs)
    routes = routes_to(arguments.targets)
    registry = load(*arguments.specs, compat=arguments.compat)
    named = _named_calls(registry, words)
    folder = build_package(arguments).folder
    package = plan.load_package(folder)
    needs = [*_needs(arguments, registry, package, named)]
    units = plan.plan(needs, routes, arguments.all_variants)

    targets = " or ".join(str(each.target) for each in routes)
    if not units:
        raise OpgenError(f"none of these calls has a native kernel for {targets}")
    for name in dict.fromkeys(each.call.op.name for each in needs):
        if not any(r.device in package.op(name).backends for r in routes):
            warn(f"{name} has no kernel for {targets}; --target names another")
    if arguments.list:
        sys.stdout.writelines(f"{unit.target}  {unit.name}\n" for unit in units)
        return 0

    results = _compile(arguments, units, folder)
    stale = plan.remove_stale(package, folder)
    built = [each for each in results if not each.error]
    print(
        f"compiled {len(built)} of {len(results)} binaries "
        f"({decimal(sum(each.size for each in built))}) into {folder / prebuilt.FOLDER}"
        + f", and removed {stale} stale" * bool(stale)
    )
    return _report_errors(results, units)


def _named_calls(registry: Registry, words: Sequence[str]) -> dict[str, list[str]]:
    """Each op that the command names, with the arguments that follow it."""
    named: dict[str, list[str]] = {}
    following = None
    for word in words:
        if "=" not in word:
            following = named.setdefault(find_op(registry, word).name, [])
        elif following is None:
            raise UsageError(f"{word!r} must follow the name of an op")
        else:
            following.append(word)
    return named


def _needs(
    arguments: Namespace,
    registry: Registry,
    package: Package,
    named: Mapping[str, list[str]],
) -> Iterator[Need]:
    recorded = [
        request
        for path in arguments.recordings
        for request in requests.from_recording(registry, path, None)
    ]
    for name in named or [each for each in registry if registry.op(each).has_kernel]:
        if (op := package.op(name)).python:
            continue
        asked = [each for each in recorded if each.op == name]
        if words := named.get(name):
            asked += requests.from_words(registry.op(name), words)
        if asked or recorded:
            yield from (requested_need(op, each) for each in asked)
        elif found := ordinary_needs(op, registry.analysis(name), arguments.dtypes):
            yield from found
        else:
            warn(f"found no ordinary call of {name}; give its arguments, or --from")
        yield from tuned_needs(op)


def _compile(
    arguments: Namespace, units: dict[Compilation, Need], folder: Path
) -> list[plan.Result]:
    results = []
    with (
        open_executor(arguments.scheduler, arguments.jobs) as executor,
        progress_bar() as show,
    ):
        show("compiling", 0, len(units))
        for result in plan.carry_out(executor, units, folder):
            results.append(result)
            show("compiling", len(results), len(units))
    return results


def _report_errors(
    results: Sequence[plan.Result], units: Mapping[Compilation, Need]
) -> int:
    """Each op's first error on a target is shown whole, as the rest are seldom news."""

    def place(result: plan.Result) -> tuple[str, str | None]:
        return units[result.compilation].call.op.name, result.compilation.target

    working = {place(each) for each in results if not each.error}
    shown = set()
    for result in (each for each in results if each.error):
        headline = str(result.error).partition("\n")[0].rstrip(":")
        if result.is_tolerable and place(result) in working:
            warn(f"{headline}, and is left out")
            continue
        message = headline if place(result) in shown else result.error
        print(f"opgen: error: {message}", file=sys.stderr)
        shown.add(place(result))
    return 1 if shown else 0
