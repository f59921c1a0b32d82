"""Each output's shape and dtype, from whichever keys speak of it."""

from collections.abc import Mapping

from opgen.diagnostics import suggest
from opgen.expr import nodes
from opgen.expr.nodes import Attribute, Name, Node, call
from opgen.expr.parse import parse
from opgen.expr.resolve import Resolver
from opgen.expr.scope import DTYPE, INT, SIZES, TENSOR, Symbol, Typed
from opgen.semantics import patterns, rules
from opgen.semantics.constraints import check_dtype, viewing_arguments
from opgen.semantics.context import Context, sort_of
from opgen.semantics.model import LIST_INDEX, Define, Delegate
from opgen.semantics.rules import RULES, Inferred
from opgen.semantics.shapes import record_axes
from opgen.spec.model import Kind, Named, Op, Output, Word
from opgen.spec.source import fault as located


def fresh_outputs(op: Op) -> list[Output]:
    """The tensor outputs, but for those that only return a mutated argument."""
    mutated = {each.name for each in op.arguments if each.mutated}
    returned = {pair.output for pair in op.inplace if pair.input in mutated}
    tensors = (each for each in op.outputs if each.type.kind is Kind.TENSOR)
    return [each for each in tensors if each.name not in returned]


def written(entries: tuple[Named, ...], name: str) -> Named | None:
    return next((each for each in entries if each.name == name), None)


def written_shape(context: Context, name: str) -> Node | None:
    """An output's entry under `infer_meta.shape`."""
    if not (entry := written(context.op.infer_meta.shape, name)):
        return None
    if len(entry.values) > 1:
        raise located(entry.span, f"the output '{name}' can have only one shape")
    return _without_layout(context, entry, context.resolver.of(SIZES, entry.values[0]))


def _without_layout(context: Context, entry: Named, node: Node) -> Node:
    if context.scope.reads_layout(node):
        raise located(entry.span, "an output cannot depend on strides or addresses")
    return node


def dtype_argument(context: Context) -> str | None:
    """The op's own `DataType` argument, which chooses what it returns."""
    viewing = viewing_arguments(context)
    arguments = (each for each in context.op.arguments if each.name not in viewing)
    return next((a.name for a in arguments if sort_of(a.type) == DTYPE), None)


def define_outputs(context: Context, computed: Mapping[str, Inferred]) -> None:
    """`computed` is what the `compute` lines give."""
    op, outputs = context.op, fresh_outputs(context.op)
    func = op.infer_meta.func
    if func and func.is_function:
        return _delegate(context, func, outputs)
    known = dict(zip((o.name for o in outputs), _by_rule(context), strict=False))
    for output in outputs:
        with context.faults:
            _define(
                context, output, computed.get(output.name) or known.get(output.name)
            )
        context.stop_if_faulty()
        context.run_ready()
    return None


def _parameters(context: Context) -> list[Typed]:
    op = context.op
    tensors = context.tensor_arguments()
    arguments = [*tensors, *(each for each in op.arguments if each not in tensors)]
    words = [Word(each.name, each.span) for each in arguments]
    if op.infer_meta.param is not None:
        words = list(op.infer_meta.param)
    elif context.kernel.param is not None:
        words = [w for w in context.kernel.param if not context.unknown(_parsed(w))]
    resolver = Resolver(context.scope, given=frozenset(context.scope.symbols))
    return [resolver.any(_parsed(each)) for each in words]


def _parsed(word: Word) -> Node:
    return parse(word.text, lambda _: word.span)


def _delegate(context: Context, func: Word, outputs: list[Output]) -> None:
    if context.kernel.compute:
        raise located(func.span, "`compute` infers its own outputs, and takes no func")
    arguments = tuple(each.node for each in _parameters(context))
    context.steps.append(Delegate(func, arguments, tuple(o.name for o in outputs)))
    for output in outputs:
        context.declare(output.name, Symbol(sort_of(output.type)))
    context.run_ready()


def _by_rule(context: Context) -> list[Inferred]:
    if not (func := context.op.infer_meta.func):
        return []
    if func.text not in RULES:
        hint = (
            suggest(func.text, RULES) or "write module:function for a rule of your own"
        )
        raise located(func.span, f"'{func.text}' is not a built-in rule", hint)
    takes, infer = RULES[func.text]
    offered, picked = _parameters(context), []
    for sort in takes:
        if (found := next((e for e in offered if e.sort == sort), None)) is None:
            needs = ", then ".join(each.noun for each in takes)
            raise located(func.span, f"{func.text} needs as its param {needs}")
        offered.remove(found)
        picked.append(found.node)
    return list(infer(*picked))


