"""Tunes one call on one device: checks each variant, times them, and picks one."""

import os
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from filelock import FileLock

from opgen.errors import OpgenError
from opgen.files import digest_of
from opgen.runtime.arrays import ALIGNMENT
from opgen.runtime.faults import VariantRefused
from opgen.runtime.kernels import ALIGNED_TO
from opgen.runtime.tuning.calls import Signature
from opgen.runtime.tuning.entries import Entry
from opgen.trial.sandbox import SETUP_SECONDS, DiedError, HungError, Sandbox, sandbox
from opgen.trial.staging import Site
from opgen.trial.subject import FAULTS, Request
from opgen.trial.trial import WrongError
from opgen.tune.bench import Bench, Survey
from opgen.tune.journal import Journal
from opgen.tune.race import Race, Result, choose

Answer = TypeVar("Answer")
# Told of each step, before it is taken. It may raise, to stop the contest.
Observer = Callable[[str], None]

# A variant hangs if it takes this long, or once one has run, far longer than that did.
_FIRST_SECONDS = 30.0
_SLACK_SECONDS = 3.0
_SLOWDOWN = 100
_VECTOR_BYTES = 16


class Rules(NamedTuple):
    # By `time.time`: no further variant is started after it.
    deadline: float = float("inf")
    # Seconds after which a variant hangs; by default it follows from the first's time.
    timeout: float | None = None
    exhaustive: bool = False
    resume: bool = True
    # Whether to measure the default even after the deadline.
    insist: bool = False


class Outcome(NamedTuple):
    call: Signature
    # `None` if no variant was right, or none was tried.
    entry: Entry | None
    # By the variants' names. The first of `names` is the default.
    names: tuple[str, ...] = ()
    winner: str = ""
    seconds: Mapping[str, float] = {}
    rejected: Mapping[str, str] = {}
    remarks: tuple[str, ...] = ()


def hold(
    site: Site,
    survey: Survey,
    compiled: Mapping[str, str | None],
    rules: Rules,
    observe: Observer,
) -> Outcome:
    """`compiled` has the variants to try, by name, each with its compiler's error."""
    with sandbox(partial(Bench, site, survey.request)) as box:
        # The worker that surveyed the call may not be this one.
        found = box.run(SETUP_SECONDS, Bench.survey, site.package)
        if found.device != survey.device:
            raise OpgenError(f"the workers differ: {survey.device} and {found.device}")
        hardware = box.run(SETUP_SECONDS, Bench.hardware)
        # Not in the cache folder, which workers may keep apart or share between hosts.
        name = f"opgen-{os.getuid()}-{digest_of(hardware)}.lock"
        with FileLock(Path(tempfile.gettempdir(), name)):
            journal = Journal(
                survey.device, survey.kernel, survey.call.key, site.oracle
            )
            return _Contest(box, survey, journal, rules, observe).run(compiled)


