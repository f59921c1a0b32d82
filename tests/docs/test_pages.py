"""Follows each page that teaches, block by block, as a reader would."""

import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import REPOSITORY, python, run

BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```$")
# A block that starts with a file's name, in a comment, is that file.
FILE = re.compile(r"(?:#|//|\{#) ([\w./]+\.\w+)(?: #\})?\n")
PAGES = sorted(
    {
        *REPOSITORY.glob("*.md"),
        *REPOSITORY.glob("docs/*.md"),
        *REPOSITORY.glob("examples/*/*.md"),
    }
)


def follow(text, folder, **variables):
    """The page's Python runs last, as one program."""
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    program, steps = [], 0
    for language, body in BLOCK.findall(text):
        if named := FILE.match(body):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(body)
        elif language == "sh":
            run("bash", "-ec", body, cwd=folder, **variables)
            steps += 1
        elif language == "python":
            program.append(body)
    assert steps or program
    (folder / "page.py").write_text("\n".join(program))
    python("page.py", cwd=folder, **variables)


@pytest.mark.parametrize("page", ["kernels", "templates", "tutorial"])
def test_a_page_that_starts_from_nothing(page, tmp_path):
    follow((REPOSITORY / f"docs/{page}.md").read_text(), tmp_path)


@pytest.mark.parametrize("page", ["README", "docs/frameworks"])
def test_a_page_on_the_standard_ops(page, tmp_path):
    # Its commands install things, which the tests of installs do.
    text = (REPOSITORY / f"{page}.md").read_text().replace("```sh", "```text")
    follow(text, tmp_path, PYTHONPATH=REPOSITORY)


def test_the_mlp_goes_from_its_spec_to_a_wheel_that_needs_no_compiler(tmp_path):
    project = shutil.copytree(REPOSITORY / "examples/fp8_mlp", tmp_path / "project")
    follow(
        (project / "README.md").read_text(), project, PRE_COMMIT_HOME=tmp_path / "hooks"
    )
    installed = tmp_path / "installed"
    zipfile.ZipFile(next(project.glob("dist/*.whl"))).extractall(installed)
    assert list(installed.glob("fp8_mlp/ops/tuning/rms_norm*.json"))
    eager_part = (project / "compare.py").read_text().partition("assert torch.equal")[0]
    bare = {"PATH": "", "CXX": "", "OPGEN_CACHE_DIR": tmp_path / "empty"}
    assert "relative error" in python("-c", eager_part, cwd=installed, **bare)


@pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY))
)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"`.*?`", "", BLOCK.sub("", page.read_text()))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        found = page.parent / target if target else page
        assert found.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", found.read_text())
            slugs = (
                re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles
            )
            assert anchor in slugs, f"{target}#{anchor}"