def _define(context: Context, output: Output, inferred: Inferred | None) -> None:
    op, name = context.op, output.name
    pairs = (*op.inplace, *op.view)
    source = next((Name(pair.input) for pair in pairs if pair.output == name), None)
    if inferred is None:
        inferred = rules.like(source) if source else Inferred()
    shape = inferred.shape
    if not context.kernel.compute:
        shape = written_shape(context, name) or shape
    if shape is None:
        hint = f"add '{name}' under infer_meta.shape, or name an infer_meta.func"
        raise located(output.span, f"nothing gives the shape of '{name}'", hint)
    dtype = _dtype(context, output, inferred.dtype)
    length = _length(context, output, source)
    if length and source and not written(op.infer_meta.shape, name):
        shape = Attribute(nodes.Index(source, Name(LIST_INDEX)), "shape")
        context.declare(LIST_INDEX, Symbol(INT))
    lacks = () if context.kernel.compute else _optional_sources(context, shape, source)
    context.steps.append(Define(name, shape, dtype, length, next(iter(lacks), None)))
    context.declare(name, Symbol(sort_of(output.type), optional=bool(lacks)))
    if (entry := written(op.infer_meta.shape, name)) and not length:
        placement = patterns.place(entry.values[0], Name(name), ())
        record_axes(context, name, [placement])
    if (entry := written(op.infer_meta.dtype, name)) and len(entry.values) > 1:
        check_dtype(context, entry)


def _optional_sources(context: Context, shape: Node, source: Node | None) -> list[str]:
    """An output that is like an optional input is absent when that is."""
    match source or shape:
        case Name(name) | Attribute(Name(name), "shape"):
            return [name] if context.scope.symbols[name].optional else []
    return []


def _length(context: Context, output: Output, source: Node | None) -> Node | None:
    if not output.type.is_list:
        return None
    if output.size:
        return context.resolver.integer(_parsed(Word(output.size, output.span)))
    if source:
        return call("len", source)
    hint = f"write Tensor[]({output.name}){{n}}, or name an infer_meta.func of your own"
    raise located(output.span, f"nothing gives the length of '{output.name}'", hint)


def _dtype(context: Context, output: Output, inferred: Node | None) -> Node:
    """The first that is not `None` of those that may say."""
    op, scope = context.op, context.scope
    entry = written(op.infer_meta.dtype, output.name)
    argument = dtype_argument(context)
    chosen: list[Node] = [Name(argument)] if argument else []
    if entry and len(entry.values) == 1:
        (value,) = entry.values
        stated = _without_layout(context, entry, _possibly_absent(context, value))
        leads = context.kernel.compute and output is fresh_outputs(op)[0]
        chosen = [*chosen, stated] if leads else [stated]
    elif inferred and not context.kernel.compute:
        chosen = []
    chosen += [inferred] if inferred else _usual_dtypes(context)
    for index, each in enumerate(chosen):
        if not (isinstance(each, Name) and scope.symbols[each.id].optional):
            options = list(dict.fromkeys(chosen[: index + 1]))
            return call("first_given", *options) if len(options) > 1 else each
    hint = f"add '{output.name}' under infer_meta.dtype"
    raise located(output.span, f"nothing gives the dtype of '{output.name}'", hint)


def _possibly_absent(context: Context, node: Node) -> Node:
    """A dtype, or the name of an optional tensor or dtype that may give one."""
    symbol = context.scope.symbols.get(node.id) if isinstance(node, Name) else None
    if symbol and symbol.optional and symbol.sort in (TENSOR, DTYPE):
        return node
    return context.resolver.of(DTYPE, node)


def _usual_dtypes(context: Context) -> list[Node]:
    names = [each.text for each in context.kernel.data_type]
    names += [each.name for each in context.tensor_arguments()]
    usable = [name for name in names if name in context.scope.symbols]
    usable = [n for n in usable if context.resolver.names_tensors(Name(n))]
    return [_possibly_absent(context, Name(name)) for name in usable]
