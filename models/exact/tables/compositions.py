"""Numbering the ways to split n tokens among the topics."""

import math
from collections.abc import Iterable
from functools import reduce

import numpy as np


class Compositions:
    """The combinatorial number system, on the partial sums p_0 ≤ p_1 ≤ ... of the counts.

    A split's rank is Σ_i C(p_i + i, i + 1). The last count plays no part, so the splits of n tokens are
    the first `size(n)` of one list, and adding two splits adds their partial sums.
    """

    def __init__(self, topics: int, most: int) -> None:
        self.topics = topics
        self.ranks = np.empty((topics - 1, most + 1), np.int64)
        self.ranks[0] = tops = np.arange(most + 1)
        self.partials = tops[:, None].astype(np.int32)
        for place in range(1, topics - 1):
            self.ranks[place] = self.ranks[place - 1].cumsum()
            top = tops.repeat(self.partials[:, -1].searchsorted(tops, side="right"))
            below = self.partials[np.arange(len(top)) - self.ranks[place, top]]
            self.partials = np.column_stack([below, top.astype(np.int32)])

    def size(self, tokens: int) -> int:
        """The number of splits."""
        return math.comb(tokens + self.topics - 1, tokens)

    def counts(self, tokens: int) -> np.ndarray:
        """Every split, as tokens per topic."""
        partials = self.partials[: self.size(tokens)]
        counts = np.full((len(partials), self.topics), tokens, np.int32)
        counts[:, :-1] = partials
        counts[:, 1:] -= partials
        return counts

    def rank(self, counts: np.ndarray) -> np.ndarray:
        """The places of these splits in `counts`."""
        return self.ranks[np.arange(self.topics - 1), counts[:, :-1].cumsum(axis=1)].sum(axis=1)

    def totals(self, lengths: Iterable[int]) -> np.ndarray:
        """For every way to split each of several groups, in C order, the rank of the overall split."""
        overall, tokens = np.zeros(1, np.int32), 0
        for length in filter(None, lengths):
            so_far, group = self.partials[: self.size(tokens)].T, self.partials[: self.size(length)].T
            sums = np.zeros((so_far.shape[1], group.shape[1]), np.int32)
            for ranks, first, second in zip(self.ranks, so_far, group, strict=True):
                sums += ranks[first[:, None] + second]
            overall, tokens = sums[overall].ravel(), tokens + length
        return overall


def outer_sum(parts: Iterable[np.ndarray]) -> np.ndarray:
    """Every sum of one element from each part, in C order."""
    return reduce(lambda sums, part: np.add.outer(sums, part).ravel(), parts, np.zeros(1, np.int64))
