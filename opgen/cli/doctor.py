"""`opgen doctor`."""

import json
from argparse import ArgumentParser, Namespace

from opgen import __version__
from opgen.runtime.native.survey import survey


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    if arguments.json:
        print(json.dumps([finding._asdict() for finding in survey()], indent=2))
        return 0
    print(f"opgen {__version__}")
    for name, needed_for, found, detail in survey():
        if found:
            print(f"ok       {name:<16}{detail}")
        else:
            print(f"missing  {name:<16}for {needed_for}: {detail}")
    return 0
