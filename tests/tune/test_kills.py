import subprocess
import sys

from tests.support.cluster import cluster, kill, wait_until
from tests.support.tuning import MODES, twice_on


def start(project, *words):
    return subprocess.Popen(
        [sys.executable, "-m", "opgen", "tune", "ops.yaml", *words],
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
    )


def test_a_killed_tuner_keeps_what_it_measured_and_resumes(twice, monkeypatch):
    log = twice.folder / "log"
    log.touch()
    monkeypatch.setenv("TWICE_LOG", str(log))

    def ran():
        return {MODES[int(each)] for each in log.read_text().split()}

    # The journal goes by the reference's text, so no earlier run's can be found.
    twice.replace("oracle.py", "def", f"# {twice.folder}\ndef")
    words = "twice", *twice_on(32, "slow", "right")
    words += twice_on(48, "slow", "right", "unwritten", "hang")
    tuner = start(twice, *words, "--timeout=20")
    try:
        wait_until(lambda: "hang" in ran() and twice.entries(), seconds=300)
    finally:
        kill(tuner)
    assert "unwritten" in ran()
    log.write_text("")

    printed = twice.run("tune", *words, "--timeout=1")
    assert "already tuned" in printed
    assert "rejected mode=4: wrong" in printed
    assert ran() == {"slow", "right", "hang"}
    assert [each.variant for each in twice.entries()] == [{"mode": 1}] * 2


def test_a_killed_workers_tasks_are_run_by_another(twice, tmp_path_factory):
    homes = tmp_path_factory.mktemp("cluster")
    with cluster(homes) as (address, workers):
        words = "twice", *twice_on(64, "slow", "right", "crash")
        tuner = start(twice, *words, "--scheduler", address)
        try:
            wait_until(lambda: any(homes.glob("worker0/cache/binaries/*/work-*")), 300)
            kill(workers[0])
            printed, _ = tuner.communicate(timeout=300)
        finally:
            kill(tuner)
    assert tuner.returncode == 0, printed
    assert "rejected mode=6: crashed" in printed
    assert [each.variant for each in twice.entries()] == [{"mode": 1}]
    assert len([*homes.glob("worker1/cache/binaries/*/*.so")]) == 3
