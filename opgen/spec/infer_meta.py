"""The `infer_meta` key."""

import re

from opgen.expr.nodes import Node, Tuple, names
from opgen.expr.parse import parse
from opgen.spec import readers
from opgen.spec.fields import Fields
from opgen.spec.model import InferMeta, Word
from opgen.spec.scope import Scope
from opgen.spec.source import fault
from opgen.spec.tree import List, Tree


def read_infer_meta(fields: Fields, scope: Scope) -> InferMeta:
    func = fields.get("func", _func, None)
    param = fields.get("param", readers.words, None)
    if not fields.values.keys() & {"shape", "dtype", "let", "require"}:
        return InferMeta(func, param)
    shape = fields.get("shape", lambda tree: readers.named(tree, _shapes), ())
    dtype = fields.get("dtype", lambda tree: readers.named(tree, _dtypes), ())
    let = fields.get("let", lambda tree: readers.named(tree, readers.lone), ())
    tensors, values = scope.tensors, scope.values
    for each in shape:
        scope.check("shape", each.name, each.span, tensors, "a tensor")
    for each in dtype:
        scope.check("dtype", each.name, each.span, values, "an argument or output")
    for each in let:
        if each.name in values:
            message = f"let names {each.name!r}, which {scope.op!r} already has"
            scope.run.report(fault(each.span, message))
    require = fields.get("require", readers.expressions, ())
    return InferMeta(func, param, shape, dtype, let, require)


def bound_names(infer_meta: InferMeta) -> set[str]:
    """The names that `shape` and `let` bring in."""
    shapes = (shape for each in infer_meta.shape for shape in each.values)
    dimensions = {name for shape in shapes for name in names(shape)}
    return dimensions | {each.name for each in infer_meta.let}


def _func(tree: Tree) -> Word:
    found = readers.word(tree)
    if found.is_function:
        readers.function(tree)
    elif not readers.is_cpp_name(found.text):
        hint = "name a built-in rule, or write module:function"
        raise tree.error(f"{found.text!r} does not name a function", hint)
    return found


def _dtypes(tree: Tree) -> tuple[Node, ...]:
    if not readers.items(tree):
        raise tree.error("this list names no dtype")
    return readers.expressions(tree)


def _shapes(tree: Tree) -> tuple[Node, ...]:
    texts = [readers.text(item) for item in readers.items(tree)]
    if isinstance(tree, List) and not any(text.startswith("(") for text in texts):
        # `[m, n]` is one shape.
        return (Tuple(readers.expressions(tree), span=tree.span),)
    return readers.each(tree, _shape)


def _shape(tree: Tree) -> Node:
    scalar = readers.scalar(tree)
    text = scalar.text.rstrip()
    # Python needs a comma in `(*rows,)`.
    if re.fullmatch(r"\(\s*\*\s*\w+\s*\)", text):
        text = text[:-1] + ",)"
    node = parse(text, scalar.locate)
    if isinstance(node, Tuple):
        return node
    if not text.startswith("("):
        raise tree.error("a shape goes in parentheses", "as in (m, n) or (*rows, d)")
    return Tuple((node,), span=tree.span)
