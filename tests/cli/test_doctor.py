import json
import subprocess

from opgen.cli import main


def test_doctor_names_the_compiler_that_it_found(monkeypatch, capsys):
    monkeypatch.delenv("CXX", raising=False)
    version = subprocess.check_output(["g++", "--version"], text=True).splitlines()[0]
    assert main(["doctor"]) == 0
    assert f"ok       C++ compiler    {version}" in capsys.readouterr().out


def test_doctor_says_what_to_install_and_to_set(monkeypatch, tmp_path, capsys):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("OPGEN_CACHE_DIR", f"{__file__}/cache")
    assert main(["doctor", "--json"]) == 0
    findings = json.loads(capsys.readouterr().out)
    missing = {each["name"]: each["detail"] for each in findings if not each["found"]}
    assert "apt install g++" in missing["C++ compiler"]
    assert "set OPGEN_CACHE_DIR" in missing["cache"]
