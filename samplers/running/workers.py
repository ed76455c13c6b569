"""Handing independent, picklable tasks to a `concurrent.futures.Executor`."""

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from bentcoin.models import whole
from bentcoin.samplers.protocol import State

STRETCH_SECONDS = 0.4


def job_count(jobs: int | None) -> int:
    """How many tasks to run at once: `jobs`, or one per core that this process may use."""
    if jobs is not None:
        return whole(jobs, "jobs", 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def workers(executor: Executor | None, jobs: int | None) -> Iterator[Executor]:
    """The caller's executor, or threads that end with the block, so that a later fork finds none."""
    if executor is not None:
        yield executor
        return
    threads = ThreadPoolExecutor(job_count(jobs))
    try:
        yield threads
    except BaseException:
        threads.shutdown(wait=False, cancel_futures=True)
        raise
    threads.shutdown()


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Ctrl-C that lands as compiled code returns surfaces as a `SystemError`. Raise it as what it is."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__cause__ or cause.__context__
        if cause:
            raise KeyboardInterrupt from None
        raise


def in_stretches[T](
    executor: Executor, work: Callable[[int, State], tuple[State, T]], states: list[State], total: int
) -> Iterator[tuple[int, list[T]]]:
    """Do `total` units of `work(units, state)` on each chain, replacing `states` as it goes.

    Yields the units done so far and each chain's result, about twice a second. Work returns the state
    because it may have run in another process.
    """
    done, size = 0, 1
    while done < total:
        size, began = min(size, total - done), time.perf_counter()
        results = list(executor.map(partial(work, size), states))
        states[:] = [state for state, _ in results]
        done += size
        size = max(1, int(size * min(16, STRETCH_SECONDS / (time.perf_counter() - began + 1e-9))))
        yield done, [result for _, result in results]
