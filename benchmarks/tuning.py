"""The tuner: its choice against an exhaustive search's, two workers, and a look-up."""

import gc
import shutil
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import opgen
from benchmarks.machine import run_tables
from benchmarks.timing import best_seconds, print_table
from opgen.building import build
from opgen.deploy.plan import load_package
from opgen.runtime.arrays import library_named
from opgen.runtime.execution import Execution
from opgen.runtime.kernels import Route
from opgen.runtime.op import Op
from opgen.runtime.plans import Device
from opgen.runtime.tuning.calls import Layout
from opgen.space import Variant
from opgen.trial.subject import Request, name_of
from opgen.tune.contest import Outcome, Rules
from opgen.tune.sweep import Sweep
from tests.support.cluster import cluster

SPEC = Path(__file__).parents[1] / "ops.yaml"
# M, N and K. None is among those of benchmarks/gemm.py, which chose the default.
SHAPES = [
    (3, 1536, 640),
    (24, 896, 1792),
    (56, 2304, 320),
    (100, 100, 3000),
    (196, 768, 192),
    (300, 40, 1200),
    (333, 555, 777),
    (640, 1280, 96),
    (720, 720, 720),
    (1500, 384, 384),
]


@contextmanager
def project() -> Iterator[Path]:
    """A copy of the standard spec, with no tuning beside it."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copy(SPEC, folder))


def tune(
    spec: Path,
    shapes: Sequence[tuple[int, int, int]],
    exhaustive: bool = False,
    scheduler: str | None = None,
    dtypes: Sequence[str] = ("float32",),
) -> tuple[list[Outcome], float]:
    """Each shape's outcome for `linear`, and the seconds that the whole sweep took."""
    sizes = [{"x": (m, k), "weight": (n, k)} for m, n, k in shapes]
    requests = [
        Request("linear", {n: Layout.of(dtype, s) for n, s in each.items()}, {}, "cpu")
        for dtype in dtypes
        for each in sizes
    ]
    rules = Rules(exhaustive=exhaustive, resume=False)
    start = time.perf_counter()
    outcomes = [*Sweep(opgen.load(spec), "generated", rules, scheduler).run(requests)]
    seconds = time.perf_counter() - start
    tuned = [each for each in outcomes if isinstance(each, Outcome) and each.entry]
    assert len(tuned) == len(requests), outcomes
    return tuned, seconds


def linear_of(spec: Path, name: str) -> Op:
    return load_package(build([spec], spec.parent / name).folder).op("linear")


def launcher(
    op: Op, arrays: Sequence[np.ndarray], variant: Variant
) -> Callable[[], object]:
    *inputs, out = arrays
    call, route = op.bind(*inputs), Route("cpu")
    execution = Execution(
        call, library_named("numpy"), Device("cpu"), route, {"out": out}
    )
    execution.run([variant])
    return execution.launcher(op.backend("cpu").choose(call, route, variant))


def search() -> None:
    """The three choices are timed afresh, so that no search is judged by its own luck."""
    with project() as spec:
        op = linear_of(spec, "untuned")
        tune(spec, [(8, 8, 8)])  # Compiling, which both searches need, is left out.
        quick, quick_seconds = tune(spec, SHAPES)
        full, full_seconds = tune(spec, SHAPES, exhaustive=True)
        rows, rng = [], np.random.default_rng(0)
        for (m, n, k), ours, theirs in zip(SHAPES, quick, full, strict=True):
            arrays = [rng.random(each, np.float32) for each in ((m, k), (n, k), (m, n))]
            legal = op.backend("cpu").candidates(op.bind(*arrays[:2]), Route("cpu"))
            variants = {name_of(each): each for each in legal}
            fastest = min(theirs.seconds, key=theirs.seconds.__getitem__)
            names = ours.names[0], ours.winner, fastest
            times = best_seconds(
                {each: launcher(op, arrays, variants[each]) for each in names},
                rounds=15,
            )
            plain, tuned, best = map(times.__getitem__, names)
            ratios = f"{tuned / plain:.3f}", f"{tuned / best:.3f}"
            rows.append((f"{m} x {n} x {k}", f"{plain * 1e6:.0f}", *ratios))
    print_table(
        ("M x N x K", "Default, us", "Tuned / default", "Tuned / exhaustive"), rows
    )
    share = quick_seconds / full_seconds
    print(
        f"\nTuned in {quick_seconds:.1f} s, {share:.2f} of the exhaustive {full_seconds:.1f} s"
    )


def workers() -> None:
    """36 compiles, from empty caches, and two small contests."""
    seconds, dtypes = {}, ("float32", "float64")
    for count in 1, 2:
        with project() as spec, cluster(spec.parent / "cluster", count) as (address, _):
            seconds[count] = tune(
                spec, [(64, 64, 64)], scheduler=address, dtypes=dtypes
            )[1]
    rows = [
        (n, f"{each:.1f}", f"{seconds[1] / each:.2f}") for n, each in seconds.items()
    ]
    print_table(("Workers", "Seconds", "Speed"), rows)


def lookup() -> None:
    x, weight = np.ones((8192, 4), np.float32), np.ones((4, 4), np.float32)
    with project() as spec:
        untuned = linear_of(spec, "untuned").binding
        tune(spec, [(4, 4, 4), (64, 4, 4), (1024, 4, 4)])
        tuned = linear_of(spec, "tuned").binding
        exact, near = x[:4], x[:5]
        times = best_seconds(
            {
                "untuned, 4 rows": lambda: untuned(exact, weight),
                "its own entry": lambda: tuned(exact, weight),
                "untuned, 5 rows": lambda: untuned(near, weight),
                "the nearest entry": lambda: tuned(near, weight),
            },
            rounds=50,
        )
        print_table(
            ("Repeated call", "ns"), [(n, round(s * 1e9)) for n, s in times.items()]
        )

        rows = []
        tracemalloc.start()
        for count in range(1, 8193):
            tuned(x[:count], weight)
            if count in (1024, 2048, 8192):
                gc.collect()
                rows.append((count, round(tracemalloc.get_traced_memory()[0] / 1024)))
        tracemalloc.stop()
        print()
        print_table(("Distinct shapes", "KiB kept"), rows)


if __name__ == "__main__":
    run_tables({"search": search, "workers": workers, "lookup": lookup}, threads=1)
