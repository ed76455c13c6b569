"""How large the runs should be: found in discarded pilots, within a budget of operations."""

import math
from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np

from bentcoin.models import OutOfReach
from bentcoin.samplers.evidence.protocol import MOST_BYTES, SMCProblem
from bentcoin.samplers.evidence.smc import LEAST_EFFECTIVE, Size, SMCRuns, run
from bentcoin.samplers.protocol import Progress
from bentcoin.samplers.running.seeds import Stream, generator

OPERATIONS_PER_SECOND = 1e9

RUNS, PILOT_RUNS, FEWEST_RUNS = 32, 12, 4
SMALLEST = Size(particles=128, pace=2)
AIMED_SPREAD = 0.35  # the SD of a run's log evidence below which its evidence is near enough to normal
AIMED_EFFECTIVE = 16
MANY_PARTICLES = 500
HOPELESS_SPREAD = 3.0
FINEST_PACE = 4096
MOST_SETTLING = 16


@dataclass
class Budget:
    """Makes batches of runs, each on fresh random streams, until `seconds` are spent."""

    problem: SMCProblem
    seconds: float
    seed: int
    executor: Executor
    progress: Progress
    batches: int = 0

    def cost(self, size: Size, runs: int) -> float:
        """The nominal seconds that a batch takes, which are endless if it would not fit in memory."""
        if runs * (size.particles * (2 * self.problem.items + 32) + 4 * self.problem.items) > MOST_BYTES:
            return math.inf
        return runs * size.operations(self.problem) / OPERATIONS_PER_SECOND

    def _spend(self, task: str, size: Size, runs: int, posterior_draw: np.ndarray | None = None) -> SMCRuns:
        """Make one batch."""
        self.seconds -= self.cost(size, runs)
        self.batches += 1
        rngs = [generator(self.seed, Stream.EVIDENCE, self.batches, index) for index in range(runs)]
        return run(self.problem, size, rngs, self.executor, partial(self.progress, task), posterior_draw)

    def reach(self, standard_error: float) -> SMCRuns:
        """Runs whose mean has this standard error, or else the best that the budget allows.

        Pilots aim well below the target, so that the runs that are reported are seldom sent back.
        """
        task, count = "Estimating the evidence", 1 if self.problem.independent else FEWEST_RUNS
        if self.cost(Size(1, 0), count) > self.seconds:
            raise OutOfReach(
                f"Even a rough estimate of this evidence needs more than {self.seconds:g} seconds of work, "
                "or too much memory. Allow more seconds, or use less data or fewer topics."
            )
        if self.problem.independent:
            return self._spend(task, Size(1, 0), count)
        size = Size(max(SMALLEST.particles, math.ceil(self.problem.least_particles)), SMALLEST.pace)
        if self.cost(size, RUNS + PILOT_RUNS) > self.seconds >= self.cost(SMALLEST, RUNS):
            return self._spend(task, SMALLEST, RUNS)
        aim = min(AIMED_SPREAD, 0.6 * max(standard_error, 1e-12) * math.sqrt(RUNS))
        while self.cost(size, RUNS + PILOT_RUNS) <= self.seconds:
            pilot = self._spend("Sizing the evidence runs", size, PILOT_RUNS)
            if pilot.spread**2 * self.cost(size, RUNS) > HOPELESS_SPREAD**2 * 8 * self.seconds:
                break
            shortfall = max((pilot.spread / aim) ** 2, AIMED_EFFECTIVE / pilot.effective, 1)
            size = self._grown(pilot, min(shortfall, 6))
            if (
                shortfall > 2
                and size != pilot.size
                and self.cost(size, RUNS + 3 * PILOT_RUNS) <= self.seconds
            ):
                continue
            runs = self._spend(task, self._grown(pilot, shortfall), RUNS)
            size = self._grown(runs, 4)
            reached = not runs.doubt and runs.pooled[1] <= standard_error
            if reached or size == runs.size or self.cost(size, RUNS + PILOT_RUNS) > self.seconds:
                return runs
        return self._spend(task, self._for_a_bound(), FEWEST_RUNS)

    def reverse(self, forward: SMCRuns, posterior_draw: np.ndarray) -> SMCRuns:
        """As many runs backwards. All start at one draw, so they first move apart if the budget allows."""
        count, sized = forward.log_evidence.size, partial(Size, forward.size.particles, forward.size.pace)
        size = self._largest(sized, 0, MOST_SETTLING, count)
        return self._spend("Running backwards", size, count, posterior_draw)

    def _largest(self, sized: Callable[[int], Size], least: int, most: int, runs: int) -> Size:
        """`sized(n)` for the largest n up to `most` that the budget allows, or for `least`."""
        steps = range(least + 1, most + 1)
        return sized(least + bisect_right(steps, self.seconds, key=lambda n: self.cost(sized(n), runs)))

    def _grown(self, runs: SMCRuns, factor: float) -> Size:
        """Up to `factor` times the work: shorter stages if one loses most particles, else more particles."""
        size, factor = runs.size, min(factor, 1e9)
        if size.pace and runs.effective > max(
            0.75 * size.particles, MANY_PARTICLES, 10 * self.problem.least_particles
        ):
            # The weights stayed even throughout, so the work of the moves is better spent on particles.
            size = Size(size.particles, 0)
            factor *= runs.size.operations(self.problem) / size.operations(self.problem)
        elif not size.pace and runs.effective < size.particles / 16:
            return self._largest(partial(Size, pace=SMALLEST.pace), 1, size.particles, RUNS)
        elif runs.effective < size.particles / 16 and size.pace < self.problem.items / 4:
            finer = math.ceil(size.pace * (factor if runs.effective < LEAST_EFFECTIVE else math.sqrt(factor)))
            size = self._largest(partial(Size, size.particles), size.pace, finer, RUNS)
            factor *= runs.size.pace / size.pace
        most = math.ceil(size.particles * factor)
        return self._largest(partial(Size, pace=size.pace), size.particles, most, RUNS)

    def _for_a_bound(self) -> Size:
        """Where particles would collapse anyway, moves tighten a bound more than particles do."""
        size = self._largest(partial(Size, 1), 0, min(self.problem.items, FINEST_PACE), FEWEST_RUNS)
        return self._largest(partial(Size, pace=size.pace), 1, SMALLEST.particles, FEWEST_RUNS)
