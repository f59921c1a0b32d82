"""Writes small specs, and reads them or their faults."""

from textwrap import dedent

import pytest

from opgen import SpecError
from opgen.spec import read

# Every key that an entry with a kernel of its own may have.
OWN_KERNEL = """\
namespace: demo
types:
  Params: (float eps=1e-5, int n=2)
ops:
  # A comment of its own.
  - schema: "rms(Tensor! out, Tensor x, Tensor? weight, float eps=1e-5) -> ()"
    doc: |
      Normalise.
        Indented.
    infer_meta:
      shape:
        x: (*rows, d)
        out: (*rows, d)
        weight: ["(d,)", "(1, d)"]
      dtype: {x: [float32, half], out: x, weight: x}
      let: {lanes: 16 // x.itemsize}
      require: d > 0  # A trailing comment.
    kernel:
      func: demo::rms
      param: [out, x, weight, rows, d, x.stride(rows)]
      data_type: x
      strided: {x: [rows]}
      align: {x: 16}
      copy: [weight]
      may_alias: [out, x]
      types: {half: c10::Half}
      cuda:
        source: k.cu
        arch: {min: sm_80, max: 9.0}
        flags: -O2 '-DNAME=a b'
        include_dirs: [.]
        torch_headers: true
        workspace: 4 * rows
        block: min(d, 256)
        space: {params: {unroll: [1, 2]}}
        launches:
          - {when: d > 3, grid: rows, template: [x, 8, demo::Tag, unsigned int]}
          - func: tail
            grid: [rows, 2]
            shared_memory: 4 * d
            cooperative: true
      cpu: {source: [k.cc]}
    reference: tests.reference:rms
    sample:
      x: [0, 1]
      weight: {values: [1, 2], unique: true}

  - op: shift
    args: (Tensor x, Params p={}, DataType dtype=fp16, str label="a, b")
    output: Tensor(out)
    inplace: (x -> out)
    kernel: {compute: x + p.eps, round_mode: floor}
    backward: shift_grad

  - backward_op: shift_grad
    forward: shift(Tensor a, Params q, DataType d, str s) -> Tensor(b)
    args: (Tensor b_grad)
    output: Tensor(a_grad)
    infer_meta: {func: UnchangedInferMeta}
    kernel: {python: kernels:shift_grad}
"""


def write(folder, text, name="ops.yaml"):
    for source in ("k.cu", "k.cc"):
        (folder / source).touch()
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else dedent(text).encode())
    return path


def ops(folder, text):
    return read([write(folder, text)]).ops


def entry(args="(Tensor x)", output="Tensor(out)", **keys):
    """The text of an op called `f`, whose further keys begin on line 4."""
    more = "".join(f"  {key}: {value}\n" for key, value in keys.items())
    return f"- op: f\n  args: {args}\n  output: {output}\n{more}"


def op(folder, *signature, **keys):
    return ops(folder, entry(*signature, **keys))[0]


def faults(folder, text):
    with pytest.raises(SpecError) as caught:
        ops(folder, text)
    return caught.value.diagnostics


def only_fault(folder, text):
    (found,) = faults(folder, text)
    return found


def text_at(span):
    """The rest of the line that a diagnostic points into."""
    with open(span.file, encoding="utf-8-sig") as file:  # noqa: PTH123
        return file.read().split("\n")[span.line - 1][span.column - 1 :]
