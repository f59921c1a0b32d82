"""The built-in values of `infer_meta.func`, under the names that Paddle gives them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from opgen.expr import nodes
from opgen.expr.nodes import Attribute, Constant, Node, call
from opgen.expr.scope import DTYPE, SIZES, TENSOR, Sort


class Inferred(NamedTuple):
    """What is known of an output. `None` is for what is not."""

    shape: Node | None = None
    dtype: Node | None = None


class Rule(NamedTuple):
    # The sorts that it picks from `infer_meta.param`, in order.
    takes: Sequence[Sort]
    infer: Callable[..., Sequence[Inferred]]


def like(tensor: Node) -> Inferred:
    return Inferred(Attribute(tensor, "shape"), Attribute(tensor, "dtype"))


def broadcast(*tensors: Node) -> Node:
    """The shape of these together. Each goes with its name, for the error."""
    named = [part for each in tensors for part in (Constant(_name(each)), each)]
    return call("broadcast", *named)


def _name(tensor: Node) -> str:
    return nodes.names(tensor)[0]


def _each_alike(*tensors: Node) -> list[Inferred]:
    return [like(each) for each in tensors]


def _cast(tensor: Node, dtype: Node) -> list[Inferred]:
    own = Attribute(tensor, "dtype")
    return [like(tensor)._replace(dtype=call("first_given", dtype, own))]


def _elementwise(*tensors: Node) -> list[Inferred]:
    return [Inferred(broadcast(*tensors), call("promote", Constant(False), *tensors))]


def _compare(*tensors: Node) -> list[Inferred]:
    return [Inferred(broadcast(*tensors), nodes.Member("dtype", "bool"))]


def _create(shape: Node, dtype: Node) -> list[Inferred]:
    default = nodes.Member("dtype", "float32")
    return [Inferred(shape, call("first_given", dtype, default))]


RULES = {
    "UnchangedInferMeta": Rule([TENSOR], _each_alike),
    "CastInferMeta": Rule([TENSOR, DTYPE], _cast),
    "CreateLikeInferMeta": Rule([TENSOR, DTYPE], _cast),
    "CreateInferMeta": Rule([SIZES, DTYPE], _create),
    "ElementwiseInferMeta": Rule([TENSOR] * 2, _elementwise),
    "CompareInferMeta": Rule([TENSOR] * 2, _compare),
    "LogicalBinaryInferMeta": Rule([TENSOR] * 2, _compare),
    "IsfiniteInferMeta": Rule([TENSOR], _compare),
    **{
        f"General{arity}GradInferMeta": Rule([TENSOR] * count, _each_alike)
        for count, arity in enumerate(
            ("Unary", "Binary", "Ternary", "Quaternary", "Quinary"), start=1
        )
    },
}
