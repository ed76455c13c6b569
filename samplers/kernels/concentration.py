"""Learning a symmetric Dirichlet's concentration under a Gamma prior, by slice sampling its log."""

import math

import numpy as np

from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import uniform

LOG_BOUND = 100 * math.log(10)  # the concentration stays within 1e-100 and 1e100
COMMON = 256  # counts below this are tallied; the few above it are listed


@kernel
def _distinct(counts: Array) -> list[tuple[int, int]]:
    """The positive counts as (value, how often it occurs)."""
    tally = np.zeros(COMMON, np.int64)
    found = [(np.int64(0), np.int64(0))]
    for count in counts:
        if count < COMMON:
            tally[count] += 1
        else:
            found.append((np.int64(count), np.int64(1)))
    return found + [(np.int64(count), tally[count]) for count in range(1, COMMON) if tally[count]]  # type: ignore[return-value]


@kernel
def _log_rising(base: float, counts: list[tuple[int, int]]) -> float:
    total, offset = 0.0, math.lgamma(base)
    for count, times in counts:
        total += times * (math.lgamma(base + count) - offset)
    return total


@kernel
def redraw_concentration(value: float, shape: float, rate: float, table: Array, rng: Array) -> float:
    """One slice-sampling update (Neal 2003) of a, given that each row of `table` is Dirichlet(a)-multinomial.

    With x = log a and C columns, the target is
    shape x − rate a + Σ_cells log Γ(a + n) / Γ(a) − Σ_rows log Γ(C a + row total) / Γ(C a).
    """
    cells, rows = _distinct(table.ravel()), _distinct(table.sum(axis=1))

    def density(x: float) -> float:
        if abs(x) > LOG_BOUND:
            return -np.inf
        a = math.exp(x)
        return shape * x - rate * a + _log_rising(a, cells) - _log_rising(table.shape[1] * a, rows)

    now = min(max(math.log(value), -LOG_BOUND), LOG_BOUND)
    level = density(now) + math.log1p(-uniform(rng))
    left = now - uniform(rng)
    right = left + 1
    while density(left) > level:
        left -= 1
    while density(right) > level:
        right += 1
    while True:
        proposal = left + uniform(rng) * (right - left)
        if density(proposal) >= level:
            return math.exp(proposal)
        if proposal < now:
            left = proposal
        else:
            right = proposal
