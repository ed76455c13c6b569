"""What stands between draws and a verdict, and how much longer a run would have to be."""

from typing import NamedTuple

import numpy as np

from bentcoin.comparisons.judging import excuses
from bentcoin.comparisons.judging.examination import EXPECTED_SIGHTINGS, TIES_SHARE, Examination
from bentcoin.comparisons.judging.findings import describe, listed
from bentcoin.comparisons.judging.measures.diagnostics import LEAST_ESS, health
from bentcoin.comparisons.judging.measures.discrepancy import needed_ess
from bentcoin.comparisons.verdicts import Cause

STEADY = 1_000  # the ESS of one chain, from which chains seldom disagree by chance
LOPSIDED = 0.8  # the one-sidedness from which uneven labels may be the work of relabelling
_EITHER = "A wrong sampler does that, but so does a right one that crosses modes slowly."


class Obstacle(NamedTuple):
    """Why a verdict is inconclusive."""

    cause: Cause
    reason: str


def illness(found: Examination, divergences: int) -> Obstacle | None:
    """Why the draws can neither pass nor fail."""
    tests, total = found.tests, found.tests.total
    if names := found.names(np.isnan(total.high) & found.judged):
        return Obstacle("nan", f"“{names[0]}” is not a number (NaN) in some draws.")
    if names := found.names(~np.isfinite(tests.mean) & found.judged):
        return Obstacle("infinite", f"“{names[0]}” is infinite in some draws.")
    if stuck := found.stuck_chains():
        chains = f"Chain {stuck[0]} is" if len(stuck) == 1 else f"Chains {', '.join(map(str, stuck[:8]))} are"
        names = found.names(found.stuck.any(axis=0))
        return Obstacle("stuck", f"{chains} stuck: {listed(names, 1)} never change{'s' * (len(names) == 1)}.")
    if total.draws < LEAST_ESS and not found.independent:
        return Obstacle("short", f"{total.draws} draws are too few for a verdict.")
    moving = found.judged & ~tests.rare & found.moves
    seen: dict[bytes, int] = {}
    for index, chain in enumerate(tests.chains if moving.any() else ()):
        if (twin := seen.setdefault(chain.kept[moving].tobytes(), index)) != index:
            return Obstacle("twins", f"Chains {twin + 1} and {index + 1} are identical.")
    if divergences:
        return Obstacle("divergences", f"{divergences:,} draws diverged.")
    return _unhealthy(found)


def _unhealthy(found: Examination) -> Obstacle | None:
    if not (sick := [row for row in range(len(found.rows)) if found.complaint(row)]):
        return None
    values, said = (
        found.tests.chain_values(sick[0]),
        f"“{found.rows[sick[0]].name}” has {found.complaint(sick[0])}.",
    )
    alone = [health(chain[None]) for chain in values]
    if len(alone) > 1 and all(each.ess_bulk > STEADY and not each.complaint for each in alone):
        return Obstacle("split", f"Each chain is steady, but they disagree: {said} {_EITHER}")
    return Obstacle(
        "unhealthy",
        f"The diagnostics of {len(sick):,} of {found.judged.sum():,} quantities are unhealthy: {said}",
    )


def excuse(found: Examination) -> Obstacle | None:
    """Why a correct sampler could be as far off as the draws are. It may lower the ESS that is credited."""
    tests, rules = found.tests, found.rules
    foreign = rules.order in ("unknown", "claimed")
    if not found.failed[:, ~found.labelled].any() and not found.wrong_ties:
        if foreign and found.sidedness >= LOPSIDED:
            return Obstacle(
                "labels", "Only the labels are off: most draws keep to one labelling, but not all."
            )
        if rules.modes and excuses.hides_modes(tests, of_labels=True):
            return Obstacle(
                "unreached",
                f"Only the labels are off, and without `z` a slow switch of them could hide. {_EITHER}",
            )
    if found.order_is_hidden or (foreign and excuses.repeats_apart(tests)):
        found.credit(tests.total.draws / excuses.SLOWEST)
        if not found.is_off:
            why = (
                "Their order is unknown"
                if found.order_is_hidden
                else "Values recur far apart, as if shuffled or on a grid"
            )
            return Obstacle(
                "order",
                f"The draws are further off than independent ones would be. {why}, so autocorrelation "
                "could explain it.",
            )
    if not rules.modes or found.independent:
        return None
    if excuses.hides_modes(tests):
        found.credit(excuses.HIDDEN_ESS)
        if not found.is_off:
            return Obstacle(
                "unreached",
                f"The draws are off by as much as missing a mode of `z` could make them. {_EITHER}",
            )
    levels = found.level, TIES_SHARE * rules.level
    if missed := excuses.unreached_share(tests, found.judged, levels, found.most_ess):
        return Obstacle(
            "unreached",
            f"The chains seldom or never reach about {100 * missed[0]:.2g}% of the posterior, as where "
            f"{missed[1]}, and look right on the rest. {_EITHER}",
        )
    return None


def shortfall(found: Examination) -> Obstacle | None:
    """Why healthy draws with no fault still do not pass."""
    tests, tolerance, bound = found.tests, found.rules.tolerance, found.bounds.max()
    if coarse := found.names(found.binding.any(axis=0) & tests.coarse):
        return Obstacle("digits", f"The values were saved with too few digits to judge {listed(coarse, 1)}.")
    if not (found.moves & (found.minority * tests.total.draws > EXPECTED_SIGHTINGS)).any():
        return Obstacle(
            "nothing", "Nothing was compared: under the model, all that the draws show hardly varies."
        )
    if found.order_is_hidden and excuses.repeats_apart(tests):
        return Obstacle("order", "Values recur far apart, so the draws are autocorrelated and out of order.")
    if not bound <= tolerance:
        unseen = f"an error of {bound:.2g} posterior SD" if np.isfinite(bound) else "any error"
        return Obstacle(
            "short",
            f"No fault was found, but {unseen} could have gone unseen; the tolerance is {tolerance:g}.",
        )
    if doubtful := np.flatnonzero(found.doubtful).tolist():
        fault = describe(tests, int(found.p[:, doubtful[0]].argmin()), doubtful[0])
        return Obstacle("doubt", f"{fault}. That is too much to pass, but chance could still explain it.")
    return None


def longer(found: Examination, cause: Cause) -> float:
    """How many times as long a run should be to reach a verdict. It is infinite if none would."""
    total, enough = found.tests.total.draws, 1.3 * needed_ess(found.rules.tolerance)
    if cause == "nothing":
        with np.errstate(divide="ignore"):
            return float(max(2.0, 4 * EXPECTED_SIGHTINGS / (found.minority.max() * total)))
    ess = found.ess if found.ess > 0 else min(total, LEAST_ESS)
    overrated = 3 if ess < LEAST_ESS < total else 1  # as so small an ESS usually is
    least = 30.0 if cause in ("unreached", "stuck", "split") else 4.0 if cause == "doubt" else 2.0
    return max(least, overrated * enough / ess)
