"""Builds and runs CUDA programs under the emulator."""

import os
import subprocess

from opgen.runtime.native import EMULATE, Compilation, build
from opgen.runtime.sanitizers import SANITIZERS


def run_emulated(text, sanitizer, *arguments, include_dirs=()):
    """Runs a `.cu` program that has a `main`. `sanitizer` names one of `SANITIZERS`."""
    chosen = SANITIZERS[sanitizer]
    program = Compilation(
        "emulated",
        "cuda",
        text,
        include_dirs,
        chosen.flags,
        target=EMULATE,
        executable=True,
    )
    return subprocess.run(
        [build(program), *map(str, arguments)],
        env=os.environ | chosen.options,
        capture_output=True,
        text=True,
    )
