"""The names that an entry declares, against which its other keys are checked."""

import re
from collections.abc import Collection, Iterable

from opgen.diagnostics import Span
from opgen.spec.model import Argument, Kind, Output, Word
from opgen.spec.source import Run, fault


class Scope:
    def __init__(
        self,
        run: Run,
        op: str,
        arguments: tuple[Argument, ...],
        outputs: tuple[Output, ...],
        faulty_text: str | None = None,
    ) -> None:
        """`faulty_text` is the signature, if it did not parse in full."""
        self.run = run
        self.op = op
        self.arguments = {each.name: each for each in arguments}
        self.outputs = {each.name: each for each in outputs}
        self.is_whole = faulty_text is None
        self._doubtful = set(re.findall(r"\w+", faulty_text)) if faulty_text else set()

    @property
    def inputs(self) -> set[str]:
        """The tensor arguments."""
        return _tensors(self.arguments.values())

    @property
    def tensors(self) -> set[str]:
        return self.inputs | _tensors(self.outputs.values())

    @property
    def values(self) -> set[str]:
        return {*self.arguments, *self.outputs}

    def check(
        self, key: str, name: str, span: Span, valid: Collection[str], what: str
    ) -> bool:
        """Whether `name` is valid. If not, reports that it is not `what`."""
        if name in valid:
            return True
        # A name in a faulty declaration has its error already.
        if name not in self._doubtful:
            message = f"{key} names {name!r}, which is not {what} of {self.op!r}"
            only = f"did you mean {next(iter(valid))!r}?" if len(valid) == 1 else None
            hint = self.run.suggest(name, valid) or only
            self.run.report(fault(span, message, hint))
        return False

    def known(
        self, key: str, words: Iterable[Word], valid: Collection[str], what: str
    ) -> tuple[Word, ...]:
        """Those of `words` that pass `check`."""
        return tuple(w for w in words if self.check(key, w.text, w.span, valid, what))


def _tensors(values: Iterable[Argument | Output]) -> set[str]:
    return {each.name for each in values if each.type.kind is Kind.TENSOR}
