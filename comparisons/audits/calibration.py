"""Simulation-based calibration (Talts and others 2018), with data-dependent quantities ranked too."""

import math
from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr

from bentcoin.comparisons.audits.context import TASKS, AuditContext, AuditTest, features
from bentcoin.comparisons.audits.simulation import simulated
from bentcoin.comparisons.judging.measures.values import common
from bentcoin.comparisons.verdicts import Curve, Trial
from bentcoin.models import Case
from bentcoin.models.protocol import Auditable, Generative
from bentcoin.samplers import FunctionSampler
from bentcoin.samplers.functions.users import Unsupported

TITLE = "calibration"
REPLICATES = 60  # per task
RIVALS = 19  # posterior draws that the truth is ranked among
MOST_THIN = 3_000
BETWEEN = 4  # draws that are looked at for each rival, to see how the chain mixes
REMEMBERED = 0.6  # an autocorrelation between those
MISSED = 0.1  # of the data sets: more chains that stay far from the truth block a pass


class Ranked(NamedTuple):
    """The truth's rank in each quantity, whether the chain was slow, and where it stayed far off."""

    ranks: dict[str, int]
    slow: bool
    far: list[str]


def thinning(context: AuditContext) -> int:
    """Three autocorrelation times, since simulated data may mix worse than the case itself."""
    return max(math.ceil(min(3 * context.spacing, MOST_THIN + 1)), BETWEEN)


def seconds_for(context: AuditContext) -> float:
    """The processor time that the test should take."""
    each = context.call_seconds + RIVALS * thinning(context) * context.draw_seconds + 0.002
    return TASKS * REPLICATES * each


def _replicate(sampler: FunctionSampler, case: Case, rng: np.random.Generator, thin: int) -> Ranked:
    fresh, truth = simulated(case, rng)
    chain = sampler.sample(fresh, RIVALS * thin, rng)
    between = 1 if isinstance(case.model, Auditable) else BETWEEN
    kept = np.arange(1, between * RIVALS + 1) * thin // between - 1
    both = {n: np.concatenate([np.asarray(truth[n])[None], v[kept]]) for n, v in chain.items() if n in truth}
    if not (found := features(fresh, both) if both else {}):
        raise Unsupported("Not supported: no quantity can be ranked from the variables that it returns")
    values = np.array([*found.values()])
    with np.errstate(all="ignore"):  # values that differ only by the order of a sum are ties
        differences = values[:, between::between] - values[:, :1]
        tied = ~(np.abs(differences) > 1e-9 * np.abs(values[:, :1]))
        ranks = ((differences < 0) & ~tied).sum(axis=1) + rng.integers(1 + tied.sum(axis=1))
        trouble = (
            (False, np.zeros(len(values), bool)) if between == 1 else _trouble(values[:, 0], values[:, 1:])
        )
    return Ranked(dict(zip(found, ranks.tolist(), strict=True)), trouble[0], [*compress(found, trouble[1])])


def _trouble(truth: np.ndarray, chains: np.ndarray) -> tuple[bool, np.ndarray]:
    """Whether the chain is too slow to be ranked among, and in which quantities it is far from the truth."""
    from scipy.stats import rankdata

    ranks = rankdata(chains, axis=1) - (chains.shape[1] + 1) / 2
    memory = np.vecdot(ranks[:, 1:], ranks[:, :-1]) / np.vecdot(ranks, ranks)
    varies = (chains != np.median(chains, axis=1, keepdims=True)).sum(axis=1) >= RIVALS / 2
    low, high = chains.min(axis=1), chains.max(axis=1)
    far = (truth < 2 * low - high) | (truth > 2 * high - low)
    return bool((varies & (memory > REMEMBERED)).any()), far & ~np.isclose(truth, low, 1e-9, 0)


def _ranks(sampler: FunctionSampler, case: Case, rng: np.random.Generator, thin: int) -> list[Ranked]:
    return [_replicate(sampler, case, rng, thin) for _ in range(REPLICATES)]


