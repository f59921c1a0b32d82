"""The spaces that a file declares or implies, as `opgen variants` shows them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from opgen.diagnostics import Span
from opgen.errors import OpgenError, UsageError
from opgen.expr import nodes
from opgen.expr.text import unparse
from opgen.registry import load
from opgen.runtime.gemm import cpu, cuda, cuda_ck
from opgen.space import Space, SpaceError
from opgen.spec.model import Backend, Op
from opgen.spec.source import fault
from opgen.spec.spaces import holds_space, load_space


class Listing(NamedTuple):
    title: str
    space: Space
    per_call: tuple[nodes.Node, ...] = ()
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        space = self.space
        variants = [
            {"key": key, "name": space.name(v), "params": v, "tags": space.tags(v)}
            for key, v in zip(space.keys(), space, strict=True)
        ]
        return {
            "title": self.title,
            "combinations": space.combinations,
            "variants": variants,
            "pruned": dict(space.pruned),
            "per_call": [*map(unparse, self.per_call)],
            "notes": [*space.notes, *self.notes],
        }


def listings(path: Path, names: Sequence[str], target: str | None) -> list[Listing]:
    """A space file's space, or those of a spec's ops. `target` is for CUDA GEMMs."""
    if holds_space(path):
        if names:
            raise UsageError(f"{path} is a space, and has no ops to choose from")
        return [_of_file(path, target)]
    registry = load(path)
    try:
        ops = [registry.op(name) for name in names] or registry.spec.ops
    except LookupError as error:
        raise OpgenError(error.args[0]) from None
    return [each for op in ops for each in _of_op(op, target or "sm_90a")]


def _of_file(path: Path, target: str | None) -> Listing:
    space = load_space(path)
    if target:
        title = f"{path} as a CUDA GEMM on {target}"
        return _for_cuda(title, space, target, Span(str(path), 1, 1))
    notes = []
    if "warp_tile_m" in space.params:
        notes = [f"a CUDA GEMM has {n}" for n in cuda_ck.notes(space.params, "wgmma")]
        notes.append("--target sm_90a lists the kernels that it stands for")
    return Listing(str(path), space, space.per_call, tuple(notes))


def _of_op(op: Op, target: str) -> Iterator[Listing]:
    if not op.kernel:
        return
    declared = {each.device: each for each in op.kernel.backends if each.space}
    if not _is_gemm(op):
        for device, backend in declared.items():
            yield _declared(f"{op.name} on {device}", backend)
        return
    title = f"{op.name} on cpu"
    if "cpu" in declared:
        yield _declared(title, declared["cpu"])
    else:
        yield Listing(title, cpu.default_space())
    title = f"{op.name} on cuda, {target}"
    if (own := declared.get("cuda")) and own.space:
        yield _for_cuda(title, own.space, target, own.span)
    else:
        yield Listing(title, cuda.default_space(target))


def _is_gemm(op: Op) -> bool:
    return any(
        isinstance(node, nodes.Binary) and node.operator == "@"
        for line in (op.kernel.compute if op.kernel else ())
        for node in nodes.walk(line.values[0])
    )


def _declared(title: str, backend: Backend) -> Listing:
    assert backend.space
    return Listing(title, backend.space, backend.space.per_call)


def _for_cuda(title: str, space: Space, target: str, span: Span) -> Listing:
    try:
        return Listing(title, cuda.adapt(space, target), space.per_call)
    except SpaceError as error:
        raise fault(span, f"on {target}, {error}") from None
