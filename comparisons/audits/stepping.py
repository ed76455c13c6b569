"""Two tests of a single sweep. Both use independent replicates, so they hold however slowly it mixes."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from bentcoin.comparisons.audits.context import (
    TASKS,
    AuditContext,
    AuditTest,
    features,
)
from bentcoin.comparisons.audits.simulation import simulated
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.judge import judge
from bentcoin.comparisons.judging.measures.discrepancy import tail_probability
from bentcoin.comparisons.judging.measures.expectations import has_exact_judge
from bentcoin.comparisons.judging.measures.values import common
from bentcoin.comparisons.judging.reference import tally_chains
from bentcoin.comparisons.verdicts import Trial
from bentcoin.models import Case, Draws, InputError
from bentcoin.models.protocol import Exact, Generative
from bentcoin.samplers import FunctionSampler

INVARIANCE, GEWEKE = "invariance", "Geweke"
STARTS, SWEEPS = 1_000, 3  # per task
JOINT_CHAINS, JOINT_SWEEPS = 100, 8  # per task


def _stepped(
    sampler: FunctionSampler, case: Case, rng: np.random.Generator, starts: int, sweeps: int
) -> Draws:
    """Where each of many posterior draws is after some sweeps. Variables only handed back are left out.

    Without exact draws, each start is the state behind a simulated data set, and is swept on those data.
    """
    if has_exact_judge(case.model, case.data):
        drawn = cast(Exact, case.model).exact_draws(case.data, starts, rng)
        pairs: list[tuple[Case, Draws]] = [
            (case, {name: v[i] for name, v in drawn.items()}) for i in range(starts)
        ]
    else:
        pairs = [simulated(case, rng) for _ in range(starts)]
    ends, before = [], common([state for _, state in pairs])
    for each, state in pairs:
        for _ in range(sweeps):
            state = sampler.step(each, state, rng)
        ends.append(state)
    return {name: v for name, v in common(ends).items() if not np.array_equal(v, before.get(name, ()))}


def _sweep_seconds(context: AuditContext) -> float:
    context.run("first sweep", _stepped, 1, 1, tasks=context.pool.jobs)  # to let it compile
    return context.run("timing", _stepped, 30, 1, tasks=1).durations[0] / 30


def invariance(context: AuditContext, level: float, expected: float) -> Trial:
    """Exact draws must still be exact draws after a few sweeps."""
    if not has_exact_judge(context.case.model, context.case.data):
        return _from_simulated(context, level, expected)
    case, chains = context.case, context.run(INVARIANCE, _stepped, STARTS, SWEEPS, expected=expected).results
    moved = [name for name in chains[0] if all(name in chain for chain in chains)]
    try:
        known = context.expected(INVARIANCE, moved)
    except InputError:
        return Trial(INVARIANCE, case.name, "inconclusive", "`step` changes no variable that can be judged.")
    judgement = judge(known, tally_chains(known, common(chains), True), Rules(0.2, level, "independent"))
    verdict = (
        "pass"
        if judgement.cause in ("short", "doubt")
        else "fail"
        if judgement.cause == "nan"
        else judgement.verdict
    )
    found = judgement.reason if verdict == judgement.verdict or verdict == "fail" else "They show no fault."
    detail = f"{TASKS * STARTS:,} exact draws were each swept {SWEEPS} times. {found}"
    return Trial(INVARIANCE, case.name, verdict, detail, judgement=replace(judgement, verdict=verdict))


def _moving(context: AuditContext, expected: float) -> list[str]:
    return list(context.run("first sweeps", _stepped, 100, 1, tasks=1, expected=expected).results[0])


def _before_and_after(
    sampler: FunctionSampler, case: Case, rng: np.random.Generator, moving: list[str]
) -> list[dict[str, np.ndarray]]:
    pairs = []
    for _ in range(STARTS):
        fresh, start = simulated(case, rng)
        end = start
        for _ in range(SWEEPS):
            end = {**end, **sampler.step(fresh, end, rng)}
        pairs.append(features(fresh, {name: np.array([start[name], end[name]]) for name in moving}))
    return pairs


def _from_simulated(context: AuditContext, level: float, expected: float) -> Trial:
    """The state behind simulated data is an exact draw, so on average sweeps leave any feature as it is.

    Each feature is taken as its rank among all the starts and ends, which bounds its changes.
    """
    moving = _moving(context, expected)
    runs = context.run(INVARIANCE, _before_and_after, moving, expected=expected).results if moving else []
    changes = {}
    for name, pairs in common([pair for run in runs for pair in run] or [{}]).items():
        ordered = np.sort(pairs, axis=None)
        ranks = (ordered.searchsorted(pairs) + ordered.searchsorted(pairs, "right")) / (2 * ordered.size)
        changes[f"“{name}”"] = np.diff(ranks)[:, 0]
        changes[f"the spread of “{name}”"] = np.diff(np.square(2 * ranks - 1))[:, 0]
    if not (changes := {name: values for name, values in changes.items() if values.any()}):
        return Trial(
            INVARIANCE, context.case.name, "inconclusive", "`step` changes nothing that can be judged."
        )
    chances = {
        name: float(tail_probability(v.mean(), np.mean(v**2), np.abs(v).max(), v.size))
        for name, v in changes.items()
    }
    name = min(chances, key=chances.__getitem__)
    done = f"The states behind {TASKS * STARTS:,} simulated data sets were each swept {SWEEPS} times."
    score = changes[name].sum() / np.linalg.norm(changes[name])
    fault = f"{done} That {'raises' if score > 0 else 'lowers'} {name} by {abs(score):.1f} standard errors."
    return context.trial(
        INVARIANCE, fault * (chances[name] * len(chances) < level), f"{done} They show no fault."
    )


def _joint_differences(
    sampler: FunctionSampler, case: Case, rng: np.random.Generator, moving: list[str]
) -> list[dict[str, float]]:
    """For each chain that alternates a sweep with fresh data: its last features less a forward draw's."""

    def observe(fresh: Case, state: Draws) -> dict[str, np.ndarray]:
        return features(fresh, {name: np.asarray(state[name])[None] for name in moving})

    differences = []
    for _ in range(JOINT_CHAINS):
        state: Draws = {}
        for _ in range(JOINT_SWEEPS):
            fresh, state = simulated(case, rng, {name: state[name] for name in moving if state})
            state = sampler.step(fresh, state, rng)
        chained, forward = observe(fresh, state), observe(*simulated(case, rng))
        differences.append({n: float(chained[n][0] - forward[n][0]) for n in chained if n in forward})
    return differences


