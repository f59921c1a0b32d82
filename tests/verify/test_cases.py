from textwrap import dedent

import pytest

import opgen
from opgen.errors import OpgenError
from opgen.trial.outline import outline
from opgen.trial.sandbox import SETUP_SECONDS, sandbox
from opgen.trial.staging import stage
from opgen.trial.subject import Request
from opgen.verify.examiner import Examiner

KERNEL = "  kernel: {python: 'kernels:unused'}\n"


@pytest.fixture
def calls(tmp_path):
    """The calls that are drawn for the spec's op `f`. Nothing is compiled."""

    def draw(spec, dtypes=(), kernel=KERNEL):
        (tmp_path / "ops.yaml").write_text(dedent(spec).rstrip() + "\n" + kernel)
        (tmp_path / "kernels.py").write_text("def longest(n):\n    return n\n")
        registry = opgen.load(tmp_path / "ops.yaml")
        site = stage(registry, "generated", tmp_path)["f"]
        drawn, blank = outline(registry.analysis("f"), dtypes), Request(
            "f", {}, {}, "cpu"
        )
        with sandbox(Examiner) as box:
            papers = box.run(SETUP_SECONDS, Examiner.papers, site, drawn, blank, None)
        return [each.case.request for each in papers]

    return draw


def shapes(requests, name):
    return {each.tensors[name] and each.tensors[name].shape for each in requests}


HALVES = """
    - schema: "f(Tensor x, Tensor? scale, bool flip=False) -> Tensor"
      infer_meta:
        shape: {x: "(*rows, 2 * d)", scale: ["(d,)", "()"], out: "(*rows, d)"}
        dtype: {x: [float16, float32], scale: x, out: x}
    """


def test_calls_cover_every_size_rank_form_dtype_flag_and_absence(calls):
    found = calls(HALVES)
    sizes = {shape[-1] // 2 for shape in shapes(found, "x")}
    assert {0, 1} < sizes
    assert any(d % 2 and d > 1024 for d in sizes)
    assert any(d % 16 == 0 and d > 1024 for d in sizes)
    assert {len(shape) for shape in shapes(found, "x")} == {1, 2, 3}
    assert any(shape[0] == 0 for shape in shapes(found, "x"))
    assert {None, ()} < shapes(found, "scale")
    assert {each.tensors["x"].dtype for each in found} == {"float16", "float32"}
    assert {each.attributes["flip"] for each in found} == {False, True}
    assert any(not each.tensors["out"].is_dense for each in found)


def test_chosen_dtypes_narrow_those_that_the_spec_lists(calls):
    assert {r.tensors["x"].dtype for r in calls(HALVES, ["float32", "int8"])} == {
        "float32"
    }


def test_sizes_obey_require_and_still_vary(calls):
    found = calls("""
        - schema: "f(Tensor! q, int head_size) -> ()"
          infer_meta:
            shape: {q: "(tokens, heads * head_size)"}
            require: ["head_size in (80, 96)", "heads % 3 == 0", "tokens % 8 == 0"]
        """)
    seen = {(*r.tensors["q"].shape, r.attributes["head_size"]) for r in found}
    assert all(rows % 8 == 0 and width % (3 * size) == 0 for rows, width, size in seen)
    assert {size for *_, size in seen} == {80, 96}


def test_sizes_that_must_be_equal_become_odd_together(calls):
    found = calls("""
        - schema: "f(Tensor! x) -> ()"
          infer_meta: {shape: {x: "(m, n)"}, require: m == n}
        """)
    assert {(0, 0), (1, 1)} < shapes(found, "x")
    assert any(m == n > 1 and m % 2 for m, n in shapes(found, "x"))


def test_an_attribute_takes_its_samples_and_no_call_has_one_that_cannot_be_met(calls):
    found = calls("""
        - schema: "f(Tensor! table, Tensor index, int start, int stop, float eps) -> ()"
          infer_meta:
            shape: {table: "(n,)", index: "(count,)"}
            dtype: {index: int32}
          sample:
            index: {range: [0, n], unique: true}
            start: [0, n]
            stop: kernels:longest
            eps: {values: [1e-5, 1e-3]}
        """)
    for each in found:
        (n,), (count,) = each.tensors["table"].shape, each.tensors["index"].shape
        assert count <= n == each.attributes["stop"] > each.attributes["start"] >= 0
    assert any(r.attributes["start"] == r.attributes["stop"] - 1 > 0 for r in found)
    assert {each.attributes["eps"] for each in found} == {1e-5, 1e-3}


def test_lists_and_records_are_drawn(calls):
    found = calls("""
        types:
          Window: (int64_t size, bool wraps)
        ops:
        - op: f
          args: (Tensor[] parts, Window window)
          output: Tensor(out)
          infer_meta:
            shape: {parts: "(n,)", out: "(n * window.size,)"}
            dtype: {out: float32}
        """)
    assert {len(each.tensors["parts"]) for each in found} == {1, 2, 3}
    assert {each.attributes["window"]["wraps"] for each in found} == {False, True}


def test_a_gemm_needs_no_written_shapes(calls):
    spec = '- schema: "f(Tensor x, Tensor w, Tensor bias) -> Tensor"'
    found = calls(spec, kernel="  kernel: {compute: x @ w.T + bias}")
    assert any(
        len({*x, w[0]}) == 3
        for x in shapes(found[:1], "x")
        for w in shapes(found[:1], "w")
    )
    assert any(shape[-1] == 0 for shape in shapes(found, "w"))
    assert {len(shape) for shape in shapes(found, "bias")} == {0, 1, 2}


def test_an_entry_that_takes_no_call_says_why(calls):
    with pytest.raises(OpgenError, match=r"no call was found.*needs n < 0"):
        calls("""
            - schema: "f(Tensor! x) -> ()"
              infer_meta: {shape: {x: "(n,)"}, require: n < 0}
            """)


def test_a_record_with_a_default_is_drawn(calls):
    spec = """
    types: {Gain: "(float scale=1.0, bool flip=false)"}
    ops:
    - op: f
      args: (Tensor x, Gain gain={2.0})
      output: Tensor(out)
      infer_meta: {func: UnchangedInferMeta, param: [x]}
    """
    gains = [each.attributes["gain"] for each in calls(spec)]
    assert {(each["scale"], each["flip"]) for each in gains} == {(2, False), (2, True)}


def test_lists_are_drawn_whose_lengths_must_agree(calls):
    spec = """
    - schema: "f(Tensor! x, int[] a, float[] b) -> ()"
      infer_meta: {require: [len(a) == len(b) == 16]}
    """
    assert {len(each.attributes["b"]) for each in calls(spec)} == {16}
