"""Launches and the device guard, built by nvcc and run against the recorder."""

import ctypes
import struct

import pytest

from opgen.runtime.native import Compilation, build
from tests.support.recorder import LAUNCH_FAILURE, Recording, recorded

UNIT = r"""
#include <opgen/cuda/launch.h>
#include <string>
using namespace opgen;

__global__ void probe(int64_t count, float scale) {}

extern "C" __attribute__((visibility("default")))
const char* attempt(const int64_t* n, cudaStream_t stream, int device, bool chevrons) {
  static std::string message;
  try {
    cuda::DeviceGuard guard(device);
    cuda::Launch launch{"probe", {n[0], n[1], n[2]}, {n[3], n[4], n[5]},
                        {n[6], n[7], n[8]}, n[9], n[10] != 0, n[11] != 0};
    if (chevrons) {
      probe<<<n[0], n[3], 0, stream>>>(1, 2);
      cuda::check_last_launch("probe");
    } else {
      cuda::launch(launch, stream, probe, int64_t(1) << 40, 0.5);
    }
  } catch (const Error& error) {
    message = error.fault == Fault::launch ? "launch: " : "value: ";
    return (message += error.message).c_str();
  }
  return nullptr;
}
"""


@pytest.fixture(scope="module")
def launch():
    """Launches, and gives the error's kind and message, or None."""
    unit = recorded(Compilation("launch", "cuda", UNIT, target="sm_90a"))
    attempt = ctypes.CDLL(str(build(unit))).attempt
    attempt.restype = ctypes.c_char_p

    def launch(
        grid=(1, 1, 1),
        block=(1, 1, 1),
        cluster=(1, 1, 1),
        shared=0,
        flags=(0, 0),
        stream=0,
        device=0,
        chevrons=False,
    ):
        sizes = (ctypes.c_int64 * 12)(*grid, *block, *cluster, shared, *flags)
        error = attempt(sizes, ctypes.c_void_p(stream), device, chevrons)
        return error and error.decode()

    return launch


def test_a_launch_carries_its_sizes_stream_and_converted_arguments(launch):
    recording = Recording(argument_sizes=(8, 4))
    assert launch((2**31 - 2, 6, 3), (32, 4, 2), (2, 3, 1), 64, (1, 1), 0xBEEF) is None
    (seen,) = recording.calls
    assert seen.kernel == "probe(long, float)"
    assert (seen.grid, seen.block) == ((2**31 - 2, 6, 3), (32, 4, 2))
    assert (seen.cluster, seen.shared_memory, seen.stream) == ((2, 3, 1), 64, 0xBEEF)
    assert seen.cooperative and seen.programmatic
    assert seen.arguments == (struct.pack("q", 2**40), struct.pack("f", 0.5))


@pytest.mark.parametrize("sizes", [{"grid": (4, 0, 1)}, {"block": (0, 1, 1)}])
def test_a_launch_without_threads_is_skipped(launch, sizes):
    recording = Recording()
    assert launch(**sizes) is None
    assert recording.calls == []


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ({"block": (2048, 1, 1)}, "block.x is 2048, and CUDA's limit is 1024"),
        ({"block": (64, 32, 1)}, "thread count is 2048, and CUDA's limit is 1024"),
        ({"block": (1, 1, 65)}, "block.z is 65, and CUDA's limit is 64"),
        ({"grid": (2**32 + 1, 1, 1)}, "grid.x is 4294967297"),
        ({"grid": (1, 65536, 1)}, "grid.y is 65536, and CUDA's limit is 65535"),
        ({"grid": (-1, 1, 1)}, "grid.x is -1, and must be at least 0"),
        ({"cluster": (0, 1, 1)}, "cluster.x is 0, and must be at least 1"),
        ({"grid": (3, 1, 1), "cluster": (2, 1, 1)}, "no multiple of cluster (2, 1, 1)"),
        ({"shared": 232449}, "shared_memory is 232449, and CUDA's limit is 232448"),
    ],
)
def test_a_size_past_a_limit_is_refused_by_name(launch, sizes, message):
    recording = Recording()
    error = launch(**sizes)
    assert error.startswith("value: probe: ") and message in error
    assert recording.calls == []


@pytest.mark.parametrize("device", [0, 1])
def test_large_shared_memory_and_clusters_are_opted_into_per_device(launch, device):
    recording = Recording()
    assert launch((16, 1, 1), cluster=(16, 1, 1), shared=200_000, device=device) is None
    assert recording.launches[0].shared_memory == 200_000


@pytest.mark.parametrize("chevrons", [False, True])
def test_a_failed_launch_is_raised_and_cleared(launch, chevrons):
    recording = Recording(failure=LAUNCH_FAILURE)
    error = launch(device=1, chevrons=chevrons)
    assert error.startswith("launch: could not launch probe") and "719" in error
    assert (recording.last_error, recording.current_device) == (0, 0)


def test_the_guard_launches_on_its_device_and_restores_the_callers(launch):
    recording = Recording(device=1)
    assert launch(device=0) is None
    assert (recording.launches[0].device, recording.current_device) == (0, 1)
    assert "could not select" in launch(device=7)
