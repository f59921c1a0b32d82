"""What this machine offers opgen, and how to get what it lacks."""

import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata
from typing import NamedTuple

from opgen.cache_folder import cache_folder
from opgen.resources import get_include
from opgen.runtime.native import targets, toolchain
from opgen.runtime.native.errors import ToolchainError

# Each optional library, the extra that brings it, and what it is for.
_OPTIONAL = {
    "torch": ("torch", "PyTorch tensors"),
    "jax": ("jax", "JAX arrays"),
    "jax-tvm-ffi": ("jax", "jax.jit"),
    "distributed": ("cluster", "many machines"),
    "matplotlib": ("plot", "plots"),
}


class Finding(NamedTuple):
    name: str
    needed_for: str
    found: bool
    # What was found, or what to do.
    detail: str


def survey() -> Iterator[Finding]:
    python = f"{platform.python_version()}, {sys.executable}"
    yield Finding("Python", "everything", True, python)
    yield _probe("C++ compiler", "compiling kernels", _cxx)
    yield _probe("cache", "compiling kernels", _cache)
    for name in ("apache-tvm-ffi", "numpy", "ml_dtypes"):
        yield _probe(name, "calling ops", partial(_version, name, "reinstall opgen"))
    yield _probe("nvcc", "CUDA kernels", lambda: _describe(toolchain.find_nvcc()))
    yield _probe("CUTLASS", "tensor-core GEMMs", toolchain.cutlass_include)
    yield _probe("GPU", "running CUDA kernels", targets.cuda_target)
    for name, (extra, use) in _OPTIONAL.items():
        yield _probe(name, use, partial(_version, name, toolchain.install_extra(extra)))


def _probe(name: str, needed_for: str, find: Callable[[], object]) -> Finding:
    try:
        return Finding(name, needed_for, True, str(find()))
    except ToolchainError as error:
        return Finding(name, needed_for, False, str(error))


def _describe(compiler: toolchain.Compiler) -> str:
    return f"{compiler.summary}, {' '.join(compiler.argv)}"


def _cxx() -> str:
    """A compiler may be there without its C++ library, or too old for C++17."""
    compiler = toolchain.find_cxx()
    header = ("-include", f"{get_include()}/opgen/base.h", "-x", "c++", "/dev/null")
    toolchain.ask(*compiler.argv, "-std=c++17", "-fsyntax-only", *header)
    return _describe(compiler)


def _cache() -> str:
    folder = cache_folder()
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise ToolchainError(
            f"cannot write to {folder} ({error.strerror}): set OPGEN_CACHE_DIR"
        ) from None
    return str(folder)


def _version(distribution: str, advice: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        raise ToolchainError(advice) from None