def run(context: AuditContext, level: float, expected: float) -> Trial:
    """The true value's rank among posterior draws must be uniform: its ECDF must stay in a binomial band.

    The zoo's own cases mix well. Data from any other model may not, or may have modes, so the sets on which
    the chain is slow or never comes near the truth are left out.
    """
    thin, name = thinning(context), context.case.name
    if thin > MOST_THIN:
        return Trial(TITLE, name, "inconclusive", "The sampler mixes too slowly to give independent draws.")
    replicates = [each for run in context.run(TITLE, _ranks, thin, expected=expected).results for each in run]
    settled = [each for each in replicates if not each.slow]
    missed = Counter(name for each in settled for name in each.far).most_common(1) or [("", 0)]
    lost = missed[0][1] > (1 - MISSED) * len(replicates)  # one that misses modes finds the right one at times
    usable = settled if lost else [each for each in settled if not each.far]
    trial = _uniformity(context, usable, thin, level) if len(usable) >= REPLICATES else None
    if trial is not None and trial.verdict == "fail":
        return trial
    if missed[0][1] > MISSED * len(replicates):
        detail = (
            f"On {missed[0][1]} of {len(replicates)} simulated data sets, the chain never comes near "
            "the true "
            f"“{missed[0][0]}”. A wrong sampler does that, but so does a right one that misses a mode."
        )
        return Trial(TITLE, name, "inconclusive", detail)
    if trial is None:
        raise Unsupported("On most simulated data the sampler mixes too slowly to give independent draws.")
    return trial


def _uniformity(context: AuditContext, usable: list[Ranked], thin: int, level: float) -> Trial:
    ranks, total = common([each.ranks for each in usable]), len(usable)
    uniform = np.arange(1, RIVALS + 1) / (RIVALS + 1)
    tail = level / (2 * RIVALS * len(ranks))
    chances = bdtr(np.arange(total + 1)[:, None], total, uniform)
    lower, upper = (chances < tail).sum(axis=0) / total, (chances < 1 - tail).sum(axis=0) / total
    ecdfs = {name: (values[:, None] <= np.arange(RIVALS)).mean(axis=0) for name, values in ranks.items()}
    reach = {
        name: np.maximum((e - uniform) / (upper - uniform), (uniform - e) / (uniform - lower + 1e-12)).max()
        for name, e in ecdfs.items()
    }
    name = max(reach, key=reach.__getitem__)
    fault = ""
    if ((ecdfs[name] < lower) | (ecdfs[name] > upper)).any():
        shift = ranks[name].mean() / RIVALS - 0.5
        outer = np.mean(np.abs(ranks[name] / RIVALS - 0.5) > 0.25) - 0.5
        way = (
            ("high", "low")[int(shift > 0)]
            if abs(shift) > abs(outer) / 2
            else ("wide", "narrow")[int(outer > 0)]
        )
        fault = (
            f"Draws of “{name}” are too {way}: the ECDF of the truth's rank is off by "
            f"{np.abs(ecdfs[name] - uniform).max():.2f}."
        )
    curve = Curve(
        f"Ranks of “{name}”",
        "Rank of the true value, as a fraction",
        "ECDF less uniform",
        "For a correct sampler the line stays inside the band. This is the quantity that strays furthest.",
        uniform.tolist(),
        *((values - uniform).tolist() for values in (ecdfs[name], lower, upper)),
    )
    passed = (
        f"Over {total} simulated data sets, thinned by {thin}, the ranks of {len(ranks)} quantities "
        "look uniform."
    )
    if left := TASKS * REPLICATES - total:
        passed += f" {left} more were left out, on which the chain was slow or stayed far from the truth."
    return context.trial(TITLE, fault, passed, curve=curve)


TEST = AuditTest("calibration", TITLE, run, seconds_for, "one", protocol=Generative)
