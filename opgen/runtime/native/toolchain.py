"""Finds compilers and header libraries, without importing the packages they are in."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from opgen.runtime.native.errors import ToolchainError

INSTALL_CXX = (
    "install g++ or clang++ (`apt install g++`, `dnf install gcc-c++` or "
    "`conda install cxx-compiler`), or name one in CXX"
)


def install_extra(extra: str) -> str:
    return f"install the `{extra}` extra (`pip install '.[{extra}]'` in opgen's source)"


class Compiler(NamedTuple):
    # The executable's path, then any words that follow it, as in "ccache g++".
    argv: tuple[str, ...]
    # All that `--version` prints.
    version: str

    @property
    def summary(self) -> str:
        """The line that holds the version number."""
        lines = self.version.splitlines() or [self.argv[0]]
        return next((line for line in lines if ", release " in line), lines[0])


def find_cxx() -> Compiler:
    if words := shlex.split(os.environ.get("CXX", "")):
        if found := shutil.which(words[0]):
            return _identify(found, *words[1:])
        raise ToolchainError(f"CXX is {words[0]!r}, which is not found: {INSTALL_CXX}")
    for name in ("g++", "clang++", "c++"):
        if found := shutil.which(name):
            return _identify(found)
    raise ToolchainError(f"no C++ compiler was found: {INSTALL_CXX}")


def find_nvcc() -> Compiler:
    for candidate in _nvcc_candidates():
        if found := shutil.which(candidate):
            return _identify(found)
    raise ToolchainError(
        f"nvcc was not found: {install_extra('cuda')}, or set CUDA_HOME to a toolkit"
    )


def _nvcc_candidates() -> Iterator[str]:
    if chosen := os.environ.get("CUDACXX"):
        yield chosen
        return
    if home := os.environ.get("CUDA_HOME"):
        yield f"{home}/bin/nvcc"
    yield "nvcc"
    for folder in _package_folders("nvidia"):
        yield f"{folder}/cu13/bin/nvcc"
    yield "/usr/local/cuda/bin/nvcc"


def _identify(executable: str, *words: str) -> Compiler:
    path = Path(executable).absolute()
    return _ask_version((str(path), *words), path.stat().st_ctime_ns)


@cache
def _ask_version(argv: tuple[str, ...], _changed_at: int) -> Compiler:
    return Compiler(argv, ask(*argv, "--version"))


def ask(*argv: str) -> str:
    """What a compiler prints in answer to a question, the same in every locale."""
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"LC_ALL": "C"},
        )
    except OSError as error:
        raise ToolchainError(f"{argv[0]} cannot be run: {error.strerror}") from None
    if done.returncode:
        raise ToolchainError(f"`{shlex.join(argv)}` failed:\n{done.stderr}".strip())
    return done.stdout


def tvm_ffi_include() -> Path:
    return _package_file("tvm_ffi", "include", "install apache-tvm-ffi")


def cutlass_include() -> Path:
    if checkout := os.environ.get("CUTLASS_PATH"):
        folder = Path(checkout, "include").absolute()
        if not (folder / "cutlass").is_dir():
            raise ToolchainError(f"CUTLASS_PATH is set, but {folder} has no cutlass/")
        return folder
    advice = f"{install_extra('cuda')}, or set CUTLASS_PATH to a checkout"
    return _package_file("cutlass_library", "source/include", advice)


def torch_folder() -> Path:
    return _package_file("torch", "include", "install PyTorch").parent


def _package_file(package: str, name: str, advice: str) -> Path:
    for folder in _package_folders(package):
        if (path := Path(folder, name)).exists():
            return path
    raise ToolchainError(f"{sys.executable} has no {package}/{name}: {advice}")


def _package_folders(package: str) -> list[str]:
    spec = find_spec(package)
    return list(spec.submodule_search_locations or ()) if spec else []
