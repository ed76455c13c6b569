"""Independent runs of collapsed SMC: items arrive in a random order, with moves between the stages."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from bentcoin.samplers.evidence.particles import group, reweigh
from bentcoin.samplers.evidence.protocol import SMCProblem, pool
from bentcoin.samplers.kernels.random import new_generator
from bentcoin.samplers.protocol import State
from bentcoin.samplers.running.workers import in_stretches

STAGE_OPERATIONS = 30_000  # what a stage costs beside its particles
TRUSTED_RUNS = 16
WIDEST_SPREAD = 0.75  # the SD of the runs' log evidence past which their mean's error cannot be judged
LEAST_EFFECTIVE = 8  # a run whose effective sample size falls below this has collapsed


@dataclass(frozen=True)
class Size:
    """A run's particles and stages.

    Each stage adds 1 / `pace` of the items so far; with a pace of 0, one stage adds them all. `settling`
    more stages only move the particles, with every item present.
    """

    particles: int
    pace: int
    settling: int = 0

    def boundaries(self, items: int) -> list[int]:
        """How many items are present before the first stage, and after each."""
        counts = [0]
        while counts[-1] < items:
            step = max(1, counts[-1] // self.pace) if self.pace else items
            counts.append(min(items, counts[-1] + step))
        return counts + [items] * self.settling

    def operations(self, problem: SMCProblem) -> float:
        """What one run costs. A block move weighs its items twice."""
        boundaries = self.boundaries(problem.items)
        passes = 1 + (1.5 + 2 * len(problem.groupings)) * sum(boundaries[:-1]) / max(problem.items, 1)
        return (self.particles + 0.2) * passes * problem.operations + STAGE_OPERATIONS * len(boundaries)


@dataclass(frozen=True)
class SMCRuns:
    """Each run's log evidence, and the smallest effective sample size that a typical run passed through."""

    problem: SMCProblem
    size: Size
    log_evidence: np.ndarray
    effective: float

    @property
    def pooled(self) -> tuple[float, float]:
        """The log of the runs' mean evidence, and its standard error: at least one particle's share."""
        log_mean, error = pool(self.log_evidence)
        return log_mean, max(error, 1 / (self.size.particles * self.log_evidence.size))

    @property
    def spread(self) -> float:
        """The SD of the runs' log evidence."""
        return float(self.log_evidence.std(ddof=1))

    @property
    def doubt(self) -> str:
        """Why the runs' spread is no measure of their error, if it is not."""
        if not self.spread <= WIDEST_SPREAD:
            return f"the runs differ, with an SD of {self.spread:,.1f} nats"
        if self.log_evidence.size < TRUSTED_RUNS:
            return f"the budget allowed only {self.log_evidence.size} runs"
        if self.effective < LEAST_EFFECTIVE:
            return f"the runs collapsed onto about {self.effective:.0f} particles"
        if self.size.particles < self.problem.least_particles:
            return f"priors this small need {self.problem.least_particles:,.0f} particles"
        return ""


def _start(problem: SMCProblem, size: Size, rng: np.random.Generator, z: np.ndarray | None) -> State:
    return {
        "z": np.tile(
            np.zeros(problem.items, np.int16) if z is None else z.astype(np.int16), (size.particles, 1)
        ),
        "order": problem.arrival(rng).astype(np.int32),
        "log_weights": np.zeros(size.particles),
        "rng": new_generator(rng),
        "stage": np.array(0),
        "log_gain": np.array(0.0),
        "least_effective": np.array(float(size.particles)),
    }


def _stages(problem: SMCProblem, boundaries: list[int], stages: int, state: State) -> tuple[State, None]:
    z, order, rng = state["z"], state["order"], state["rng"]
    for span in pairwise(boundaries[int(state["stage"]) :][: stages + 1]):
        gains = problem.advance(z, order, span, group(problem.groupings, order[: span[0]]), rng)
        log_gain, effective = reweigh(z, state["log_weights"], gains, rng)
        state["log_gain"] += log_gain
        state["least_effective"][()] = min(effective, float(state["least_effective"]))
    state["stage"] += stages
    return state, None


def run(
    problem: SMCProblem,
    size: Size,
    rngs: Sequence[np.random.Generator],
    executor: Executor,
    report: Callable[[float, float], None],
    posterior_draw: np.ndarray | None = None,
) -> SMCRuns:
    """One run for each generator. `report` hears how much work is done, and how much there is.

    A run's evidence is unbiased. Given an exact `posterior_draw`, the runs go backwards from it,
    dropping items, and then the reciprocal of their evidence is unbiased.
    """
    direction = 1 if posterior_draw is None else -1
    boundaries = size.boundaries(problem.items)[::direction]
    work = np.cumsum(np.maximum(boundaries[:-1], boundaries[1:]))
    states = [_start(problem, size, rng, posterior_draw) for rng in rngs]
    for done, _ in in_stretches(executor, partial(_stages, problem, boundaries), states, work.size):
        report(float(work[done - 1]), float(work[-1]))
    log_gains, least = (np.array([s[name] for s in states]) for name in ("log_gain", "least_effective"))
    return SMCRuns(problem, size, direction * log_gains + problem.log_constant, float(np.median(least)))
