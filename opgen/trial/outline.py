"""What an entry says of the calls that it takes, with a guess wherever it is silent."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from opgen import dtypes
from opgen.expr import nodes
from opgen.expr.nodes import (
    Attribute,
    Binary,
    Constant,
    Index,
    Name,
    Node,
    Starred,
    Tuple,
)
from opgen.semantics.model import Analysis, Blocked, Factor, Matmul
from opgen.spec.model import Argument, Kind, Op

# Names that no spec can spell.
_ROWS, _COLUMNS, _BLOCKS = Starred("the rows"), Name("the columns"), Name("the blocks")
_SPARE_DTYPES = ("float32", "int64", "int32", "float16", "uint8", "int8", "bool")


class Options(NamedTuple):
    # Each of these is tested. The first is the one to start from.
    usual: Sequence[Any]
    # These serve only if the op takes none of the others.
    spare: Sequence[Any] = ()


class Outline(NamedTuple):
    arguments: Sequence[Argument]
    # Expressions, by tensor.
    shapes: Mapping[str, Options]
    # By tensor, and by `DataType` argument that needs a value.
    dtypes: Mapping[str, Options]
    lets: Mapping[str, Node]
    # The positive integers that the entry's conditions name.
    sizes: Sequence[int]
    # By argument, the strings that they compare it with.
    words: Mapping[str, Sequence[str]]
    # Then any call that passes the checks is safe to make.
    is_builtin: bool


def outline(analysis: Analysis, chosen_dtypes: Sequence[str] = ()) -> Outline:
    entry = analysis.entry
    mentioned = [node for line in _conditions(entry) for node in nodes.walk(line)]
    constants = [each.value for each in mentioned if isinstance(each, Constant)]
    return Outline(
        entry.arguments,
        _shapes(analysis),
        _dtypes(analysis, chosen_dtypes),
        {each.name: each.values[0] for each in entry.infer_meta.let},
        [*dict.fromkeys(each for each in constants if type(each) is int and each > 0)],
        {each.name: _words(each.name, mentioned) for each in entry.arguments},
        analysis.compute is not None,
    )


def _conditions(entry: Op) -> Iterator[Node]:
    assert entry.kernel
    yield from entry.infer_meta.require
    for named in (
        *entry.infer_meta.let,
        *entry.infer_meta.dtype,
        *entry.kernel.compute,
    ):
        yield from named.values
    for launch in (each for b in entry.kernel.backends for each in b.launches):
        parts = launch.when, *(launch.template or ())
        yield from (each for each in parts if isinstance(each, Node))


def _words(name: str, mentioned: Sequence[Node]) -> list[str]:
    """Every string, for an argument that is compared only by way of a `let` or a field."""
    tests = (n for n in mentioned if isinstance(n, Binary))
    compared = [
        n for t in tests if Name(name) in nodes.children(t) for n in nodes.walk(t)
    ]
    constants = (n.value for n in compared or mentioned if isinstance(n, Constant))
    return [*dict.fromkeys(each for each in constants if isinstance(each, str))]


def _tensors(entry: Op) -> list[str]:
    return [each.name for each in entry.arguments if each.type.kind is Kind.TENSOR]


def _shapes(analysis: Analysis) -> dict[str, Options]:
    entry, compute = analysis.entry, analysis.compute
    tensors = _tensors(entry)
    shapes = {
        s.name: Options(s.values) for s in entry.infer_meta.shape if s.name in tensors
    }
    if isinstance(compute, Matmul):
        _add_product(shapes, compute)
    per_block = compute.block_inputs if isinstance(compute, Blocked) else ()
    for name in sorted(tensors, key=per_block.__contains__):
        if name in shapes:
            continue
        if not shapes:
            shapes[name] = Options([Tuple((_ROWS, _COLUMNS))])
            continue
        first = next(iter(shapes))
        same = Attribute(Name(first), "shape")
        smaller = [Tuple((_size(first, -1),)), Tuple(())]
        if name in per_block:
            scales = [Tuple((_ROWS, Constant(1))), Tuple((_ROWS, _BLOCKS))]
            shapes[name] = Options([*scales, same, *smaller])
        elif compute:
            shapes[name] = Options([same, *smaller])
        else:
            # Nothing says that a user's kernel broadcasts.
            shapes[name] = Options([same], [*smaller, Tuple((_size(first, 0),))])
    return shapes


def _size(tensor: str, axis: int) -> Node:
    return Index(Attribute(Name(tensor), "shape"), Constant(axis))


def _add_product(shapes: dict[str, Options], product: Matmul) -> None:
    left, right = product.left, product.right

    def size(factor: Factor, axis: int) -> Node:
        return _size(factor.tensor, -3 - axis if factor.transposed else axis)

    def matrix(factor: Factor, rows: Node, columns: Node, *batch: Node) -> Node:
        axes = (columns, rows) if factor.transposed else (rows, columns)
        return Tuple((*batch, *axes))

    batch, m, n = Starred("_"), Name("the rows of a"), Name("the columns of b")
    k = size(right, -2) if right.tensor in shapes else _COLUMNS
    forms = [matrix(left, m, k), matrix(left, m, k, batch)]
    shapes.setdefault(left.tensor, Options(forms))
    forms = [matrix(right, size(left, -1), n), matrix(right, size(left, -1), n, batch)]
    shapes.setdefault(right.tensor, Options(forms))
    for factor in (each for each in (left, right) if each.scale):
        rows = _size(factor.tensor, -2)
        forms = [Tuple((rows, _BLOCKS)), Tuple((rows, Constant(1)))]
        shapes.setdefault(str(factor.scale), Options(forms))
    m_and_n = size(left, -2), size(right, -1)
    for name in product.inputs:
        shapes.setdefault(
            name, Options([Tuple(m_and_n[1:]), Tuple(m_and_n), Tuple(())])
        )


def _dtypes(analysis: Analysis, chosen: Sequence[str]) -> dict[str, Options]:
    entry = analysis.entry
    tensors = _tensors(entry)
    named = [each for each in entry.arguments if each.type.kind is Kind.DTYPE]
    declared = declared_dtypes(entry, chosen)
    required = [n for line in entry.infer_meta.require for n in nodes.names(line)]
    mentioned = [name for name in required if dtypes.find(name)]
    spare = [*map(Constant, dict.fromkeys([*mentioned, *_SPARE_DTYPES]))]
    # With no reference, more dtypes would only test opgen's own cores again.
    wide = ["float32", *["bfloat16"] * bool(analysis.compute and entry.reference)]

    found = {}
    for name in (*tensors, *(each.name for each in named if not each.default)):
        if name in declared:
            found[name] = Options(declared[name])
        elif name not in tensors:
            usual = mentioned or (["bfloat16"] if analysis.compute else chosen or wide)
            found[name] = Options([*map(Constant, usual)], spare)
        elif name == tensors[0]:
            found[name] = Options([*map(Constant, chosen or mentioned or wide)], spare)
        else:
            found[name] = Options([Name(tensors[0])], spare)
    return found


def declared_dtypes(entry: Op, chosen: Sequence[str]) -> dict[str, list[Node]]:
    """What `infer_meta.dtype` allows each argument, narrowed to `chosen` if it can be.

    A dtype is a `Constant`, and that of another argument is its `Name`.
    """
    arguments = {each.name: each for each in entry.arguments}
    # One that may be None only says how to read a tensor's bytes.
    viewers = {
        Name(a.name)
        for a in entry.arguments
        if a.type.kind is Kind.DTYPE and a.optional
    }

    def plain(node: Node) -> Node:
        match node:
            case Name(name) | Attribute(Name(name), "dtype") if name in arguments:
                return Name(name)
            case Name(name) | Constant(str(name)) if dtype := dtypes.find(name):
                return Constant(dtype.name)
        return node

    declared = {}
    for line in (each for each in entry.infer_meta.dtype if each.name in arguments):
        if options := [o for o in map(plain, line.values) if o not in viewers]:
            kept = [
                o for o in options if not isinstance(o, Constant) or o.value in chosen
            ]
            declared[line.name] = kept if chosen and kept else options
    return declared
