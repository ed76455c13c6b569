"""Probabilistic latent semantic analysis: topics by maximum likelihood, with no priors."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import xlogy

from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import draw_dirichlet, log_coefficient
from bentcoin.models.core.priors import settle, topic_count
from bentcoin.models.protocol import Draws, PyMCModel, Variable, coordinates


@dataclass(frozen=True)
class PLSA:
    """For each token draw a topic from `weight`, then a document from its `psi` and a word from its `phi`.

    So P(d, w) = Σ_k weight[k] psi[k, d] phi[k, w]. The model has no posterior and no evidence.
    """

    title: ClassVar[str] = "Probabilistic latent semantic analysis"
    story: ClassVar[tuple[str, ...]] = (r"P(d, w) = \sum_z P(z)\, P(d \mid z)\, P(w \mid z)",)

    topics: int

    def __post_init__(self) -> None:
        settle(self, topics=topic_count(self.topics))

    def variables(self, data: Counts) -> dict[str, Variable]:
        """The topics' weights, and each topic's distribution over documents and over words."""
        return {
            "weight": Variable(("topic",), (self.topics,), "simplex"),
            "psi": Variable(("topic", "document"), (self.topics, data.shape[0]), "simplex"),
            "phi": Variable(("topic", "word"), (self.topics, data.shape[1]), "simplex"),
        }

    def to_pymc(self, data: Any) -> PyMCModel:
        """The PyMC declaration. Its priors are flat, so its mode is the maximum-likelihood fit."""
        import pymc as pm

        from bentcoin.models.core import declaring

        data = as_counts(data)
        variables, cells = self.variables(data), data.counts.toarray().ravel()
        with pm.Model(coords=coordinates(variables, data)) as model:
            weight, psi, phi = (
                declaring.dirichlet(n, np.ones(v.shape), v.dims) for n, v in variables.items()
            )
            seen = declaring.counts(cells, log_coefficient(cells))
            pm.Multinomial("counts", n=data.tokens, p=((weight * psi.T) @ phi).ravel(), observed=seen)
        return model

    def log_likelihood(self, data: Any, draws: Draws) -> np.ndarray:
        """Σ n(d, w) log P(d, w) for each draw."""
        cells = as_counts(data).counts.tocoo()
        weight, psi, phi = draws["weight"], draws["psi"], draws["phi"]
        probability = sum(
            weight[:, k, None] * psi[:, k, cells.row] * phi[:, k, cells.col] for k in range(self.topics)
        )
        return xlogy(cells.data, probability).sum(axis=1)

    def simulate(
        self, like: Any, rng: np.random.Generator, given: Draws | None = None
    ) -> tuple[Counts, Draws]:
        """Draw as many tokens as `like` has, from the given parameters or from uniformly drawn ones."""
        like = as_counts(like)
        shapes = {name: np.ones(v.shape) for name, v in self.variables(like).items()}
        state = given or {name: draw_dirichlet(flat, rng) for name, flat in shapes.items()}
        cells = (state["weight"] * state["psi"].T) @ state["phi"]
        return like.with_table(rng.multinomial(like.tokens, cells.ravel()).reshape(like.shape)), state
