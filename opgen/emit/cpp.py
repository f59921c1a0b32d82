"""The names and types that one entry's stubs and formula share."""

from collections.abc import Mapping
from typing import TypeVar

from opgen.emit.names import Speller, cpp_name
from opgen.emit.stub_signature import Static, statics
from opgen.expr import scope as sorts
from opgen.expr.cpp import SizePrinter
from opgen.expr.nodes import Node
from opgen.expr.scope import Scope
from opgen.semantics.model import Analysis

Printer = TypeVar("Printer", bound=SizePrinter)
_VALUE_TYPES = {
    sorts.ROUND_MODE.noun: "opgen::RoundMode",
    sorts.OVERFLOW.noun: "opgen::Overflow",
    sorts.STR.noun: "uint64_t",
}
WIDTH = 100


class Names:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.spell = Speller(cpp_name, analysis.scope.symbols)
        self.statics = statics(analysis)

    def type_of(self, name: str) -> str:
        """The template parameter for a tensor's elements, a dtype or a `Scalar`."""
        return self.spell(f"{name} t")

    def argument(self, static: Static) -> str:
        return (self.type_of if static.is_type else self.spell)(static.name)

    def declaration(self, static: Static) -> str:
        return f"{_VALUE_TYPES.get(static.sort.noun, 'class')} {self.argument(static)}"

    def printer(
        self, kind: type[Printer], scope: Scope, known: Mapping[Node, str] | None = None
    ) -> Printer:
        return kind(scope, self.spell, self.type_of, known)


def wrapped(head: str, items: list[str], tail: str, indent: int = 0) -> str:
    """A call or a declaration, with its items filled into lines where one is too short.

    The template indents it by `indent`, which only counts toward the width here.
    """
    line = f"{head}{', '.join(items)}{tail}"
    if indent + len(line) <= WIDTH or not items:
        return line
    lines = [head]
    for item in (*(f"{each}," for each in items[:-1]), f"{items[-1]}{tail}"):
        if len(lines) > 1 and indent + len(lines[-1]) + len(item) < WIDTH:
            lines[-1] += f" {item}"
        else:
            lines.append(f"    {item}")
    return "\n".join(lines)
