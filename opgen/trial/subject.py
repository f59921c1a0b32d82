"""A call that is asked for, and what an op makes of it. Neither holds any data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from importlib.util import find_spec
from typing import NamedTuple

from opgen.errors import OpgenError
from opgen.runtime.kernels import Backend, Choice, Route
from opgen.runtime.meta import Meta
from opgen.runtime.native import (
    EMULATE,
    Compilation,
    CompileError,
    ToolchainError,
    cuda_target,
)
from opgen.runtime.native.toolchain import install_extra
from opgen.runtime.parameters import listed as listed_metas
from opgen.runtime.sanitizers import SANITIZERS
from opgen.runtime.tuning import calls
from opgen.runtime.tuning.calls import Layout, Plain, Tensors, listed
from opgen.runtime.tuning.encoding import decode, encode, meta_of
from opgen.space import Variant
from opgen.space.parameter import spell
from opgen.trial.buffers import Holder
from opgen.trial.staging import Site

# What a trial raises for a fault of the op, its kernel or the request.
FAULTS = (OpgenError, ImportError, MemoryError, RuntimeError, TypeError, ValueError)


class Request(NamedTuple):
    op: str
    # The arguments' and, where they are not to be dense, the outputs'.
    tensors: Mapping[str, Tensors]
    attributes: Mapping[str, Plain]
    # By default "cuda", if the op has such a kernel and the machine a GPU.
    device: str | None = None
    tf32: bool = False
    # The sanitizer under which to run the CUDA kernel on the CPU.
    emulate: str | None = None
    # The bytes by which tensors miss an aligned address, by name.
    offsets: Mapping[str, int] = {}

    def relaid(self, change: Callable[[str, Layout], Layout]) -> "Request":
        """`change` is given each tensor's name and layout."""
        tensors = dict(self.tensors)
        for name, old in self.tensors.items():
            new = [change(name, each) for each in listed(old)]
            tensors[name] = new[0] if isinstance(old, Layout) else old and new
        return self._replace(tensors=tensors)

    @property
    def has_empty_tensor(self) -> bool:
        return any(
            0 in each.shape for some in self.tensors.values() for each in listed(some)
        )

    def __str__(self) -> str:
        return str(calls.Signature(self.op, self.tensors, self.attributes))


class Subject:
    """Raises `TypeError` or `ValueError` if the op takes no such call."""

    def __init__(self, site: Site, request: Request) -> None:
        self.site, self.request = site, request
        self.op = op = site.load()
        self.call = decode(op, request.tensors, request.attributes)
        self.fresh = [each.name for each in op.fresh_results if not each.into]
        into = [each.into for each in op.results if each.into]
        mutated = [each.name for each in op.parameters if each.mutated]
        self.mutated = [*dict.fromkeys([*mutated, *into])]
        self.route = _route(request, op.backends)
        self.holder: Holder = "numpy"
        if self.route.device == "cuda" and not request.emulate:
            self.holder = "cuda"

        first = next((each.name for each in op.results if not each.intermediate), "")
        given = request.tensors.get(first) if first in self.fresh else None
        self.out: Meta | None = meta_of(given) if isinstance(given, Layout) else None
        self.signature = encode(self.call, self.route, self.out)
        self.layouts = {name: self._layouts(name) for name in self.signature.tensors}

    def _layouts(self, name: str) -> list[Layout]:
        if name not in self.fresh:
            return listed(self.signature.tensors[name])
        metas = listed_metas(self.call.outputs[name])
        dense = [Layout.of(each.dtype.name, each.storage_shape) for each in metas]
        if not (asked := listed(self.request.tensors.get(name))):
            return dense
        stored = [(meta_of(each)[:2] for each in side) for side in (asked, dense)]
        if [*stored[0]] != [*stored[1]]:
            raise ValueError(f"'{name}' must be {'+'.join(map(str, dense))}")
        return [
            d._replace(strides=a.strides) for d, a in zip(dense, asked, strict=True)
        ]

    def made_dense(self) -> "Subject":
        """The same call on dense, aligned tensors."""
        request = self.request.relaid(lambda _, each: Layout.of(each.dtype, each.shape))
        return Subject(self.site, request._replace(offsets={}))

    @cached_property
    def backend(self) -> Backend | None:
        """`None` for a Python kernel."""
        return None if self.op.python else self.op.backend(self.route.device)

    def candidates(self) -> Iterable[Variant]:
        """The default first. An op with no space has the one variant `{}`."""
        if self.backend is None:
            return [{}]
        return self.backend.candidates(self.call, self.route, self.out)

    def suits(self, variant: Variant) -> bool:
        if not (self.backend and self.backend.has_variants):
            return not variant
        return self.backend.suits(self.call, self.route, variant, self.out)

    def choose(self, variant: Variant) -> Choice:
        assert self.backend
        return self.backend.choose(self.call, self.route, variant, self.out)

    def load(self, variant: Variant) -> None:
        """Compiles on first need, so that the variant's own time can be judged."""
        if self.backend:
            self.backend.load(self.call, self.choose(variant).compilation)


def is_call(site: Site, request: Request) -> bool:
    try:
        Subject(site, request)
    except (TypeError, ValueError):
        return False
    return True


def name_of(variant: Variant) -> str:
    return ",".join(f"{name}={spell(value)}" for name, value in variant.items())


def gist_of(error: CompileError) -> str:
    """The line of a compiler's message that says what is wrong."""
    lines = str(error).splitlines()
    line = next((each for each in lines if "error" in each), lines[0])
    return f"does not compile: {line.rpartition('error: ')[2].strip()}"


def has_gpu() -> bool:
    try:
        return bool(cuda_target())
    except ToolchainError:
        return False


def _route(request: Request, backends: Mapping[str, Backend]) -> Route:
    if request.emulate:
        adjust = partial(_with_flags, SANITIZERS[request.emulate].flags)
        return Route("cuda", EMULATE, request.tf32, adjust)
    prefers_gpu = "cuda" in backends and ("cpu" not in backends or has_gpu())
    if (device := request.device or ("cuda" if prefers_gpu else "cpu")) == "cpu":
        return Route(device)
    if not has_gpu():
        raise OpgenError("running a CUDA kernel needs a GPU, and this machine has none")
    if not find_spec("torch"):
        raise OpgenError(f"tensors on a GPU need PyTorch: {install_extra('torch')}")
    return Route(device, cuda_target(), request.tf32)


def _with_flags(flags: tuple[str, ...], compilation: Compilation) -> Compilation:
    return replace(compilation, flags=(*compilation.flags, *flags))
