"""Splitting each document's tokens at random, for document completion."""

import numpy as np

from bentcoin.models import Counts
from bentcoin.models.core.limits import within_limit
from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.random import new_generator, uniform
from bentcoin.samplers.mixture import Corpus, corpus


@kernel
def _select(cells: Corpus, lengths: np.ndarray, rng: np.ndarray, chosen: np.ndarray) -> None:
    starts, _, counts = cells
    for d in range(lengths.size):
        left, wanted = lengths[d], lengths[d] // 2
        for cell in range(starts[d], starts[d + 1]):
            for _ in range(counts[cell]):
                taken = uniform(rng) * left < wanted
                chosen[cell] += taken
                wanted -= taken
                left -= 1


def halves(data: Counts, rng: np.random.Generator) -> tuple[Counts, Counts]:
    """A uniformly chosen half of each document's tokens, rounded down, and the rest."""
    within_limit("tokens", data.tokens, "The table")
    first = data.counts.copy()
    first.data[:] = 0
    _select(corpus(data), data.lengths, new_generator(rng), first.data)
    return data.with_table(first), data.with_table(data.counts - first)
