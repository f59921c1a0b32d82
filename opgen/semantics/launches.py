"""A back end: its space, and each launch's condition, sizes and arguments."""

from dataclasses import replace

from opgen import dtypes
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.nodes import Attribute, Constant, Name, Node, fault
from opgen.expr.resolve import Resolver
from opgen.expr.scope import DTYPE, TENSOR, Scope, Symbol
from opgen.expr.text import unparse
from opgen.semantics.cases import Enumerator
from opgen.semantics.context import Context
from opgen.semantics.model import Check, KernelCall, Let, Native, Passed
from opgen.semantics.outputs import fresh_outputs, written
from opgen.space import Parameter
from opgen.spec.model import Backend, Kind, Launch, Word
from opgen.spec.source import fault as located

WORKSPACE = "workspace"
_VALUE_SORTS = {bool: sorts.BOOL, int: sorts.INT, float: sorts.FLOAT, str: sorts.STR}


def analyse_backend(context: Context, backend: Backend) -> Native:
    space = backend.space
    parameters = space.parameters if space else {}
    symbols = {name: _symbol(backend, name, p) for name, p in parameters.items()}
    if backend.workspace:
        symbols[WORKSPACE] = Symbol(TENSOR)
    for name in (name for name in symbols if name in context.scope):
        message = f"this back end's '{name}' has the name of an argument or dimension"
        raise located(backend.span, message)
    scope = context.scope.with_symbols(symbols)
    resolver = Resolver(scope)

    workspace, requirements, calls = None, [], []
    if backend.workspace:
        with context.faults:
            workspace = resolver.integer(backend.workspace)
            if scope.reads_layout(workspace) or WORKSPACE in nodes.names(workspace):
                raise fault(workspace, "a workspace's size follows from shapes alone")
    for line in space.per_call if space else ():
        with context.faults:
            requirements.append(resolver.test(line))
            if context.kernel.compute and scope.reads_layout(requirements[-1]):
                raise fault(
                    line, "a built-in kernel sees to strides and alignment itself"
                )
    for launch in backend.launches:
        calls.append(_Launcher(context, backend, scope, launch).lower(requirements))
    return Native(backend, scope, tuple(calls), tuple(requirements), workspace)


def _symbol(backend: Backend, name: str, parameter: Parameter) -> Symbol:
    found = {_VALUE_SORTS[type(value)] for value in parameter.values}
    if sorts.STR in found and len(found) > 1:
        raise located(backend.span, f"the parameter '{name}' mixes words and numbers")
    sort = found.pop() if len(found) == 1 else sorts.FLOAT
    return Symbol(DTYPE if parameter.is_dtype else sort, static=True)


