"""The generated Python: black and mypy accept it, and a spec's text stays text."""

import inspect
import json
import random
import subprocess
from pathlib import Path

import black
import numpy as np
import pytest

import opgen
from opgen import emit
from opgen.building import build
from tests.kernels import test_arguments, test_launches, test_shapes
from tests.support.commands import python
from tests.support.specs import OWN_KERNEL, write

TEXTS = [
    '"""; raise SystemExit #',
    "{{ 1 }} {% raw %} {# {x} %s */ // \\",
    '"starts and ends with a quote"',
    "line\\\n\n\tindented  \n```\n<script>[a](b)\n# title",
    "naïve 漢字 \u2028\x0c\x7f ??/ \\N{DASH}",
]
NAMES = """
- op: lambda
  args: (Tensor x, int class=1, float N=2, int _key=3, int stream=4, int NULL=0)
  output: Tensor(errno)
  inplace: (x -> errno)
  kernel: {compute: "-x * N + _key * stream + NULL"}
- {op: int, args: (int n), output: "int(a), float(b)"}
- {op: tuple, args: (Tensor x), output: "Tensor(a), Tensor(b)"}
- {op: Tuple, args: (), output: Tensor}
- {op: register_torch, args: (), output: Tensor}
- {op: on, args: "(Tensor? no, int yes, Tensor? maybe)", output: Tensor}
"""


def assert_black_leaves(files):
    for name, data in files.items():
        if name.endswith(".py") and not name.startswith("src/"):
            assert black.format_str(data.decode(), mode=black.Mode()) == data.decode()


def assert_mypy_accepts(folder, *packages):
    # Reading the array libraries would take most of a minute.
    (folder / "mypy.ini").write_text(
        "[mypy]\nstrict = true\nfollow_imports = silent\nexclude = /src/\n"
        "[mypy-torch.*,jax.*,tvm_ffi.*,numpy.*,ml_dtypes.*]\n"
        "follow_imports = skip\nfollow_imports_for_stubs = true\n"
    )
    python("-m", "mypy", *packages, cwd=folder)


def rendered(folder, spec, files=()):
    for name in files:
        write(folder, files[name], name)
    return emit.render(opgen.load(write(folder, spec)), "generated").files


def test_paddles_ops_make_a_package_that_every_tool_accepts(corpora, tmp_path):
    specs = [corpora / "paddle" / name for name in ("ops.yaml", "backward.yaml")]
    folder = build(specs, tmp_path / "paddle_ops").folder
    script = (
        "import paddle_ops as p; print(sum(callable(getattr(p, n)) for n in p.__all__))"
    )
    count = int(python("-c", f"{script}; p.register_torch()", cwd=tmp_path))
    assert count == len(opgen.load(*specs)) + 2
    python("-m", "black", "--check", "--fast", "--workers=1", folder, cwd=tmp_path)
    assert_mypy_accepts(tmp_path, folder)
    header = folder / "common/prototypes.h"
    include = f"-I{opgen.get_include()}"
    subprocess.run(
        ["g++", "-std=c++17", "-fsyntax-only", "-w", include, header], check=True
    )


def test_every_form_of_entry_is_typed_and_formatted(tmp_path):
    sources = [(m.SPEC, m.FILES) for m in (test_arguments, test_launches, test_shapes)]
    for index, (spec, files) in enumerate([*sources, (OWN_KERNEL, {}), (NAMES, {})]):
        assert_black_leaves(rendered(tmp_path, spec, files))
        build([tmp_path / "ops.yaml"], tmp_path / f"package{index}")
    assert_mypy_accepts(tmp_path, *tmp_path.glob("package*"))


def test_black_leaves_names_of_any_length(tmp_path):
    rng, entries = random.Random(0), []
    for index in range(30):
        op, x, n, out = (f"{c}{index}" + c * int(rng.expovariate(0.05)) for c in "fxno")
        entry = {
            "op": op,
            "args": f"(Tensor {x}, int {n}=1)",
            "output": f"Tensor({out})",
        }
        kernel = {
            "kernel": {"compute": f"{x} * {n}"},
            "infer_meta": {"require": f"{n} > 0"},
        }
        entries.append(entry | (kernel if index % 2 else {}))
    assert_black_leaves(rendered(tmp_path, json.dumps(entries)))


@pytest.mark.parametrize("text", TEXTS)
def test_a_doc_or_a_default_stays_text(package, text):
    literal = json.dumps(text, ensure_ascii=True)
    entry = {
        "op": "f",
        "doc": text,
        "args": f"(Tensor x, str word={literal})",
        "output": "Tensor",
        "infer_meta": {"require": f"word == {literal} or x.ndim > 5"},
        "kernel": {"compute": f"x + (1 if word == {literal} else 2)"},
    }
    built = package(json.dumps([entry]))
    assert inspect.signature(built.f).parameters["word"].default == text
    assert built.f.__doc__.split()[: len(text.split())] == text.split()
    assert built.f(np.float32(1)) == 2
    with pytest.raises(ValueError, match="needs word =="):
        built.f(np.float32(1), "other")
    folder = Path(built.__path__[0])
    assert_black_leaves({"f.py": (folder / "_ops/f.py").read_bytes()})
    summary = (
        (folder / "README.md")
        .read_text()
        .partition("## `f`")[2]
        .partition("python\n")[0]
    )
    assert not any(each in summary for each in ("<script>", "\n#", "[a]", "\n```\n"))


def test_names_that_a_language_has_taken_get_an_underscore(package):
    built, x = package(NAMES), np.float32([1])
    assert built.lambda__(x, class_=0, _key_=5) == 18
    assert built.lambda_(x) is x and x == 10
    assert built.tuple.__module__.lower() != built.Tuple.__module__.lower()
    assert built.register_torch_ is not built.register_torch
    assert built.on.__defaults__ == (None,)


def test_a_misspelt_op_suggests_the_nearest(ops):
    with pytest.raises(AttributeError, match="did you mean 'gemm'"):
        ops.gemn  # noqa: B018
    assert {"gemm", "gemm_", "register_torch"} <= set(dir(ops))
