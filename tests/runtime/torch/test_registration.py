import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from opgen.runtime.package import package_of
from opgen.runtime.torch.registration import dispatcher_arguments, register
from tests.support.commands import opgen

SPEC = """
types:
  Line: (float slope=2, float offset=0)
ops:
  - op: twice
    args: (Tensor x)
    output: Tensor(out)
    infer_meta:
      shape: {x: "(n,)", out: "(2 * n,)"}
    kernel: {python: "kernels:twice"}
  - op: same
    args: (Tensor x)
    output: Tensor(out)
    infer_meta: {func: UnchangedInferMeta}
    kernel: {python: "kernels:same"}
  - schema: "add_one(Tensor! x) -> ()"
    kernel: {compute: x + 1}
  - schema: "add_into(Tensor(a!) x, *, float n=2) -> Tensor(a!)"
    kernel: {compute: x + n}
  - op: line
    args: (Tensor x, Line p={3, 1}, DataType dtype=float64)
    output: Tensor(out)
    kernel: {compute: p.slope * x + p.offset}
  - op: shift.by_tensor
    args: (Tensor x, Tensor n)
    output: Tensor(out)
    kernel: {compute: x + n}
  - op: shift.by_number
    args: (Tensor x, int n)
    output: Tensor(out)
    kernel: {compute: x - n}
  - schema: "note(Tensor x) -> ()"
    side_effects: true
    kernel: {python: "kernels:note"}
  - schema: "count(Tensor x) -> int"
    kernel: {python: "builtins:len"}
  - op: later
    args: (Tensor x)
    output: Tensor(out)
"""
KERNELS = """
import builtins
def twice(x): return x.repeat(2)
def same(x): return x
def note(x): builtins.noted = x.tolist()
"""
X = torch.tensor([1.0, 2.0, 3.0])


@pytest.fixture(scope="module")
def built(package):
    return package(SPEC, {"kernels.py": KERNELS})


@pytest.fixture(autouse=True)
def fresh_dynamo():
    torch.compiler.reset()


def compiled(function, **options):
    return torch.compile(function, fullgraph=True, backend="aot_eager", **options)


def registered(built):
    built.register_torch()
    return getattr(torch.ops, built.__name__)


def test_compiling_registers_on_first_need(package):
    built = package(
        "[{op: f, args: (Tensor x), output: Tensor, kernel: {compute: x + 1}}]"
    )
    assert not hasattr(getattr(torch.ops, built.__name__), "f")
    assert compiled(lambda x: built.f(x))(X).tolist() == [2, 3, 4]
    assert getattr(torch.ops, built.__name__).f(X).tolist() == [2, 3, 4]


def test_the_shape_is_the_same_in_eager_fake_and_compiled_modes(built):
    assert built.twice(X).shape == compiled(built.twice)(X).shape == (6,)
    assert built.twice(X.to("meta")).shape == (6,)
    with FakeTensorMode() as mode:
        assert built.twice(mode.from_tensor(X)).shape == (6,)


def test_a_declared_mutation_holds_when_compiled(built):
    def steps(x):
        built.add_one(x)
        return built.add_into(x[1:], n=10) * 1

    x = X.clone()
    assert compiled(steps)(x).tolist() == [13, 14]
    assert x.tolist() == [2, 13, 14]
    assert registered(built).add_into(x) is x
    assert x.tolist() == [4, 15, 16]


def test_a_record_is_its_fields_and_defaults_are_the_same(built):
    line = registered(built).line
    assert line(X).tolist() == compiled(built.line)(X).tolist() == [4, 7, 10]
    assert line(X).dtype == torch.float64
    assert line(X, 5, dtype=torch.float32).tolist() == [6, 11, 16]
    assert compiled(lambda x: built.line(x, built.Line(1, 1)))(X).tolist() == [2, 3, 4]


def test_overloads_compile(built):
    both = compiled(lambda x, n: built.shift(built.shift(x, x), n=n), dynamic=True)
    assert [both(X, 2).tolist(), both(X, 5).tolist()] == [[0, 2, 4], [-3, -1, 1]]


def test_a_python_kernels_result_never_aliases_its_input(built):
    torch.library.opcheck(registered(built).same, (X.clone(),))
    assert registered(built).same(X).data_ptr() != X.data_ptr()


def test_a_side_effect_survives_compiling(built):
    import builtins

    compiled(lambda x: built.note(x * 2))(X)
    assert vars(builtins).pop("noted") == [2, 4, 6]


def test_what_cannot_be_traced_breaks_the_graph_and_is_right(built):
    def scaled(x, array):
        return x * built.count(x + 1), built.line(array)

    tensor, array = torch.compile(scaled, backend="eager")(X, X.numpy())
    assert tensor.tolist() == [3, 6, 9]
    assert isinstance(array, np.ndarray) and array.tolist() == [4, 7, 10]


