"""Finds the fastest of some variants, with few measurements of the slow ones."""

from collections.abc import Callable, Collection, Hashable, Sequence
from statistics import median, quantiles
from typing import Generic, NamedTuple, TypeVar

Runner = TypeVar("Runner", bound=Hashable)

# After each round, how many times slower than the leader a runner may be and go on.
# Noise only adds time, so a runner's best turn is its score.
_MARGINS = (1.5, 1.15, 1.08, 1.05, 1.03, 1.02)
# So many go on whatever their scores, since one slow turn proves little.
_KEPT = (6, 4, 3, 2, 2, 1)
_EXHAUSTIVE_ROUNDS = 20
_DUEL_ROUNDS = 9
# A gain below this is not worth leaving the default for, however steady.
_LEAST_GAIN = 1.02
# Padding costs memory too, so it must gain more.
_PADDING_GAIN = 1.1


class Result(NamedTuple, Generic[Runner]):
    winner: Runner
    seconds: float
    # The incumbent's time, taken in turns with the winner's.
    incumbent_seconds: float | None


class Race(Generic[Runner]):
    """`turn` times a runner briefly, or gives `None` if it has failed for good."""

    def __init__(
        self,
        turn: Callable[[Runner], float | None],
        is_late: Callable[[], bool] = lambda: False,
        exhaustive: bool = False,
    ) -> None:
        self._turn, self._is_late, self._exhaustive = turn, is_late, exhaustive
        # The best time of each runner that has not failed.
        self.scores: dict[Runner, float] = {}

    def run(
        self, runners: Collection[Runner], incumbent: Runner | None
    ) -> Result[Runner] | None:
        """The winner among those that have a score. The incumbent wins a close race."""
        field = self._ranked(runners)
        if self._exhaustive:
            for index in range(_EXHAUSTIVE_ROUNDS):
                self._round(field, index)
        else:
            for index, (margin, kept) in enumerate(zip(_MARGINS, _KEPT, strict=True)):
                if len(field := self._survivors(field, margin, kept)) > 1:
                    self._round(field, index)
        while ranked := self._ranked(runners):
            leader = ranked[0]
            if incumbent is None or incumbent not in ranked:
                return Result(leader, self.scores[leader], None)
            if (held := self.scores[incumbent]) <= _LEAST_GAIN * self.scores[leader]:
                return Result(incumbent, held, held)
            if result := self._duel(leader, incumbent):
                return result
        return None

    def take_turn(self, runner: Runner) -> float | None:
        seconds = self._turn(runner)
        if seconds is None:
            self.scores.pop(runner, None)
        else:
            self.scores[runner] = min(seconds, self.scores.get(runner, seconds))
        return seconds

    def _ranked(self, runners: Collection[Runner]) -> list[Runner]:
        return sorted(
            filter(self.scores.__contains__, runners), key=self.scores.__getitem__
        )

    def _survivors(self, field: list[Runner], margin: float, kept: int) -> list[Runner]:
        ranked = self._ranked(field)
        close = (r for r in ranked if self.scores[r] <= margin * self.scores[ranked[0]])
        # Where many are close, little is lost with the slower half of them.
        return ranked[: max(kept, min(sum(1 for _ in close), len(ranked) // 2))]

    def _round(self, field: Sequence[Runner], index: int) -> None:
        # Back and forth, so that a drift in the machine's speed favours nobody.
        for runner in field if index % 2 else reversed(field):
            if runner in self.scores and not self._is_late():
                self.take_turn(runner)

    def _duel(self, challenger: Runner, incumbent: Runner) -> Result[Runner] | None:
        """Decides on fresh turns, since a leader's score owes something to luck."""
        theirs: list[float] = []
        ours: list[float] = []
        turns = [(incumbent, theirs), (challenger, ours)]
        while len(ours) < (3 if self._is_late() else _DUEL_ROUNDS):
            for runner, times in turns:
                if (seconds := self.take_turn(runner)) is None:
                    return None
                times.append(seconds)
            turns.reverse()
        gains = [old / new for old, new in zip(theirs, ours, strict=True)]
        is_steady = quantiles(gains, n=4)[0] > 1
        if is_steady and min(median(gains), min(theirs) / min(ours)) > _LEAST_GAIN:
            return Result(challenger, min(ours), min(theirs))
        return Result(incumbent, min(theirs), min(theirs))


def choose(
    race: Race[Runner],
    plain: Collection[Runner],
    padded: Collection[Runner],
    default: Runner,
) -> Result[Runner] | None:
    """The best runner that takes the operands as they are, unless padding is far faster."""
    unpadded, copying = race.run(plain, default), race.run(padded, default)
    if unpadded and copying:
        pads = unpadded.seconds > _PADDING_GAIN * copying.seconds
        best = copying if pads else unpadded
        default_seconds = unpadded.incumbent_seconds or copying.incumbent_seconds
        return best._replace(incumbent_seconds=default_seconds)
    return unpadded or copying
