"""The quantities that LDA and the mixture share. All are label-free unless alpha is asymmetric."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from bentcoin.models.checks.watched_indices import frequent_and_rare, pairs, spread
from bentcoin.models.core.counts import Counts
from bentcoin.models.core.distributions import event_moments
from bentcoin.models.core.topic_model import TopicModel, count_pairs
from bentcoin.models.protocol import Case, Draws, Moments, Quantity

type ExactMoments = Callable[[int], Callable[[], Moments] | None]


def batch(model: TopicModel, data: Counts, ask: Callable[[Any], Sequence[Moments]]) -> ExactMoments:
    """Put one question to the exact posterior, when first needed, and hand out its answers by index."""
    answers = cache(lambda: list(ask(model.exact(data))))
    return lambda index: None if model.unknown_priors else lambda: answers()[index]


def watched_cells(data: Counts, most: int) -> list[tuple[int, int]]:
    """Up to `most` (document, word) cells, with frequent and rare words."""
    documents = spread(data.shape[0], 3)
    return [(d, w) for d in documents for w in frequent_and_rare(data.word_totals, most // len(documents))]


def edge_cases(kind: type, documents: int, together: list[int]) -> list[Case]:
    """Priors, words, topics and documents well past those of the audit's main cases.

    `together` gives the lengths of documents of one word, whose items all but surely share a topic. Under
    tiny priors any other data would have modes that a correct sampler could not cross.
    """
    wide, tall = np.zeros((3, 40), int), [[d % 3 // 2, d % 5 // 3] for d in range(documents)]
    three = Counts([[0, 0, 0], [2, 1, 0], [2, 1, 0], [0, 0, 1]])
    np.add.at(wide, ([0, 0, 0, 1, 1, 2, 2], [1, 33, 33, 1, 39, 17, 39]), 1)
    return [
        Case(
            "sparse-priors",
            kind(2, 0.08, 0.06),
            Counts([[1, 1, 0], [0, 1, 0], [0, 0, 1]]),
            "Priors below 0.1.",
            True,
        ),
        Case(
            "tiny-priors",
            kind(2, 0.004, 0.005),
            Counts(np.outer(together, np.arange(8) == 1)),
            "Priors below 0.01.",
            True,
        ),
        Case(
            "two-vectors", kind(3, (0.4, 2.5, 1.0), (2.0, 0.3, 0.9)), three, "Both priors are vectors.", True
        ),
        Case("many-words", kind(5, 0.6, 0.15), Counts(wide), "Five topics and 40 words.", True),
        Case("many-documents", kind(2, 12.0, 1.5), Counts(tall), "Many documents, and a strong alpha.", True),
    ]


def simulated_case(name: str, model: Any, lengths: list[int], words: int, description: str) -> Case:
    """A corpus drawn from the model itself, and always the same one."""
    like = Counts(
        sparse.coo_array((lengths, (range(len(lengths)), [0] * len(lengths))), (len(lengths), words))
    )
    return Case(name, model, model.simulate(like, np.random.default_rng(0))[0], description)


def shared_quantities(model: TopicModel, data: Counts, items: str) -> list[Quantity]:
    """Co-assignments of the `items` that `z` labels, topic shares, likelihoods, and unknown priors."""
    size, topics = model.variables(data)["z"].shape[0], model.topics
    chosen = pairs(size, 12)
    together = batch(model, data, lambda sums: list(map(event_moments, sums.coassignment(np.array(chosen)))))

    def pair(index: int, i: int, j: int) -> Quantity:
        name = f"{items} {i + 1} and {j + 1} share a topic"
        return Quantity(name, ("z",), lambda d: d["z"][:, i] == d["z"][:, j], together(index), event=True)

    def unknown(name: str) -> Quantity:
        return Quantity(name, (name,), lambda d: d[name], lambda: model.exact(data).moments(name))

    def concentration(d: Draws) -> np.ndarray:
        return np.einsum("nkw,nkw->n", d["phi"], d["phi"]) / topics

    def similarity(d: Draws) -> np.ndarray:
        return np.square(np.einsum("nkw->nw", d["phi"]) / topics).sum(axis=1)

    def fit_to_phi(d: Draws) -> np.ndarray:
        return np.einsum("nkw,nkw->n", model.tables(data, d["z"])[1], d["phi"]) / max(data.tokens, 1)

    def fit_to_theta(d: Draws) -> np.ndarray:
        products = model.tables(data, d["z"])[0] * d["theta"]
        return products.reshape(len(products), -1).sum(axis=1) / max(size, 1)

    def log_joint(d: Draws) -> np.ndarray:
        return model.log_joint(data, {name: d[name] for name in collapsed})

    collapsed = ("z", *model.unknown_priors)
    return [
        *(pair(index, i, j) for index, (i, j) in enumerate(chosen)),
        *(_shares(model, data, size, items) if size else ()),
        Quantity(
            "log joint of words and z", collapsed, log_joint, definition="With theta and phi integrated out."
        ),
        Quantity(
            "log likelihood",
            ("theta", "phi"),
            partial(model.log_likelihood, data),
            definition="Of the words given theta and phi, with z summed out.",
        ),
        Quantity("chance that two words from one topic match", ("phi",), concentration),
        Quantity("chance that two words from any topics match", ("phi",), similarity),
        Quantity("mean probability of a token's word in its topic", ("z", "phi"), fit_to_phi),
        Quantity(f"mean weight of a {items[:-1]}'s topic", ("z", "theta"), fit_to_theta),
        *map(unknown, model.unknown_priors),
        *(_labelled(model, data) if model.labelled else ()),
    ]


def _shares(model: TopicModel, data: Counts, size: int, items: str) -> list[Quantity]:
    """The shares of the items that the largest topics hold and, where labels have meaning, named topics."""

    def of_totals(name: str, pick: Callable[[np.ndarray], np.ndarray]) -> Quantity:
        def moments(exact: Any) -> list[Moments]:
            totals, probability = exact.topic_totals()
            shares = pick(totals) / size
            mean = float(probability @ shares)
            return [(mean, float(probability @ (shares - mean) ** 2))]

        def evaluate(d: Draws) -> np.ndarray:
            return pick(count_pairs(np.zeros(1, int), d["z"], (1, model.topics))[:, 0]) / size

        return Quantity(name, ("z",), evaluate, batch(model, data, moments)(0))

    def ranked(rank: int) -> Quantity:
        name = ("largest", "second largest")[rank]
        return of_totals(
            f"share of the {items} in the {name} topic", lambda totals: np.sort(totals, axis=1)[:, -1 - rank]
        )

    def named(k: int) -> Quantity:
        return of_totals(f"share of the {items} in topic {k + 1}", lambda totals: totals[:, k])

    labels = spread(model.topics, 3) if model.labelled else []
    return [*map(ranked, range(min(model.topics - 1, 2))), *map(named, labels)]


def _labelled(model: TopicModel, data: Counts) -> list[Quantity]:
    word = int(data.word_totals.argmax())

    def of_topic(k: int) -> list[Quantity]:
        def weight(d: Draws) -> np.ndarray:
            return d["theta"][..., k].reshape(len(d["theta"]), -1).mean(axis=1)

        name = f"phi[topic {k + 1}, {data.vocabulary[word]}]"
        phi = Quantity(name, ("phi",), lambda d: d["phi"][:, k, word])
        return [Quantity(f"mean theta of topic {k + 1}", ("theta",), weight), phi]

    return [quantity for k in spread(model.topics, 3) for quantity in of_topic(k)]
