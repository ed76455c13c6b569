"""The verdict on a set of chains: pass, fail or inconclusive. docs/verdicts.md gives the reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from bentcoin.comparisons.judging import excuses, findings
from bentcoin.comparisons.judging.diagnostics import LEAST_ESS, Health, health
from bentcoin.comparisons.judging.discrepancy import MEAN, SHAPE, SPREAD, Discrepancies, needed_ess
from bentcoin.comparisons.judging.expectations import Expected
from bentcoin.comparisons.judging.rivals import likely_cause
from bentcoin.comparisons.judging.tally import Tally
from bentcoin.comparisons.verdicts import Cause, Finding, Judgement, Status
from bentcoin.models import InputError

EXPECTED_SIGHTINGS = 30  # of the less likely side of a cut, before a row is expected to move at all
DOUBT = 0.02  # the level at which a test with no bound within the tolerance blocks a pass
MOST_MEMBERS = 8  # of families, that are shown singly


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


class Hearing:
    """The chains' tests, sorted into those that bound an error, those that only may, and those left out."""

    def __init__(self, expected: Expected, chains: Sequence[Tally], rules: Rules) -> None:
        self.rules, self.rows, self.independent = rules, expected.panel.rows, rules.order == "independent"
        self.tests = tests = Discrepancies(expected, chains, rules.tolerance, self.independent)
        self.labelled = np.array([bool(row.family and row.family.labelled) for row in self.rows])
        self.switches, p = excuses.switches_labels(tests, self.labelled), tests.p_values()
        if self.switches and rules.modes and (p[:, self.labelled] < rules.level).any():
            self.switches = not excuses.hides_modes(tests, of_labels=True)
        # Rounding takes a small probability to zero, and its log to minus infinity.
        infinite = ~np.isfinite(tests.mean) & ~np.isnan(tests.total.high) & bool(expected.digits)
        self.lost = infinite | ~np.isfinite(expected.square + expected.rounding.square)
        self.judged = ~self.lost & (~self.labelled | self.switches)
        self.applies = tests.applies & self.judged
        self.binding = self.applies & ~tests.heavy & ~self.labelled
        self.level = rules.level / max(1, self.applies.sum())
        self.p = np.where(self.applies, p, 1.0)
        self.order_is_hidden = rules.order == "unknown" and not excuses.shows_order(tests)
        self.health = cache(self._health)

        self.loose = self.applies & ~self.binding & ~(tests.bound <= rules.tolerance)
        self.doubtful = self.loose.any(axis=0) & (self.p.min(axis=0) < DOUBT / max(1, self.loose.sum()))
        self.bounds = np.where(self.applies & ~self.loose & ~self.labelled, tests.bound, 0.0)
        with np.errstate(divide="ignore"):
            noise = np.max(tests.noise[self.binding], initial=0)
            self.ess = float(np.minimum(noise**-2.0, tests.total.draws))

        right = expected.below
        minority = (np.minimum(right, 1 - right) - 2 * expected.rounding.below).max(axis=1)
        self.minority = np.where(self.judged & ~self.labelled & ~tests.constant, np.maximum(minority, 0), 0)
        self.stuck = np.array([self._stuck(chain) for chain in chains])

    def _stuck(self, chain: Tally) -> np.ndarray:
        """The rows that keep one value, where the posterior often has others."""
        tests, expected = self.tests, self.tests.expected
        stuck = (
            (chain.high - chain.low <= expected.ruler.hair)
            & self.applies[MEAN]
            & ~self.labelled
            & ~tests.coarse
        )
        same = (
            np.abs(expected.sample.kept[stuck] - chain.low[stuck, None]) <= expected.ruler.hair[stuck, None]
        )
        others = 1 - same.mean(axis=1) - 2 * expected.rounding.below[stuck].max(axis=1)
        stuck[stuck] = (others * chain.draws > EXPECTED_SIGHTINGS) & (not self.independent)
        return stuck

    def _health(self, row: int) -> Health:
        return health(findings.chain_values(self.tests, row))

    def complaint(self, row: int) -> str:
        """What is unhealthy about a row. Families' members are too many to rank, so only their ESS counts."""
        if self.independent or not self.binding[MEAN, row] or self.tests.coarse[row]:
            return ""
        if self.rows[row].family is None and self.health(row).complaint:
            return self.health(row).complaint
        ess = self.tests.ess[row, MEAN]
        return f"an ESS of {ess:.0f}, below {LEAST_ESS}" if ess < LEAST_ESS else ""

    def illness(self, divergences: int) -> tuple[Cause, str] | None:
        """Why the draws can neither pass nor fail."""
        tests, total = self.tests, self.tests.total
        if names := self.names(np.isnan(total.high) & self.judged):
            return "nan", f"“{names[0]}” is not a number (NaN) in some draws."
        if names := self.names(~np.isfinite(tests.mean) & self.judged):
            return "infinite", f"“{names[0]}” is infinite in some draws."
        if stuck := self.stuck_chains():
            chains = (
                f"Chain {stuck[0]} is" if len(stuck) == 1 else f"Chains {', '.join(map(str, stuck[:8]))} are"
            )
            names = self.names(self.stuck.any(axis=0))
            return (
                "stuck",
                f"{chains} stuck: {findings.listed(names, 1)} never change{'s' * (len(names) == 1)}.",
            )
        if total.draws < LEAST_ESS and not self.independent:
            return "short", f"{total.draws} draws are too few for a verdict."
        moving = self.judged & ~tests.rare & (total.low < total.high)
        seen: dict[bytes, int] = {}
        for index, chain in enumerate(tests.chains if moving.any() else ()):
            if (twin := seen.setdefault(chain.kept[moving].tobytes(), index)) != index:
                return "twins", f"Chains {twin + 1} and {index + 1} are identical."
        if divergences:
            return "divergences", f"{divergences:,} draws diverged."
        if sick := [row for row in range(len(self.rows)) if self.complaint(row)]:
            return "unhealthy", (
                f"The diagnostics of {len(sick):,} of {self.judged.sum():,} quantities are unhealthy: "
                f"“{self.rows[sick[0]].name}” has {self.complaint(sick[0])}."
            )
        return None

    def excuse(self) -> tuple[Cause, str] | None:
        """Why a correct sampler could be as far off as the draws are. It may raise the p-values."""
        tests, most_ess = self.tests, np.inf
        if self.order_is_hidden or (
            self.rules.order in ("unknown", "claimed") and excuses.repeats_apart(tests)
        ):
            most_ess = tests.total.draws / excuses.SLOWEST
            if self._explained_by(most_ess):
                hidden = (
                    "is unknown" if self.order_is_hidden else "seems shuffled, since values recur far apart"
                )
                return "order", (
                    f"The draws are further off than independent ones would be, but their order {hidden}, "
                    "and autocorrelation could explain it."
                )
        if not self.rules.modes or self.independent:
            return None
        either = "A wrong sampler does that, but so does a right one that crosses modes slowly."
        if excuses.hides_modes(tests) and self._explained_by(most_ess := min(most_ess, excuses.HIDDEN_ESS)):
            return (
                "unreached",
                f"The draws are off by as much as missing a mode of `z` could make them. {either}",
            )
        if share := excuses.unreached_share(tests, self.judged, self.level, most_ess):
            return "unreached", (
                f"The chains seldom or never reach about {100 * share:.2g}% of the posterior, and look right "
                f"on the rest. {either}"
            )
        return None

    def _explained_by(self, most_ess: float) -> bool:
        self.p = np.where(self.applies, self.tests.p_values(most_ess), 1.0)
        return not (self.p < self.level).any()

    def shortfall(self) -> tuple[Cause, str] | None:
        """Why healthy draws with no fault still do not pass."""
        tests, tolerance = self.tests, self.rules.tolerance
        moves = tests.total.low < tests.total.high
        if coarse := self.names(self.binding.any(axis=0) & tests.coarse):
            return (
                "digits",
                f"The values were saved with too few digits to judge {findings.listed(coarse, 1)}.",
            )
        if not (moves & (self.minority * tests.total.draws > EXPECTED_SIGHTINGS)).any():
            return (
                "nothing",
                "Nothing was compared: all that these draws show is constant, or very nearly, under "
                "the model.",
            )
        if self.order_is_hidden and excuses.repeats_apart(tests):
            return "order", "Values recur far apart, so the draws are autocorrelated and their order is lost."
        if not self.bounds.max() <= tolerance:
            return "short", (
                f"No fault was found, but an error of {self.bounds.max():.2g} posterior SD could have gone "
                f"unseen; the tolerance is {tolerance:g}."
            )
        if doubtful := np.flatnonzero(self.doubtful).tolist():
            fault = findings.describe(tests, int(self.p[:, doubtful[0]].argmin()), doubtful[0])
            return "doubt", f"{fault}. That is too much to pass, but chance could still explain it."
        return None

    def names(self, rows: np.ndarray) -> list[str]:
        """The names of the rows that a mask picks."""
        return [self.rows[row].name for row in np.flatnonzero(rows)]

    def stuck_chains(self) -> list[int]:
        """The chains, numbered from 1, in which something that should move never does."""
        return (np.flatnonzero(self.stuck.any(axis=1)) + 1).tolist()

    def longer(self, cause: Cause) -> float:
        """How many times as long a run should be to reach a verdict. It is infinite if none would."""
        total, enough = self.tests.total.draws, 1.3 * needed_ess(self.rules.tolerance)
        if cause == "nothing":
            with np.errstate(divide="ignore"):
                return float(max(2.0, 4 * EXPECTED_SIGHTINGS / (self.minority.max() * total)))
        ess = self.ess if self.ess > 0 else min(total, LEAST_ESS)
        doubted = 3 if ess < LEAST_ESS < total else 1  # so small an ESS is usually overrated
        return max({"unreached": 30.0, "stuck": 30.0, "doubt": 4.0}.get(cause, 2.0), doubted * enough / ess)

    def caveats(self, passes: bool) -> list[str]:
        """What was not judged and, in a pass, what the bound does not cover."""
        tests, found = self.tests, []
        loose = self.loose & ~self.labelled & passes
        measured = loose[SPREAD] & ~tests.rare
        if names := self.names(measured):
            found.append(
                f"Heavy tails leave the SD of {findings.listed(names)} known only to within "
                f"{tests.bound[SPREAD, measured].max():.0%}."
            )
        if names := self.names(loose.any(axis=0) & tests.rare):
            found.append(f"The SD of {findings.listed(names)} rests on events too rare to judge.")
        if self.labelled.any() and not self.switches:
            found.append("The chains do not switch labels freely, so the labels' frequencies are not judged.")
        if self.order_is_hidden:
            found.append("The bound assumes that the draws are in order: no chain column says so.")
        if names := self.names(self.lost):
            found.append(f"Values that were rounded to zero leave {findings.listed(names)} unjudged.")
        return found


