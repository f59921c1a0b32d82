"""`opgen fmt`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from opgen.spec.editing import save
from opgen.spec.layout import canonical
from opgen.spec.source import Run


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("specs", metavar="SPEC", nargs="+", type=Path)
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing, and exit 1 if a file is not in the canonical layout",
    )


def run(arguments: Namespace) -> int:
    faults = Run()
    changed = {}
    for path in arguments.specs:
        with faults:
            source = faults.open(path)
            if (text := canonical(source)) != source.text:
                changed[path] = text
    faults.finish()
    for path, text in changed.items():
        if not arguments.check:
            save(path, text)
        print(f"{'would reformat' if arguments.check else 'reformatted'} {path}")
    return 1 if changed and arguments.check else 0