def test_a_declared_op_is_registered_and_says_what_it_lacks(built):
    for later in built.later, registered(built).later:
        with pytest.raises(
            NotImplementedError, match=r"later is declared only.*'compute'"
        ):
            later(X)


def test_a_namespace_is_extended_and_a_clash_names_the_key(package):
    theirs = torch.library.Library("occupied", "DEF")
    theirs.define("taken(Tensor x) -> Tensor")
    entry = (
        "{{namespace: occupied, ops: [{{op: {}, args: (Tensor x), output: Tensor}}]}}"
    )
    package(entry.format("free")).register_torch()
    assert torch.ops.occupied.free.default and torch.ops.occupied.taken.default
    with pytest.raises(RuntimeError, match=r"torch\.ops\.occupied\.taken.*`namespace`"):
        package(entry.format("taken")).register_torch()


def test_vllms_schemas_register_as_they_are(corpora, package, tmp_path):
    lines = (corpora / "vllm/schemas.txt").read_text().splitlines()
    said = opgen(
        "import", corpora / "vllm/schemas.txt", "-o", "ops.yaml", cwd=tmp_path, status=1
    )
    built = package((tmp_path / "ops.yaml").read_text())
    found = {op.name: register(op)._schema for op in package_of(built).ops()}
    left_out = [line for line in lines if line.partition("(")[0] not in found]
    assert (len(found), len(left_out)) == (90, 3)
    assert said.count("q_seqlens") >= 2 and "qr_all_reduce" in said
    for line in set(lines) - set(left_out):
        expected = torch._C.parse_schema(f"{built.__name__}::{line}")
        assert found[line.partition("(")[0]] == expected


def standard_calls():
    def floats(*shape):
        return torch.randn(*shape, requires_grad=True)

    def bytes_(*shape, dtype=torch.int8):
        return torch.randint(100, shape, dtype=dtype)

    a, b, one = floats(3, 4), floats(4, 5), torch.ones(())
    return {
        "cast": (a, "float16"),
        "add_relu_cast": (a, floats(4), "float16"),
        "sub_relu_cast": (a, floats(4), "int8"),
        "quantize": (a.detach(), one, "int8"),
        "quantize_blocks": (a.detach(), "int8", 2),
        "dequantize": (bytes_(3, 4), floats(3, 1), "float32"),
        "gemm": (a, b),
        "gemm_": (a.detach(), b.detach(), torch.randn(3, 5)),
        "linear": (a, b.detach().T, floats(5)),
        "linear_gelu": (a, floats(5, 4), floats(5)),
        "scaled_gemm": (bytes_(3, 4), bytes_(4, 5), one, one),
        "linear_int4": (a, bytes_(5, 2, dtype=torch.uint8), floats(5, 2)),
    }


def test_every_standard_op_has_a_call_here(ops):
    assert {op.name for op in package_of(ops).ops()} == set(standard_calls())


@pytest.mark.parametrize("name", standard_calls())
def test_a_standard_op_passes_opcheck(ops, name):
    op = package_of(ops).op(name)
    arguments = [*op.bind(*standard_calls()[name]).arguments.values()]
    torch.library.opcheck(register(op), *dispatcher_arguments(op, arguments))


def test_inductor_compiles_one_graph_for_every_size(ops):
    def layer(x, weight, out):
        q, scale = ops.quantize_blocks(x + 1, np.int8, 2)
        return ops.linear(
            ops.dequantize(q, scale, torch.float32, block=2), weight, out=out
        )

    fast = torch.compile(layer, fullgraph=True, dynamic=True)
    for rows, stance in (3, "default"), (7, "fail_on_recompile"):
        x, weight, out = torch.randn(rows, 4), torch.randn(5, 4), torch.empty(rows, 5)
        with torch.compiler.set_stance(stance):
            fast(x, weight, out)
        torch.testing.assert_close(out, layer(x, weight, None))


@pytest.mark.parametrize("strict", [False, True])
def test_export_keeps_the_op_and_a_dynamic_size(ops, strict):
    class Packing(torch.nn.Module):
        def forward(self, x):
            return ops.cast(x, "int4_x2", round_mode="floor")

    sizes = {"x": {0: torch.export.Dim("rows")}}
    program = torch.export.export(
        Packing(), (torch.ones(3, 2),), dynamic_shapes=sizes, strict=strict
    )
    assert "generated.cast" in program.graph_module.code
    assert program.module()(torch.full((5, 2), 1.5)).tolist() == [[0x11]] * 5
