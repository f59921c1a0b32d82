"""The hooks, which real pre-commit installs from this repository."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from opgen.resources import STARTER_SPEC
from tests.support.commands import commit_all, git, python

ENTRY = """
  - op: twice
    args: (Tensor x)
    output: Tensor(out)
    kernel:
      compute: x * 2
"""
OWN = """
  - op: nothing
    args: (Tensor x)
    output: Tensor(out)
    infer_meta:
      func: UnchangedInferMeta
    kernel:
      func: nothing
      cpu:
        source: nothing.cc
"""


class Project:
    """A scratch repository on a machine with git, and no compiler or PyTorch."""

    def __init__(self, folder, hooks, variables):
        self.folder, self._variables = folder, variables
        black = {"id": "black", "name": "black", "types": ["python"]}
        fixer = {"id": "end-of-file-fixer", "name": "end of file", "types": ["text"]}
        others = [
            hook | {"entry": f"{sys.executable} -m {module}", "language": "system"}
            for hook, module in (
                (black, "black"),
                (fixer, "pre_commit_hooks.end_of_file_fixer"),
            )
        ]
        config = {"repos": [hooks, {"repo": "local", "hooks": others}]}
        (folder / ".pre-commit-config.yaml").write_text(f"{json.dumps(config)}\n")
        shutil.copy(STARTER_SPEC, folder)
        commit_all(folder)

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def stage_and_run(self, *words, status):
        git("add", "--all", cwd=self.folder)
        how = {"cwd": self.folder, "status": status, **self._variables}
        return python("-m", "pre_commit", "run", *words, **how)


@pytest.fixture(scope="session")
def machine(tmp_path_factory, libraries):
    folder = tmp_path_factory.mktemp("machine")
    # The others are for git's own shell scripts.
    for tool in "git", "basename", "sed", "uname":
        (folder / tool).symlink_to(shutil.which(tool))
    return {
        "PATH": folder,
        "PRE_COMMIT_HOME": folder / "pre-commit",
        "PYTHONPATH": libraries,
        "PIP_NO_INDEX": 1,
        # pip reads this one backwards: 0 turns isolation off.
        "PIP_NO_BUILD_ISOLATION": 0,
    }


@pytest.fixture
def project(tmp_path, source_repository, machine):
    revision = git("rev-parse", "HEAD", cwd=source_repository).strip()
    ids = [{"id": f"opgen-{name}"} for name in ("fmt", "check", "build")]
    hooks = {"repo": str(source_repository), "rev": revision, "hooks": ids}
    return Project(tmp_path, hooks, machine)


def test_the_hooks_name_new_files_then_agree_with_black_and_the_file_fixer(project):
    project.append("ops.yaml", ENTRY)
    assert "created generated/__init__.py" in project.stage_and_run(status=1)
    assert project.stage_and_run("--all-files", status=0).count("Passed") == 5


def test_a_staged_kernel_source_is_built_and_other_files_are_not(project):
    project.append("ops.yaml", OWN)
    project.append("nothing.cc", "void nothing(const float*, float*) {}\n")
    project.stage_and_run("opgen-build", status=1)
    commit_all(project.folder)
    project.append("README.md", "Words.\n")
    assert "Skipped" in project.stage_and_run("opgen-build", status=0)
    project.append("nothing.cc", "// Changed.\n")
    assert "nothing.cc" in project.stage_and_run("opgen-build", status=1)


def test_the_check_hook_locates_a_fault(project):
    project.append("ops.yaml", ENTRY.replace("kernel", "kernle"))
    assert "did you mean 'kernel'?" in project.stage_and_run("opgen-check", status=1)


def test_the_fmt_hook_mends_the_layout(project):
    project.append("ops.yaml", ENTRY.replace("args: (", "args :   ("))
    project.stage_and_run("opgen-fmt", status=1)
    assert Path(project.folder, "ops.yaml").read_text().endswith(ENTRY)
