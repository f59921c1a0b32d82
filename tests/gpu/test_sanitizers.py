"""The cores on a GPU, against one element at a time, under compute-sanitizer."""

import subprocess
import sys
from pathlib import Path

import pytest

from opgen.runtime.native import Compilation, build

INCLUDE = Path(__file__).parents[1] / "include"


def program(path, *include_dirs):
    unit = Compilation(
        path.stem,
        "cuda",
        f'#include "{path.name}"',
        (path.parent, *include_dirs),
        ("--fmad=false", "-lineinfo"),
        executable=True,
    )
    return build(unit, quiet=True)


def run(tool, *command, **options):
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "9"]
    # Libraries probe the driver with calls that they expect to fail.
    sanitizer += ["--report-api-errors", "no"]
    return subprocess.run(
        [*(sanitizer if tool else ()), *map(str, command)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **options,
    )


@pytest.mark.parametrize("checks", ["random", "rare"])
@pytest.mark.parametrize(
    ("tool", "rounds"),
    [(None, 200), ("memcheck", 30), ("racecheck", 4), ("synccheck", 10)],
)
def test_the_cores_are_right_and_safe(gpu, tool, rounds, checks):
    done = run(tool, program(INCLUDE / "cuda/fused.cu"), checks, rounds)
    assert done.returncode == 0, done.stdout
    assert f"{rounds} rounds agree" in done.stdout


def test_the_gpu_gives_the_answers_that_the_emulator_does(gpu):
    done = run(None, program(INCLUDE / "emulate/kernels.cu"), "intrinsics")
    assert done.returncode == 0, done.stdout


def test_a_program_in_plain_cpp_calls_a_stub(gpu, ops):
    source = INCLUDE.parent / "cuda/gemm_from_cpp.cu"
    done = run("memcheck", program(source, Path(ops.__file__).parent))
    assert done.returncode == 0, done.stdout
    assert "20 23 26 29 56 68 80 92\n" in done.stdout


@pytest.mark.parametrize("tool", ["memcheck", "initcheck"])
def test_the_generated_ops_touch_only_their_tensors(gpu, tool, monkeypatch):
    # With PyTorch's pool, an overrun would land in memory that the process owns.
    monkeypatch.setenv("PYTORCH_NO_CUDA_MEMORY_CACHING", "1")
    script = [sys.executable, "-m", "tests.gpu.workload", gpu]
    assert (done := run(None, *script)).returncode == 0, done.stdout
    assert (done := run(tool, *script)).returncode == 0, done.stdout
