"""examples/vector, against the rules of its README applied byte by byte."""

import importlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opgen.building import build
from opgen.runtime import op as runtime
from opgen.runtime.kernels import Route
from opgen.runtime.native import EMULATE
from opgen.runtime.package import package_of
from tests.support.casts import assert_same_bits, random_values, reference_cast
from tests.support.devices import DEVICES, Bound, on
from tests.support.phantoms import Gpu, Phantom, assert_well_mannered
from tests.support.recorder import Recording

EXAMPLE = Path(__file__).parents[2] / "examples" / "vector"
EVERY_LANE = [2**64 - 1] * 2


@pytest.fixture(scope="module")
def vector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "vector_example"
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("generated"))
    build([folder / "ops.yaml"], folder / "generated")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder.parent)
        return importlib.import_module(folder.name)


@pytest.fixture
def device(request, vector, monkeypatch):
    """The example's functions, with fresh registers. They wrap the ops, so the
    emulator is reached from below."""
    state = sys.modules[f"{vector.__name__}.state"]
    monkeypatch.setattr(state, "_registers", type(state._registers)())
    for op in package_of(vector.generated).ops():
        op.plans.clear()
    if request.param != "emulated":
        return Bound(DEVICES[request.param], vector)
    monkeypatch.setattr(runtime, "route_for", lambda *_: Route("cuda", EMULATE))
    return vector


def lanes_of(mask, count):
    bits = 2**mask - 1 if isinstance(mask, int) else mask[0] + (mask[1] << 64)
    return [lane for lane in range(count) if bits >> lane & 1]


def place(array, repeat, lane, block_stride, repeat_stride):
    byte = lane * array.itemsize
    block = repeat * repeat_stride + byte // 32 * block_stride
    return (32 * block + byte % 32) // array.itemsize


@on("numpy", "torch", "emulated")
def test_count_covers_the_first_elements(device):
    src, dst = np.float16([-1.5, 2.5, 7] * 100), np.full(300, 9, "i4")
    device.cast(dst, src, "ceil", 290)
    assert dst.tolist() == ([-1, 3, 7] * 100)[:290] + [9] * 10


@on("numpy")
def test_dense_float16_to_int32(device, vector):
    src, dst = np.arange(512, dtype="f2") - 0.5, np.zeros(512, "i4")
    device.cast(dst, src, "ceil", 64, 8, vector.UnaryRepeatParams(1, 1, 8, 4))
    assert_array_equal(dst, range(512))


@on("numpy", "emulated")
def test_masks_and_strides(device, vector):
    random, src = np.random.default_rng(0), random_values("float16", 4000)
    converted = reference_cast(src, "int32", "ceil")
    for turn in range(40):
        words = random.integers(0, 2**64, 2, "u8").tolist()
        mask = words if turn % 2 else words[0] % 65
        times, strides = turn % 5, random.integers(0, [4, 4, 20, 20]).tolist()
        dst = np.full(2000, -7, "i4")
        expected = dst.copy()
        for repeat in range(times):
            for lane in lanes_of(mask, 64):
                value = converted[place(src, repeat, lane, *strides[1::2])]
                expected[place(dst, repeat, lane, *strides[::2])] = value
        device.cast(dst, src, "ceil", mask, times, vector.UnaryRepeatParams(*strides))
        assert_array_equal(dst, expected)


@on("numpy", "emulated")
def test_a_list_is_low_word_then_high(device, vector):
    ones, dst = np.ones(128, "f2"), np.zeros(128, "i1")
    device.add_relu_cast(dst, ones, ones, [8, 2], 1, vector.BinaryRepeatParams())
    assert dst.nonzero()[0].tolist() == [3, 65]


@on("numpy")
def test_each_source_has_its_own_strides(device, vector):
    src0, src1 = np.arange(1000, 2000, dtype="i2"), np.arange(1000, dtype="i2") * 3
    dst, expected = np.zeros(1000, "f4"), np.zeros(1000, "f4")
    for repeat in range(3):
        for lane in range(50):
            a = src0[place(src0, repeat, lane, 3, 10)]
            b = src1[place(src1, repeat, lane, 0, 1)]
            expected[place(dst, repeat, lane, 2, 17)] = a - b
    strides = vector.BinaryRepeatParams(2, 3, 0, 17, 10, 1)
    device.sub_relu_cast(
        dst, src0, src1, mask=50, repeat_times=3, repeat_params=strides
    )
    assert_array_equal(dst, expected)


@on("numpy", "emulated")
def test_the_relu_casts_work_in_the_source_type(device):
    a = np.float16([1, 1, 3, 512, np.nan, 2.5, 300])
    b = np.float16([0, 0.5, -4, -513, 1, 2**-11, 0])
    dst = np.full(7, -1, "i1")
    device.add_relu_cast(dst, a, b, 7)
    assert dst.tolist() == [1, 2, 0, 0, 0, 2, 127]
    wide = np.zeros(2, "f4")
    device.sub_relu_cast(wide, np.int16([30000, -30000]), np.int16([-30000, 30000]), 2)
    assert wide.tolist() == [32767, 0]


@on("numpy")
def test_float32_to_float32_rounds_to_a_whole_number(device):
    src, dst = np.float32([0.5, -2.5, 2**23 + 1, np.inf]), np.zeros(4, "f4")
    device.cast(dst, src, "round", 4)
    assert dst.tolist() == [1, -3, 2**23 + 1, np.inf]


