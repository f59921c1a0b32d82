"""The one value that describes a binary."""

import re
from dataclasses import dataclass
from pathlib import Path

EMULATE = "emulate"


@dataclass(frozen=True, slots=True)
class Compilation:
    """A translation unit that defines `__tvm_ffi_run`, and how to compile it."""

    # For people: it appears in messages and in the cache's listing.
    name: str
    # "cpu" or "cuda".
    device: str
    text: str
    # Searched in order, before opgen's own headers.
    include_dirs: tuple[str | Path, ...] = ()
    # These follow opgen's own flags, and so override them.
    flags: tuple[str, ...] = ()
    # None for this machine, a `-march` value, "sm_90a", or `EMULATE`.
    target: str | None = None
    cutlass: bool = False
    torch_headers: bool = False
    # opgen's own CUDA kernels are refused if ptxas made them slow. A user's never are.
    builtin: bool = False
    # The unit defines `main`, and makes a program in place of a library.
    executable: bool = False

    @property
    def uses_nvcc(self) -> bool:
        return self.device == "cuda" and self.target != EMULATE

    @property
    def file_name(self) -> str:
        return re.sub(r"\W+", "_", self.name, flags=re.ASCII).strip("_")[:64]
