"""What a spec says: frozen values that know where they were written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from opgen.diagnostics import Span
from opgen.expr.nodes import Node

if TYPE_CHECKING:
    from opgen.space import Space

Value = bool | int | float | str | None | tuple["Value", ...]
Device = Literal["cpu", "cuda"]


class Kind(Enum):
    """What a type holds, however the spec spells it."""

    TENSOR = "tensor"
    BOOL = "bool"
    INT = "int"
    FLOAT = "float"
    SCALAR = "scalar"
    STR = "str"
    DTYPE = "dtype"
    ROUND_MODE = "round_mode"
    OVERFLOW = "overflow"
    RECORD = "record"
    # A place, a layout, a generator and the like, which no native kernel takes.
    OPAQUE = "opaque"


@dataclass(frozen=True, slots=True)
class Type:
    """`Scalar(int)` has the name `Scalar` and the data type `int`."""

    name: str
    kind: Kind
    is_list: bool = False
    data_type: str | None = None
    # The C++ type of one number: `float` in `args`, but `double` in a schema.
    cpp: str | None = None
    record: Record | None = None
    # The 2 of a schema's `int[2]`, which also takes one number for all its items.
    length: int | None = None
    # How a PyTorch schema spells it, without `?` or an alias set.
    torch: str | None = None

    @property
    def held(self) -> Kind:
        """Its kind, but for `Scalar(int)` and the like, that of the number inside."""
        if self.data_type is None:
            return self.kind
        others = {"bool": Kind.BOOL, "float": Kind.FLOAT, "double": Kind.FLOAT}
        return others.get(self.data_type, Kind.INT)


@dataclass(frozen=True, slots=True)
class Default:
    """A default as written, and its value. A dtype or mode is its canonical name."""

    text: str
    value: Value


@dataclass(frozen=True, slots=True)
class Argument:
    """An op's argument, or a record's field."""

    name: str
    type: Type
    span: Span
    default: Default | None = None
    # Takes `None`: listed under `optional`, marked `?`, or defaulting to `None`.
    optional: bool = False
    # Written by the kernel: `Tensor!`. An `inplace` pair does not set this.
    mutated: bool = False
    keyword_only: bool = False
    no_need_buffer: bool = False
    support_tensor: bool = False


@dataclass(frozen=True, slots=True)
class Record:
    """An entry of `types`: a frozen record of scalars."""

    name: str
    fields: tuple[Argument, ...]
    span: Span


@dataclass(frozen=True, slots=True)
class Output:
    """An unnamed output is called `out`, or `out0`, `out1`... among several."""

    name: str
    type: Type
    span: Span
    optional: bool = False
    intermediate: bool = False
    # The `{x.size()}` of a tensor list, as written.
    size: str | None = None


@dataclass(frozen=True, slots=True)
class Alias:
    """An output that shares its input's storage."""

    output: str
    input: str
    span: Span


@dataclass(frozen=True, slots=True)
class Word:
    """A piece of text, such as a name."""

    text: str
    span: Span

    @property
    def is_function(self) -> bool:
        """Whether it is `module:function`, and no C++ name."""
        return ":" in self.text.replace("::", "")


@dataclass(frozen=True, slots=True)
class Named:
    """One item of a mapping from names to an expression, or to a list of them."""

    name: str
    span: Span
    values: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Function:
    """`module:function`. A build never imports it."""

    module: str
    name: str
    span: Span


@dataclass(frozen=True, slots=True)
class InferMeta:
    """How shapes and dtypes are checked and inferred."""

    # A built-in rule's name, or `module:function`.
    func: Word | None = None
    # As written; `None` when the key is absent.
    param: tuple[Word, ...] | None = None
    # Each value is a `Tuple`: one of the shapes that the tensor may have.
    shape: tuple[Named, ...] = ()
    # Each value is a dtype that the tensor may have: a dtype's, tensor's or
    # argument's name, or any expression that gives a dtype.
    dtype: tuple[Named, ...] = ()
    let: tuple[Named, ...] = ()
    require: tuple[Node, ...] = ()


@dataclass(frozen=True, slots=True)
class Launch:
    """One kernel call. What it leaves out is filled in from its back end and kernel."""

    span: Span
    func: Word
    # `None` where no level lists them.
    param: tuple[Node, ...] | None = None
    # Each is a `Word` when it is a C++ name or other text that is no expression.
    template: tuple[Node | Word, ...] | None = None
    when: Node | None = None
    # Up to three sizes each. With no grid, a CUDA function is a host launcher.
    grid: tuple[Node, ...] = ()
    block: tuple[Node, ...] = ()
    cluster: tuple[Node, ...] = ()
    shared_memory: Node | None = None
    cooperative: bool = False
    programmatic_stream_serialization: bool = False


