"""How far each row's mean, spread and percentiles lie from the reference, and how surprising that is."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import rel_entr

from bentcoin.comparisons.judging.measures.dependence import Tie, score_scale, worst_ties
from bentcoin.comparisons.judging.measures.diagnostics import effective_sizes
from bentcoin.comparisons.judging.measures.expectations import Expected
from bentcoin.comparisons.judging.measures.tally import MARKED, Tally

MEAN, SPREAD, SHAPE = range(3)
SIGHTINGS = 5  # a tail that a run of the needed length meets fewer times than this is too rare to judge
HEAVY = 5  # past this kurtosis an SD is harder to measure than a mean
TAIL = 0.025  # one long visit can crowd a thinner tail, so there only a shortage counts
STARVED = 0.1  # of the draws that a tail should hold
ROUNDING = 1e-4  # what a constant may be off by


def needed_ess(tolerance: float) -> float:
    """The effective sample size at which a correct sampler passes: room for 3 MCSE and an error of 4.5."""
    return max((7.5 / tolerance) ** 2, 2_000)  # with fewer, R-hat would often exceed its limit


def tail_probability(error: Any, variance: Any, reach: Any, draws: Any) -> Any:
    """A two-sided bound on the chance that a mean of independent draws is off by `error`.

    This is Bennett's inequality, where no draw exceeds the mean by more than `reach` in the error's
    direction. It is near the normal tail for mild quantities and near the Poisson tail for rare
    events, so skew cannot make it too small.
    """
    with np.errstate(all="ignore"):
        u = reach * np.abs(error) / variance
        shrink = np.where(u > 1e-4, 2 * ((1 + u) * np.log1p(u) - u) / u / u, 1.0)
        bound = np.minimum(1.0, 2 * np.exp(-draws * np.square(error) / variance / 2 * shrink))
    return np.where(error == 0, 1.0, np.where(variance == 0, 0.0, bound))


def shares_probability(seen: np.ndarray, draws: Any, expected: np.ndarray, others: Any) -> np.ndarray:
    """Chernoff's two-sided bound on the chance that two samples' shares of an event differ so much."""
    both = (draws * seen + others * expected) / (draws + others)

    def divergence(share: np.ndarray) -> np.ndarray:
        return rel_entr(share, both) + rel_entr(1 - share, np.maximum(1 - both, 1e-300))

    return np.minimum(1.0, 2 * np.exp(-draws * divergence(seen) - others * divergence(expected)))


def _beyond(error: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """What is left of an error once rounding has had twice its measured effect."""
    return np.sign(error) * np.maximum(np.abs(error) - 2 * rounding, 0)


class Discrepancies:
    """The chains beside the reference. Arrays of tests × rows are indexed by MEAN, SPREAD and SHAPE.

    `error`, `noise` (one MCSE) and `bound` are in posterior SDs of the row: an SD that is 6% too large is
    off by 0.06. A percentile's error is in the SD of a fair coin, 0.5, so 0.06 is three percentage points.
    `heavy` marks the tests that a run of the needed length cannot be expected to bring within the tolerance.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, expected: Expected, chains: Sequence[Tally], tolerance: float, independent: bool
    ) -> None:
        self.chains, self.tolerance, self.total = chains, tolerance, Tally.joined(chains)
        self.mean, self.square, self.fourth = self.total.moments
        self.sd = np.sqrt(np.maximum(self.square - self.mean**2, 0))
        self.below = self.total.below / self.total.draws
        every = np.full((len(self.mean), 2 + MARKED.size), float(self.total.draws))
        self.own_ess = every if independent else effective_sizes(chains)
        self.against(expected)

    @np.errstate(all="ignore")
    def against(self, expected: Expected) -> Self:
        """Measure the errors from this reference, which must be on the chains' ruler."""
        self.expected, total, tolerance = expected, self.total, self.tolerance
        self.right_sd = np.sqrt(expected.variance)
        # Sums of squares lose digits where the reference lies off the ruler's centre.
        least = 1e-13 + 1e-11 * np.abs(expected.ruler.centre) + 1e-6 * np.abs(expected.mean)
        self.constant = self.right_sd <= least
        self.rare = self.constant | ~(expected.kurtosis * SIGHTINGS <= needed_ess(tolerance))
        self.coarse = ~(expected.rounding.typical <= tolerance / 2 * self.right_sd) & ~self.constant
        _, square, fourth = expected.sample.moments
        self._square_variance = np.maximum(fourth - square**2, 0)
        self.ess = self._filled_ess()

        slack = ROUNDING * np.maximum(1, np.abs(expected.ruler.centre)) + 2 * expected.rounding.typical
        held = self.constant & (np.maximum(total.high - expected.mean, expected.mean - total.low) <= slack)
        sample = expected.sample
        two_valued = ((sample.kept == sample.low[:, None]) | (sample.kept == sample.high[:, None])).all(
            axis=1
        )
        event = (two_valued & (sample.low < sample.high)) | [row.event for row in expected.panel.rows]
        self.event = event
        self.applies = np.array([~held, ~self.constant & ~event, ~self.constant])
        self.heavy = np.array([self.rare, self.rare | (expected.kurtosis > HEAVY), self.rare & self.coarse])
        self.error, self.noise, self.bound = np.stack(
            [self._means(), self._spreads(), self._shapes()], axis=1
        )
        return self

    def chain_values(self, row: int) -> np.ndarray:
        """One row's kept values, as chains × draws."""
        return self.total.kept[row].reshape(len(self.chains), -1) + self.expected.ruler.centre[row]

    def _filled_ess(self) -> np.ndarray:
        """A series that never moves has no ESS of its own, and is given the lowest of any mean."""
        unlabelled = [not row.labelled for row in self.expected.panel.rows]
        lowest = np.fmin.reduce(self.own_ess[unlabelled & ~self.rare, MEAN], initial=np.nan)
        of_row = np.fmin.reduce(self.own_ess, axis=1)
        of_row[np.isnan(of_row)] = lowest
        return np.where(np.isnan(self.own_ess), of_row[:, None], self.own_ess)

    def _means(self) -> np.ndarray:
        error, ess = (self.mean - self.expected.mean) / self.right_sd, self.ess[:, MEAN]
        return np.array([error, ess**-0.5, np.abs(error) + 3 * np.sqrt(1 / ess + 1 / self.expected.draws)])

    def _spreads(self) -> np.ndarray:
        ratio, ess = self.sd / self.right_sd, self.ess[:, SPREAD]
        unit = np.where(self.rare, np.inf, np.sqrt(self._square_variance) / self.expected.variance)
        margin = 3 * unit * np.sqrt(1 / ess + 1 / self.expected.draws)
        bound = np.maximum(np.sqrt(ratio**2 + margin) - 1, 1 - np.sqrt(np.maximum(ratio**2 - margin, 0)))
        return np.array([ratio - 1, unit / 2 / np.sqrt(ess), bound])

    def _shapes(self) -> np.ndarray:
        right = self.expected.below
        # Rounding by a sliver of an SD can carry many draws past a cut, where a sparse prior piles them up.
        error = _beyond(self.below - right, self.expected.rounding.below * ~self.coarse[:, None])
        ess = np.take_along_axis(self.ess[:, 2:], np.digitize(right, (0.2, 0.8)), axis=1)
        variance = right * (1 - right)
        bound = np.abs(error) + 3 * np.sqrt(variance * (1 / ess + 1 / self.expected.size[:, None]))
        self.worst_cut = np.abs(error).argmax(axis=1)
        worst = np.take_along_axis(error, self.worst_cut[:, None], axis=1)[:, 0]
        return 2 * np.array([worst, np.sqrt(variance / ess).max(axis=1), bound.max(axis=1)])

    @np.errstate(all="ignore")
    def p_values(self, most_ess: float = np.inf, tails: bool = True) -> np.ndarray:
        """How often a correct sampler would be so far off, crediting an ESS of at most `most_ess`."""
        expected, ess = self.expected, np.minimum(self.ess, most_ess)
        low, high = (
            np.minimum(self.total.low, expected.sample.low),
            np.maximum(self.total.high, expected.sample.high),
        )

        def of_average(
            kind: int, error: np.ndarray, variance: Any, seen: Any, sample: Any, ends: Any
        ) -> np.ndarray:
            # A variance that came from draws may have missed a tail that the chains met, so pool the two.
            share = ess[:, kind] / (ess[:, kind] + sample)
            variance = np.maximum(variance, (1 - share) * variance + share * (seen + error**2))
            draws = 1 / (1 / ess[:, kind] + 1 / expected.draws)
            return tail_probability(error, variance, np.abs(np.where(error > 0, ends[1], ends[0])), draws)

        error = _beyond(self.mean - expected.mean, expected.rounding.mean)
        ends = low - expected.mean, high - expected.mean
        mean = of_average(MEAN, error, expected.variance, self.sd**2, expected.draws, ends)
        mean[[row.ruled_out for row in expected.panel.rows]] = 0.0
        error = _beyond(self.square - expected.square, expected.rounding.square)
        ends = expected.square, np.maximum(low**2, high**2) - expected.square
        seen = self.fourth - self.square**2
        spread = of_average(SPREAD, error, self._square_variance, seen, expected.size, ends)
        found = np.array(
            [mean, np.where(self.rare, 1.0, spread), self._shape_p_values(ess.min(axis=1), tails)]
        )
        return np.where(self.applies, np.nan_to_num(found, nan=1.0), 1.0)

    @cached_property
    def _ties(self) -> tuple[list[Tie], int]:
        expected, scale = self.expected, score_scale(self.expected.ruler, self.right_sd)
        single = [not (row.combined or row.labelled) for row in expected.panel.rows]
        fine = (expected.rounding.typical < 0.02 * scale[1]) & np.isfinite(self.square + self.ess.min(axis=1))
        rows = np.flatnonzero(single & fine & ~self.constant & (self.total.low < self.total.high))
        if rows.size < 2:
            return [], 0
        chains = self.total.kept.reshape(len(single), len(self.chains), -1)
        return worst_ties(rows, chains, expected.sample.kept, scale, self.ess.min(axis=1), expected.size)

    def wrong_ties(self, level: float, most_ess: float = np.inf) -> list[Tie]:
        """The pairs of rows whose dependence is off, at this level for all pairs together."""

        def chance(tie: Tie) -> float:
            draws = 1 / (1 / min(tie.ess, most_ess) + 1 / tie.others)
            return float(tail_probability(tie.seen - tie.right, tie.variance, tie.reach, draws))

        ties, pairs = self._ties
        return [tie for tie in ties if chance(tie) * pairs < level]

    def _shape_p_values(self, ess: np.ndarray, tails: bool) -> np.ndarray:
        right = self.expected.below
        seen = right + _beyond(self.below - right, self.expected.rounding.below)
        starved = (seen <= STARVED * right) | (1 - seen <= STARVED * (1 - right))
        tested = (np.minimum(right, 1 - right) >= TAIL) | (starved & tails)
        chances = shares_probability(seen, ess[:, None], right, self.expected.size[:, None])
        cuts = 1 + np.count_nonzero(np.diff(right), axis=1)
        return np.minimum(1.0, cuts * np.where(tested, chances, 1.0).min(axis=1))
