import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from opgen import emit
from opgen.cli import main
from opgen.resources import STARTER_SPEC
from tests.support.commands import opgen, python
from tests.support.folders import contents, identities

COMPUTED = """\
- op: {name}
  args: (Tensor x)
  output: Tensor(out)
  kernel:
    compute: {formula}
"""
OWN = """\
- op: halve
  args: (Tensor x)
  output: Tensor(out)
  infer_meta:
    shape: {x: "(n,)", out: "(n,)"}
    dtype: {x: [float32], out: x}
  kernel:
    func: halve
    param: [out, x, n]
    cpu: {source: kernels/halve.cc}
"""
KERNEL = """\
#include "factor.h"
void halve(float* out, const float* x, long n) { while (n--) out[n] = x[n] * factor; }
"""
TWICE = COMPUTED.format(name="twice", formula="x * 2")
SPEC, PACKAGE = Path("ops.yaml"), Path("generated")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, cold_cache):
    (tmp_path / "project/kernels").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    Path("kernels/halve.cc").write_text(KERNEL)
    Path("kernels/factor.h").write_text("constexpr float factor = 0.5f;\n")
    SPEC.write_text(TWICE + OWN)


def build(*words):
    time.sleep(0.02)  # A file saved this instant would leave the build with no stamp.
    return main(["build", str(SPEC), *words])


def a_file_of(op):
    return next(
        path for path in PACKAGE.rglob(f"{op}.*") if "kernels" not in path.parts
    )


def test_a_missing_folder_is_made():
    assert build("-o", "new/deep/dir") == 0
    assert Path("new/deep/dir/__init__.py").is_file()


def test_the_package_goes_beside_the_spec(tmp_path):
    opgen("build", "project/ops.yaml", cwd=tmp_path)
    assert (PACKAGE / "__init__.py").is_file()


def test_the_bytes_are_the_same_in_any_folder_locale_and_hash_seed(tmp_path):
    SPEC.write_text("include: [standard.yaml]\nops:\n" + OWN)
    shutil.copy(STARTER_SPEC, "standard.yaml")
    other = shutil.copytree(".", tmp_path / "ünother place")
    opgen("build", SPEC, cwd=".", PYTHONHASHSEED=1, LC_ALL="C.UTF-8")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": 0, "PYTHONUTF8": 0}
    opgen("build", other / SPEC, cwd="/", PYTHONHASHSEED=2, **ascii_only)
    assert contents(other / PACKAGE) == contents(PACKAGE)


def test_a_second_build_touches_no_file_with_or_without_its_stamp(cold_cache):
    build()
    before = identities(PACKAGE)
    build()
    shutil.rmtree(cold_cache)
    build()
    assert identities(PACKAGE) == before


def test_an_unchanged_build_loads_neither_yaml_nor_jinja():
    def imports():
        time.sleep(0.02)
        log = python("-Ximporttime", "-m", "opgen", "build", SPEC, cwd=".")
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    first, second = imports(), imports()
    assert {"yaml", "jinja2"} <= first
    assert first.isdisjoint({"numpy", "torch", "black"})
    assert second.isdisjoint({"yaml", "jinja2"})


def test_a_deleted_op_leaves_no_trace_in_a_fresh_clone(tmp_path, cold_cache):
    build()
    (PACKAGE / "mine.py").write_text("mine = 1\n")
    shutil.rmtree(cold_cache)
    SPEC.write_text(TWICE)
    build()
    build("-o", str(tmp_path / "generated"))
    fresh = contents(tmp_path / "generated")
    assert contents(PACKAGE) == fresh | {"mine.py": b"mine = 1\n"}
    assert not list(PACKAGE.rglob("*halve*"))


def test_a_users_file_in_the_way_is_an_error(capsys):
    PACKAGE.mkdir()
    (PACKAGE / "__init__.py").write_text("mine = 1\n")
    assert build() == 1
    assert "generated/__init__.py" in capsys.readouterr().err
    assert contents(PACKAGE) == {"__init__.py": b"mine = 1\n"}


