"""Cutting held-out data: each document in halves for completion, and the corpus into short, small tasks."""

import numpy as np

from bentcoin.models import Counts, within_limit
from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.random import new_generator, uniform
from bentcoin.samplers.kernels.topic_gibbs import Corpus, corpus

BLOCK_WORK = 500_000  # tokens × topics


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


def blocks(data: Counts, topics: int, draws: int) -> list[slice]:
    """Runs of whole documents, each keeping `draws` rows of topics. Workers play no part in the cuts."""
    work = np.cumsum((data.lengths + float(draws)) * (topics + 8))
    ends = [*(np.flatnonzero(np.diff(work // BLOCK_WORK)) + 1).tolist(), data.shape[0]]
    return [slice(first, end) for first, end in zip([0, *ends], ends, strict=False)]


def part(data: Counts, rows: slice) -> Counts:
    """One block's documents, without names."""
    return Counts(data.counts[rows])
