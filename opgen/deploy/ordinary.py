"""The dtypes and modes of an op's ordinary calls, as far as its entry tells them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from opgen.dtypes import DTYPES
from opgen.expr.nodes import Constant, Name, Node
from opgen.semantics.model import Analysis, Matmul
from opgen.spec.model import Argument, Kind
from opgen.trial.knobs import Knob, Setting
from opgen.trial.outline import Outline, declared_dtypes

_WIDE = ("float32", "float16", "bfloat16")
_NARROW = ("float8_e4m3fn", "int8")
# Beyond this many flags and optional tensors, they are only switched all at once.
_MOST_SWITCHES = 4


class Form(NamedTuple):
    """All of a call but its sizes."""

    setting: Setting
    # Whether a user's kernel gets a dtype that its entry does not say it takes.
    is_guess: bool


def forms(
    analysis: Analysis, outline: Outline, chosen: Sequence[str]
) -> Iterator[Form]:
    """Some are forms that the op refuses. `chosen` replaces the usual dtypes."""
    declared = declared_dtypes(analysis.entry, chosen)
    is_guess = not analysis.compute and not declared.keys() >= outline.shapes.keys()
    modes = {Knob("value", a.name): _modes(outline, a) for a in outline.arguments}
    for found, switches, picked in product(
        _assignments(analysis, declared, chosen),
        _switches(outline.arguments),
        _combinations(modes),
    ):
        setting = switches | picked
        for name, dtype in found.items():
            if name in outline.dtypes:
                setting[Knob("dtype", name)] = Constant(dtype)
            else:
                setting[Knob("value", name)] = dtype
        yield Form(setting, is_guess)


def leading(analysis: Analysis) -> list[str]:
    """The tensors that set a call's dtype: a product's factors, or else the first."""
    if isinstance(analysis.compute, Matmul):
        return [analysis.compute.left.tensor, analysis.compute.right.tensor]
    arguments = analysis.entry.arguments
    return [each.name for each in arguments if each.type.kind is Kind.TENSOR][:1]


def _assignments(
    analysis: Analysis, declared: Mapping[str, list[Node]], chosen: Sequence[str]
) -> Iterator[dict[str, str]]:
    """A dtype for each tensor, and for each `DataType` argument that needs one."""
    usual = chosen or (_WIDE + _NARROW if analysis.compute else _WIDE)
    lead, *partners = leading(analysis) or [""]
    options: dict[str, Sequence[Node]] = {name: [Name(lead)] for name in partners}
    others, omissible = [], []
    for each in analysis.entry.arguments:
        is_dtype = each.type.kind is Kind.DTYPE and not each.type.is_list
        if each.name == lead or (is_dtype and not each.default):
            options[each.name] = [*map(Constant, usual)]
        elif is_dtype:
            omissible.append(each.name)
        elif each.type.kind is Kind.TENSOR and each.name not in partners:
            others.append(each.name)
    for name, listed in declared.items():
        is_plain = all(isinstance(each, Constant | Name) for each in listed)
        options[name] = listed if is_plain else [*map(Constant, DTYPES)]
    # One that a tensor follows needs a dtype too.
    for name in omissible:
        if any(Name(name) in listed for listed in declared.values()):
            options.setdefault(name, [*map(Constant, usual)])
    for picked in _combinations(options):
        companions: list[Node] = [Name(lead)]
        results: list[dict[str, Node]] = [{}]
        if analysis.compute:
            companions.append(Constant("float32"))
            # Beside data of 8 bits, scales, biases and results are wider.
            if DTYPES[_resolved(lead, picked)].bits <= 8:
                del companions[0]
                wider = (Constant(each) for each in usual if DTYPES[each].bits > 8)
                results += (dict.fromkeys(omissible, each) for each in wider)
        for companion, result in product(companions, results):
            every = dict.fromkeys(others, companion) | result | picked
            yield {name: _resolved(name, every) for name in every}


def _resolved(name: str, picked: Mapping[str, Node]) -> str:
    """Tensors that are only said to be like each other are float32."""
    for _ in picked:
        match picked.get(name):
            case Constant(str(dtype)):
                return dtype
            case Name(other):
                name = other
    return "float32"


def _switches(arguments: Sequence[Argument]) -> list[dict[Knob, Any]]:
    """Which optional tensors are present, and how the flags are set."""
    tensors = (a for a in arguments if a.type.kind is Kind.TENSOR and a.optional)
    flags = (a for a in arguments if a.type.kind is Kind.BOOL and not a.type.is_list)
    knobs = [Knob("count", each.name) for each in tensors]
    knobs += (Knob("value", each.name) for each in flags)
    if len(knobs) > _MOST_SWITCHES:
        return [dict.fromkeys(knobs, each) for each in (False, True)]
    return _combinations(dict.fromkeys(knobs, (False, True)))


def _modes(outline: Outline, argument: Argument) -> list[Any]:
    """The values of an attribute that each take a binary of their own."""
    if argument.type.is_list or argument.type.kind not in (Kind.SCALAR, Kind.STR):
        return []
    if argument.type.kind is Kind.SCALAR:
        return [1.0, 1]
    default = [argument.default.value] if argument.default else []
    return [*dict.fromkeys([*default, *outline.words[argument.name]])]


def _combinations(options: Mapping[Any, Sequence[Any]]) -> list[dict[Any, Any]]:
    """A key with no options is left out."""
    given = {key: each for key, each in options.items() if each}
    return [dict(zip(given, each, strict=True)) for each in product(*given.values())]
