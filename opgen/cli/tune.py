"""`opgen tune`."""

import sys
import time
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from opgen.cli.build import add_package_arguments, build_package, package_name
from opgen.cli.working import (
    add_executor_arguments,
    add_recordings_argument,
    duration,
    progress_bar,
    split_specs,
    warn,
)
from opgen.errors import UsageError
from opgen.registry import Registry, load
from opgen.runtime.tuning.entries import TuningWarning
from opgen.trial.staging import find_op
from opgen.trial.subject import Request
from opgen.tune import plot, requests, store
from opgen.tune.contest import Outcome, Rules
from opgen.tune.sweep import NO_VARIANTS, Failure, Sweep


def add_arguments(parser: ArgumentParser) -> None:
    add_package_arguments(parser)
    parser.usage = "%(prog)s SPEC... (OP NAME=VALUE... | [OP] --from FILE) [options]"
    parser.epilog = (
        "A tensor is x=float32[64,128], x=float32[128,64].T or, with strides, "
        "x=float32[64,128]:256,1. A name that comes again starts another call."
    )
    option = parser.add_argument
    add_recordings_argument(parser, "tune the calls that OPGEN_RECORD wrote")
    option("--device", choices=("cpu", "cuda"), help="default: cuda if there is a GPU")
    option("--tf32", action="store_true", help="tune float32 GEMMs as tf32")
    option("--budget", metavar="TIME", type=duration, help="such as 90s, 10m or 2h")
    option("--timeout", metavar="TIME", type=duration, help="when a variant hangs")
    option("--force", action="store_true", help="measure again what is already tuned")
    option("--exhaustive", action="store_true", help="drop no slow variant early")
    option(
        "--plot",
        metavar="FILE",
        type=Path,
        nargs="?",
        const=Path("tuning.png"),
        help="draw time by variant and by shape (default: tuning.png)",
    )
    add_executor_arguments(parser)
    option(
        "--merge",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="add the entries of another tuning file or folder",
    )


def run(arguments: Namespace) -> int:
    started = time.time()
    arguments.specs, rest = split_specs(arguments.specs)
    if not (rest or arguments.recordings or arguments.merge):
        raise UsageError("name an op and its arguments, or a recording with --from")
    if arguments.plot:
        plot.check(arguments.plot)
    registry = load(*arguments.specs, compat=arguments.compat)
    folder = store.folder_of(registry)
    results: list[Outcome | Failure] = []
    with warnings.catch_warnings(action="always", category=TuningWarning):
        warnings.showwarning = _show_warning
        if arguments.merge:
            print(
                f"merged {store.merge(folder, arguments.merge)} entries into {folder}"
            )
        if calls := _requests(arguments, registry, *rest):
            deadline = started + (arguments.budget or float("inf"))
            results = _sweep(arguments, registry, calls, deadline)
    outcomes = [each for each in results if isinstance(each, Outcome)]
    _print_outcomes(outcomes)
    if arguments.plot and any(each.entry for each in outcomes):
        plot.draw(outcomes, arguments.plot)
        print(f"drew {arguments.plot}")
    print(f"built {build_package(arguments).folder}")

    faults = [f"{r.request}: {r.reason}" for r in results if isinstance(r, Failure)]
    faults += (
        f"{o.call}: no variant is right" for o in outcomes if o.rejected and not o.entry
    )
    for fault in faults:
        print(f"opgen: error: {fault}", file=sys.stderr)
    return 1 if faults else 0


def _requests(
    arguments: Namespace, registry: Registry, name: str | None = None, *given: str
) -> list[Request]:
    op = find_op(registry, name) if name else None
    found = []
    for path in arguments.recordings:
        found += requests.from_recording(registry, path, name)
    if op and (given or not found):
        found += (
            r._replace(tf32=arguments.tf32) for r in requests.from_words(op, given)
        )
    return [each._replace(device=arguments.device or each.device) for each in found]


def _sweep(
    arguments: Namespace,
    registry: Registry,
    calls: list[Request],
    deadline: float,
) -> list[Outcome | Failure]:
    rules = Rules(
        deadline, arguments.timeout, arguments.exhaustive, not arguments.force
    )
    with progress_bar() as show:
        sweep = Sweep(
            registry,
            package_name(arguments),
            rules,
            arguments.scheduler,
            arguments.jobs,
            show,
        )
        try:
            with closing(sweep.run(calls)) as results:
                return [*results]
        except KeyboardInterrupt:
            print("interrupted; the same command resumes", file=sys.stderr)
            raise


def _print_outcomes(outcomes: Sequence[Outcome]) -> None:
    times = (
        Column(name, justify="right") for name in ("default us", "best us", "gain")
    )
    table = Table(
        Column("call", overflow="fold"),
        *times,
        Column("best", overflow="fold"),
        box=None,
    )
    for outcome in outcomes:
        if entry := outcome.entry:
            default, best = entry.default_microseconds, entry.microseconds
            table.add_row(
                str(entry.call),
                f"{default:g}" if default else "rejected",
                f"{best:g}",
                f"{default / best:.2f}x" if default else "",
                outcome.winner + " (default)" * (outcome.winner == outcome.names[0]),
            )
    if table.rows:
        width = None if sys.stdout.isatty() else 1000
        Console(markup=False, emoji=False, highlight=False, width=width).print(table)
    # A recording may have a great many calls of such an op.
    for op in dict.fromkeys(o.call.op for o in outcomes if o.remarks == (NO_VARIANTS,)):
        print(f"{op}: {NO_VARIANTS}")
    for outcome in (each for each in outcomes if each.remarks != (NO_VARIANTS,)):
        lines = [f"rejected {name}: {why}" for name, why in outcome.rejected.items()]
        if lines := [*lines, *outcome.remarks]:
            print(f"{outcome.call}:", *lines, sep="\n  ")


def _show_warning(message: Warning | str, *place: object, **more: object) -> None:
    warn(message)
