import pytest

from opgen.runtime.tuning import recording
from opgen.runtime.tuning.entries import NewerFormatError, TuningWarning
from opgen.runtime.tuning.recording import Recorded
from tests.support.tuning import call_of


def test_each_distinct_call_is_written_once_and_read_back(tmp_path):
    path = tmp_path / "new" / "calls.jsonl"
    calls = [Recorded(call_of(n), "cpu", {"alpha": 0.5}) for n in (1, 2)]
    for each in [*calls, calls[0]._replace(others={"alpha": 2.0})]:
        recording.record(str(path), each)
    assert list(recording.read(path)) == calls


def test_a_line_cut_short_costs_only_itself(tmp_path):
    path = tmp_path / "calls.jsonl"
    path.write_text('\ufeff{"format": 1, "ca\r\n\r\n', encoding="utf-8")
    recording.record(str(path), Recorded(call_of(3), "cpu", {}))
    with pytest.warns(TuningWarning, match=r"calls\.jsonl:1"):
        assert [each.call for each in recording.read(path)] == [call_of(3)]


def test_a_newer_recording_is_refused_by_name(tmp_path):
    path = tmp_path / "calls.jsonl"
    path.write_text('{"format": 7}\n')
    with pytest.raises(NewerFormatError, match="format 7"):
        list(recording.read(path))


def test_a_file_that_cannot_be_written_does_not_stop_the_program(tmp_path):
    with pytest.warns(TuningWarning, match="OPGEN_RECORD"):
        recording.record(str(tmp_path), Recorded(call_of(3), "cpu", {}))
