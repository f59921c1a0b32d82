"""`opgen init`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from opgen.building.starter import write_starter


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", nargs="?", type=Path, default=Path())
    parser.add_argument(
        "--namespace", metavar="NAME", help="register the ops as torch.ops.NAME"
    )


def run(arguments: Namespace) -> int:
    files = write_starter(arguments.folder, arguments.namespace)
    for path, written in files.items():
        print(f"created {path}" if written else f"kept {path}, which exists already")
    spec, demo = (shlex.quote(str(path)) for path in files)
    print(f"next: opgen build {spec} && python {demo}")
    return 0
