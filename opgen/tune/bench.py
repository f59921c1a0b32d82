"""The tuner's guest in a sandbox: it holds one call's data, and runs variants on it."""

import socket
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from opgen.dtypes import DTYPES
from opgen.runtime.native import Compilation
from opgen.runtime.padding import padded_copy
from opgen.runtime.tuning.calls import Signature
from opgen.runtime.tuning.scope import device_name, kernel_digest
from opgen.space import Variant
from opgen.trial.buffers import library_for
from opgen.trial.neighbours import reshaped
from opgen.trial.staging import Site
from opgen.trial.subject import Request, Subject, is_call, name_of
from opgen.trial.trial import Trial, draw_inputs
from opgen.tune.clocks import Action, CudaClock, cpu_turn

# However long a free copy seems to take, this much of a variant's time is its own.
_LEAST_SHARE = 0.1


class Candidate(NamedTuple):
    variant: Variant
    compilation: Compilation
    # The tensors that it copies to pad them.
    padded: tuple[str, ...]


class Survey(NamedTuple):
    """What a call comes to on a worker's machine."""

    request: Request
    call: Signature
    device: str
    kernel: str
    # By name, the default first.
    candidates: Mapping[str, Candidate]


class Bench:
    def __init__(self, site: Site, request: Request) -> None:
        self._site, self._request = site, request
        self._launchers: dict[str, Action] = {}
        self._copy_seconds: dict[str, float] = {}

    @cached_property
    def _subject(self) -> Subject:
        return Subject(self._site, self._request)

    @cached_property
    def _candidates(self) -> dict[str, Candidate]:
        subject, distinct = self._subject, dict[object, Candidate]()
        if subject.backend and subject.backend.has_variants:
            for variant, compilation, _, padded in map(
                subject.choose, subject.candidates()
            ):
                # A later twin differs only in what it does with misaligned addresses.
                candidate = Candidate(variant, compilation, padded)
                distinct.setdefault((compilation, padded), candidate)
            if not distinct:
                raise ValueError("no variant suits this call")
        return {name_of(each.variant): each for each in distinct.values()}

    def survey(self, package: Path) -> Survey:
        """`package` is where the client has what this process has as its site's."""
        subject, here = self._subject, self._site.package

        def for_client(unit: Compilation) -> Compilation:
            folders = (
                package / each.relative_to(here) if each.is_relative_to(here) else each
                for each in map(Path, unit.include_dirs)
            )
            return replace(unit, include_dirs=tuple(folders))

        return Survey(
            self._request._replace(device=subject.route.device),
            subject.signature,
            device_name(subject.route),
            kernel_digest(here, subject.backend) if subject.backend else "",
            {
                name: each._replace(compilation=for_client(each.compilation))
                for name, each in self._candidates.items()
            },
        )

    def hardware(self) -> str:
        """Names the very device, which only one task at a time may use."""
        if self._subject.holder != "cuda":
            return socket.gethostname()
        import torch

        return str(torch.cuda.get_device_properties(0).uuid)

    def prepare(self, yardstick: str | None) -> None:
        """Without a reference or a `yardstick`, the first variant that is right is one."""
        self._trial = Trial(self._subject, draw_inputs(self._subject))
        self._trial.expect(self._candidates[yardstick].variant if yardstick else None)

    def load(self, name: str) -> None:
        self._subject.load(self._candidates[name].variant)

    def check(self, name: str) -> float:
        """Gives the seconds that checking took."""
        started, variant = time.perf_counter(), self._candidates[name].variant
        self._trial.check(variant)
        return time.perf_counter() - started

    def turn(self, name: str) -> float:
        """Seconds a call, less those that it spends on copies which are free."""
        variant, _, padded = self._candidates[name]
        if name not in self._launchers:
            self._launchers[name] = self._trial.launcher(variant)
        restore = self._trial.restore_mutated if self._subject.mutated else None
        seconds = self._clock(self._launchers[name], restore)
        free = (each for each in padded if each in self._subject.op.padding_free)
        return max(seconds - sum(map(self._time_copy, free)), seconds * _LEAST_SHARE)

    def _time_copy(self, name: str) -> float:
        library, array = (
            library_for(self._trial.holder),
            self._trial.call.arguments[name],
        )
        seconds = self._clock(partial(padded_copy, library, array), None)
        self._copy_seconds[name] = min(seconds, self._copy_seconds.get(name, seconds))
        return self._copy_seconds[name]

    @cached_property
    def _clock(self) -> Callable[[Action, Action | None], float]:
        if self._subject.holder != "cuda":
            return cpu_turn
        import torch

        return CudaClock(torch).turn

    def misaligned(self, alignment: int) -> Request:
        """This call, on addresses that have no more alignment than that."""
        layouts = self._subject.layouts.items()
        sizes = {
            n: [DTYPES[each.dtype].itemsize for each in some] for n, some in layouts
        }
        offsets = {name: max([alignment, *each]) for name, each in sizes.items()}
        return self._request._replace(offsets=offsets)

    def neighbours(self, name: str) -> list[Request]:
        """Calls of odd shapes near this one's, for which the variant is legal too."""
        site, variant = self._site, self._candidates[name].variant
        inputs = {
            n: self._subject.signature.tensors[n] for n in self._subject.call.metas
        }
        return reshaped(
            self._request._replace(tensors=inputs),
            partial(is_call, site),
            lambda each: is_call(site, each) and Subject(site, each).suits(variant),
        )

    def move_to(self, neighbour: Request, name: str, rejected: Collection[str]) -> None:
        """Makes ready to check a variant on another call. No `rejected` one is a judge."""
        subject = Subject(self._site, neighbour)
        self._neighbour = Trial(subject, draw_inputs(subject))
        subject.load(self._candidates[name].variant)
        judges = (v for v in subject.candidates() if name_of(v) not in rejected)
        self._judge = next(judges)
        if subject.op.reference:
            self._neighbour.expect(None)
        else:
            subject.load(self._judge)

    def check_neighbour(self, name: str) -> bool:
        """False if the kernel refuses the call, which does no harm."""
        try:
            if not self._subject.op.reference:
                self._neighbour.expect(self._judge)
            self._neighbour.check(self._candidates[name].variant)
        except ValueError:
            return False
        return True
