"""The copies that make a tensor fit a kernel."""

import math
import os
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from opgen.runtime.arrays import Library

# Below this many elements, the libraries' own loops are quick enough.
_LARGE = 1 << 16


class CopyWarning(UserWarning):
    """A tensor was copied to fit a kernel. Shown under `OPGEN_COPIES=warn`."""


def report_copy(op: str, reason: str) -> None:
    setting = os.environ.get("OPGEN_COPIES") or "allow"
    if setting == "warn":
        warnings.warn(f"{op}: {reason}, so it is copied", CopyWarning, stacklevel=2)
    elif setting == "error":
        raise ValueError(f"{reason}, and OPGEN_COPIES=error forbids a copy") from None
    elif setting != "allow":
        raise ValueError(f"OPGEN_COPIES is {setting!r}, but must be warn or error")


def copy(library: Library, target: Any, source: Any) -> None:
    """NumPy and PyTorch transpose on one thread, several times slower than a cast does."""
    metas = library.describe(target), library.describe(source)
    transposes = any(meta.storage_strides[-1:] != (1,) for meta in metas)
    if (
        transposes
        and math.prod(target.shape) >= _LARGE
        and library.device(target).kind == "cpu"
    ):
        exported = library.export(source), library.export(target)
        kernel = _kernel(metas[0].dtype.itemsize)
        if kernel and not any(each is None for each in exported):
            kernel(*exported)
            return
    library.assign(target, source)


@cache
def _kernel(itemsize: int) -> Callable[..., Any] | None:
    """`None` where nothing can be compiled, as for a deployed package."""
    from opgen.runtime import native

    text = (
        "#include <opgen/cpu/copy.h>\n#include <opgen/ffi.h>\n"
        f"OPGEN_EXPORT(opgen::cpu::copy<int{8 * itemsize}_t>)\n"
    )
    try:
        return native.load(native.Compilation(f"copy<{itemsize}>", "cpu", text))
    except (native.ToolchainError, OSError):
        return None
