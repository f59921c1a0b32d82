import random

import pytest

from opgen.tune.race import Race, choose


def run(times, incumbent, seed=0, noise=0.03, fails_after=None, exhaustive=False):
    """Races runners of known speed on a machine with jitter and slow spells."""
    rng, turns = random.Random(seed), []

    def turn(runner):
        turns.append(runner)
        if turns.count(runner) > (fails_after or {}).get(runner, 1000):
            return None
        spell = 2 if rng.random() < 0.1 else 1
        return times[runner] * (1 + rng.expovariate(1 / noise)) * spell

    race = Race(turn, exhaustive=exhaustive)
    runners = range(len(times))
    for runner in runners:
        race.take_turn(runner)
    return race.run(runners, incumbent), turns


def test_a_race_finds_a_near_best_runner_in_a_fraction_of_the_turns():
    near = 0
    for seed in range(100):
        rng = random.Random(seed)
        times = [2, *(rng.uniform(1, 3) for _ in range(30))]
        result, turns = run(times, 0, seed)
        near += times[result.winner] <= 1.05 * min(times)
        assert len(turns) < len(run(times, 0, seed, exhaustive=True)[1]) / 4
    assert near >= 85


def test_noise_alone_seldom_displaces_the_default():
    winners = [run([1] * 20, 0, seed, noise=0.1)[0].winner for seed in range(200)]
    assert winners.count(0) >= 192


def test_a_runner_that_fails_late_costs_only_itself():
    for turns in range(1, 9):
        result, _ = run([4, 1, 2], 0, fails_after={1: turns})
        assert result.winner == 2


def test_without_a_working_default_the_fastest_wins():
    result, _ = run([1, 3, 2], 0, fails_after={0: 0})
    assert (result.winner, result.incumbent_seconds) == (2, None)


def test_a_race_that_all_fail_has_no_result():
    assert run([1], 0, fails_after={0: 0})[0] is None


@pytest.mark.parametrize(("plain", "winner"), [(1.09, "plain"), (1.11, "padded")])
@pytest.mark.parametrize("default", ["plain", "padded"])
def test_padding_wins_only_if_the_plain_form_takes_a_tenth_longer(
    plain, winner, default
):
    race = Race({"plain": plain, "padded": 1.0}.get)
    for runner in "plain", "padded":
        race.take_turn(runner)
    assert choose(race, ["plain"], ["padded"], default).winner == winner
