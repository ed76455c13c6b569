"""The chains' tests, sorted into those that bound an error, those that only may, and those left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from bentcoin.comparisons.judging import excuses
from bentcoin.comparisons.judging.measures.dependence import Tie
from bentcoin.comparisons.judging.measures.diagnostics import LEAST_ESS, health
from bentcoin.comparisons.judging.measures.discrepancy import MEAN, Discrepancies
from bentcoin.comparisons.judging.measures.expectations import Expected
from bentcoin.comparisons.judging.measures.tally import Tally
from bentcoin.models import InputError

EXPECTED_SIGHTINGS = 30  # of other values, before a row is expected to move at all
DOUBT = 0.02  # the level at which a test with no bound within the tolerance blocks a pass
TIES_SHARE = 0.2  # of the level
RELABELLED = 0.97  # the one-sidedness from which the labels are taken to be fixed


@dataclass(frozen=True)
class Rules:
    """What a judgement is held to. `level` is its share of the false-alarm rate.

    The draws' `order` is known if we ran the sampler, claimed if a file numbers its chains, and unknown if
    it does not. Independent draws need no diagnostics. With `modes`, a part of the posterior that is never
    reached is no failure. With `rivals`, a failure is tried against other priors.
    """

    tolerance: float
    level: float
    order: Literal["independent", "known", "claimed", "unknown"] = "known"
    modes: bool = True
    rivals: bool = True

    def __post_init__(self) -> None:
        if not 0.001 <= self.tolerance <= 0.5:
            raise InputError(f"tolerance must lie between 0.001 and 0.5 posterior SDs, not {self.tolerance}.")


class Examination:
    """Masks of rows, and of tests × rows.

    The `binding` tests must be within the tolerance for a pass. The `loose` ones are not, but have tails too
    heavy to be; they block a pass only if `doubtful`. The labels' frequencies can fail, and bound nothing.
    """

    def __init__(self, expected: Expected, chains: Sequence[Tally], rules: Rules) -> None:
        self.rules, self.rows, self.independent = rules, expected.panel.rows, rules.order == "independent"
        self.tests = tests = Discrepancies(expected, chains, rules.tolerance, self.independent)
        self.order_is_hidden = rules.order == "unknown" and not excuses.shows_order(tests)
        self.health = cache(lambda row: health(tests.chain_values(row)))

        self.labelled = np.array([row.labelled for row in self.rows])
        self.sidedness = excuses.one_sidedness(tests, self.labelled)
        self.switches = self.sidedness < RELABELLED
        # Rounding takes a small probability to zero, and its log to minus infinity.
        infinite = ~np.isfinite(tests.mean) & ~np.isnan(tests.total.high) & bool(expected.digits)
        self.lost = infinite | ~np.isfinite(expected.square + expected.rounding.square)
        self.judged = ~self.lost & (~self.labelled | self.switches)
        self.applies = tests.applies & self.judged
        self.level = (1 - TIES_SHARE) * rules.level / max(1, self.applies.sum())
        self.p, self.most_ess = np.where(self.applies, tests.p_values(), 1.0), np.inf

        self.binding = self.applies & ~tests.heavy & ~self.labelled
        self.loose = self.applies & ~self.binding & ~self.labelled & ~(tests.bound <= rules.tolerance)
        self.doubtful = self.loose.any(axis=0) & (self.p.min(axis=0) < DOUBT / max(1, self.loose.sum()))
        self.bounds = np.where(self.applies & ~self.loose & ~self.labelled, tests.bound, 0.0)
        with np.errstate(divide="ignore"):
            self.ess = float(
                np.minimum(np.max(tests.noise[self.binding], initial=0) ** -2.0, tests.total.draws)
            )

        self.moves = tests.total.low < tests.total.high
        minority = (np.minimum(expected.below, 1 - expected.below) - 2 * expected.rounding.below).max(axis=1)
        self.minority = np.where(self.judged & ~self.labelled & ~tests.constant, np.maximum(minority, 0), 0)
        self.stuck = np.array([self._stuck(chain) for chain in chains])

    def _stuck(self, chain: Tally) -> np.ndarray:
        """The rows that keep one value, where the posterior often has others."""
        expected, hair = self.tests.expected, self.tests.expected.ruler.hair
        stuck = (chain.high - chain.low <= hair) & self.applies[MEAN] & ~self.labelled & ~self.tests.coarse
        same = np.abs(expected.sample.kept[stuck] - chain.low[stuck, None]) <= hair[stuck, None]
        others = 1 - same.mean(axis=1) - 2 * expected.rounding.below[stuck].max(axis=1)
        stuck[stuck] = (others * chain.draws > EXPECTED_SIGHTINGS) & (not self.independent)
        return stuck

    def stuck_chains(self) -> list[int]:
        """The chains, numbered from 1, in which something that should move never does."""
        return (np.flatnonzero(self.stuck.any(axis=1)) + 1).tolist()

    def complaint(self, row: int) -> str:
        """What is unhealthy about a row. Families' members are too many to rank, so only their ESS counts."""
        if self.independent or not self.binding[MEAN, row] or self.tests.coarse[row]:
            return ""
        if self.rows[row].family is None and self.health(row).complaint:
            return self.health(row).complaint
        ess = self.tests.ess[row, MEAN]
        return f"an ESS of {ess:.0f}, below {LEAST_ESS}" if ess < LEAST_ESS else ""

    def credit(self, most_ess: float) -> None:
        """From now on, take the chains for at most so many independent draws."""
        self.most_ess = min(self.most_ess, most_ess)
        self.p = np.where(self.applies, self.tests.p_values(self.most_ess), 1.0)

    @property
    def failed(self) -> np.ndarray:
        """The tests that are off by more than Monte Carlo error."""
        return self.p < self.level

    @property
    def wrong_ties(self) -> list[Tie]:
        """The pairs of rows whose dependence is."""
        return self.tests.wrong_ties(TIES_SHARE * self.rules.level, self.most_ess)

    @property
    def is_off(self) -> bool:
        """Whether anything is."""
        return bool(self.failed.any() or self.wrong_ties)

    def names(self, rows: np.ndarray) -> list[str]:
        """The names of the rows that a mask picks."""
        return [self.rows[row].name for row in np.flatnonzero(rows)]
