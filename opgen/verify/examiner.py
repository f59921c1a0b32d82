"""The guest of `verify` in a sandbox: it draws an op's cases, and runs them."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from opgen.runtime.kernels import Route
from opgen.runtime.native import Compilation, cuda_target
from opgen.space import Variant
from opgen.trial.outline import Outline
from opgen.trial.reference import OracleError
from opgen.trial.staging import Site
from opgen.trial.subject import Request, Subject, has_gpu
from opgen.trial.trial import Trial, draw_inputs
from opgen.verify.cases import Case, Drawer


class Entrant(NamedTuple):
    variant: Variant
    # `None` for a Python kernel.
    compilation: Compilation | None


class Paper(NamedTuple):
    """A case, and the variants that are to be tested on it."""

    case: Case
    entrants: Sequence[Entrant]


class Examiner:
    def obstacle(self, site: Site, blank: Request) -> str | None:
        """Why this machine cannot run the op there, if it cannot."""
        if blank.device != "cuda" or blank.emulate:
            return None
        if not has_gpu():
            return "there is no GPU; --emulate runs it on the CPU"
        backend = site.load().backends.get("cuda")
        if backend and not backend.runs_on(Route("cuda", cuda_target())):
            return f"its kernel is not for {cuda_target()}"
        return None

    def papers(
        self, site: Site, outline: Outline, blank: Request, most_variants: int | None
    ) -> list[Paper]:
        cases = Drawer(site, outline, blank).cases()
        return [
            Paper(c, _entrants(Subject(site, c.request), most_variants)) for c in cases
        ]

    def prepare(self, site: Site, request: Request, judge: Variant | None) -> None:
        """Without a reference or a `judge`, the first variant that is right is the judge."""
        subject = Subject(site, request)
        self._trial = Trial(subject, draw_inputs(subject))
        # That pass looks for races. The other has compared the same calls' results.
        if request.emulate == "thread":
            return
        try:
            self._trial.expect(judge)
        except OracleError:
            # Few references are written with empty tensors in mind.
            if not request.has_empty_tensor:
                raise

    def load(self, variant: Variant) -> None:
        self._trial.subject.load(variant)

    def check(self, variant: Variant) -> str | None:
        """Gives the reason if the stub refuses the call, which is no fault of a kernel's."""
        try:
            if self._trial.subject.request.emulate == "thread":
                self._trial.run(variant)
            else:
                self._trial.check(variant)
        except ValueError as error:
            if self._trial.subject.op.python:
                raise
            return str(error)
        return None

    def opcheck(self, site: Site, request: Request) -> str | None:
        """Gives the reason if PyTorch cannot make the call."""
        from opgen.verify.opcheck import opcheck

        return opcheck(Subject(site, request))


def _entrants(subject: Subject, most: int | None) -> list[Entrant]:
    if subject.backend is None:
        return [Entrant({}, None)]
    choices = map(subject.choose, subject.candidates())
    if subject.backend.space:
        return [Entrant(*each[:2]) for each in islice(choices, most)]
    # Of opgen's own variants: the default, and its twin for misaligned addresses.
    default, *following = islice(choices, 2)
    twins = [each for each in following if each.compilation == default.compilation]
    return [Entrant(*each[:2]) for each in (default, *twins)]
