"""The exact posterior of the mixture of multinomials."""

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.exact.cost import partition_cost
from bentcoin.models.exact.partitions.posterior import Items, Partitions
from bentcoin.models.exact.posterior import Method, Posterior


class MixturePosterior(Posterior):
    """Exact evidence, draws and moments of the mixture, where `z` gives each document a topic.

    Parameters and refusals are those of `LDAPosterior`.

    Examples
    --------
    >>> posterior = MixturePosterior(Counts([[1, 0], [0, 1]]), np.ones(2), np.ones(2))
    >>> posterior.coassignment(np.array([[0, 1]])).round(6).tolist()
    [0.571429]
    """

    def next_word(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row (d, w), the posterior mean and variance of phi[z_d, w]."""
        return self._word_moments(cells, "own_word")

    def new_document_word(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each word w, the posterior mean and variance of Σ_k theta[k] phi[k, w]."""
        return self._word_moments(np.column_stack([np.zeros_like(words), words]), "next_word")

    def _items(self, data: Counts) -> int:
        return data.shape[0]

    def _sums(self, data: Counts, alpha: np.ndarray) -> list[Method]:
        symmetric = bool((alpha == alpha[0]).all())
        cost = partition_cost(data.shape[0], data.counts.nnz, data.tokens, len(alpha), symmetric)
        return [Method(cost, lambda: Partitions(_documents(data), alpha, self.beta))]


def _documents(data: Counts) -> Items:
    table = data.counts
    words, columns = np.unique(table.indices, return_inverse=True)
    document_word = np.zeros((data.shape[0], len(words)), np.int64)
    document_word[np.arange(data.shape[0]).repeat(np.diff(table.indptr)), columns] = table.data
    return Items(np.zeros(data.shape[0], np.int64), words, document_word)
