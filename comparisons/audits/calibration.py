"""Simulation-based calibration (Talts and others 2018), with data-dependent quantities ranked too."""

import math

import numpy as np
from scipy.special import bdtr

from bentcoin.comparisons.audits.context import TASKS, AuditContext, AuditTest, features, simulated
from bentcoin.comparisons.judging.measures.values import common
from bentcoin.comparisons.verdicts import Curve, Trial
from bentcoin.models import Case
from bentcoin.models.protocol import Generative
from bentcoin.samplers import FunctionSampler

TITLE = "calibration"
REPLICATES = 60  # per task
RIVALS = 19  # posterior draws that the truth is ranked among
MOST_THIN = 3_000


def thinning(context: AuditContext) -> int:
    """Three autocorrelation times, since simulated data may mix worse than the case itself."""
    return math.ceil(min(3 * context.spacing, MOST_THIN + 1))


def seconds_for(context: AuditContext) -> float:
    """The processor time that the test should take."""
    each = context.call_seconds + RIVALS * thinning(context) * context.draw_seconds + 0.002
    return TASKS * REPLICATES * each


def _ranks(sampler: FunctionSampler, case: Case, rng: np.random.Generator, thin: int) -> list[dict[str, int]]:
    ranks = []
    for _ in range(REPLICATES):
        fresh, truth = simulated(case, rng)
        chain = sampler.sample(fresh, RIVALS * thin, rng)
        rivals = {name: values[thin - 1 :: thin] for name, values in chain.items()}
        both = {name: np.concatenate([np.asarray(truth[name])[None], v]) for name, v in rivals.items()}
        values = {name: np.round(row, 6) for name, row in features(fresh, both).items()}
        ties = {name: max(1, (v == v[0]).sum()) for name, v in values.items()}
        ranks.append({name: int((v < v[0]).sum() + rng.integers(ties[name])) for name, v in values.items()})
    return ranks


def run(context: AuditContext, level: float, expected: float) -> Trial:
    """The true value's rank among posterior draws must be uniform: its ECDF must stay in a binomial band."""
    thin = thinning(context)
    if thin > MOST_THIN:
        return Trial(
            TITLE,
            context.case.name,
            "inconclusive",
            "The sampler mixes too slowly to give independent draws.",
        )
    runs = context.run(TITLE, _ranks, thin, expected=expected).results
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
    return context.trial(TITLE, fault, passed, curve=curve)


TEST = AuditTest("calibration", TITLE, run, seconds_for, "one", protocol=Generative)
