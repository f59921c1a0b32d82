import shutil
import sys

import pytest

from opgen.runtime.native import ToolchainError, build, load, toolchain
from tests.support.units import answering


@pytest.fixture
def bare_machine(monkeypatch, tmp_path):
    for name in ("CXX", "CUDACXX", "CUDA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def fake_program(path, prints):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{prints}'\n")
    path.chmod(0o755)


def test_with_no_compiler_the_error_says_what_to_install(bare_machine, tmp_path):
    with pytest.raises(ToolchainError, match=r"apt install g\+\+"):
        build(answering(tmp_path))


def test_a_cxx_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setenv("CXX", "g++-99")
    with pytest.raises(ToolchainError, match=r"CXX is 'g\+\+-99'"):
        toolchain.find_cxx()


def test_cxx_may_hold_several_words(monkeypatch, tmp_path):
    monkeypatch.setenv("CXX", f"{shutil.which('g++')} -DN=5")
    assert load(answering(tmp_path, "N"))() == 5


def test_clang_serves_where_there_is_no_gcc(bare_machine, tmp_path):
    fake_program(tmp_path / "bin/clang++", "clang version 18")
    assert toolchain.find_cxx().summary == "clang version 18"


def test_nvcc_comes_from_its_wheel_unless_a_toolkit_is_named(
    bare_machine, monkeypatch, tmp_path
):
    fake_program(tmp_path / "site/nvidia/cu13/bin/nvcc", "wheel")
    fake_program(tmp_path / "toolkit/bin/nvcc", "toolkit")
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site")])
    monkeypatch.delitem(sys.modules, "nvidia", raising=False)
    assert toolchain.find_nvcc().summary == "wheel"
    monkeypatch.setenv("CUDA_HOME", str(tmp_path / "toolkit"))
    assert toolchain.find_nvcc().summary == "toolkit"


def test_without_cutlass_the_error_names_the_extra(monkeypatch):
    monkeypatch.delenv("CUTLASS_PATH", raising=False)
    monkeypatch.delitem(sys.modules, "cutlass_library", raising=False)
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(ToolchainError, match="`cuda` extra"):
        toolchain.cutlass_include()
