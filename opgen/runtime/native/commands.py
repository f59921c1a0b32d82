"""The compiler's command line for a compilation."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from opgen.resources import get_include
from opgen.runtime.native import toolchain
from opgen.runtime.native.compilation import EMULATE, Compilation
from opgen.runtime.native.targets import cuda_target, parse_cuda_target

_HOST_FLAGS = ("-fwrapv", "-fPIC", "-fvisibility=hidden", "-pthread")
# Vectorising needs the first two. Bits that match on every machine need the third.
_MATH_FLAGS = ("-fno-trapping-math", "-fno-math-errno", "-ffp-contract=off")
# Of a CUDA kernel's flags, those that mean the same to a C++ compiler.
_EMULATED_FLAGS = (
    "-D",
    "-U",
    "-I",
    "-O",
    "-std=",
    "-fsanitize",
    "-fno-",
    "-fpermissive",
)


def command(
    compilation: Compilation,
    source: str | Path,
    output: str | Path,
    *,
    include_dirs: Sequence[str | Path] | None = None,
) -> list[str]:
    """Makes a shared library, or a program, of `source`.

    `include_dirs` are other names for the folders of `search_path`.
    """
    compiler = find_compiler(compilation)
    folders = search_path(compilation) if include_dirs is None else include_dirs
    return [
        *compiler.argv,
        *(() if compilation.executable else ("-shared",)),
        *(f"-I{folder}" for folder in folders),
        *_input(compilation, str(source)),
        *("-o", str(output)),
        *code_flags(compilation),
        *_toolchain_paths(compilation, compiler),
    ]


def _input(compilation: Compilation, source: str) -> list[str]:
    if compilation.uses_nvcc:
        return ["-x", "cu", source]
    if source.endswith(".ii"):  # Preprocessed already.
        return [source]
    shim = ["-include", "cuda_runtime.h"] if compilation.target == EMULATE else []
    return [*shim, "-x", "c++", source, "-x", "none"]


def find_compiler(compilation: Compilation) -> toolchain.Compiler:
    return toolchain.find_nvcc() if compilation.uses_nvcc else toolchain.find_cxx()


def target_of(compilation: Compilation) -> str:
    return compilation.target or (cuda_target() if compilation.uses_nvcc else "native")


def shipped_path(compilation: Compilation) -> list[Path]:
    """The folders whose headers travel with a generated package or with opgen."""
    folders = [Path(folder).absolute() for folder in compilation.include_dirs]
    folders.append(Path(get_include()))
    if compilation.target == EMULATE:
        folders.append(Path(get_include(), "opgen", "emulate"))
    return folders


def search_path(compilation: Compilation) -> list[Path]:
    folders = [*shipped_path(compilation), toolchain.tvm_ffi_include()]
    if compilation.cutlass:
        folders.append(toolchain.cutlass_include())
    if compilation.torch_headers:
        headers = toolchain.torch_folder() / "include"
        folders += [headers, headers / "torch/csrc/api/include"]
    return folders


def code_flags(compilation: Compilation) -> list[str]:
    """The flags that shape the binary. None of opgen's own names a path."""
    target = target_of(compilation)
    standard = "-std=c++20" if compilation.torch_headers else "-std=c++17"
    if compilation.uses_nvcc:
        return [standard, *_nvcc_flags(compilation, target)]
    if target == EMULATE:
        tuning = ["-O1", "-g1", "-fno-strict-aliasing"]
        flags = [each for each in compilation.flags if each.startswith(_EMULATED_FLAGS)]
    else:
        tuning, flags = ["-O3", f"-march={target}"], list(compilation.flags)
    return [standard, *tuning, *_MATH_FLAGS, *_HOST_FLAGS, *flags]


def _nvcc_flags(compilation: Compilation, target: str) -> list[str]:
    major, minor, suffix = parse_cuda_target(target)
    return [
        "-O3",
        f"-gencode=arch=compute_{major}{minor}{suffix},code={target}",
        "--expt-relaxed-constexpr",
        "-Xptxas=-v",
        f"-Xcompiler={','.join(_HOST_FLAGS)},-ffp-contract=off",
        # CUTLASS's asserts make ptxas serialise wgmma.
        *(["-DNDEBUG"] if compilation.cutlass else []),
        *map(_protect_definition, compilation.flags),
    ]


def _protect_definition(flag: str) -> str:
    """nvcc splits a -D at commas, and then hands each part to a shell."""
    if not flag.startswith("-D"):
        return flag
    return re.sub(r'[\\,"]', r"\\\g<0>", re.sub(r"[\\$`]", r"\\\g<0>", flag))


def _toolchain_paths(
    compilation: Compilation, compiler: toolchain.Compiler
) -> list[str]:
    flags = []
    if compilation.uses_nvcc:
        # nvcc looks for libraries in lib64, and its wheels put them in lib.
        libraries = Path(compiler.argv[0]).parents[1] / "lib"
        if (libraries / "libcudart_static.a").exists():
            flags.append(f"-L{libraries}")
        host = toolchain.find_cxx()
        if len(host.argv) == 1 and "NVCC_CCBIN" not in os.environ:
            flags.append(f"-ccbin={host.argv[0]}")
    if compilation.torch_headers:
        # No run path: PyTorch is imported first, and that loads these.
        flags += [f"-L{toolchain.torch_folder() / 'lib'}", "-lc10", "-ltorch_cpu"]
    return flags
