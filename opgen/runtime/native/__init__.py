"""From the text of a translation unit to a function that Python can call."""

from opgen.runtime.native.cache import build, compiler_log
from opgen.runtime.native.commands import command
from opgen.runtime.native.compilation import EMULATE, Compilation
from opgen.runtime.native.errors import (
    CompileError,
    NotPrebuiltError,
    SlowKernelError,
    ToolchainError,
)
from opgen.runtime.native.loader import load
from opgen.runtime.native.targets import cuda_target

__all__ = [
    "EMULATE",
    "Compilation",
    "CompileError",
    "NotPrebuiltError",
    "SlowKernelError",
    "ToolchainError",
    "build",
    "command",
    "compiler_log",
    "cuda_target",
    "load",
]
