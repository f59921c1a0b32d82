"""The `kernel` key."""

import re
from collections.abc import Mapping

from opgen import dtypes
from opgen.diagnostics import suggest
from opgen.expr.nodes import Node
from opgen.spec import readers
from opgen.spec.aliases import read_may_alias
from opgen.spec.backend import cpp_type, override, read_backend
from opgen.spec.fields import Fields
from opgen.spec.model import Backend, Device, Kernel, Launch, Named, Word
from opgen.spec.scope import Scope
from opgen.spec.source import duplicate, fault
from opgen.spec.tree import Map, Scalar, Tree

_BODIES = ("compute", "python", "cpu", "cuda")
_PADDLE_KEYS = frozenset(("func", "param", "data_type", "backend", "layout"))
_NATIVE_ONLY = ("template", "types", "strided", "align", "copy", "may_alias")
_MISPLACED = {
    "dtype": "did you mean 'data_type'?",
    "optional": "it belongs beside 'kernel'",
    "backward": "it belongs beside 'kernel'",
}
# `f {dense -> dense}, g {selected_rows -> selected_rows}`, with or without commas.
_FUNC = re.compile(r"[\s,]*+(?:([\w:]++)\s*+(?:\{[^{}]*+\})?|\Z|())", re.ASCII)
_CANDIDATE = re.compile(r"complex\(\s*+(\w++)\s*+\)|[^\s,>]++")


def has_body(fields: Fields) -> bool:
    """Whether the entry means to have a kernel, even if that turns out faulty."""
    return any(name in fields.tree.keys for name in _BODIES)


def read_kernel(fields: Fields, scope: Scope) -> Kernel:
    func = fields.get("func", _funcs, ())
    param = fields.get("param", readers.words, None)
    data_type = fields.get("data_type", lambda tree: _data_type(tree, scope), ())
    if fields.tree.keys.keys() <= _PADDLE_KEYS:
        return Kernel(fields.tree.span, func, param, data_type)
    _check_combination(fields)
    cpu, cuda = _backends(fields, func, scope)

    def modes(key: str, choices: tuple[str, ...]) -> Mapping[str, str]:
        return fields.get(key, lambda tree: _modes(tree, key, choices, scope), {})

    return Kernel(
        fields.tree.span,
        func,
        param,
        data_type,
        compute=fields.get("compute", lambda tree: _compute(tree, scope), ()),
        round_mode=modes("round_mode", dtypes.ROUND_MODES),
        overflow=modes("overflow", dtypes.OVERFLOWS),
        python=fields.get("python", readers.function, None),
        cpu=cpu,
        cuda=cuda,
        types=fields.get("types", _types, {}),
        strided=_by_tensor(fields, "strided", scope),
        align=_by_tensor(fields, "align", scope),
        copy=fields.get("copy", lambda tree: _copy(tree, scope), None),
        may_alias=fields.get("may_alias", lambda t: read_may_alias(t, scope), ()),
    )


def _check_combination(fields: Fields) -> None:
    if not has_body(fields):
        return
    for name in _BODIES:
        if name in fields.tree.keys and name not in fields:
            fields.tree.keys[name].report(f"{name!r} has no value")
    for name, hint in _MISPLACED.items():
        fields.refuse(name, "is not a key of kernel", hint)
    if "python" in fields:
        for name in ("compute", "cpu", "cuda"):
            fields.refuse(name, "cannot stand beside 'python'")
    if "compute" not in fields.tree.keys:
        for name in ("round_mode", "overflow"):
            fields.refuse(name, "has no use without 'compute'")
    if "compute" in fields or "python" in fields:
        for name in _NATIVE_ONLY:
            fields.refuse(name, "is only for a kernel with a C++ or CUDA source")


def _backends(
    fields: Fields, func: tuple[Word, ...], scope: Scope
) -> tuple[Backend | None, Backend | None]:
    if "cpu" not in fields and "cuda" not in fields:
        return None, None
    call = None
    if "compute" not in fields:
        if len(func) > 1:
            hint = "give each launch a 'func' of its own"
            message = "a kernel with a source names one function here"
            fields.run.report(fault(func[1].span, message, hint))
        span = fields.tree.span
        name = func[0] if func else Word(scope.op.partition(".")[0], span)
        call = override(Launch(span, name), fields, "param", "template")

    def read(device: Device) -> Backend | None:
        return fields.get(device, lambda tree: read_backend(tree, device, call), None)

    return read("cpu"), read("cuda")


