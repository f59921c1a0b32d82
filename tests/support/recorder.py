"""Runs the host side of nvcc-built code against a runtime that only takes notes."""

import ctypes
import json
import re
import subprocess
from dataclasses import replace
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from opgen.cache_folder import cache_folder
from opgen.files import replace_file
from opgen.runtime.native import Compilation, build
from opgen.runtime.native.toolchain import find_nvcc

LAUNCH_FAILURE = 719
_NAME = "libopgen_recorder.so"


def recorded(compilation):
    """The same unit, linked to the recorder in place of the CUDA runtime."""
    return replace(compilation, flags=(*compilation.flags, *link_flags()))


def link_flags():
    return ("-cudart=none", f"-Xlinker={_installed()[0]}")


class Recording:
    """The calls that this thread makes from now on, until the next recording starts.

    `device` starts as the current one. With a `failure`, every launch returns that
    error. The leading arguments of each launch are kept, given their sizes in bytes.
    """

    def __init__(self, device=0, sm=90, failure=0, argument_sizes=()):
        self._library = _installed()[1]
        sizes = (ctypes.c_int * len(argument_sizes))(*argument_sizes)
        self._library.recorder_begin(device, sm, failure, sizes, len(sizes))

    @property
    def calls(self):
        lines = self._library.recorder_events().splitlines()
        return [json.loads(line, object_hook=_call) for line in lines]

    @property
    def launches(self):
        """Each has `kernel`, `grid`, `block`, `cluster`, `shared_memory`, `stream`,
        `device`, `cooperative`, `programmatic` and `arguments`."""
        return [each for each in self.calls if each.call == "launch"]

    @property
    def tensor_maps(self):
        """TMA descriptors. Each has `address`, `itemsize`, `shape`, `strides` in bytes,
        `box`, `swizzle`, and `valid`, which says whether the driver would take it."""
        return [each for each in self.calls if each.call == "tensor_map"]

    @property
    def current_device(self):
        device = ctypes.c_int()
        self._library.cudaGetDevice(ctypes.byref(device))
        return device.value

    @property
    def last_error(self):
        return self._library.cudaPeekAtLastError()


def _call(fields):
    if "arguments" in fields:
        fields["arguments"] = [bytes(each) for each in fields["arguments"]]
    return SimpleNamespace(
        **{k: tuple(v) if isinstance(v, list) else v for k, v in fields.items()}
    )


@cache
def _installed():
    """The library at a path that outlasts changes to it, so units stay cached."""
    compilation = Compilation(
        "recorder",
        "cpu",
        '#include "recorder.cc"',
        include_dirs=(Path(__file__).parent, cuda_include()),
        # Symbol versions keep a real runtime in the same process from taking the calls.
        flags=("-O0", f"-Wl,-soname={_NAME},--default-symver"),
    )
    binary = build(compilation)
    path = cache_folder() / _NAME
    replace_file(path, binary.read_bytes())
    library = ctypes.CDLL(str(binary))
    library.recorder_events.restype = ctypes.c_char_p
    return path, library


def cuda_include():
    steps = subprocess.run(
        [*find_nvcc().argv, "--dryrun", "-c", "unit.cu"], capture_output=True, text=True
    )
    return re.search(r'INCLUDES="-I([^"]+)"', steps.stderr)[1]
