"""Where tasks run: on this machine, or on a Dask cluster, behind one interface."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from opgen.errors import OpgenError
from opgen.runtime.native.toolchain import install_extra

_CONNECT_SECONDS = 10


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
    with client:
        yield client.get_executor(pure=False)
