"""From a call to its signature, and from a signature's parts back to a call."""

from collections.abc import Mapping
from typing import Any

from opgen.dtypes import DTYPES
from opgen.runtime.call import Call, Metas
from opgen.runtime.kernels import Gemm, Route
from opgen.runtime.meta import Meta
from opgen.runtime.op import Op
from opgen.runtime.parameters import REQUIRED, Parameter
from opgen.runtime.tuning.calls import Layout, Plain, Signature, Tensors


def encode(call: Call, route: Route, out: Meta | None = None) -> Signature:
    """`out` is one that was given, in place of the first output."""
    op, product = call.op, call.inference.product
    outputs = {r.name: call.outputs[r.name] for r in op.fresh_results if not r.into}
    if out is not None:
        first = next(each for each in op.results if not each.intermediate)
        outputs |= {} if first.into else {first.name: out}
    backend = op.backends.get(route.device)
    return Signature(
        op.name,
        {name: layouts_of(each) for name, each in (call.metas | outputs).items()},
        {
            each.name: _plain(each, call.arguments[each.name], whole=False)
            for each in op.parameters
            if _affects_speed(each)
        },
        isinstance(backend, Gemm) and backend.problem(call, route, out).tf32,
        {name: name in op.padding_free for name in (product.names if product else ())},
    )


def attributes_of(call: Call) -> dict[str, Plain]:
    """Every attribute that JSON can hold."""
    return {
        each.name: _plain(each, call.arguments[each.name], whole=True)
        for each in call.op.parameters
        if each.kind not in ("tensor", "opaque")
    }


def _affects_speed(parameter: Parameter) -> bool:
    """Sizes, flags and modes do. A float only scales a result, and a seed only stirs it."""
    is_number = parameter.kind in ("float", "scalar") or parameter.name == "seed"
    return not is_number and parameter.kind not in ("tensor", "opaque")


def _plain(parameter: Parameter, value: Any, whole: bool) -> Any:
    if value is None:
        return None
    if parameter.is_list:
        item = parameter._replace(is_list=False)
        return [_plain(item, each, whole) for each in value]
    if parameter.record:
        fields = zip(parameter.fields, vars(value).values(), strict=True)
        return {
            f.name: _plain(f, v, whole) for f, v in fields if whole or _affects_speed(f)
        }
    return value.name if parameter.kind == "dtype" else value


def layouts_of(metas: Metas) -> Tensors:
    if isinstance(metas, Meta):
        return layout_of(metas)
    return None if metas is None else [*map(layout_of, metas)]


def layout_of(meta: Meta) -> Layout:
    """A packed dtype is the bytes that hold it, which is all that NumPy can say."""
    dtype = "uint8" if meta.dtype.packs else meta.dtype.name
    return Layout.of(dtype, meta.storage_shape, meta.strides)


def meta_of(layout: Layout) -> Meta:
    dtype = DTYPES[layout.dtype]
    return Meta(layout.shape, DTYPES["uint8"] if dtype.packs else dtype, layout.strides)


def decode(
    op: Op, tensors: Mapping[str, Tensors], attributes: Mapping[str, Plain]
) -> Call:
    """A call with no data. An argument that is left out takes its default."""
    arguments = []
    for parameter, declared in zip(
        op.parameters, op.signature.parameters.values(), strict=False
    ):
        if parameter.name in attributes:
            arguments.append(_value(parameter, attributes[parameter.name]))
        elif parameter.name in tensors:
            arguments.append(_metas(tensors[parameter.name]))
        else:
            is_required = declared.default is declared.empty
            arguments.append(REQUIRED if is_required else declared.default)
    return Call(op, arguments)


def _metas(tensors: Tensors) -> Metas:
    if isinstance(tensors, Layout):
        return meta_of(tensors)
    return None if tensors is None else [*map(meta_of, tensors)]


def _value(parameter: Parameter, plain: Any) -> Any:
    if parameter.record and isinstance(plain, list):
        return [_value(parameter, each) for each in plain]
    if not (parameter.record and isinstance(plain, dict)):
        return plain
    fields = parameter.fields
    return parameter.record(*(_value(f, plain.get(f.name, REQUIRED)) for f in fields))
