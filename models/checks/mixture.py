"""The mixture: what is compared, and the audit's cases."""

from typing import TYPE_CHECKING

import numpy as np

from bentcoin.models.checks.topic_families import cell_names, covering_cells, of_own_topic, shared_families
from bentcoin.models.checks.topics import batch, edge_cases, shared_quantities, simulated_case, watched_cells
from bentcoin.models.checks.watched_indices import frequent_and_rare
from bentcoin.models.core.counts import Counts
from bentcoin.models.protocol import Case, Draws, Family, LargeCase, Quantity

if TYPE_CHECKING:
    from bentcoin.models.mixture import Mixture


def quantities(model: "Mixture", data: Counts) -> list[Quantity]:
    """Next-word probabilities in old and new documents, beside what all topic models compare."""
    cells, words = watched_cells(data, 9), frequent_and_rare(data.word_totals, 6)
    old = batch(model, data, lambda exact: list(zip(*exact.next_word(np.array(cells)), strict=True)))
    new = batch(model, data, lambda exact: list(zip(*exact.new_document_word(np.array(words)), strict=True)))

    def next_word(index: int, d: int, w: int) -> Quantity:
        name = f"P(word {data.vocabulary[w]} next in document {data.documents[d]})"
        return Quantity(
            name, ("z", "phi"), lambda s: s["phi"][np.arange(len(s["z"])), s["z"][:, d], w], old(index)
        )

    def first_word(index: int, w: int) -> Quantity:
        name, needs = f"P(word {data.vocabulary[w]} in a new document)", ("theta", "phi")
        return Quantity(name, needs, lambda s: np.vecdot(s["theta"], s["phi"][..., w]), new(index))

    return [
        *(first_word(index, w) for index, w in enumerate(words)),
        *(next_word(index, *cell) for index, cell in enumerate(cells)),
        Quantity("largest topic weight", ("theta",), lambda s: s["theta"].max(axis=1)),
        *shared_quantities(model, data, "documents"),
    ]


def families(model: "Mixture", data: Counts) -> list[Family]:
    """Next words in every document and in a new one, and the topics' weights."""
    cells = covering_cells(data)

    def next_words(d: Draws) -> np.ndarray:
        return of_own_topic(d["phi"].swapaxes(1, 2), cells[:, 1], d["z"][:, cells[:, 0]])

    def first_words(d: Draws) -> np.ndarray:
        return np.einsum("nk,nkw->nw", d["theta"], d["phi"])

    def own_theta(d: Draws) -> np.ndarray:
        return np.take_along_axis(d["theta"], d["z"], axis=1)

    def ranked(d: Draws) -> np.ndarray:
        return np.sort(d["theta"], axis=1)[:, -2::-1]

    return [
        Family("P(word {} in a new document)", data.vocabulary, ("theta", "phi"), first_words),
        Family("P(word {})", cell_names(cells, data), ("z", "phi"), next_words),
        Family("weight of document {}'s topic", data.documents, ("z", "theta"), own_theta),
        Family("topic weight of rank {}", range(2, model.topics + 1), ("theta",), ranked),
        *shared_families(model, data, "documents"),
    ]


def audit_cases(model: "Mixture") -> list[Case]:
    """Short documents with repeated words, alpha ≠ beta and K ≠ V ≠ D. Unknown priors are kept."""
    mixture, four = type(model), Counts([[3, 0, 0], [0, 2, 0], [1, 1, 0], [2, 0, 0]])
    five = Counts([[2, 1, 0, 0], [0, 2, 1, 0], [3, 0, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]])
    first = mixture(2, model.unknown_priors.get("alpha", 0.7), model.unknown_priors.get("beta", 1.6))
    cases = [
        Case("four-documents", first, four, "Repeated words, and an unused one."),
        Case("three-topics", mixture(3, 1.5, 0.6), five, "Three topics, and an empty document."),
        Case("asymmetric", mixture(2, (2.0, 0.9), 1.2), five, "Alpha is asymmetric, so labels have meaning."),
        Case("beta-per-word", mixture(2, 1.1, (2.5, 0.7, 1.2)), four, "Each word has its own beta."),
        *edge_cases(mixture, 14, [1, 1, 1, 1]),
    ]
    return cases[:1] if model.unknown_priors else cases


def large_case(model: "Mixture") -> LargeCase:
    """With one word the data say nothing, so no two documents are more alike than any others."""
    data = Counts(np.full((150_000, 1), 2))
    case = Case("one-word", type(model)(2, 1000.0, 1.0), data, "150,000 equal documents.")
    return LargeCase(case, [Quantity("a document is in topic 1", ("z",), lambda d: d["z"] == 0)])


def real_size_cases(model: "Mixture") -> list[Case]:
    """Most documents are short, since only those are in any doubt."""
    mixture, lengths = type(model), [5] * 1_000 + [700] * 12
    pairs = Counts(np.tile([[2, 0, 0]] * 5 + [[1, 1, 0], [0, 1, 1], [1, 0, 1]], (17_000, 1)))
    return [
        simulated_case(
            "many-topics",
            mixture(50, 1.0, 0.05),
            lengths,
            2_000,
            "50 topics, 2,000 words, and some long documents.",
        ),
        Case(
            "large-counts", mixture(2, 1000.0, 0.5), pairs, "Counts past 65,535, of documents and of words."
        ),
    ]
