"""`let`, `require`, and the inputs' part of `infer_meta.dtype`."""

from functools import partial
from itertools import islice

from opgen.dtypes import DTYPES
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.nodes import Attribute, Binary, Constant, Name, Node, call
from opgen.expr.resolve import Resolver
from opgen.expr.scope import DTYPE, TENSOR, Symbol, Typed, has_elements
from opgen.expr.text import unparse
from opgen.semantics.context import Context
from opgen.semantics.model import Check, Let
from opgen.spec.model import Named
from opgen.spec.source import fault as located

MAX_NODES, MAX_DEPTH = 8192, 128
_VARIABLES = (sorts.BOOL, sorts.INT, sorts.FLOAT, sorts.SIZES)


def queue_constraints(context: Context) -> None:
    """Each is written out as soon as the names in it have values."""
    infer_meta = context.op.infer_meta
    for each in infer_meta.dtype:
        if each.name in context.scope:
            with context.faults:
                _queue_dtype(context, each)
    for line in infer_meta.require:
        context.later([line], partial(_require, context, line), line.span)
    for each in infer_meta.let:
        context.later(each.values, partial(_let, context, each), each.span, each.name)


def viewing_arguments(context: Context) -> set[str]:
    """The `DataType` arguments that say how to read an input."""
    entries = (
        each for each in context.op.infer_meta.dtype if each.name in context.scope
    )
    return {name for each in entries if (name := _viewer(context, each))}


def _viewer(context: Context, entry: Named) -> str | None:
    symbols = context.scope.symbols
    match entry.values:
        case (Name(name),) if name in symbols and symbols[name].sort == DTYPE:
            is_argument = any(each.name == entry.name for each in context.op.arguments)
            return name if is_argument and symbols[entry.name].sort == TENSOR else None
    return None


def _queue_dtype(context: Context, entry: Named) -> None:
    tensor, sort = Name(entry.name), context.scope.symbols[entry.name].sort
    if sort != DTYPE and TENSOR not in (sort, sort.item):
        raise located(entry.span, f"'{entry.name}' is {sort.noun}, which has no dtype")
    if viewer := _viewer(context, entry):
        viewed = call("viewed", tensor, Name(viewer), Constant(entry.name))
        context.steps.append(Let(entry.name, viewed, python_only=True))
        return
    named = {unparse(each).strip('"') for each in entry.values}
    packed = [name for name in DTYPES if DTYPES[name].packs and name in named]
    if sort == TENSOR and len(packed) == 1 and "uint8" not in named:
        unpacked = call("unpacked", tensor, nodes.Member("dtype", packed[0]))
        context.steps.append(Let(entry.name, unpacked, python_only=True))
    context.later(entry.values, partial(check_dtype, context, entry), entry.span)


def check_dtype(context: Context, entry: Named) -> None:
    """A dtype that is asked of an absent tensor, or taken from one, holds."""
    symbols = context.scope.symbols
    bare = [each.id for each in entry.values if isinstance(each, Name)]
    named = [entry.name, *(name for name in bare if name in symbols)]
    resolver = Resolver(context.scope, given=frozenset(named))
    actual = resolver.of(DTYPE, Name(entry.name))
    options = tuple(resolver.of(DTYPE, each) for each in entry.values)
    holds = Binary("in", actual, nodes.Tuple(options))
    if len(options) == 1:
        holds = Binary("==", actual, options[0])
    empty = [
        Binary("==", call("len", Name(name)), Constant(0))
        for name in named
        if symbols[name].sort.item
    ]
    message: list[str | Node] = [f"'{entry.name}' is ", actual, ", but must be "]
    for index, (option, written) in enumerate(zip(options, entry.values, strict=True)):
        message.append("" if not index else " or " if option is options[-1] else ", ")
        match option:
            case nodes.Member(_, name):
                message.append(name)
            case Attribute(Name(name)) | Name(name):
                message += [option, f" like '{name}'"]
            case _:
                message.append(unparse(written))
    condition = nodes.any_of([*map(context.is_absent, named), *empty, holds])
    context.steps.append(Check(condition, tuple(message), "type"))


def _require(context: Context, line: Node) -> None:
    condition = context.resolver.test(line)
    shown = list(dict.fromkeys(_facts(context, condition)))
    message: list[str | Node] = [f"needs {unparse(line)}"]
    for index, fact in enumerate(shown):
        message += [f", {'but ' * (index == 0)}{unparse(fact)} is ", fact]
    about_dtypes = bool(shown) and all(map(context.scope.is_dtype, shown))
    check = Check(condition, tuple(message), "type" if about_dtypes else "value")
    context.steps.append(check)


def _facts(context: Context, node: Node) -> list[Node]:
    """The values in a condition that are safe to show when it fails."""
    symbols = context.scope.symbols
    match node:
        case Attribute(Name(name)) | Name(name) if symbols[name].optional:
            return []
        case Attribute(Name(name), "dtype") if symbols[name].sort != TENSOR:
            return []
        case Attribute(Name(name)) if symbols[name].sort != DTYPE:
            return [node]
        case Name(name):
            sort = symbols[name].sort
            is_plain = sort in (*sorts.NUMBERS, sorts.SIZES, DTYPE)
            is_text = sort == sorts.STR and not symbols[name].static
            return [node] if (is_plain or is_text) and " " not in name else []
    return [fact for child in nodes.children(node) for fact in _facts(context, child)]


def _let(context: Context, entry: Named) -> None:
    scope, (written,) = context.scope, entry.values
    value, sort = Resolver(scope, bool(context.kernel.compute)).any(written)
    if not has_elements(value):
        value, sort = context.resolver.any(written)
    if sort not in _VARIABLES or has_elements(value) or scope.is_static(value):
        define_macro(context, entry, Typed(value, sort))
    else:
        context.let(entry.name, value, Symbol(sort, layout=scope.reads_layout(value)))


def define_macro(context: Context, entry: Named, typed: Typed) -> None:
    too_many = any(islice(nodes.walk(typed.node), MAX_NODES, None))
    if too_many or nodes.depth(typed.node) > MAX_DEPTH:
        limit = f"{MAX_NODES} terms and a nesting of {MAX_DEPTH}"
        message = f"with its names written out, an expression is limited to {limit}"
        raise located(entry.span, message)
    context.scope.macros[entry.name] = typed
    context.awaited.discard(entry.name)
