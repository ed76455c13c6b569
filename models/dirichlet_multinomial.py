"""A die of unknown bias, or a unigram model of text."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bentcoin.models.checks.watched_indices import frequent_and_rare
from bentcoin.models.core.conjugate import PooledCounts
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import (
    beta_binomial_moments,
    beta_moments,
    pymc_counts,
    pymc_dirichlet,
)
from bentcoin.models.core.priors import concentration, per_component, settle
from bentcoin.models.protocol import Case, Draws, Quantity, Variable, coordinates

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class DirichletMultinomial(PooledCounts):
    """Draw word probabilities p ~ Dirichlet(alpha); each token is a draw from p. Rows are pooled.

    Examples
    --------
    >>> DirichletMultinomial(alpha=1).predictive([2, 0, 1]).round(3).tolist()
    [0.5, 0.167, 0.333]
    """

    title: ClassVar[str] = "Dirichlet-multinomial"

    alpha: float | tuple[float, ...] = 1.0

    def __post_init__(self) -> None:
        settle(self, alpha=concentration(self.alpha, "alpha"))

    def prior(self, data: Counts) -> np.ndarray:
        """Alpha for each word."""
        return per_component(self.alpha, data.shape[1], "alpha", "words")

    def variables(self, data: Counts) -> dict[str, Variable]:
        """The word probabilities, and each word's count among the next `horizon` tokens."""
        words = self.prior(data).shape
        return {"p": Variable(("word",), words, "simplex"), "future": Variable(("word",), words, "count")}

    def to_pymc(self, data: Any) -> "pm.Model":
        """The PyMC declaration."""
        import pymc as pm

        data = as_counts(data)
        with pm.Model(coords=coordinates(self.variables(data), data)) as model:
            # With few words and many tokens, the Gammas' free scale makes a narrow ridge.
            declare = pm.Dirichlet if 1 < data.shape[1] <= 50 else pymc_dirichlet
            p = declare("p", self.prior(data), dims=("word",))
            seen = pymc_counts(data.word_totals, self.log_orderings(data))
            pm.Multinomial("counts", n=data.tokens, p=p, observed=seen, dims="word")
        return model

    def quantities(self, data: Counts) -> list[Quantity]:
        """Frequent and rare words' probabilities and future counts, and the likelihood."""
        posterior, n = self.posterior(data), self.horizon

        def of_word(variable: str, w: int, name: str, moments: Any) -> Quantity:
            exact = partial(moments, posterior[w], np.delete(posterior, w).sum())
            return Quantity(name.format(data.vocabulary[w]), (variable,), lambda d: d[variable][:, w], exact)

        def future_fit(draws: Draws) -> np.ndarray:
            return np.einsum("nw,nw->n", draws["future"] / n - draws["p"], draws["p"])

        future = partial(beta_binomial_moments, n)
        return [
            *(of_word("p", w, "p[{}]", beta_moments) for w in frequent_and_rare(posterior, 24)),
            Quantity("log likelihood", ("p",), lambda d: self.log_likelihood(data, d)),
            *(of_word("future", w, f"{{}} in the next {n}", future) for w in frequent_and_rare(posterior, 8)),
            Quantity("future counts' excess fit to p", ("p", "future"), future_fit),
        ]

    def audit_cases(self) -> list[Case]:
        """An unused word, an asymmetric prior, then counts that overflow short integers."""
        uneven = DirichletMultinomial((4.0, 0.6, 1.5, 2.5))
        return [
            Case("unused-word", DirichletMultinomial(2.5), Counts([4, 0, 1]), "The unused word must stay."),
            Case(
                "asymmetric",
                uneven,
                Counts([[1, 2, 0, 0], [0, 1, 3, 0]]),
                "An asymmetric prior, and two rows.",
            ),
            Case(
                "many-throws", DirichletMultinomial(0.5), Counts([250_000, 70_000, 80_000]), "Large counts."
            ),
        ]
