"""One topic: LDA and the mixture are then both a Dirichlet-multinomial, at any size."""

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.core.distributions import log_urn


class SingleTopic:
    """The closed forms, behind the same methods as the sums."""

    def __init__(self, data: Counts, items: int, beta: np.ndarray) -> None:
        self.items, self.posterior = items, beta + data.word_totals
        self.log_evidence = log_urn(data.word_totals, beta)

    def draw(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Every item has topic 0."""
        return np.zeros((draws, self.items), np.int8)

    def next_word(self, cells: np.ndarray) -> np.ndarray:
        """The Beta moments of each cell's word."""
        padded, words = np.pad(self.posterior, 1), cells[:, 1]
        own, others = self.posterior[words], padded.cumsum()[words] + padded[::-1].cumsum()[::-1][words + 2]
        total = own + others
        return np.column_stack([own / total, own * others / (total * total * (total + 1))])

    own_word = next_word

    def coassignment(self, pairs: np.ndarray) -> np.ndarray:
        """Every pair shares the topic."""
        return np.ones(len(pairs))

    def topic_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The topic holds everything."""
        return np.array([[self.items]]), np.ones(1)