def geweke(context: AuditContext, level: float, expected: float) -> Trial:
    """Geweke's (2004) joint test: sweeping and redrawing the data must leave the joint distribution as it is.

    Each difference is symmetric about zero if so, and then P(|Σd| > t √Σd²) ≤ 2 exp(−t² / 2).
    """
    moving = _moving(context, expected)
    runs = context.run(GEWEKE, _joint_differences, moving, expected=expected).results
    columns = common([replicate for run in runs for replicate in run])
    differences = {name: np.round(np.nan_to_num(v, posinf=0, neginf=0), 5) for name, v in columns.items()}
    scores = {name: v.sum() / np.linalg.norm(v) for name, v in differences.items() if v.any()}
    if not scores:
        return Trial(GEWEKE, context.case.name, "inconclusive", "`step` changes nothing that can be judged.")
    limit = math.sqrt(2 * math.log(2 * len(scores) / level))
    name = max(scores, key=lambda name: abs(scores[name]))
    fault = ""
    if abs(scores[name]) > limit:
        fault = (
            f"“{name}” is too {'high' if scores[name] > 0 else 'low'} by "
            f"{abs(differences[name].mean()):.3g} after "
            f"{JOINT_SWEEPS} sweeps with fresh data: {abs(scores[name]):.1f} standard errors, where "
            f"{limit:.1f} are allowed."
        )
    passed = (
        f"Over {TASKS * JOINT_CHAINS} chains the largest of {len(scores)} scores is "
        f"{abs(scores[name]):.1f}; {limit:.1f} is allowed."
    )
    return context.trial(GEWEKE, fault, passed)


def _invariance_seconds(context: AuditContext) -> float:
    return TASKS * STARTS * SWEEPS * _sweep_seconds(context)


def _geweke_seconds(context: AuditContext) -> float:
    return TASKS * JOINT_CHAINS * JOINT_SWEEPS * (_sweep_seconds(context) + 0.001)


STEP_TESTS = (
    AuditTest("invariance", INVARIANCE, invariance, _invariance_seconds, "each", "step", Exact),
    AuditTest("geweke", GEWEKE, geweke, _geweke_seconds, "one", "step", Generative),
)
