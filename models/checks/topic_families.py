"""The families that LDA and the mixture share, which reach every word, item and topic."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from bentcoin.models.checks.elements import FEW, elements
from bentcoin.models.checks.watched_indices import covering_pairs, spread
from bentcoin.models.core.counts import Counts
from bentcoin.models.core.topic_model import TopicModel, count_pairs
from bentcoin.models.protocol import Draws, Family

MOST_CELLS = 1_000
MOST_LEADS = 50  # documents, and words, in which the labels are watched


def covering_cells(data: Counts) -> np.ndarray:
    """Rows of (document, word): all of a small table, or else each document's and each word's fullest."""
    documents, words = data.shape
    if documents * words <= MOST_CELLS:
        return np.argwhere(np.ones(data.shape))
    by_document = np.column_stack([np.arange(documents), data.counts.argmax(axis=1)])
    by_word = np.column_stack([data.counts.argmax(axis=0), np.arange(words)])
    return np.unique(np.concatenate([by_document, by_word]), axis=0)


def cell_names(cells: np.ndarray, data: Counts) -> list[str]:
    """What follows "P(word" in the name of a next-word probability."""
    return [f"{data.vocabulary[w]} next in document {data.documents[d]}" for d, w in cells]


def of_own_topic(values: np.ndarray, rows: np.ndarray, z: np.ndarray) -> np.ndarray:
    """From draws × rows × topics, each item's entry: that of its own row and its own topic."""
    return values[np.arange(len(z))[:, None], rows, z]


def overlaps(items: str, names: Sequence[str], variable: str, definition: str) -> list[Family]:
    """For documents in `theta` or words in `phi`: each one's sum of squares, and pairs' sums of products."""
    first, second = covering_pairs(len(names)).T

    def by_item(draws: Draws) -> np.ndarray:
        return draws[variable] if variable == "theta" else draws[variable].swapaxes(1, 2)

    def paired(draws: Draws) -> np.ndarray:
        return np.einsum("nik,nik->ni", by_item(draws)[:, first], by_item(draws)[:, second])

    members = [f"{names[i]} and {names[j]}" for i, j in zip(first, second, strict=True)]
    return [
        Family(
            f"topic overlap of {items[:-1]} {{}} with itself",
            names,
            (variable,),
            lambda d: np.einsum("nik,nik->ni", by_item(d), by_item(d)),
            definition,
        ),
        Family(f"topic overlap of {items} {{}}", members, (variable,), paired, definition, FEW),
    ]


def shared_families(model: TopicModel, data: Counts, items: str) -> list[Family]:
    """Every word's probabilities, the company of each of the `items` that `z` labels, and the labels."""
    size, topics = model.variables(data)["z"].shape[0], model.topics
    first, second = covering_pairs(size).T

    def company(d: Draws) -> np.ndarray:
        return np.take_along_axis(_totals(d, topics), d["z"], axis=1) / size

    return [
        Family(
            "probability of word {}, averaged over the topics",
            data.vocabulary,
            ("phi",),
            lambda d: np.einsum("nkw->nw", d["phi"]) / topics,
        ),
        Family(
            "smallest probability of word {} in any topic",
            data.vocabulary,
            ("phi",),
            lambda d: reduce(np.minimum, d["phi"].swapaxes(0, 1)),
        ),
        *overlaps("words", data.vocabulary, "phi", "The sum over topics of the product of their phi."),
        Family(
            f"{items} {{}} share a topic",
            [f"{i + 1} and {j + 1}" for i, j in zip(first, second, strict=True)],
            ("z",),
            lambda d: d["z"][:, first] == d["z"][:, second],
            most=FEW,
        ),
        Family(
            f"share of all {items} in the topic of {items[:-1]} {{}}",
            range(1, size + 1),
            ("z",),
            company,
            most=FEW,
        ),
        *(_by_label(model, data, items) if model.labelled else _label_frequencies(model, data, items)),
    ]


def _totals(draws: Draws, topics: int) -> np.ndarray:
    return count_pairs(np.zeros(1, int), draws["z"], (1, topics))[:, 0]


def _by_label(model: TopicModel, data: Counts, items: str) -> list[Family]:
    """Where the prior tells the topics apart, every element has a meaning of its own."""
    variables, labels = model.variables(data), np.arange(model.topics - (model.topics == 2))
    members = [f"{i + 1} is in topic {k + 1}" for i in range(variables["z"].shape[0]) for k in labels]

    def assigned(d: Draws) -> np.ndarray:
        return (d["z"][..., None] == labels).reshape(len(d["z"]), -1)

    return [
        Family(f"{items[:-1]} {{}}", members, ("z",), assigned, most=FEW),
        *(elements(name, variables[name], data) for name in ("theta", "phi")),
    ]


def _label_frequencies(model: TopicModel, data: Counts, items: str) -> list[Family]:
    """Each topic's size, and the first topic's lead over the last in each document and word.

    Between them these tell one labelling from another, and so show whether draws were sorted or aligned.
    """
    topics, variables = model.topics, model.variables(data)
    numbers, some = range(1, topics + 1), spread(variables["z"].shape[0], 4)
    rows = spread(data.shape[0], MOST_LEADS) if len(variables["theta"].shape) > 1 else []
    words = spread(data.shape[1], MOST_LEADS)
    places = ["overall", *(f"in document {data.documents[d]}" for d in rows)]
    of_words = [f"for word {data.vocabulary[w]}" for w in words]

    def overall(weights: np.ndarray) -> np.ndarray:
        return np.einsum("ndk->nk", weights.reshape(len(weights), -1, topics))

    def document_leads(weights: np.ndarray) -> np.ndarray:
        leads = (weights[..., 0] - weights[..., -1]).reshape(len(weights), -1)
        return np.column_stack([np.einsum("nd->n", leads), leads[:, rows]])

    def word_leads(weights: np.ndarray) -> np.ndarray:
        return weights[:, 0, words] - weights[:, -1, words]

    def count_leads(d: Draws) -> np.ndarray:
        by_document, by_word = model.tables(data, d["z"])
        return np.hstack([document_leads(by_document), word_leads(by_word)])

    lead = f"topic 1's lead over topic {topics}"
    found = [
        (f"{items} in topic {{}}", numbers[1:-1], "z", lambda d: _totals(d, topics)[:, 1:-1]),
        (f"{items[:-1]} {{}} is in topic 1", [i + 1 for i in some], "z", lambda d: d["z"][:, some] == 0),
        (f"{lead} in counts {{}}", places + of_words, "z", count_leads),
        ("total theta of topic {}", numbers[1:-1], "theta", lambda d: overall(d["theta"])[:, 1:-1]),
        (f"{lead} in theta {{}}", places, "theta", lambda d: document_leads(d["theta"])),
        (f"{lead} in phi {{}}", of_words, "phi", lambda d: word_leads(d["phi"])),
    ]
    definition = "The prior treats the topics alike, so chains that switch labels must too."
    return [
        Family(name, members, (variable,), evaluate, definition, labelled=True)
        for name, members, variable, evaluate in found
        if topics > 1
    ]
