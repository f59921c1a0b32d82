"""`opgen import`."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from opgen.cli.report import print_diagnostics
from opgen.spec import read
from opgen.spec.editing import entries_text, save, with_entries
from opgen.spec.importing import import_schemas
from opgen.spec.source import Run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "schemas",
        metavar="FILE",
        type=Path,
        help="one schema a line; - for standard input",
    )
    parser.add_argument(
        "-o",
        "--output",
        "--into",
        metavar="SPEC",
        type=Path,
        help="the spec to add to, or to create (default: print the entries)",
    )
    parser.add_argument(
        "--side-effects",
        action="store_true",
        help="also take schemas that neither return nor mutate anything",
    )


def run(arguments: Namespace) -> int:
    """The sound schemas are imported even when others are faulty."""
    faults = Run()
    path = Path("/dev/stdin") if arguments.schemas == Path("-") else arguments.schemas
    spec = arguments.output
    exists = spec is not None and spec.exists()
    existing = read([spec]).ops if exists else ()
    entries = import_schemas(faults.open(path), existing, arguments.side_effects)
    if spec is None:
        sys.stdout.write(entries_text(entries))
    else:
        if entries and exists:
            save(spec, with_entries(faults.open(spec), entries))
        elif entries:
            save(spec, entries_text(entries))
        noun = "entry" if len(entries) == 1 else "entries"
        print(f"added {len(entries)} {noun} to {spec}")
    print_diagnostics(faults.finish())
    return 0
