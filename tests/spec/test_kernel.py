import pytest

from opgen.expr.text import unparse
from opgen.spec.model import Word
from tests.support.specs import OWN_KERNEL, entry, only_fault, op, ops


def texts(values):
    return [v.text if isinstance(v, Word) else unparse(v) for v in values]


def by_name(named):
    return {each.name: texts(each.values) for each in named}


def test_a_launch_takes_what_it_omits_from_its_back_end_and_kernel(tmp_path):
    kernel = ops(tmp_path, OWN_KERNEL)[0].kernel
    first, second = kernel.cuda.launches
    (cpu,) = kernel.cpu.launches
    assert texts(each.func for each in (first, second, cpu)) == [
        "demo::rms",
        "tail",
        "demo::rms",
    ]
    assert first.param == second.param == cpu.param
    assert texts(first.block) == texts(second.block) == ["min(d, 256)"]
    assert (texts(first.grid), texts(second.grid)) == (["rows"], ["rows", "2"])
    assert texts(first.template) == ["x", "8", "demo::Tag", "unsigned int"]
    assert (second.when, second.template, second.cooperative) == (None, None, True)


def test_a_back_ends_settings_are_read(tmp_path):
    cuda = ops(tmp_path, OWN_KERNEL)[0].kernel.cuda
    assert (cuda.sources, cuda.include_dirs) == ((tmp_path / "k.cu",), (tmp_path,))
    assert (cuda.min_arch, cuda.max_arch, cuda.torch_headers) == (80, 90, True)
    assert cuda.flags == ("-O2", "-DNAME=a b")
    assert (unparse(cuda.workspace), len(cuda.space)) == ("4 * rows", 2)


def test_layouts_shapes_and_samples_are_read(tmp_path):
    found = ops(tmp_path, OWN_KERNEL)[0]
    kernel, (x, weight) = found.kernel, found.sample
    assert by_name(kernel.strided) == {"x": ["rows"]}
    assert by_name(kernel.align) == {"x": ["16"]}
    assert kernel.types["float16"].text == "c10::Half"
    assert by_name(found.infer_meta.shape)["weight"] == ["(d,)", "(1, d)"]
    assert texts([x.low, x.high, *weight.values]) == ["0", "1", "1", "2"]
    assert (x.unique, weight.unique) == (False, True)


@pytest.mark.parametrize(
    ("text", "shape"),
    [("(*all)", "(*all,)"), ("(n)", "(n,)"), ("()", "()"), ("[m, n]", "(m, n)")],
)
def test_a_shape_needs_no_trailing_comma(tmp_path, text, shape):
    found = op(tmp_path, infer_meta=f"{{shape: {{x: {text}}}}}")
    assert by_name(found.infer_meta.shape) == {"x": [shape]}


def test_the_function_is_named_after_the_op_by_default(tmp_path):
    found = op(tmp_path, kernel="{cpu: {source: k.cc}}")
    assert found.kernel.cpu.launches[0].func.text == "f"


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("[out, x, y]", ["out x", "out y", "x y"]),
        ("[[out, x], [y]]", ["out x", "y y"]),
        ("{out: [x, y]}", ["out x", "out y"]),
        ("(x -> out)", ["x out"]),
    ],
)
def test_may_alias_gives_every_pair_of_a_group(tmp_path, text, pairs):
    found = op(tmp_path, "(Tensor x, Tensor y)", kernel=f"{{may_alias: {text}}}")
    assert [" ".join(texts(pair)) for pair in found.kernel.may_alias] == pairs


@pytest.mark.parametrize(("text", "names"), [("true", ["out", "x"]), ("false", [])])
def test_copy_may_be_all_or_nothing(tmp_path, text, names):
    assert texts(op(tmp_path, kernel=f"{{copy: {text}}}").kernel.copy) == names


def cuda(keys):
    return f"{{cuda: {{source: k.cu, {keys}}}}}"


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (cuda("block: 1, grid: [ceil_div(n, 256), rows]"), "quote it"),
        (cuda("block: 1, grid: [1, 2, 3, 4]"), "one to three sizes"),
        (cuda("grid: 1"), "needs a 'block'"),
        (cuda("block: 1"), "needs a 'grid'"),
        (cuda("launches: []"), "no launch"),
        (cuda("when: a, launches: [{}]"), "belongs in one of the launches"),
        (cuda("arch: {min: 90, max: 80}"), "reversed"),
        (cuda("arch: {min: hopper}"), "not a compute capability"),
        (cuda("arch: 80"), "as in {min: 80}"),
        (cuda("func: f<int>"), "go under 'template'"),
        (cuda("template: [Pair<int, float>]"), "quote the whole type"),
        (cuda("template: ['a::b; exit(1)']"), "not a C++ type"),
        (cuda("template: [1 +]"), "invalid expression"),
        (cuda('flags: ["-D\\0"]'), "not a valid flag"),
        (cuda("include_dirs: nowhere"), "there is no folder"),
        ("{cpu: {source: k.cc, grid: 1}}", "unknown key 'grid'"),
        ("{cpu: {func: f}}", "needs the key 'source'"),
        ("{func: [f, g], cpu: {source: k.cc}}", "one function"),
        ("{compute: x, cpu: {source: k.cc}}", "no use beside 'compute'"),
        ("{compute: x, python: m:f}", "cannot stand beside"),
        ("{compute: x, align: {x: 16}}", "only for a kernel with"),
        ("{compute: }", "has no value"),
        ("{compute: {}}", "no line for the output 'out'"),
        ("{python: m:f, round_mode: floor}", "no use without 'compute'"),
        ("{types: {flaot16: A}}", "did you mean 'float16'?"),
        ("{types: {half: A, fp16: B}}", "duplicate type for float16"),
    ],
)
def test_a_faulty_kernel_says_what_to_mend(tmp_path, kernel, words):
    assert words in str(only_fault(tmp_path, entry(kernel=kernel)))


def test_one_line_cannot_compute_two_outputs(tmp_path):
    text = entry(output="Tensor(a), Tensor(b)", kernel="{compute: x}")
    assert "has 2 outputs" in only_fault(tmp_path, text).message
