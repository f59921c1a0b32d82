"""A whole run of the tuner: survey the calls, compile their variants, hold contests."""

import tempfile
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, as_completed
from functools import partial
from pathlib import Path
from threading import Event
from typing import NamedTuple

from opgen.expr.functions import ceil_div
from opgen.registry import Registry
from opgen.runtime.kernels import parameters_of
from opgen.runtime.native import Compilation, prebuilt
from opgen.runtime.tuning import entries
from opgen.runtime.tuning.entries import DamagedFileError
from opgen.trial.sandbox import SETUP_SECONDS, sandbox
from opgen.trial.staging import Site, stage
from opgen.trial.subject import FAULTS, Request, gist_of
from opgen.tune import store
from opgen.tune.bench import Bench, Survey
from opgen.tune.compiling import compile_all
from opgen.tune.contest import Observer, Outcome, Rules, hold
from opgen.tune.executors import open_executor
from opgen.tune.parcel import Parcel

# A phase's name, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]

NO_VARIANTS = "it has no variants to choose from"
# Compiling may take this much of what is left of a budget.
_COMPILING_SHARE = 0.6
_SURVEY_TASKS = 64


class Failure(NamedTuple):
    """A call that could not be tuned at all."""

    request: Request
    reason: str


class Sweep:
    """Tunes calls into `tuning/` beside the spec, saving each as soon as it is done."""

    def __init__(
        self,
        registry: Registry,
        package_name: str,
        rules: Rules,
        scheduler: str | None = None,
        jobs: int | None = None,
        progress: Progress = lambda *_: None,
    ) -> None:
        self.registry, self.package_name, self.rules = registry, package_name, rules
        self.folder = store.folder_of(registry)
        self.scheduler, self.jobs, self.progress = scheduler, jobs, progress

    def run(self, requests: Sequence[Request]) -> Generator[Outcome | Failure]:
        with tempfile.TemporaryDirectory(prefix="opgen-") as scratch:
            sites = stage(self.registry, self.package_name, Path(scratch).resolve())
            parcel = partial(Parcel, [Path(scratch)])
            with open_executor(self.scheduler, self.jobs) as executor:
                work: dict[tuple[str, str], Survey] = {}
                for request, survey in self._surveys(
                    executor, parcel(), sites, requests
                ):
                    if isinstance(survey, str):
                        yield Failure(request, survey)
                    else:
                        work.setdefault((survey.device, survey.call.key), survey)
                pending = []
                for survey in work.values():
                    if settled := self._settled(survey):
                        yield settled
                    else:
                        pending.append(survey)
                errors = self._compile(executor, pending, sites)
            # Anew, so that no local compiler is still running beside the clock.
            with open_executor(self.scheduler, jobs=1) as executor:
                yield from self._contests(executor, parcel(), sites, pending, errors)

    def _surveys(
        self,
        executor: Executor,
        parcel: Parcel,
        sites: Mapping[str, Site],
        requests: Sequence[Request],
    ) -> Iterator[tuple[Request, Survey | str]]:
        """A cluster's workers share them, and so start their sandboxes at the same time."""
        size = max(ceil_div(len(requests), _SURVEY_TASKS if self.scheduler else 1), 1)
        parts = (requests[at : at + size] for at in range(0, len(requests), size))
        futures = [executor.submit(_survey, parcel, sites, each) for each in parts]
        surveys = (each for future in futures for each in future.result())
        return zip(requests, surveys, strict=True)

    def _settled(self, survey: Survey) -> Outcome | None:
        """The outcome of a call that needs no contest."""
        call = survey.call
        if not survey.candidates:
            return Outcome(call, None, remarks=(NO_VARIANTS,))
        try:
            stored = entries.read(
                self.folder / entries.file_name(call.op, survey.device)
            )
        except DamagedFileError:
            # Saving sets the file aside, and says so.
            return None
        identity = call.key, survey.device, survey.kernel
        for entry in stored if self.rules.resume else ():
            if entry.complete and entry.identity == identity:
                won, names = parameters_of(entry.variant), (*survey.candidates,)
                for name in (n for n in names if survey.candidates[n].variant == won):
                    remark = "already tuned; --force tunes it again"
                    return Outcome(call, entry, names, name, remarks=(remark,))
        return None

    def _compile(
        self, executor: Executor, surveys: Sequence[Survey], sites: Mapping[str, Site]
    ) -> dict[Compilation, str | None]:
        """Each unit that was compiled in time, with the compiler's error if any."""
        ranked = [
            (rank, each.compilation)
            for survey in surveys
            for rank, each in enumerate(survey.candidates.values())
        ]
        # Every call's best guesses go first, in case the budget runs out.
        units = dict.fromkeys(unit for _, unit in sorted(ranked, key=lambda e: e[0]))
        errors: dict[Compilation, str | None] = {}
        if not units:
            return errors
        left = (self.rules.deadline - time.time()) * _COMPILING_SHARE
        seconds = None if left == float("inf") else max(left, 0)
        package = sites[surveys[0].request.op].package
        self.progress("compiling", 0, len(units))
        for done in compile_all(
            executor, units, package, package / prebuilt.FOLDER, seconds
        ):
            errors[done.compilation] = gist_of(done.error) if done.error else None
            self.progress("compiling", len(errors), len(units))
        return errors

    def _contests(
        self,
        executor: Executor,
        parcel: Parcel,
        sites: Mapping[str, Site],
        surveys: Sequence[Survey],
        errors: Mapping[Compilation, str | None],
    ) -> Iterator[Outcome | Failure]:
        done, stopped = 0, Event()

        def observe(step: str) -> None:
            if stopped.is_set():
                raise CancelledError
            if step:
                self.progress(f"timing: {step}", done, len(surveys))

        futures = []
        for index, survey in enumerate(surveys):
            compiled = {
                name: errors[each.compilation]
                for name, each in survey.candidates.items()
                if each.compilation in errors
            }
            # However small the budget, each run gets somewhere.
            rules = self.rules._replace(insist=index == 0)
            job = _Job(sites[survey.request.op], survey, compiled, rules)
            share = 1 / (len(surveys) - index)
            observer = None if self.scheduler else observe
            futures.append(executor.submit(_hold, parcel, job, share, observer))
        try:
            for future in as_completed(futures):
                outcome = future.result()
                if isinstance(outcome, Outcome) and outcome.entry:
                    store.save(self.folder, outcome.entry)
                done += 1
                self.progress("timing", done, len(surveys))
                yield outcome
        finally:
            stopped.set()


# The rest are tasks, which run on a worker.


def _survey(
    parcel: Parcel, sites: Mapping[str, Site], requests: Sequence[Request]
) -> list[Survey | str]:
    surveys: list[Survey | str] = []
    with parcel.opened() as here:
        for request in requests:
            site = sites[request.op]
            with sandbox(partial(Bench, site.moved(here), request)) as box:
                try:
                    surveys.append(box.run(SETUP_SECONDS, Bench.survey, site.package))
                except FAULTS as error:
                    surveys.append(str(error))
    return surveys


class _Job(NamedTuple):
    site: Site
    survey: Survey
    compiled: Mapping[str, str | None]
    rules: Rules


def _hold(
    parcel: Parcel, job: _Job, share: float, observe: Observer | None
) -> Outcome | Failure:
    """`share` is this call's part of what is left of the budget."""
    now = time.time()
    rules = job.rules._replace(deadline=now + (job.rules.deadline - now) * share)
    with parcel.opened() as here:
        try:
            site = job.site.moved(here)
            return hold(
                site, job.survey, job.compiled, rules, observe or (lambda _: None)
            )
        except FAULTS as error:
            return Failure(job.survey.request, str(error))
