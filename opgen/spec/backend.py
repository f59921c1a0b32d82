"""A kernel's `cpu` and `cuda` keys, and their launches."""

import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opgen.diagnostics import SpecError, suggest
from opgen.expr.nodes import Node
from opgen.expr.parse import MAX_LENGTH
from opgen.spec import keys, readers
from opgen.spec.fields import Fields, Table
from opgen.spec.model import Backend, Device, Launch, Word
from opgen.spec.source import fault
from opgen.spec.tree import Scalar, Tree

if TYPE_CHECKING:
    from opgen.space import Space

# `ns::Name`, `Name<int>`, `unsigned int` or `float*`, and no mistyped expression.
_LOOKS_LIKE_CPP = re.compile(r"::|[>*]$|^\w++(?: \w++)++$")
_TABLES = {"cpu": (keys.CPU, keys.CPU_LAUNCH), "cuda": (keys.CUDA, keys.CUDA_LAUNCH)}
_NEED_A_GRID = (
    "block",
    "cluster",
    "shared_memory",
    "cooperative",
    "programmatic_stream_serialization",
)


def read_backend(tree: Tree, device: Device, call: Launch | None) -> Backend:
    """`call` is what the kernel says of every launch, or None beside `compute`."""
    table, launch_table = _TABLES[device]
    fields = Fields(tree, table)
    launches: tuple[Launch, ...] = ()
    if call:
        fields.require("source", table.title)
        launches = _launches(fields, launch_table, call)
    else:
        for name in ("source", "launches", "workspace", *launch_table.keys):
            fields.refuse(name, "has no use beside 'compute', which writes the kernel")
    min_arch, max_arch = fields.get("arch", _arch_range, (None, None))
    return Backend(
        device,
        tree.span,
        sources=fields.get("source", lambda tree: readers.each(tree, _file), ()),
        launches=launches,
        workspace=fields.get("workspace", readers.expression, None),
        min_arch=min_arch,
        max_arch=max_arch,
        include_dirs=fields.get("include_dirs", lambda t: readers.each(t, folder), ()),
        flags=fields.get("flags", _flags, ()),
        torch_headers=fields.get("torch_headers", readers.boolean, False),
        space=fields.get("space", _space, None),
    )


def _launches(fields: Fields, table: Table, call: Launch) -> tuple[Launch, ...]:
    errors = fields.run.error_count
    shared = override(call, fields)
    if "launches" not in fields:
        launches: tuple[Launch, ...] = (shared,)
    else:
        fields.refuse("when", "belongs in one of the launches")

        def read_all(tree: Tree) -> tuple[Launch, ...]:
            if not readers.items(tree):
                raise tree.error("this list has no launch")
            return readers.each(tree, lambda t: override(shared, Fields(t, table)))

        launches = fields.get("launches", read_all, ())
    if fields.run.error_count == errors and not fields.unknown:
        for launch in launches:
            with fields.run:
                _check_sizes(launch)
    return launches


def _check_sizes(launch: Launch) -> None:
    if launch.grid and not launch.block:
        raise fault(launch.span, "a launch with a 'grid' needs a 'block'")
    for name in _NEED_A_GRID:
        if getattr(launch, name) and not launch.grid:
            hint = f"add one, or remove {name!r} if this is a host launcher"
            message = f"a launch with {name!r} needs a 'grid'"
            raise fault(launch.span, message, hint)


def override(launch: Launch, fields: Fields, *names: str) -> Launch:
    """`launch`, with those keys of a launch that `fields` has, or just `names`."""
    changes = {
        name: fields.get(name, _LAUNCH_READERS[name], getattr(launch, name))
        for name in names or _LAUNCH_READERS
    }
    return replace(launch, span=fields.tree.span, **changes)


def is_cpp_type(text: str) -> bool:
    return bool(re.fullmatch(r"(?:::)?[A-Za-z_][\w:<>, *&-]*", text, re.ASCII))


