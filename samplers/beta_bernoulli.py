"""Collapsed Gibbs over a coin's future tosses: the Pólya urn with two colours."""

import numpy as np

from bentcoin.models import Counts, Draws
from bentcoin.models.core.conjugate import PooledCounts
from bentcoin.samplers.dirichlet_multinomial import UrnGibbs
from bentcoin.samplers.protocol import State


class CoinUrnGibbs(UrnGibbs):
    """Redraws each future toss from P(heads | rest) ∝ alpha + heads seen + heads among the other ones."""

    def complete(self, model: PooledCounts, data: Counts, trace: State, rng: np.ndarray) -> Draws:
        """The future heads, and p ~ Beta(alpha + all heads, beta + all tails)."""
        return {name: sides[:, 0] for name, sides in super().complete(model, data, trace, rng).items()}
