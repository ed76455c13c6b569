"""The exact posterior of a few items, as a sum over the ways to deal them out to the topics.

The collapsed joint is a product over topics of a weight that depends only on the topic's own block of
items. So the topics take their blocks in turn, one per *level*, and the state is the set that remains.
Under a symmetric alpha the next block is the one with the highest remaining item, and may have any
label still free. Then no partition is met twice, and the cost does not grow with the number of topics.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bentcoin.models.core.distributions import log_rising
from bentcoin.models.exact.arithmetic import batches, label_type, uneven_batches
from bentcoin.models.exact.moments import WordPrior
from bentcoin.models.exact.partitions import subsets

type Moves = tuple[np.ndarray, np.ndarray, np.ndarray]

NUMBERS_PER_PASS = 2**23  # several words share a pass over the moves while their arrays stay this small


class Items(NamedTuple):
    """Tokens or documents. Each adds one to the count of its topic in one row of `theta`."""

    owners: np.ndarray  # each item's row of theta
    words: np.ndarray  # the words that occur, in ascending order
    item_word: np.ndarray  # how often each item holds each of them

    def hits(self, word: int) -> np.ndarray:
        """How often each item holds a word of the whole vocabulary."""
        return self.item_word[:, self.words == word].sum(axis=1)


class Partitions:
    """Evidence, draws and moments in at most 3^items steps per level. Weights are kept as logarithms."""

    def __init__(self, items: Items, alpha: np.ndarray, beta: np.ndarray) -> None:
        self.items, self.alpha, self.beta = items, alpha, beta
        self.size, self.topics = len(items.owners), len(alpha)
        self.everything = 2**self.size - 1
        self.symmetric = bool((alpha == alpha[0]).all())
        self.levels = max(1, min(self.topics, self.size)) if self.symmetric else self.topics
        self.kinds = 1 if self.symmetric else self.topics  # level % kinds is a level's kind of topic
        self.weights = self._block_weights()
        self.later = [np.zeros(1)] * self.levels  # after each level: log weight of dealing out each set
        for level in range(self.levels - 1, 0, -1):
            self.later[level - 1] = self._sum(level, np.arange(self._width(level), dtype=np.int32))
        normaliser = log_rising(alpha.sum(), np.bincount(np.unique(items.owners, return_inverse=True)[1]))
        self.log_evidence = float(self._sum(0, np.array([self.everything], np.int32))[0] - normaliser.sum())

    def _block_weights(self) -> list[np.ndarray]:
        """For each kind of topic and each block, log Π_d (alpha)_n[d] Π_w (beta_w)_n[w] / (Σ beta)_n."""
        owners, words, item_word = self.items
        item_owner = owners[:, None] == np.unique(owners)
        amounts = np.column_stack([item_word.sum(axis=1), item_word, item_owner])
        holders, features = np.divmod(np.flatnonzero(amounts), amounts.shape[1])
        sparse = (holders.searchsorted(np.arange(self.size + 1)), features, amounts[holders, features])
        lengths = amounts.sum(axis=0) + 1
        origins = lengths.cumsum() - lengths
        steps = np.arange(lengths.sum()) - origins.repeat(lengths)
        bases = np.concatenate([[self.beta.sum()], self.beta[words], np.empty(item_owner.shape[1])])
        weights = [np.zeros(self.everything + 1) for _ in range(self.kinds)]
        for alpha, weight in zip(self.alpha, weights, strict=False):
            bases[1 + len(words) :] = alpha
            factors = log_rising(bases.repeat(lengths), steps)
            factors[: lengths[0]] *= -1
            for part in batches(len(weight), len(features) / max(self.size, 1)):
                subsets.weigh_blocks(*sparse, origins, factors, weight, part.start, part.stop)
        return weights

    def _width(self, level: int) -> int:
        """The sets that can remain at a level are the masks below this."""
        if level == self.levels:
            return 1
        return (self.everything >> level * self.symmetric) + 1

    def _choices(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each set, the items that the next block must hold, and the number of possible blocks."""
        pinned = (1 << np.frexp(sets)[1]) >> 1 if self.symmetric else np.zeros_like(sets)
        return pinned, np.int64(1) << np.bitwise_count(sets ^ pinned)

    def _tables(self, level: int) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[level % self.kinds], self.later[level]

    def _sum(self, level: int, sets: np.ndarray) -> np.ndarray:
        """The log weight of dealing out each set, from this level on."""
        if level == self.levels - 1:
            sums = self._tables(level)[0][sets]
        else:
            pinned, counts = self._choices(sets)
            sums = np.empty(len(sets))
            for part in uneven_batches(counts):
                sums[part] = subsets.sum_moves(
                    sets[part], pinned[part], *self._tables(level), counts[part].max()
                )
        if self.symmetric:
            sums += math.log(self.topics - level) * (sets > 0)
        return sums

    def _moves(self, level: int, reach: np.ndarray) -> Iterator[Moves]:
        """The moves out of the sets that can remain, in batches."""
        for window in batches(len(reach), 10):
            sets = np.flatnonzero(reach[window]).astype(np.int32) + window.start
            if level == self.levels - 1:
                yield sets, sets, np.ones(len(sets))
                continue
            pinned, counts = self._choices(sets)
            for part in uneven_batches(counts):
                yield subsets.list_moves(
                    sets[part], pinned[part], *self._tables(level), reach, counts[part].sum()
                )

    @cached_property
    def _laws(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Per level, the probability that each set remains; per kind, how many topics expect each block."""
        reach = [np.zeros(self._width(level)) for level in range(self.levels + 1)]
        reach[0][self.everything] = 1
        blocks = np.zeros((self.kinds, self.everything + 1))
        blocks[0, 0] = self.topics - self.levels
        for level in range(self.levels):
            for moves in self._moves(level, reach[level]):
                subsets.carry_mass(moves, reach[level], reach[level + 1], blocks[level % self.kinds])
        return reach, blocks

    @cached_property
    def _block_law(self) -> np.ndarray:
        """The probability that each non-empty set is exactly some topic's block."""
        return self._laws[1][0] if self.symmetric else self._laws[1].sum(axis=0)

    def draw(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Independent assignments of the items."""
        z = np.zeros((draws, self.size), label_type(self.topics))
        remaining = np.full(draws, self.everything, np.int32)
        picks: list[np.ndarray] = []
        for level in range(self.levels):
            blocks = remaining if level == self.levels - 1 else self._choose(level, remaining, rng)
            labels = np.full(draws, level, z.dtype)
            if self.symmetric:  # pick among the labels still free, then step over those taken
                picks.append(rng.integers(self.topics - level, size=draws, dtype=z.dtype))
                labels[:] = picks[-1]
                for earlier in reversed(picks[:-1]):
                    labels += labels >= earlier
            subsets.paint(z, blocks, labels)
            remaining = remaining ^ blocks
        return z

    def _choose(self, level: int, remaining: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        order = remaining.argsort(kind="stable")
        sets, uniforms = remaining[order], rng.random(len(order))
        pinned, counts = self._choices(sets)
        blocks = np.empty_like(sets)
        for part in uneven_batches(counts * (np.diff(sets, prepend=-1) > 0) + self.size):
            blocks[order[part]] = subsets.choose_moves(
                sets[part], pinned[part], *self._tables(level), counts[part].max(), uniforms[part]
            )
        return blocks

    def coassignment(self, pairs: np.ndarray) -> np.ndarray:
        """The probability that each pair of items shares a block."""
        cube = self._block_law.reshape((2,) * self.size).T  # one axis per item
        holding = ([1 if i in pair else slice(None) for i in range(self.size)] for pair in pairs.tolist())
        return np.array([cube[tuple(index)].sum() for index in holding])

    def own_word(self, cells: np.ndarray) -> np.ndarray:
        """For each (item, word): mean and variance of the word's probability in the item's topic."""
        tokens = _subset_sums(self.items.item_word.sum(axis=1))
        moments = np.empty((len(cells), 2))
        for index, (item, word) in enumerate(cells.tolist()):
            hits = _subset_sums(self.items.hits(word))
            prior = WordPrior.of(self.beta, word)
            moments[index] = subsets.own_block_moments(self._block_law, item, prior, hits, tokens)
        return moments

    def next_word(self, cells: np.ndarray) -> np.ndarray:
        """For each (row of theta, word): mean and variance of Σ_k theta[row, k] phi[k, word]."""
        step = max(1, NUMBERS_PER_PASS // (self.kinds << self.size))
        return np.concatenate([self._blend(cells[i : i + step]) for i in range(0, len(cells), step)])

    def _blend(self, cells: np.ndarray) -> np.ndarray:
        tokens = _subset_sums(self.items.item_word.sum(axis=1))
        terms = np.zeros((self.kinds, self.everything + 1, len(cells)))
        means, spreads, totals = np.zeros((3, len(cells)))
        for index, (owner, word) in enumerate(cells.tolist()):
            owned, prior = self.items.owners == owner, WordPrior.of(self.beta, word)
            counts = _subset_sums(owned), _subset_sums(self.items.hits(word)), tokens
            kinds = list(zip(self._laws[1], self.alpha, terms[:, :, index], strict=False))
            totals[index] = self.alpha.sum() + owned.sum()
            for law, alpha, u in kinds:
                means[index] += subsets.block_terms(law, alpha, prior, 0.0, counts, u)[0] / totals[index]
            for law, alpha, u in kinds:
                spreads[index] += subsets.block_terms(law, alpha, prior, means[index], counts, u)[1]
        return np.column_stack([means, (self._expected_squares(terms) + spreads) / (totals * (totals + 1))])

    def _expected_squares(self, terms: np.ndarray) -> np.ndarray:
        """E[(Σ_k terms[kind of k, block of k])²], for each index of the last axis."""
        reach = self._laws[0]
        sums = np.zeros(terms.shape[1:])
        sums[self.everything] = (self.topics - self.levels) * terms[0, 0]
        squares = sums[self.everything] ** 2
        for level in range(self.levels):
            onward = np.zeros((self._width(level + 1), len(squares)))
            for moves in self._moves(level, reach[level]):
                subsets.carry_sums(moves, reach[level], terms[level % self.kinds], sums, onward, squares)
            sums = onward
        return squares

    def topic_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The law of the blocks' sizes, sorted if alpha is symmetric."""
        sizes = _subset_sums(np.ones(self.size, np.int64))
        histories = np.array([[self.size]], np.int8)  # the items left, then the sizes of the blocks so far
        law, starts = np.ones(1), np.zeros(self.everything + 1, np.int32)
        firsts = histories[:, 0].searchsorted(np.arange(self.size + 2))
        for level in range(self.levels):
            histories, extended, onward_firsts = self._extend(histories, level)
            lengths = np.diff(onward_firsts).astype(np.int32)[sizes[: self._width(level + 1)]]
            onward, onward_starts = np.zeros(lengths.sum()), lengths.cumsum(dtype=np.int32) - lengths
            for moves in self._moves(level, self._laws[0][level]):
                subsets.carry_sizes(moves, sizes, firsts, extended, law, starts, onward, onward_starts)
            law, starts, firsts = onward, onward_starts, onward_firsts
        return np.pad(histories[:, 1:].astype(np.int64), [(0, 0), (self.topics - self.levels, 0)]), law

    def _extend(self, histories: np.ndarray, level: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The histories that are one block longer, with `extended` and `firsts` of `carry_sizes`."""
        left = histories[:, :1] - np.arange(self.size + 1)
        old, size = np.nonzero(left == 0 if level == self.levels - 1 else left >= 0)
        longer = np.column_stack([left[old, size].astype(np.int8), histories[old, 1:], size.astype(np.int8)])
        if self.symmetric:
            longer[:, 1:].sort(axis=1)
        _, distinct, new = np.unique(longer.view(f"S{longer.shape[1]}").ravel(), True, True)
        firsts = longer[distinct, 0].searchsorted(np.arange(self.size + 2))
        extended = np.zeros(left.shape, np.int64)
        extended[old, size] = new - firsts[longer[:, 0]]
        return longer[distinct], extended, firsts


def _subset_sums(values: np.ndarray) -> np.ndarray:
    """The sum of the items' values over every set."""
    sums = np.zeros(2 ** len(values), np.int32)
    for item, value in enumerate(values.tolist()):
        np.add(sums[: 2**item], value, out=sums[2**item : 2 ** (item + 1)])
    return sums
