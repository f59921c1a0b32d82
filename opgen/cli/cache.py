"""`opgen cache`."""

import json
from argparse import ArgumentParser, Namespace

from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from opgen.building.housekeeping import cached_binaries, clear
from opgen.cache_folder import cache_folder
from opgen.errors import UsageError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", choices=["list", "clear", "dir"], default="list"
    )
    parser.add_argument("--json", action="store_true", help="list as JSON")
    parser.add_argument(
        "--idle",
        metavar="DAYS",
        type=float,
        help="clear only the binaries that were not used for so long",
    )


def run(arguments: Namespace) -> int:
    if arguments.idle is not None and arguments.action != "clear":
        raise UsageError("--idle goes with `clear`")
    if arguments.action == "dir":
        print(cache_folder())
    elif arguments.action == "clear":
        print(f"removed {_total(*clear(arguments.idle))} from {cache_folder()}")
    elif arguments.json:
        print(json.dumps([each._asdict() for each in cached_binaries()], indent=2))
    else:
        _print_table()
    return 0


def _print_table() -> None:
    binaries = cached_binaries()
    numbers = (Column(title, justify="right") for title in ("size", "idle days"))
    table = Table(Column("kernel", overflow="fold"), "target", *numbers, box=None)
    for each in binaries:
        table.add_row(
            each.name, each.target, decimal(each.size), f"{each.idle_days:.0f}"
        )
    if binaries:
        Console(markup=False, emoji=False).print(table)
    size = sum(each.size for each in binaries)
    print(f"{_total(len(binaries), size)} in {cache_folder()}")


def _total(count: int, size: int) -> str:
    return f"{count} {'binary' if count == 1 else 'binaries'} ({decimal(size)})"
