"""`opgen build`."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from opgen.building import Outcome, build, default_output


def add_package_arguments(parser: ArgumentParser) -> None:
    """What every command takes that builds a package."""
    parser.add_argument("specs", metavar="SPEC", nargs="+", type=Path)
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        help="the package's folder (default: generated/ beside the first spec)",
    )
    parser.add_argument(
        "--compat", metavar="FILE", type=Path, help="Paddle's op_compat.yaml"
    )


def add_arguments(parser: ArgumentParser) -> None:
    add_package_arguments(parser)
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing, and exit 1 with a diff if the package is out of date",
    )
    parser.add_argument(
        "--fail-on-change",
        action="store_true",
        help="write, and exit 1 naming any files that changed, as a commit hook needs",
    )


def run(arguments: Namespace) -> int:
    outcome = build_package(arguments, write=not arguments.check)
    folder, changes = outcome.folder, outcome.changes
    if not changes:
        print(f"{folder} is up to date")
        return 0
    count = f"{len(changes)} file{'s' * (len(changes) > 1)}"
    if arguments.check:
        sys.stdout.writelines(_diff(outcome))
        print(f"{folder} is out of date in {count}: run `opgen build`", file=sys.stderr)
        return 1
    if arguments.fail_on_change or len(changes) <= 10:
        for name, old, new in changes:
            verb = "created" if old is None else "removed" if new is None else "changed"
            print(f"{verb} {folder / name}")
    print(f"built {folder}, updating {count}")
    return 1 if arguments.fail_on_change else 0


def build_package(arguments: Namespace, write: bool = True) -> Outcome:
    """Builds, and prints the warnings."""
    outcome = build(
        arguments.specs, arguments.output, compat=arguments.compat, write=write
    )
    if outcome.warnings:
        from opgen.cli.report import print_diagnostics

        print_diagnostics(outcome.warnings, "text")
    for name, copy in outcome.rescued.items():
        print(
            f"{outcome.folder / name}: warning: this file was edited since the last "
            f"build, which is now undone; the edited copy is {copy}",
            file=sys.stderr,
        )
    return outcome


def package_name(arguments: Namespace) -> str:
    return str((arguments.output or default_output(arguments.specs)).resolve().name)


def _diff(outcome: Outcome) -> Iterator[str]:
    from difflib import unified_diff

    for name, *versions in outcome.changes:
        path = str(outcome.folder / name)
        old, new = (
            [line.decode(errors="replace") for line in (data or b"").splitlines(True)]
            for data in versions
        )
        before, after = ("/dev/null" if data is None else path for data in versions)
        yield f"diff {path}\n"
        for line in unified_diff(old, new, before, after):
            yield (
                line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n"
            )
