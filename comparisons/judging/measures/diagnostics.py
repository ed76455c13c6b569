"""ArviZ's diagnostics on arrays of chains × draws. Each is NaN where the draws cannot support it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from bentcoin.comparisons.judging.measures.tally import Tally
from bentcoin.comparisons.judging.measures.values import BATCH_NUMBERS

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


def ess_of_mean(values: np.ndarray) -> Any:
    """The effective sample size for the mean, of each of any number of arrays of chains × draws.

    This is ArviZ's estimate, Geyer's initial monotone sequence on split chains, for thousands of series at
    once. ArviZ takes them one by one.
    """
    half = values.shape[-1] // 2
    if 2 * half < FEWEST_DIAGNOSED:
        return np.full(values.shape[:-2], np.nan)[()]
    with np.errstate(all="ignore"):
        chains = np.concatenate([values[..., :half], values[..., -half:]], axis=-2, dtype=float)
        span = np.ptp(chains, axis=(-2, -1), keepdims=True)
        means = chains.mean(axis=-1, keepdims=True)
        length = next_fast_len(2 * half, real=True)
        spectrum = rfft(((chains - means) / span).astype(np.float32), length)
        power = (np.square(spectrum.real) + np.square(spectrum.imag)).mean(axis=-2, dtype=float)
        covariance = irfft(power, length)[..., : half - half % 2] / half
        variance = covariance[..., :1] + (means / span).var(axis=-2, ddof=1)
        correlation = 1 - (covariance[..., :1] * half / (half - 1) - covariance) / variance
        correlation[..., 0] = 1
        pairs = np.minimum.accumulate(correlation[..., ::2] + correlation[..., 1::2], axis=-1)
        total = chains.shape[-2] * half
        time = np.maximum(2 * np.maximum(pairs, 0).sum(axis=-1) - 1, 1 / np.log10(total))
    return total / time


def effective_sizes(chains: Sequence[Tally]) -> np.ndarray:
    """As rows × series, the ESS of each series that the tallies hold block means of."""
    blocks = np.stack([chain.blocks for chain in chains], axis=2)
    with np.errstate(all="ignore"):
        mean, square, fourth = np.mean([chain.moments for chain in chains], axis=0)
        shares = blocks[:, 2:].mean(axis=(2, 3))
        variance = np.column_stack([square - mean**2, fourth - square**2, shares * (1 - shares)])
        parts = np.array_split(blocks, blocks.size // BATCH_NUMBERS + 1)
        sizes = np.concatenate([ess_of_mean(part) / part.var(axis=(2, 3)) for part in parts])
        # A series that moves only by rounding, or by a lost last block, has no ESS.
        sizes = np.where(
            variance > 1e-9 * np.column_stack([square, fourth, shares]), sizes * variance, np.nan
        )
    return np.minimum(sizes, sum(chain.draws for chain in chains))


def rank_counts(values: np.ndarray) -> list[list[int]]:
    """For each of the first chains, a histogram of its draws' pooled ranks, with ties broken at random."""
    values = values[:RANKED_CHAINS]
    shuffled = np.random.default_rng(0).permutation(values.size)
    bins = np.empty(values.size, np.intp)
    bins[shuffled[np.argsort(values.ravel()[shuffled])]] = np.arange(values.size) * RANK_BINS // values.size
    return [np.bincount(chain, minlength=RANK_BINS).tolist() for chain in bins.reshape(values.shape)]