def test_a_failed_build_writes_nothing(capsys):
    SPEC.write_text(TWICE.replace("kernel", "kernle"))
    assert build() == 1
    assert "ops.yaml:4:3: error" in capsys.readouterr().err
    assert not PACKAGE.exists()


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("ops.yaml", "x * 2", "x * 3"), ("kernels/factor.h", "0.5f", "0.7f")],
)
def test_an_edit_of_the_same_size_and_time_is_drift(name, old, new, capsys):
    build()
    before, status = identities(PACKAGE), Path(name).stat()
    Path(name).write_text(Path(name).read_text().replace(old, new))
    os.utime(name, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert build("--check") == 1
    assert "\n@@ " in capsys.readouterr().out
    assert identities(PACKAGE) == before
    assert (build(), build("--check")) == (0, 0)


def test_check_does_not_make_the_package():
    assert build("--check") == 1
    assert not PACKAGE.exists()


def test_a_hand_edit_is_noticed_undone_and_kept(capsys):
    build()
    edited = a_file_of("twice")
    original = edited.read_text()
    edited.write_text(f"{original}// precious\n")
    assert build("--check") == 1
    assert "\n-// precious\n" in capsys.readouterr().out
    assert build() == 0
    assert edited.read_text() == original
    assert "// precious" in Path(capsys.readouterr().err.split()[-1]).read_text()


def test_a_file_removed_by_hand_comes_back():
    build()
    (removed := a_file_of("twice")).unlink()
    build()
    assert removed.exists()


def test_a_spec_saved_during_a_build_is_built_by_the_next(monkeypatch):
    render = emit.render

    def render_then_save(*arguments):
        SPEC.write_text(COMPUTED.format(name="later", formula="x"))
        return render(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(emit, "render", render_then_save)
        build()
    build()
    assert a_file_of("later").exists()


@pytest.mark.parametrize("damage", [b"", b"[1, 2, 3, 4]", b'["", {}, {}, [[1]]]', b"7"])
def test_a_damaged_stamp_only_costs_time(cold_cache, damage):
    build()
    (stamp,) = cold_cache.glob("stamps/*")
    stamp.write_bytes(damage)
    assert build() == 0


def test_a_build_needs_no_writable_cache(monkeypatch):
    monkeypatch.setenv("OPGEN_CACHE_DIR", f"{__file__}/cache")
    opgen("build", SPEC, cwd=".")
    opgen("build", SPEC, "--check", cwd=".")


def test_builds_of_two_specs_at_once_leave_nothing_trusted_wrongly(tmp_path):
    Path("other.yaml").write_text(COMPUTED.format(name="other", formula="x"))
    argv = [sys.executable, "-m", "opgen", "build"]
    builds = [subprocess.Popen([*argv, spec]) for spec in (SPEC, "other.yaml") * 2]
    assert [each.wait() for each in builds] == [0] * 4
    build()
    build("-o", str(tmp_path / "generated"))
    assert contents(PACKAGE) == contents(tmp_path / "generated")


def test_editing_one_op_of_ten_recompiles_that_op_alone(cold_cache):
    calls = (
        "[getattr(generated, f'op{n}')(numpy.float32([1])).item() for n in range(10)]"
    )
    # Hiding PyTorch from tvm-ffi saves seconds.
    script = f"import sys; sys.modules['torch'] = None; import generated, numpy; print({calls})"
    factors = [float(n) for n in range(10)]
    for compiled in (10, 11):
        entries = [
            COMPUTED.format(name=f"op{n}", formula=f"x * {factor}")
            for n, factor in enumerate(factors)
        ]
        SPEC.write_text("".join(entries))
        build()
        assert str(factors) in python("-c", script, cwd=".")
        assert len(list(cold_cache.rglob("*.so"))) == compiled
        factors[3] = 0.5