def judge(expected: Expected, chains: Sequence[Tally], rules: Rules, divergences: int = 0) -> Judgement:
    """Hold the chains against the reference. The caller turns any `cause` into a remedy."""
    hearing = Hearing(expected, chains, rules)
    tests, panel = hearing.tests, expected.panel
    obstacle = hearing.illness(divergences)
    if not obstacle and (hearing.p < hearing.level).any():
        obstacle = hearing.excuse()
    failed = (hearing.p < hearing.level) & (not obstacle)
    if not obstacle or obstacle[0] != "nan":  # no slow mixing leads to what the model rules out
        failed[MEAN] |= hearing.applies[MEAN] & expected.exact & (expected.square == 0)
    faults = _faults(tests, failed)
    obstacle = None if faults else obstacle or hearing.shortfall()
    bound, count = float(hearing.bounds.max()), int((hearing.applies.any(axis=0) & ~tests.constant).sum())
    covered = findings.coverage(tests, hearing.judged, hearing.bounds.max(axis=0), failed.any(axis=0))
    judgement = Judgement(
        "pass",
        "",
        bound=bound,
        tolerance=rules.tolerance,
        chains=len(chains),
        draws=chains[0].draws,
        ess=hearing.ess,
        divergences=divergences,
        stuck_chains=hearing.stuck_chains(),
        compared=count,
        unchecked=[*panel.unchecked],
        unread=panel.unread,
        caveats=hearing.caveats(not faults and not obstacle) + _groups([line.group for line in covered]),
        families=covered,
        findings=_findings(hearing, faults),
    )
    if faults:
        reason = (
            f"{next(iter(faults.values()))}. {len(faults):,} of {max(count, len(faults)):,} quantities are "
            "off by more than Monte Carlo error."
        )
        labels = hearing.labelled[list(faults)].all()
        diagnosis = _LABELS if labels else likely_cause(tests, hearing.judged) if rules.rivals else ""
        return replace(judgement, verdict="fail", reason=reason, diagnosis=diagnosis)
    if obstacle:
        cause, reason = obstacle
        bound = (
            bound
            if cause in ("short", "doubt", "digits", "divergences", "unhealthy") and bound < 3
            else np.nan
        )
        return replace(
            judgement,
            verdict="inconclusive",
            reason=reason,
            bound=bound,
            cause=cause,
            longer=hearing.longer(cause),
        )
    reason = (
        f"The means and SDs of {count:,} quantities are right to within {bound:.2g} posterior SD, and their "
        f"percentiles to within {50 * hearing.bounds[SHAPE].max():.2g} points."
    )
    if spreads := int((hearing.loose & ~hearing.labelled).any(axis=0).sum()):
        reason += f" That leaves out the SDs of {spreads:,} whose tails are too heavy to measure so closely."
    return replace(judgement, reason=reason)


