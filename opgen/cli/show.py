"""`opgen show`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path

from opgen.cli.report import print_diagnostics, printable
from opgen.errors import OpgenError
from opgen.registry import OpInfo, Registry, load


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("spec", metavar="SPEC", type=Path)
    parser.add_argument("op", metavar="OP", nargs="?", help="default: every op")
    parser.add_argument(
        "--compat", metavar="FILE", type=Path, help="Paddle's op_compat.yaml"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(arguments: Namespace) -> int:
    registry = load(arguments.spec, compat=arguments.compat)
    print_diagnostics(registry.warnings)
    if arguments.op is None and arguments.json:
        print(
            json.dumps({name: _data(info) for name, info in registry.items()}, indent=2)
        )
    elif arguments.op is None:
        header = ("op", "inputs", "attributes", "outputs", "kernel")
        _print_table(header, (_summary(registry, name) for name in registry))
    else:
        try:
            info = registry[arguments.op]
        except KeyError as error:
            raise OpgenError(error.args[0]) from None
        if arguments.json:
            print(json.dumps(_data(info), indent=2))
        else:
            _print_op(info)
    return 0


def _split(info: OpInfo) -> dict[str, dict[str, list[str]]]:
    return {
        name: {
            "tensor_params": info.tensor_params(kernel),
            "attr_params": info.attr_params(kernel),
        }
        for name, kernel in (("infer_meta", False), ("kernel", True))
    }


def _data(info: OpInfo) -> dict[str, object]:
    return {
        "name": info.name,
        "inputs": [each._asdict() for each in info.inputs],
        "attributes": [each._asdict() for each in info.attributes],
        "outputs": [each._asdict() for each in info.outputs],
        "runtime": info.runtime._asdict(),
        "split": _split(info),
    }


def _summary(registry: Registry, name: str) -> Sequence[object]:
    inputs, attributes, outputs, _ = registry[name]
    kernel = registry.op(name).kernel
    bodies = ("compute", "python", "cpu", "cuda")
    return (
        name,
        [each.name + "?" * each.optional for each in inputs],
        [each.name for each in attributes],
        [each.name + "?" * each.optional for each in outputs],
        [body for body in bodies if kernel and getattr(kernel, body)]
        or "declared only",
    )


def _print_op(info: OpInfo) -> None:
    print(info.name)
    for title in ("inputs", "attributes", "outputs"):
        if part := getattr(info, title):
            print()
            _print_table((title, *part[0]._fields[1:]), part)
    print()
    _print_table(("runtime", "value"), info.runtime._asdict().items())
    print()
    rows = ((name, *lists.values()) for name, lists in _split(info).items())
    _print_table(("split", "tensor_params", "attr_params"), rows)


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        items = (f"({_cell(v)})" if isinstance(v, tuple) else _cell(v) for v in value)
        return ", ".join(items)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return printable("" if value is None else str(value))


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(title, overflow="fold") for title in header)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_cell, row))
    # In a pipe there is no terminal to fit, but a long list is still folded.
    width = None if sys.stdout.isatty() else 200
    Console(width=width, markup=False, emoji=False, highlight=False).print(table)
