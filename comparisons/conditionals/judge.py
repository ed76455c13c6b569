"""The verdict on chains' imbalances."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.special import stdtr

from bentcoin.comparisons.conditionals import diagnosis
from bentcoin.comparisons.conditionals.tracks import Pooled, Track
from bentcoin.comparisons.judging.measures.discrepancy import tail_probability
from bentcoin.comparisons.verdicts import Cause, Judgement, Shift
from bentcoin.models import Model

GROSS = 9  # an imbalance that stands out even at so many times its variance needs no estimate of its scatter
DRIFT_MARGIN = 3  # times the imbalance that a drift accounts for
ENOUGH_DRAWS = 20  # a prior that so many good draws could not bound blocks no pass
FROZEN = 0.01  # of a sweep, between draws
MODES = "This says nothing about whether the chains found every mode."

type Start = Literal["unknown", "warm", "posterior"]
"""Where chains began. Not moving is no excuse for warm ones, nor is drift for those from the posterior."""


def _significant(pooled: Pooled, excess: np.ndarray, level: float) -> np.ndarray:
    """By the variance in theory and, unless it is gross, by the draws' own scatter too."""
    with np.errstate(all="ignore"):
        by_theory, gross = (
            tail_probability(excess, times * pooled.variance, times, pooled.size) < level
            for times in (1, GROSS)
        )
        by_scatter = 2 * stdtr(pooled.freedom, -np.abs(excess) / np.sqrt(pooled.scatter)) < level
    return (pooled.variance > 1e-9) & (gross | (by_theory & by_scatter))


def _allowance(pooled: Pooled) -> np.ndarray:
    """The imbalance that a correct chain could show, drifting as these do.

    A chain that is out of balance moves to restore it, and a wrong one does not. Counts that drift upset
    their neighbours too, so the corpus's largest clear drift is allowed to every probe, in proportion.
    """
    own = np.maximum(pooled.drift * np.sign(pooled.excess), 0)
    with np.errstate(all="ignore"):
        shared = np.minimum(own, np.abs(pooled.excess))
        clear = (shared > 4 * pooled.error) & [probe.kind in ("prior", "count") for probe in pooled.probes]
        share = np.max((shared / pooled.variance)[clear], initial=0)
        # Parameters that were drawn before the labels lag behind them, by as much as those drift.
        priors = slice(len(pooled.information))
        pace = np.abs(pooled.drift / pooled.variance)[priors]
        lag = np.max(pace[pace > 3 / np.sqrt(pooled.variance * pooled.size)[priors]], initial=0)
    shares = [max(share, lag) if probe.kind == "parameter" else share for probe in pooled.probes]
    return DRIFT_MARGIN * np.maximum(own, shares * pooled.variance)


def _shifts(pooled: Pooled, model: Model | None, allowance: np.ndarray) -> list[Shift]:
    """To first order, the factor by which each prior that was really used differs from the one given."""
    count = len(pooled.information)
    inverse = np.linalg.inv(pooled.information + 1e-9 * np.eye(count))
    inflation = np.fmax(pooled.error[:count] ** 2 / (pooled.variance[:count] + 1e-9), 1 / pooled.draws)
    shifts, errors = inverse @ pooled.excess[:count], np.sqrt(np.abs(inverse.diagonal()) * inflation)
    drifts = np.abs(inverse) @ allowance[:count] / DRIFT_MARGIN
    found = []
    for probe, shift, error, drift, unit in zip(
        pooled.probes, shifts, errors, drifts, inverse.diagonal(), strict=False
    ):
        given, margin = getattr(model, probe.name, None), 3 * error + drift + shift**2 / 2
        low, high = max(1 + shift - margin, 0), max(1 + shift + margin, 0)
        numbers = map(float, (max(1 + shift, 0), low, high, abs(shift) + 3 * error, np.sqrt(abs(unit))))
        found.append(Shift(probe.name, given if isinstance(given, float) else None, *numbers))
    return found


def _failures(pooled: Pooled, level: float, start: Start) -> np.ndarray:
    allowance = 0 if start == "posterior" else _allowance(pooled)
    failed = _significant(
        pooled, np.sign(pooled.excess) * np.maximum(np.abs(pooled.excess) - allowance, 0), level
    )
    # What has hardly moved could still be where it started.
    return failed & (pooled.sweeps * pooled.steps >= 2) if start == "unknown" else failed


