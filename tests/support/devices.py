"""The places where a test of an op runs. The test itself speaks NumPy alone."""

import os

import ml_dtypes
import numpy as np
import pytest
import torch

from opgen.runtime.arrays import library_named
from opgen.runtime.kernels import Route
from opgen.runtime.native import EMULATE
from opgen.runtime.package import package_of

# `make gpu` sets this to "cuda".
ON_GPU = os.environ.get("OPGEN_TEST_DEVICE") == "cuda"


class NumPy:
    def call(self, ops, name, /, *arguments, **keywords):
        return getattr(ops, name)(*arguments, **keywords)


class Emulated:
    """The CUDA stub and kernels, on the CPU."""

    def call(self, ops, name, /, *arguments, out=None, **keywords):
        op = package_of(ops).op(name)
        has_own_out = any(each.name == "out" for each in op.parameters)
        if has_own_out and out is not None:
            keywords, out = keywords | {"out": out}, None
        values = [*op.bind(*arguments, **keywords).arguments.values()]
        return op.run(library_named("numpy"), values, out, route=Route("cuda", EMULATE))


class Torch:
    """Each array's whole buffer goes to the device and back, so views stay views."""

    def __init__(self, device):
        self.device = device

    def call(self, ops, name, /, *arguments, **keywords):
        buffers, originals = {}, {}

        def put(value):
            if isinstance(value, list):
                return [*map(put, value)]
            if not isinstance(value, np.ndarray | np.generic):
                return value
            tensor = self._view(np.asarray(value), buffers)
            originals[id(tensor)] = value, tensor
            return tensor

        def get(value):
            if isinstance(value, list | tuple):
                return type(value)(map(get, value))
            if id(value) in originals:
                return originals[id(value)][0]
            return to_numpy(value) if isinstance(value, torch.Tensor) else value

        function = getattr(ops, name)
        try:
            return get(
                function(
                    *map(put, arguments), **{k: put(v) for k, v in keywords.items()}
                )
            )
        finally:
            for host, moved in buffers.values():
                if host.flags.writeable:
                    host[:] = moved.cpu().numpy()

    def _view(self, array, buffers):
        if min(array.strides, default=0) < 0:
            pytest.skip("PyTorch has no negative strides")
        dtype = torch_dtype(array.dtype.name)
        if array.size == 0:
            return torch.empty(array.shape, dtype=dtype, device=self.device)
        base = array
        while isinstance(base.base, np.ndarray):
            base = base.base
        if id(base) not in buffers:
            host = base.ravel(order="K").view(np.uint8)
            buffers[id(base)] = host, torch.from_numpy(host.copy()).to(self.device)
        offset = (array.ctypes.data - base.ctypes.data) // array.itemsize
        strides = [each // array.itemsize for each in array.strides]
        return buffers[id(base)][1].view(dtype).as_strided(array.shape, strides, offset)


def torch_dtype(name):
    if name in ("int4", "uint4") or not hasattr(torch, name):
        pytest.skip(f"PyTorch has no {name}")
    return getattr(torch, name)


def to_numpy(tensor):
    name = str(tensor.dtype).removeprefix("torch.")
    dtype = np.uint8 if name.endswith("_x2") else getattr(ml_dtypes, name, name)
    raw = tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()
    return raw.view(dtype).reshape(tensor.shape)


class Bound:
    """A package whose functions take and give NumPy arrays, and run on `device`."""

    def __init__(self, device, ops):
        self._device, self._ops = device, ops
        # For `any_view`. PyTorch has no negative strides.
        self.steps = (1, 1, 1, 2) if isinstance(device, Torch) else (1, 1, 1, 2, -1)

    def __getattr__(self, name):
        return lambda *args, **kwargs: self._device.call(
            self._ops, name, *args, **kwargs
        )


DEVICES = {"numpy": NumPy(), "torch": Torch("cpu"), "emulated": Emulated()}
if ON_GPU:
    DEVICES["cuda"] = Torch("cuda")


def on(*names):
    """Runs a test, whose `device` fixture is then set, in these places or on the GPU."""

    def decorate(test):
        chosen = ["cuda"] if ON_GPU else names
        return pytest.mark.on_device(
            pytest.mark.parametrize("device", chosen, indirect=True)(test)
        )

    return decorate
