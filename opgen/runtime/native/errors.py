"""Why a kernel could not be had."""


class ToolchainError(RuntimeError):
    """The machine lacks something. The message says what to install or set."""


class CompileError(RuntimeError):
    """The compiler refused a unit. The message holds what the compiler said."""


class SlowKernelError(CompileError):
    """A built-in CUDA kernel spills registers, or its wgmma was serialised."""
