"""Test programs in C++, for this machine or for another processor."""

import shutil
import subprocess
from pathlib import Path

import pytest

from opgen.runtime.native import Compilation, build

ARM = "armv8-a"
_ARM_COMPILER, _ARM_EMULATOR = "aarch64-linux-gnu-g++", "qemu-aarch64"


class Program:
    """The file `source`, with `text` after it, built for an `-march` value."""

    def __init__(self, source: Path, text="", flags=(), target=None):
        self._runner = []
        with pytest.MonkeyPatch.context() as patch:
            if target == ARM:
                if not (shutil.which(_ARM_COMPILER) and shutil.which(_ARM_EMULATOR)):
                    pytest.skip(f"needs {_ARM_COMPILER} and {_ARM_EMULATOR}")
                patch.setenv("CXX", _ARM_COMPILER)
                self._runner, flags = [_ARM_EMULATOR], (*flags, "-static")
            unit = Compilation(
                source.stem,
                "cpu",
                f'#include "{source.name}"\n{text}',
                (source.parent,),
                ("-Wall", "-Wextra", "-Werror", *flags),
                target,
                executable=True,
            )
            self._path = build(unit, quiet=True)

    def __call__(self, *arguments, data=b""):
        """What it writes, given `data` to read. It must succeed."""
        command = [*self._runner, self._path, *arguments]
        done = subprocess.run(command, input=data, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout
