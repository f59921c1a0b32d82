"""Calls, entries and projects for tests of `tune` and `verify`."""

from textwrap import dedent

from opgen.cli import main
from opgen.runtime.tuning import entries
from opgen.runtime.tuning.calls import Layout, Signature
from opgen.runtime.tuning.entries import Entry
from tests.support.commands import python


def call_of(*shape, dtype="float32", strides=None, **attributes):
    return Signature(
        "scale", {"x": Layout.of(dtype, shape, strides), "y": None}, attributes
    )


def entry_of(call, tile=1, **fields):
    entry = Entry("Some CPU", "abc", call, {"tile": tile}, True, True, 1.5, 2.5)
    return entry._replace(**fields)


class Project:
    """A folder with a spec, in which commands run in this process."""

    def __init__(self, folder, capsys, files):
        self.folder, self._capsys = folder, capsys
        self.write(files)

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(dedent(text), encoding="utf-8")

    def replace(self, name, old, new):
        text = (self.folder / name).read_text(encoding="utf-8")
        assert old in text
        (self.folder / name).write_text(text.replace(old, new), encoding="utf-8")

    def run(self, command, *words, status=0):
        """Returns all that it printed."""
        try:
            found = main([command, str(self.folder / "ops.yaml"), *map(str, words)])
        except SystemExit as usage:
            found = usage.code
        printed = "".join(self._capsys.readouterr())
        assert found == status, printed
        return printed

    def entries(self):
        paths = sorted(self.folder.glob("tuning/*.json"))
        return [each for path in paths for each in entries.read(path)]

    def python(self, script, **variables):
        """Runs a program that has `np` and `ops`, and returns the words that it printed."""
        start = "import numpy as np, generated as ops\n"
        return python(
            "-c", start + dedent(script), cwd=self.folder, **variables
        ).split()


# The variants of `twice`, from the slowest to the fastest.
MODES = [
    "slow",
    "right",
    "whole_vectors",
    "aligned",
    "unwritten",
    "overrun",
    "crash",
    "hang",
]
TWICE = {
    "ops.yaml": """
        - op: twice
          args: (Tensor x, int64_t allowed=3)
          output: Tensor(out)
          infer_meta:
            shape: {x: "(n,)", out: "(n,)"}
            dtype: {x: float32, out: x}
          kernel:
            func: twice
            param: [out, x, n]
            data_type: x
            cpu:
              source: twice.cc
              space:
                params: {mode: [0, 1, 2, 3, 4, 5, 6, 7]}
                require: (allowed >> mode) % 2 == 1
          reference: oracle:twice
        """,
    "oracle.py": "def twice(x, allowed):\n    return x + x\n",
    "twice.cc": r"""
        #include <assert.h>
        #include <stdint.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>

        enum { slow, right, whole_vectors, aligned, unwritten, overrun, crash, hang };

        template <typename T, int mode>
        void twice(T* out, const T* x, int64_t n) {
          if (const char* path = getenv("TWICE_LOG")) {
            FILE* log = fopen(path, "a");
            fprintf(log, "%d\n", mode);
            fclose(log);
          }
          if (mode <= right) usleep(mode == slow ? 4000 : 400);
          assert(mode != crash);
          while (mode == hang) sleep(1);
          if (mode == whole_vectors) n -= n % 8;
          if (mode == aligned && uintptr_t(x) % 16) abort();
          if (mode == overrun) out[n] = 0;
          if (mode == unwritten) --n;
          // On zeros, the result tells which variant ran.
          for (int64_t i = 0; i < n; ++i) out[i] = 2 * x[i] + mode * 1e-9f;
        }
        """,
}
# Starts a program with `ran`, which gives the mode that takes a call of `twice`.
RAN = f"""
def ran(n, allowed, offset=0):
    room = np.zeros(n + 8, np.float32)
    start = -room.ctypes.data % 16 // 4 + offset
    return {MODES}[round(ops.twice(room[start : start + n], allowed)[0] * 1e9)]
"""


def allowing(*modes):
    """The value of `allowed` under which only these variants of `twice` are legal."""
    return sum(1 << MODES.index(each) for each in modes)


def twice_on(n, *modes):
    """The words for one call."""
    return f"x=float32[{n}]", f"allowed={allowing(*modes)}"


# A GEMM with one variant, which is all that it takes to compile.
LINEAR = """
namespace: tuned
ops:
  - op: product
    args: (Tensor x, Tensor weight, double alpha=1.0)
    output: Tensor(out)
    padding_free: [weight]
    kernel:
      compute: alpha * (x @ weight.T)
      cpu:
        space:
          params: {tile_m: [6]}
"""
