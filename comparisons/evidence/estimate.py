"""Estimating the evidence: sizing the runs, pooling them, and saying how far to trust the result."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scipy.special import stdtr, stdtrit

from bentcoin.models import Counts, Model, OutOfReach, as_counts
from bentcoin.models.core.limits import above_zero, whole
from bentcoin.models.protocol import require_posterior
from bentcoin.samplers import Progress, silent
from bentcoin.samplers.evidence.protocol import Estimator, Product, SMCProblem
from bentcoin.samplers.registry import estimator_for
from bentcoin.samplers.running.workers import job_count, workers

if TYPE_CHECKING:
    from bentcoin.samplers.evidence.smc import SMCRuns

METHOD = "collapsed SMC"


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """An estimate of the log evidence.

    Attributes
    ----------
    standard_error, interval, degrees_of_freedom
        From the spread of independent runs; the interval is Student's, at 95%. An estimate that is not
        `reliable` is only a stochastic lower bound: its interval has no upper end (None), and its
        standard error is at least 1.
    reached
        Whether it is reliable, with a standard error within the target.
    identity
        Whether it is a product of predictives, which restates the closed form.
    spread, effective_particles
        The SD of the runs' log evidence, and a typical run's smallest effective sample size.
    rounding
        A bound on the floating-point error, in nats.
    """

    log_evidence: float
    standard_error: float = 0.0
    interval: tuple[float, float | None]
    degrees_of_freedom: int = 0
    reached: bool = True
    reliable: bool = True
    identity: bool = False
    method: str = METHOD
    note: str
    particles: int = 1
    runs: int = 1
    spread: float = 0.0
    effective_particles: float = 1.0
    rounding: float

    def p_value(self, exact: float) -> float:
        """A conservative p-value for the hypothesis that the estimator is right, given the exact value.

        Runs cannot show rare, heavy paths that none of them took. So the t test applies only to the part
        of the gap beyond one run's spread, and beyond the share that so many particles may all miss.
        """
        if not self.reliable:
            return 1.0
        gap = abs(self.log_evidence - exact) - self.rounding
        if self.degrees_of_freedom:
            gap -= self.spread + 100 / (self.particles * self.runs)
        if gap <= 0:
            return 1.0
        if not self.standard_error or math.isnan(gap):
            return 0.0
        return float(2 * stdtr(self.degrees_of_freedom, -gap / self.standard_error))


def prepare(model: Model, data: Counts, estimator: Estimator[Any] | None) -> Product | SMCProblem:
    """What the given estimator, or else the model's own, makes of the data."""
    require_posterior(model)
    model.variables(data)  # refuses data that do not fit the model
    estimator = estimator or estimator_for(model)
    if estimator is None:
        raise OutOfReach(f"{type(model).__name__} has no evidence estimator. Give it a log_evidence method.")
    return estimator.prepare(model, data)


def _summarise(runs: "SMCRuns", target: float) -> Estimate:
    (value, error), freedom, rounding = runs.pooled, runs.log_evidence.size - 1, runs.problem.rounding
    margin = float(stdtrit(freedom, 0.975)) * error + rounding
    interval: tuple[float, float | None] = (value - margin, value + margin)
    note = f"The standard error is within the target of {target:g}."
    if doubt := runs.doubt:
        error, interval = max(error, runs.spread, 1.0), (value + math.log(0.05), None)  # Markov's inequality
        note = (
            f"Only a stochastic lower bound, because {doubt}. The log evidence is unlikely to be more than "
            "3 nats lower, but may be far higher. Allow more seconds, or use less data."
        )
    elif error > target:
        note = f"The budget did not reach a standard error of {target:g}. Raise seconds or the target."
    return Estimate(
        log_evidence=value,
        standard_error=error,
        interval=interval,
        degrees_of_freedom=freedom,
        reached=not doubt and error <= target,
        reliable=not doubt,
        note=note,
        particles=runs.size.particles,
        runs=freedom + 1,
        spread=runs.spread,
        effective_particles=runs.effective,
        rounding=rounding,
    )


def _certain(value: float, rounding: float, **labels: Any) -> Estimate:
    interval = value - rounding, value + rounding
    return Estimate(log_evidence=value, interval=interval, rounding=rounding, **labels)


def estimate_evidence(
    model: Model,
    data: Any,
    *,
    estimator: Estimator[Any] | None = None,
    seed: int = 0,
    target: float = 0.1,
    seconds: float = 60,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Estimate:
    """Estimate the log evidence from the Gibbs conditional, without the model's exact answers.

    Parameters
    ----------
    target
        The standard error to reach, in nats.
    seconds
        The most work to do, in seconds of a nominal core. Operations are counted and no clock is read,
        so the result depends on the seed alone. `OutOfReach` is raised at once if it allows no run.
    estimator
        Another estimator than the registered one.

    Examples
    --------
    >>> from bentcoin.models import LDA
    >>> found = estimate_evidence(LDA(2, 1.0, 0.5), [[2, 1, 0, 1], [0, 1, 3, 0], [1, 0, 1, 2]])
    >>> round(found.log_evidence, 1), found.reached
    (-18.3, True)
    """
    target, seconds = above_zero(target, "target"), above_zero(seconds, "seconds")
    seed, jobs = whole(seed, "seed", 0), job_count(jobs)
    problem = prepare(model, as_counts(data), estimator)
    if isinstance(problem, Product):
        note = "An identity check: the product of predictives restates the closed form."
        labels = {"identity": True, "method": "product of predictives", "note": note}
        return _certain(problem.log_evidence, problem.rounding, **labels)
    from bentcoin.samplers.evidence.sizing import Budget

    with workers(executor, jobs) as threads:
        runs = Budget(problem, seconds, seed, threads, progress).reach(target)
    if problem.independent:
        note = "No label affects another item's predictive, so one particle is exact."
        return _certain(float(runs.log_evidence[0]), problem.rounding, note=note)
    return _summarise(runs, target)
