"""Tiny translation units, and compilers that can be watched, for toolchain tests."""

import shlex
import shutil
import subprocess
import sys

from opgen.runtime.native import Compilation

ANSWERING = """\
#include <tvm/ffi/c_api.h>
#include "answer.h"
extern "C" __attribute__((visibility("default")))
int __tvm_ffi_run(void*, const TVMFFIAny*, int32_t, TVMFFIAny* result) {
  result->type_index = kTVMFFIInt;
  result->v_int64 = ANSWER;
  return 0;
}
"""


def answering(folder, answer=42, **fields):
    """A unit that returns what `folder`/answer.h says."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "answer.h").write_text(f"#define ANSWER {answer}\n")
    return Compilation("answer", "cpu", ANSWERING, (folder,), **fields)


class WatchedCompiler:
    """g++ behind a script that counts compiles, and runs shell lines around them."""

    def __init__(self, folder, before="", after="", flags=""):
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self._log = folder / "cxx", folder / "compiles"
        self._log.write_text("")
        real = shutil.which("g++")
        self.path.write_text(
            f'#!/bin/sh\ncase "$*" in *-shared*) ;; *) exec {real} "$@";; esac\n'
            f"echo >> {shlex.quote(str(self._log))}\n"
            f'{before}\n{real} {flags} "$@" || exit\n{after}\n'
        )
        self.path.chmod(0o755)

    @property
    def compiles(self):
        return len(self._log.read_text())


def start_building(compilation, **options):
    """Another process, which prints the path of the binary."""
    script = (
        "from pathlib import PosixPath\n"
        "from opgen.runtime.native import Compilation, build\n"
        f"print(build({compilation!r}))"
    )
    return subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, **options
    )
