"""Bidirectional Monte Carlo: bounds from both sides on the evidence of simulated data."""

from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, ClassVar, cast

from bentcoin.comparisons.evidence.estimate import estimate_evidence, prepare
from bentcoin.comparisons.result import Result, provenance
from bentcoin.formats.storage.results import UNLISTED
from bentcoin.models import Counts, InputError, Model, as_counts
from bentcoin.models.core.limits import above_zero
from bentcoin.models.protocol import Collapsible, Generative, require_posterior
from bentcoin.samplers import Progress, generator, silent, workers
from bentcoin.samplers.evidence.protocol import Product, pool


@dataclass(frozen=True, repr=False, kw_only=True)
class Bounds(Result):
    """Stochastic bounds on the log evidence of the simulated `data`.

    `forward` exceeds the truth by more than t nats with probability below exp(-t), however badly the
    moves mix, and `backward` falls short of it as rarely. `lower` and `upper` lie three standard errors
    further out, for where the two have met and only noise decides which is larger.
    """

    kind: ClassVar[str] = "bounds"

    lower: float
    upper: float
    forward: float
    backward: float
    particles: int
    runs: int
    data: Counts = field(metadata=UNLISTED)

    def summary(self) -> str:
        """The two bounds and their gap."""
        return (
            f"The log evidence of the simulated data lies between {self.lower:,.3f} and {self.upper:,.3f}, "
            f"a gap of {self.upper - self.lower:,.3f} nats (stochastic bounds, by bidirectional Monte Carlo)."
        )


def bound_evidence(
    model: Model,
    like: Any,
    *,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    target: float = 0.1,
    seconds: float = 60,
    progress: Progress = silent,
) -> Bounds:
    """Simulate data with the shape and document lengths of `like`, and bound their evidence.

    The assignments behind simulated data are an exact posterior draw, from which SMC can run backwards
    (Grosse, Ghahramani and Adams 2015). The forward runs get at most half of `seconds`.

    Examples
    --------
    >>> from bentcoin.models import LDA
    >>> bounds = bound_evidence(LDA(2, 1.0, 0.5), [[5, 5, 5], [5, 5, 5]])
    >>> bounds.upper - bounds.lower < 1
    True
    """
    target, seconds = above_zero(target, "target"), above_zero(seconds, "seconds")
    require_posterior(model)
    if not isinstance(model, Generative):
        raise InputError(f"Bounds need simulated data. Give {type(model).__name__} a simulate method.")
    like = as_counts(like)
    prepare(model, like, None)  # refuses what is too large before anything is simulated
    data, state = model.simulate(like, generator(seed))
    problem = prepare(model, data, None)
    if isinstance(problem, Product) or problem.independent:
        forward = backward = estimate_evidence(model, data, seconds=seconds).log_evidence
        below = above = 0.0
        particles = count = 1
    else:
        from bentcoin.samplers.evidence.sizing import Budget

        with workers(executor, jobs) as threads:
            budget = Budget(problem, seconds / 2, seed, threads, progress)
            up = budget.reach(target)
            particles, count = up.size.particles, up.log_evidence.size
            budget.seconds += seconds / 2
            down = budget.reverse(up, state[cast(Collapsible, model).assignments])
        (forward, below), (reciprocal, above) = up.pooled, pool(-down.log_evidence)
        backward = -reciprocal
    run = provenance(model, data, seed, target=target, seconds=seconds)
    ends = {"lower": forward - 3 * below - problem.rounding, "upper": backward + 3 * above + problem.rounding}
    return Bounds(
        run=run, forward=forward, backward=backward, particles=particles, runs=count, data=data, **ends
    )
