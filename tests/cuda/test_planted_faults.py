"""The checks that need no GPU do catch what they are for."""

from pathlib import Path

import pytest

import opgen
from tests.support.emulator import run_emulated
from tests.support.phantoms import Gpu, Phantom, assert_well_mannered
from tests.support.recorder import Recording

SPEC = """
- op: negate
  args: (Tensor x)
  output: Tensor(out)
  kernel:
    compute: -x
"""


def plant(source, target, right, wrong):
    text = source.read_text()
    assert text.count(right) == 1
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(text.replace(right, wrong))


def run_gemm(ops, *first_folders):
    folders = (*first_folders, Path(__file__).parent, Path(ops.__file__).parent)
    return run_emulated('#include "gemm_from_cpp.cu"', "address", include_dirs=folders)


def test_a_program_in_plain_cpp_calls_a_stub(ops):
    done = run_gemm(ops)
    assert (done.stdout, done.stderr) == ("20 23 26 29 56 68 80 92\n", "")


def test_an_index_out_of_bounds_in_a_kernel_is_caught(ops, tmp_path):
    header = "opgen/cuda/gemm/simt.h"
    original = Path(opgen.get_include(), header)
    plant(original, tmp_path / header, "row >= epilogue.rows", "row > epilogue.rows")
    done = run_gemm(ops, tmp_path)
    assert done.returncode != 0
    assert "heap-buffer-overflow" in done.stderr and "simt.h" in done.stderr


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("stream, formula", "nullptr, formula", "not on the caller's stream"),
        (
            "guard(opgen::device_of(0, x, out))",
            "guard(0)",
            "not on its tensors' device",
        ),
    ],
)
def test_a_wrong_stream_or_device_in_a_stub_is_caught(package, right, wrong, complaint):
    ops = package(SPEC)
    stub = Path(ops.__file__).parent / "cuda/negate.cu"
    plant(stub, stub, right, wrong)
    recording = Recording()
    Gpu(ops, "sm_80").negate(Phantom((8,), "float32"))
    with pytest.raises(AssertionError, match=complaint):
        assert_well_mannered(recording)
