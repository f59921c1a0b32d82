"""A real Dask scheduler and workers on the loopback interface."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster(NamedTuple):
    address: str
    workers: list[subprocess.Popen]


@contextmanager
def cluster(folder, workers=2):
    """Each worker has one thread, and a cache of its own under `folder`."""
    from distributed import Client

    started = []

    def start(module, name, *words):
        home = folder / name
        home.mkdir(parents=True)
        started.append(
            subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.{module}", *LOCAL, *words],
                cwd=home,
                env=os.environ | {"OPGEN_CACHE_DIR": str(home / "cache")},
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        )

    file = folder / "scheduler.json"
    try:
        start("dask_scheduler", "scheduler", "--port=0", f"--scheduler-file={file}")
        for index in range(workers):
            options = "--nthreads=1", "--no-nanny", f"--scheduler-file={file}"
            start("dask_worker", f"worker{index}", *options)
        with Client(scheduler_file=str(file), timeout=60) as client:
            wait_until(lambda: len(client.nthreads()) == workers)
        yield Cluster(json.loads(file.read_text())["address"], started[1:])
    finally:
        for process in started:
            kill(process)


def kill(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
