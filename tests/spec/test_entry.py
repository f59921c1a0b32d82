import pytest

from opgen.spec.files import read_sound_part
from opgen.spec.source import Run
from tests.support.specs import entry, faults, only_fault, op, ops, text_at, write

COMPUTE = "{compute: x}"


@pytest.mark.parametrize(
    ("text", "key"), [("args: (Tensor x)", "op"), ("op: f", "args")]
)
def test_a_missing_key_is_named(tmp_path, text, key):
    fault = only_fault(tmp_path, f"\n- {text}\n  output: Tensor")
    assert f"needs the key '{key}'" in fault.message
    assert fault.span[1:] == (2, 3)


@pytest.mark.parametrize(
    ("text", "typed", "meant"),
    [
        (entry(inpalce="(x -> out)"), "inpalce", "inplace"),
        (entry(kernel="{cdua: {source: k.cu}}"), "cdua", "cuda"),
        (entry(infer_meta="{fnuc: F}"), "fnuc", "func"),
        (entry(kernel="{cpu: {sorce: k.cc}}"), "sorce", "source"),
        (entry(kernel="{cpu: {source: kk.cc}}"), "kk.cc", "k.cc"),
        (entry(kernel="{compute: x, overflow: saturat}"), "saturat", "saturate"),
        (entry(kernel="{compute: x, dtype: x}"), "dtype", "data_type"),
        ("- {op: f, arsg: (Tensor x), optional: x}", "arsg", "args"),
        (entry(optional="x").replace("output", "outptu"), "outptu", "output"),
        ("namespce: a\nops: []", "namespce", "namespace"),
    ],
)
def test_a_misspelling_is_one_error_with_the_nearest_word(tmp_path, text, typed, meant):
    fault = only_fault(tmp_path, text)
    assert text_at(fault.span).startswith(typed)
    assert fault.hint == f"did you mean {meant!r}?"


@pytest.mark.parametrize(
    "keys",
    [
        {"inplace": "(z -> out)"},
        {"inplace": "(x -> z)"},
        {"view": "(z -> out)"},
        {"optional": "x, z"},
        {"intermediate": "z"},
        {"no_need_buffer": "z"},
        {"support_tensor": "[z]"},
        {"padding_free": "[z]"},
        {"sample": "{z: [0, 1]}"},
        {"kernel": "{func: f, param: [x, z]}"},
        {"kernel": "{func: f, param: [z.dtype()]}"},
        {"kernel": "{func: f, data_type: x > z}"},
        {"kernel": "{compute: {z: x}}"},
        {"kernel": "{compute: x, round_mode: {z: floor}}"},
        {"kernel": "{strided: {z: [d]}}"},
        {"kernel": "{align: {z: 16}}"},
        {"kernel": "{copy: [z]}"},
        {"kernel": "{may_alias: [x, z]}"},
        {"infer_meta": "{func: F, param: [z]}"},
        {"infer_meta": "{shape: {z: (n)}}"},
        {"infer_meta": "{dtype: {z: x}}"},
    ],
)
def test_a_dangling_name_is_pointed_at(tmp_path, keys):
    fault = only_fault(tmp_path, entry(**keys))
    assert "names 'z'" in fault.message
    assert text_at(fault.span).startswith("z")


def test_one_run_reports_every_fault_in_file_order(tmp_path):
    found = faults(
        tmp_path,
        """\
        - op: a
          inplace: (z -> out)
          args: (Tensor x, flaot y, int n=banana)
          output: Tensor
        - args: ()
        - text
        - op: a
          args: ()
        """,
    )
    assert [fault.span.line for fault in found] == [2, 3, 3, 5, 6, 7]


def test_a_faulty_declaration_does_not_make_its_uses_dangle(tmp_path):
    text = entry("(Tenser x)", inplace="(x -> out)", kernel="{param: [x]}")
    assert "unknown type" in only_fault(tmp_path, text).message


