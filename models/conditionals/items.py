"""The balance of models whose items are few enough to hold every conditional: documents, or coins."""

import itertools
import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import digamma, softmax

from bentcoin.models.conditionals import imbalance
from bentcoin.models.conditionals.imbalance import Imbalance, Probe
from bentcoin.models.core.counts import Counts
from bentcoin.models.core.distributions import log_rising
from bentcoin.models.core.limits import within_limit
from bentcoin.models.core.priors import Beta
from bentcoin.models.core.topic_model import TopicModel
from bentcoin.models.jit import Array, kernel
from bentcoin.models.protocol import Draws

if TYPE_CHECKING:
    from bentcoin.models.fair_or_bent import FairOrBent

CHANCES = np.array([1e-4, 1e-3, 0.01, 0.1, 0.3, 0.7, 0.9, 0.99])  # the edges of the conditionals' bins
LEAST_LOG = -12.0  # of a conditional, so that no one item rules a sum


class ItemBalancer(ABC):
    """Probes some terms' scores, the labels of each chance, each label, and groups of items."""

    def __init__(
        self, name: str, terms: list[Probe], labels: list[str], groups: list[tuple[str, Array]]
    ) -> None:
        self._name, self._groups, self._labels = name, groups, len(labels)
        self._priors = sum(term.kind == "prior" for term in terms)
        self._before: tuple[Array, ...] = ()
        edges = np.r_[0, CHANCES, 1]
        self.probes = [
            *terms,
            Probe("the conditional's sharpness", "term"),
            *(
                Probe(
                    f"labels with a chance of {low:g} to {high:g}",
                    "chance",
                    "the conditional chance of a label",
                    np.sqrt(max(low, 1e-5) * high),
                )
                for low, high in itertools.pairwise(edges)
            ),
            *(Probe(label, "topic", "items", k) for k, label in enumerate(labels, 1)),
            *(Probe(f"the conditional's sharpness in {group}", "group", "sharpness") for group, _ in groups),
        ]

    @abstractmethod
    def _conditionals(self, state: Draws) -> tuple[Array, list[Array]]:
        """As items × labels: the log weights of each label given the other items, and each term's score."""

    def measure(self, state: Draws, follows: bool) -> Imbalance:
        """Of one state. A change is the mean of those under this state's features and the last one's."""
        z = state[self._name].astype(np.intp)
        log_weights, scores = self._conditionals(state)
        p, items = softmax(log_weights, axis=1), np.arange(z.size)
        features = np.array(
            [*scores, np.maximum(log_weights - log_weights.max(axis=1, keepdims=True), LEAST_LOG)]
        )
        old, earlier = self._before if follows else (z, features)
        self._before = z, features
        own, means = features[:, items, z], np.einsum("jik,ik->ji", features, p)
        centred = features - means[..., None]
        variance = np.einsum("jik,jik,ik->ji", centred, centred, p)
        step = (own - features[:, items, old] + earlier[:, items, z] - earlier[:, items, old]) / 2
        surprise = np.square(own - means)
        terms = np.array([own, means, variance, step, np.square(step), variance + surprise])
        bins = np.digitize(p, CHANCES)
        shares = np.bincount(
            (items[:, None] * (CHANCES.size + 1) + bins).ravel(), p.ravel(), z.size * (CHANCES.size + 1)
        )
        by_chance = _of_classes(shares.reshape(z.size, -1), bins[items, z], bins[items, old])
        by_chance[imbalance.CHANGE] = 0  # these features are the steps of no function
        by_group = imbalance.summed(terms[:, -1], self._groups)
        sums = np.column_stack([terms.sum(axis=2), by_chance, _of_classes(p, z, old), by_group])
        sums[imbalance.VARIANCE] = np.maximum(sums[imbalance.VARIANCE], sums[imbalance.ROOM] / 2)
        priors = centred[: self._priors]
        return Imbalance(
            sums, np.einsum("aik,bik,ik->ab", priors, priors, p), float((1 - np.vecdot(p, p)).sum())
        )


def _of_classes(shares: Array, now: Array, before: Array) -> Array:
    """The sums for being in each class, from each item's chance of each, and its class now and before."""
    classes, moved = shares.shape[1], now != before
    seen, variance = np.bincount(now, minlength=classes), (shares * (1 - shares)).sum(axis=0)
    joined, left = (np.bincount(each[moved], minlength=classes) for each in (now, before))
    own = np.bincount(now, 1 - 2 * shares[np.arange(now.size), now], classes)
    surprise = np.square(shares).sum(axis=0) + own
    return np.array([seen, shares.sum(axis=0), variance, joined - left, joined + left, variance + surprise])


