import json

import pytest

from opgen.cli import main
from tests.support.commands import opgen
from tests.support.specs import entry, write

FAULTY = entry(inplace="(z -> out)")
MESSAGE = "inplace names 'z', which is not a tensor argument of 'f'"


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    def check(text, *options, name="ops.yaml"):
        write(tmp_path, text, name)
        return main(["check", name, *options]), *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return check


def test_a_diagnostic_shows_the_line_a_caret_and_a_hint(check):
    assert check(FAULTY) == (
        1,
        "",
        f"ops.yaml:4:13: error: {MESSAGE}\n"
        "    4 |   inplace: (z -> out)\n"
        "      |             ^ did you mean 'x'?\n",
    )


def test_the_caret_allows_for_wide_characters(check):
    line, caret = check(entry('(str s="大小", flaot y=1)'))[2].splitlines()[1:]
    assert caret.index("^") == line.index("flaot") + 2


def test_a_long_line_is_cut_around_the_caret(check):
    lines = check(entry(f"({' ' * 9000}flaot {'y' * 9000})"))[2].splitlines()
    assert max(map(len, lines)) < 300
    assert lines[2].index("^") == lines[1].index("flaot")


def test_control_characters_never_reach_the_terminal(check):
    assert "\x1b" not in check(entry(doc="\x1b[2J"))[2]


def test_json_is_a_list_of_diagnostics(check):
    assert check(entry(), "--format", "json") == (0, "[]\n", "")
    status, out, _ = check(entry() + FAULTY, "--format", "json")
    twice, dangling = json.loads(out)
    assert (status, twice["notes"][0]["line"]) == (1, 1)
    assert dangling == {
        "file": "ops.yaml",
        "line": 7,
        "column": 13,
        "severity": "error",
        "message": MESSAGE,
        "hint": "did you mean 'x'?",
        "notes": [],
    }


def test_a_github_annotation_is_one_escaped_line(check):
    assert check(FAULTY, "--format", "github", name="a,b%.yaml")[1] == (
        f"::error file=a%2Cb%25.yaml,line=4,col=13::{MESSAGE}%0Adid you mean 'x'?\n"
    )


def test_an_ascii_locale_changes_nothing_but_escapes(tmp_path):
    write(tmp_path, entry(doc="Größe", größe="1"))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    printed = opgen("check", "ops.yaml", cwd=tmp_path, status=1, **ascii_only)
    assert printed.startswith("ops.yaml:5:3: error: unknown key 'gr")
