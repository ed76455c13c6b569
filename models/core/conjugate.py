"""What the coin and the die share: one Dirichlet-distributed `p`, and counts pooled over the rows."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy.special import xlogy

from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import draw_dirichlet, log_coefficient, log_dirichlet, log_urn
from bentcoin.models.core.errors import InputError
from bentcoin.models.protocol import Draws


class PooledCounts(ABC):
    """Closed forms in terms of the Dirichlet's concentration. `future` counts the next `horizon` outcomes."""

    horizon: ClassVar[int] = 10

    @abstractmethod
    def prior(self, data: Counts) -> np.ndarray:
        """The prior's concentration for each outcome."""

    def pack(self, per_outcome: np.ndarray) -> np.ndarray:
        """Turn one value per outcome into the model's variable."""
        return per_outcome

    def unpack(self, variable: np.ndarray, total: float) -> np.ndarray:
        """Undo `pack` for values that sum to `total`."""
        return variable

    def posterior(self, data: Any) -> np.ndarray:
        """The posterior's concentration: the prior's plus the counts."""
        data = as_counts(data)
        return self.prior(data) + data.word_totals

    def predictive(self, data: Any) -> np.ndarray:
        """The distribution of the next outcome, averaged over the posterior."""
        posterior = self.posterior(data)
        return posterior / posterior.sum()

    def maximum_likelihood(self, data: Any) -> np.ndarray:
        """The observed frequencies."""
        data = as_counts(data)
        self.prior(data)
        if not data.tokens:
            raise InputError("Maximum likelihood needs at least one observation.")
        return self.pack(data.word_totals / data.tokens)

    def log_evidence(self, data: Any) -> float:
        """log B(prior + counts) / B(prior)."""
        data = as_counts(data)
        return log_urn(data.word_totals, self.prior(data))

    def log_orderings(self, data: Any) -> float:
        """The log multinomial coefficient of the pooled counts."""
        return log_coefficient(as_counts(data).word_totals)

    def log_likelihood(self, data: Any, draws: Draws) -> np.ndarray:
        """log p(data | p) for each draw."""
        return xlogy(as_counts(data).word_totals, self.unpack(np.asarray(draws["p"]), 1)).sum(axis=-1)

    def log_joint(self, data: Any, draws: Draws) -> np.ndarray:
        """log p(data, p) for each draw."""
        log_prior = log_dirichlet(self.unpack(np.asarray(draws["p"]), 1), self.prior(as_counts(data)))
        return log_prior + self.log_likelihood(data, draws)

    def exact_draws(self, data: Any, draws: int, rng: np.random.Generator) -> Draws:
        """Independent draws of `p` and `future`."""
        p = draw_dirichlet(np.tile(self.posterior(data), (draws, 1)), rng)
        return {"p": self.pack(p), "future": self.pack(rng.multinomial(self.horizon, p))}

    def simulate(
        self, like: Any, rng: np.random.Generator, given: Draws | None = None
    ) -> tuple[Counts, Draws]:
        """Draw `p` from the prior, unless it is given, and then counts with the row sums of `like`."""
        like, given = as_counts(like), given or {}
        if "p" in given:
            p = self.unpack(np.asarray(given["p"], np.float64), 1)
            p = p / p.sum()
        else:
            seen = self.unpack(np.asarray(given["future"]), self.horizon) if "future" in given else 0
            p = draw_dirichlet(self.prior(like) + seen, rng)
        future = given["future"] if "future" in given else self.pack(rng.multinomial(self.horizon, p))
        return like.with_table(rng.multinomial(like.lengths, p)), {"p": self.pack(p), "future": future}
