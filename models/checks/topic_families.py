"""The families that LDA and the mixture share, which reach every word, item and topic."""

from collections.abc import Sequence

import numpy as np

from bentcoin.models.checks.elements import FEW, elements
from bentcoin.models.checks.watched_indices import covering_pairs, spread
from bentcoin.models.core.counts import Counts
from bentcoin.models.core.topic_model import TopicModel, count_pairs
from bentcoin.models.protocol import Draws, Family


def covering_cells(data: Counts) -> np.ndarray:
    """Rows of (document, word): all of a small table, or else each document's and each word's fullest."""
    documents, words = data.shape
    if documents * words <= 24:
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
    """What tells topics apart. Draws that were put in order show it by a comparison that never changes."""
    topics, size = model.topics, model.variables(data)["z"].shape[0]
    numbers, last = range(1, topics + (topics > 2)), f"topic {topics}"
    some, words = spread(size, 4), spread(data.shape[1], 8)
    rows = spread(data.shape[0], 8) if len(model.variables(data)["theta"].shape) > 1 else []

    def weights(d: Draws) -> np.ndarray:
        """Draws × (the mean over documents, then some documents) × topics."""
        theta = d["theta"].reshape(len(d["theta"]), -1, topics)
        return np.concatenate([np.einsum("ndk->nk", theta)[:, None] / theta.shape[1], theta[:, rows]], axis=1)

    def compared(d: Draws) -> np.ndarray:
        totals = _totals(d, topics)
        return np.column_stack([totals[:, 0] > totals[:, -1], totals[:, 0] < totals[:, -1]])

    found = [
        (f"{items} in topic {{}}", numbers, "z", lambda d: _totals(d, topics)[:, : len(numbers)]),
        (f"topic 1 has {{}} {items} than {last}", ("more", "fewer"), "z", compared),
        (f"{items[:-1]} {{}} is in topic 1", [i + 1 for i in some], "z", lambda d: d["z"][:, some] == 0),
        ("mean theta of topic {}", numbers, "theta", lambda d: weights(d)[:, 0, : len(numbers)]),
        (
            f"topic 1 outweighs {last} {{}}",
            ["overall", *(f"in document {data.documents[d]}" for d in rows)],
            "theta",
            lambda d: (each := weights(d))[..., 0] > each[..., -1],
        ),
        (
            f"word {{}} is likelier in topic 1 than in {last}",
            [data.vocabulary[w] for w in words],
            "phi",
            lambda d: d["phi"][:, 0, words] > d["phi"][:, -1, words],
        ),
    ]
    definition = "The prior treats the topics alike, so chains that switch labels must too."
    return [
        Family(name, members, (variable,), evaluate, definition, labelled=True)
        for name, members, variable, evaluate in found
        if topics > 1
    ]
