"""A coin of unknown bias."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import betaincc

from bentcoin.models.core.conjugate import PooledCounts
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import beta_binomial_moments, beta_moments, log_beta, pymc_counts
from bentcoin.models.core.errors import InputError
from bentcoin.models.core.priors import positive, settle
from bentcoin.models.protocol import Case, Moments, Quantity, Variable

if TYPE_CHECKING:
    import pymc as pm


def require_tosses(data: Counts) -> None:
    """Refuse a table that is not coins × (heads, tails)."""
    if data.shape[1] != 2:
        raise InputError(
            f"A coin's table has two columns, heads and tails, but this one has {data.shape[1]:,}. "
            "Type tosses as HHTH, or use dirichlet-multinomial for more outcomes."
        )


def event_moments(probability: float) -> Moments:
    """Mean and variance of an event's indicator."""
    probability = min(max(float(probability), 0.0), 1.0)
    return probability, probability * (1 - probability)


@dataclass(frozen=True)
class BetaBernoulli(PooledCounts):
    """Draw a bias p ~ Beta(alpha, beta); each toss is heads with probability p. Rows are pooled.

    Examples
    --------
    >>> BetaBernoulli(alpha=3, beta=3).posterior("H").tolist()
    [4.0, 3.0]
    """

    title: ClassVar[str] = "Beta-Bernoulli"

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

    def to_pymc(self, data: Any) -> "pm.Model":
        """The PyMC declaration."""
        import pymc as pm

        data = as_counts(data)
        require_tosses(data)
        with pm.Model() as model:
            p = pm.Beta("p", self.alpha, self.beta)
            seen = pymc_counts(data.word_totals[0], self.log_orderings(data))
            pm.Binomial("heads", n=data.tokens, p=p, observed=seen)
        return model

    def tail_probability(self, data: Any, threshold: float = 0.5) -> float:
        """The posterior probability that p exceeds `threshold`."""
        return float(betaincc(*self.posterior(data), threshold))

    def quantities(self, data: Counts) -> list[Quantity]:
        """The bias, its tail, the likelihood, and the future tosses against the Beta-binomial."""
        posterior, n = self.posterior(data), self.horizon
        all_tails = np.exp(log_beta(posterior + np.array([0, n])) - log_beta(posterior))
        future = beta_binomial_moments(n, *posterior)
        return [
            Quantity("p", ("p",), lambda d: d["p"], lambda: beta_moments(*posterior)),
            Quantity(
                "p > 0.5",
                ("p",),
                lambda d: d["p"] > 0.5,
                lambda: event_moments(self.tail_probability(data)),
                True,
            ),
            Quantity("log likelihood", ("p",), lambda d: self.log_likelihood(data, d)),
            Quantity(f"heads in the next {n}", ("future",), lambda d: d["future"], lambda: future),
            Quantity(
                f"no head in the next {n}",
                ("future",),
                lambda d: d["future"] == 0,
                lambda: event_moments(all_tails),
                True,
            ),
            Quantity(
                "future heads less their expectation", ("p", "future"), lambda d: d["future"] - n * d["p"]
            ),
        ]

    def audit_cases(self) -> list[Case]:
        """Lopsided priors that the data do not swamp, then counts that overflow short integers."""
        return [
            Case(
                "four-tosses",
                BetaBernoulli(6.0, 2.5),
                Counts.from_tosses("TTHT"),
                "The prior outweighs the data.",
            ),
            Case("two-rows", BetaBernoulli(0.7, 1.6), Counts([[5, 1], [2, 3]]), "Rows must be pooled."),
            Case("many-tosses", BetaBernoulli(2.0, 5.0), Counts([[310_000, 90_000]]), "Large counts."),
        ]
