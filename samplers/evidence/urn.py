"""The coin's and the die's evidence as a product of predictives."""

import numpy as np

from bentcoin.models import Counts
from bentcoin.models.core.conjugate import PooledCounts
from bentcoin.samplers.evidence.protocol import Product, log_rising, rounding

ONE_BY_ONE = 2_000_000  # the most predictives that are multiplied singly


class UrnEstimator:
    """Draws the observations from the Pólya urn, one colour after another."""

    def prepare(self, model: PooledCounts, data: Counts) -> Product:
        """Π P(w | the draws so far), where P(w) ∝ prior[w] + drawn[w]. Huge counts end in a gamma ratio."""
        prior, counts = model.prior(data), data.word_totals
        first = (counts * min(1, ONE_BY_ONE / max(data.tokens, 1))).astype(np.int64)
        drawn = np.arange(first.sum())
        same_colour = drawn - np.repeat(first.cumsum() - first, first)
        singly = np.log((np.repeat(prior, first) + same_colour) / (prior.sum() + drawn)).sum()
        urn, rest = prior + first, counts - first
        total = singly + log_rising(urn, rest) - log_rising(urn.sum(), rest.sum())
        return Product(float(total), rounding(prior.sum() + data.tokens))
