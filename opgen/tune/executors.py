"""Where tasks run: on this machine, or on a Dask cluster, behind one interface."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from opgen.errors import OpgenError
from opgen.runtime.native.toolchain import install_extra

_CONNECT_SECONDS = 10
# Long enough for workers that a job script starts beside this command.
_WORKERLESS_SECONDS = 60.0


@contextmanager
def open_executor(scheduler: str | None, jobs: int | None = None) -> Iterator[Executor]:
    """`jobs` bounds local work; the default is the usable cores.

    A task does its work in a process of its own, a compiler or a sandbox, so a local
    one needs only a thread to wait for that. Dask runs a lost worker's tasks again.
    """
    if scheduler is None:
        pool = ThreadPoolExecutor(jobs or len(os.sched_getaffinity(0)))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError:
        raise OpgenError(
            f"--scheduler needs Dask: {install_extra('cluster')}"
        ) from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OpgenError(f"cannot reach the scheduler {scheduler}: {error}") from None
    with client, _while_staffed(client, scheduler) as executor:
        yield executor


@contextmanager
def _while_staffed(client: Any, scheduler: str) -> Iterator[Executor]:
    """Dask would keep a task waiting for ever, whether no worker came or all have left."""
    executor, done, deserted = client.get_executor(pure=False), Event(), Event()

    def watch() -> None:
        staffed = time.monotonic()
        while not done.wait(_WORKERLESS_SECONDS / 30):
            # A scheduler that has gone has no workers either.
            with suppress(Exception):
                staffed = time.monotonic() if client.nthreads() else staffed
            if time.monotonic() - staffed > _WORKERLESS_SECONDS:
                deserted.set()
                executor.shutdown(wait=False)  # This cancels every task.
                return

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield executor
    except Exception:
        if not deserted.is_set():
            raise
        raise OpgenError(
            f"the scheduler {scheduler} has had no worker for {_WORKERLESS_SECONDS:g} "
            f"seconds; start one with `dask worker {scheduler}`"
        ) from None
    finally:
        done.set()
        watcher.join(_CONNECT_SECONDS)
