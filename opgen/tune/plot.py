"""`--plot`: time by variant, and by shape."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from opgen.errors import OpgenError, UsageError
from opgen.runtime.native.toolchain import install_extra
from opgen.tune.contest import Outcome

_FORMATS = (".png", ".svg", ".pdf")
# More rows than this cannot be read; the fastest variants and slowest calls are kept.
_MOST_ROWS = 60


def check(path: Path) -> None:
    """Refuses, before any time is spent, a plot that could not be drawn."""
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(f"--plot writes {', '.join(_FORMATS)}, not {path.name!r}")
    if not find_spec("matplotlib"):
        raise OpgenError(f"--plot needs Matplotlib: {install_extra('plot')}")


def draw(outcomes: Sequence[Outcome], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    tuned = [(each, each.entry) for each in outcomes if each.entry]
    tuned = sorted(tuned, key=lambda pair: -pair[1].microseconds)[:_MOST_ROWS]
    times = [
        {name: seconds * 1e6 for name, seconds in each.seconds.items()}
        or {each.winner: entry.microseconds}
        for each, entry in tuned
    ]
    ranked = sorted(
        (t / min(by.values()), name) for by in times for name, t in by.items()
    )
    variants = [*dict.fromkeys(name for _, name in ranked)][:_MOST_ROWS]
    labels = [f"{number}. {each.call}" for number, (each, _) in enumerate(tuned, 1)]

    # A `$` in a variant's name is text, not mathematics.
    with rc_context({"text.parse_math": False, "axes.formatter.use_mathtext": False}):
        heights = [len(variants) + 4, len(labels) + 4]
        figure = Figure(figsize=(9, 0.25 * sum(heights) + 1))
        by_variant, by_shape = figure.subplots(2, height_ratios=heights)
        figure.subplots_adjust(hspace=8 / sum(heights) + 0.1)
        for number, by_name in enumerate(times, 1):
            _dots(
                by_variant, [by_name.get(name) for name in variants], f"call {number}"
            )
        _finish(by_variant, "Time by variant", variants)
        _dots(by_shape, [entry.default_microseconds for _, entry in tuned], "default")
        _dots(by_shape, [entry.microseconds for _, entry in tuned], "best", marker="x")
        _finish(by_shape, "Time by shape", labels)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, bbox_inches="tight")


def _dots(axes: Any, times: list[float | None], label: str, marker: str = "o") -> None:
    axes.plot(times, range(len(times)), marker, label=label)


def _finish(axes: Any, title: str, rows: list[str]) -> None:
    axes.set(title=title, xlabel="microseconds", xscale="log", ylim=(len(rows), -1))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.set_yticks(range(len(rows)), rows)
    axes.grid(alpha=0.3, which="both")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
