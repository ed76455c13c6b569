"""Fitted topics and proportions: posterior means with credible intervals, or a point estimate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import betaincinv

from bentcoin.analysis.perplexity import FittedTopics
from bentcoin.analysis.topics.records import TAILS


def beta_interval(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The central interval of each Beta(a, b). Equal pairs, which are common, are inverted once."""
    pairs, back = np.unique(a + 1j * b, return_inverse=True)
    lower, upper = (np.where(pairs.imag > 0, betaincinv(pairs.real, pairs.imag, tail), 1.0) for tail in TAILS)
    return lower[back], upper[back]


@dataclass(frozen=True)
class Marginals:
    """A table of probabilities' means and variances. A point estimate has no variance."""

    mean: np.ndarray
    variance: np.ndarray | None = None

    @classmethod
    def of_dirichlets(cls, tables: Sequence[sparse.csr_array], priors: np.ndarray) -> Self:
        """Each row is Dirichlet(its counts + prior) in one of several equally likely states."""
        totals = np.array([table.sum(axis=1) for table in tables]) + priors.sum(axis=1, keepdims=True)
        first, second = 1 / totals / len(tables), 1 / (totals * (totals + 1)) / len(tables)
        mean, square = first.T @ priors, second.T @ (priors * (priors + 1))
        for state, table in enumerate(tables):
            rows, columns = np.repeat(np.arange(table.shape[0]), np.diff(table.indptr)), table.indices
            counts = table.data.astype(np.float64)
            mean[rows, columns] += counts * first[state, rows]
            square[rows, columns] += counts * (counts + 2 * priors[state, columns] + 1) * second[state, rows]
        square -= mean**2
        return cls(mean, square)

    def interval(self, rows: Any, columns: Any) -> tuple[np.ndarray, np.ndarray]:
        """The cells' intervals, from the Beta with the same mean and variance; exact for one state."""
        mean = np.minimum(self.mean[rows, columns], 1.0)
        if self.variance is None:
            return np.full(mean.shape, np.nan), np.full(mean.shape, np.nan)
        variance, widest = self.variance[rows, columns], mean * (1 - mean)
        uncertain = (variance > 1e-14 * mean**2 + 1e-300) & (widest > 0)
        size = np.maximum(widest[uncertain] / variance[uncertain] - 1, 1e-10)
        lower, upper = mean.copy(), mean.copy()
        centre = mean[uncertain]
        lower[uncertain], upper[uncertain] = beta_interval(centre * size, (1 - centre) * size)
        return lower, upper


class CountedState(NamedTuple):
    """One state of a chain: its counts by topic × document and by topic × word, and its priors."""

    groups: sparse.csr_array
    words: sparse.csr_array
    alpha: np.ndarray
    beta: np.ndarray

    def fitted(self) -> FittedTopics:
        """The posterior means given this state."""
        phi, weights = self.words.toarray() + self.beta, self.groups.sum(axis=1) + self.alpha
        return FittedTopics(phi / phi.sum(axis=1, keepdims=True), self.alpha, weights / weights.sum())


@dataclass(frozen=True)
class Estimates:
    """Topics × words and documents × topics, with what new documents need beside them."""

    phi: Marginals
    theta: Marginals  # where each document has one topic, the probability of each
    fitted: FittedTopics
    last_states: Sequence[CountedState] = ()

    @classmethod
    def of_point(cls, phi: np.ndarray, theta: np.ndarray, weights: np.ndarray) -> Self:
        """EM's estimate."""
        return cls(Marginals(phi), Marginals(theta), FittedTopics(phi, weights, weights))

    @classmethod
    def of_states(
        cls, chains: Sequence[Sequence[CountedState]], shown: Sequence[int], membership: np.ndarray | None
    ) -> Self:
        """The average over the states of the aligned chains that are `shown`."""
        groups, words, alpha, beta = zip(*(state for chain in shown for state in chains[chain]), strict=True)
        theta = Marginals.of_dirichlets([table.T.tocsr() for table in groups], np.array(alpha))
        phi = Marginals.of_dirichlets(words, np.array(beta))
        fitted = FittedTopics(phi.mean, np.mean(alpha, axis=0), theta.mean.mean(axis=0))
        theta = theta if membership is None else Marginals(membership)
        return cls(phi, theta, fitted, [chain[-1] for chain in chains])

    def by_chain(self) -> list[FittedTopics]:
        """What held-out scores rest on: each chain's means given its last state, or EM's estimate."""
        return [state.fitted() for state in self.last_states] or [self.fitted]
