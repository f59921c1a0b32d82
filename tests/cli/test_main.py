import pytest

from opgen import __version__
from opgen.cli import COMMANDS, main
from tests.support.commands import opgen


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert capsys.readouterr().out.startswith(f"usage: opgen {command}")


@pytest.mark.parametrize("words", [[], ["build"], ["build", "a", "--nope"], ["-x"]])
def test_wrong_usage_exits_with_2(words):
    with pytest.raises(SystemExit, match="2"):
        main(words)


def test_a_misspelt_command_gets_the_nearest_one(tmp_path):
    assert "did you mean 'build'?" in opgen("biuld", cwd=tmp_path, status=2)


def test_the_version_is_printed(tmp_path):
    assert opgen("--version", cwd=tmp_path) == f"opgen {__version__}\n"


def test_a_fault_of_the_file_system_has_no_traceback(capsys):
    assert main(["init", f"{__file__}/below"]) == 1
    assert (
        capsys.readouterr().err == f"opgen: error: {__file__}/below: Not a directory\n"
    )
