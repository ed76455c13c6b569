"""Running a sampler's tasks apart from the judge, so that a hang or a crash ends in a clear message."""

import faulthandler
import os
import pickle
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from bentcoin.samplers import Progress
from bentcoin.samplers.functions.users import SamplerError
from bentcoin.samplers.running.processes import processes
from bentcoin.samplers.running.workers import job_count

PATIENCE = 30  # a task may take this many times as long as expected, on top of the timeout
MOST_PROCESSES = 8
_UNSENT = (
    "The sampler cannot be sent to a worker process. Name it as file.py:function, or pass "
    "executor=ThreadPoolExecutor(1) to run it in this one."
)


def _watched(
    task: Callable[..., Any], arguments: tuple, log: Path | None, seconds: float
) -> tuple[Any, float]:
    """A task's result and duration. With a log, a worker that overruns writes its stack and exits."""
    began = time.perf_counter()
    if log is None:
        return task(*arguments), time.perf_counter() - began
    with (log / str(os.getpid())).open("w") as file:
        faulthandler.enable(file, all_threads=False)
        faulthandler.dump_traceback_later(seconds, exit=True, file=file)  # works even while the GIL is held
        try:
            return task(*arguments), time.perf_counter() - began
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.disable()


class Batch[T](NamedTuple):
    """What some tasks returned, and how many seconds each took."""

    results: list[T]
    durations: list[float]


@dataclass(frozen=True)
class WatchedPool:
    """An executor with a watchdog."""

    executor: Executor
    jobs: int
    log: Path | None
    timeout: float
    progress: Progress

    def map[T](
        self, title: str, task: Callable[..., T], arguments: Iterable[tuple], expected: float = 0
    ) -> Batch[T]:
        """Run the task once for each tuple of arguments. All together they should take `expected` seconds."""
        seconds = self.timeout + PATIENCE * expected
        futures: list[Future] = []
        results: list[tuple[T, float]] = []
        try:
            futures += [self.executor.submit(_watched, task, each, self.log, seconds) for each in arguments]
            for future in futures:
                self.progress(title, len(results), len(futures))
                results.append(future.result())
        except (BrokenExecutor, pickle.PicklingError) as error:
            unsent = isinstance(error, pickle.PicklingError) or "un-serialize" in str(error)
            raise SamplerError(_UNSENT if unsent else self._post_mortem(title, seconds, error)) from None
        finally:
            for future in futures if self.log is None else ():  # our own processes are killed instead
                future.cancel()
        self.progress(title, len(results), len(futures))
        return Batch([result for result, _ in results], [duration for _, duration in results])

    def _post_mortem(self, title: str, seconds: float, error: Exception) -> str:
        dumps = [
            text
            for file in (self.log.iterdir() if self.log else ())
            if (text := file.read_text("utf-8", "replace"))
        ]
        if not dumps:
            return f"The sampler's process ended without a word, in: {title}. {error.__cause__ or error}"
        # Of all the threads' stacks, keep the frames above our own call.
        stack = next((part for part in dumps[0].split("\n\n") if " in _call" in part), dumps[0])
        stack = stack.split(" in _call")[0]
        frames = "\n".join([line for line in stack.splitlines()[:-1] if line.startswith("  File")][::-1])
        what = f"crashed ({dumps[0].splitlines()[0]})"
        if dumps[0].startswith("Timeout"):
            what = f"seems to hang: it did not return within {seconds:.0f} s (--timeout allows more)"
        return f"The sampler {what}, in: {title}. It was at (most recent call last):\n{frames}"


@contextmanager
def watched_pool(
    executor: Executor | None, jobs: int | None, timeout: float, progress: Progress
) -> Iterator[WatchedPool]:
    """Our own watched processes, or the caller's executor, whose workers are not ours to kill."""
    with tempfile.TemporaryDirectory() as log, processes(executor, jobs, MOST_PROCESSES) as pool:
        count = min(job_count(jobs), MOST_PROCESSES)
        yield WatchedPool(pool, count, None if executor else Path(log), timeout, progress)
