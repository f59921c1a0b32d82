"""What the commands share that spread long work over cores or machines."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn


def add_executor_arguments(parser: ArgumentParser) -> None:
    option = parser.add_argument
    option("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    option("-j", "--jobs", metavar="N", type=_count, help="local compiles at once")


def split_specs(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The positional words: specs, and then the rest."""
    count = 1
    while count < len(paths) and paths[count].suffix in (".yaml", ".yml", ".json"):
        count += 1
    return [*paths[:count]], [*map(str, paths[count:])]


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


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)
