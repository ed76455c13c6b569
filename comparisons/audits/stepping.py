"""Two tests of a single sweep. Both use independent replicates, so they hold however slowly it mixes."""

import math
from dataclasses import replace

import numpy as np

from bentcoin.comparisons.audits.context import TASKS, AuditContext, common, features
from bentcoin.comparisons.judging.expectations import exact_targets
from bentcoin.comparisons.judging.judge import Rules, judge
from bentcoin.comparisons.judging.tally import tally
from bentcoin.comparisons.judging.values import checkable
from bentcoin.comparisons.verdicts import Trial
from bentcoin.models import Case, Draws
from bentcoin.samplers.functions.users import Subject, with_data

INVARIANCE, GEWEKE = "invariance", "Geweke"
STARTS, SWEEPS = 1_000, 3  # per task
JOINT_CHAINS, JOINT_SWEEPS = 100, 8  # per task


def _stepped(subject: Subject, case: Case, rng: np.random.Generator, starts: int, sweeps: int) -> Draws:
    """Where each of many exact draws is after some sweeps. Variables only handed back are left out."""
    before = case.model.exact_draws(case.data, starts, rng)
    ends = []
    for index in range(starts):
        state: Draws = {name: values[index] for name, values in before.items()}
        for _ in range(sweeps):
            state = subject.step(case, state, rng)
        ends.append(state)
    return {
        name: values
        for name, values in common(ends).items()
        if not np.array_equal(values, before.get(name, ()))
    }


def moving_variables(context: AuditContext) -> tuple[list[str], float]:
    """The variables that `step` changes, and the seconds that it takes."""
    context.run("first sweep", _stepped, 1, 1, tasks=context.watched_pool.jobs)
    (moved,) = context.run("first sweeps", _stepped, 100, 1, tasks=1)
    return list(moved), context.watched_pool.durations[0] / 100


def invariance(context: AuditContext, moving: list[str], level: float, expected: float) -> Trial:
    """Exact draws must still be exact draws after a few sweeps."""
    case = context.case
    chains = context.run(INVARIANCE, _stepped, STARTS, SWEEPS, expected=expected)
    quantities = checkable(case.model.quantities(case.data), set(moving).intersection(*chains))
    if not quantities:
        return Trial(INVARIANCE, case.name, "inconclusive", "`step` changes no variable that can be judged.")
    targets = exact_targets(case.model, case.data, quantities, 0, context.rng("invariance reference"))
    tallies = [tally(quantities, chain, [target.value.mean for target in targets], 1) for chain in chains]
    judgement = judge(targets, tallies, Rules(0.2, level, independent=True))
    detail = f"{TASKS * STARTS:,} exact draws were each swept {SWEEPS} times. {judgement.reason}"
    return Trial(INVARIANCE, case.name, judgement.verdict, detail, judgement=replace(judgement, remedy=""))


def _joint_differences(
    subject: Subject, case: Case, rng: np.random.Generator, moving: list[str]
) -> list[dict[str, float]]:
    """For each chain that alternates a sweep with fresh data: its last features less a forward draw's."""

    def observe(simulated: Case, state: Draws) -> dict[str, np.ndarray]:
        return features(simulated, {name: np.asarray(state[name])[None] for name in moving})

    differences = []
    for _ in range(JOINT_CHAINS):
        state: Draws = {}
        for _ in range(JOINT_SWEEPS):
            data, state = case.model.simulate(case.data, rng, {name: state[name] for name in moving if state})
            state = subject.step(with_data(case, data), state, rng)
        chained = observe(with_data(case, data), state)
        data, state = case.model.simulate(case.data, rng)
        forward = observe(with_data(case, data), state)
        differences.append(
            {name: float(chained[name][0] - forward[name][0]) for name in chained if name in forward}
        )
    return differences


def geweke(context: AuditContext, moving: list[str], level: float, expected: float) -> Trial:
    """Geweke's (2004) joint test: sweeping and redrawing the data must leave the joint distribution as it is.

    Each difference is symmetric about zero if so, and then P(|Σd| > t √Σd²) ≤ 2 exp(−t² / 2).
    """
    runs = context.run(GEWEKE, _joint_differences, moving, expected=expected)
    columns = common([replicate for run in runs for replicate in run])
    rounded = {
        name: np.round(np.nan_to_num(values, posinf=0, neginf=0), 5) for name, values in columns.items()
    }
    scores = {name: values.sum() / np.linalg.norm(values) for name, values in rounded.items() if values.any()}
    if not scores:
        return Trial(
            GEWEKE, context.case.name, "inconclusive", "`step` changes no variable that can be judged."
        )
    limit = math.sqrt(2 * math.log(2 * len(scores) / level))
    name = max(scores, key=lambda name: abs(scores[name]))
    fault = ""
    if abs(scores[name]) > limit:
        fault = (
            f"“{name}” is too {'high' if scores[name] > 0 else 'low'} by "
            f"{abs(rounded[name].mean()):.3g} after "
            f"{JOINT_SWEEPS} sweeps with fresh data: {abs(scores[name]):.1f} standard errors, where "
            f"{limit:.1f} are allowed."
        )
    passed = (
        f"Over {TASKS * JOINT_CHAINS} chains the largest of {len(scores)} scores is "
        f"{abs(scores[name]):.1f}; {limit:.1f} is allowed."
    )
    return context.trial(GEWEKE, fault, passed)
