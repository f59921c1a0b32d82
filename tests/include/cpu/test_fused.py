import platform
from pathlib import Path

import pytest

from tests.support.programs import ARM, Program

SOURCE = Path(__file__).with_name("fused.cc")
SANITIZED = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def test_the_cores_are_right_and_in_bounds_on_random_layouts(monkeypatch):
    monkeypatch.setenv("OPGEN_NUM_THREADS", "3")
    assert Program(SOURCE, flags=SANITIZED)("300") == b"300 rounds agree\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86 host")
@pytest.mark.parametrize("target", ["x86-64", "x86-64-v3", ARM])
def test_the_cores_are_right_at_other_vector_widths(target):
    assert Program(SOURCE, target=target)("60") == b"60 rounds agree\n"
