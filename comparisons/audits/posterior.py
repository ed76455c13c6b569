"""Posterior means and spreads against the exact answer, in runs of growing length."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from bentcoin.comparisons.audits.context import TASKS, AuditContext, quantities_of
from bentcoin.comparisons.judging.discrepancy import needed_ess
from bentcoin.comparisons.judging.expectations import exact_targets
from bentcoin.comparisons.judging.judge import Rules, judge
from bentcoin.comparisons.judging.mixing_time import mixing_time
from bentcoin.comparisons.judging.reference import least_ess
from bentcoin.comparisons.judging.tally import Tally, stride_for, tally
from bentcoin.comparisons.judging.values import checkable, common
from bentcoin.comparisons.verdicts import Trial
from bentcoin.models import Case, Draws, Exact
from bentcoin.models.protocol import state_size
from bentcoin.samplers.functions.users import FunctionSampler, SamplerError
from bentcoin.samplers.running.lengths import draws_needed

FIRST_DRAWS = 6_000
NUMBERS_PER_CALL = 4_000_000
MOST_DRAWS = 60_000_000


def draws_for(context: AuditContext, tolerance: float) -> int:
    """How many draws in all should reach the tolerance, at the mixing seen so far."""
    return max(FIRST_DRAWS, math.ceil(draws_needed(needed_ess(tolerance), context.spacing)))


def draws_in_reach(context: AuditContext, tolerance: float) -> int:
    """The same, or 0 if that is too many."""
    draws = draws_for(context, tolerance) if context.spacing < np.inf else 0
    return draws if draws <= MOST_DRAWS else 0


def _chains(context: AuditContext, total: int) -> int:
    size = state_size(context.case.model, context.case.data)
    longest = max(NUMBERS_PER_CALL / max(20, size), 500 * context.spacing)
    return 4 * math.ceil(total / (4 * longest))


def seconds_for(context: AuditContext, total: int) -> float:
    """The processor time that so many draws should take."""
    return _chains(context, total) * context.call_seconds + total * context.draw_seconds


def _chain(
    sampler: FunctionSampler,
    case: Case,
    rng: np.random.Generator,
    returned: tuple[str, ...],
    centres: list[float],
    draws: int,
    stride: int,
) -> Tally:
    chain = sampler.sample(case, draws, rng)
    if missing := set(returned) - set(chain):
        raise SamplerError(f"Your `sample` returned {', '.join(missing)} on one call but not on another.")
    return tally(checkable(quantities_of(case), returned), chain, centres, stride)


def look(context: AuditContext, test: str, total: int, rules: Rules) -> tuple[Trial, AuditContext]:
    """Judge a fresh run of `total` draws, and learn from it how fast and how well the sampler mixes."""
    case, chains = context.case, _chains(context, total)
    model, every = cast(Exact, case.model), quantities_of(case)
    quantities, draws = checkable(every, context.returned), math.ceil(total / chains)
    if not quantities:
        raise SamplerError(f"Nothing can be judged from {', '.join(context.returned)} alone.")
    reference = math.ceil(3 * total / context.spacing)
    targets = exact_targets(model, case.data, quantities, reference, context.rng(f"{test} reference"))
    arguments = context.returned, [t.value.mean for t in targets], draws, stride_for(chains, draws)
    expected = seconds_for(context, total) if context.draw_seconds else draws * context.call_seconds / 10
    tallies, durations = context.run(test, _chain, *arguments, tasks=chains, expected=expected)

    def memory() -> float:
        return mixing_time(model, case.data, quantities, targets, context.rng("memory"))

    judgement = judge(targets, tallies, replace(rules, memory=memory))
    judgement = replace(judgement, unchecked=[q.name for q in every if q not in quantities])
    trial = Trial(test, case.name, judgement.verdict, judgement.reason, judgement=judgement)
    return trial, _having_run(context, chains, draws, judgement.ess, durations)


def pilot(context: AuditContext) -> AuditContext:
    """Learn the same where there is no exact answer to look at."""
    draws = FIRST_DRAWS // TASKS
    chains, durations = context.run("pilot", _draws, draws, expected=draws * context.call_seconds / 10)
    ess = least_ess(quantities_of(context.case), common(chains), 0.1)
    return _having_run(context, TASKS, draws, ess, durations)


def _draws(sampler: FunctionSampler, case: Case, rng: np.random.Generator, draws: int) -> Draws:
    return sampler.sample(case, draws, rng)


def _having_run(
    context: AuditContext, chains: int, draws: int, ess: float, durations: list[float]
) -> AuditContext:
    seconds = max(min(durations) - context.call_seconds, 1e-4) / draws
    return replace(context, draw_seconds=seconds, spacing=chains * draws / ess if ess > 0 else np.inf)
