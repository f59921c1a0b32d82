"""The call that a setting of the knobs stands for. The op may yet refuse it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from opgen.dtypes import DTYPES, DType
from opgen.expr import nodes
from opgen.expr.evaluate import evaluate
from opgen.expr.nodes import Node, Starred
from opgen.runtime.meta import Meta, as_dtype
from opgen.runtime.tuning.calls import Plain, Tensors
from opgen.runtime.tuning.encoding import layouts_of
from opgen.spec.model import Argument, Kind, Sample
from opgen.trial.knobs import LENGTH, Knob, Setting
from opgen.trial.outline import Outline
from opgen.trial.samples import Loader, blaming, generate


class _Fields(dict[str, Any]):
    """A record, as both JSON and expressions take it."""

    def __getattr__(self, name: str) -> Any:
        return self[name]


class Draft:
    """Works each name out on first need. Raises any of `EVALUATION_ERRORS`."""

    def __init__(
        self,
        outline: Outline,
        samples: Mapping[str, Sample],
        setting: Setting,
        load: Loader,
    ) -> None:
        self._outline, self._samples = outline, samples
        self._setting, self._load = setting, load
        self._arguments = {each.name: each for each in outline.arguments}
        self._values: dict[str, Any] = {}
        self._dtypes: dict[str, DType] = {}

    def metas(self) -> dict[str, Any]:
        """Each tensor argument: a `Meta`, a list of them, or `None`."""
        found = {}
        for name in (each for each in self._arguments if each in self._outline.shapes):
            meta, count = self._value(name), self._setting[Knob("count", name)]
            if min(meta.shape, default=0) < 0 or (
                meta.dtype.packs and meta.shape[-1] % 2
            ):
                raise ValueError(f"'{name}' cannot have the shape {meta.shape}")
            is_list = self._arguments[name].type.is_list
            found[name] = None if not count else [meta] * count if is_list else meta
        return found

    def tensors(self) -> dict[str, Tensors]:
        return {name: layouts_of(each) for name, each in self.metas().items()}

    def attributes(self) -> dict[str, Plain]:
        names = (each for each in self._arguments if each not in self._outline.shapes)
        return {name: _plain(self._value(name)) for name in names}

    def _evaluate(self, node: Node) -> Any:
        """A starred name is its sizes, and without the star their product."""
        stars = (each for each in nodes.walk(node) if isinstance(each, Starred))
        node = nodes.substitute(node, {each: Starred(f"*{each.id}") for each in stars})
        values = {name: self._value(name) for name in nodes.names(node)}
        return evaluate(node, {name: v for name, v in values.items() if v is not ...})

    def _value(self, name: str) -> Any:
        """`...` for a name that is not the entry's own, such as a dtype's."""
        if name not in self._values:
            self._values[name] = ...
            self._values[name] = self._worked_out(name)
        return self._values[name]

    def _worked_out(self, name: str) -> Any:
        outline, setting = self._outline, self._setting
        if name in outline.shapes:
            form = setting[Knob("form", name)]
            return Meta(tuple(self._evaluate(form)), self._dtype(name))
        if name in self._samples:
            return self._sampled(self._samples[name], setting[Knob("value", name)])
        if name in outline.dtypes:
            return self._dtype(name)
        if Knob("size", name) in setting:
            return setting[Knob("size", name)]
        if name in self._arguments:
            return self._attribute(self._arguments[name], name)
        if name in outline.lets:
            return self._evaluate(outline.lets[name])
        sizes = setting.get(Knob("group", name.removeprefix("*")), ...)
        return sizes if name.startswith("*") or sizes is ... else math.prod(sizes)

    def _dtype(self, name: str) -> DType:
        if name not in self._dtypes:
            # For tensors that are only said to be like each other.
            self._dtypes[name] = DTYPES["float32"]
            match self._setting[Knob("dtype", name)]:
                case nodes.Name(other) if other in self._outline.dtypes:
                    found = self._dtype(other)
                case node:
                    found = self._evaluate(node)
            self._dtypes[name] = as_dtype(getattr(found, "dtype", found))
        return self._dtypes[name]

    def _attribute(self, argument: Argument, name: str) -> Any:
        record = argument.type.record
        if record is None or Knob("value", name) in self._setting:
            value, type_ = self._setting[Knob("value", name)], argument.type
            is_made_up = type_.is_list and not (type_.length or argument.default)
            return value[:1] * self._setting[LENGTH] if is_made_up else value
        fields = _Fields(
            {f.name: self._attribute(f, f"{name}.{f.name}") for f in record.fields}
        )
        return [fields] if argument.type.is_list else fields

    def _sampled(self, sample: Sample, place: Any) -> Any:
        """`place` is the index of a listed value, or how far along a range to go."""
        type_ = self._arguments[sample.name].type
        with blaming(sample):
            if sample.generator:
                names = (k.name for k in self._setting if k.kind in ("size", "group"))
                offered = {name: self._value(name) for name in names}
                offered["rng"] = np.random.default_rng(round(2 * place))
                return generate(sample.generator, offered, self._load)
            if sample.values:
                value = self._evaluate(sample.values[place])
            elif sample.low and sample.high:
                low, high = self._evaluate(sample.low), self._evaluate(sample.high)
                if high <= low:
                    raise ValueError(f"[{low}, {high}) is empty")
                is_whole = type_.kind is Kind.INT
                last = high - 1 if is_whole else low + 0.99 * (high - low)
                value = low + place * (last - low)
                value = int(value) if is_whole else value
            else:
                raise ValueError("an attribute needs a range, values or a generator")
        is_item = type_.is_list and not isinstance(value, tuple)
        return [value] * (type_.length or 2) if is_item else value


def _plain(value: Any) -> Any:
    if isinstance(value, DType):
        return value.name
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
