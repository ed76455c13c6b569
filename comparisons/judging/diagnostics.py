"""ArviZ's diagnostics on arrays of chains × draws. Each is NaN where the draws cannot support it."""

from dataclasses import dataclass

import numpy as np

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


def rank_counts(values: np.ndarray) -> list[list[int]]:
    """For each of the first chains, a histogram of its draws' pooled ranks, with ties broken at random."""
    values = values[:RANKED_CHAINS]
    shuffled = np.random.default_rng(0).permutation(values.size)
    bins = np.empty(values.size, np.intp)
    bins[shuffled[np.argsort(values.ravel()[shuffled])]] = np.arange(values.size) * RANK_BINS // values.size
    return [np.bincount(chain, minlength=RANK_BINS).tolist() for chain in bins.reshape(values.shape)]
