"""The stubs of a user's own kernels, through nvcc and the recorder."""

import struct

import pytest

from tests.support.phantoms import Gpu, Phantom, assert_well_mannered
from tests.support.recorder import LAUNCH_FAILURE, Recording

SPEC = """
- op: halve
  args: (Tensor x, float bias=0.25)
  output: Tensor(out)
  infer_meta:
    shape: {x: "(*rows, d)", out: "(*rows, d)"}
    dtype: {out: x}
  kernel:
    func: halve
    param: [out, x, x.stride(rows), rows * d, bias]
    data_type: x
    strided: {x: [rows]}
    cuda:
      source: kernels.cu
      grid: rows
      block: d // 8
      shared_memory: 16 * d

- op: fill
  args: (Tensor x)
  output: Tensor(out)
  infer_meta:
    shape: {x: "(n,)", out: "(n,)"}
    dtype: {x: float32, out: x}
  kernel:
    func: fill_by_launcher
    param: [out, n]
    template: []
    cuda:
      source: kernels.cu
"""
KERNELS = """
template <typename T>
__global__ void halve(T* out, const T* x, int64_t stride, int64_t count, double bias) {}

__global__ void fill(float* out, int n) {}

void fill_by_launcher(float* out, int n, cudaStream_t stream) {
  fill<<<(n + 127) / 128, 128, 0, stream>>>(out, n);
}
"""


@pytest.fixture(scope="module")
def gpu(package):
    return Gpu(package(SPEC, {"kernels.cu": KERNELS}), "sm_80")


def test_a_kernel_gets_its_sizes_and_parameters(gpu):
    x = Phantom((2, 3, 4096), "float16", (15000, 5000, 1))
    recording = Recording(argument_sizes=[8] * 5)
    out = gpu.halve(x)
    assert_well_mannered(recording)
    (launch,) = recording.launches
    assert "halve<__half>" in launch.kernel
    assert (launch.grid, launch.block) == ((6, 1, 1), (512, 1, 1))
    assert launch.shared_memory == 65536
    values = struct.unpack("QQqqd", b"".join(launch.arguments))
    assert values == (out.address, x.address, 5000, 6 * 4096, 0.25)


def test_sizes_and_strides_keep_all_64_bits(gpu):
    recording = Recording(argument_sizes=[8] * 4)
    gpu.halve(Phantom((2**21, 8192), "float16"))
    gpu.halve(Phantom((2, 8), "float16", (2**33, 1)))
    seen = [struct.unpack("qq", b"".join(e.arguments[2:])) for e in recording.launches]
    assert seen == [(8192, 2**34), (2**33, 16)]


def test_a_block_past_the_limit_is_named_before_the_launch(gpu):
    recording = Recording()
    with pytest.raises(ValueError, match=r"halve.* is 2048, and CUDA's limit is 1024"):
        gpu.halve(Phantom((4, 16384), "float16"))
    assert recording.calls == []


def test_empty_tensors_launch_nothing(gpu):
    recording = Recording()
    assert gpu.halve(Phantom((0, 256), "float16")).shape == (0, 256)
    assert gpu.fill(Phantom((0,), "float32")).shape == (0,)
    assert recording.calls == []


def test_a_host_launcher_gets_the_stream_under_the_guard(gpu):
    recording = Recording(argument_sizes=(8, 4))
    out = gpu.fill(Phantom((1000,), "float32"))
    assert_well_mannered(recording)
    (launch,) = recording.launches
    assert launch.grid == (8, 1, 1)
    assert b"".join(launch.arguments) == struct.pack("Qi", out.address, 1000)


def test_a_size_that_the_parameter_cannot_hold_is_never_wrapped(gpu):
    recording = Recording()
    with pytest.raises(ValueError, match="2147483648"):
        gpu.fill(Phantom((2**31,), "float32"))
    assert recording.calls == []


@pytest.mark.parametrize(("op", "dtype"), [("halve", "float16"), ("fill", "float32")])
def test_a_failed_launch_is_an_error(gpu, op, dtype):
    recording = Recording(failure=LAUNCH_FAILURE)
    with pytest.raises(RuntimeError, match=f"could not launch {op}.*719"):
        getattr(gpu, op)(Phantom((256,), dtype))
    assert (recording.last_error, recording.current_device) == (0, 0)
