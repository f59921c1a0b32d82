from pathlib import Path

import pytest

from tests.support.emulator import run_emulated


def run(sanitizer, case):
    folder = Path(__file__).parent
    return run_emulated(
        '#include "kernels.cu"', sanitizer, case, include_dirs=(folder,)
    )


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_right_kernels_give_right_results_and_no_report(sanitizer):
    done = run(sanitizer, "right")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("sanitizer", "fault", "report", "culprit"),
    [
        ("address", "overrun", "heap-buffer-overflow", "void fill("),
        ("address", "static_overrun", "use-after-poison", "(+tile)[at]"),
        ("address", "dynamic_overrun", "use-after-poison", "row[i] = x["),
        ("address", "misaligned", "misaligned address", "void load_wide("),
        ("thread", "missing_barrier", "data race", "= row[n - 1 - i]"),
        ("thread", "race_between_blocks", "data race", "void count("),
    ],
)
def test_a_planted_fault_is_reported_at_its_line(sanitizer, fault, report, culprit):
    source = Path(__file__).with_name("kernels.cu").read_text()
    line = source.count("\n", 0, source.index(culprit)) + 1
    done = run(sanitizer, fault)
    assert done.returncode != 0
    assert report in done.stderr
    assert f"kernels.cu:{line}" in done.stderr


def test_a_deadlock_is_an_error_and_not_a_hang():
    done = run("address", "deadlock")
    assert done.returncode != 0
    assert "deadlock in block (0, 0, 0): thread (0, 0, 0)" in done.stderr
