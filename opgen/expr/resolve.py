"""Checks what an expression means, and rewrites it in the form that printers take.

In that form a dtype or mode is a `Member`, a test is a truth value, and these calls
appear: `element(x)` for a tensor's element, `product(sizes)`, `shape(items...)` with
`spread(sizes)` among them, `whole(f)` for a rounded float that is a size,
`stride_along(x, start, stop)` and `is_aligned(x, bytes, starts and stops...)`.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from opgen import dtypes
from opgen.diagnostics import suggest
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.nodes import Attribute, Binary, Call, Constant, Name, Node, call, fault
from opgen.expr.resolve_calls import resolve_call
from opgen.expr.scope import (
    BOOL,
    FLOAT,
    INT,
    NUMBER,
    TENSOR,
    Scope,
    Sort,
    Typed,
    common,
    has_elements,
)
from opgen.expr.text import COMPARISONS, unparse

_BITWISE = ("<<", ">>", "&", "|", "^")
_LITERALS = {bool: BOOL, int: INT, float: FLOAT, str: sorts.STR, type(None): sorts.NONE}
_MEMBERS = {
    "dtype": {name: name for name in dtypes.DTYPES} | dtypes.ALIASES,
    "round_mode": {name: name for name in dtypes.ROUND_MODES} | {"none": "rint"},
    "overflow": {name: name for name in dtypes.OVERFLOWS},
}
_TENSOR_FACTS = {"dtype": sorts.DTYPE, "shape": sorts.SIZES, "ndim": INT}


@dataclass(frozen=True)
class Resolver:
    scope: Scope
    # In a `compute` line, where a tensor stands for its elements.
    elementwise: bool = False
    # The optional names that a test on the way here has found to be given.
    given: frozenset[str] = frozenset()

    def any(self, node: Node) -> Typed:
        resolved, sort = self._resolve(node)
        return Typed(replace(resolved, span=node.span), sort)

    def number(self, node: Node) -> Typed:
        return self._as_number(node, self.any(node))

    def integer(self, node: Node) -> Node:
        resolved, sort = self.number(node)
        if sort == FLOAT or (sort == NUMBER and not self.elementwise):
            hint = "'//' gives an integer" if "/" in unparse(node) else None
            raise fault(node, f"'{unparse(node)}' must be an integer", hint)
        return resolved

    def test(self, node: Node) -> Node:
        resolved, sort = self.number(node)
        return resolved if sort == BOOL else Binary("!=", resolved, Constant(0))

    def of(self, sort: Sort, node: Node) -> Node:
        """`node`, which must be of this sort. A bare word may name a dtype or mode."""
        family = next((f for f, each in sorts.FAMILIES.items() if each == sort), None)
        match node:
            case Name(word) | Constant(str(word)) if family and self._is_word(node):
                if word not in (members := _MEMBERS[family]):
                    hint = suggest(word, [*members, *self.scope.symbols])
                    raise fault(node, f"'{word}' is not {sort.noun}", hint)
                return nodes.Member(family, members[word], span=node.span)
            case nodes.Conditional(test, then, otherwise) if family:
                test = self.test(test)
                then = self.knowing(test).of(sort, then)
                otherwise = self.knowing(nodes.negation(test)).of(sort, otherwise)
                return nodes.Conditional(test, then, otherwise, span=node.span)
            case Name(name) if sort == sorts.DTYPE and self.names_tensors(node):
                return self.of(sort, Attribute(node, "dtype", span=node.span))
            case Name(name) if sort == TENSOR and self.names_tensors(node):
                if self.scope.symbols[name].sort == TENSOR:
                    return node
            case nodes.Tuple(items) if sort == sorts.SIZES:
                return Call("shape", tuple(map(self._size, items)), span=node.span)
        resolved, found = self.any(node)
        if found != sort:
            message = f"'{unparse(node)}' is {found.noun}, where {sort.noun} is needed"
            raise fault(node, message)
        return resolved

    def knowing(self, test: Node) -> Resolver:
        """The resolver for what is reached only when the resolved `test` holds."""
        given = set(self.given)
        for term in nodes.terms_of("and", test):
            match term:
                case Binary("is not", Name(name)):
                    given.add(name)
                case nodes.Unary("not", Binary("is" | "or") as inner):
                    given |= self.knowing(nodes.negation(inner)).given
        return replace(self, given=frozenset(given))

    def names_tensors(self, node: Node) -> bool:
        symbol = self.scope.symbols.get(node.id) if isinstance(node, Name) else None
        return symbol is not None and TENSOR in (symbol.sort, symbol.sort.item)

    def _is_word(self, node: Node) -> bool:
        return not (isinstance(node, Name) and node.id in self.scope)

    def _stands_in(self, name: str) -> bool:
        macro = self.scope.macros.get(name)
        return bool(macro and (self.elementwise or not has_elements(macro.node)))

    def _size(self, node: Node) -> Node:
        if isinstance(node, nodes.Starred):
            return call("spread", self.of(sorts.SIZES, Name(node.id, span=node.span)))
        return self.integer(node)

    def _as_number(self, node: Node, typed: Typed) -> Typed:
        match typed:
            case Typed(Name(name), _) if self.scope.symbols[name].group:
                return Typed(call("product", typed.node), INT)
            case Typed(_, sort) if sort in sorts.NUMBERS:
                return typed
        message = f"'{unparse(node)}' is {typed.sort.noun}, where a number is needed"
        raise fault(node, message)

    def _resolve(self, node: Node) -> Typed:
        match node:
            case Constant(value):
                return Typed(node, _LITERALS[type(value)])
            case Name(name) if self._stands_in(name):
                return self.scope.macros[name]
            case Name():
                typed = self._name(node)
                is_element = self.elementwise and typed.sort == TENSOR
                return Typed(call("element", node), NUMBER) if is_element else typed
            case nodes.Tuple():
                return Typed(self.of(sorts.SIZES, node), sorts.SIZES)
            case Attribute():
                return self._attribute(node)
            case nodes.Index(target, index):
                items, sort = self.any(target)
                if sort.item is None:
                    raise fault(node, f"'{unparse(target)}' is not a list")
                return Typed(nodes.Index(items, self.integer(index)), sort.item)
            case Call():
                return resolve_call(self, node)
            case nodes.Unary("not", operand):
                return Typed(nodes.Unary("not", self.test(operand)), BOOL)
            case nodes.Unary(_, operand):
                inner, sort = self.number(operand)
                if isinstance(inner, Constant) and isinstance(inner.value, int | float):
                    return Typed(Constant(-inner.value), common([sort]))
                return Typed(nodes.Unary("-", inner), common([sort]))
            case Binary("and" | "or" as operator, left, right):
                first = self.test(left)
                known = first if operator == "and" else nodes.negation(first)
                second = self.knowing(known).test(right)
                return Typed(Binary(operator, first, second), BOOL)
            case Binary(operator) if operator in COMPARISONS:
                return Typed(self._comparison(node), BOOL)
            case Binary():
                return self._arithmetic(node)
            case nodes.Conditional():
                return self._conditional(node)
        raise fault(node, "a starred name belongs in a shape")

    def _name(self, node: Name) -> Typed:
        name, symbols = node.id, self.scope.symbols
        if name in self.scope.macros and name not in symbols:
            raise fault(node, f"'{name}' reads elements, which only `compute` can")
        if name not in symbols:
            if dtype := dtypes.find(name):
                return Typed(nodes.Member("dtype", dtype.name), sorts.DTYPE)
            hint = suggest(name, [*symbols, *self.scope.macros, *dtypes.DTYPES])
            raise fault(node, f"'{name}' is not an argument or a dimension", hint)
        if symbols[name].optional and name not in self.given:
            message = f"'{name}' may be None here"
            raise fault(node, message, f"test '{name} is None' first")
        return Typed(node, symbols[name].sort)

    def _attribute(self, node: Attribute) -> Typed:
        name = node.name
        if name == "T" and self.elementwise:
            target, sort = self.number(node.target)
            return Typed(Attribute(target, name), sort)
        target, sort = replace(self, elementwise=False).any(node.target)
        facts = dict(sort.fields or {})
        if sort == TENSOR:
            facts = _TENSOR_FACTS | {"itemsize": INT, "numel": INT}
        elif sort.item == TENSOR:
            facts = {"dtype": sorts.DTYPE, "itemsize": INT}
        elif sort == sorts.DTYPE:
            facts = {"itemsize": INT, "is_float": BOOL}
        if name not in facts:
            message = f"'{unparse(node.target)}' has no '{name}'"
            raise fault(node, message, suggest(name, facts))
        if sort == TENSOR and name == "numel":
            return Typed(call("product", Attribute(target, "shape")), INT)
        if name == "itemsize" and TENSOR in (sort, sort.item):
            target = Attribute(target, "dtype")
        return Typed(Attribute(target, name), facts[name])

    def _arithmetic(self, node: Binary) -> Typed:
        operator, terms = node.operator, (node.left, node.right)
        if operator == "@" and not self.elementwise:
            raise fault(node, "'@' belongs in `compute`")
        if operator in _BITWISE:
            return Typed(Binary(operator, *map(self.integer, terms)), INT)
        left, right = map(self._term if operator in ("+", "-") else self.number, terms)
        sort = common([left.sort, right.sort])
        match operator, right.node:
            case "/", _:
                sort = FLOAT
            case "**", Constant(int(power)) if power < 0:
                right, sort = Typed(Constant(float(power)), FLOAT), FLOAT
        return Typed(Binary(operator, left.node, right.node), sort)

    def _term(self, node: Node) -> Typed:
        """A term of a sum, where an absent tensor counts as 0."""
        match node:
            case Name(name) | Call("block_repeat", (Name(name), _)):
                if self.elementwise and self.names_tensors(Name(name)):
                    return replace(self, given=self.given | {name}).number(node)
        return self.number(node)

    def _conditional(self, node: nodes.Conditional) -> Typed:
        test = self.test(node.test)
        sides = (
            (self.knowing(test), node.then),
            (self.knowing(nodes.negation(test)), node.otherwise),
        )
        then, otherwise = (resolver._comparable(side) for resolver, side in sides)
        for _, sort in (then, otherwise):
            if sort in sorts.FAMILIES.values():
                return Typed(self.of(sort, node), sort)
        sort = then.sort
        if sort != otherwise.sort:
            self._as_number(node.then, then)
            self._as_number(node.otherwise, otherwise)
            sort = common([then.sort, otherwise.sort])
        return Typed(nodes.Conditional(test, then.node, otherwise.node), sort)

    def _comparison(self, node: Binary) -> Node:
        relation, left, right = node.operator, node.left, node.right
        match relation, left, right:
            case "is" | "is not", Name(name), Constant(None):
                replace(self, given=self.given | {name})._name(left)
                symbol = self.scope.symbols.get(name)
                is_optional = symbol is not None and symbol.optional
                return node if is_optional else Constant(relation == "is not")
            case "is" | "is not", _, _:
                raise fault(node, f"'{relation}' is only for 'name {relation} None'")
            case "in" | "not in", nodes.Tuple(), nodes.Tuple(items):
                found = nodes.any_of(self._equality(left, item) for item in items)
                return found if relation == "in" else nodes.negation(found)
            case "in" | "not in", _, nodes.Tuple(items):
                value, sort = self._comparable(left)
                options = tuple(self._like(sort, item) for item in items)
                return Binary(relation, value, nodes.Tuple(options))
            case "in" | "not in", _, _:
                return Binary(relation, self.integer(left), self.of(sorts.SIZES, right))
            case "==" | "!=", _, _:
                equal = self._equality(left, right)
                return equal if relation == "==" else nodes.negation(equal)
        return Binary(relation, self.number(left).node, self.number(right).node)

    def _equality(self, left: Node, right: Node) -> Node:
        match left, right:
            case nodes.Tuple(ours), nodes.Tuple(theirs) if not any(
                isinstance(each, nodes.Starred) for each in (*ours, *theirs)
            ):
                if len(ours) != len(theirs):
                    raise fault(right, "these tuples differ in length")
                return nodes.all_of(map(self._equality, ours, theirs))
            case (Constant(None), _) | (_, Constant(None)):
                raise fault(left, "compare with None by 'is None'")
            case Name() | Constant(), Name() | Attribute() if self._is_word(left):
                left, right = right, left
        value, sort = self._comparable(left)
        return Binary("==", value, self._like(sort, right))

    def _comparable(self, node: Node) -> Typed:
        typed = self.any(node)
        match typed:
            case Typed(Name(name), _) if self.scope.symbols[name].group:
                pass
            case Typed(_, sorts.STR | sorts.SIZES):
                return typed
            case Typed(_, sort) if sort in sorts.FAMILIES.values():
                return typed
        return self._as_number(node, typed)

    def _like(self, sort: Sort, node: Node) -> Node:
        return self.number(node).node if sort in sorts.NUMBERS else self.of(sort, node)
