"""A syntax tree to a Python function.

The function is compiled from a Python tree that is built here, node by node. None of
the user's text is in it but as a public attribute's name, and it sees no built-ins.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opgen import dtypes
from opgen.expr import nodes
from opgen.expr.functions import FUNCTIONS, power, shift_left
from opgen.expr.nodes import Node
from opgen.expr.parse import OPERATORS
from opgen.expr.text import unparse

# What an evaluator raises when its expression means nothing for the values given.
EVALUATION_ERRORS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)

_PYTHON_OPERATORS = {spelling: kind for kind, spelling in OPERATORS.items()}


def evaluator(
    node: Node,
    names: Sequence[str],
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Callable[..., Any]:
    """A function that takes the values of `names`, by position, and evaluates `node`.

    Any other name must be a dtype's, and stands for its canonical name. `functions` add
    to the table's, for those such as `stride` that need a tensor. An unknown name
    raises `LookupError` when it is reached.
    """
    builder = _Builder(names, functions or {})
    parameters = [ast.arg(each) for each in builder.variables.values()]
    signature = ast.arguments(parameters, [], None, [], [], None, [])
    tree = ast.Expression(ast.Lambda(signature, builder.build(node)))
    code = compile(ast.fix_missing_locations(tree), "<expression>", "eval")
    function: Callable[..., Any] = eval(code, builder.scope)
    return function


def evaluate(
    node: Node,
    values: Mapping[str, object],
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> Any:
    """The value of `node`, for an expression that is needed once."""
    return evaluator(node, list(values), functions)(*values.values())


class _Builder:
    def __init__(
        self, names: Sequence[str], functions: Mapping[str, Callable[..., Any]]
    ) -> None:
        self.variables = {name: f"v{index}" for index, name in enumerate(names)}
        self.functions = functions
        self.scope: dict[str, object] = {"__builtins__": {}}

    def build(self, node: Node) -> ast.expr:
        match node:
            case nodes.Constant(value):
                return self.held(value)
            case nodes.Name(name) | nodes.Starred(name) if name in self.variables:
                return ast.Name(self.variables[name], ast.Load())
            case nodes.Name(name) if dtype := dtypes.find(name):
                return self.held(dtype.name)
            case nodes.Tuple() if _is_literal(node):
                return self.held(_literal(node))
            case nodes.Tuple(items):
                return ast.Tuple([*map(self.item, items)], ast.Load())
            case nodes.Attribute(target, name) if not name.startswith("_"):
                return ast.Attribute(self.build(target), name, ast.Load())
            case nodes.Index(target, index):
                return ast.Subscript(self.build(target), self.build(index), ast.Load())
            case nodes.Call(name, arguments) if function := self.function(name):
                return self.call(function, *map(self.build, arguments))
            case nodes.Unary(operator, operand):
                sign = ast.Not() if operator == "not" else ast.USub()
                return ast.UnaryOp(sign, self.build(operand))
            case nodes.Binary(operator, left, right):
                return self.binary(operator, self.build(left), self.build(right))
            case nodes.Conditional(test, then, otherwise):
                return ast.IfExp(*map(self.build, (test, then, otherwise)))
        return self.call(_unknown, self.held(node))

    def item(self, node: Node) -> ast.expr:
        built = self.build(node)
        return (
            ast.Starred(built, ast.Load()) if isinstance(node, nodes.Starred) else built
        )

    def function(self, name: str) -> Callable[..., Any] | None:
        if name in self.functions:
            return self.functions[name]
        return FUNCTIONS[name].python if name in FUNCTIONS else None

    def binary(self, operator: str, left: ast.expr, right: ast.expr) -> ast.expr:
        python = _PYTHON_OPERATORS[operator]()
        if isinstance(python, ast.boolop):
            return ast.BoolOp(python, [left, right])
        if isinstance(python, ast.cmpop):
            return ast.Compare(left, [python], [right])
        assert isinstance(python, ast.operator)
        if operator in _GUARDED:
            return self.call(_GUARDED[operator], left, right)
        if operator in ("+", "*", "%"):
            # A sign refuses text and tuples, which these would repeat without bound.
            left, right = (ast.UnaryOp(ast.UAdd(), each) for each in (left, right))
        return ast.BinOp(left, python, right)

    def call(self, function: Callable[..., Any], *arguments: ast.expr) -> ast.expr:
        return ast.Call(self.held(function), [*arguments], [])

    def held(self, value: object) -> ast.expr:
        """A reference to `value`. Unlike a literal, it draws no compiler warnings."""
        name = f"k{len(self.scope)}"
        self.scope[name] = value
        return ast.Name(name, ast.Load())


def _is_literal(node: Node) -> bool:
    return all(isinstance(n, nodes.Tuple | nodes.Constant) for n in nodes.walk(node))


def _literal(node: Node) -> object:
    if isinstance(node, nodes.Constant):
        return node.value
    return tuple(map(_literal, nodes.children(node)))


def _unknown(node: Node) -> None:
    raise LookupError(f"{unparse(node)!r} has no value here")


def _power(base: Any, exponent: Any) -> Any:
    # Powers of powers would otherwise grow without bound.
    if isinstance(base, int) and base.bit_length() > 64:
        raise OverflowError("a size does not fit in 64 bits")
    return power(base, exponent)


_GUARDED: dict[str, Callable[..., Any]] = {"**": _power, "<<": shift_left}
