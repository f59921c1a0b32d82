import ctypes
import os
import re
from functools import partial

import pytest

from opgen.trial.sandbox import DiedError, HungError, sandbox


def test_a_guest_keeps_its_state_until_it_dies():
    with sandbox(list) as box:
        box.run(5, list.append, 1)
        assert box.run(5, len) == 1
        with pytest.raises(IndexError):
            box.run(5, list.pop, 7)
        assert box.run(5, len) == 1
        box.reset()
        assert box.run(5, len) == 0


def test_a_crash_is_reported_and_costs_only_that_call():
    with sandbox(int) as box:
        with pytest.raises(DiedError, match="crashed: Segmentation fault"):
            box.run(5, ctypes.string_at)
        with pytest.raises(DiedError, match="exit status 0"):
            box.run(5, os._exit)
        assert box.run(5, str) == "0"


def test_a_hang_in_native_code_is_cut_off():
    with sandbox(partial(re.compile, "(a|aa)+b")) as box:
        with pytest.raises(HungError, match=r"0\.2 s"):
            box.run(0.2, re.Pattern.match, "a" * 200)
        assert box.run(5, re.Pattern.findall, "ab") == ["a"]


def test_a_guest_sees_the_environment_as_it_is_now(monkeypatch):
    for value in "12":
        monkeypatch.setenv("OPGEN_NUM_THREADS", value)
        with sandbox(partial(os.getenv, "OPGEN_NUM_THREADS")) as box:
            assert box.run(5, str) == value
