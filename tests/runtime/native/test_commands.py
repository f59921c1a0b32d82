import subprocess
from dataclasses import replace

import pytest

from opgen.runtime.native import (
    Compilation,
    SlowKernelError,
    ToolchainError,
    build,
    compiler_log,
    load,
)
from tests.support.units import answering

SPILLING = """
__global__ void __launch_bounds__(1024, 2) spill(float* x) {
  float kept[96];
#pragma unroll
  for (int i = 0; i < 96; ++i) kept[i] = x[i * blockDim.x + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 96; ++i) x[i + threadIdx.x] = kept[i];
}
"""


def test_a_spill_is_refused_in_a_built_in_kernel_and_not_in_a_users():
    users = Compilation("spill", "cuda", SPILLING, target="sm_80")
    assert build(users).exists()
    assert "Compiling entry function" in compiler_log(users)
    with pytest.raises(SlowKernelError, match="bytes spill stores"):
        build(replace(users, builtin=True))


def test_nvcc_takes_definitions_and_folders_as_text(tmp_path):
    value = r'"a,b $(echo c) `echo d` \\ \"e\" $HOME"'
    folder = tmp_path / "a,b $(echo c)"
    answering(folder, "TEXT")
    text = '#include <stdio.h>\n#include "answer.h"\nint main() { puts(ANSWER); }'
    flags = (f"-DTEXT={value}",)
    unit = Compilation("text", "cuda", text, (folder,), flags, "sm_80", executable=True)
    printed = subprocess.check_output(build(unit), text=True)
    assert printed == 'a,b $(echo c) `echo d` \\ "e" $HOME\n'


def test_a_cuda_library_loads_without_a_gpu(tmp_path):
    assert load(replace(answering(tmp_path), device="cuda", target="sm_90a"))() == 42


def test_a_cuda_target_must_name_an_architecture():
    with pytest.raises(ToolchainError, match="such as sm_80"):
        build(Compilation("unit", "cuda", "", target="hopper"))