_LABELS = (
    "Only the labels are wrong: the prior treats the topics alike, but the draws favour some. Look at how a "
    "topic is picked from its weights, and at any relabelling of the draws."
)


def _groups(sizes: list[int]) -> list[str]:
    largest = max(sizes, default=1)
    note = (
        f"Some quantities are judged in groups of up to {largest}, where one member's error counts for less."
    )
    return [note] * (largest > 1)


def _faults(tests: Discrepancies, failed: np.ndarray) -> dict[int, str]:
    """Each failed row's largest failed error in words: a plain and large one first, then by size."""
    sizes = np.where(failed, np.abs(np.nan_to_num(tests.error, nan=np.inf)), -1.0)
    rows = tests.expected.panel.rows

    def kind(row: int) -> tuple[bool, bool]:
        return rows[row].combined, bool(tests.rare[row] & ~tests.constant[row])

    largest = sizes.max(axis=0)
    ordered = sorted(np.flatnonzero(failed.any(axis=0)).tolist(), key=lambda row: (kind(row), -largest[row]))
    if ordered:  # models list their plainest quantities first
        ordered.insert(
            0,
            min(r for r in ordered if kind(r) == kind(ordered[0]) and largest[r] >= largest[ordered[0]] / 2),
        )
    return {row: findings.describe(tests, int(sizes[:, row].argmax()), row) for row in ordered}


def _findings(hearing: Hearing, faults: dict[int, str]) -> list[Finding]:
    """The model's own quantities, then the members that failed or have the widest bounds."""
    tests, bounds = hearing.tests, hearing.bounds.max(axis=0)
    trouble = hearing.stuck.any(axis=0) | hearing.doubtful | ~(bounds <= hearing.rules.tolerance)
    own = [index for index, row in enumerate(hearing.rows) if row.family is None]
    widest = np.lexsort((-np.nan_to_num(bounds, nan=np.inf), ~trouble)).tolist()
    members = [row for row in faults or widest if row >= len(own) and hearing.judged[row]]
    found = []
    for row in [
        *(row for row in own if hearing.judged[row]),
        *members[: MOST_MEMBERS if faults or trouble.any() else 2],
    ]:
        status: Status = "constant" if tests.constant[row] else "rare" if tests.rare[row] else "pass"
        if row in faults or trouble[row] or hearing.complaint(row):
            status = "fail" if row in faults else "inconclusive"
        numbers = float(bounds[row]), float(hearing.p[:, row].min())
        found.append(findings.finding(tests, row, status, hearing.health(row), *numbers, faults.get(row, "")))
    return found
