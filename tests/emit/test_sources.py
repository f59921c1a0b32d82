"""A package carries the user's files, and so works where they are not."""

import shutil

import pytest

from opgen.building import build
from tests.support.commands import python
from tests.support.folders import contents
from tests.support.specs import write

SPEC = """
- op: answer
  args: (Tensor x)
  output: Tensor(out)
  infer_meta: {func: "rules.scalars:like", param: [x]}
  kernel:
    param: []
    cpu: {source: ../csrc/answer.cc, include_dirs: [../third party]}
"""
FILES = {
    "csrc/answer.cc": """
        #include "../specs/near.h"
        #  include <far/far.h>
        #include <stdint.h>
        void answer(float* out) { *out = near + far; }
        """,
    "specs/near.h": '#pragma once\n#include "near.h"\nconst int near = 2;',
    "specs/unused.h": "",
    "third party/far/far.h": '#include "farther.h"',
    "third party/far/farther.h": "const int far = 40;",
    "specs/rules/__init__.py": "",
    "specs/rules/scalars.py": "from . import empty\ndef like(x): return empty.SHAPE, x.dtype",
    "specs/rules/empty.py": "import generated\nSHAPE = ()",
}


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    for name, text in FILES.items():
        write(folder, text, name)
    return write(folder, SPEC, "specs/ops.yaml")


def test_a_moved_package_works_without_its_project(project, tmp_path):
    shutil.move(build([project]).folder, tmp_path / "generated")
    shutil.rmtree(tmp_path / "project")
    script = "import generated, numpy; print(generated.answer(numpy.ones(2, 'f4')))"
    assert python("-c", script, cwd=tmp_path).splitlines()[-1] == "42.0"
    assert not list(tmp_path.rglob("unused.h"))


def test_a_second_build_does_not_copy_the_first(project, cold_cache):
    first = contents(build([project]).folder)
    shutil.rmtree(cold_cache)
    assert contents(build([project]).folder) == first


def test_a_header_that_appears_later_is_picked_up(project):
    header = project.parent / "near.h"
    text = header.read_text()
    header.unlink()
    folder = build([project]).folder
    assert not list(folder.rglob("near.h"))
    header.write_text(text)
    assert list(build([project]).folder.rglob("near.h"))
