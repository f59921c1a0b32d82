"""The `sample` key: how `verify` and `tune` make valid values."""

from opgen.expr.nodes import Node
from opgen.spec import keys, readers
from opgen.spec.fields import Fields
from opgen.spec.model import Sample
from opgen.spec.scope import Scope
from opgen.spec.tree import List, Scalar, Tree


def read_samples(tree: Tree, scope: Scope) -> tuple[Sample, ...]:
    def read_pair(key: Scalar, value: Tree) -> Sample:
        scope.check("sample", key.text, key.span, scope.arguments, "an argument")
        return _sample(key, value)

    return readers.pairs(tree, read_pair)


def _sample(key: Scalar, tree: Tree) -> Sample:
    if isinstance(tree, Scalar):
        return Sample(key.text, key.span, generator=readers.function(tree))
    if isinstance(tree, List):
        return Sample(key.text, key.span, *_range(tree))
    fields = Fields(tree, keys.SAMPLE)
    if "generator" in fields:
        for name in ("range", "values", "unique"):
            fields.refuse(name, "has no use beside 'generator'")
    elif "values" in fields:
        fields.refuse("range", "has no use beside 'values'")
    low, high = fields.get("range", _range, (None, None))
    return Sample(
        key.text,
        key.span,
        low,
        high,
        fields.get("unique", readers.boolean, False),
        fields.get("values", readers.expressions, ()),
        fields.get("generator", readers.function, None),
    )


def _range(tree: Tree) -> tuple[Node, Node]:
    ends = readers.items(tree)
    if len(ends) != 2:
        raise tree.error("a range has two ends", "as in [0, n], which leaves n out")
    return readers.expression(ends[0]), readers.expression(ends[1])
