"""How far an average lies from its reference, and how surprising that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bentcoin.comparisons.judging.diagnostics import ess_of_mean
from bentcoin.comparisons.judging.expectations import Expectation
from bentcoin.comparisons.judging.tally import Series

SIGHTINGS = 5  # a tail that a run of the needed length meets fewer times than this is too rare to judge


def needed_ess(tolerance: float) -> float:
    """The effective sample size at which a correct sampler passes: room for 3 MCSE and an error of 4.5."""
    return max((7.5 / tolerance) ** 2, 2_000)  # with fewer, R-hat would often exceed its limit


def tail_probability(error: float, variance: float, reach: float, draws: float) -> float:
    """A two-sided bound on the chance that a mean of independent draws is off by `error`.

    This is Bennett's inequality, where no draw exceeds the mean by more than `reach` in the error's
    direction. It is near the normal tail for mild quantities and near the Poisson tail for rare
    events, so skew cannot make it too small.
    """
    if error == 0:
        return 1.0
    if variance == 0:
        return 0.0
    u = reach * abs(error) / variance
    shrink = 2 * ((1 + u) * math.log1p(u) - u) / u / u if u > 1e-4 else 1.0
    return min(1.0, 2 * math.exp(-draws * error**2 / (2 * variance) * shrink))


@dataclass(frozen=True)
class Discrepancy:
    """The chains' average of one series, beside what is expected of it. Both share one origin."""

    expected: Expectation
    mean: float
    variance: float
    low: float
    high: float
    ess: float

    @classmethod
    def of(
        cls, expected: Expectation, chains: Sequence[Series], row: int, draws: int, origin: float = 0
    ) -> "Discrepancy":
        """Pool one row of each chain's series, which was measured from `origin`."""
        means, blocks = np.array([c.mean[row] for c in chains]), np.array([c.blocks[row] for c in chains])
        with np.errstate(all="ignore"):
            variance = float(np.mean([c.variance[row] for c in chains]) + means.var())
            ess = float(np.minimum(ess_of_mean(blocks) * variance / blocks.var(), draws * len(chains)))
        low, high = min(c.low[row] for c in chains), max(c.high[row] for c in chains)
        mean = float(origin + means.mean())
        return cls(expected, mean, variance, float(origin + low), float(origin + high), ess)

    @property
    def error(self) -> float:
        """The average less its expectation."""
        return self.mean - self.expected.mean

    @property
    def sd(self) -> float:
        """The reference's standard deviation. The chains' own spread is not trusted."""
        return math.sqrt(max(self.expected.variance, 0))

    @property
    def relative_error(self) -> float:
        """The error in standard deviations."""
        return self.error / self.sd if self.sd else np.nan

    @property
    def relative_mcse(self) -> float:
        """The error's Monte Carlo standard error in standard deviations, the reference's own included."""
        return math.sqrt(1 / self.ess + 1 / self.expected.draws)

    @property
    def bound(self) -> float:
        """|error| + 3 MCSE, in standard deviations."""
        return abs(self.relative_error) + 3 * self.relative_mcse

    def is_rare(self, tolerance: float) -> bool:
        """Whether the variance lies in a tail that a run long enough for `tolerance` would seldom meet."""
        return self.expected.kurtosis * SIGHTINGS > needed_ess(tolerance)

    def rare_error(self, tolerance: float) -> float:
        """The error in SDs of the same tail made just common enough to judge: a cap on surplus sightings."""
        expected = self.expected
        low, high = min(self.low, expected.low), max(self.high, expected.high)
        reach = max(high - expected.mean, expected.mean - low)
        scale = max(self.sd, reach * math.sqrt(SIGHTINGS / needed_ess(tolerance)))
        return abs(self.error) / scale if scale else 0.0

    def p_value(self, most_ess: float = np.inf) -> float:
        """How often a correct sampler would be this far off, crediting an ESS of at most `most_ess`."""
        expected, ess = self.expected, min(self.ess, most_ess)
        if not (ess > 0 and np.isfinite([self.mean, self.variance]).all()):
            return 1.0
        # A variance that came from draws may have missed a tail that the chains met, so pool the two.
        share = ess / (ess + expected.sample)
        pooled = (1 - share) * expected.variance + share * (self.variance + self.error**2)
        variance = max(expected.variance, pooled)
        edge = max(self.high, expected.high) if self.error > 0 else min(self.low, expected.low)
        draws = 1 / (1 / ess + 1 / expected.draws)
        return tail_probability(self.error, variance, abs(edge - expected.mean), draws)
