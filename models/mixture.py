"""The mixture of multinomials, which sorts whole documents into categories."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import logsumexp, softmax

from bentcoin.models.checks import mixture as checks
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import draw_dirichlet, log_orderings
from bentcoin.models.core.topic_model import Concentration, TopicModel, count_pairs
from bentcoin.models.protocol import Collapsed, Draws, PyMCModel, Variable, coordinates

if TYPE_CHECKING:
    from bentcoin.models.conditionals.imbalance import Balancer
    from bentcoin.models.exact.posterior import Posterior


@dataclass(frozen=True)
class Mixture(TopicModel):
    """Each document has one topic, from which all its words come.

    Draw topic weights theta ~ Dirichlet(alpha) and, for each topic, word probabilities
    phi ~ Dirichlet(beta). For each document, draw a topic z from theta, and every word from its phi.

    Examples
    --------
    >>> round(Mixture(topics=2).log_evidence([[1, 0]]), 4)
    -0.6931
    """

    title: ClassVar[str] = "Mixture of multinomials"
    story: ClassVar[tuple[str, ...]] = (
        r"\theta \thicksim \text{Dirichlet}(\alpha)",
        r"\varphi_k \thicksim \text{Dirichlet}(\beta)",
        r"z_d \thicksim \text{Categorical}(\theta)",
        r"w_{di} \thicksim \text{Categorical}(\varphi_{z_d})",
    )

    alpha: Concentration = 1.0
    beta: Concentration = 0.1

    def _layout(self, data: Counts) -> tuple[Variable, Variable]:
        z = Variable(("document",), data.shape[:1], "label", self.topics)
        return z, Variable(("topic",), (self.topics,), "simplex")

    def _sum(self, data: Counts, alpha: np.ndarray, beta: np.ndarray) -> "Posterior":
        from bentcoin.models.exact.mixture import MixturePosterior

        return MixturePosterior(data, alpha, beta)

    def _label_balancer(self, data: Counts) -> "Balancer":
        from bentcoin.models.conditionals.items import MixtureBalancer

        return MixtureBalancer(self, data)

    def to_pymc(self, data: Any) -> PyMCModel:
        """The PyMC declaration, with `z` summed out so that NUTS applies."""
        import pymc as pm

        from bentcoin.models.core import declaring

        data = as_counts(data)
        with pm.Model(coords=coordinates(self.variables(data), data)) as model:
            alpha, beta = self._pymc_priors(data)
            theta = declaring.dirichlet("theta", alpha, ("topic",))
            phi = declaring.dirichlet("phi", beta, ("topic", "word"))
            components = pm.Multinomial.dist(n=data.lengths[:, None], p=phi)
            seen = declaring.counts(data.counts.toarray(), log_orderings(data))
            pm.Mixture("counts", theta, components, observed=seen, dims=("document", "word"))
        return model

    def to_collapsed_pymc(self, data: Counts) -> Collapsed | None:
        """The same posterior under known priors, with `z` first and `theta` and `phi` given it."""
        import pymc as pm

        from bentcoin.models.core import declaring

        if not self._collapses(data):
            return None
        alpha, beta = self.concentrations(data)
        cells = data.counts.tocoo()
        with pm.Model() as model:
            z = declaring.labels("z", data.shape[0], self.topics)
            a, b, documents = pm.Data("a", alpha), pm.Data("b", beta), pm.Data("documents", cells.row)
            seen = z[documents], pm.Data("words", cells.col), pm.Data("counts", cells.data.astype(float))
            declaring.integrated_dirichlet("theta", a[z].inc(1))
            declaring.integrated_dirichlet("phi", b + declaring.tally((a.size, b.size), *seen))
        return Collapsed(model, [np.arange(data.shape[0]), np.zeros(data.shape[0], int)])

    def tables(self, data: Counts, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each draw of `z`: documents per topic, and tokens by topic × word."""
        cells = data.counts.tocoo()
        return (
            count_pairs(np.zeros(1, int), z, (1, self.topics))[:, 0],
            count_pairs(z[:, cells.row], cells.col, (self.topics, data.shape[1]), cells.data),
        )

    def log_likelihood(self, data: Any, draws: Draws) -> np.ndarray:
        """log p(data | theta, phi) for each draw."""
        return logsumexp(self._log_weights(as_counts(data), draws), axis=2).sum(axis=0)

    def _log_weights(self, data: Counts, draws: Draws) -> np.ndarray:
        """log p(document, topic | theta, phi), as documents × draws × topics."""
        with np.errstate(divide="ignore"):
            words = data.counts @ np.log(draws["phi"]).reshape(-1, data.shape[1]).T
            return words.reshape(-1, *draws["phi"].shape[:2]) + np.log(draws["theta"])

    def _topic_weights(self, data: Counts, draws: Draws) -> np.ndarray:
        return softmax(self._log_weights(data, draws), axis=2).swapaxes(0, 1)

    def simulate(
        self, like: Any, rng: np.random.Generator, given: Draws | None = None
    ) -> tuple[Counts, Draws]:
        """Draw a corpus with the document lengths and vocabulary of `like`, and the state behind it.

        A given `theta`, `z` or unknown prior is kept. The topics and the words are always redrawn.
        """
        like, given = as_counts(like), given or {}
        state = self._draw_priors(rng, given)
        alpha, beta = self.concentrations(like, state)
        seen = np.bincount(given["z"], minlength=self.topics) if "z" in given else 0
        theta = given["theta"] if "theta" in given else draw_dirichlet(alpha + seen, rng)
        z = given["z"] if "z" in given else rng.choice(self.topics, like.shape[0], p=theta / theta.sum())
        phi = draw_dirichlet(np.tile(beta, (self.topics, 1)), rng)
        data = like.with_table(rng.multinomial(like.lengths, phi[z]))
        return data, {**state, "z": z, "theta": theta, "phi": phi}

    quantities = checks.quantities
    families = checks.families
    audit_cases = checks.audit_cases
    large_case = checks.large_case
    real_size_cases = checks.real_size_cases
