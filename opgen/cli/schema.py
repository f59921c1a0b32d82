"""`opgen schema`."""

import json
from argparse import ArgumentParser, Namespace

from opgen.spec.json_schema import json_schema


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> int:
    print(json.dumps(json_schema(), indent=2))
    return 0
