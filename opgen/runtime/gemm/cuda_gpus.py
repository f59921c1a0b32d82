"""What the choice of a CUDA GEMM's tile needs to know of a GPU."""

from functools import cache
from typing import NamedTuple

from opgen.dtypes import DType
from opgen.runtime.native import EMULATE, cuda_target
from opgen.runtime.native.targets import parse_cuda_target

_FLOAT8 = {"float8_e4m3fn", "float8_e5m2"}
_INT8 = {"int8", "uint8"}
_SELF_PAIRED = {"float16", "bfloat16", "float32"}


class Gpu(NamedTuple):
    """A target. The last three fields are a typical chip's, and only rank tiles."""

    target: str
    # As in `sm_80`. The emulator has 0.
    capability: int
    # The bytes that one block may opt in to.
    shared_memory: int
    multiprocessors: int
    # Multiply-adds of 16-bit floats on one multiprocessor's tensor cores, in a cycle.
    tensor_rate: int
    # Bytes from device memory in a cycle.
    bandwidth: int

    def best_kernel(self, a: DType, b: DType) -> str:
        """The fastest kernel for these factors, where float32 stands for tf32."""
        names = {a.name, b.name}
        if names <= _FLOAT8:
            needs = 89
        elif names <= _INT8 or (a == b and names <= _SELF_PAIRED):
            needs = 80
        else:
            return "simt"
        if self.capability < needs:
            return "simt"
        return "wgmma" if self.target == "sm_90a" else "mma"


_KIB = 1024
_KNOWN = {
    80: (163 * _KIB, 108, 1024, 1300),
    87: (163 * _KIB, 16, 1024, 160),
    90: (227 * _KIB, 132, 2048, 1800),
    100: (227 * _KIB, 148, 1024, 4000),
    103: (227 * _KIB, 148, 1024, 4000),
}
# No GPU that has these kernels has less shared memory than sm_86, sm_89 and sm_120.
_OTHER = (99 * _KIB, 84, 256, 500)


@cache
def gpu_of(target: str | None) -> Gpu:
    """`None` stands for this machine's first GPU."""
    target = target or cuda_target()
    major, minor, _ = (0, 0, "") if target == EMULATE else parse_cuda_target(target)
    capability = 10 * major + minor
    return Gpu(target, capability, *_KNOWN.get(capability, _OTHER))
