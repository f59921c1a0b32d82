"""Checking and formatting Paddle's ops as whole processes, against a plain YAML load.

Set OPGEN_CORPORA to a folder that holds `paddle/ops.yaml`.
"""

import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import best_seconds, print_table

YARDSTICK = "import sys, yaml; yaml.safe_load(open(sys.argv[1]))"


def python(*words: object) -> partial[object]:
    command = [sys.executable, *map(str, words)]
    return partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    original = Path(os.environ["OPGEN_CORPORA"], "paddle", "ops.yaml")
    text = original.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        single, tenfold = Path(folder, "single.yaml"), Path(folder, "tenfold.yaml")
        single.write_text(text, encoding="utf-8")
        copies = (re.sub(r"(?m)^- op *: *", f"- op: v{i}_", text) for i in range(10))
        tenfold.write_text("\n".join(copies), encoding="utf-8")
        seconds = best_seconds(
            {
                "`yaml.safe_load`, 470 ops": python("-c", YARDSTICK, original),
                "`opgen check`, 470 ops": python("-m", "opgen", "check", original),
                "`opgen check`, 4,700 ops": python("-m", "opgen", "check", tenfold),
                "`opgen fmt`, 470 ops": python("-m", "opgen", "fmt", single),
            },
            rounds=4,
        )
    yardstick = next(iter(seconds.values()))
    print_table(
        ("Process", "Seconds", "Times the first"),
        ((name, f"{t:.3f}", f"{t / yardstick:.2f}") for name, t in seconds.items()),
    )


if __name__ == "__main__":
    main()
