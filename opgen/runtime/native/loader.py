"""Loads binaries into this process, for good."""

import ctypes
import sys
import threading
from concurrent.futures import Future
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from opgen.runtime.native import prebuilt as ahead_of_time
from opgen.runtime.native.cache import build
from opgen.runtime.native.compilation import Compilation
from opgen.runtime.native.errors import CompileError, NotPrebuiltError, ToolchainError

if TYPE_CHECKING:
    from tvm_ffi import Function

_thread_pools: list[int] = []


def load(compilation: Compilation, prebuilt: Path | None = None) -> "Function":
    """The unit's function, from the `prebuilt` folder, the cache or the compiler."""
    if prebuilt and (entry := ahead_of_time.find(compilation, prebuilt)):
        return _open(compilation, entry.binary)
    try:
        return _open(compilation, _build_while_importing(compilation))
    except ToolchainError as error:
        if not (prebuilt and prebuilt.is_dir()):
            raise
        raise NotPrebuiltError(
            f"{prebuilt} has no current {compilation.name} for this processor, which "
            f"`opgen compile` can add. It cannot be compiled now: {error}"
        ) from None


def _build_while_importing(compilation: Compilation) -> Path:
    """tvm-ffi imports PyTorch if it is installed, which takes as long as a cast compiles."""
    if "tvm_ffi" in sys.modules:
        return build(compilation)
    built: Future[Path] = Future()

    def run() -> None:
        try:
            built.set_result(build(compilation))
        except BaseException as error:
            built.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    import_module("tvm_ffi")
    return built.result()


def _open(compilation: Compilation, binary: Path) -> "Function":
    # Binaries take their symbols from the libraries that these imports load.
    import tvm_ffi

    if compilation.torch_headers:
        import_module("torch")
    try:
        library = ctypes.CDLL(str(binary))
    except OSError as error:
        raise CompileError(f"{compilation.name} cannot be loaded: {error}") from None
    if share := getattr(library, "opgen_share_pool", None):
        share.argtypes, share.restype = [ctypes.c_void_p], ctypes.c_void_p
        if _thread_pools:
            share(_thread_pools[0])
        else:
            _thread_pools.append(share(None))
    return tvm_ffi.load_module(binary).get_function("run")
