"""Finds sizes with which an op takes a form of call. No tensor gets any data."""

from collections.abc import Iterable, Iterator
from functools import partial

from opgen.deploy.ordinary import leading
from opgen.expr import nodes
from opgen.expr.evaluate import EVALUATION_ERRORS
from opgen.runtime.call import Call
from opgen.runtime.functions import load_function
from opgen.runtime.op import Op
from opgen.runtime.tuning.encoding import decode
from opgen.semantics.model import Analysis
from opgen.semantics.patterns import WILDCARD
from opgen.trial.drafts import Draft
from opgen.trial.knobs import Setting, knobs_of, settings_near
from opgen.trial.outline import Outline

_SIZE = 4096
# A large call and a skinny one, which may have other default variants.
_ROWS = (4096, 16)
_DRAWS = 500


class Sizer:
    def __init__(self, op: Op, analysis: Analysis, outline: Outline) -> None:
        self._op, self._outline, self._knobs = op, outline, knobs_of(outline, {})
        # The dimension before the last of the first tensor.
        shapes = (outline.shapes[name].usual[0] for name in leading(analysis)[:1])
        axes = (axis for shape in shapes for axis in nodes.children(shape)[-2:-1])
        rows = next((name for axis in axes for name in nodes.names(axis)), None)
        self._usual = [self._sized(rows, count) for count in _ROWS]
        # The sizes that served the last form are the likeliest to serve the next.
        self._proven: list[Setting] = []
        self._hopeless: list[Setting] = []

    def calls(self, form: Setting) -> list[Call]:
        """None at all, if the op takes no call of this form."""
        shapes = {k: each for k, each in self._knobs.items() if k.kind == "form"}
        try:
            found = [
                self._first(form, settings_near(s, shapes, 0)) for s in self._usual
            ]
            if not any(found):
                found = [self._first(form, self._others(form))]
        except TypeError:
            return []
        return [each for each in found if each]

    def _sized(self, rows: str | None, count: int) -> Setting:
        setting = {knob: each.usual[0] for knob, each in self._knobs.items()}
        for knob in setting:
            size = count if knob.name == rows else _SIZE
            if knob.kind == "size":
                setting[knob] = size
            elif knob.kind == "group":
                setting[knob] = () if knob.name == WILDCARD != rows else (size,)
        return setting

    def _others(self, form: Setting) -> Iterator[Setting]:
        """A search that failed is not made again for a form that differs only in dtypes."""
        yield from self._proven
        modes = {knob: value for knob, value in form.items() if knob.kind != "dtype"}
        if modes not in self._hopeless:
            free = {k: each for k, each in self._knobs.items() if k not in form}
            yield from settings_near(self._usual[0], free, _DRAWS)
            self._hopeless.append(modes)

    def _first(self, form: Setting, settings: Iterable[Setting]) -> Call | None:
        """Raises `TypeError` if the op refuses the form, whatever its sizes."""
        load = partial(load_function, self._op)
        for setting in settings:
            draft = Draft(self._outline, {}, {**setting, **form}, load)
            try:
                arguments = draft.metas() | draft.attributes()
            except EVALUATION_ERRORS:
                continue
            try:
                call = decode(self._op, {}, arguments)
            except ValueError:
                continue
            self._proven = [setting]
            return call
        return None
