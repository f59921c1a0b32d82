"""The binaries that a package needs, for some calls on some targets."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from opgen.deploy.ordinary import forms
from opgen.deploy.sizes import Sizer
from opgen.dtypes import DType
from opgen.errors import UsageError
from opgen.runtime.call import Call
from opgen.runtime.kernels import Backend, Choice, Gemm, Route
from opgen.runtime.meta import Meta
from opgen.runtime.native import EMULATE, Compilation, ToolchainError, cuda_target
from opgen.runtime.op import Op
from opgen.semantics.model import Analysis
from opgen.space import Variant
from opgen.trial.outline import outline


class Need(NamedTuple):
    """A call that the package must be able to make."""

    call: Call
    # An output that the caller gives, whose strides may choose the variant.
    out: Meta | None = None
    # "cpu" or "cuda", if it is made on only one.
    device: str | None = None
    tf32: bool = False
    # One that was tuned for it, which is needed in place of the default.
    variant: Variant | None = None
    # As in `Form`. The compiler may then refuse it.
    is_guess: bool = False


def routes_to(targets: Sequence[str]) -> list[Route]:
    """With no targets, those of this machine."""
    if not targets:
        try:
            return [Route("cpu", "native"), Route("cuda", cuda_target())]
        except ToolchainError:
            return [Route("cpu", "native")]
    for target in targets:
        pattern = r"sm_\d{2,3}[af]?" if target.startswith("sm") else r"[a-z][\w.+-]*"
        if target == EMULATE or not re.fullmatch(pattern, target, re.ASCII):
            raise UsageError(f"{target!r} is no target like x86-64-v3, native or sm_80")
    # Every GPU of version 9.0 asks for the kernels that use its own instructions.
    named = dict.fromkeys("sm_90a" if each == "sm_90" else each for each in targets)
    return [Route("cuda" if t.startswith("sm_") else "cpu", t) for t in named]


def ordinary_needs(op: Op, analysis: Analysis, chosen: Sequence[DType]) -> list[Need]:
    drawn = outline(analysis)
    sizer = Sizer(op, analysis, drawn)
    return [
        Need(call, is_guess=form.is_guess)
        for form in forms(analysis, drawn, [each.name for each in chosen])
        for call in sizer.calls(form.setting)
    ]


def compilations(need: Need, route: Route, every_variant: bool) -> list[Compilation]:
    """None where the op has no kernel for the route."""
    call, route = need.call, route._replace(tf32=need.tf32)
    backend = call.op.backends.get(route.device)
    if not (backend and backend.runs_on(route) and need.device in (None, route.device)):
        return []

    def choices(variants: Iterable[Variant]) -> Iterator[Choice]:
        return (backend.choose(call, route, each, need.out) for each in variants)

    if need.variant is not None:
        suits = backend.suits(call, route, need.variant, need.out)
        found: Iterable[Choice] = choices([need.variant] * suits)
    else:
        found = choices(backend.candidates(call, route, need.out))
        found = found if every_variant else _default_and_fallback(backend, found)
    return [*dict.fromkeys(each.compilation for each in found)]


def _default_and_fallback(
    backend: Backend, choices: Iterable[Choice]
) -> Iterator[Choice]:
    """The fallback serves the shapes and addresses that the default does not."""
    others = iter(choices)
    if (default := next(others, None)) is None:
        return
    yield default
    if isinstance(backend, Gemm):
        if default.compilation.cutlass:
            yield next(each for each in others if not each.compilation.cutlass)
    elif backend.space and backend.space.per_call:
        yield from deque(others, maxlen=1)
