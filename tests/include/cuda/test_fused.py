"""The CUDA cores of `compute`, against one element at a time."""

from pathlib import Path

import pytest

from tests.support.emulator import run_emulated

TEXT, FOLDER = '#include "fused.cu"', Path(__file__).parent


@pytest.mark.parametrize(
    ("sanitizer", "checks", "rounds"),
    [
        ("address", "random", 150),
        ("address", "rare", 12),
        ("address", "split", 50),
        ("thread", "random", 8),
        ("thread", "rare", 2),
    ],
)
def test_the_cores_are_right_and_safe_under_the_emulator(sanitizer, checks, rounds):
    done = run_emulated(TEXT, sanitizer, checks, rounds, include_dirs=(FOLDER,))
    assert (done.stderr, done.stdout) == ("", f"{rounds} rounds agree\n")
