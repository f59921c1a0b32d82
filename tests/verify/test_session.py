import re

import pytest

from tests.support.tuning import Project

SPEC = """
    - op: rows
      args: (Tensor x)
      output: Tensor(out)
      infer_meta:
        shape: {x: "(m, n)", out: "(m, n)"}
        dtype: {x: float32, out: x}
      kernel:
        func: rows
        param: [out, x, x.stride(m), m, n]
        data_type: x
        strided: {x: [m]}
        cpu:
          source: rows.cc
          space:
            params: {fault: [0, 1, 2, 3, 4, 5]}
        cuda:
          source: rows.cu
          grid: m
          block: 32
          space:
            params: {fault: [0, 1]}
      reference: oracle:rows
    """
FILES = {
    "ops.yaml": SPEC,
    "oracle.py": "def rows(x):\n    return x + x\n",
    "rows.cc": """
        #include <stdint.h>
        enum { none, ignored_stride, unwritten_tail, overrun, written_input, aligned };
        template <typename T, int fault>
        void rows(T* out, const T* x, int64_t stride, int64_t m, int64_t n) {
          if (fault == ignored_stride) stride = n;
          if (fault == aligned) x -= uintptr_t(x) % 16 / sizeof(T);
          const int64_t end = fault == unwritten_tail ? n / 4 * 4 : n;
          for (int64_t i = 0; i < m; ++i) {
            for (int64_t j = 0; j < end; ++j) out[i * n + j] = 2 * x[i * stride + j];
          }
          if (fault == overrun && n % 4) out[m * n] = 0;
          if (fault == written_input) *const_cast<T*>(x) = 0;
        }
        """,
    "rows.cu": """
        #include <stdint.h>
        enum { stray_read, race };
        template <typename T, int fault>
        __global__ void rows(T* out, const T* x, int64_t stride, int64_t m, int64_t n) {
          __shared__ volatile T factor;
          if (threadIdx.x == 0) factor = 2;
          if (fault != race) __syncthreads();
          const volatile T* row = x + blockIdx.x * stride;
          if (fault == stray_read) [[maybe_unused]] volatile T read = row[n];
          out += blockIdx.x * n;
          for (int64_t j = threadIdx.x; j < n; j += 32) out[j] = factor * row[j];
        }
        """,
}


def findings(printed):
    """Each variant's label of the case, and its reason."""
    found = re.findall(r"^  fault=(\d); ([^:(]*).*\n    (.*)", printed, re.MULTILINE)
    return {int(fault): (label.strip(), reason) for fault, label, reason in found}


@pytest.fixture
def rows(tmp_path, capsys):
    return Project(tmp_path, capsys, FILES)


@pytest.mark.parametrize("reference", ["reference: oracle:rows", ""])
def test_each_planted_fault_is_caught_and_the_sound_variant_passes(rows, reference):
    rows.replace("ops.yaml", "reference: oracle:rows", reference)
    found = findings(rows.run("verify", "--device=cpu", status=1))
    assert {fault: label for fault, (label, _) in found.items()} == {
        1: "round sizes, padded rows",
        2: "odd sizes",
        3: "odd sizes",
        4: "round sizes",
        5: "round sizes, misaligned",
    }
    assert all(found[each][1].startswith("wrong: out differs") for each in (1, 2, 5))
    assert found[3][1] == "wrong: it wrote outside out"
    assert found[4][1] == "wrong: it wrote to x, which is an input"


def test_a_sound_kernel_passes_with_opcheck_and_nothing_is_written(rows):
    printed = rows.run("verify", "rows", "--variants=1")
    assert re.search(r"rows +cpu +ok, \d\d+ calls", printed)
    assert re.search(r"rows +opcheck +ok", printed)
    assert printed.endswith("1 passed, 0 failed, 0 skipped\n")
    assert {each.name for each in rows.folder.iterdir()} - {"__pycache__"} == {*FILES}


def test_the_emulator_finds_a_stray_read_and_a_race_that_change_no_result(rows):
    printed = rows.run("verify", "--emulate", "--device=cuda", status=1)
    address, thread = map(findings, printed.split("emulated, thread"))
    assert [*address] == [0]
    assert re.search(r"AddressSanitizer: use-after-poison rows.cu:10", address[0][1])
    assert [*thread] == [1]
    assert "ThreadSanitizer: data race" in thread[1][1]


def test_a_kernel_that_does_not_compile_is_reported_once_at_its_own_line(rows):
    rows.replace("rows.cc", "stride = n;", "stride = missing;")
    printed = rows.run("verify", "--device=cpu", "--variants=2", status=1)
    assert "does not compile: 'missing' was not declared" in printed
    assert len(re.findall(r"^    rows.cc:6:\d+: error", printed, re.MULTILINE)) == 1


def test_a_reference_that_fails_is_blamed_and_no_variant(rows):
    rows.replace("oracle.py", "x + x", "1 / 0")
    printed = rows.run("verify", "--device=cpu", "--variants=1", status=1)
    assert printed.count("the reference oracle:rows failed: ZeroDivisionError") == 1
    assert findings(printed) == {}


def test_a_kernel_that_refuses_every_call_has_not_passed(rows):
    rows.replace("ops.yaml", "block: 32", "block: 2048")
    words = "--device=cuda", "--sanitizer=none", "--variants=1"
    assert "it refused every call" in rows.run("verify", *words, status=1)


PYTHON = """
    - op: {name}
      args: (Tensor x)
      output: Tensor(out)
      infer_meta: {{func: UnchangedInferMeta}}
      kernel: {{python: "kernels:{name}"}}
      reference: kernels:right
    """
KERNELS = """
    import torch

    def right(x):
        return torch.neg(x)

    def flat(x):
        return -torch.as_strided(x, x.shape, torch.empty(x.shape).stride())

    def hides_a_write(x):
        return -x if x.storage_offset() else x.neg_().clone()
    """


def test_python_kernels_are_tested_and_opcheck_finds_what_only_it_can(tmp_path, capsys):
    spec = "".join(PYTHON.format(name=n) for n in ("right", "flat", "hides_a_write"))
    project = Project(tmp_path, capsys, {"ops.yaml": spec, "kernels.py": KERNELS})
    printed = project.run("verify", status=1)
    assert re.findall(r"^(\w+) +(\w+) +(ok|FAILED)", printed, re.MULTILINE) == [
        ("right", "python", "ok"),
        ("right", "opcheck", "ok"),
        ("flat", "python", "FAILED"),
        ("hides_a_write", "python", "ok"),
        ("hides_a_write", "opcheck", "FAILED"),
    ]
    assert "test_schema failed" in printed


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["row"], 1, "did you mean 'rows'"),
        (["--dtype=flaot32"], 2, "did you mean 'float32'"),
        (["--variants=0"], 2, "not a positive number"),
    ],
)
def test_a_bad_command_is_explained(rows, words, status, message):
    assert message in rows.run("verify", *words, status=status)


def test_a_spec_with_no_kernel_has_not_passed(rows):
    rows.write({"ops.yaml": "- {op: f, args: (Tensor x), output: Tensor}"})
    assert "no kernel that could be tested" in rows.run("verify", status=1)
