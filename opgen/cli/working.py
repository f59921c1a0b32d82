"""What the commands share that spread long work over cores or machines."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from opgen.dtypes import DType
from opgen.runtime.meta import as_dtype

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


def add_executor_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster"
    )
    add_jobs_argument(parser)


def add_jobs_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--jobs", metavar="N", type=count, help="local compiles at once"
    )


def add_dtypes_argument(parser: ArgumentParser, help: str) -> None:
    add_names_argument(parser, "dtype", _dtype_list, help)


def add_names_argument(
    parser: ArgumentParser, noun: str, parse: Callable[[str], object], help: str
) -> None:
    """`--noun A,B`, which may be repeated, gathers into the list `nouns`."""
    parser.add_argument(
        f"--{noun}",
        dest=f"{noun}s",
        metavar="NAME,...",
        type=parse,
        action="extend",
        default=[],
        help=help,
    )


def add_recordings_argument(parser: ArgumentParser, help: str) -> None:
    parser.add_argument(
        "--from",
        dest="recordings",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help=help,
    )


def warn(message: object) -> None:
    print(f"opgen: warning: {message}", file=sys.stderr)


def split_specs(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The positional words: specs, and then the rest."""
    end = 1
    while end < len(paths) and paths[end].suffix in (".yaml", ".yml", ".json"):
        end += 1
    return [*paths[:end]], [*map(str, paths[end:])]


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function of a phase's name, how much is done, and how much there is."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=None)

        def show(phase: str, done: int, total: int) -> None:
            bar.update(task, description=phase, completed=done, total=total)
            # A log gets a line for each tenth of a phase.
            if bar.disable and ":" not in phase and done % -(-total // 10) == 0:
                print(f"{phase} {done}/{total}", file=sys.stderr)

        yield show


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def duration(text: str) -> float:
    """In seconds."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d*)?|\.\d+)([smh]?)", text)
    if not match or not float(match[1]):
        raise ArgumentTypeError(f"{text!r} is not a time such as 90s, 10m or 2h")
    return float(match[1]) * _UNITS[match[2]]


def _dtype_list(text: str) -> list[DType]:
    try:
        return [*map(as_dtype, text.split(","))]
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
