"""The mixture of multinomials, which sorts whole documents into categories."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import logsumexp

from bentcoin.models.checks.topics import batch, shared_quantities, watched_cells
from bentcoin.models.checks.watched_indices import frequent_and_rare
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import draw_dirichlet, log_orderings, pymc_counts, pymc_dirichlet
from bentcoin.models.core.topic_model import Concentration, TopicModel, count_pairs
from bentcoin.models.protocol import Case, Draws, LargeCase, Quantity, Variable, coordinates

if TYPE_CHECKING:
    import pymc as pm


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

    alpha: Concentration = 1.0
    beta: Concentration = 0.1

    def _layout(self, data: Counts) -> tuple[Variable, Variable]:
        z = Variable(("document",), data.shape[:1], "label", self.topics)
        return z, Variable(("topic",), (self.topics,), "simplex")

    def _sum(self, data: Counts, alpha: np.ndarray, beta: np.ndarray) -> Any:
        from bentcoin.models.exact.mixture import MixturePosterior

        return MixturePosterior(data, alpha, beta)

    def to_pymc(self, data: Any) -> "pm.Model":
        """The PyMC declaration, with `z` summed out so that NUTS applies."""
        import pymc as pm

        data = as_counts(data)
        with pm.Model(coords=coordinates(self.variables(data), data)) as model:
            alpha, beta = self._pymc_priors(data)
            theta = pymc_dirichlet("theta", alpha, ("topic",))
            phi = pymc_dirichlet("phi", beta, ("topic", "word"))
            components = pm.Multinomial.dist(n=data.lengths[:, None], p=phi)
            seen = pymc_counts(data.counts.toarray(), log_orderings(data))
            pm.Mixture("counts", theta, components, observed=seen, dims=("document", "word"))
        return model

    def tables(self, data: Counts, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each draw of `z`: documents per topic, and tokens by topic × word."""
        cells = data.counts.tocoo()
        return (
            count_pairs(np.zeros(1, int), z, (1, self.topics))[:, 0],
            count_pairs(z[:, cells.row], cells.col, (self.topics, data.shape[1]), cells.data),
        )

    def log_likelihood(self, data: Any, draws: Draws) -> np.ndarray:
        """log p(data | theta, phi) for each draw."""
        data, phi = as_counts(data), draws["phi"]
        with np.errstate(divide="ignore"):
            words = data.counts @ np.log(phi).reshape(-1, data.shape[1]).T
            return logsumexp(words.reshape(-1, *phi.shape[:2]) + np.log(draws["theta"]), axis=2).sum(axis=0)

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
        return like.with_table(rng.multinomial(like.lengths, phi[z])), {
            **state,
            "z": z,
            "theta": theta,
            "phi": phi,
        }

    def quantities(self, data: Counts) -> list[Quantity]:
        """Next-word probabilities in old and new documents, beside what all topic models compare."""
        cells, words = watched_cells(data, 9), frequent_and_rare(data.word_totals, 6)
        old = batch(self, data, lambda exact: list(zip(*exact.next_word(np.array(cells)), strict=True)))
        new = batch(
            self, data, lambda exact: list(zip(*exact.new_document_word(np.array(words)), strict=True))
        )

        def next_word(index: int, d: int, w: int) -> Quantity:
            name = f"P(word {data.vocabulary[w]} next in document {data.documents[d]})"
            return Quantity(
                name, ("z", "phi"), lambda s: s["phi"][np.arange(len(s["z"])), s["z"][:, d], w], old(index)
            )

        def first_word(index: int, w: int) -> Quantity:
            name = f"P(word {data.vocabulary[w]} in a new document)"
            return Quantity(
                name,
                ("theta", "phi"),
                lambda s: np.einsum("nk,nk->n", s["theta"], s["phi"][..., w]),
                new(index),
            )

        return [
            *(first_word(index, w) for index, w in enumerate(words)),
            *(next_word(index, *cell) for index, cell in enumerate(cells)),
            Quantity("largest topic weight", ("theta",), lambda s: s["theta"].max(axis=1)),
            *shared_quantities(self, data, "documents"),
        ]

    def audit_cases(self) -> list[Case]:
        """Short documents with repeated words, alpha ≠ beta and K ≠ V ≠ D. Unknown priors are kept."""
        five = Counts([[2, 1, 0, 0], [0, 2, 1, 0], [3, 0, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]])
        cases = [
            Case(
                "four-documents",
                Mixture(2, 0.7, 1.6),
                Counts([[3, 0, 0], [0, 2, 0], [1, 1, 0], [2, 0, 0]]),
                "Repeated words, and an unused one.",
            ),
            Case("three-topics", Mixture(3, 1.5, 0.6), five, "Three topics, and an empty document."),
            Case(
                "asymmetric",
                Mixture(2, (2.0, 0.9), 1.2),
                five,
                "Alpha is asymmetric, so labels have meaning.",
            ),
        ]
        if self.unknown_priors:
            return [replace(cases[0], model=replace(cases[0].model, **self.unknown_priors))]
        return cases

    def large_case(self) -> LargeCase:
        """With one word the data say nothing, so no two documents are more alike than any others."""
        case = Case(
            "one-word", Mixture(2, 1000.0, 1.0), Counts(np.full((150_000, 1), 2)), "150,000 equal documents."
        )
        return LargeCase(case, [Quantity("a document is in topic 1", ("z",), lambda d: d["z"] == 0)])
