import json
import os

from opgen.cli import main
from opgen.runtime.native import build
from tests.support.folders import contents
from tests.support.units import answering


def test_the_listing_shows_each_binary(cold_cache, tmp_path, capsys):
    binary = build(answering(tmp_path))
    assert main(["cache"]) == 0
    assert "answer  native" in capsys.readouterr().out
    main(["cache", "list", "--json"])
    (listed,) = json.loads(capsys.readouterr().out)
    assert (listed["path"], listed["size"]) == (str(binary), binary.stat().st_size)


def test_clearing_spares_whatever_else_is_in_the_folder(cold_cache, tmp_path):
    build(answering(tmp_path))
    mine = {"notes": b"a", "binaries/mine/a.so": b"b", "stamps/rare.json": b"c"}
    for name, data in mine.items():
        (cold_cache / name).parent.mkdir(exist_ok=True)
        (cold_cache / name).write_bytes(data)
    assert main(["cache", "clear"]) == 0
    assert contents(cold_cache) == mine


def test_clearing_idle_binaries_keeps_those_in_use(cold_cache, tmp_path):
    idle, used = (build(answering(tmp_path, answer)) for answer in (1, 2))
    os.utime(idle, (0, 0))
    main(["cache", "clear", "--idle", "30"])
    assert (idle.exists(), used.exists()) == (False, True)


def test_a_cache_that_was_never_made_is_empty(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("OPGEN_CACHE_DIR", str(tmp_path / "absent"))
    assert (main(["cache"]), main(["cache", "clear"])) == (0, 0)
    assert capsys.readouterr().out.startswith("0 binaries")
    assert not (tmp_path / "absent").exists()
