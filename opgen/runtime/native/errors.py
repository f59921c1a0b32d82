"""Why a kernel could not be had."""

from opgen.errors import OpgenError


class ToolchainError(OpgenError, RuntimeError):
    """The machine lacks something. The message says what to install or set."""


class NotPrebuiltError(ToolchainError):
    """A compiled package lacks a binary, and this machine cannot compile it."""


class CompileError(OpgenError, RuntimeError):
    """The compiler refused a unit. The message holds what the compiler said."""


class SlowKernelError(CompileError):
    """A built-in CUDA kernel spills registers, or its wgmma was serialised."""
