"""The calls on which to test an op. They are the same in every run."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from opgen.errors import OpgenError
from opgen.expr.evaluate import EVALUATION_ERRORS
from opgen.runtime.functions import load_function
from opgen.trial.drafts import Draft
from opgen.trial.knobs import Knob, Setting, knobs_of, settings_near
from opgen.trial.outline import Outline
from opgen.trial.samples import SampleError
from opgen.trial.staging import Site
from opgen.trial.subject import Request, Subject
from opgen.trial.trial import draw_inputs
from opgen.verify.layouts import rearranged

_MOST_ELEMENTS = 1 << 20
_MOST_DRAWS = 4000
# Past the largest block of threads and most tiles. Some rule of divisibility allows one.
_LARGE_SIZES = (1031, 1030, 1028, 1032, 1040, 1056, 1088, 1152, 1024, 263, 264, 256)


class Case(NamedTuple):
    # What is special about it.
    label: str
    request: Request


class Drawer:
    """Finds one call that the op takes, and then turns one knob at a time."""

    def __init__(self, site: Site, outline: Outline, blank: Request) -> None:
        """`blank` says where the calls are to run."""
        self._site, self._outline, self._blank = site, outline, blank
        self._load = partial(load_function, site.load())
        self._samples = {each.name: each for each in site.samples}
        self._knobs = knobs_of(outline, self._samples)
        self._sizes = [each for each in self._knobs if each.kind in ("size", "group")]
        self._refusal = ""

    def cases(self) -> list[Case]:
        """The first is dense, and has round sizes."""
        start = {knob: values.usual[0] for knob, values in self._knobs.items()}
        if (base := self._mended(start, fixed=None, draws=_MOST_DRAWS)) is None:
            raise OpgenError(
                f"no call was found that it takes; the first was refused: {self._refusal}"
            )
        found = [*self._thorough(base)]
        for knob, values in self._knobs.items():
            others = (each for each in values.usual if each != base[knob])
            for value in () if knob.kind == "size" else others:
                if other := self._mended(
                    {**base, knob: value}, knob, _MOST_DRAWS // 20
                ):
                    is_dtype = knob.kind == "dtype"
                    found += self._thorough(other) if is_dtype else self._brief(other)
        distinct = {repr(each.request): each for each in reversed(found)}
        return [each for each in found if distinct[repr(each.request)] is each]

    def _brief(self, setting: Setting, one_by_one: bool = False) -> Iterator[Case]:
        for label, sized in ("round sizes", setting), ("odd sizes", self._odd(setting)):
            subject = self._subject(sized)
            assert subject
            dense = subject.request._replace(tensors=subject.signature.tensors)
            yield Case(label, dense)
            names = [*dense.tensors]
            unsafe = {*subject.fresh, *subject.mutated, *self._samples}
            may_repeat = [each for each in names if each not in unsafe]
            # PyTorch has no negative strides.
            may_reverse = subject.holder == "numpy" and not subject.op.python
            # One tensor that the kernel refuses would hide what it does with the others.
            for some in [names, *([each] for each in names if one_by_one)]:
                for how, request in rearranged(dense, some, may_repeat, may_reverse):
                    yield Case(f"{label}, {how}", request)

    def _thorough(self, setting: Setting) -> Iterator[Case]:
        yield from self._brief(setting, one_by_one=True)
        odd = ones = self._odd(setting)
        extremes = []
        for knob in self._sizes:
            ones = self._turned(ones, knob, [1, 2])
            extremes.append(("large", self._turned(odd, knob, _LARGE_SIZES)))
            extremes.append(("large", self._turned(setting, knob, _LARGE_SIZES[4:])))
            # An attribute of 0 makes no tensor empty in the usual way, but is a bad call.
            if all(knob.name != each.name for each in self._outline.arguments):
                extremes.append(("empty", self._turned(setting, knob, [0])))
        for label, each in [("smallest", ones), *extremes]:
            if subject := self._subject(each):
                yield Case(
                    label, subject.request._replace(tensors=subject.signature.tensors)
                )

    def _odd(self, setting: Setting) -> Setting:
        """Each size moves by the least step that is allowed, and no two by the same."""
        start = setting
        for index, knob in enumerate(self._sizes):
            size = _last(setting[knob])
            steps = (2 * index + 1, 1, 2, 4, 8, 16, 32, size)
            near = [size + sign * step for step in steps for sign in (1, -1)]
            if setting[knob] == start[knob] != ():
                setting = self._turned(setting, knob, [n for n in near if n > 0])
        return setting

    def _turned(self, setting: Setting, knob: Knob, sizes: Sequence[int]) -> Setting:
        """With the first of the sizes that the op takes, if it takes any.

        A size that cannot move alone may move with its equals, as a square's sides do.
        """
        equals = [k for k in self._sizes if _last(setting[k]) == _last(setting[knob])]

        def moved(knobs: Sequence[Knob], size: int) -> Setting:
            new = {
                k: (*setting[k][:-1], size) if k.kind == "group" else size
                for k in knobs
            }
            return {**setting, **new}

        tries = (moved(knobs, size) for knobs in ([knob], equals) for size in sizes)
        return next(filter(self._subject, tries), setting)

    def _mended(self, start: Setting, fixed: Knob | None, draws: int) -> Setting | None:
        """A setting that the op takes, with as few changes as are quickly found."""
        free = {knob: each for knob, each in self._knobs.items() if knob != fixed}
        return next(filter(self._subject, settings_near(start, free, draws)), None)

    def _subject(self, setting: Setting) -> Subject | None:
        """`None` if the op does not take the call, or its `sample` cannot be met."""
        draft = Draft(self._outline, self._samples, setting, self._load)
        try:
            request = self._blank._replace(
                tensors=draft.tensors(), attributes=draft.attributes()
            )
            subject = Subject(self._site, request)
            layouts = chain(*subject.layouts.values())
            if any(math.prod(each.shape) > _MOST_ELEMENTS for each in layouts):
                raise ValueError("its tensors would be too large")
            if next(iter(subject.candidates()), None) is None:
                raise ValueError("no variant suits it")
            if self._samples:
                draw_inputs(subject)
        except (*EVALUATION_ERRORS, SampleError) as error:
            self._refusal = self._refusal or str(error)
            return None
        return subject


def _last(sizes: int | tuple[int, ...]) -> int:
    """Of a starred dimension, the axis that is turned."""
    return sizes if isinstance(sizes, int) else sizes[-1] if sizes else 1
