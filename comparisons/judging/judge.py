"""The verdict on a set of chains: pass, fail or inconclusive. docs/verdicts.md gives the reasons."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bentcoin.comparisons.judging.diagnostics import LEAST_ESS, health, rank_counts
from bentcoin.comparisons.judging.discrepancy import Discrepancy, needed_ess
from bentcoin.comparisons.judging.expectations import Target
from bentcoin.comparisons.judging.tally import Tally
from bentcoin.comparisons.judging.values import shape_of
from bentcoin.comparisons.verdicts import Finding, Judgement, Verdict
from bentcoin.models import InputError

ROUNDING = 1e-4  # what a constant may be off by in a file that keeps five or six digits


@dataclass(frozen=True)
class Rules:
    """What a judgement is held to.

    `level` is its share of the false-alarm rate. `independent` says that the draws are independent by
    construction, so that no diagnostics are needed. `memory` is asked, before any failure, how many draws
    a correct single-site sampler needs to forget where it was in this posterior.
    """

    tolerance: float
    level: float
    independent: bool = False
    memory: Callable[[], float] | None = None

    def __post_init__(self) -> None:
        if not 0.001 <= self.tolerance <= 0.5:
            raise InputError(f"tolerance must lie between 0.001 and 0.5 posterior SDs, not {self.tolerance}.")


class _Row:
    """One quantity: its mean and its spread against the reference, and its diagnostics."""

    def __init__(self, target: Target, tallies: Sequence[Tally], row: int, rules: Rules) -> None:
        self.target, self.rules, draws = target, rules, tallies[0].draws
        self.values = np.array([tally.kept[row] for tally in tallies])
        centre = target.value.mean
        self.mean = Discrepancy.of(target.value, [t.deviations for t in tallies], row, draws, centre)
        self.constant = self.mean.sd <= 1e-13 + 1e-11 * abs(target.value.mean)
        self.rare = self.constant or self.mean.is_rare(rules.tolerance)
        self.tests = {"mean": self.mean}
        if target.spread and not self.rare and target.spread.variance > 1e-6 * target.value.variance**2:
            self.tests["spread"] = Discrepancy.of(target.spread, [t.squares for t in tallies], row, draws)
        if rules.independent:
            self.tests = {kind: replace(test, ess=draws * len(tallies)) for kind, test in self.tests.items()}
            self.mean = self.tests["mean"]
        slack = ROUNDING * max(1, abs(centre))
        if self.constant and centre - slack <= self.mean.low <= self.mean.high <= centre + slack:
            self.tests = {}
        self.common = {
            k: t for k, t in self.tests.items() if not self.rare and not t.is_rare(rules.tolerance)
        }
        self.health = health(self.values)
        should_vary = not self.rare and draws > 30 * target.value.kurtosis
        self.stuck = [should_vary and t.deviations.low[row] == t.deviations.high[row] for t in tallies]

    @cached_property
    def complaint(self) -> str:
        if not np.isfinite(self.mean.mean):
            return "values that are not finite"
        if self.rare or self.rules.independent:
            return ""
        stalled = any(np.isnan(test.ess) for test in self.common.values())
        return self.health.complaint or ("a spread that never changes" if stalled else "")

    @property
    def bound(self) -> float:
        rare = [t.rare_error(self.rules.tolerance) for k, t in self.tests.items() if k not in self.common]
        beyond = [error for error in rare if not error <= self.rules.tolerance]
        if self.rare and not self.constant:  # any distribution's median lies within one SD of its mean
            typical = abs(float(np.median(self.values)) - self.target.value.mean) / self.mean.sd
            beyond += [typical] * (typical > 2)
        return float(np.max([0.0, *beyond, *(test.bound for test in self.common.values())]))

    def p_values(self, most_ess: float) -> dict[str, float]:
        impossible = self.constant and self.target.value.sample == np.inf and self.target.value.variance == 0
        return {kind: 0.0 if impossible else test.p_value(most_ess) for kind, test in self.tests.items()}

    def describe(self, kind: str) -> str:
        """Which way, and by how much, the mean or the spread is off."""
        test, size = self.tests[kind], ""
        if kind == "spread":
            way, seen, right = "wide" if test.error > 0 else "narrow", math.sqrt(test.mean), self.mean.sd
        else:
            way, seen, right = "high" if test.error > 0 else "low", test.mean, test.expected.mean
            size = "" if self.constant else f" by {abs(test.relative_error):.2g} posterior SD"
        # Two digits of the difference, which is several times its Monte Carlo error.
        digits = 2 + int(math.log10(max(abs(seen), abs(right)) / abs(seen - right) + 1) + 0.5)
        return (
            f"“{self.target.name}” is too {way}{size}: its {kind} is {seen:.{digits}g} where "
            f"{right:.{digits}g} is right"
        )

    def finding(self, p_value: float, failed: bool) -> Finding:
        expected, spread = self.target.value, self.tests.get("spread")
        status: Any = "constant" if self.constant else "rare" if self.rare else "pass"
        if failed or self.complaint or not self.bound <= self.rules.tolerance:
            status = "fail" if failed else "inconclusive"
        return Finding(
            name=self.target.name,
            status=status,
            reference_mean=expected.mean,
            reference_sd=self.mean.sd,
            reference_mcse=self.mean.sd / math.sqrt(expected.draws),
            mean=self.mean.mean,
            sd=math.sqrt(self.mean.variance),
            mcse=self.mean.sd / math.sqrt(self.mean.ess),
            **vars(self.health),
            mean_error=0.0 if not self.tests else self.mean.relative_error,
            spread_error=spread.relative_error if spread else np.nan,
            bound=self.bound,
            p_value=p_value,
            shape=shape_of(self.values.ravel(), self.target.shape),
            reference_shape=self.target.shape,
            ranks=rank_counts(self.values),
        )


def judge(
    targets: Sequence[Target], tallies: Sequence[Tally], rules: Rules, divergences: int = 0
) -> Judgement:
    """Hold the chains against the targets."""
    chains, draws = len(tallies), tallies[0].draws
    rows = [_Row(target, tallies, row, rules) for row, target in enumerate(targets)]
    sizes = [test.ess for row in rows for test in row.common.values()] or [float(chains * draws)]
    ess, enough = float(np.min(sizes)), needed_ess(rules.tolerance)
    bound = float(np.max([3 / math.sqrt(ess), *(row.bound for row in rows)]))
    stuck = [chain + 1 for chain in range(chains) if any(row.stuck[chain] for row in rows)]
    illness = _illness(rows, tallies, [] if rules.independent else stuck, divergences)

    level = rules.level / max(1, sum(len(row.tests) for row in rows))
    p_values = [row.p_values(np.inf) for row in rows]
    suspect = not illness and any(p < level for row in p_values for p in row.values())
    if suspect and rules.memory and (memory := rules.memory()) > 1:
        p_values = [row.p_values(max(sizes) / memory) for row in rows]
    least = [min(row.values(), default=1.0) for row in p_values]
    failed = [not illness and p < level for p in least]

    factor = max(1.5, 1.3 * enough / ess) if ess > 0 else 1.3 * enough / (chains * draws)
    longer = f"Take about {_round_up(draws * factor):,} draws per chain, or thin that much more."
    verdict: Verdict = "inconclusive"
    if any(failed):
        # A wrong mean widens the spread about the right one too, so name the mean where it is off.
        kinds = [next((kind for kind, p in tests.items() if p < level), "") for tests in p_values]
        off = [
            (abs(np.nan_to_num(row.tests[kind].relative_error, nan=np.inf)), row.describe(kind))
            for row, kind in zip(rows, kinds, strict=True)
            if kind
        ]
        verdict, remedy = "fail", ""
        reason = (
            f"{max(off)[1]}. {sum(failed)} of {len(rows)} quantities are off by more than Monte Carlo error."
        )
    elif illness:
        reason, remedy = illness[0], illness[1] or longer
    elif suspect:
        reason = (
            "The draws are off, but a correct sampler could be too: it crosses between this posterior's "
            "modes too seldom."
        )
        remedy = "Run far longer, or test the sampler with audit, whose cases mix well."
    elif bound <= rules.tolerance:
        verdict, remedy = "pass", ""
        rare = sum(row.rare for row in rows)
        reason = f"{len(rows) - rare} means and spreads are right to within {bound:.2g} posterior SD."
        quiet = f" {rare} constant or very rare quantities show nothing amiss."
        reason = (reason * (rare < len(rows)) + quiet * bool(rare)).strip()
    else:
        reason = (
            f"No fault was found, but an error of {bound:.2g} posterior SD could have gone unseen; the "
            f"tolerance is {rules.tolerance:g}."
        )
        remedy = longer
    findings = [row.finding(p, fails) for row, p, fails in zip(rows, least, failed, strict=True)]
    judgement = Judgement(verdict, reason, remedy, bound, rules.tolerance, chains, draws, ess=ess)
    return replace(judgement, divergences=divergences, stuck_chains=stuck, findings=findings)


def _illness(
    rows: Sequence[_Row], tallies: Sequence[Tally], stuck: list[int], divergences: int
) -> tuple[str, str] | None:
    """Why the draws can neither pass nor fail, with the remedy where it is not a longer run."""
    total = len(tallies) * tallies[0].draws
    if stuck:
        chains = f"Chain {stuck[0]} is" if len(stuck) == 1 else f"Chains {', '.join(map(str, stuck))} are"
        name = next(row.target.name for row in rows if any(row.stuck))
        return (
            f"{chains} stuck: “{name}” never changes.",
            "Check that every variable is updated, then run longer.",
        )
    if total < LEAST_ESS:
        return f"{total} draws are too few for a verdict.", ""
    varying = [index for index, row in enumerate(rows) if not row.rare]
    seen: dict[bytes, int] = {}
    for chain, tally in enumerate(tallies if varying else ()):
        if (twin := seen.setdefault(tally.kept[varying].tobytes(), chain)) != chain:
            return (
                f"Chains {twin + 1} and {chain + 1} are identical.",
                "Give each chain its own random numbers.",
            )
    if divergences:
        return f"{divergences:,} draws diverged.", "Raise target_accept, or use less sparse priors."
    if sick := [row for row in rows if row.complaint]:
        finite = np.isfinite(sick[0].mean.mean)
        return (
            f"The diagnostics of {len(sick)} of {len(rows)} quantities are unhealthy: "
            f"“{sick[0].target.name}” has {sick[0].complaint}.",
            "" if finite else "Look for NaN, or for probabilities that underflow to zero.",
        )
    return None


def _round_up(number: float) -> int:
    unit = 10 ** max(0, math.floor(math.log10(number)) - 1)
    return math.ceil(number / unit) * unit
