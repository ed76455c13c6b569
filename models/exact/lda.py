"""The exact posterior of latent Dirichlet allocation."""

from functools import partial

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.exact.cost import SECONDS_PER_COLUMN, partition_cost, table_cost, tables_may_fit
from bentcoin.models.exact.partitions.posterior import Items, Partitions
from bentcoin.models.exact.posterior import Method, Posterior
from bentcoin.models.exact.tables.forward import Forward
from bentcoin.models.exact.tables.layout import Layout
from bentcoin.models.exact.tables.posterior import Tables


class LDAPosterior(Posterior):
    """Exact evidence, draws and moments of LDA, where `z` gives each token a topic, in token order.

    It takes one word at a time, one document at a time, or one topic at a time, whichever is cheapest.

    Parameters
    ----------
    data
        The documents × words table.
    alpha, beta
        One pseudo-count per topic, and one per word.

    Raises
    ------
    OutOfReach
        At once, if the evidence would cost too much.

    Examples
    --------
    >>> data = Counts([[2, 1, 0, 1], [0, 1, 3, 0], [1, 0, 1, 2]])
    >>> round(LDAPosterior(data, np.ones(2), np.full(4, 0.5)).log_evidence, 6)
    -18.326891
    """

    def next_word(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row (d, w), the posterior mean and variance of Σ_k theta[d, k] phi[k, w]."""
        return self._word_moments(cells, "next_word")

    def _items(self, data: Counts) -> int:
        return data.tokens

    def _sums(self, data: Counts, alpha: np.ndarray) -> list[Method]:
        tokens, topics, beta = data.tokens, len(alpha), self.beta
        cost = partition_cost(tokens, tokens, tokens, topics, bool((alpha == alpha[0]).all()))
        methods = [Method(cost, lambda: Partitions(_tokens(data), alpha, beta))]
        if cost.seconds < 5 * SECONDS_PER_COLUMN:  # less than it takes to weigh the alternatives
            return methods
        for by_word in (True, False):
            rows, columns = (data.lengths, data.word_totals)[:: 1 if by_word else -1]
            if tables_may_fit(rows, int(np.count_nonzero(columns)), topics):
                layout = Layout.of(data, alpha, beta, by_word)
                builders = partial(Tables, layout, data), partial(Forward, layout)
                methods.append(Method(table_cost(layout), *builders))
        return methods


def _tokens(data: Counts) -> Items:
    words = np.flatnonzero(data.word_totals)
    return Items(data.token_documents, words, (data.token_words[:, None] == words).astype(np.int64))
