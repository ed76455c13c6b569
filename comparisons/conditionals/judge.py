"""The verdict on chains' imbalances."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from bentcoin.comparisons.conditionals import diagnosis
from bentcoin.comparisons.conditionals.tracks import Pooled, Track
from bentcoin.comparisons.judging.measures.discrepancy import tail_probability
from bentcoin.comparisons.verdicts import Judgement, Shift
from bentcoin.models import Model

GROSS = 9  # an imbalance that stands out even at so many times its variance needs no estimate of its scatter
DRIFT_MARGIN = 3  # times the imbalance that a drift accounts for
ENOUGH_DRAWS = 20  # a prior that so many good draws could not bound blocks no pass
FROZEN = 0.01  # of a sweep, between draws
MODES = "This says nothing about whether the chains found every mode."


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
    their neighbours too, so the largest clear drift is allowed to every probe, in proportion.
    """
    own = np.maximum(pooled.drift * np.sign(pooled.excess), 0)
    with np.errstate(all="ignore"):
        shared = np.minimum(own, np.abs(pooled.excess))
        clear = (shared > 4 * pooled.error) & (pooled.variance > 1e-9)
        share = np.max((shared / pooled.variance)[clear], initial=0)
    return DRIFT_MARGIN * np.maximum(own, share * pooled.variance)


def _shifts(pooled: Pooled, model: Model, allowance: np.ndarray) -> list[Shift]:
    """To first order, the factor by which each prior that was really used differs from the one given."""
    count = len(pooled.information)
    inverse = np.linalg.inv(pooled.information + 1e-9 * np.eye(count))
    inflation = np.fmax(pooled.error[:count] ** 2 / (pooled.variance[:count] + 1e-9), 1 / pooled.draws)
    shifts, errors = inverse @ pooled.excess[:count], np.sqrt(np.abs(inverse.diagonal()) * inflation.max())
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


def judge_tracks(
    model: Model, tracks: Sequence[Track], tolerance: float, level: float, settled: bool = False
) -> Judgement:
    """Hold the chains to their conditionals. `settled` chains have warmed up, so not moving is no excuse."""
    copied = any(first.marks & second.marks for first, second in combinations(tracks[:50], 2))
    pooled = Pooled(tracks[:1] if copied else tracks)
    level /= max(1, np.count_nonzero(pooled.variance > 1e-9))
    allowance, off = _allowance(pooled), _significant(pooled, pooled.excess, level)
    beyond = np.sign(pooled.excess) * np.maximum(np.abs(pooled.excess) - allowance, 0)
    failed = _significant(pooled, beyond, level)
    if not settled:  # what has hardly moved could still be where it started
        failed &= pooled.sweeps * pooled.steps >= 2
    shifts = _shifts(pooled, model, allowance)
    needed = (7.5 / tolerance) ** 2
    moves = pooled.moves * float(np.median(pooled.size[: len(shifts)]))
    binding = [s for s in shifts if s.bound <= tolerance or s.error_of_one**-2 * ENOUGH_DRAWS >= needed]
    bound = max([3 / np.sqrt(moves) if moves > 0 else np.inf, *(shift.bound for shift in binding)])
    loose = [shift for shift in shifts if shift not in binding]
    judgement = Judgement(
        "inconclusive",
        "",
        bound=float(bound) if bound < 3 else np.nan,
        tolerance=tolerance,
        chains=len(tracks),
        draws=max(each.draws + each.repeats for each in tracks),
        ess=float(pooled.size[: len(shifts)].min()),
        compared=int(np.count_nonzero(pooled.variance > 1e-9)),
        caveats=[
            f"These data say little of {s.name}"
            + f": it is known only to within {s.bound:.0%}" * (s.bound < 1)
            + "."
            for s in loose
        ],
        shifts=shifts,
        curves=diagnosis.curves(pooled),
    )
    if not np.isfinite(pooled.excess).all():
        return replace(judgement, reason="Some values are not numbers.", cause="nan", bound=np.nan)
    if failed.any():
        reason, cause = diagnosis.worst(pooled, failed), diagnosis.likely_cause(pooled, failed, shifts)
        return replace(judgement, verdict="fail", reason=reason, diagnosis=cause)
    repeats, turnover = sum(each.repeats for each in tracks), pooled.sweeps[: len(shifts)].max()
    if copied:
        return replace(judgement, reason="Some chains hold the very same states.", cause="twins")
    if repeats >= pooled.draws or (pooled.steps and turnover < FROZEN and pooled.moves * pooled.steps > 30):
        reason = (
            f"The states hardly change, so the {pooled.draws + repeats:,} draws count as about "
            f"{judgement.ess:.0f}."
        )
        return replace(judgement, reason=reason, cause="stuck", longer=30.0)
    count = len(shifts)
    pull = np.abs(pooled.drift[:count])
    drifting = ((pull > 5 * pooled.error[:count]) & (pull > tolerance / 4 * pooled.variance[:count])).any()
    if drifting and not off.any():
        reason = "No fault was found, but the chains are still drifting, which could hide one."
        return replace(judgement, reason=reason, cause="drift", longer=5.0)
    if off.any():
        why = (
            "The chains are still drifting"
            if pooled.steps
            else "One state cannot show whether its chain is still drifting"
        )
        seen = f"{diagnosis.worst(pooled, off)} {diagnosis.likely_cause(pooled, off, shifts)}"
        return replace(
            judgement, reason=f"{seen} {why}, which could explain that.", cause="drift", longer=5.0
        )
    if not bound <= tolerance:
        if pooled.moves < 1e-3:
            return replace(
                judgement,
                reason="Nothing was compared: given the others, every label is all but certain.",
                cause="nothing",
                longer=np.inf,
            )
        unseen = f"an error of {bound:.1%}" if bound < 1 else "a large error"
        reason = f"No fault was found, but {unseen} could have gone unseen; the tolerance is {tolerance:.0%}."
        return replace(judgement, reason=reason, cause="short", longer=max(2.0, 4 * (bound / tolerance) ** 2))
    within = " and ".join(f"{diagnosis.symbol(s.name)} within {s.bound:.1%}" for s in binding)
    reason = (
        f"None of {judgement.compared:,} tests finds a fault. That puts "
        f"{within or f'the rate of moves within {bound:.1%}'} of what was given. {MODES}"
    )
    return replace(judgement, verdict="pass", reason=reason)
