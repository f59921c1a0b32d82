"""An op's info tuple, and the questions that it answers."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from opgen.diagnostics import suggest
from opgen.spec.model import Alias, Argument, Kind, Op, Word

T = TypeVar("T")


class InputInfo(NamedTuple):
    name: str
    type_name: str
    optional: bool
    no_need_buffer: bool
    is_mutable_attribute: bool


class AttributeInfo(NamedTuple):
    name: str
    type_name: str
    data_type: str | None
    # As written in the spec.
    default: str | None


class OutputInfo(NamedTuple):
    name: str
    type_name: str
    optional: bool
    intermediate: bool


class RuntimeInfo(NamedTuple):
    infer_meta_func: str | None
    infer_meta_param: tuple[str, ...]
    kernel_func: tuple[str, ...]
    kernel_param: tuple[str, ...]
    kernel_key_dtype: tuple[str, ...]
    # (output, input) pairs.
    inplace: tuple[tuple[str, str], ...]
    view: tuple[tuple[str, str], ...]


class _Parts(NamedTuple):
    inputs: tuple[InputInfo, ...]
    attributes: tuple[AttributeInfo, ...]
    outputs: tuple[OutputInfo, ...]
    runtime: RuntimeInfo


class _Lookup(dict[str, T]):
    """A table whose misses name the op."""

    def __init__(self, items: Mapping[str, T], op: str, what: str) -> None:
        super().__init__(items)
        self.owner = f"{op!r} has no {what}"

    def __missing__(self, name: str) -> T:
        raise miss(f"{self.owner} {name!r}", name, self)


def miss(message: str, name: object, choices: Iterable[str]) -> KeyError:
    hint = suggest(str(name), choices)
    return KeyError(f"{message}; {hint}" if hint else message)


class OpInfo(_Parts):
    """Inputs, attributes, outputs and runtime. A miss raises `LookupError`."""

    # Beside the tuple, which must unpack into exactly its four parts.
    name = ""

    @property
    def input_tensor_number(self) -> int:
        """How many inputs are tensors proper, and not mutable attributes."""
        return sum(not each.is_mutable_attribute for each in self.inputs)

    @property
    def input_name_to_id(self) -> Mapping[str, int]:
        ids = {each.name: index for index, each in enumerate(self.inputs)}
        return _Lookup(ids, self.name, "input")

    @property
    def output_name_to_id(self) -> Mapping[str, int]:
        ids = {each.name: index for index, each in enumerate(self.outputs)}
        return _Lookup(ids, self.name, "output")

    def is_tensor_attribute(self, index: int) -> bool:
        """Whether the input at `index` is a mutable attribute."""
        if not 0 <= index < len(self.inputs):
            count = len(self.inputs)
            raise IndexError(f"{self.name!r} has no input {index}: it has {count}")
        return self.inputs[index].is_mutable_attribute

    def attr_type_name(self, name: str) -> str:
        types = {each.name: each.type_name for each in self.attributes}
        return _Lookup(types, self.name, "attribute")[name]

    def tensor_attr_type_name(self, name: str) -> str:
        types = {i.name: i.type_name for i in self.inputs if i.is_mutable_attribute}
        return _Lookup(types, self.name, "mutable attribute")[name]

    def has_inplace(self, output: str) -> bool:
        return output in dict(self.runtime.inplace)

    def inplace_name(self, output: str) -> str:
        """The input that `output` is written into."""
        return _Lookup(dict(self.runtime.inplace), self.name, "in-place output")[output]

    def tensor_params(self, kernel: bool = False) -> list[str]:
        """The tensors among infer-meta's parameters, or among the kernel's."""
        tensors = self._tensors()
        return [name for name in self._params(kernel) if name in tensors]

    def attr_params(self, kernel: bool = False) -> list[str]:
        """The other parameters: attributes, mutable or not, and literals."""
        tensors = self._tensors()
        return [name for name in self._params(kernel) if name not in tensors]

    def _params(self, kernel: bool) -> tuple[str, ...]:
        return self.runtime.kernel_param if kernel else self.runtime.infer_meta_param

    def _tensors(self) -> set[str]:
        # Where an argument and an output share a name, a parameter means the argument.
        tensors = {o.name for o in self.outputs if o.type_name.startswith("Tensor")}
        tensors -= {each.name for each in self.attributes}
        tensors -= {each.name for each in self.inputs}
        return tensors | {i.name for i in self.inputs if not i.is_mutable_attribute}


def describe(op: Op) -> OpInfo:
    """The info tuple of an op, whose `inplace` pairs are those that it does write."""
    tensors = [each for each in op.arguments if each.type.kind is Kind.TENSOR]
    others = [each for each in op.arguments if each.type.kind is not Kind.TENSOR]
    mutable = [each for each in others if each.support_tensor]
    optional = {each.name for each in tensors if each.optional}
    absent = {pair.output for pair in op.inplace if pair.input in optional}
    info = OpInfo(
        tuple(
            InputInfo(
                a.name, a.type.name, a.optional, a.no_need_buffer, a.support_tensor
            )
            for a in tensors + mutable
        ),
        tuple(
            AttributeInfo(
                a.name,
                a.type.name,
                a.type.data_type,
                a.default.text if a.default else None,
            )
            for a in others
            if not a.support_tensor
        ),
        tuple(
            OutputInfo(
                each.name,
                each.type.name,
                each.optional or each.intermediate or each.name in absent,
                each.intermediate,
            )
            for each in op.outputs
        ),
        _runtime(op, tensors + others),
    )
    info.name = op.name
    return info


def _runtime(op: Op, arguments: list[Argument]) -> RuntimeInfo:
    kernel, infer_meta = op.kernel, op.infer_meta
    param = tuple(each.name for each in arguments)
    if kernel and kernel.param is not None:
        param = _texts(kernel.param)
    infer_meta_param = param if kernel or infer_meta.func else ()
    if infer_meta.param is not None:
        infer_meta_param = _texts(infer_meta.param)
    return RuntimeInfo(
        infer_meta.func.text if infer_meta.func else None,
        infer_meta_param,
        _kernel_func(op),
        param if kernel else (),
        _texts(kernel.data_type) if kernel else (),
        _pairs(op.inplace),
        _pairs(op.view),
    )


def _kernel_func(op: Op) -> tuple[str, ...]:
    kernel = op.kernel
    if not kernel:
        return ()
    if kernel.func:
        return _texts(kernel.func)
    if kernel.python:
        return (f"{kernel.python.module}:{kernel.python.name}",)
    launched = (launch.func for each in kernel.backends for launch in each.launches)
    return tuple(dict.fromkeys(_texts(launched)))


def _texts(words: Iterable[Word]) -> tuple[str, ...]:
    return tuple([word.text for word in words])


def _pairs(aliases: tuple[Alias, ...]) -> tuple[tuple[str, str], ...]:
    return tuple([(pair.output, pair.input) for pair in aliases])