@on("numpy", "emulated")
def test_int32_to_float16_is_scaled_by_a_float16(device):
    src, dst = random_values("int32", 500) >> 12, np.zeros(500, "f2")
    device.set_deq_scale(0.1)
    device.cast(dst, src, "none", 500)
    assert_same_bits(dst, np.float16(src * float(np.float16(0.1))))


def dequantised(values, scale, offset, sign_mode):
    coarse = (np.float32(scale).view("u4") & 0xFFFFE000).view("f4")
    total = np.rint(values * coarse).clip(-256, 255) + offset
    return np.uint8(
        np.where(sign_mode, total.clip(-128, 127) % 256, total.clip(0, 255))
    )


@on("numpy", "emulated")
def test_cast_deq_with_one_triple(device):
    dst = np.zeros(32, "i1")
    device.set_deq_scale(0.5, 1, True)
    device.cast_deq(dst, np.int16([5]), 1, is_vec_deq=False)
    device.set_deq_scale(scale=1.0, offset=-200, sign_mode=True)
    device.cast_deq(dst, np.int16([1000]), 1, False, False)
    assert dst.tolist() == [55] + [0] * 15 + [3] + [0] * 15


@on("numpy", "emulated")
@pytest.mark.parametrize("half_block", [False, True])
def test_cast_deq_with_a_table(device, vector, half_block):
    random, vdeq = np.random.default_rng(1), np.zeros(16, "u8")
    scale, offset = random.uniform(-1, 1, 16), random.integers(-256, 256, 16)
    signs = np.arange(16) % 3 == 0
    device.set_deq_scale(vdeq, vector.VdeqInfo(scale, offset, signs))
    words = np.float32(scale).view("u4") | offset % 512 << 37 | signs << 46
    assert vdeq.tolist() == words.tolist()

    src = random.integers(-400, 400, (16, 16), "i2")
    expected = np.full((16, 2, 16), 77, "u1")
    expected[:, int(half_block)] = dequantised(src, scale, offset, signs)
    for lanes in [256], [EVERY_LANE, 2, vector.UnaryRepeatParams(), True]:
        dst = np.full(512, 77, "u1")
        device.cast_deq(dst, src.ravel(), *lanes, True, half_block)
        assert_array_equal(dst, expected.ravel())


@on("numpy")
def test_the_mask_register_belongs_to_its_thread(device, vector):
    def lanes():
        src, dst = np.ones(64, "f2"), np.zeros(64, "i4")
        device.cast(dst, src, "ceil", 0, 1, vector.UnaryRepeatParams(), False)
        return dst.nonzero()[0].tolist()

    device.set_vector_mask(3)
    assert lanes() == [0, 1, 2]
    device.set_vector_mask([2**63 + 2, 0])
    assert lanes() == [1, 63]
    with (
        ThreadPoolExecutor() as pool,
        pytest.raises(ValueError, match="set_vector_mask"),
    ):
        pool.submit(lanes).result()


@on("numpy", "emulated")
@pytest.mark.parametrize(
    ("lanes", "message"),
    [
        ((101,), "'src' has 100 elements, but this call needs 101"),
        ((-1,), "count is -1"),
        ((64, 2, (1, 1, 8, 4)), "'src' has 100 elements, but this call needs 128"),
        (([2**63, 0], 1, (3, 1)), "'dst' has 128 elements, but this call needs 176"),
        ((65, 1, ()), "'mask' is 65, but must be from 0 to 64"),
        (([1, 2, 3], 1, ()), "two unsigned 64-bit words"),
        ((1, 256, (0, 0, 0, 0)), "repeat_times is 256"),
        ((1, 2, (1, 1, -1, 0)), "'repeat_params' is -1"),
    ],
)
def test_a_bad_call_writes_nothing(device, vector, lanes, message):
    dst = np.zeros(128, "i4")
    strides = (vector.UnaryRepeatParams(*each) for each in lanes[2:])
    with pytest.raises(ValueError, match=message):
        device.cast(dst, np.ones(100, "f2"), "ceil", *lanes[:2], *strides)
    assert not dst.any()


@on("numpy")
def test_cast_deq_needs_its_table_and_room_for_whole_blocks(device):
    src, dst = np.ones(32, "i2"), np.zeros(32, "i1")
    with pytest.raises(ValueError, match="vdeq is not None"):
        device.cast_deq(dst, src, 16)
    with pytest.raises(
        ValueError, match="'dst' has 32 elements, but this call needs 64"
    ):
        device.cast_deq(dst, src, 32, False)
    with pytest.raises(ValueError, match="from -256 to 255"):
        device.set_deq_scale(1.0, 256, True)


def test_nvcc_builds_the_kernels_and_they_take_the_callers_stream(vector):
    gpu, recording = Gpu(vector.generated, "sm_80"), Recording()
    dst, src = Phantom((300,), "float16"), Phantom((300,), "int32")
    getattr(gpu, "cast.count")(dst, src, "odd", 300)
    dst, src = Phantom((256,), "int8"), Phantom((128,), "int16")
    strides = vector.UnaryRepeatParams()
    getattr(gpu, "cast_deq.bits")(dst, src, [8, 2], 1, strides, is_vec_deq=False)
    assert_well_mannered(recording)
    assert [each.grid for each in recording.launches] == [(3, 1, 1), (1, 1, 1)]


def test_a_call_that_fits_no_overload_lists_them(vector):
    with pytest.raises(TypeError, match=r"(?s)cast\.count.*cast\.mask.*cast\.bits"):
        vector.cast(np.zeros(4, "i4"), np.zeros(4, "f2"), "ceil", 2.5)
