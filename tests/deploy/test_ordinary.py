"""Which calls `opgen compile` takes for an op's ordinary ones. Nothing is compiled."""

from pathlib import Path

import pytest

import opgen
from opgen.deploy.plan import plan
from opgen.deploy.units import Need, ordinary_needs, routes_to
from opgen.dtypes import DTYPES
from opgen.runtime.meta import Meta
from opgen.runtime.package import package_of
from tests.support.commands import REPOSITORY

WIDE = {"float32", "float16", "bfloat16"}
KERNEL = "kernel: {func: f, template: [], param: [x], cpu: {source: f.cc%s}}"


def needs_of(ops, spec, name, *chosen):
    analysis = opgen.load(spec).analysis(name)
    return ordinary_needs(
        package_of(ops).op(name), analysis, [DTYPES[c] for c in chosen]
    )


@pytest.fixture
def own(package):
    """The needs of an op with the user's own kernel."""

    def find(arguments, infer_meta, *chosen, space=""):
        entry = f'- schema: "f({arguments}) -> ()"\n  infer_meta: {infer_meta}\n  '
        ops = package(entry + KERNEL % space, {"f.cc": ""})
        return needs_of(ops, Path(ops.__file__).parents[1] / "ops.yaml", "f", *chosen)

    return find


def dtypes_in(needs):
    return {tuple(m and m.dtype.name for m in n.call.metas.values()) for n in needs}


def matrix(dtype, *shape):
    return Meta.of(shape or (5, 8), dtype)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("cast", [matrix("float32"), "float8_e4m3fn"]),
        ("cast", [matrix("int8"), "bfloat16"]),
        ("add_relu_cast", [matrix("float16"), matrix("float16"), "int8"]),
        ("quantize", [matrix("bfloat16"), matrix("float32", 1), "int8"]),
        ("quantize_blocks", [matrix("bfloat16"), "float8_e4m3fn", 32, "rceil"]),
        ("dequantize", [matrix("int8"), matrix("float32", 1), "float16"]),
        ("gemm", [matrix("int8"), matrix("int8", 8, 3)]),
        ("gemm_", [matrix("float16"), matrix("float16", 8, 8), matrix("float16")]),
        ("linear_gelu", [*[matrix("bfloat16")] * 2, matrix("bfloat16", 5)]),
        ("scaled_gemm", [*[matrix("e4m3", 8, 8)] * 2, *[matrix("float32", 1)] * 2]),
        ("gemm", [*[matrix("e4m3", 8, 8)] * 2, None, 1.0, 1.0, "bfloat16"]),
        ("linear_int4", [matrix("half"), matrix("uint8", 3, 4), matrix("half", 3, 2)]),
    ],
)
def test_the_standard_ops_common_calls_are_covered(ops, name, arguments):
    routes = routes_to(["native"])
    (wanted,) = plan([Need(package_of(ops).op(name).bind(*arguments))], routes)
    assert wanted in plan(needs_of(ops, REPOSITORY / "ops.yaml", name), routes)


def test_a_tensor_core_gemm_comes_with_a_kernel_that_takes_any_call(ops):
    needs = needs_of(ops, REPOSITORY / "ops.yaml", "linear", "bfloat16")
    units = plan(needs, routes_to(["sm_90"]))
    assert {each.target for each in units} == {"sm_90a"}
    kernels = {}
    for unit, need in units.items():
        kernels.setdefault((*need.call.inference.template,), set()).add(unit.cutlass)
    assert [*kernels.values()] == [{True, False}] * 3


def test_declared_dtypes_are_crossed_and_followed(own):
    dtype = "{dtype: {x: [float64, float16], y: x, index: [int32, int64]}}"
    needs = own("Tensor! x, Tensor? y, Tensor index", dtype)
    assert dtypes_in(needs) == {
        (x, y, index)
        for x in ("float64", "float16")
        for y in (x, None)
        for index in ("int32", "int64")
    }
    assert not any(each.is_guess for each in needs)


def test_chosen_dtypes_narrow_only_the_lists_that_have_them(own):
    dtype = "{dtype: {x: [float64, float16], index: int64}}"
    assert dtypes_in(own("Tensor! x, Tensor index", dtype, "float16")) == {
        ("float16", "int64")
    }


def test_undeclared_dtypes_are_guessed(own):
    needs = own("Tensor! x, Tensor y", "{}")
    assert dtypes_in(needs) == {(each, each) for each in WIDE}
    assert all(each.is_guess for each in needs)


def test_sizes_are_found_that_pass_the_require_lines(own):
    needs = own(
        "Tensor! x, int head",
        '{shape: {x: "(n, heads * head, 3)"}, require: ["head in (32, 64)", n < heads]}',
    )
    assert dtypes_in(needs) == {(each,) for each in WIDE}


def test_lists_and_flags_are_found_that_pass_the_require_lines(own):
    needs = own("Tensor! x, int[] mask, bool on", "{require: [len(mask) == 2, on]}")
    assert dtypes_in(needs) == {(each,) for each in WIDE}


def test_a_space_that_depends_on_the_call_also_gets_its_last_variant(own):
    space = ", space: {params: {width: [8, 4, 2, 1]}, require: [n % width == 0]}"
    needs = own("Tensor! x", '{shape: {x: "(n,)"}}', "float32", space=space)
    routes = routes_to(["native"])
    assert [each.name for each in plan(needs, routes)] == [
        "f<float, 0x0>",
        "f<float, 0x3>",
    ]
    assert len(plan(needs, routes, every_variant=True)) == 4
