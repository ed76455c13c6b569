"""The coin: what is compared, and the audit's cases."""

from typing import TYPE_CHECKING

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.core.distributions import (
    beta_binomial_moments,
    beta_moments,
    event_moments,
    log_beta_ratio,
)
from bentcoin.models.protocol import Case, Quantity

if TYPE_CHECKING:
    from bentcoin.models.beta_bernoulli import BetaBernoulli


def quantities(model: "BetaBernoulli", data: Counts) -> list[Quantity]:
    """The bias, its tail, the likelihood, and the future tosses against the Beta-binomial."""
    posterior, n = model.posterior(data), model.horizon
    above = event_moments(model.tail_probability(data))
    no_head = event_moments(float(np.exp(log_beta_ratio(posterior[0], posterior[1], 0, n))))
    future = beta_binomial_moments(n, *posterior)
    return [
        Quantity("p", ("p",), lambda d: d["p"], lambda: beta_moments(*posterior)),
        Quantity("p > 0.5", ("p",), lambda d: d["p"] > 0.5, lambda: above, True),
        Quantity("log likelihood", ("p",), lambda d: model.log_likelihood(data, d)),
        Quantity(f"heads in the next {n}", ("future",), lambda d: d["future"], lambda: future),
        Quantity(f"no head in the next {n}", ("future",), lambda d: d["future"] == 0, lambda: no_head, True),
        Quantity("future heads less their expectation", ("p", "future"), lambda d: d["future"] - n * d["p"]),
    ]


def audit_cases(model: "BetaBernoulli") -> list[Case]:
    """Lopsided priors that the data do not swamp, then counts that overflow short integers."""
    coin, rows = type(model), [[row % 4, row % 3] for row in range(300)]
    return [
        Case("four-tosses", coin(6.0, 2.5), Counts.from_tosses("TTHT"), "The prior outweighs the data."),
        Case("two-rows", coin(0.7, 1.6), Counts([[5, 1], [2, 3]]), "Rows must be pooled."),
        Case("skewed", coin(1.5, 3.0), Counts([[110, 900]]), "Too skewed for a normal approximation."),
        Case("many-tosses", coin(2.0, 5.0), Counts([[310_000, 90_000]]), "Large counts."),
        Case("only-heads", coin(0.3, 0.08), Counts([[3, 0]]), "No tails, under a sparse prior.", True),
        Case("only-tails", coin(0.06, 0.4), Counts([[0, 2], [0, 0]]), "No heads, and an empty row.", True),
        Case("no-tosses", coin(4.0, 1.0), Counts([[0, 0]]), "The posterior is the prior.", True),
        Case("strong-prior", coin(900.0, 1300.0), Counts(rows), "Many rows, under a strong prior.", True),
    ]
