"""`opgen check`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from opgen.cli.report import FORMATS, print_diagnostics
from opgen.registry import load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("specs", metavar="SPEC", nargs="+", type=Path)
    parser.add_argument(
        "--compat", metavar="FILE", type=Path, help="Paddle's op_compat.yaml"
    )
    parser.add_argument(
        "--format", choices=FORMATS, default="text", help="how to print diagnostics"
    )


def run(arguments: Namespace) -> int:
    registry = load(*arguments.specs, compat=arguments.compat)
    print_diagnostics(registry.warnings, arguments.format)
    if arguments.format == "text":
        count = len(registry.spec.ops)
        print(f"checked {count} {'entry' if count == 1 else 'entries'}")
    return 0
