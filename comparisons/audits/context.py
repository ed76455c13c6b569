"""What every test of one case is handed: the code on trial, somewhere to run it, and its own streams."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bentcoin.comparisons.audits.pool import WatchedPool
from bentcoin.comparisons.judging.values import checkable, evaluate
from bentcoin.comparisons.verdicts import Trial
from bentcoin.models import Case, Draws
from bentcoin.samplers.functions.users import Subject
from bentcoin.samplers.running.workers import generator

TASKS = 4  # replicated tests are cut into this many tasks, whatever the number of workers


@dataclass
class AuditContext:
    """One case before one sampler, with what has been learned of the sampler's speed and mixing there."""

    subject: Subject
    case: Case
    watched_pool: WatchedPool
    seed: int
    returned: list[str] = field(default_factory=list)
    call_seconds: float = 0.0
    draw_seconds: float = 0.0
    spacing: float = 1.0  # draws per effective draw

    def rng(self, purpose: str, index: int = 0) -> np.random.Generator:
        """A stream that depends on the seed, the case and the purpose, and not on what else is run."""
        return generator(self.seed, zlib.crc32(f"{self.case.name} {purpose}".encode()), index)

    def run(
        self, test: str, task: Any, *arguments: Any, tasks: int = TASKS, expected: float = 0
    ) -> list[Any]:
        """Call `task(subject, case, rng, *arguments)` several times, each with a stream of its own."""
        calls = [(self.subject, self.case, self.rng(test, index), *arguments) for index in range(tasks)]
        return self.watched_pool.map(f"{test} on {self.case.name}", task, calls, expected)

    def trial(self, test: str, fault: str, otherwise: str, **evidence: Any) -> Trial:
        """A failure if there is a fault to name, and else a pass."""
        return Trial(test, self.case.name, "fail" if fault else "pass", fault or otherwise, **evidence)


def features(case: Case, draws: Draws) -> dict[str, np.ndarray]:
    """The values of each quantity that the draws suffice for, by name."""
    quantities = checkable(case.model.quantities(case.data), draws)
    return {
        quantity.name: values
        for quantity, values in zip(quantities, evaluate(quantities, draws), strict=True)
    }


def common(replicates: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Gather the features that every simulated data set has."""
    names = [name for name in replicates[0] if all(name in replicate for replicate in replicates)]
    return {name: np.array([replicate[name] for replicate in replicates]) for name in names}
