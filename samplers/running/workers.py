"""Handing independent, picklable tasks to a `concurrent.futures.Executor`."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from typing import Any

import numpy as np

from bentcoin.models import InputError


def whole(value: Any, name: str, least: int) -> int:
    """A setting that must be a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def generator(seed: int, *path: int) -> np.random.Generator:
    """The stream of one task. It depends on the seed and the task's own indices, and on nothing else."""
    return np.random.default_rng(np.random.SeedSequence(whole(seed, "seed", 0), spawn_key=path))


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
