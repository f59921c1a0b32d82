"""CUTLASS's own kernels on the CPU, with their inline PTX interpreted.

A copy of its headers has each `asm` statement rewritten into a call of ptx/assembly.h.
This checks arguments, layouts, edges and barriers. Copies and products end at once, so
it says nothing of fences, or of time.
"""

import re
import shutil
import tempfile
from functools import cache
from pathlib import Path

from opgen.cache_folder import cache_folder
from opgen.files import digest_of
from opgen.runtime.native.toolchain import cutlass_include
from tests.support.recorder import cuda_include

PRELUDE = """\
#define PTX_ARCH 900
#define __CUDA_ARCH_FEAT_SM90_ALL
#define __CUDACC_VER_MAJOR__ 12
#define __CUDACC_VER_MINOR__ 4
#define CUTE_ARCH_LDSM_SM75_ACTIVATED 1
#define CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL
#include <ptx/assembly.h>
cudaError_t cudaOccupancyMaxActiveClusters(...);
namespace cutlass::arch { int LaneId(), SmId(); }
"""
# CUTLASS redeclares names in ways that only nvcc allows.
FLAGS = ("-fpermissive",)
# These take their device branches. Arithmetic elsewhere keeps its portable ones.
_DEVICE_CODE = (
    "cutlass/cutlass.h",
    "cutlass/device_kernel.h",
    "cutlass/arch/[abcgr]*",
    "cutlass/arch/memory*",
    "cutlass/arch/mma_sm8*",
    "cutlass/pipeline/sm90*",
    "cutlass/gemm/kernel/static_tile_scheduler.hpp",
    "cute/arch/util.hpp",
    "cute/arch/config.hpp",
    "cute/arch/c*_sm75*",
    "cute/arch/*_sm90.hpp",
    "cute/arch/copy_sm90*",
    "cute/arch/mma_sm90_gmma.hpp",
)
_UNUSED_HEADERS = (
    "cudaTypedefs.h",
    "driver_types.h",
    "cutlass/arch/wmma.h",
    "cutlass/cluster_launch.hpp",
)
_STANDARD_HEADERS = (
    "cassert",
    "cstddef",
    "cstdint",
    "limits",
    "tuple",
    "type_traits",
    "utility",
)
_ASM = re.compile(
    r'\basm\s*(?:volatile\s*)?\(((?:"(?:[^"\\]|\\.)*"|[^";])*)\)\s*;', re.DOTALL
)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|//[^\n]*|[():,]|[^"():,/]+|/')
_DYNAMIC_SHARED = re.compile(r"extern __shared__ (\w+) (\w+)\[\];")


@cache
def include_dirs():
    source = cutlass_include()
    version = (source / "cutlass/version.h").read_text()
    key = digest_of(version, Path(__file__).read_text(), cuda_include())
    folder = cache_folder() / f"emulated-cutlass-{key[:16]}"
    if not folder.exists():
        cache_folder().mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=cache_folder()))
        _write_headers(source, draft)
        draft.rename(folder)
    return folder, Path(__file__).parent


def _write_headers(source, folder):
    shutil.copytree(source, folder, dirs_exist_ok=True)
    for name in ("cuda.h", "cuComplex.h"):
        shutil.copyfile(Path(cuda_include(), name), folder / name)
    (folder / "cuda/std").mkdir(parents=True)
    for name in _STANDARD_HEADERS:
        alias = "namespace cuda { namespace std = ::std; }"
        (folder / "cuda/std" / name).write_text(f"#include <{name}>\n{alias}\n")
    for name in _UNUSED_HEADERS:
        (folder / name).write_text("")
    for path in {path for pattern in _DEVICE_CODE for path in folder.glob(pattern)}:
        text = path.read_text().replace("__CUDA_ARCH__", "PTX_ARCH")
        text = _DYNAMIC_SHARED.sub(
            r"auto* \2 = (\1*)ptx::shared[ptx::rank()].data;", text
        )
        path.write_text(_ASM.sub(_interpreted, text))


def _interpreted(statement):
    """Keeps the text between tokens, since a statement may hold directives."""
    body = statement[1]
    if "#else" in body:
        body = re.sub(r"#if .*?#else(.*?)#endif", r"\1", body, flags=re.DOTALL)
    sections, depth = [[""]], 0
    for token in _TOKEN.findall(body):
        depth += (token == "(") - (token == ")")
        if depth == 0 and token == ":":
            sections.append([""])
        elif depth == 0 and token == ",":
            sections[-1].append("")
        elif not token.startswith("//"):
            sections[-1][-1] += token
    bindings = [
        f"ptx::{kind}{operand[operand.index('('):]}"
        for kind, section in zip(("output", "input"), sections[1:], strict=False)
        for operand in section
        if "(" in operand
    ]
    return f"ptx::run({sections[0][0]}, {{{', '.join(bindings)}}});"
