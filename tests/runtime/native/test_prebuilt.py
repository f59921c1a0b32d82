import os
import platform
import shutil
from dataclasses import replace

import pytest

from opgen.runtime.native import ToolchainError, load, prebuilt, targets
from tests.support.units import answering

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="x86 targets")

# The flags that Linux shows, as the x86-64 psABI defines the levels.
V2 = {"sse", "sse2", "pni", "ssse3", "sse41", "sse42", "popcnt"}
V3 = V2 | {"avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "abm", "movbe"}
V4 = V3 | {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"}


@pytest.fixture
def unit(tmp_path):
    return answering(tmp_path / "package")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "prebuilt"


def pretend_processor(monkeypatch, extensions):
    monkeypatch.setattr(targets, "host_extensions", lambda: frozenset(extensions))


def test_a_moved_binary_loads_with_no_compiler(unit, folder, tmp_path, monkeypatch):
    prebuilt.store(unit, folder)
    moved = shutil.move(unit.include_dirs[0], tmp_path / "moved")
    monkeypatch.setenv("CXX", "none")
    assert load(replace(unit, include_dirs=(moved,)), folder)() == 42


def test_a_stale_binary_is_never_loaded(unit, folder, monkeypatch):
    prebuilt.store(unit, folder)
    answering(unit.include_dirs[0], 43)
    assert load(unit, folder)() == 43
    monkeypatch.setenv("CXX", "none")
    with pytest.raises(ToolchainError, match="`opgen compile` can add"):
        load(unit, folder)


def test_a_binary_that_was_cut_short_is_passed_over(unit, folder):
    os.truncate(prebuilt.store(unit, folder).binary, 5000)
    assert load(unit, folder)() == 42


@pytest.mark.parametrize(
    ("extensions", "chosen"),
    [
        (V4, "x86-64-v4"),
        (V4 - {"avx512vl"}, "x86-64-v3"),
        (V3 - {"f16c"}, "x86-64-v2"),
        (V2 - {"popcnt"}, None),
    ],
)
def test_the_best_binary_that_the_processor_can_run_is_chosen(
    unit, folder, monkeypatch, extensions, chosen
):
    for level in (2, 3, 4):
        prebuilt.store(replace(unit, target=f"x86-64-v{level}"), folder)
    pretend_processor(monkeypatch, extensions)
    entry = prebuilt.find(unit, folder)
    assert (entry and entry.record.target) == chosen


def test_extensions_that_flags_turn_on_are_required_too(unit, folder, monkeypatch):
    unit = replace(unit, flags=("-mavx512f",))
    prebuilt.store(replace(unit, target="x86-64-v2"), folder)
    pretend_processor(monkeypatch, V3)
    assert prebuilt.find(unit, folder) is None


def test_a_native_binary_is_not_loaded_on_a_lesser_processor(unit, folder, monkeypatch):
    prebuilt.store(unit, folder)
    assert prebuilt.find(unit, folder)
    pretend_processor(monkeypatch, {"sse", "sse2"})
    assert prebuilt.find(unit, folder) is None


@pytest.mark.parametrize(
    ("built_for", "gpu", "runs"),
    [
        ("sm_80", "sm_89", True),
        ("sm_89", "sm_86", False),
        ("sm_80", "sm_90a", False),
        ("sm_90", "sm_90a", True),
        ("sm_100a", "sm_103", False),
        ("sm_100f", "sm_103", True),
        ("sm_100", "sm_120", False),
    ],
)
def test_machine_code_runs_on_later_gpus_of_its_generation(built_for, gpu, runs):
    assert targets.runs_on_gpu(built_for, gpu) is runs
