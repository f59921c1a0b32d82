"""Runs opgen, Python and git as a user would: in a process of their own."""

import os
import subprocess
import sys
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def run(*argv, cwd, status=0, **variables):
    """Returns all that the command printed, after checking its exit status."""
    done = subprocess.run(
        [str(word) for word in argv],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def python(*words, **how):
    return run(sys.executable, *words, **how)


def opgen(*words, **how):
    return python("-m", "opgen", *words, **how)


def git(*words, **how):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    return run("git", *author, "-c", "commit.gpgsign=false", *words, **how)


def commit_all(folder):
    git("init", "--quiet", cwd=folder)
    git("add", "--all", cwd=folder)
    git("commit", "--quiet", "--message=Everything", cwd=folder)
