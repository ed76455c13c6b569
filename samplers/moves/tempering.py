"""Tempered transitions over the priors (Neal 1996), and when any move between modes is worth its cost.

A model supplies two kernels, and inlines `temper` into a third, which numba can then cache:

- `step(z, layout, alpha, beta, rng)` moves `z` reversibly under those priors.
- `tables(z, layout, topics, words)` counts `z`, as rows of `theta` × topics and as topics × words.
"""

import math
from typing import Any

from bentcoin.models import Counts
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import uniform
from bentcoin.samplers.mixture import log_rising

LADDERS = (4, 16, 64, 256)  # rungs: short ladders are cheap, and only long ones return from far up
RUNGS_PER_SWEEP = 0.02  # on average, for each of them
MOST_WORK = 10_000  # topics × (tokens + documents + words)


def is_small(data: Counts, topics: int) -> bool:
    """Whether to cross modes. On larger data the moves are seldom accepted, and only slow the sweep."""
    return topics > 1 and data.tokens > 0 and topics * (data.tokens + sum(data.shape)) <= MOST_WORK


@kernel(_nrt=False)
def _log_polya(table: Array, prior: Array) -> float:
    """The log probability of each row's outcomes in order, under a Dirichlet prior."""
    total, prior_sum = 0.0, prior.sum()
    for row in table:
        for column in range(row.size):
            if row[column]:
                total += log_rising(prior[column], row[column])
        total -= log_rising(prior_sum, row.sum())
    return total


@kernel
def choose_ladder(rng: Array) -> int:
    """The rungs of this sweep's tempered transition. Most sweeps have none."""
    threshold = uniform(rng)
    for rungs in LADDERS:
        threshold -= RUNGS_PER_SWEEP / rungs
        if threshold < 0:
            return rungs
    return 0


@kernel(inline="always")
def temper(
    step: Any, tables: Any, z: Array, layout: Any, alpha: Array, beta: Array, rungs: int, rng: Array
) -> None:
    """Raise the priors rung by rung until the modes merge, lower them again, and accept or go back.

    Each change of rung multiplies the acceptance ratio by p(words, z | new priors) / p(words, z | old ones).
    At the top, alpha is at least 1, and beta is as large as an average word's count. Each trip turns at a
    random height.
    """
    moved, log_ratio, height = z.copy(), 0.0, 1 - uniform(rng) ** 2
    by_group, by_word = tables(moved, layout, alpha.size, beta.size)
    alpha_step = max(1.0, 1 / alpha.mean()) ** (height / rungs)
    beta_step = max(1.0, max(by_word.sum(), beta.size) / beta.sum()) ** (height / rungs)
    rung_alpha, rung_beta = alpha.copy(), beta.copy()
    for stage in range(1, 2 * rungs + 1):
        log_ratio -= _log_polya(by_group, rung_alpha) + _log_polya(by_word, rung_beta)
        rung = min(stage, 2 * rungs - stage)
        rung_alpha, rung_beta = alpha * alpha_step**rung, beta * beta_step**rung
        log_ratio += _log_polya(by_group, rung_alpha) + _log_polya(by_word, rung_beta)
        if rung:
            step(moved, layout, rung_alpha, rung_beta, rng)
            by_group, by_word = tables(moved, layout, alpha.size, beta.size)
    if uniform(rng) < math.exp(log_ratio):
        for item in range(z.size):
            z[item] = moved[item]
