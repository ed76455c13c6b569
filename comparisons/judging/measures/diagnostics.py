"""ArviZ's diagnostics on arrays of chains × draws. Each is NaN where the draws cannot support it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bentcoin.comparisons.judging.measures.tally import Ruler, Tally

LARGEST_RHAT = 1.01
LEAST_ESS = 400
FEWEST_DIAGNOSED = 8  # draws per chain
GRAIN = 2.0**-36  # of a value's size: smaller differences are rounding, not movement
RANK_BINS = 20
RANKED_CHAINS = 8


@dataclass(frozen=True)
class Health:
    """Rank-normalised split R-hat, and bulk and tail effective sample sizes."""

    rhat: float
    ess_bulk: float
    ess_tail: float

    @property
    def complaint(self) -> str:
        """What is wrong, or nothing. NaN is never healthy."""
        if np.isnan([self.rhat, self.ess_bulk, self.ess_tail]).any():
            return "no R-hat or ESS, since its draws are constant or not finite"
        if self.rhat > LARGEST_RHAT:
            return f"an R-hat of {self.rhat:.3f}, above {LARGEST_RHAT}"
        least = min(self.ess_bulk, self.ess_tail)
        return f"an ESS of {least:.0f}, below {LEAST_ESS}" if least < LEAST_ESS else ""


def is_still(values: np.ndarray) -> np.ndarray:
    """For each chain, whether it moves by no more than rounding."""
    return np.ptp(values, axis=1) <= GRAIN * np.abs(values).max(axis=1)


def _standardised(values: np.ndarray) -> np.ndarray | None:
    """ArviZ gives a constant chain full ESS, and takes any range under 1e-15 for constant."""
    if values.shape[1] < FEWEST_DIAGNOSED or not np.isfinite(values).all() or not np.ptp(values) > 0:
        return None
    if len(values) == 1:  # R-hat needs two chains, so compare the halves of the only one
        values = values[:, values.shape[1] % 2 :].reshape(2, -1)
    return (values - values.mean()) / np.ptp(values)


def health(values: np.ndarray) -> Health:
    """The diagnostics of one quantity."""
    from arviz_stats.base import array_stats

    with np.errstate(all="ignore"):
        # Ranks would tell apart values that differ only by the order of a sum, and so by the topics' labels.
        mantissa, exponent = np.frexp(values)
        coarse = np.ldexp((mantissa / GRAIN).round(), exponent)
        scaled = None if is_still(values).all() else _standardised(coarse)
        if scaled is None:
            return Health(np.nan, np.nan, np.nan)
        bulk = array_stats.ess(scaled, method="bulk")
        tail = array_stats.ess(scaled, method="tail", prob=(0.05, 0.95))
        return Health(float(array_stats.rhat(scaled)), float(bulk), float(tail))


def ess_of_mean(values: np.ndarray) -> float:
    """The effective sample size for the mean."""
    from arviz_stats.base import array_stats

    scaled = _standardised(values)
    return np.nan if scaled is None else float(array_stats.ess(scaled, method="mean"))


def effective_sizes(chains: Sequence[Tally], ruler: Ruler) -> np.ndarray:
    """As rows × series, the ESS of each series that the tallies hold block means of."""
    blocks, draws = np.stack([chain.blocks for chain in chains], axis=2), sum(chain.draws for chain in chains)
    with np.errstate(all="ignore"):
        mean, square, fourth = np.mean([chain.moments for chain in chains], axis=0)
        shares = blocks[:, 2:].mean(axis=(2, 3))
        variance = np.column_stack([square - mean**2, fourth - square**2, shares * (1 - shares)])
        sizes = np.full(variance.shape, np.nan)
        for row, marks in enumerate(ruler.marks):
            two_valued = (
                marks[0] == marks[-1]
                and np.isin(chains[0].kept[row], (chains[0].low[row], chains[0].high[row])).all()
            )
            for series in range(1 if two_valued else blocks.shape[1]):
                sizes[row, series] = ess_of_mean(blocks[row, series])
        # A series that moves only by rounding, or by a lost last block, has no ESS.
        return np.minimum(np.where(variance > 0, sizes * variance / blocks.var(axis=(2, 3)), np.nan), draws)


def rank_counts(values: np.ndarray) -> list[list[int]]:
    """For each of the first chains, a histogram of its draws' pooled ranks, with ties broken at random."""
    values = values[:RANKED_CHAINS]
    shuffled = np.random.default_rng(0).permutation(values.size)
    bins = np.empty(values.size, np.intp)
    bins[shuffled[np.argsort(values.ravel()[shuffled])]] = np.arange(values.size) * RANK_BINS // values.size
    return [np.bincount(chain, minlength=RANK_BINS).tolist() for chain in bins.reshape(values.shape)]