@kernel
def _word_terms(z: Array, cells: tuple[Array, Array, Array], counts: Array, beta: Array, out: Array) -> None:
    """For each document and topic: the log of Π (count + beta) over its tokens, and two scores of that.

    The first is for log beta, and the second for the way in which a repeated word raises its own count.
    """
    starts, words, repeats = cells
    for d in range(z.size):
        for cell in range(starts[d], starts[d + 1]):
            row, prior, repeat = counts[words[cell]], beta[words[cell]], repeats[cell]
            for k in range(row.size):
                first = row[k] - repeat * (k == z[d]) + prior
                if repeat > 30:
                    out[0, d, k] += math.lgamma(first + repeat) - math.lgamma(first)
                    harmonic = (1 / (first + np.arange(8))).sum() + math.log1p((repeat - 8) / (first + 7.5))
                else:
                    product, harmonic = 1.0, 0.0
                    for step in range(repeat):
                        product, harmonic = (
                            product * (first + step) / (first + repeat),
                            harmonic + 1 / (first + step),
                        )
                    out[0, d, k] += math.log(product) + repeat * math.log(first + repeat)
                out[1, d, k] += prior * harmonic
                out[2, d, k] += repeat - first * harmonic


class MixtureBalancer(ItemBalancer):
    """The mixture's documents."""

    def __init__(self, model: TopicModel, data: Counts) -> None:
        within_limit(
            "bytes of memory", 200 * data.shape[0] * model.topics, "The check", "Use fewer documents."
        )
        self._model, self._data = model, data
        terms = [
            Probe("alpha", "prior"),
            Probe("beta", "prior"),
            Probe("the weight of a repeated word", "term"),
            Probe("the weight of a topic's size", "term"),
        ]
        labels = [f"the documents in topic {k}" for k in range(1, model.topics + 1)]
        super().__init__("z", terms, labels, imbalance.row_groups(data.lengths, "documents", "tokens"))

    def _conditionals(self, state: Draws) -> tuple[Array, list[Array]]:
        model, data, z = self._model, self._data, state["z"].astype(np.int64)
        (alpha, beta), lengths = imbalance.concentrations(model, data, state), data.lengths[:, None]
        (sizes,), (by_word,) = model.tables(data, z[None])
        own, words = z[:, None] == np.arange(model.topics), np.zeros((3, z.size, model.topics))
        cells = data.counts.indptr.astype(np.int64), data.counts.indices.astype(np.int64), data.counts.data
        _word_terms(z, cells, np.ascontiguousarray(by_word.T), beta, words)
        others, totals = sizes - own + alpha, by_word.sum(axis=1) - own * lengths + beta.sum()
        of_beta = words[1] - beta.sum() * (digamma(totals + lengths) - digamma(totals))
        return np.log(others) + words[0] - log_rising(totals, lengths), [
            alpha / others,
            of_beta,
            words[2],
            np.log(others),
        ]


class CoinBalancer(ItemBalancer):
    """A bag's coins, each bent (0) or fair (1)."""

    def __init__(self, model: "FairOrBent", data: Counts) -> None:
        self._model, self._evidence = model, np.column_stack(model.hypothesis_log_evidence(data)[::-1])
        heads, tails = data.counts.toarray().T
        both = digamma(model.alpha + model.beta + heads + tails) - digamma(model.alpha + model.beta)
        bent = [
            prior * (digamma(prior + seen) - digamma(prior) - both)
            for prior, seen in ((model.alpha, heads), (model.beta, tails))
        ]
        self._scores = [
            np.tile([0.0, 1.0], (heads.size, 1)),
            *(np.column_stack([score, 0 * score]) for score in bent),
        ]
        terms = [Probe(name, "prior") for name in ("the odds of a fair coin", "alpha", "beta")]
        super().__init__(
            "fair",
            terms,
            ["the bent coins", "the fair coins"],
            imbalance.row_groups(data.lengths, "coins", "tosses"),
        )

    def _conditionals(self, state: Draws) -> tuple[Array, list[Array]]:
        share, fair = self._model.prior_fair, state["fair"].astype(np.int64)
        if isinstance(share, Beta):
            others = fair.sum() - fair
            prior = np.column_stack([share.beta + fair.size - 1 - others, share.alpha + others])
        else:
            prior = np.array([1 - share, share])
        return self._evidence + np.log(prior), self._scores
