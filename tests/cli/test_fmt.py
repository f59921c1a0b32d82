from opgen.cli import main
from tests.support.folders import identities
from tests.support.specs import write

MESSY, TIDY = "-   op : f # Why.\n    args : ()", "- op: f  # Why.\n  args: ()\n"


def test_a_second_run_touches_nothing(tmp_path):
    path = write(tmp_path, MESSY)
    assert main(["fmt", str(path)]) == 0
    before = identities(tmp_path)
    assert main(["fmt", str(path)]) == main(["fmt", "--check", str(path)]) == 0
    assert (path.read_text(), identities(tmp_path)) == (TIDY, before)


def test_check_writes_nothing(tmp_path, capsys):
    path = write(tmp_path, MESSY)
    assert main(["fmt", "--check", str(path)]) == 1
    assert (path.read_text(), capsys.readouterr().out) == (
        MESSY,
        f"would reformat {path}\n",
    )


def test_one_faulty_file_leaves_all_unwritten(tmp_path, capsys):
    good, bad = write(tmp_path, MESSY), write(tmp_path, "a : 1\na : 2", "bad.yaml")
    assert main(["fmt", str(good), str(bad)]) == 1
    assert "duplicate key 'a'" in capsys.readouterr().err
    assert good.read_text() == MESSY


def test_a_link_and_its_targets_permissions_survive(tmp_path):
    target, link = write(tmp_path, MESSY), tmp_path / "link.yaml"
    target.chmod(0o640)
    link.symlink_to(target)
    main(["fmt", str(link)])
    assert link.is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == (TIDY, 0o640)
