"""The read-only mapping from op names to info tuples, and how it is loaded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from opgen.diagnostics import Diagnostic
from opgen.registry.info import OpInfo, describe, miss
from opgen.spec.files import PathLike, read_sound_part
from opgen.spec.model import Op, Spec
from opgen.spec.source import Run

if TYPE_CHECKING:
    from opgen.semantics import Analysis


class Registry(Mapping[str, OpInfo]):
    """Forward, backward and in-place ops, in the order of their entries."""

    def __init__(
        self,
        spec: Spec,
        ops: Mapping[str, Op],
        analyses: Mapping[str, Analysis],
        warnings: tuple[Diagnostic, ...],
    ) -> None:
        self.spec = spec
        self.warnings = warnings
        self._ops = ops
        self._analyses = analyses
        self._infos: dict[str, OpInfo] = {}

    def __getitem__(self, name: str) -> OpInfo:
        if name not in self._infos:
            self._infos[name] = describe(self.op(name))
        return self._infos[name]

    def __contains__(self, name: object) -> bool:
        return name in self._ops

    def __iter__(self) -> Iterator[str]:
        return iter(self._ops)

    def __len__(self) -> int:
        return len(self._ops)

    def __repr__(self) -> str:
        return f"<Registry of {len(self)} ops>"

    def op(self, name: str) -> Op:
        """What the spec says of an op. Only the in-place form has `inplace` pairs."""
        if name not in self._ops:
            raise miss(f"there is no op {name!r}", name, self._ops)
        return self._ops[name]

    def analysis(self, name: str) -> Analysis:
        """What the expressions of an op with a kernel mean. Both forms share it."""
        if not self.op(name).has_kernel:
            raise LookupError(f"{name!r} is declared only, so it has no analysis")
        return self._analyses[name]


def load(*paths: PathLike, compat: PathLike | None = None) -> Registry:
    """Loads spec files. Raises `SpecError`, with every diagnostic, on a faulty one."""
    run = Run()
    spec = read_sound_part(run, paths, compat)
    ops: dict[str, Op] = {}
    analyses: dict[str, Analysis] = {}
    for entry in spec.ops:
        forms = {op.name: op for op in _forms(entry)}
        ops |= forms
        if entry.has_kernel:
            with run:
                analyses |= dict.fromkeys(forms, _analyse(entry))
    return Registry(spec, ops, analyses, run.finish())


def _forms(op: Op) -> Iterator[Op]:
    """An entry's op, and the `name_` that its `inplace` key adds."""
    name = op.inplace_name
    if not name:
        yield op
        return
    mutated = {each.name for each in op.arguments if each.mutated}
    own = tuple(pair for pair in op.inplace if pair.input in mutated)
    yield replace(op, inplace=own)
    yield replace(op, name=name, schema=None)


def _analyse(entry: Op) -> Analysis:
    # A spec of declared-only ops need not pay for this import.
    from opgen.semantics import analyse

    return analyse(entry)
