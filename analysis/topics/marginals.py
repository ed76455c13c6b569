"""Posterior means and credible intervals of probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import betaincinv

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
        lower[uncertain], upper[uncertain] = beta_interval(
            mean[uncertain] * size, (1 - mean[uncertain]) * size
        )
        return lower, upper