class _Contest:
    def __init__(
        self,
        box: Sandbox[Bench],
        survey: Survey,
        journal: Journal,
        rules: Rules,
        observe: Observer,
    ) -> None:
        self.box, self.survey, self.rules, self.observe = box, survey, rules, observe
        self.names = list(survey.candidates)
        self.race = Race(self.turn, self.is_late, rules.exhaustive)
        self.journal = journal
        self.rejected: dict[str, str] = {}
        self.limit = rules.timeout or _FIRST_SECONDS
        # The variant whose result is the expected one, for an op with no reference.
        self.yardstick: str | None = None
        # The variants that have been in the present child; `None` before it is prepared.
        self.guests: set[str] | None = None

    def run(self, compiled: Mapping[str, str | None]) -> Outcome:
        if not self.rules.resume:
            self.journal.discard()
        known = self.journal.read()
        if self.is_late() and not self.rules.insist:
            return Outcome(
                self.survey.call, None, remarks=("the budget ran out first",)
            )
        for index, name in enumerate(self.names):
            finding = compiled.get(name) or known.get(name)
            if isinstance(finding, str):
                self.rejected[name] = finding
            elif finding and self.yardstick:
                self.race.scores[name] = finding
            elif not self.yardstick or (name in compiled and not self.is_late()):
                self.observe(f"checking {index + 1} of {len(self.names)}")
                self.screen(name)
        untried = len(self.names) - len(self.race.scores) - len(self.rejected)
        remarks = [f"the budget left {untried} variants untried"] * bool(untried)
        result = self.decide()
        entry = result and self.entry(result, not untried, remarks)
        if not untried:
            self.journal.discard()
        return Outcome(
            self.survey.call,
            entry,
            tuple(self.names),
            result.winner if result else "",
            self.race.scores,
            self.rejected,
            tuple(remarks),
        )

    def is_late(self) -> bool:
        return time.time() > self.rules.deadline

    def screen(self, name: str) -> None:
        spent = self.attempt(name, Bench.check)
        if spent is not None and (seconds := self.race.take_turn(name)):
            self.journal.note(name, seconds)
            if not self.yardstick:
                self.yardstick = name
                self.limit = self.rules.timeout or _SLACK_SECONDS + _SLOWDOWN * spent

    def decide(self) -> Result[str] | None:
        self.observe("racing")
        padded = {name for name, each in self.survey.candidates.items() if each.padded}
        plain = [name for name in self.names if name not in padded]
        # Where the default is rejected, the next in line must be beaten.
        default = next(filter(self.race.scores.__contains__, self.names), "")
        while result := choose(self.race, plain, sorted(padded), default):
            # Many runs later, a variant that keeps state or races may have gone wrong.
            if self.attempt(result.winner, Bench.check) is not None:
                return result
        return None

    def entry(self, result: Result[str], complete: bool, remarks: list[str]) -> Entry:
        winner, seconds, default_seconds = result
        if self.names[0] in self.rejected:
            default_seconds = None
        candidate = self.survey.candidates[winner]
        if candidate.padded:
            remarks.append(f"the best variant pads {', '.join(candidate.padded)}")
        variant = dict(candidate.variant)
        if fault := self.alignment_fault(winner, 1):
            is_wrong = self.alignment_fault(winner, _VECTOR_BYTES)
            variant[ALIGNED_TO] = needed = ALIGNMENT if is_wrong else _VECTOR_BYTES
            fault = f"{fault}; so it also needs addresses aligned to {needed} bytes"
        if fault := fault or self.shapes_fault(winner):
            remarks.append(f"the best variant serves only this call: {fault}")
        return Entry(
            self.survey.device,
            self.survey.kernel,
            self.survey.call,
            variant,
            not fault,
            complete,
            _microseconds(seconds),
            default_seconds and _microseconds(default_seconds),
        )

    def alignment_fault(self, winner: str, alignment: int) -> str | None:
        try:
            self.check_on(
                self.box.run(SETUP_SECONDS, Bench.misaligned, alignment), winner
            )
        except FAULTS as error:
            self.box.reset()
            return f"on misaligned tensors, {error}"
        return None

    def shapes_fault(self, winner: str) -> str | None:
        if self.survey.request.has_empty_tensor:
            return "an empty tensor shows nothing of how it does on others"
        was_run = False
        for neighbour in self.box.run(SETUP_SECONDS, Bench.neighbours, winner):
            try:
                was_run |= self.check_on(neighbour, winner)
            except FAULTS as error:
                return f"on {neighbour}, {error}"
        return None if was_run else "it is legal for no neighbouring shape"

    def check_on(self, neighbour: Request, winner: str) -> bool:
        self.observe("checking neighbours")
        self.box.run(SETUP_SECONDS, Bench.move_to, neighbour, winner, [*self.rejected])
        # The default may have to run too, to say what is expected.
        return self.box.run(2 * self.limit, Bench.check_neighbour, winner)

    def turn(self, name: str) -> float | None:
        self.observe("")
        return self.attempt(name, Bench.turn)

    def attempt(self, name: str, step: Callable[[Bench, str], Answer]) -> Answer | None:
        """Takes a step with a variant in the child, or rejects the variant."""
        guests = self.prepared()
        is_alone = guests <= {name, self.yardstick}
        try:
            if name not in guests:
                guests.add(name)
                self.box.run(SETUP_SECONDS, Bench.load, name)
            return self.box.run(self.limit, step, name)
        except FAULTS as error:
            if type(error) not in (WrongError, VariantRefused):
                self.box.reset()
                self.guests = None
                # An earlier variant may have left the damage that this one met.
                if not is_alone and not isinstance(error, HungError):
                    return self.attempt(name, step)
            self.reject(name, str(error))
        return None

    def prepared(self) -> set[str]:
        if self.guests is None:
            try:
                self.box.run(SETUP_SECONDS, Bench.prepare, self.yardstick)
            except DiedError as error:
                raise OpgenError(f"making the expected result {error}") from None
            self.guests = set()
        return self.guests

    def reject(self, name: str, reason: str) -> None:
        self.rejected[name] = reason
        self.race.scores.pop(name, None)
        self.journal.note(name, reason)
        if name == self.yardstick:
            self.yardstick = next(iter(self.race.scores), None)


def _microseconds(seconds: float) -> float:
    """To four figures, which is more than is known and keeps a file readable."""
    return float(f"{seconds * 1e6:.4g}")
