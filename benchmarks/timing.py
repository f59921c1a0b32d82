"""The one way that every benchmark measures and reports."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence


def best_seconds(
    contenders: Mapping[str, Callable[[], object]],
    rounds: int = 7,
    turn: float = 0.02,
    rest: float = 0.0,
) -> dict[str, float]:
    """Each contender's best time for one call.

    They take turns of about `turn` seconds, so that a slow spell of the machine falls
    on all alike. `rest` lets the last one's spinning threads go to sleep first.
    """
    repeats = {name: _calls_in(turn, call) for name, call in contenders.items()}
    best = dict.fromkeys(contenders, math.inf)
    for _ in range(rounds):
        for name, call in contenders.items():
            time.sleep(rest)
            call()
            best[name] = min(best[name], _seconds_each(call, repeats[name]))
    return best


def _calls_in(seconds: float, call: Callable[[], object]) -> int:
    call()  # The first call may compile.
    count = 1
    while (each := _seconds_each(call, count)) * count < seconds / 10:
        count *= 4
    return max(1, round(seconds / each))


def _seconds_each(call: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints Markdown, as the docs hold it."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
