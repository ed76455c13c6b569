"""LDA: what is compared, and the audit's cases."""

from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from bentcoin.models.checks.elements import FEW
from bentcoin.models.checks.topic_families import (
    cell_names,
    covering_cells,
    of_own_topic,
    overlaps,
    shared_families,
)
from bentcoin.models.checks.topics import batch, edge_cases, shared_quantities, simulated_case, watched_cells
from bentcoin.models.checks.watched_indices import pairs, spread
from bentcoin.models.core.counts import Counts
from bentcoin.models.core.distributions import beta_binomial_moments, beta_moments
from bentcoin.models.core.topic_model import count_pairs
from bentcoin.models.protocol import Case, Draws, Family, LargeCase, Quantity

if TYPE_CHECKING:
    from bentcoin.models.lda import LDA

OVERLAP = "The chance that two new tokens, one for each, would get the same topic."


def quantities(model: "LDA", data: Counts) -> list[Quantity]:
    """Documents' next-word probabilities and overlaps, beside what all topic models compare."""
    cells = watched_cells(data, 12)
    exact = batch(model, data, lambda sums: list(zip(*sums.next_word(np.array(cells)), strict=True)))

    def next_word(index: int, d: int, w: int) -> Quantity:
        def evaluate(draws: Draws) -> np.ndarray:
            return np.einsum("nk,nk->n", draws["theta"][:, d], draws["phi"][:, :, w])

        name = f"P(word {data.vocabulary[w]} next in document {data.documents[d]})"
        return Quantity(name, ("theta", "phi"), evaluate, exact(index))

    def overlap(d: int, e: int) -> Quantity:
        first, second = data.documents[d], data.documents[e]
        name = f"document {first} with itself" if d == e else f"documents {first} and {second}"

        def evaluate(draws: Draws) -> np.ndarray:
            return np.einsum("nk,nk->n", draws["theta"][:, d], draws["theta"][:, e])

        return Quantity(f"topic overlap of {name}", ("theta",), evaluate, definition=OVERLAP)

    def purity(draws: Draws) -> np.ndarray:
        table = count_pairs(data.token_documents, draws["z"], (data.shape[0], model.topics))
        return np.einsum("ndk,ndk->n", table, table) / max(np.square(data.lengths).sum(), 1)

    documents = [*((d, d) for d in spread(data.shape[0], 2)), *pairs(data.shape[0], 3)]
    return [
        *(next_word(index, *cell) for index, cell in enumerate(cells)),
        *(overlap(d, e) for d, e in documents),
        Quantity("share of the token pairs within a document that share a topic", ("z",), purity),
        *shared_quantities(model, data, "tokens"),
    ]


def families(model: "LDA", data: Counts) -> list[Family]:
    """Every document's overlaps and next words, and how well each token's topic fits it."""
    cells, tokens = covering_cells(data), range(1, data.tokens + 1)

    def next_words(d: Draws) -> np.ndarray:
        return np.einsum("nck,nkc->nc", d["theta"][:, cells[:, 0]], d["phi"][..., cells[:, 1]])

    def extreme(which: str, pick: np.ufunc) -> Family:
        name = f"{which} topic weight of document {{}}"
        return Family(name, data.documents, ("theta",), lambda d: reduce(pick, np.moveaxis(d["theta"], 2, 0)))

    def own_theta(d: Draws) -> np.ndarray:
        return of_own_topic(d["theta"], data.token_documents, d["z"])

    def own_phi(d: Draws) -> np.ndarray:
        return of_own_topic(d["phi"].swapaxes(1, 2), data.token_words, d["z"])

    return [
        *overlaps("documents", data.documents, "theta", OVERLAP),
        *(extreme(*pair) for pair in (("smallest", np.minimum), ("largest", np.maximum)) if model.topics > 2),
        Family("P(word {})", cell_names(cells, data), ("theta", "phi"), next_words),
        Family("weight of token {}'s topic in its document", tokens, ("z", "theta"), own_theta, most=FEW),
        Family("probability of token {}'s word in its topic", tokens, ("z", "phi"), own_phi, most=FEW),
        *shared_families(model, data, "tokens"),
    ]


def audit_cases(model: "LDA") -> list[Case]:
    """Cases with alpha ≠ beta and K ≠ V ≠ D, so that swaps show. Unknown priors are kept."""
    lda, four = type(model), Counts([[3, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0]])
    three = Counts([[2, 0, 1, 0], [0, 2, 0, 0], [1, 0, 0, 1]])
    first = lda(2, model.unknown_priors.get("alpha", 0.7), model.unknown_priors.get("beta", 1.8))
    cases = [
        Case("four-tokens", first, four, "Two documents are empty and one word is unused."),
        Case("three-topics", lda(3, 1.4, 0.45), Counts([[2, 1, 0, 0, 1], [0, 1, 2, 0, 0]]), "Three topics."),
        Case("asymmetric", lda(2, (2.0, 0.8), 0.6), three, "Alpha is asymmetric, so labels have meaning."),
        Case(
            "beta-per-word",
            lda(2, 1.2, (0.5, 2.5, 1.0)),
            Counts([[2, 0, 1], [0, 2, 0]]),
            "Each word has its own beta.",
        ),
        *edge_cases(lda, 36, [4]),
    ]
    return cases[:1] if model.unknown_priors else cases


def large_case(model: "LDA") -> LargeCase:
    """With one word the data say nothing: documents' topic counts are independent Beta-binomials."""
    documents, length = 16_384, 16

    def first_topic(d: Draws) -> np.ndarray:
        return (d["z"] == 0).reshape(-1, documents, length).sum(axis=2)

    counts, shares = partial(beta_binomial_moments, length, 1, 1), partial(beta_moments, 1, 1)
    each = [
        Quantity("a document's tokens in topic 1", ("z",), first_topic, counts),
        Quantity("a document's theta of topic 1", ("theta",), lambda d: d["theta"][..., 0], shares),
    ]
    data = Counts(np.full((documents, 1), length))
    description = "16,384 documents, each 16 copies of one word."
    return LargeCase(Case("one-word", type(model)(2, 1.0, 1.0), data, description), each)


def real_size_cases(model: "LDA") -> list[Case]:
    """With two topics, one of them must hold half of the longest document and of the commonest word."""
    lda, others = type(model), [[150 + 97 * d % 400, 61 * d % 300, 37 * d % 200, d % 50] for d in range(100)]
    huge = Counts([[135_000, 4_000, 2_000, 1_000], *others])
    return [
        simulated_case(
            "many-topics",
            lda(50, 0.1, 0.05),
            [120] * 250 + [1_500] * 10,
            2_000,
            "50 topics, 2,000 words and 45,000 tokens.",
        ),
        simulated_case(
            "200-topics", lda(200, 0.05, 0.05), [80] * 200, 1_000, "As many topics as sparse kernels are for."
        ),
        Case(
            "large-counts", lda(2, 0.8, 0.5), huge, "Counts past 255 and 65,535, in documents and in words."
        ),
    ]