@pytest.mark.parametrize(
    "text", ["(x -> a), (y -> b)", "(x->a, y->b)", "[x -> a, y -> b]"]
)
def test_pairs_are_read_in_every_spelling(tmp_path, text):
    found = op(tmp_path, "(Tensor x, Tensor y)", "Tensor(a), Tensor(b)", inplace=text)
    assert [(p.input, p.output) for p in found.inplace] == [("x", "a"), ("y", "b")]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (entry(inplace="(x, out)"), "expected (input -> output)"),
        (entry(inplace="(x -> out), (x -> out)"), "duplicate inplace output"),
        (entry(output="int(out)", inplace="x -> out", kernel=COMPUTE), "with the int"),
        (entry(output="Tensor(x)", kernel=COMPUTE), "has the name of an argument"),
        (entry("(DataType d=complex64)", kernel=COMPUTE), "no kernel takes"),
        (entry(backward_op="g"), "cannot stand beside 'op'"),
        (entry(reference="reference.f"), "module:function"),
        (entry(side_effects="maybe"), "true or false"),
        (entry(namespace="a-b"), "not a valid name"),
        (entry(invoke="g"), "invoke is a call"),
        (entry(infer_meta="{let: {x: 1}}"), "already has"),
        (entry(infer_meta="{shape: {x: n}}"), "goes in parentheses"),
        (entry(infer_meta="{shape: {x: (m, n)}}"), "quote it"),
        (entry().replace("op: f", "op: ../f"), "not a valid name"),
    ],
)
def test_a_faulty_entry_says_what_to_mend(tmp_path, text, words):
    assert words in str(only_fault(tmp_path, text))


def test_a_kernel_that_neither_returns_nor_mutates_is_refused(tmp_path):
    text = "- schema: add_one(Tensor x) -> ()\n  kernel: {cpu: {source: k.cc}}\n"
    assert "neither returns nor mutates" in only_fault(tmp_path, text).message
    assert ops(tmp_path, text.replace("Tensor", "Tensor!"))[0].arguments[0].mutated
    assert ops(tmp_path, text + "  side_effects: true")[0].side_effects


def test_a_schema_may_not_hide_that_its_op_is_in_place(tmp_path):
    text = "- {schema: f_(Tensor x) -> Tensor, inplace: x -> out, kernel: {compute: x}}"
    assert "the schema does not say so" in only_fault(tmp_path, text).message


def test_paddles_other_keys_are_kept_as_metadata(tmp_path):
    found = op(
        tmp_path,
        traits="a::B",
        data_transform="{skip_transform: x}",
        infer_meta="{func: ns::F, spmd_rule: R}",
        kernel="{func: f, backend: place>, use_gpudnn: true, dtype: x}",
    )
    assert not found.has_kernel
    assert found.metadata == {
        "traits": "a::B",
        "data_transform": {"skip_transform": "x"},
        "infer_meta.spmd_rule": "R",
        "kernel.backend": "place>",
        "kernel.use_gpudnn": "true",
        "kernel.dtype": "x",
    }


def test_the_names_and_literals_of_older_paddle_releases_are_read(tmp_path):
    forward, backward = ops(
        tmp_path,
        """
        - api : f
          args : (Tensor x)
          output : Tensor
          kernel :
            func : f {dense -> dense} f_sr{selected_rows -> selected_rows},
            param : [x, -1, false, x.dtype(), DataType::UNDEFINED]
            data_type : SomeKernelKey
        - backward_api : f_grad
          forward : f (const Tensor& x, int n = ?) -> Tensor(out@SparseCooTensor)
          args : (Tensor out_grad)
          output : Tensor(x_grad)
          invoke : g(out_grad)
        """,
    )
    assert [word.text for word in forward.kernel.func] == ["f", "f_sr"]
    assert (forward.is_backward, backward.is_backward) == (False, True)


def test_a_faulty_forward_on_a_declared_only_op_is_a_warning(tmp_path):
    run = Run()
    path = write(tmp_path, "- {backward_op: g, args: (), forward: f(x) -> Tensor}")
    assert read_sound_part(run, [path]).ops[0].forward is None
    assert [each.severity for each in run.finish()] == ["warning"]
