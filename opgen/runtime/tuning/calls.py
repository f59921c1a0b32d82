"""The one encoding of a call. Equal calls have equal keys, in any process."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from opgen.dtypes import DTYPES

# JSON's own values. A dtype or mode is its name, and a record is a mapping.
Plain = bool | int | float | str | None | list["Plain"] | dict[str, "Plain"]


class Layout(NamedTuple):
    """All of a tensor but its data. `shape` and `strides` count units of storage."""

    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(
        cls, dtype: str, shape: Sequence[int], strides: Sequence[int] | None = None
    ) -> Layout:
        """Libraries differ on strides that address nothing, so those are made dense."""
        dense, canonical = 1, []
        for axis in reversed(range(len(shape))):
            if strides is None or shape[axis] == 1 or 0 in shape:
                canonical.append(dense)
            else:
                canonical.append(int(strides[axis]))
            dense *= max(int(shape[axis]), 1)
        return cls(dtype, tuple(map(int, shape)), tuple(reversed(canonical)))

    @property
    def is_dense(self) -> bool:
        return self == Layout.of(self.dtype, self.shape)

    @property
    def order(self) -> tuple[int, ...]:
        """The axes that vary, from the outermost in memory to the innermost."""
        axes = (axis for axis, size in enumerate(self.shape) if size != 1)
        return tuple(sorted(axes, key=lambda axis: -abs(self.strides[axis])))

    def __str__(self) -> str:
        """As the command line takes it."""
        text = f"{self.dtype}[{','.join(map(str, self.shape))}]"
        return text if self.is_dense else f"{text}:{','.join(map(str, self.strides))}"


# A tensor argument or output: one tensor, a list of them, or absent.
Tensors = Layout | list[Layout] | None


@dataclass(frozen=True)
class Signature:
    """What the speed of a call depends on."""

    op: str
    # Arguments and outputs, by name.
    tensors: Mapping[str, Tensors]
    # Only those that affect speed.
    attributes: Mapping[str, Plain] = field(default_factory=dict)
    # The setting as it takes effect: false unless a GEMM's operands are float32.
    tf32: bool = False
    # For each operand of a GEMM, whether it is stored padded.
    padding_free: Mapping[str, bool] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return canonical_json(self.to_json())

    def to_json(self) -> dict[str, Any]:
        return {
            "op": self.op,
            "tensors": {name: _to_json(each) for name, each in self.tensors.items()},
            "attributes": dict(self.attributes),
            "tf32": self.tf32,
            "padding_free": dict(self.padding_free),
        }

    @classmethod
    def from_json(cls, data: Any) -> Signature:
        """Raises `ValueError` for anything that `to_json` cannot have made."""
        match data:
            case {
                "op": str(op),
                "tensors": dict(tensors),
                "attributes": dict(attributes),
                "tf32": bool(tf32),
                "padding_free": dict(padding_free),
            }:
                layouts = {name: _from_json(each) for name, each in tensors.items()}
                return cls(op, layouts, attributes, tf32, padding_free)
        raise ValueError("a call lacks a field, or has one of the wrong type")

    def __str__(self) -> str:
        words = [
            f"{name}={'+'.join(map(str, layouts))}"
            for name, each in self.tensors.items()
            if (layouts := listed(each))
        ]
        words += (f"{name}={v}" for name, v in self.attributes.items() if v is not None)
        return " ".join([self.op, *words, *["(tf32)"] * self.tf32])


def listed(tensors: Tensors) -> list[Layout]:
    return [tensors] if isinstance(tensors, Layout) else tensors or []


def canonical_json(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def _to_json(tensors: Tensors) -> Any:
    if isinstance(tensors, Layout):
        dtype, shape, strides = tensors
        return {"dtype": dtype, "shape": [*shape], "strides": [*strides]}
    return tensors and [*map(_to_json, tensors)]


def _from_json(data: Any) -> Tensors:
    if isinstance(data, list):
        return [*map(_layout, data)]
    return None if data is None else _layout(data)


def _layout(data: Any) -> Layout:
    match data:
        case {"dtype": str(dtype), "shape": list(shape), "strides": list(strides)} if (
            dtype in DTYPES
            and len(shape) == len(strides)
            and all(type(each) is int and abs(each) < 2**63 for each in shape + strides)
            and min(shape, default=0) >= 0
        ):
            return Layout.of(dtype, shape, strides)
    raise ValueError("a tensor needs a dtype, a shape, and a stride for each axis")