@dataclass(frozen=True, slots=True)
class Backend:
    """The `cpu` or `cuda` key. Beside `compute` it has no sources or launches."""

    device: Device
    span: Span
    sources: tuple[Path, ...] = ()
    launches: tuple[Launch, ...] = ()
    # Bytes of scratch memory, which `param` passes as `workspace`.
    workspace: Node | None = None
    # Compute capabilities, inclusive, as in 80 and 90.
    min_arch: int | None = None
    max_arch: int | None = None
    include_dirs: tuple[Path, ...] = ()
    flags: tuple[str, ...] = ()
    torch_headers: bool = False
    space: Space | None = None


@dataclass(frozen=True, slots=True)
class Kernel:
    """The `kernel` key, which may only declare a function."""

    span: Span
    func: tuple[Word, ...] = ()
    # As written; `None` when the key is absent.
    param: tuple[Word, ...] | None = None
    # The names that `data_type` lists, in order.
    data_type: tuple[Word, ...] = ()
    # One line for each output, by the output's name.
    compute: tuple[Named, ...] = ()
    # The final cast's modes, for every output or by the output's name.
    round_mode: Mapping[str, str] = field(default_factory=dict)
    overflow: Mapping[str, str] = field(default_factory=dict)
    python: Function | None = None
    cpu: Backend | None = None
    cuda: Backend | None = None
    # From a dtype's canonical name to a C++ type.
    types: Mapping[str, Word] = field(default_factory=dict)
    # The values are dimension names.
    strided: tuple[Named, ...] = ()
    # The value is a number of bytes.
    align: tuple[Named, ...] = ()
    # The tensors that may be copied; `None` for the default rule.
    copy: tuple[Word, ...] | None = None
    may_alias: tuple[tuple[Word, Word], ...] = ()

    @property
    def backends(self) -> tuple[Backend, ...]:
        return tuple(each for each in (self.cpu, self.cuda) if each)


@dataclass(frozen=True, slots=True)
class Sample:
    """How `verify` and `tune` make valid values for one argument."""

    name: str
    span: Span
    # From `low` up to, but not including, `high`.
    low: Node | None = None
    high: Node | None = None
    unique: bool = False
    values: tuple[Node, ...] = ()
    generator: Function | None = None


@dataclass(frozen=True, slots=True)
class Forward:
    """A backward entry's own names for its forward op's arguments and outputs."""

    name: str
    arguments: tuple[Argument, ...]
    outputs: tuple[Output, ...]
    span: Span


@dataclass(frozen=True, slots=True)
class Op:
    """One entry. `name` is the whole of `name.overload`."""

    name: str
    span: Span
    arguments: tuple[Argument, ...]
    outputs: tuple[Output, ...]
    doc: str = ""
    namespace: str | None = None
    # The PyTorch schema, less its namespace, where the entry was given as one.
    schema: str | None = None
    infer_meta: InferMeta = InferMeta()
    kernel: Kernel | None = None
    inplace: tuple[Alias, ...] = ()
    view: tuple[Alias, ...] = ()
    backward: Word | None = None
    forward: Forward | None = None
    is_backward: bool = False
    invoke: Word | None = None
    reference: Function | None = None
    sample: tuple[Sample, ...] = ()
    side_effects: bool = False
    padding_free: tuple[Word, ...] = ()
    # Keys that opgen has no use for, as plain lists, mappings and text.
    metadata: Mapping[str, object] = field(default_factory=dict)

    @property
    def has_kernel(self) -> bool:
        kernel = self.kernel
        return bool(kernel and (kernel.compute or kernel.python or kernel.backends))

    @property
    def inplace_name(self) -> str | None:
        """The name of the second op that `inplace` adds, if it adds one."""
        base, dot, overload = self.name.partition(".")
        if not self.inplace or base.endswith("_"):
            return None
        mutated = {each.name for each in self.arguments if each.mutated}
        if all(pair.input in mutated for pair in self.inplace):
            return None
        return f"{base}_{dot}{overload}"


@dataclass(frozen=True, slots=True)
class Spec:
    """Everything that one run loaded."""

    ops: tuple[Op, ...]
    # Every file that was read: the specs, their includes, compat and space files.
    files: tuple[Path, ...]
    records: tuple[Record, ...] = ()
    namespace: str | None = None
    templates: tuple[Path, ...] = ()
