"""JAX's arrays, traced or not. XLA calls the same binaries as the other libraries do."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, lru_cache
from itertools import count
from math import copysign
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax import numpy as jnp

from opgen.dtypes import DType
from opgen.runtime.arrays import Library, as_result
from opgen.runtime.call import Call, naming
from opgen.runtime.execution import record_if_asked
from opgen.runtime.faults import VariantRefused
from opgen.runtime.meta import Meta, as_dtype
from opgen.runtime.op import route_for
from opgen.runtime.parameters import listed
from opgen.runtime.plans import MAX_PLANS, Detour, Device

if TYPE_CHECKING:
    from opgen.runtime.op import Op

_numbers = count()


class Jax(Library):
    noun = "a JAX array"

    def call(self, op: "Op", arguments: Sequence[Any], out: Any, key: Hashable) -> Any:
        if op.python:
            return op.run(self, arguments, out)
        call, device, _ = op.check(self, arguments, out)
        with naming(op.name):
            if any(each.kind != "tensor" for each in op.results):
                raise TypeError("XLA cannot return a number, so it takes no JAX arrays")
            run = self._prepared(call, device)
        if key is not None and call.may_be_planned:
            tf32 = self.allows_tf32() if device.kind == "cuda" else None
            op.remember(key, _shortcut(call.native_scalars(), tf32, run))
        tensors = (p for p in op.parameters if p.kind == "tensor")
        return run(*(each for p in tensors for each in listed(call.arguments[p.name])))

    def _prepared(self, call: Call, device: Device) -> Callable[..., Any]:
        """A function of the tensors that are present."""
        op, route = call.op, route_for(self, device)
        backend = op.backend(device.kind)
        record_if_asked(call, route)
        if (variant := next(backend.variants(call, route), None)) is None:
            raise VariantRefused("no variant suits this call")
        choice = backend.choose(call, route, variant)
        scalars = tuple(call.native_scalars())
        target = _target(
            backend.load(call, choice.compilation), len(scalars), device.kind
        )
        outputs = tuple(
            tuple(
                (m.storage_shape, self.storage_dtype(m.dtype))
                for m in listed(call.outputs[r.name])
            )
            for r in op.results
        )
        forms = tuple((each.is_list, each.intermediate) for each in op.results)
        # As keys of a cache, 1 and 1.0 would be equal, and so would 0.0 and -0.0.
        typed = tuple((repr(each), each) for each in scalars)
        return _jitted(target, typed, outputs, forms, choice.workspace, op.side_effects)

    def describe(self, array: Any) -> Meta:
        return Meta(tuple(array.shape), as_dtype(array.dtype))

    def device(self, array: Any) -> Device:
        """A traced array has none yet, so all are taken to lie on the default platform."""
        if isinstance(array, jax.core.Tracer) or len(array.devices()) > 1:
            default = jax.config.jax_default_device or jax.default_backend()  # type: ignore[attr-defined]
            platform = getattr(default, "platform", default)
        else:
            platform = next(iter(array.devices())).platform
        return Device("cuda" if platform == "gpu" else platform)

    def storage_dtype(self, dtype: DType) -> Any:
        found = np.uint8 if dtype.packs else getattr(jnp, dtype.name, None)
        if found is None or jax.dtypes.canonicalize_dtype(found) != found:
            hint = " without jax_enable_x64" * (dtype.bits == 64)
            raise TypeError(f"JAX has no {dtype}{hint}")
        return np.dtype(found)

    def empty(self, meta: Meta, device: Device) -> Any:
        return jnp.empty(meta.storage_shape, self.storage_dtype(meta.dtype))

    def export(self, array: Any) -> Any:
        return array

    def assign(self, target: Any, source: Any) -> None:
        raise ValueError(self.refuse_unwritable(target))

    def refuse_unwritable(self, array: Any) -> str | None:
        return "JAX arrays never change"

    def allows_tf32(self) -> bool:
        precision = jax.config.jax_default_matmul_precision  # type: ignore[attr-defined]
        return precision in ("high", "tensorfloat32") or super().allows_tf32()


@cache
def _target(function: Any, scalars: int, device: str) -> str:
    import jax_tvm_ffi

    name = f"opgen_{next(_numbers)}"
    order = [*(f"attrs.s{index}" for index in range(scalars)), "args", "rets"]
    platform = "gpu" if device == "cuda" else device
    jax_tvm_ffi.register_ffi_target(name, function, order, platform)
    return name


@lru_cache(MAX_PLANS)
def _jitted(
    target: str,
    scalars: tuple[tuple[str, Any], ...],
    outputs: tuple[tuple[tuple[tuple[int, ...], Any], ...], ...],
    forms: tuple[tuple[bool, bool], ...],
    workspace: int,
    side_effects: bool,
) -> Callable[..., Any]:
    """`forms` says of each output whether it is a list, and whether it is intermediate."""
    plain = {bool: np.bool_, int: np.int64, float: np.float64}
    attributes = {
        f"s{i}": plain.get(type(value), str)(value)
        for i, (_, value) in enumerate(scalars)
    }
    made = [each for output in outputs for each in output]
    made += [((workspace,), np.dtype(np.uint8))] * bool(workspace)
    shapes = [jax.ShapeDtypeStruct(shape, _carrier(dtype)) for shape, dtype in made]
    kernel = jax.ffi.ffi_call(
        target, shapes, has_side_effect=side_effects, vmap_method="sequential"
    )

    def run(*tensors: Any) -> Any:
        raw = iter(kernel(*map(_as_bytes, tensors), **attributes))
        results = [
            [_from_bytes(next(raw), dtype) for _, dtype in each] for each in outputs
        ]
        return as_result(
            [
                arrays if is_list else next(iter(arrays), None)
                for arrays, (is_list, hidden) in zip(results, forms, strict=True)
                if not hidden
            ]
        )

    jitted: Callable[..., Any] = jax.jit(run)
    return jitted


def _is_nibble(dtype: Any) -> bool:
    """XLA packs these two to a byte, where a kernel has one."""
    return as_dtype(dtype).bits == 4


def _carrier(dtype: Any) -> Any:
    return np.dtype(np.uint8) if _is_nibble(dtype) else dtype


def _as_bytes(array: Any) -> Any:
    if not _is_nibble(array.dtype):
        return array
    return jax.lax.bitcast_convert_type(array, jnp.uint4).astype(jnp.uint8)


def _from_bytes(array: Any, dtype: Any) -> Any:
    if not _is_nibble(dtype):
        return array
    return jax.lax.bitcast_convert_type(array.astype(jnp.uint4), dtype)


def _shortcut(
    scalars: Sequence[Any], tf32: bool | None, run: Callable[..., Any]
) -> Callable[..., Any]:
    """XLA holds the scalars as constants, so other values need another plan.

    So does another tf32 setting, unless that is `None`.
    """

    def shortcut(out: Any, *arguments: Any) -> Any:
        if out is not None or not all(map(_is_same, arguments, scalars)):
            raise Detour
        if tf32 is not None and tf32 != LIBRARY.allows_tf32():
            raise Detour
        return run(*(each for each in arguments[len(scalars) :] if each is not None))

    return shortcut


def _is_same(given: Any, planned: Any) -> bool:
    """To be equal is not enough: 2.0 is no int, and -0.0 has another reciprocal."""
    kind = {int: Integral, float: Real}.get(type(planned), type(planned))
    if not isinstance(given, kind) or given != planned:
        return False
    return kind is not Real or copysign(1, given) == copysign(1, planned)


LIBRARY = Jax()