def _funcs(tree: Tree) -> tuple[Word, ...]:
    found = []
    for item in readers.items(tree):
        text = readers.scalar(item)
        for match in _FUNC.finditer(text.text):
            if match[1] and readers.is_cpp_name(match[1]):
                found.append(Word(match[1], text.locate(match.start(1))))
            elif match[1] or match[2] is not None:
                message = f"{text.text!r} does not name C++ functions"
                hint = "template arguments go under 'template'"
                raise text.error(message, hint if "<" in text.text else None)
    return tuple(found)


def _data_type(tree: Tree, scope: Scope) -> tuple[Word, ...]:
    """The names in `a, b`, `a > b` or `complex(a)`, or a fixed dtype."""
    found = []
    for item in readers.items(tree):
        text = readers.scalar(item)
        for match in _CANDIDATE.finditer(text.text):
            name = match[1] or match[0]
            span = text.locate(match.start(1 if match[1] else 0))
            found.append(Word(name, span))
            if name in scope.arguments or dtypes.find(name):
                continue
            # Paddle also names C++ constants and hooks here.
            if "::" not in name and not name.endswith("KernelKey"):
                what = "an argument or output"
                scope.check("data_type", name, span, scope.values, what)
    return tuple(found)


def _targets(scope: Scope) -> list[str]:
    """What a kernel writes: the outputs, and the arguments that it mutates."""
    mutated = [name for name, each in scope.arguments.items() if each.mutated]
    return [*scope.outputs, *mutated]


def _compute(tree: Tree, scope: Scope) -> tuple[Named, ...]:
    targets = _targets(scope)
    needed = list(scope.outputs) or targets
    if not isinstance(tree, Map):
        line = readers.lone(tree)
        if len(needed) == 1:
            return (Named(needed[0], tree.span, line),)
        if not scope.is_whole:
            return ()
        hint = "map each output's name to its line" if needed else "add an 'output'"
        message = f"compute is one line, but {scope.op!r} has {len(needed)} outputs"
        raise tree.error(message, hint)
    lines = readers.named(tree, readers.lone)
    valid = set(targets)
    named = tuple(map(readers.word, tree.keys.values()))
    if scope.known("compute", named, valid, "an output") == named:
        for name in needed:
            if name not in tree.keys:
                tree.report(f"compute has no line for the output {name!r}")
    return lines


def _modes(
    tree: Tree, key: str, choices: tuple[str, ...], scope: Scope
) -> Mapping[str, str]:
    targets = dict.fromkeys(_targets(scope))
    if not isinstance(tree, Map):
        return dict.fromkeys(targets, readers.choice(tree, choices, key))

    def read_pair(name: Scalar, value: Tree) -> tuple[str, str]:
        scope.check(key, name.text, name.span, targets, "an output")
        return name.text, readers.choice(value, choices, key)

    return dict(readers.pairs(tree, read_pair))


def _types(tree: Tree) -> Mapping[str, Word]:
    found: dict[str, Word] = {}

    def read_pair(name: Scalar, value: Tree) -> None:
        dtype = dtypes.find(name.text)
        if not dtype:
            hint = suggest(name.text, dtypes.DTYPES)
            raise name.error(f"unknown dtype {name.text!r}", hint)
        if dtype.name in found:
            what = f"type for {dtype.name}"
            raise duplicate(what, value.span, found[dtype.name].span)
        found[dtype.name] = cpp_type(value)

    readers.pairs(tree, read_pair)
    return found


def _by_tensor(fields: Fields, key: str, scope: Scope) -> tuple[Named, ...]:
    def read(tree: Tree) -> tuple[Node, ...]:
        return readers.lone(tree) if key == "align" else readers.spread(tree)

    found = fields.get(key, lambda tree: readers.named(tree, read), ())
    tensors = scope.tensors
    for each in found:
        scope.check(key, each.name, each.span, tensors, "a tensor")
    return found


def _copy(tree: Tree, scope: Scope) -> tuple[Word, ...]:
    tensors = scope.tensors
    if isinstance(tree, Scalar) and tree.text.lower() in ("true", "false"):
        names = sorted(tensors) if readers.boolean(tree) else []
        return tuple(Word(name, tree.span) for name in names)
    return scope.known("copy", readers.words(tree), tensors, "a tensor")
