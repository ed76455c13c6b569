"""A die of unknown bias, or a unigram model of text."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bentcoin.models.checks import dirichlet_multinomial as checks
from bentcoin.models.core.conjugate import PooledCounts
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.priors import concentration, per_component, settle
from bentcoin.models.protocol import PyMCModel, Variable, coordinates


@dataclass(frozen=True)
class DirichletMultinomial(PooledCounts):
    """Draw word probabilities p ~ Dirichlet(alpha); each token is a draw from p. Rows are pooled.

    Examples
    --------
    >>> DirichletMultinomial(alpha=1).predictive([2, 0, 1]).round(3).tolist()
    [0.5, 0.167, 0.333]
    """

    title: ClassVar[str] = "Dirichlet-multinomial"
    story: ClassVar[tuple[str, ...]] = (
        r"p \thicksim \text{Dirichlet}(\alpha)",
        r"w_i \thicksim \text{Categorical}(p)",
    )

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

    def to_pymc(self, data: Any) -> PyMCModel:
        """The PyMC declaration."""
        import pymc as pm

        from bentcoin.models.core import declaring

        data = as_counts(data)
        with pm.Model(coords=coordinates(self.variables(data), data)) as model:
            p = declaring.dirichlet("p", self.prior(data), ("word",))
            seen = declaring.counts(data.word_totals, self.log_orderings(data))
            pm.Multinomial("counts", n=data.tokens, p=p, observed=seen, dims="word")
        return model

    quantities = checks.quantities
    audit_cases = checks.audit_cases
