"""A stub's parameters, which its C++ and the Python that calls it must agree on."""

from typing import NamedTuple

from opgen.emit.dependence import compute_expressions, expressions, names_in
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.nodes import Node
from opgen.expr.scope import Sort
from opgen.semantics.model import Analysis, Check, Define, Demand, Let, Native, Step
from opgen.spec.model import Argument, Kind


class Static(NamedTuple):
    """A template parameter: a tensor's or a `Scalar`'s type, a dtype, a mode or a word."""

    name: str
    sort: Sort

    @property
    def is_type(self) -> bool:
        return self.sort not in (sorts.ROUND_MODE, sorts.OVERFLOW, sorts.STR)


def is_passed(analysis: Analysis, argument: Argument) -> bool:
    """Whether the stub takes an attribute on each call."""
    symbol = analysis.scope.symbols[argument.name]
    is_tensor = argument.type.kind is Kind.TENSOR
    return not (is_tensor or symbol.static or symbol.sort == sorts.OPAQUE)


def statics(analysis: Analysis) -> list[Static]:
    """A dtype or mode that only Python reads is left out, so equal calls share a binary."""
    symbols = analysis.scope.symbols
    tensors = [a.name for a in analysis.entry.arguments if a.type.kind is Kind.TENSOR]
    used = names_in(e for step in native_steps(analysis) for e in native_parts(step))
    used |= _launched_names(analysis)
    others = [
        name
        for name, symbol in symbols.items()
        if symbol.sort == sorts.NUMBER or (symbol.static and name in used)
    ]
    return [
        Static(name, symbols[name].sort)
        for name in dict.fromkeys((*tensors, *analysis.outputs, *others))
    ]


def native_parts(step: Step) -> list[Node]:
    """The expressions of a step that C++ evaluates. Python alone settles dtypes."""
    match step:
        case Define(_, shape, _, length):
            return [shape, *([length] if length else [])]
        case Check(condition, _, "type"):
            return [condition]
    return expressions(step)


def native_steps(analysis: Analysis) -> list[Step]:
    """The checks that a stub repeats, and the values that they and its launches need."""
    scope, needed = analysis.scope, _launched_names(analysis)
    kept: list[Step] = []
    for step in reversed(analysis.steps):
        match step:
            case Let(name, _, python_only):
                keep = name in needed and not python_only
            case Check(condition):
                used = [n for n in nodes.names(condition) if scope.symbols[n].static]
                keep = not scope.is_static(condition) or needed.issuperset(used)
            case Demand(nodes.Call(function)):
                keep = function == "check_broadcast"
            case _:
                keep = isinstance(step, Define)
        if keep:
            kept.append(step)
            needed |= names_in(native_parts(step))
    return kept[::-1]


def _launched_names(analysis: Analysis) -> set[str]:
    found = [*compute_expressions(analysis), *analysis.alignments.values()]
    found += [end for free in analysis.scope.free.values() for a in free for end in a]
    for native in analysis.natives:
        found += launch_expressions(native)
    return names_in(found)


def launch_expressions(native: Native) -> list[Node]:
    found = [*native.requirements, native.workspace]
    for launch, cases, arguments in native.calls:
        found += [launch.when, launch.shared_memory]
        found += [*launch.grid, *launch.block, *launch.cluster]
        found += [each.value for each in arguments]
        for case in cases:
            found += [case.static, case.dynamic]
            found += [each for each in case.template if isinstance(each, Node)]
    return [each for each in found if each is not None]
