import difflib
import json
import subprocess
import sys

import pytest

from opgen.runtime.tuning import entries
from opgen.runtime.tuning.entries import NewerFormatError, TuningWarning
from opgen.tune import store
from tests.support.tuning import call_of, entry_of

SAVER = """
import sys
from pathlib import Path
from opgen.tune import store
from tests.support.tuning import call_of, entry_of
for n in range(15):
    store.save(Path(sys.argv[1]), entry_of(call_of(int(sys.argv[2]), n)))
"""


def saved(folder, *each):
    for entry in each:
        store.save(folder, entry)
    [path] = folder.iterdir()
    return path


def test_four_processes_that_save_at_once_lose_nothing(tmp_path, pytestconfig):
    savers = [
        subprocess.Popen(
            [sys.executable, "-c", SAVER, tmp_path, str(index)],
            cwd=pytestconfig.rootpath,
        )
        for index in range(4)
    ]
    assert [each.wait() for each in savers] == [0] * 4
    shapes = {entry.call.tensors["x"].shape for entry in entries.read(saved(tmp_path))}
    assert shapes == {(index, n) for index in range(4) for n in range(15)}


def test_a_file_cut_anywhere_is_a_miss_with_a_warning(tmp_path):
    path = saved(tmp_path, entry_of(call_of(4)))
    whole = path.read_bytes()
    for length in range(0, len(whole) - 1, 7):
        path.write_bytes(whole[:length])
        with pytest.warns(TuningWarning, match="damaged"):
            assert entries.read_or_warn(path) == []


@pytest.mark.parametrize("field", entries.Entry._fields[1:])
def test_a_field_of_the_wrong_type_is_damage(tmp_path, field):
    path = saved(tmp_path, entry_of(call_of(4)))
    data = json.loads(path.read_text())
    data["entries"][0][field] = [[]]
    path.write_text(json.dumps(data))
    with pytest.warns(TuningWarning, match="damaged"):
        assert entries.read_or_warn(path) == []


def test_saving_over_damage_keeps_the_damaged_file(tmp_path):
    path = saved(tmp_path, entry_of(call_of(4)))
    path.write_text("<<<<<<< HEAD")
    with pytest.warns(TuningWarning, match="kept as"):
        store.save(tmp_path, entry_of(call_of(5)))
    assert entries.read(path) == [entry_of(call_of(5))]
    assert [each.read_text() for each in tmp_path.glob("*.damaged")] == ["<<<<<<< HEAD"]


def test_a_newer_format_is_refused_by_name_and_left_alone(tmp_path):
    path = saved(tmp_path, entry_of(call_of(4)))
    path.write_text('{"format": 2}')
    with pytest.raises(NewerFormatError, match=f"{path.name} has the newer format 2"):
        store.save(tmp_path, entry_of(call_of(5)))
    assert saved(tmp_path).read_text() == '{"format": 2}'


def test_a_file_as_an_editor_saves_it_reads_the_same(tmp_path):
    path = saved(tmp_path, entry_of(call_of(4)))
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert entries.read(path) == [entry_of(call_of(4))]


def test_the_bytes_do_not_depend_on_the_order_of_saving(tmp_path):
    some = [entry_of(call_of(n)) for n in (3, 1, 2)]
    one, other = saved(tmp_path / "a", *some), saved(tmp_path / "b", *some[::-1])
    assert one.read_bytes() == other.read_bytes()


def test_a_new_winner_changes_one_line(tmp_path):
    before = saved(tmp_path, *(entry_of(call_of(n)) for n in (1, 2, 3))).read_text()
    after = saved(tmp_path, entry_of(call_of(2), tile=8)).read_text()
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    assert [line.split() for line in lines if line[0] == "+"] == [
        ["+", '"variant":', '{"tile":', "8},"]
    ]


def test_merging_keeps_every_device_and_the_better_entry_in_either_order(tmp_path):
    slow, quick = (entry_of(call_of(4), t, microseconds=t) for t in (9, 3))
    partial = entry_of(call_of(4), 1, microseconds=1, complete=False)
    elsewhere = entry_of(call_of(4), device="Other GPU")
    sources = [
        saved(tmp_path / str(index), entry)
        for index, entry in enumerate([slow, quick, partial, elsewhere])
    ]
    for name, order in ("a", sources), ("b", sources[::-1]):
        for source in order:
            store.merge(tmp_path / name, [source.parent])
        paths = sorted((tmp_path / name).iterdir())
        assert [entries.read(path) for path in paths] == [[elsewhere], [quick]]


def test_a_hostile_name_stays_inside_the_folder(tmp_path):
    assert saved(tmp_path, entry_of(call_of(4), device="../../x/\0")).is_file()
