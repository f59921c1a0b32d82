"""One call of an op: its arguments checked, and its outputs inferred."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from opgen.runtime.arrays import library_of
from opgen.runtime.meta import Meta
from opgen.runtime.parameters import Parameter, listed

if TYPE_CHECKING:
    from opgen.runtime.op import Op

Metas = Meta | Sequence[Meta] | None
_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Product(NamedTuple):
    """The tensors of a GEMM, as its choice of a variant needs them."""

    a: Meta
    b: Meta
    transposed: tuple[bool, bool]
    scaled: bool
    operands: Sequence[Meta | None]
    # Those of `a` and `b` in the spec.
    names: tuple[str, str]


class Inference(NamedTuple):
    """What an op's generated `_infer` makes of its arguments."""

    outputs: Mapping[str, Metas] = _NOTHING
    # The dimensions, and the values of `let`.
    dimensions: Mapping[str, Any] = _NOTHING
    # The stub's template arguments, as C++.
    template: Sequence[str] = ()
    product: Product | None = None
    # By device. Each takes a variant's parameters in order.
    accepts: Mapping[str, Callable[..., bool]] = _NOTHING
    workspace: Mapping[str, Callable[..., int]] = _NOTHING
    # Each output of `compute` in an `Algebra`, where the lines have a gradient.
    formula: Callable[[Any], Mapping[str, Any]] | None = None


def in_place(infer: Callable[..., Inference]) -> Callable[..., Inference]:
    """An entry's inference for its in-place form."""
    return lambda *arguments: infer(*arguments, True)


@contextmanager
def naming(subject: str) -> Iterator[None]:
    """Says whose fault a `TypeError` or `ValueError` is."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{subject}: {error}") from error.__cause__


class Call:
    """A tensor argument may be an array of any library, or only a `Meta`."""

    def __init__(self, op: Op, arguments: Sequence[Any]) -> None:
        self.op = op
        self._given = pairs = list(zip(op.parameters, arguments, strict=True))
        with naming(op.name):
            self.arguments = {p.name: p.accept(value) for p, value in pairs}
            self.metas = {
                each.name: _described(each, self.arguments[each.name])
                for each in op.parameters
                if each.kind == "tensor"
            }
            try:
                self.inference = op.infer(*(self.arguments | self.metas).values())
            except ZeroDivisionError:
                raise ValueError("a size divides by zero") from None
            except (IndexError, OverflowError) as error:
                raise ValueError(f"its outputs cannot be inferred: {error}") from None
            self.outputs = dict(self.inference.outputs)
            for result in op.results:
                if result.into:
                    self._check_in_place(result.name, result.into)

    def _check_in_place(self, name: str, target: str) -> None:
        given = self.metas[target]
        needed = self.outputs.setdefault(name, given)
        if given is None and needed is not None:
            raise TypeError(f"'{target}' is None, but the result is written into it")
        if len(listed(given)) != len(listed(needed)):
            raise ValueError(f"'{target}' needs {len(listed(needed))} tensors")
        for ours, theirs in zip(listed(given), listed(needed), strict=True):
            check_fit(f"'{target}'", ours, theirs)

    @property
    def may_be_planned(self) -> bool:
        """An attribute that was read from an array may differ next time, under one key."""
        attributes = (value for each, value in self._given if each.kind != "tensor")
        return not any(library_of(item) for each in attributes for item in listed(each))

    def native_scalars(self) -> list[Any]:
        """The passed attributes, then the lengths of the lists of tensors."""
        parameters = self.op.parameters
        ordered = [each for each in parameters if each.passed]
        ordered += [each for each in parameters if each.kind == "tensor"]
        scalars = [v for p in ordered for v in p.spread(self.arguments[p.name])]
        lists = (each for each in self.op.fresh_results if each.is_list)
        return scalars + [len(listed(self.outputs[each.name])) for each in lists]


def check_fit(subject: str, given: Meta, needed: Meta) -> None:
    """A packed output also fits the bytes that hold it."""
    as_bytes = needed.dtype.packs and given.dtype == "uint8"
    if given.dtype != needed.dtype and not as_bytes:
        raise TypeError(f"{subject} is {given.dtype}, but must be {needed.dtype}")
    if given.storage_shape != needed.storage_shape:
        shapes = f"{given.storage_shape}, but needs {needed.storage_shape}"
        raise ValueError(f"{subject} has shape {shapes}")


def describe(parameter: Parameter, value: Any) -> Meta:
    if isinstance(value, Meta):
        return Meta.of(value.shape, value.dtype)._replace(strides=value.strides)
    if (library := library_of(value)) is None:
        raise parameter.wrong_type(value, "an array of NumPy, PyTorch or JAX")
    with naming(f"'{parameter.name}'"):
        return library.describe(value)


def _described(parameter: Parameter, value: Any) -> Metas:
    if value is None and parameter.optional:
        return None
    if not parameter.is_list:
        return describe(parameter, value)
    return [describe(parameter, each) for each in value]
