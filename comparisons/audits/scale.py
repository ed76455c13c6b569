"""A large corpus whose posterior is known: it shows reused random numbers, overflow and races."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from bentcoin.comparisons.audits.context import AuditContext, AuditTest
from bentcoin.comparisons.judging.measures.discrepancy import tail_probability
from bentcoin.comparisons.judging.measures.values import checkable
from bentcoin.comparisons.verdicts import Curve, Trial
from bentcoin.models import Case, Quantity
from bentcoin.models.protocol import Scalable
from bentcoin.samplers.functions.users import FunctionSampler, Unsupported

TITLE = "at scale"
CHAINS, DRAWS = 2, 16
FEWEST_PAIRS = 1_024  # at the longest lag
SAMPLED_SHARE = 128  # one document in so many is run to foresee the time


def _time_a_part(sampler: FunctionSampler, case: Case, rng: np.random.Generator) -> None:
    part = case.data.select(range(case.data.shape[0] // SAMPLED_SHARE))
    sampler.sample(replace(case, data=part), DRAWS, rng)


def seconds_for(context: AuditContext) -> float:
    """The processor time that the test should take, from a run on a small part of the corpus."""
    (part,) = context.run("timing", _time_a_part, tasks=1, expected=1_000 * context.call_seconds).durations
    return CHAINS * (part + SAMPLED_SHARE * max(part - context.call_seconds, part / SAMPLED_SHARE))


def _ends(sampler: FunctionSampler, case: Case, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each quantity's value for every document, at the first and the last draw."""
    ends = {name: values[[0, -1]] for name, values in sampler.sample(case, DRAWS, rng).items()}
    quantities = checkable(cast(Scalable, case.model).large_case().quantities, ends)
    return {quantity.name: quantity.evaluate(ends).astype(np.float64) for quantity in quantities}


def _marginal_fault(quantity: Quantity, values: np.ndarray, level: float) -> str:
    """The documents are independent draws with known moments."""
    if quantity.exact is None:
        return ""
    mean, variance = quantity.exact()
    squares = np.square(values - mean)
    for what, series, right in (("mean", values, mean), ("variance", squares, variance)):
        error = float(series.mean() - right)
        spread = max(variance if what == "mean" else 0.0, float(np.square(series - right).mean()))
        if not tail_probability(error, spread, float(np.abs(series - right).max()), series.size) >= level / 2:
            return (
                f"The {what} of “{quantity.name}” is too {'high' if error > 0 else 'low'}: "
                f"{series.mean():.5g} where {right:.5g} is right."
            )
    return ""


def _lag_scores(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For lags from 1, the correlation between documents so far apart, and the pairs behind it."""
    size = values.shape[1]
    centred = values - values.mean(axis=1, keepdims=True)
    centred /= np.maximum(centred.std(axis=1, keepdims=True), 1e-300)
    products = np.fft.irfft(np.square(np.abs(np.fft.rfft(centred, 2 * size)))).sum(axis=0)
    pairs = len(values) * (size - np.arange(1, size - FEWEST_PAIRS))
    return products[1 : size - FEWEST_PAIRS] / pairs, pairs


def run(context: AuditContext, level: float, expected: float) -> Trial:
    """Test each document's distribution, and the dependence between documents at every lag."""
    case, chains = context.case, context.run(TITLE, _ends, tasks=CHAINS, expected=expected).results
    quantities = [q for q in cast(Scalable, case.model).large_case().quantities if q.name in chains[0]]
    if not quantities:
        raise Unsupported("Not supported: the variables that it returns say nothing about single documents")
    level /= 2 * len(quantities)
    for quantity in quantities:
        first, last = np.array([chain[quantity.name] for chain in chains]).swapaxes(0, 1)
        correlations, pairs = _lag_scores(last)
        limit = math.sqrt(2 * math.log(2 * pairs.size / level))
        scores = correlations * np.sqrt(pairs)
        lag = int(np.abs(scores).argmax()) + 1
        fault = _marginal_fault(quantity, last, level)
        if abs(scores[lag - 1]) > limit:
            fault = (
                f"Documents at lag {lag:,} ({lag * int(case.data.lengths[0]):,} tokens apart) depend on "
                "each other: "
                f"“{quantity.name}” has a correlation of {correlations[lag - 1]:.2f} there, where "
                "0 is right. "
                f"Look for random numbers that are reused. {fault}"
            ).strip()
        if fault:
            break
    shown = [part[np.abs(scores[part]).argmax()] for part in np.array_split(np.arange(scores.size), 200)]
    curve = Curve(
        f"Dependence in “{quantity.name}”",
        "Lag, in documents",
        "Correlation, in standard errors",
        "Each point is the largest in its stretch of lags. For a correct sampler all lie inside the band.",
        [int(index) + 1 for index in shown],
        scores[shown].round(2).tolist(),
        [-limit] * len(shown),
        [limit] * len(shown),
    )
    if fault and np.square(last - first).mean() < last.var():  # a correlation above one half
        detail = (
            f"The chains have barely moved in {DRAWS} draws, so their warm-up may be too short for this "
            f"corpus. {fault}"
        )
        return Trial(TITLE, case.name, "inconclusive", detail, curve=curve)
    passed = f"On {case.data.tokens:,} tokens the documents show no dependence at any of {pairs.size:,} lags."
    return context.trial(TITLE, fault, passed, curve=curve)


TEST = AuditTest("scale", TITLE, run, seconds_for, "large", protocol=Scalable)
