"""What the exact posteriors of LDA and the mixture share: checks, the choice of a method, and refusals."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.core.errors import InputError, OutOfReach
from bentcoin.models.core.limits import within_limit
from bentcoin.models.exact.cost import MOST_SECONDS, MOST_WEIGHED_TOKENS, Cost, single_cost
from bentcoin.models.exact.single import SingleTopic


class Method(NamedTuple):
    """A way to do the sum, not yet started."""

    cost: Cost
    build: Callable[[], Any]
    build_for_evidence: Callable[[], Any] | None = None  # if that needs less memory


class Posterior(ABC):
    """An exact posterior over assignments. Making one only estimates the cost.

    Attributes
    ----------
    seconds
        The rough cost of `log_evidence`.
    judge_seconds
        The rough cost of 100,000 draws and 30 moments. Infinite if they would not fit in memory.
    """

    def __init__(self, data: Counts, alpha: np.ndarray, beta: np.ndarray) -> None:
        self.data, self.alpha, self.beta = data, _prior(alpha, "alpha"), _prior(beta, "beta")
        if len(self.beta) != data.shape[1]:
            raise InputError(
                f"beta has {len(self.beta):,} components, but there are {data.shape[1]:,} words."
            )
        self._methods = self._options(data, self.alpha)
        self.seconds, self.judge_seconds = _least(self._methods)
        if self.seconds == math.inf:
            raise OutOfReach(
                f"The exact answer for {self._job} is out of reach: the limits are {MOST_SECONDS} s, "
                f"4 GB and {MOST_WEIGHED_TOKENS:,} tokens. {self._in_reach('seconds')}"
            )

    @abstractmethod
    def _items(self, data: Counts) -> int:
        """The length of `z`."""

    @abstractmethod
    def _sums(self, data: Counts, alpha: np.ndarray) -> list[Method]:
        """The methods that apply with two topics or more."""

    def _options(self, data: Counts, alpha: np.ndarray) -> list[Method]:
        if len(alpha) > 1:
            return self._sums(data, alpha)
        items = self._items(data)
        return [Method(single_cost(items, data.shape[1]), lambda: SingleTopic(data, items, self.beta))]

    @property
    def _job(self) -> str:
        documents = f"{self.data.shape[0]:,} documents" if self.data.shape[0] > 1 else "one document"
        return f"{documents}, {self.data.tokens:,} tokens and {len(self.alpha):,} topics"

    def _in_reach(self, kind: str) -> str:
        """How many first documents, and how many topics, keep this kind of `Cost` finite."""

        def fits(data: Counts, topics: int) -> bool:
            return getattr(_least(self._options(data, self.alpha[:topics])), kind) < math.inf

        data, all_topics = self.data, len(self.alpha)
        documents = _largest(lambda count: fits(Counts(data.counts[:count]), all_topics), data.shape[0])
        topics = _largest(lambda count: fits(data, count), all_topics)
        part = f"the first {documents:,} documents" if documents > 1 else "the first document"
        return (
            f"In reach: {part if documents else 'shorter documents'} with {all_topics:,} topics, "
            f"or the whole corpus with {f'up to {topics:,} topics' if topics > 1 else 'one topic'}."
        )

    @cached_property
    def log_evidence(self) -> float:
        """The log probability of the ordered tokens. Nothing large is kept afterwards."""
        if "_judge" in vars(self):
            return self._judge.log_evidence
        method = min(self._methods, key=lambda method: method.cost.seconds)
        return (method.build_for_evidence or method.build)().log_evidence

    @cached_property
    def _judge(self) -> Any:
        if self.judge_seconds == math.inf:
            raise OutOfReach(
                f"The exact evidence for {self._job} is in reach, but draws and moments would need more "
                f"than 4 GB. {self._in_reach('judge_seconds')}"
            )
        return min(self._methods, key=lambda method: method.cost.judge_seconds).build()

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """`n` exact independent draws of `z`, one per row."""
        if not isinstance(n, Integral) or n < 0:
            raise InputError(f"The number of draws must be a whole number of at least 0, not {n!r}.")
        size = int(n) * self._items(self.data)
        within_limit("bytes of memory", size, "The exact draws", "Ask for fewer at a time.")
        return self._judge.draw(int(n), rng)

    def coassignment(self, pairs: np.ndarray) -> np.ndarray:
        """For each row of two indices into `z`, the probability that both have the same topic."""
        pairs = indices(pairs, (self._items(self.data),) * 2, "pairs")
        together, different = np.ones(len(pairs)), pairs[:, 0] != pairs[:, 1]
        if different.any():
            together[different] = np.minimum(self._judge.coassignment(pairs[different]), 1)
        return together

    def topic_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The possible counts of `z` per topic, one per row, and their probabilities.

        Under a symmetric alpha a row may stand for all its permutations.
        """
        return self._totals

    @cached_property
    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        totals, probability = self._judge.topic_totals()
        return totals, probability / probability.sum()

    def _word_moments(self, cells: np.ndarray, method: str) -> tuple[np.ndarray, np.ndarray]:
        """Means and variances from the judge's `method`. The only word of a vocabulary is certain."""
        cells = indices(cells, self.data.shape, "cells")
        if len(self.beta) == 1 or not len(cells):
            return np.ones(len(cells)), np.zeros(len(cells))
        mean, variance = getattr(self._judge, method)(cells).T
        return np.minimum(mean, 1), variance


def indices(values: Any, sizes: tuple[int, int], name: str) -> np.ndarray:
    """Rows of two indices, each below its size."""
    values = np.asarray(values)
    if not values.size:
        return np.empty((0, 2), np.int64)
    if values.dtype.kind not in "iu" or values.shape[1:] != (2,) or ((values < 0) | (values >= sizes)).any():
        raise InputError(
            f"{name} must be rows of two whole numbers from 0, below {sizes[0]:,} and {sizes[1]:,}."
        )
    return values.astype(np.int64)


def _prior(values: np.ndarray, name: str) -> np.ndarray:
    values = np.array(values, np.float64)
    if values.ndim != 1 or not values.size or not 1e-100 <= values.min() <= values.max() <= 1e50:
        raise InputError(f"{name} must be a list of positive numbers from 1e-100 to 1e50.")
    return values


def _least(methods: list[Method]) -> Cost:
    return Cost(*map(min, zip(*(method.cost for method in methods), strict=True)))


def _largest(fits: Callable[[int], bool], too_many: int) -> int:
    """The largest number that fits, or 0. It works upwards, since small numbers are quick to try."""
    enough = 0
    while too_many - enough > 1:
        trial = min(2 * enough + 1, (enough + too_many) // 2)
        enough, too_many = (trial, too_many) if fits(trial) else (enough, trial)
    return enough
