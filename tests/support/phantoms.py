"""CUDA tensors that have an address and no memory, for calls under the recorder."""

import ctypes
import itertools
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p

import tvm_ffi

from opgen.runtime.arrays import Library
from opgen.runtime.kernels import Route
from opgen.runtime.meta import Meta, as_dtype
from opgen.runtime.package import package_of
from opgen.runtime.plans import Device
from tests.support.recorder import recorded

# The device that tensors are on, and its current stream. A recording starts on device 0.
DEVICE, STREAM = 1, 0xBEEF00
_addresses = itertools.count(1 << 46, 1 << 38)
# The descriptions that tvm-ffi's tensors point into.
_exported = []
_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Phantom(Meta):
    def __new__(cls, shape, dtype, strides=None, offset=0, device=DEVICE):
        self = super().__new__(cls, tuple(shape), as_dtype(dtype), strides)
        self.address = next(_addresses) + offset * self.dtype.itemsize
        self.device = device
        return self


class _ManagedTensor(ctypes.Structure):
    """`DLManagedTensor`, from dlpack.h."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
        ("context", c_void_p),
        ("deleter", c_void_p),
    )


class Phantoms(Library):
    noun = "a phantom"

    def describe(self, array):
        return Meta(*array)

    def device(self, array):
        return Device("cuda", array.device)

    def storage_dtype(self, dtype):
        return dtype

    def empty(self, meta, device):
        return Phantom(meta.shape, meta.dtype, device=device.ordinal)

    def assign(self, target, source):
        assert target.shape == source.shape

    def export(self, array):
        sizes = c_int64 * array.ndim
        tensor = _ManagedTensor(
            data=array.address,
            device_type=tvm_ffi.DLDeviceType.kDLCUDA,
            device_id=array.device,
            ndim=array.ndim,
            bits=8 * array.dtype.itemsize,
            lanes=1,
            shape=sizes(*array.storage_shape),
            strides=sizes(*array.storage_strides),
        )
        _exported.append(tensor)
        return tvm_ffi.from_dlpack(
            _capsule(ctypes.addressof(tensor), b"dltensor", None)
        )


class Gpu:
    """A package's ops, built by nvcc for `target` and linked to the recorder."""

    def __init__(self, ops, target="sm_90a", tf32=False, library=None):
        self._package, self._library = package_of(ops), library or Phantoms()
        self._route = Route("cuda", target, tf32, self._noted)
        # What the latest call compiled.
        self.unit = None

    def _noted(self, compilation):
        unit = recorded(compilation)
        assert self.unit in (None, unit), "a call compiles a variant that it cannot run"
        self.unit = unit
        return unit

    def __getattr__(self, name):
        op = self._package.op(name)

        def call(*arguments, out=None, **keywords):
            self.unit = None
            values = [*op.bind(*arguments, **keywords).arguments.values()]
            with tvm_ffi.use_raw_stream(tvm_ffi.device("cuda", DEVICE), STREAM):
                return op.run(self._library, values, out, route=self._route)

        return call


def assert_well_mannered(recording):
    """What every call that launches owes its caller."""
    assert recording.launches
    for call in recording.calls:
        assert call.call != "wait", "it synchronises, and so cannot be captured"
        assert getattr(call, "stream", STREAM) == STREAM, "not on the caller's stream"
    for launch in recording.launches:
        assert launch.device == DEVICE, "not on its tensors' device"
    assert recording.current_device == 0, "it changed the current device"
