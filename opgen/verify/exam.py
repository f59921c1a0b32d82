"""Tests one op in one place, in a sandbox, so that a fault costs only its variant."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from opgen.runtime.native import Compilation, CompileError
from opgen.space import Variant
from opgen.trial.sandbox import SETUP_SECONDS, DiedError, Sandbox
from opgen.trial.staging import Site
from opgen.trial.subject import FAULTS, gist_of, name_of
from opgen.trial.trial import WrongError
from opgen.verify.cases import Case
from opgen.verify.examiner import Entrant, Examiner, Paper


class Finding(NamedTuple):
    reason: str
    case: Case | None = None
    variant: str = ""
    # What a process printed as it died, such as a sanitizer's report.
    log: str = ""

    @classmethod
    def of(
        cls, error: Exception, case: Case | None = None, variant: str = ""
    ) -> "Finding":
        log = error.log if isinstance(error, DiedError) else ""
        return cls(str(error), case, variant, log)


@dataclass
class Verdict:
    op: str
    # A back end, with its sanitizer if it is emulated, or "opcheck".
    place: str
    runs: int = 0
    # Calls that the stub refused before it ran the kernel.
    refused: int = 0
    findings: list[Finding] = field(default_factory=list)
    # Why nothing was run.
    skipped: str | None = None


class Exam:
    """Each binary is reported for its first fault, and then left alone."""

    def __init__(
        self, box: Sandbox[Examiner], site: Site, place: str, timeout: float
    ) -> None:
        self._box, self._site, self._timeout = box, site, timeout
        self._verdict = Verdict(site.name, place)
        self._failed: set[Compilation | None] = set()
        self._has_computed = self._has_compile_error = False
        self._first_refusal: Finding | None = None

    def sit(self, papers: Sequence[Paper]) -> Verdict:
        verdict = self._verdict
        for case, entrants in papers:
            try:
                self._sit(case, entrants)
            except FAULTS as error:
                # The data or the reference is at fault, and would be for other cases too.
                verdict.findings.append(Finding.of(error, case))
                break
        if self._first_refusal and not (self._has_computed or verdict.findings):
            verdict.findings.append(self._first_refusal)
        return verdict

    def _sit(self, case: Case, entrants: Sequence[Entrant]) -> None:
        box, verdict = self._box, self._verdict
        judge: Variant | None = None
        is_prepared = False
        for variant, compilation in entrants:
            if compilation in self._failed:
                continue
            if not is_prepared:
                box.run(
                    SETUP_SECONDS, Examiner.prepare, self._site, case.request, judge
                )
                is_prepared = True
            try:
                box.run(SETUP_SECONDS, Examiner.load, variant)
                refusal = box.run(self._timeout, Examiner.check, variant)
            except Exception as error:
                self._failed.add(compilation)
                verdict.findings.append(self._finding(error, case, variant))
                if type(error) is not WrongError:
                    box.reset()
                    is_prepared = False
                continue
            if refusal:
                verdict.refused += 1
                reason = f"it refused every call, as with: {refusal}"
                self._first_refusal = self._first_refusal or Finding(reason, case)
            else:
                verdict.runs += 1
                self._has_computed |= not case.request.has_empty_tensor
                judge = variant if judge is None else judge

    def _finding(self, error: Exception, case: Case, variant: Variant) -> Finding:
        """One typo breaks every variant, so only the first compile error is given whole."""
        if isinstance(error, CompileError):
            if self._has_compile_error:
                return Finding(gist_of(error), case, name_of(variant))
            self._has_compile_error = True
        return Finding.of(error, case, name_of(variant))
