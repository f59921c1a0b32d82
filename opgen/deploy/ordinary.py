"""The dtypes and modes of an op's ordinary calls, as far as its entry tells them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from opgen import dtypes
from opgen.dtypes import DTYPES, DType
from opgen.expr import nodes
from opgen.expr.nodes import Binary, Constant, Name, Node
from opgen.semantics.model import Analysis, Matmul
from opgen.spec.model import Argument, Kind

WIDE = tuple(DTYPES[name] for name in ("float32", "float16", "bfloat16"))
NARROW = tuple(DTYPES[name] for name in ("float8_e4m3fn", "int8"))
# Beyond this many flags and optional tensors, they are only switched all at once.
_MOST_SWITCHES = 4


class Form(NamedTuple):
    """All of a call but its sizes."""

    # `None` for a tensor that is absent.
    tensors: Mapping[str, DType | None]
    attributes: Mapping[str, Any]
    # Whether a user's kernel gets a dtype that its entry does not say it takes.
    is_guess: bool


class _Like(NamedTuple):
    """Stands for the dtype of another argument."""

    name: str


_Option = DType | _Like


def forms(analysis: Analysis, chosen: Sequence[DType] = ()) -> Iterator[Form]:
    """Some are forms that the op refuses. `chosen` replaces the usual dtypes."""
    arguments = analysis.entry.arguments
    tensors = [each.name for each in arguments if each.type.kind is Kind.TENSOR]
    declared = _declared(analysis, chosen)
    is_guess = not analysis.compute and not declared.keys() >= {*tensors}
    for found, (absent, flags), modes in product(
        _assignments(analysis, declared, chosen),
        _switches(arguments),
        _combinations({each.name: _modes(analysis, each) for each in arguments}),
    ):
        named = {name: each for name, each in found.items() if name not in tensors}
        present = {name: None if name in absent else found[name] for name in tensors}
        yield Form(present, flags | modes | named, is_guess)


def leading(analysis: Analysis) -> list[str]:
    """The tensors that set a call's dtype: a product's factors, or else the first."""
    if isinstance(analysis.compute, Matmul):
        return [analysis.compute.left.tensor, analysis.compute.right.tensor]
    arguments = analysis.entry.arguments
    return [each.name for each in arguments if each.type.kind is Kind.TENSOR][:1]


def _declared(analysis: Analysis, chosen: Sequence[DType]) -> dict[str, list[_Option]]:
    """What `infer_meta.dtype` allows each argument, narrowed to `chosen` if it can be."""
    arguments = {each.name: each for each in analysis.entry.arguments}
    declared = {}
    for entry in analysis.entry.infer_meta.dtype:
        options = [o for node in entry.values for o in _options(node, arguments)]
        if options and entry.name in arguments:
            kept = [o for o in options if isinstance(o, _Like) or o in chosen]
            declared[entry.name] = kept if chosen and kept else options
    return declared


def _options(node: Node, arguments: Mapping[str, Argument]) -> list[_Option]:
    match node:
        case Name(name) | nodes.Attribute(Name(name), "dtype") if name in arguments:
            # Such an argument only says how to read bytes, and ordinarily is not given.
            return [] if arguments[name].type.kind is Kind.DTYPE else [_Like(name)]
        case Name(name) | Constant(str(name)) if dtype := dtypes.find(name):
            return [dtype]
    return [*DTYPES.values()]


def _assignments(
    analysis: Analysis, declared: dict[str, list[_Option]], chosen: Sequence[DType]
) -> Iterator[dict[str, DType]]:
    """A dtype for each tensor, and for each `DataType` argument that needs one."""
    usual = [*(chosen or (WIDE + NARROW if analysis.compute else WIDE))]
    lead, *partners = leading(analysis) or [""]
    options: dict[str, Sequence[_Option]] = {name: [_Like(lead)] for name in partners}
    others, omissible = [], []
    for each in analysis.entry.arguments:
        is_dtype = each.type.kind is Kind.DTYPE and not each.type.is_list
        if each.name == lead or (is_dtype and not each.default):
            options[each.name] = usual
        elif is_dtype:
            omissible.append(each.name)
        elif each.type.kind is Kind.TENSOR and each.name not in partners:
            others.append(each.name)
    for picked in _combinations(options | declared):
        companions: list[_Option] = [_Like(lead)]
        results: list[dict[str, _Option]] = [{}]
        if analysis.compute:
            companions.append(DTYPES["float32"])
            # Beside data of 8 bits, scales, biases and results are wider.
            if _resolved(lead, picked).bits <= 8:
                del companions[0]
                results += (dict.fromkeys(omissible, d) for d in usual if d.bits > 8)
        for companion, result in product(companions, results):
            every = dict.fromkeys(others, companion) | result | picked
            yield {name: _resolved(name, every) for name in every}


def _resolved(name: str, picked: Mapping[str, _Option]) -> DType:
    """Tensors that are only said to be like each other are float32."""
    for _ in picked:
        if not isinstance(option := picked.get(name), _Like):
            return option or DTYPES["float32"]
        name = option.name
    return DTYPES["float32"]


def _switches(
    arguments: Sequence[Argument],
) -> Iterator[tuple[set[str], dict[str, Any]]]:
    """Which optional tensors are absent, and how the flags are set."""
    single = [each for each in arguments if not each.type.is_list]
    flags = [each.name for each in single if each.type.kind is Kind.BOOL]
    optional = [a.name for a in arguments if a.type.kind is Kind.TENSOR and a.optional]
    names = [*optional, *flags]
    if len(names) <= _MOST_SWITCHES:
        settings = [*product((False, True), repeat=len(names))]
    else:
        settings = [(each,) * len(names) for each in (False, True)]
    for setting in settings:
        on = dict(zip(names, setting, strict=True))
        yield {n for n in optional if not on[n]}, {name: on[name] for name in flags}


def _modes(analysis: Analysis, argument: Argument) -> list[Any]:
    """The values of an attribute that each take a binary of their own."""
    if argument.type.is_list:
        return []
    if argument.type.kind is Kind.SCALAR:
        return [1.0, 1]
    if argument.type.kind is not Kind.STR:
        return []
    words = [argument.default.value] if argument.default else []
    for node in (part for each in _expressions(analysis) for part in nodes.walk(each)):
        match node:
            case Binary("==" | "!=" | "in", Name(argument.name), right):
                words += [n.value for n in nodes.walk(right) if isinstance(n, Constant)]
    return [*dict.fromkeys(words)]


def _expressions(analysis: Analysis) -> Iterator[Node]:
    infer_meta, kernel = analysis.entry.infer_meta, analysis.entry.kernel
    assert kernel
    yield from infer_meta.require
    for entry in (*infer_meta.let, *infer_meta.dtype, *kernel.compute):
        yield from entry.values
    for launch in (each for backend in kernel.backends for each in backend.launches):
        parts = (launch.when, *(launch.template or ()))
        yield from (each for each in parts if isinstance(each, Node))


def _combinations(options: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """A name with no options is left out."""
    given = {name: each for name, each in options.items() if each}
    return [dict(zip(given, each, strict=True)) for each in product(*given.values())]
