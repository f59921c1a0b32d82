import shutil

import pytest

from tests.support.cluster import cluster
from tests.support.commands import opgen, python
from tests.support.folders import identities

SPEC = """\
- op: narrow
  args: (Tensor x, DataType dtype, RoundMode round_mode=auto)
  output: Tensor(out)
  kernel:
    compute: x

- op: width
  args: (Tensor x)
  output: Tensor(out)
  infer_meta:
    shape: {x: "(n,)", out: "(n,)"}
    dtype: {x: [float32, float64], out: x}
  kernel:
    func: width
    param: [out, n]
    data_type: x
    cpu:
      source: width.cc
      space:
        params: {step: [4, 2, 1]}
        require: [n % step == 0]
"""
# It shows which variant ran.
KERNEL = """\
template <class T, int Step>
void width(T* out, int64_t n) {
  for (int64_t i = 0; i < n; ++i) out[i] = Step;
}
"""
PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "acme"
version = "1"

[tool.hatch.build.targets.wheel]
packages = ["generated"]
artifacts = ["generated/prebuilt/*"]
"""
# Permissions would not stop root, so every write is refused from within.
SEALED = """\
import os, sys
import numpy as np, tvm_ffi

def refuse(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.mkdir", "subprocess.Popen"):
        raise SystemExit(f"{event}{arguments}")

sys.addaudithook(refuse)
import generated as ops
"""


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "ops.yaml").write_text(SPEC)
    (folder / "width.cc").write_text(KERNEL)
    return folder


def compile_(project, *words, **how):
    return opgen("compile", "ops.yaml", *words, cwd=project, **how)


def deployed(folder, line, status=0):
    """What a line prints on a machine with no compiler and nothing writable."""
    bare = {"PATH": "", "CXX": "", "OPGEN_CACHE_DIR": "/dev/null/cache"}
    script = f"{SEALED}print({line})"
    return python("-B", "-c", script, cwd=folder, status=status, **bare).strip()


def binaries(project):
    return sorted(each.name for each in project.glob("generated/prebuilt/*.so"))


def test_a_compiled_wheel_runs_with_no_compiler_and_nothing_writable(project, tmp_path):
    compile_(project, "--dtype", "float32")
    (project / "pyproject.toml").write_text(PYPROJECT)
    (project / ".gitignore").write_text("prebuilt/\n")
    python("-m", "build", "--wheel", "--no-isolation", cwd=project)
    (wheel,) = project.glob("dist/*.whl")
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-index", "--target", site, wheel, cwd=tmp_path)
    shutil.rmtree(project)
    before = identities(site)
    calls = "ops.narrow(np.float32([1.5]), 'float32'), ops.width(np.ones(4, 'f'))"
    assert deployed(site, calls) == "[1.5] [4. 4. 4. 4.]"
    assert identities(site) == before


def test_a_missing_variant_has_a_stand_in_and_a_missing_dtype_an_error(project):
    compile_(project, "width", "--dtype", "float32")
    printed = deployed(project, "ops.width(np.ones(2, 'f'))")
    assert "FallbackWarning" in printed and printed.endswith("[1. 1.]")
    printed = deployed(project, "ops.width(np.ones(4))", status=1)
    assert "no current width<double" in printed and "`opgen compile` can add" in printed


def test_recorded_and_named_calls_are_compiled_and_no_others(project):
    opgen("build", "ops.yaml", cwd=project)
    call = "ops.narrow(np.float32([-1.5]), 'int8', 'floor')"
    program = f"import numpy as np, generated as ops; {call}"
    python("-c", program, cwd=project, OPGEN_RECORD="calls.jsonl")
    assert "compiled 1 of 1" in compile_(project, "--from", "calls.jsonl")
    assert "compiled 2 of 2" in compile_(project, "width", "x=float64[6]")
    assert deployed(project, f"{call}, ops.width(np.ones(2))") == "[-2] [2. 2.]"


def test_a_tuned_variant_is_compiled_beside_the_default(project):
    (project / "ops.yaml").write_text(SPEC.replace("require: [n % step == 0]", ""))
    (project / "width.cc").write_text(KERNEL.replace("= Step", "= 0"))
    opgen("tune", "ops.yaml", "width", "x=float32[8]", cwd=project)
    (tuning,) = project.glob("tuning/*.json")
    entries = tuning.read_text()
    for step in "42":
        entries = entries.replace(f'{{"step": {step}}}', '{"step": 1}')
    tuning.write_text(entries)
    listed = compile_(project, "width", "--dtype", "float32", "--list")
    assert sorted(listed.splitlines()) == [
        "native  width<float, float, 0x0>",
        "native  width<float, float, 0x2>",
    ]


def test_each_target_gets_a_binary(project):
    words = "narrow", "--dtype", "float16", "--target", "native,sm_80", "--target=sm_90"
    listed = compile_(project, *words, "--list").splitlines()
    assert [each.split()[0] for each in listed] == ["native", "sm_80", "sm_90a"]
    assert not binaries(project)


def test_the_binaries_of_a_changed_kernel_or_a_deleted_op_are_removed(project):
    compile_(project, "--dtype", "float32")
    assert len(before := binaries(project)) == 3
    (project / "width.cc").write_text(KERNEL.replace("= Step", "= -Step"))
    assert "removed 2 stale" in compile_(project, "narrow", "--dtype", "float32")
    assert binaries(project) == before[:1]
    (project / "ops.yaml").write_text(SPEC[SPEC.index("- op: width") :])
    assert "removed 1 stale" in compile_(project, "--dtype", "float32")


def test_a_compile_error_points_at_the_users_file_and_spares_the_rest(project):
    (project / "width.cc").write_text(KERNEL.replace("= Step", "= step"))
    printed = compile_(project, "--dtype", "float32", status=1)
    assert "ops.yaml:7: in the entry 'width'" in printed
    assert "\nwidth.cc:3:" in printed and "compiled 1 of 3" in printed


def test_a_guessed_dtype_that_the_kernel_refuses_is_only_a_warning(project):
    (project / "ops.yaml").write_text(SPEC.replace("x: [float32, float64], ", ""))
    only_floats = KERNEL.replace("{\n", "{\n  static_assert(sizeof(T) == 4);\n", 1)
    (project / "width.cc").write_text(only_floats)
    printed = compile_(project, "width")
    assert "compiled 2 of 6" in printed and printed.count("is left out") == 4


def test_a_cluster_compiles_and_the_binaries_come_home(project, tmp_path):
    with cluster(tmp_path / "cluster", workers=1) as (address, _):
        compile_(project, "width", "--scheduler", address, CXX="none")
    assert deployed(project, "ops.width(np.ones(3))") == "[1. 1. 1.]"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["widht"], 1, "did you mean 'width'"),
        (["--dtype", "flaot16"], 2, "did you mean 'float16'"),
        (["--target", "sm90"], 2, "'sm90' is no target"),
        (["--target=-O0"], 2, "'-O0' is no target"),
        (["width", "--target", "sm_80"], 1, "has a native kernel for sm_80"),
        (["x=float32[4]"], 2, "must follow the name of an op"),
        (["width", "x=int8[4]"], 1, "'x' is int8, but must be float32 or float64"),
    ],
)
def test_a_faulty_request_is_explained(project, words, status, message):
    printed = compile_(project, *words, status=status)
    assert message in printed and "Traceback" not in printed