def judge_tracks(
    model: Model,
    tracks: Sequence[Track],
    tolerance: float,
    level: float,
    start: Start = "unknown",
    own_priors: bool = False,
) -> Judgement:
    """Hold the chains to their conditionals. With `own_priors`, the states brought priors of their own.

    The later halves are judged as well, since the drift of early draws can excuse a lasting fault.
    """
    copied = any(first.marks & second.marks for first, second in combinations(tracks[:50], 2))
    distinct = tracks[:1] if copied else tracks
    pooled, later = Pooled(distinct), Pooled([each.later_half() for each in distinct])
    level /= 2 * max(1, compared := int(np.count_nonzero(pooled.variance > 1e-9)))
    failed = _failures(pooled, level, start)
    if not failed.any() and (failed := _failures(later, level, start)).any():
        pooled = later
    shifts = _shifts(pooled, None if own_priors else model, _allowance(pooled))
    moves = pooled.moves * float(np.median(pooled.size[: len(shifts)]))
    ess = float(pooled.size[: len(shifts)].min())
    binding = [shift for shift in shifts if not _is_excused(shift, tolerance, ess)]
    bound = max([3 / math.sqrt(moves) if moves > 0 else math.inf, *(shift.bound for shift in binding)])
    within = " and ".join(f"{diagnosis.symbol(s.name)} within {s.bound:.1%}" for s in binding)
    confirmed = (
        f"That puts {within} of what was given."
        if within
        else f"Labels change as often as they should, to within {bound:.1%}."
    )
    judgement = Judgement(
        "pass",
        f"None of {compared:,} tests finds a fault. {confirmed} {MODES}",
        bound=bound if bound < 3 else np.nan,
        tolerance=tolerance,
        chains=len(tracks),
        draws=max(each.draws + each.repeats for each in tracks),
        ess=ess,
        compared=compared,
        shifts=shifts,
        curves=diagnosis.curves(pooled),
    )
    if failed.any():
        reason, cause = diagnosis.worst(pooled, failed), diagnosis.likely_cause(pooled, failed, shifts)
        bound = max(shift.bound for shift in shifts)
        return replace(judgement, verdict="fail", reason=reason, diagnosis=cause, bound=bound)
    if copied:
        return replace(
            judgement, verdict="inconclusive", reason="Some chains hold the very same states.", cause="twins"
        )
    repeats = sum(each.repeats for each in tracks)
    if obstacle := _unsettled(pooled, repeats, shifts, tolerance, level) or _too_short(
        pooled, bound, tolerance
    ):
        cause, reason, longer = obstacle
        return replace(judgement, verdict="inconclusive", reason=reason, cause=cause, longer=longer)
    caveats = [_little_known(shift) for shift in shifts if shift not in binding]
    weak = (3 * pooled.error > tolerance * pooled.variance) & [
        probe.kind == "term" for probe in pooled.probes
    ]
    caveats += [
        f"These data say little of {pooled.probes[index].name}." for index in np.flatnonzero(weak).tolist()
    ]
    return replace(judgement, caveats=caveats)


def _is_excused(shift: Shift, tolerance: float, ess: float) -> bool:
    """Whether there are draws enough, and a prior is unconfirmed only because the data say little of it."""
    uninformed = shift.error_of_one**-2 * ENOUGH_DRAWS < (7.5 / tolerance) ** 2
    return shift.bound > tolerance and uninformed and ess >= ENOUGH_DRAWS / 2 and shift.low <= 1 <= shift.high


def _little_known(shift: Shift) -> str:
    known = f": it is known only to within {shift.bound:.0%}" * (shift.bound < 1)
    return f"These data say little of {diagnosis.symbol(shift.name)}{known}."


def _unsettled(
    pooled: Pooled, repeats: int, shifts: list[Shift], tolerance: float, level: float
) -> tuple[Cause, str, float] | None:
    """A cause, a reason, and how much longer to run."""
    priors = slice(len(shifts))
    if not np.isfinite(pooled.excess).all():
        return "nan", "Some values are not numbers.", np.nan
    if repeats >= pooled.draws or (pooled.moves * pooled.steps > 30 and pooled.sweeps[priors].max() < FROZEN):
        return (
            "stuck",
            f"The states hardly change: {pooled.draws + repeats:,} draws count as about "
            f"{pooled.size[priors].min():.0f}.",
            30.0,
        )
    if (off := _significant(pooled, pooled.excess, level)).any():
        why = (
            "The chains are still drifting"
            if pooled.steps
            else "One state cannot show whether its chain is drifting"
        )
        return (
            "drift",
            f"{diagnosis.worst(pooled, off)} {diagnosis.likely_cause(pooled, off, shifts)} {why}, which "
            "could explain that.",
            5.0,
        )
    pull = np.abs(pooled.drift)
    if ((pull > 5 * pooled.error) & (pull > tolerance / 4 * pooled.variance))[priors].any():
        return "drift", "No fault was found, but the chains are still drifting, which could hide one.", 5.0
    return None


def _too_short(pooled: Pooled, bound: float, tolerance: float) -> tuple[Cause, str, float] | None:
    if bound <= tolerance:
        return None
    if pooled.moves < 1e-3:
        return "nothing", "Nothing was compared: given the others, every label is all but certain.", np.inf
    unseen = f"an error of {bound:.1%}" if bound < 1 else "a large error"
    reason = f"No fault was found, but {unseen} could have gone unseen; the tolerance is {tolerance:.0%}."
    few = ENOUGH_DRAWS / float(
        pooled.size.min()
    )  # with so many, a prior of which the data say little is excused
    return "short", reason, max(2.0, min(4 * (bound / tolerance) ** 2, max(2 * few, 12.0)))