class _Launcher:
    def __init__(
        self, context: Context, backend: Backend, scope: Scope, launch: Launch
    ) -> None:
        self.context, self.backend = context, backend
        self.scope, self.launch = scope, launch
        self.resolver = Resolver(scope)

    def lower(self, requirements: list[Node]) -> KernelCall:
        context, launch, when = self.context, self.launch, None
        if launch.when:
            with context.faults:
                when = self.resolver.test(launch.when)
                self.resolver = self.resolver.knowing(when)
        shared = [launch.shared_memory] if launch.shared_memory else []
        resolved = replace(
            launch,
            when=when,
            grid=self._sizes(*launch.grid),
            block=self._sizes(*launch.block),
            cluster=self._sizes(*launch.cluster),
            shared_memory=next(iter(self._sizes(*shared)), None),
        )
        arguments = []
        for each in self._parameters():
            with context.faults:
                arguments.append(self._passed(each))
        cases = []
        with context.faults:
            facts = [*requirements, when or Constant(True)]
            cases = self._enumerator(facts).cases(launch, self._template())
        return KernelCall(resolved, tuple(cases), tuple(arguments))

    def _sizes(self, *written: Node) -> tuple[Node, ...]:
        sizes = []
        for each in written:
            with self.context.faults:
                sizes.append(self.resolver.integer(each))
        return tuple(sizes)

    def _parameters(self) -> list[Node]:
        op, span = self.context.op, self.launch.span
        tensors = self.context.tensor_arguments()
        others = [
            each
            for each in op.arguments
            if each not in tensors
            and self.scope.symbols[each.name].sort != sorts.OPAQUE
        ]
        listed: list[Node] = [
            Name(each.name, span=span) for each in (*tensors, *others)
        ]
        if self.launch.param is not None:
            listed = list(self.launch.param)
        # With several launches, each one names the outputs that it has a part in.
        launches = self.backend.launches
        named = [n for each in launches for n in each.param or ()] * bool(
            self.launch.param
        )
        used = {name for each in named if (name := _tensor_named(each))}
        omitted = [each.name for each in fresh_outputs(op) if each.name not in used]
        return [*listed, *(Name(name, span=span) for name in omitted)]

    def _passed(self, written: Node) -> Passed:
        resolver = self.resolver
        if isinstance(written, Name):
            resolver = replace(resolver, given=resolver.given | {written.id})
        value, sort = resolver.any(written)
        if isinstance(value, Name) and self.scope.symbols[value.id].group:
            value, sort = resolver.number(written)
        is_text = sort == sorts.STR and not isinstance(value, Name | Constant)
        if sort == sorts.OPAQUE or is_text:
            raise fault(
                written, f"a native kernel cannot be given '{unparse(written)}'"
            )
        return Passed(unparse(written), value, sort)

    def _template(self) -> list[Node | Word]:
        span, space = self.launch.span, self.backend.space
        template = self.launch.template
        if template is None:
            types = (_data_type(each) for each in self.context.kernel.data_type)
            template = (
                *types,
                *(Name(p, span=span) for p in (space.params if space else ())),
            )
        return [
            each if isinstance(each, Word) else self._typed(each) for each in template
        ]

    def _typed(self, node: Node) -> Node:
        """An absent tensor's dtype is the one that it would have had."""
        match node:
            case Name(name) | Attribute(Name(name), "dtype") if name in self.scope:
                symbol = self.scope.symbols.get(name)
                if symbol and symbol.optional and symbol.sort in (TENSOR, DTYPE):
                    absent = self.context.is_absent(name)
                    stand_in = self._stand_in(name)
                    return nodes.Conditional(absent, stand_in, node, span=node.span)
        return node

    def _stand_in(self, name: str) -> Node:
        symbols = self.scope.symbols
        entry = written(self.context.op.infer_meta.dtype, name)
        options = [*(entry.values if entry else ())]
        options += [Name(each.name) for each in fresh_outputs(self.context.op)]
        options += [Name(each.name) for each in self.context.tensor_arguments()]
        for option in options:
            if not any(
                n in symbols and symbols[n].optional for n in nodes.names(option)
            ):
                is_word = isinstance(option, Name) and option.id not in self.scope
                dtype = dtypes.find(unparse(option)) if is_word else None
                return Name(dtype.name) if dtype else option
        return Name("float32")

    def _enumerator(self, facts: list[Node]) -> Enumerator:
        steps, space = self.context.steps, self.backend.space
        facts += [each.condition for each in steps if isinstance(each, Check)]
        lets = (
            each for each in steps if isinstance(each, Let) and not each.python_only
        )
        declared: dict[Node, tuple[Node, ...]] = {
            Name(name): tuple(map(Constant, values))
            for name, values in (space.params.items() if space else ())
        }
        definitions: dict[Node, Node] = {Name(each.name): each.value for each in lets}
        return Enumerator(self.resolver, facts, definitions, declared)


def _tensor_named(node: Node) -> str | None:
    match node:
        case Name(name) | nodes.Index(Name(name)):
            return name
    return None


def _data_type(word: Word) -> Node:
    name = word.text.rpartition("::")[2].lower() if "::" in word.text else word.text
    return Name(name, span=word.span)


def check_native_signature(context: Context) -> None:
    """Holds an entry with a C++ or CUDA source to what a stub can take and give."""
    op = context.op
    for pair in op.view:
        hint = "a Python kernel can, and `inplace` writes into an input"
        raise located(pair.span, "a native kernel cannot return a view", hint)
    scalars = [each for each in op.outputs if each.type.kind is not Kind.TENSOR]
    for index, output in enumerate(scalars):
        is_number = output.type.kind in (Kind.BOOL, Kind.INT, Kind.FLOAT)
        if index or output.type.is_list or not is_number:
            message = "beside tensors, a native kernel returns one number at most"
            raise located(output.span, message)
        for launch in (each for b in context.kernel.backends for each in b.launches):
            if launch.grid:
                hint = "without 'grid' it is a host function, which can"
                message = f"a __global__ function cannot return '{output.name}'"
                raise located(launch.span, message, hint)
    for argument in context.tensor_arguments():
        if context.scope.symbols[argument.name].sort == sorts.OPAQUE:
            message = f"a native kernel takes no {argument.type.name}"
            raise located(argument.span, message)
