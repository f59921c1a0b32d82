import numpy as np
import pytest

from opgen.runtime.tuning.calls import Layout
from opgen.trial.buffers import Buffer, to_numpy

STRIDES = [None, (1, 3), (9, 2), (-4, 1), (4, -1)]


@pytest.mark.parametrize("strides", STRIDES)
def test_a_buffer_has_its_layout_its_offset_and_poison(strides):
    buffer = Buffer(Layout.of("float32", (3, 4), strides), "numpy", offset=4)
    array = buffer.array
    assert array.strides == tuple(4 * each for each in strides or (4, 1))
    assert array.ctypes.data % 256 == 4
    assert np.isnan(array).all()
    array[...] = 1
    assert not buffer.has_stray_write()
    assert not buffer.is_unchanged()
    buffer.restore()
    assert np.isnan(array).all()


@pytest.mark.parametrize(("strides", "index"), [(None, 12), (None, -1), ((9, 2), 1)])
def test_a_write_beside_or_between_the_elements_shows(strides, index):
    buffer = Buffer(Layout.of("int16", (3, 4), strides), "numpy")
    np.lib.stride_tricks.as_strided(buffer.array, (2,), (2 * index,))[1] = 0
    assert buffer.has_stray_write()


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e5m2", "bool", "int64"])
def test_pytorch_sees_the_same_values(dtype):
    buffer = Buffer(Layout.of(dtype, (2, 3), (1, 4)), "torch", offset=8)
    buffer.fill(np.eye(2, 3))
    assert str(buffer.array.dtype) == f"torch.{dtype}"
    assert buffer.array.stride() == (1, 4)
    assert buffer.array.float().tolist() == [[1, 0, 0], [0, 1, 0]]
    assert to_numpy(buffer.array).tolist() == buffer.read().tolist()
