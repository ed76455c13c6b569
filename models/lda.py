"""Latent Dirichlet allocation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import xlogy

from bentcoin.models.checks import lda as checks
from bentcoin.models.core import distributions
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import draw_dirichlet
from bentcoin.models.core.topic_model import Concentration, TopicModel, count_pairs
from bentcoin.models.protocol import Collapsed, Draws, PyMCModel, Variable, coordinates

if TYPE_CHECKING:
    from bentcoin.models.conditionals.imbalance import Balancer
    from bentcoin.models.exact.posterior import Posterior


@dataclass(frozen=True)
class LDA(TopicModel):
    """Each document mixes topics, and each token comes from one of them.

    For each topic, draw word probabilities phi ~ Dirichlet(beta). For each document, draw topic
    proportions theta ~ Dirichlet(alpha). For each token, draw a topic z from its document's theta, and
    then a word from that topic's phi.

    Examples
    --------
    >>> model = LDA(topics=2, alpha=1.0, beta=0.5)
    >>> round(model.log_evidence([[2, 1, 0, 1], [0, 1, 3, 0], [1, 0, 1, 2]]), 6)
    -18.326891
    """

    title: ClassVar[str] = "Latent Dirichlet allocation"
    story: ClassVar[tuple[str, ...]] = (
        r"\theta_d \thicksim \text{Dirichlet}(\alpha)",
        r"\varphi_k \thicksim \text{Dirichlet}(\beta)",
        r"z_{di} \thicksim \text{Categorical}(\theta_d)",
        r"w_{di} \thicksim \text{Categorical}(\varphi_{z_{di}})",
    )

    alpha: Concentration = 0.1
    beta: Concentration = 0.1

    def _layout(self, data: Counts) -> tuple[Variable, Variable]:
        theta = Variable(("document", "topic"), (data.shape[0], self.topics), "simplex")
        return Variable(("token",), (data.tokens,), "label", self.topics), theta

    def _sum(self, data: Counts, alpha: np.ndarray, beta: np.ndarray) -> "Posterior":
        from bentcoin.models.exact.lda import LDAPosterior

        return LDAPosterior(data, alpha, beta)

    def _label_balancer(self, data: Counts) -> "Balancer":
        from bentcoin.models.conditionals.lda import LDABalancer

        return LDABalancer(self, data)

    def to_pymc(self, data: Any) -> PyMCModel:
        """The PyMC declaration, with `z` summed out so that NUTS applies."""
        import pymc as pm

        from bentcoin.models.core import declaring

        data = as_counts(data)
        continuous = {name: v for name, v in self.variables(data).items() if name != "z"}
        with pm.Model(coords=coordinates(continuous, data)) as model:
            alpha, beta = self._pymc_priors(data)
            theta = declaring.dirichlet("theta", alpha, ("document", "topic"))
            phi = declaring.dirichlet("phi", beta, ("topic", "word"))
            seen = declaring.counts(data.counts.toarray(), distributions.log_orderings(data))
            p = declaring.probabilities(theta @ phi)
            pm.Multinomial("counts", n=data.lengths, p=p, observed=seen, dims=("document", "word"))
        return model

    def to_collapsed_pymc(self, data: Counts) -> Collapsed | None:
        """The same posterior under known priors, with `z` first and `theta` and `phi` given it."""
        import pymc as pm

        from bentcoin.models.core import declaring

        if not self._collapses(data):
            return None
        alpha, beta = self.concentrations(data)
        documents, words = data.token_documents.astype(int), data.token_words.astype(int)
        with pm.Model() as model:
            z, a, b = declaring.labels("z", data.tokens, self.topics), pm.Data("a", alpha), pm.Data("b", beta)
            by_document = (declaring.size("rows", data.shape[0]), a.size), pm.Data("documents", documents), z
            declaring.integrated_dirichlet("theta", a + declaring.tally(*by_document))
            by_word = (a.size, b.size), z, pm.Data("words", words)
            declaring.integrated_dirichlet("phi", b + declaring.tally(*by_word))
        groupings = [documents, words, documents * data.shape[1] + words, np.zeros(data.tokens, int)]
        return Collapsed(model, groupings, min(alpha.min(), beta.min()))

    def tables(self, data: Counts, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each draw of `z`: tokens by document × topic, and by topic × word."""
        return (
            count_pairs(data.token_documents, z, (data.shape[0], self.topics)),
            count_pairs(z, data.token_words, (self.topics, data.shape[1])),
        )

    def log_likelihood(self, data: Any, draws: Draws) -> np.ndarray:
        """log p(data | theta, phi) for each draw."""
        cells = as_counts(data).counts.tocoo()
        theta, phi = draws["theta"], draws["phi"]
        probability = sum(theta[:, cells.row, k] * phi[:, k, cells.col] for k in range(self.topics))
        return xlogy(cells.data, probability).sum(axis=1)

    def _topic_weights(self, data: Counts, draws: Draws) -> np.ndarray:
        return draws["theta"][:, data.token_documents] * draws["phi"].swapaxes(1, 2)[:, data.token_words]

    def simulate(
        self, like: Any, rng: np.random.Generator, given: Draws | None = None
    ) -> tuple[Counts, Draws]:
        """Draw a corpus with the document lengths and vocabulary of `like`, and the state behind it.

        A given `theta`, `z` or unknown prior is kept. The topics and the words are always redrawn.
        """
        like, given = as_counts(like), given or {}
        state, documents = self._draw_priors(rng, given), like.token_documents
        alpha, beta = self.concentrations(like, state)
        seen = self.tables(like, given["z"][None])[0][0] if "z" in given else np.zeros((like.shape[0], 1))
        theta = given["theta"] if "theta" in given else draw_dirichlet(alpha + seen, rng)
        z = given["z"] if "z" in given else distributions.draw_categorical(theta[documents], rng)
        phi = draw_dirichlet(np.tile(beta, (self.topics, 1)), rng)
        words = np.empty(z.size, np.int64)
        for k in np.unique(z):
            words[z == k] = rng.choice(beta.size, np.count_nonzero(z == k), p=phi[k])
        data = Counts.from_tokens(documents, words, like.shape)
        return like.with_table(data.counts), {**state, "z": z[data.token_places], "theta": theta, "phi": phi}

    quantities = checks.quantities
    families = checks.families
    audit_cases = checks.audit_cases
    large_case = checks.large_case
    real_size_cases = checks.real_size_cases
