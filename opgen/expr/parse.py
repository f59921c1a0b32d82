"""Text to syntax tree. Python's parser reads the text; nothing ever runs it."""

import ast
import keyword
import re
import warnings
from collections.abc import Callable
from functools import reduce

from opgen.diagnostics import Diagnostic, Span, SpecError
from opgen.expr import nodes
from opgen.expr.nodes import NOWHERE, Node

MAX_LENGTH = 4096
MAX_DEPTH = 64

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.MatMult: "@",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.And: "and",
    ast.Or: "or",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
    ast.Is: "is",
    ast.IsNot: "is not",
}
_YAML_CONSTANTS = {"true": True, "false": False, "null": None}
_GRAMMAR = {"and", "or", "not", "in", "is", "if", "else", "True", "False", "None"}
# An argument may be called `lambda` or `from`, which Python's parser would refuse.
_STRING_OR_KEYWORD = re.compile(
    r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|\b(?:"""
    + "|".join(word for word in keyword.kwlist if word not in _GRAMMAR)
    + r")\b"
)


def parse(text: str, locate: Callable[[int], Span] = lambda _: NOWHERE) -> Node:
    """Parses `text`. `locate` gives the position of the character at an offset."""
    return _Parser(text, locate).parse()


class _Parser:
    def __init__(self, text: str, locate: Callable[[int], Span]) -> None:
        self.text = text.strip()
        self.indent = len(text) - len(text.lstrip())
        self.locate = locate
        # Both changes keep every character's offset.
        one_line = re.sub(r"[\r\n]", " ", self.text)
        self.python = _STRING_OR_KEYWORD.sub(
            lambda match: match[1] or "_" * len(match[0]), one_line
        )
        self.encoded = self.python.encode(errors="replace")

    def parse(self) -> Node:
        if len(self.text) > MAX_LENGTH:
            raise self.error(0, f"an expression is limited to {MAX_LENGTH} characters")
        try:
            with warnings.catch_warnings(action="error"):
                tree = ast.parse(self.python, mode="eval")
        except SyntaxError as error:
            offset = max((error.offset or 1) - 1, 0)
            raise self.error(offset, f"invalid expression: {error.msg}") from None
        except ValueError as error:
            raise self.error(0, f"invalid expression: {error}") from None
        except (RecursionError, MemoryError):
            raise self.too_deep(0) from None
        return self.convert(tree.body, depth=1)

    def error(self, offset: int, message: str) -> SpecError:
        return SpecError(Diagnostic(self.locate(self.indent + offset), message))

    def too_deep(self, offset: int) -> SpecError:
        return self.error(offset, f"an expression's nesting is limited to {MAX_DEPTH}")

    def offset(self, byte: int | None) -> int:
        return len(self.encoded[:byte].decode())

    def source(self, tree: ast.expr) -> str:
        start, end = self.offset(tree.col_offset), self.offset(tree.end_col_offset)
        return self.text[start:end]

    def convert(self, tree: ast.expr, depth: int) -> Node:
        offset = self.offset(tree.col_offset)
        if depth > MAX_DEPTH:
            raise self.too_deep(offset)
        span = self.locate(self.indent + offset)

        def sub(child: ast.expr, levels: int = 1) -> Node:
            return self.convert(child, depth + levels)

        def join(operator: str, operands: list[Node]) -> Node:
            return reduce(
                lambda left, right: nodes.Binary(operator, left, right, span=span),
                operands,
            )

        match tree:
            case ast.Constant(int(value)) if value >= 2**63:
                raise self.error(offset, "this integer does not fit in 64 bits")
            case ast.Constant(bool() | int() | float() | str() | None as literal):
                return nodes.Constant(literal, span=span)
            case ast.Name(word) if word in _YAML_CONSTANTS:
                return nodes.Constant(_YAML_CONSTANTS[word], span=span)
            case ast.Name():
                return nodes.Name(self.source(tree), span=span)
            case ast.Starred(ast.Name() as name):
                return nodes.Starred(self.source(name), span=span)
            case ast.Tuple(items) | ast.List(items):
                return nodes.Tuple(tuple(map(sub, items)), span=span)
            case ast.Attribute(target, attribute):
                field = self.source(tree)[-len(attribute) :]
                return nodes.Attribute(sub(target), field, span=span)
            case ast.Subscript(target, index):
                return nodes.Index(sub(target), sub(index), span=span)
            case ast.Call(ast.Name() as name, arguments, []):
                function = self.source(name)
                return nodes.Call(function, tuple(map(sub, arguments)), span=span)
            case ast.Call(ast.Attribute(target, method), arguments, []):
                operands = (sub(target), *map(sub, arguments))
                return nodes.Call(method, operands, span=span)
            case ast.Call(keywords=[_, *_]):
                raise self.error(offset, "a function takes its arguments by position")
            case ast.UnaryOp(ast.UAdd(), operand):
                return sub(operand)
            case ast.UnaryOp(ast.USub() | ast.Not() as sign, operand):
                spelling = "-" if isinstance(sign, ast.USub) else "not"
                return nodes.Unary(spelling, sub(operand), span=span)
            case ast.BinOp(left, infix, right):
                return join(OPERATORS[type(infix)], [sub(left), sub(right)])
            case ast.BoolOp(logic, values):
                terms = [sub(value, len(values) - 1) for value in values]
                return join(OPERATORS[type(logic)], terms)
            case ast.Compare(first, relations, rest):
                terms = [sub(term, len(rest)) for term in (first, *rest)]
                tests = [
                    join(OPERATORS[type(relation)], terms[i : i + 2])
                    for i, relation in enumerate(relations)
                ]
                return join("and", tests)
            case ast.IfExp(test, then, otherwise):
                parts = sub(test), sub(then), sub(otherwise)
                return nodes.Conditional(*parts, span=span)
        raise self.error(
            offset, f"{self.source(tree)!r} is not part of the expression language"
        )
