"""`opgen variants`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from opgen.expr.text import unparse
from opgen.space.parameter import spell
from opgen.tune.listing import Listing, listings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", type=Path, help="a spec, a space file or a CK config"
    )
    parser.add_argument(
        "ops", metavar="OP", nargs="*", help="only these of a spec's ops"
    )
    parser.add_argument(
        "--target", metavar="SM", help="the GPU of a CUDA GEMM (in a spec: sm_90a)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    found = listings(arguments.file, arguments.ops, arguments.target)
    if arguments.json:
        print(json.dumps([each.to_json() for each in found], indent=2))
    elif found:
        sys.stdout.write("\n".join("\n".join([*_lines(each), ""]) for each in found))
    else:
        print(f"{', '.join(arguments.ops) or arguments.file}: no op has a space")
    return 0


def _lines(listing: Listing) -> Iterator[str]:
    space = listing.space
    yield f"{listing.title}: {len(space)} legal of {space.combinations} combinations"
    fixed = [f"{name}={spell(v[0])}" for name, v in space.params.items() if len(v) == 1]
    if 0 < len(fixed) < len(space.params):
        yield f"  in every variant: {','.join(fixed)}"
    width = len(str(max(space.keys())))
    yield f"  {'key':>{width}}  variant"
    for key, variant in zip(space.keys(), space, strict=True):
        tags = "".join(f"  [{n}={spell(v)}]" for n, v in space.tags(variant).items())
        yield f"  {key:{max(width, 3)}}  {space.name(variant)}{tags}"
    for reason, count in space.pruned.items():
        yield f"  pruned {count}: {reason}"
    for line in listing.per_call:
        yield f"  checked on each call: {unparse(line)}"
    for note in (*space.notes, *listing.notes):
        yield f"  note: {note}"
