"""What an entry with a kernel means. Every node here is resolved."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from opgen.expr.nodes import Node
from opgen.expr.scope import Scope, Sort
from opgen.spec.model import Backend, Launch, Op, Word

# Names that no spec can spell, for values that opgen brings in.
IN_PLACE = "in place"
LIST_INDEX = "list index"
ACCUMULATOR = "the product"


class Let(NamedTuple):
    name: str
    value: Node
    # For what C++ has as a template argument.
    python_only: bool = False


class Check(NamedTuple):
    condition: Node
    # Text, and values to show.
    message: tuple[str | Node, ...]
    fault: Literal["type", "value"] = "value"
    # (item, list): the check is made of each item of a list.
    over: tuple[str, str] | None = None


class Demand(NamedTuple):
    """A call of a runtime function that raises if its operands make no sense."""

    call: Node


class Define(NamedTuple):
    """An output. Python makes it so; C++ checks that it is so."""

    name: str
    shape: Node
    dtype: Node
    # For a list: how many.
    length: Node | None = None
    # The optional input that it is written into, and is absent with.
    absent_with: str | None = None


class Delegate(NamedTuple):
    """A call of the user's own `infer_meta.func`, which defines all the outputs."""

    function: Word
    arguments: tuple[Node, ...]
    outputs: tuple[str, ...]


Step = Let | Check | Demand | Define | Delegate


class Target(NamedTuple):
    """A tensor that `compute` writes. Its modes are template arguments, by name."""

    name: str
    value: Node
    round_mode: str
    overflow: str


class Factor(NamedTuple):
    """One side of `@`."""

    tensor: str
    transposed: bool = False
    scale: str | None = None
    block: Node | None = None


@dataclass(frozen=True, slots=True)
class Fused:
    """A `compute` that works element by element."""

    targets: tuple[Target, ...]
    inputs: tuple[str, ...]

    @property
    def all_targets(self) -> tuple[Target, ...]:
        return self.targets


@dataclass(frozen=True, slots=True)
class Blocked(Fused):
    """One with blocks. `inputs` have the shape `shape`; `block_inputs` one a block."""

    block_targets: tuple[Target, ...]
    block_inputs: tuple[str, ...]
    shape: Node
    block: Node

    @property
    def all_targets(self) -> tuple[Target, ...]:
        return (*self.block_targets, *self.targets)


@dataclass(frozen=True, slots=True)
class Matmul(Fused):
    """A GEMM. Its one target is the epilogue, of `ACCUMULATOR` and `inputs`."""

    left: Factor
    right: Factor


class Case(NamedTuple):
    """One instance of a kernel, and when it is the one to run."""

    static: Node
    dynamic: Node
    template: tuple[Node | Word, ...]


class Passed(NamedTuple):
    """An entry of `param`."""

    text: str
    value: Node
    sort: Sort


class KernelCall(NamedTuple):
    # With its expressions resolved.
    launch: Launch
    cases: tuple[Case, ...]
    arguments: tuple[Passed, ...]


class Native(NamedTuple):
    """One back end. Its scope also has the space's parameters."""

    backend: Backend
    scope: Scope
    calls: tuple[KernelCall, ...]
    # The space's `require` lines that depend on the call.
    requirements: tuple[Node, ...]
    workspace: Node | None


class Analysis(NamedTuple):
    """Of an entry: `name` and `name_` share one."""

    entry: Op
    scope: Scope
    steps: tuple[Step, ...]
    # The dimensions, and those names of `let` that Python knows.
    dimensions: tuple[str, ...]
    # The tensor outputs that are not simply a mutated argument.
    outputs: tuple[str, ...]
    compute: Fused | None
    natives: tuple[Native, ...]
    # The bytes that `kernel.align` asks of each tensor.
    alignments: dict[str, Node]
