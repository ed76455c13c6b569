"""A corpus arranged for the dynamic programme: a few rows that are tracked, and columns taken in turn."""

from dataclasses import dataclass

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.core.distributions import log_rising

PLAIN_RANGE = 800 * np.log(2)  # plain floats are used only where every weight's log is within ± this


@dataclass(frozen=True)
class Layout:
    """Documents × words or its transpose, without empty rows and columns.

    The collapsed joint is Π_rk (row prior)_n[r,k] Π_ck (column prior)_n[c,k] / Π_k (Σ beta)_n[k] times
    a constant, whichever way round the table lies.
    """

    by_word: bool  # whether the columns are words
    rows: np.ndarray  # their ids in the corpus
    columns: np.ndarray
    cells: np.ndarray  # columns × rows
    alpha: np.ndarray
    beta: np.ndarray

    @classmethod
    def of(cls, data: Counts, alpha: np.ndarray, beta: np.ndarray, by_word: bool) -> "Layout":
        """Large columns go first, while the table is small.

        The longest row is the last axis, along which the kernels vectorise. The next longest is the
        first, on which the symmetry of the topics is used.
        """
        totals = (data.lengths, data.word_totals) if by_word else (data.word_totals, data.lengths)
        rows, columns = (np.argsort(-total, kind="stable")[: np.count_nonzero(total)] for total in totals)
        rows = np.roll(rows, -1)
        cells = data.counts[rows].toarray().T if by_word else data.counts[:, rows].toarray()
        return cls(by_word, rows, columns, np.ascontiguousarray(cells[columns]), alpha, beta)

    @property
    def symmetric(self) -> bool:
        """Whether the topics are exchangeable."""
        return bool((self.alpha == self.alpha[0]).all())

    def priors(self, ids: np.ndarray, words: bool) -> np.ndarray:
        """The pseudo-counts per topic of these words or documents."""
        return np.broadcast_to(self.beta[ids, None] if words else self.alpha, (len(ids), len(self.alpha)))

    def needs_logs(self) -> bool:
        """Whether a weight could leave the range of plain floats.

        Each column's weights are the probabilities of a Pólya urn, so no entry of a table exceeds its
        starting value, and none that is positive is below that times each column's least likely
        sequence. That is bounded here: give every topic the smallest prior, and spread the tokens evenly.
        """
        priors, topics = self.priors(self.columns, self.by_word), len(self.alpha)
        tokens, smallest = self.cells.sum(axis=1), priors.min(axis=1)
        even, extra = np.divmod(tokens, topics)
        depths = log_rising(priors.sum(axis=1), tokens)
        depths -= topics * log_rising(smallest, even) + extra * np.log(smallest + even)
        return bool(depths.max() > PLAIN_RANGE or depths.sum() > 2 * PLAIN_RANGE)
