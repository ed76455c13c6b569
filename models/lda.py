"""Latent Dirichlet allocation."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import xlogy

from bentcoin.models.checks.topics import batch, shared_quantities, watched_cells
from bentcoin.models.checks.watched_indices import pairs, spread
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import (
    beta_binomial_moments,
    beta_moments,
    draw_categorical,
    draw_dirichlet,
    log_orderings,
    pymc_counts,
    pymc_dirichlet,
)
from bentcoin.models.core.topic_model import Concentration, TopicModel, count_pairs
from bentcoin.models.protocol import Case, Draws, LargeCase, Quantity, Variable, coordinates

if TYPE_CHECKING:
    import pymc as pm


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

    alpha: Concentration = 0.1
    beta: Concentration = 0.1

    def _layout(self, data: Counts) -> tuple[Variable, Variable]:
        theta = Variable(("document", "topic"), (data.shape[0], self.topics), "simplex")
        return Variable(("token",), (data.tokens,), "label", self.topics), theta

    def _sum(self, data: Counts, alpha: np.ndarray, beta: np.ndarray) -> Any:
        from bentcoin.models.exact.lda import LDAPosterior

        return LDAPosterior(data, alpha, beta)

    def to_pymc(self, data: Any) -> "pm.Model":
        """The PyMC declaration, with `z` summed out so that NUTS applies."""
        import pymc as pm

        data = as_counts(data)
        continuous = {name: v for name, v in self.variables(data).items() if name != "z"}
        with pm.Model(coords=coordinates(continuous, data)) as model:
            alpha, beta = self._pymc_priors(data)
            theta = pymc_dirichlet("theta", alpha, ("document", "topic"))
            phi = pymc_dirichlet("phi", beta, ("topic", "word"))
            seen = pymc_counts(data.counts.toarray(), log_orderings(data))
            p = theta @ phi
            p /= p.sum(axis=-1, keepdims=True)  # or rounding could take it past one, which PyMC rejects
            pm.Multinomial("counts", n=data.lengths, p=p, observed=seen, dims=("document", "word"))
        return model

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
        z = given["z"] if "z" in given else draw_categorical(theta[documents], rng)
        phi = draw_dirichlet(np.tile(beta, (self.topics, 1)), rng)
        words = np.empty(z.size, np.int64)
        for k in np.unique(z):
            words[z == k] = rng.choice(beta.size, np.count_nonzero(z == k), p=phi[k])
        data = Counts.from_tokens(documents, words, like.shape)
        return like.with_table(data.counts), {**state, "z": z[data.token_places], "theta": theta, "phi": phi}

    def quantities(self, data: Counts) -> list[Quantity]:
        """Documents' next-word probabilities and overlaps, beside what all topic models compare."""
        cells = watched_cells(data, 12)
        exact = batch(
            self, data, lambda posterior: list(zip(*posterior.next_word(np.array(cells)), strict=True))
        )

        def next_word(index: int, d: int, w: int) -> Quantity:
            def evaluate(draws: Draws) -> np.ndarray:
                return np.einsum("nk,nk->n", draws["theta"][:, d], draws["phi"][:, :, w])

            name = f"P(word {data.vocabulary[w]} next in document {data.documents[d]})"
            return Quantity(name, ("theta", "phi"), evaluate, exact(index))

        def overlap(d: int, e: int) -> Quantity:
            name = f"topic overlap of documents {data.documents[d]} and {data.documents[e]}"
            return Quantity(
                name, ("theta",), lambda s: np.einsum("nk,nk->n", s["theta"][:, d], s["theta"][:, e])
            )

        def purity(draws: Draws) -> np.ndarray:
            table = count_pairs(data.token_documents, draws["z"], (data.shape[0], self.topics))
            return np.einsum("ndk,ndk->n", table, table) / max(np.square(data.lengths).sum(), 1)

        documents = [*((d, d) for d in spread(data.shape[0], 2)), *pairs(data.shape[0], 3)]
        return [
            *(next_word(index, *cell) for index, cell in enumerate(cells)),
            *(overlap(d, e) for d, e in documents),
            Quantity("co-assignment within documents", ("z",), purity),
            *shared_quantities(self, data, "tokens"),
        ]

    def audit_cases(self) -> list[Case]:
        """Cases with alpha ≠ beta and K ≠ V ≠ D, so that swaps show. Unknown priors are kept."""
        cases = [
            Case(
                "four-tokens",
                LDA(2, 0.7, 1.8),
                Counts([[3, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0]]),
                "Two documents are empty and one word is unused.",
            ),
            Case(
                "three-topics", LDA(3, 1.4, 0.45), Counts([[2, 1, 0, 0, 1], [0, 1, 2, 0, 0]]), "Three topics."
            ),
            Case(
                "asymmetric",
                LDA(2, (2.0, 0.8), 0.6),
                Counts([[2, 0, 1, 0], [0, 2, 0, 0], [1, 0, 0, 1]]),
                "Alpha is asymmetric, so labels have meaning.",
            ),
        ]
        if self.unknown_priors:
            return [replace(cases[0], model=replace(cases[0].model, **self.unknown_priors))]
        return cases

    def large_case(self) -> LargeCase:
        """With one word the data say nothing: documents' topic counts are independent Beta-binomials."""
        documents, length = 16_384, 16

        def first_topic(d: Draws) -> np.ndarray:
            return (d["z"] == 0).reshape(-1, documents, length).sum(axis=2)

        data = Counts(np.full((documents, 1), length))
        return LargeCase(
            Case("one-word", LDA(2, 1.0, 1.0), data, "16,384 documents, each 16 copies of one word."),
            [
                Quantity(
                    "a document's tokens in topic 1",
                    ("z",),
                    first_topic,
                    lambda: beta_binomial_moments(length, 1, 1),
                ),
                Quantity(
                    "a document's theta of topic 1",
                    ("theta",),
                    lambda d: d["theta"][..., 0],
                    lambda: beta_moments(1, 1),
                ),
            ],
        )
