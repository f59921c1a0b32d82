"""What `make gpu` runs. Each part ends within ten minutes, and leaves a log."""

import argparse
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.timing import print_table

LIMIT_SECONDS = 540
# Every worker holds a CUDA context, and a tensor-core compile takes 4 GB.
PYTEST = ("pytest", "-q", "--numprocesses=auto", "--maxprocesses=12", "--tb=short")
PARTS = {
    "ops": (*PYTEST, "-m", "on_device", "--ignore=tests/gpu"),
    "hardware": (*PYTEST, "tests/gpu", "--ignore=tests/gpu/test_sanitizers.py"),
    "sanitizers": (*PYTEST, "tests/gpu/test_sanitizers.py"),
    "cast-speed": ("benchmarks.casts_cuda",),
    "gemm-speed": ("benchmarks.gemm_cuda",),
}


def run(name: str, log: Path) -> tuple[str, str]:
    """The verdict on a part, and all that it printed."""
    with log.open("w") as file:
        process = subprocess.Popen(
            [sys.executable, "-u", "-m", *PARTS[name]],
            env=os.environ | {"OPGEN_TEST_DEVICE": "cuda"},
            stdout=file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        verdict = "FAILED" if process.wait(LIMIT_SECONDS) else "passed"
    except subprocess.TimeoutExpired:
        verdict = "OUT OF TIME"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    return verdict, log.read_text(errors="replace")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    parser.add_argument("--logs", type=Path, default=Path("build/gpu"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"{min(unknown)} is none of {', '.join(PARTS)}")
    arguments.logs.mkdir(parents=True, exist_ok=True)

    rows = []
    for name in arguments.parts or PARTS:
        start = time.monotonic()
        verdict, output = run(name, arguments.logs / f"{name}.log")
        lines = output.strip().splitlines() or [""]
        is_test = PARTS[name][0] == "pytest"
        if verdict != "passed":
            print(*lines[-20:], "", sep="\n")
        elif not is_test:
            print(*(each for each in lines if not each.startswith("opgen:")), sep="\n")
        summary = lines[-1].strip("= ") if is_test else ""
        rows.append((name, verdict, f"{time.monotonic() - start:.0f}", summary))
    print(f"\nThe logs are in {arguments.logs}.\n")
    print_table(("Part", "Result", "Seconds", "Tests"), rows)
    return any(verdict != "passed" for _, verdict, *_ in rows)


if __name__ == "__main__":
    sys.exit(main())
