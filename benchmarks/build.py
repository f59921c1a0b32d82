"""Whole-process times of `opgen build` on PaddlePaddle's ops, and of other commands.

The yardstick Y is a Python process that only loads the same file with `yaml.safe_load`.
Set OPGEN_CORPORA to a folder that holds paddle/ops.yaml.
"""

import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.timing import best_seconds, print_table
from opgen.resources import STARTER_SPEC

YARDSTICK = "import yaml; yaml.safe_load(open('paddle.yaml'))"
TIMED_IMPORT = (
    "import time; start = time.perf_counter(); import generated; "
    "print(time.perf_counter() - start)"
)


def python(*words: str) -> float:
    """Runs to the end, and returns the peak memory in megabytes."""
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *words], stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"failed: python {' '.join(words)}")
    return usage.ru_maxrss / 1024


def opgen(*words: str) -> Callable[[], float]:
    return lambda: python("-m", "opgen", *words)


def cold_build(spec: str, empty_cache: bool) -> Callable[[], float]:
    """Each run writes to a new folder."""
    numbers = itertools.count()

    def run() -> float:
        if empty_cache:
            shutil.rmtree("cold-cache", ignore_errors=True)
        os.environ["OPGEN_CACHE_DIR"] = "cold-cache" if empty_cache else "cache"
        try:
            folder = f"{spec}-{empty_cache}-{next(numbers)}/generated"
            return opgen("build", spec, "-o", folder)()
        finally:
            os.environ["OPGEN_CACHE_DIR"] = "cache"

    return run


def edited_build(text: str) -> Callable[[], float]:
    """Each run follows an edit of one op."""
    numbers = itertools.count()

    def run() -> float:
        entry = f"- op: edited\n  args: (Tensor x, int n={next(numbers)})\n"
        Path("edited.yaml").write_text(f"{text}\n{entry}  output: Tensor\n")
        return opgen("build", "edited.yaml", "-o", "edited")()

    return run


def multiplied(text: str, times: int) -> str:
    """The same entries again and again, under other names."""
    name = re.compile(r"^(- op\s*:\s*)", re.MULTILINE)
    return "\n".join(name.sub(rf"\1copy{index}_", text) for index in range(times))


def time_builds(text: str) -> None:
    Path("paddle.yaml").write_text(text)
    Path("tenfold.yaml").write_text(multiplied(text, 10))
    Path("schemas.txt").write_text("relu(Tensor x) -> Tensor\n")
    shutil.copy(STARTER_SPEC, "standard.yaml")
    commands = {
        "Y": lambda: python("-c", YARDSTICK),
        "`build`, empty cache folder": cold_build("paddle.yaml", True),
        "`build`, new output folder": cold_build("paddle.yaml", False),
        "`build`, one op edited": edited_build(text),
        "`build`, unchanged": opgen("build", "paddle.yaml"),
        "`build --check`, unchanged": opgen("build", "paddle.yaml", "--check"),
        "`build`, ten times the ops, empty cache": cold_build("tenfold.yaml", True),
        "`build`, the standard ops, empty cache": cold_build("standard.yaml", True),
        "`check`": opgen("check", "paddle.yaml"),
        "`fmt`": opgen("fmt", "edited.yaml"),
        "`show`, one op": opgen("show", "paddle.yaml", "abs"),
        "`import`, one schema": opgen("import", "schemas.txt"),
        "`schema`": opgen("schema"),
        "`variants`, of `gemm`": opgen("variants", "standard.yaml", "gemm"),
        "`compile --list`, of `gemm`": opgen(
            "compile", "standard.yaml", "gemm", "--list", "-o", "listed"
        ),
        "`init`": opgen("init", "starter"),
        "`doctor`": opgen("doctor"),
        "`cache`": opgen("cache"),
        "`--version`": opgen("--version"),
    }
    seconds = best_seconds(commands, rounds=3)
    print_table(
        ["Command", "ms", "Y", "Peak MB"],
        (
            [name, f"{each * 1e3:.0f}", f"{each / seconds['Y']:.2f}", f"{peak:.0f}"]
            for name, each in seconds.items()
            for peak in [commands[name]()]
        ),
    )


def time_import() -> None:
    argv = [sys.executable, "-c", TIMED_IMPORT]
    first, *later = (float(subprocess.check_output(argv)) * 1e3 for _ in range(6))
    print(
        f"\nImporting the package: {min(later):.0f} ms; {first:.0f} ms the first time"
    )


def main() -> None:
    text = Path(os.environ["OPGEN_CORPORA"], "paddle", "ops.yaml").read_text()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["OPGEN_CACHE_DIR"] = "cache"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        time_builds(text)
        time_import()


if __name__ == "__main__":
    main()
