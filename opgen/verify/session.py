"""A whole run of `verify`: draw every op's cases, compile them, and test."""

import os
import tempfile
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from opgen.registry import Registry
from opgen.runtime import native
from opgen.runtime.native import Compilation, ToolchainError, toolchain
from opgen.runtime.sanitizers import SANITIZERS
from opgen.trial.outline import outline
from opgen.trial.sandbox import SETUP_SECONDS, Sandbox, sandbox
from opgen.trial.staging import Site, stage
from opgen.trial.subject import FAULTS, Request, has_gpu
from opgen.verify.exam import Exam, Finding, Verdict
from opgen.verify.examiner import Examiner, Paper


class Scope(NamedTuple):
    """How much to test."""

    devices: Sequence[str] = ("cpu", "cuda")
    # Under which to emulate CUDA. With none, it runs on the GPU.
    sanitizers: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    most_variants: int | None = None
    opcheck: bool = True
    # Seconds after which a call hangs.
    timeout: float = 60.0
    jobs: int | None = None


class _Sitting(NamedTuple):
    place: str
    blank: Request
    # Or the verdict, where it is known without a run.
    papers: Sequence[Paper] | Verdict


def verify(
    registry: Registry, package_name: str, names: Sequence[str], scope: Scope
) -> Generator[Verdict]:
    """The verdicts on these ops, each as soon as it is known."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="opgen-"))
        sites = stage(registry, package_name, Path(scratch).resolve())
        compilers = ThreadPoolExecutor(scope.jobs or len(os.sched_getaffinity(0)))
        stack.callback(compilers.shutdown, cancel_futures=True)
        session = _Session(registry, scope, stack, compilers)
        # Later ops compile while earlier ones are tested.
        sittings = {name: [*session.plan(sites[name])] for name in names}
        for name in names:
            yield from session.run(sites[name], sittings[name])


class _Session:
    def __init__(
        self,
        registry: Registry,
        scope: Scope,
        stack: ExitStack,
        compilers: ThreadPoolExecutor,
    ) -> None:
        self._registry, self._scope = registry, scope
        self._stack, self._compilers = stack, compilers
        self._boxes: dict[str, Sandbox[Examiner]] = {}
        self._compiling: dict[Compilation, Future[Path]] = {}

    def _box(self, sanitizer: str | None = None) -> Sandbox[Examiner]:
        if (name := sanitizer or "none") not in self._boxes:
            self._boxes[name] = self._stack.enter_context(
                sandbox(Examiner, _variables(name))
            )
        return self._boxes[name]

    def _places(self, name: str) -> Iterator[tuple[str, Request]]:
        analysis, scope = self._registry.analysis(name), self._scope
        devices = [each.backend.device for each in analysis.natives]
        if not devices:
            device = "cuda" if "cuda" in scope.devices and has_gpu() else "cpu"
            yield "python", Request(name, {}, {}, device)
        for device in (each for each in devices if each in scope.devices):
            if device == "cpu" or not scope.sanitizers:
                yield device, Request(name, {}, {}, device)
                continue
            for each in scope.sanitizers:
                # A `compute` line cannot bring a race into opgen's own kernels.
                if (
                    each != "thread"
                    or not analysis.compute
                    or len(scope.sanitizers) == 1
                ):
                    yield f"emulated, {each}", Request(
                        name, {}, {}, device, emulate=each
                    )

    def plan(self, site: Site) -> Iterator[_Sitting]:
        """Also starts to compile what the sittings need."""
        scope = self._scope
        drawn = outline(self._registry.analysis(site.name), scope.dtypes)
        for place, blank in self._places(site.name):
            if reason := self._box().run(SETUP_SECONDS, Examiner.obstacle, site, blank):
                yield _Sitting(place, blank, Verdict(site.name, place, skipped=reason))
                continue
            try:
                papers = self._box().run(
                    SETUP_SECONDS,
                    Examiner.papers,
                    site,
                    drawn,
                    blank,
                    scope.most_variants,
                )
            except FAULTS as error:
                failed = Verdict(site.name, place, findings=[Finding.of(error)])
                yield _Sitting(place, blank, failed)
                continue
            for unit in _compilations(papers):
                if unit not in self._compiling:
                    self._compiling[unit] = self._compilers.submit(
                        native.build, unit, quiet=True
                    )
            yield _Sitting(place, blank, papers)

    def run(self, site: Site, sittings: Sequence[_Sitting]) -> Iterator[Verdict]:
        passed = []
        for place, blank, papers in sittings:
            if isinstance(papers, Verdict):
                yield papers
                continue
            # A unit that does not compile says so when it is loaded.
            wait([self._compiling[each] for each in _compilations(papers)])
            exam = Exam(self._box(blank.emulate), site, place, self._scope.timeout)
            yield (verdict := exam.sit(papers))
            if not (verdict.findings or blank.emulate):
                passed.append(papers[0])
        if passed and self._scope.opcheck:
            yield self._opcheck(site, passed)

    def _opcheck(self, site: Site, papers: Sequence[Paper]) -> Verdict:
        verdict = Verdict(site.name, "opcheck")
        if not find_spec("torch"):
            verdict.skipped = "PyTorch is not installed"
        for case, _ in () if verdict.skipped else papers:
            try:
                verdict.skipped = self._box().run(
                    SETUP_SECONDS, Examiner.opcheck, site, case.request
                )
                verdict.runs += not verdict.skipped
            except FAULTS as error:
                verdict.findings.append(Finding.of(error, case))
        return verdict


def _compilations(papers: Sequence[Paper]) -> list[Compilation]:
    units = (each.compilation for paper in papers for each in paper.entrants)
    return [*dict.fromkeys(filter(None, units))]


def _variables(sanitizer: str) -> dict[str, str]:
    """Those that a process must begin with, to load code under this sanitizer."""
    _, options, library = SANITIZERS[sanitizer]
    if library is None:
        return {}
    compiler = toolchain.find_cxx().argv
    # The sanitizer hooks the throwing of exceptions, so it must find that library too.
    paths = [
        toolchain.ask(*compiler, f"-print-file-name={each}").strip()
        for each in (library, "libstdc++.so")
    ]
    if not Path(paths[0]).is_file():
        raise ToolchainError(
            f"{compiler[0]} has no {library}: install it, or pass --sanitizer none"
        )
    # A sanitizer refuses a fork of a process that has threads.
    return options | {"LD_PRELOAD": " ".join(paths), "OPENBLAS_NUM_THREADS": "1"}