def cpp_type(tree: Tree) -> Word:
    """A C++ type or name. It is written into code, so it may hold nothing else."""
    found = readers.word(tree)
    if not is_cpp_type(found.text):
        raise tree.error(f"{found.text!r} is not a C++ type or name")
    if found.text.count("<") != found.text.count(">"):
        hint = "YAML splits a list at every comma: quote the whole type"
        raise tree.error(f"{found.text!r} has an unmatched angle bracket", hint)
    return found


def _func(tree: Tree) -> Word:
    found = readers.word(tree)
    if not readers.is_cpp_name(found.text):
        hint = "template arguments go under 'template'" if "<" in found.text else None
        raise tree.error(f"{found.text!r} is not the name of a C++ function", hint)
    return found


def _template_argument(tree: Tree) -> Node | Word:
    try:
        return readers.expression(tree)
    except SpecError:
        if not _LOOKS_LIKE_CPP.search(readers.text(tree)):
            raise
    return cpp_type(tree)


def _sizes(tree: Tree) -> tuple[Node, ...]:
    errors = tree.source.run.error_count
    found = readers.spread(tree)
    if not 1 <= len(found) <= 3 and tree.source.run.error_count == errors:
        raise tree.error(f"expected one to three sizes, not {len(found)}")
    return found


_LAUNCH_READERS: dict[str, Callable[[Tree], Any]] = {
    "func": _func,
    "param": readers.spread,
    "template": lambda tree: readers.each(tree, _template_argument),
    "when": readers.expression,
    "grid": _sizes,
    "block": _sizes,
    "cluster": _sizes,
    "shared_memory": readers.expression,
    "cooperative": readers.boolean,
    "programmatic_stream_serialization": readers.boolean,
}


def _existing(tree: Tree, what: str, exists: Callable[[Path], bool]) -> Path:
    path = readers.path(tree)
    try:
        if exists(path):
            return path
        siblings = [each.name for each in path.parent.glob("*") if exists(each)]
    except OSError as error:
        raise tree.error(f"cannot read {str(path)!r}: {error.strerror}") from None
    message = f"there is no {what} {str(path)!r}"
    raise tree.error(message, suggest(path.name, siblings))


def _file(tree: Tree) -> Path:
    return _existing(tree, "file", Path.is_file)


def folder(tree: Tree) -> Path:
    return _existing(tree, "folder", Path.is_dir)


def _flags(tree: Tree) -> tuple[str, ...]:
    """A list's items are whole arguments. One line is split as a shell splits it."""
    flags = [readers.text(item) for item in readers.items(tree)]
    if isinstance(tree, Scalar):
        if len(tree.text) > MAX_LENGTH:
            raise tree.error(
                f"a line of flags is limited to {MAX_LENGTH} characters",
                "write them as a list",
            )
        try:
            flags = shlex.split(tree.text)
        except ValueError as error:
            raise tree.error(f"cannot split these flags: {error}") from None
    for flag in flags:
        if not flag or not flag.isprintable():
            raise tree.error(f"{flag!r} is not a valid flag")
    return tuple(flags)


def _arch(tree: Tree) -> int:
    match = re.fullmatch(r"(?:sm_?)?([0-9]{1,2})\.?([0-9])[af]?", readers.text(tree))
    if not match:
        message = f"{readers.text(tree)!r} is not a compute capability"
        raise tree.error(message, "write 80, 8.0 or sm_80")
    return int(match[1] + match[2])


def _arch_range(tree: Tree) -> tuple[int | None, int | None]:
    if isinstance(tree, Scalar):
        raise tree.error("arch is a range", f"as in {{min: {tree.text}}}")
    fields = Fields(tree, keys.ARCH)
    low, high = fields.get("min", _arch, None), fields.get("max", _arch, None)
    if low and high and low > high:
        raise tree.error(f"this range is reversed: {low} is above {high}")
    return low, high


def _space(tree: Tree) -> "Space":
    # Most specs have no space, and need not pay for this import.
    from opgen.spec.spaces import read_space

    return read_space(tree)
