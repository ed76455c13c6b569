"""Worker processes, for PyMC and for other people's code."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from bentcoin.samplers.running.workers import job_count

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # loky would take a compiler's memory for a leak


def _prepare() -> None:
    """Leave interrupts and standard output to the parent, and end when it does."""
    import signal
    import threading
    import time

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()


@contextmanager
def processes(executor: Executor | None, jobs: int | None, most: int) -> Iterator[Executor]:
    """The caller's executor, or up to `most` fresh processes that are killed when the block ends.

    loky neither forks a threaded parent nor runs the user's main script again.
    """
    if executor is not None:
        yield executor
        return
    from loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(min(job_count(jobs), most), initializer=_prepare, env=ONE_THREAD | NO_RESTARTS)
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)
