"""A coin of unknown bias."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import betaincc

from bentcoin.models.checks import beta_bernoulli as checks
from bentcoin.models.core.conjugate import PooledCounts
from bentcoin.models.core.counts import Counts, as_counts, require_tosses
from bentcoin.models.core.priors import positive, settle
from bentcoin.models.protocol import PyMCModel, Variable


@dataclass(frozen=True)
class BetaBernoulli(PooledCounts):
    """Draw a bias p ~ Beta(alpha, beta); each toss is heads with probability p. Rows are pooled.

    Examples
    --------
    >>> BetaBernoulli(alpha=3, beta=3).posterior("H").tolist()
    [4.0, 3.0]
    """

    title: ClassVar[str] = "Beta-Bernoulli"
    story: ClassVar[tuple[str, ...]] = (
        r"p \thicksim \text{Beta}(\alpha, \beta)",
        r"x_i \thicksim \text{Bernoulli}(p)",
    )

    alpha: float = 1.0
    beta: float = 1.0

    def __post_init__(self) -> None:
        settle(self, alpha=positive(self.alpha, "alpha"), beta=positive(self.beta, "beta"))

    def prior(self, data: Counts) -> np.ndarray:
        """Alpha for heads and beta for tails."""
        require_tosses(data)
        return np.array([self.alpha, self.beta])

    def pack(self, per_outcome: np.ndarray) -> np.ndarray:
        """Keep heads only."""
        return per_outcome[..., 0]

    def unpack(self, variable: np.ndarray, total: float) -> np.ndarray:
        """Put tails back."""
        return np.stack([variable, total - variable], axis=-1)

    def variables(self, data: Counts) -> dict[str, Variable]:
        """The bias, and the heads among the next `horizon` tosses."""
        require_tosses(data)
        return {"p": Variable(kind="probability"), "future": Variable(kind="count")}

    def to_pymc(self, data: Any) -> PyMCModel:
        """The PyMC declaration."""
        import pymc as pm

        from bentcoin.models.core import declaring

        data = as_counts(data)
        require_tosses(data)
        with pm.Model() as model:
            p = declaring.beta("p", self.alpha, self.beta)
            seen = declaring.counts(data.word_totals[0], self.log_orderings(data))
            pm.Binomial("heads", n=data.tokens, p=p, observed=seen)
        return model

    def tail_probability(self, data: Any, threshold: float = 0.5) -> float:
        """The posterior probability that p exceeds `threshold`."""
        return float(betaincc(*self.posterior(data), threshold))

    quantities = checks.quantities
    audit_cases = checks.audit_cases
