"""Simulation-based calibration (Talts and others 2018), with data-dependent quantities ranked too."""

import math

import numpy as np
from scipy.special import bdtr

from bentcoin.comparisons.audits.context import TASKS, AuditContext, common, features
from bentcoin.comparisons.verdicts import Curve, Trial
from bentcoin.models import Case
from bentcoin.samplers.functions.users import Subject, with_data

TEST = "calibration"
REPLICATES = 60  # per task
RIVALS = 19  # posterior draws that the truth is ranked among
MOST_THIN = 3_000


def thinning(context: AuditContext) -> int:
    """Three autocorrelation times, since simulated data may mix worse than the case itself."""
    return math.ceil(min(3 * context.spacing, MOST_THIN + 1))


def seconds_for(context: AuditContext) -> float:
    """The processor time that the test should take."""
    return (
        TASKS
        * REPLICATES
        * (context.call_seconds + RIVALS * thinning(context) * context.draw_seconds + 0.002)
    )


def _ranks(subject: Subject, case: Case, rng: np.random.Generator, thin: int) -> list[dict[str, int]]:
    ranks = []
    for _ in range(REPLICATES):
        data, truth = case.model.simulate(case.data, rng)
        chain = subject.sample(with_data(case, data), RIVALS * thin, rng)
        both = {
            name: np.concatenate([np.asarray(truth[name])[None], chain[name][thin - 1 :: thin]])
            for name in chain
        }
        values = {name: np.round(row, 6) for name, row in features(with_data(case, data), both).items()}
        ranks.append(
            {
                name: int((v < v[0]).sum() + rng.integers(max(1, (v == v[0]).sum())))
                for name, v in values.items()
            }
        )
    return ranks


def run(context: AuditContext, level: float) -> Trial:
    """The true value's rank among posterior draws must be uniform: its ECDF must stay in a binomial band."""
    thin = thinning(context)
    if thin > MOST_THIN:
        return Trial(
            TEST, context.case.name, "inconclusive", "The sampler mixes too slowly to give independent draws."
        )
    runs = context.run(TEST, _ranks, thin, expected=seconds_for(context))
    ranks, total = common([replicate for run in runs for replicate in run]), TASKS * REPLICATES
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
            ("low" if shift > 0 else "high")
            if abs(shift) > abs(outer) / 2
            else "narrow"
            if outer > 0
            else "wide"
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
        *(
            (values - uniform * index).tolist()
            for values, index in ((uniform, 0), (ecdfs[name], 1), (lower, 1), (upper, 1))
        ),
    )
    passed = (
        f"Over {total} simulated data sets, thinned by {thin}, the ranks of {len(ranks)} quantities "
        "look uniform."
    )
    return context.trial(TEST, fault, passed, curve=curve)
