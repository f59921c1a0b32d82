"""The standard ops' stubs that need no CUTLASS, through nvcc and the recorder."""

import math
import re

import pytest

from opgen.runtime.native import compiler_log
from opgen.runtime.plans import Device
from tests.support.phantoms import DEVICE, Gpu, Phantom, Phantoms, assert_well_mannered
from tests.support.recorder import LAUNCH_FAILURE, Recording
from tests.support.sass import disassemble


def tensor(dtype, *shape):
    return Phantom(shape, dtype)


def cast(gpu, rows):
    return gpu.cast(tensor("float32", rows, 256), "float8_e4m3fn")


def add_relu_cast(gpu, rows):
    a, b = tensor("float16", rows, 256), tensor("float16", 256)
    return gpu.add_relu_cast(a, b, "bfloat16")


def quantize_blocks(gpu, rows):
    x = tensor("bfloat16", rows, 256)
    return gpu.quantize_blocks(x, "float8_e4m3fn", 32, "rceil")[0]


def dequantize(gpu, rows):
    q, scale = tensor("float8_e4m3fn", rows, 256), tensor("float32", rows, 8)
    return gpu.dequantize(q, scale, "bfloat16", block=32)


def gemm(gpu, rows):
    return gpu.gemm(tensor("float32", rows, 64), tensor("float32", 64, 256))


def linear_int4(gpu, rows):
    weight, scale = tensor("uint8", 256, 32), tensor("float16", 256, 2)
    return gpu.linear_int4(tensor("float16", rows, 64), weight, scale)


# Each core is compiled for one target, and the cast for both.
CASES = [
    (cast, "sm_80"),
    (cast, "sm_90a"),
    (add_relu_cast, "sm_80"),
    (quantize_blocks, "sm_90a"),
    (dequantize, "sm_90a"),
    (gemm, "sm_90a"),
    (linear_int4, "sm_80"),
]
each_case = pytest.mark.parametrize(("call", "target"), CASES)


@each_case
def test_a_call_is_one_launch_on_the_callers_stream_and_device(ops, call, target):
    recording = Recording()
    out = call(Gpu(ops, target), 4)
    assert_well_mannered(recording)
    assert (len(recording.launches), out.shape, out.device) == (1, (4, 256), DEVICE)


@each_case
def test_an_empty_call_launches_nothing(ops, call, target):
    recording = Recording()
    assert call(Gpu(ops, target), 0).shape == (0, 256)
    assert recording.calls == []


@each_case
def test_a_failed_launch_is_an_error(ops, call, target):
    recording = Recording(failure=LAUNCH_FAILURE)
    with pytest.raises(RuntimeError, match=r"could not launch .*719"):
        call(Gpu(ops, target), 4)
    assert (recording.last_error, recording.current_device) == (0, 0)


@each_case
def test_no_kernel_spills(ops, call, target):
    call(gpu := Gpu(ops, target), 0)
    spills = re.findall(r"(\d+) bytes spill", compiler_log(gpu.unit))
    assert {*spills} == {"0"}


@pytest.mark.parametrize(
    ("call", "target", "instructions"),
    [
        (cast, "sm_90a", ["LDG.E.128", "F2FP.SATFINITE.E4M3"]),
        (add_relu_cast, "sm_80", ["LDG.E.128", "STG.E.128", "F2FP.RELU.BF16"]),
        (quantize_blocks, "sm_90a", ["LDG.E.128", "STG.E.128", "F2FP.SATFINITE.E4M3"]),
        (dequantize, "sm_90a", ["STG.E.128", "F2FP.F16.E4M3", "F2FP.BF16"]),
    ],
)
def test_dense_casts_move_16_bytes_and_convert_in_hardware(
    ops, call, target, instructions
):
    recording = Recording()
    call(gpu := Gpu(ops, target), 4096)
    code = disassemble(gpu.unit)[recording.launches[0].kernel]
    for wanted in instructions:
        assert any(each.startswith(wanted) for each in code), wanted


def test_the_scratch_memory_of_a_long_block_lives_on_the_callers_stream(ops):
    recording = Recording()
    Gpu(ops).quantize_blocks(tensor("bfloat16", 2**26), "float8_e4m3fn", 0, "rceil")
    assert_well_mannered(recording)
    assert (recording.calls[0].call, recording.calls[-1].call) == ("allocate", "free")


def test_a_cast_of_over_2_to_the_32_elements_has_threads_for_them_all(ops):
    def threads(rows):
        recording = Recording()
        cast(Gpu(ops), rows)
        return sum(math.prod(each.grid + each.block) for each in recording.launches)

    assert threads(2**28) == 2**12 * threads(2**16)


class _Careless(Phantoms):
    """Leaves the check to the stub, as a caller in C++ does."""

    def device(self, array):
        return Device("cuda", DEVICE)


@pytest.mark.parametrize(
    ("library", "message"),
    [
        (Phantoms(), "'a' is on cuda:0 and 'b' is on cuda:1"),
        (_Careless(), "its tensors are on cuda:0 and on cuda:1"),
    ],
)
def test_tensors_on_two_devices_are_an_error(ops, library, message):
    a, b = Phantom((4, 256), "float16", device=0), tensor("float16", 256)
    recording = Recording()
    with pytest.raises(ValueError, match=message):
        Gpu(ops, "sm_80", library=library).add_relu_cast(a, b, "bfloat16")
    assert recording.calls == []
