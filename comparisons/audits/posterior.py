"""Posterior means and spreads against the exact answer, in runs of growing length."""

import math
from dataclasses import replace

import numpy as np

from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.judging.discrepancy import needed_ess
from bentcoin.comparisons.judging.expectations import exact_targets
from bentcoin.comparisons.judging.judge import Rules, judge
from bentcoin.comparisons.judging.mixing_time import mixing_time
from bentcoin.comparisons.judging.tally import Tally, stride_for, tally
from bentcoin.comparisons.judging.values import checkable, state_size
from bentcoin.comparisons.verdicts import Trial
from bentcoin.models import Case
from bentcoin.samplers.functions.users import SamplerError, Subject

FIRST_DRAWS = 6_000
NUMBERS_PER_CALL = 4_000_000
MOST_DRAWS = 60_000_000


def draws_for(context: AuditContext, tolerance: float) -> int:
    """How many draws in all should reach the tolerance, at the mixing seen so far."""
    return max(FIRST_DRAWS, math.ceil(1.3 * needed_ess(tolerance) * context.spacing))


def _chains(context: AuditContext, total: int) -> int:
    longest = max(
        NUMBERS_PER_CALL / max(20, state_size(context.case.model, context.case.data)), 500 * context.spacing
    )
    return 4 * math.ceil(total / (4 * longest))


def seconds_for(context: AuditContext, total: int) -> float:
    """The processor time that so many draws should take."""
    return _chains(context, total) * context.call_seconds + total * context.draw_seconds


def _chain(
    subject: Subject,
    case: Case,
    rng: np.random.Generator,
    returned: list[str],
    centres: list[float],
    draws: int,
    stride: int,
) -> Tally:
    chain = subject.sample(case, draws, rng)
    if missing := set(returned) - set(chain):
        raise SamplerError(f"Your `sample` returned {', '.join(missing)} on one call but not on another.")
    return tally(checkable(case.model.quantities(case.data), returned), chain, centres, stride)


def look(context: AuditContext, test: str, total: int, rules: Rules) -> Trial:
    """Judge a fresh run of `total` draws, and learn from it how well the sampler mixes."""
    case, chains = context.case, _chains(context, total)
    every = case.model.quantities(case.data)
    quantities, draws = checkable(every, context.returned), math.ceil(total / chains)
    if not quantities:
        raise SamplerError(f"Nothing can be judged from {', '.join(context.returned)} alone.")
    reference = math.ceil(3 * total / context.spacing)
    targets = exact_targets(case.model, case.data, quantities, reference, context.rng(f"{test} reference"))
    arguments = context.returned, [t.value.mean for t in targets], draws, stride_for(chains, draws)
    expected = seconds_for(context, total) if context.draw_seconds else draws * context.call_seconds / 10
    tallies = context.run(test, _chain, *arguments, tasks=chains, expected=expected)
    context.draw_seconds = max(min(context.watched_pool.durations) - context.call_seconds, 1e-4) / draws

    def memory() -> float:
        return mixing_time(case.model, case.data, quantities, targets, context.rng("memory"))

    judgement = judge(targets, tallies, replace(rules, memory=memory))
    judgement = replace(judgement, unchecked=[q.name for q in every if q not in quantities])
    context.spacing = chains * draws / judgement.ess if judgement.ess > 0 else np.inf
    return Trial(test, case.name, judgement.verdict, judgement.reason, judgement=judgement)
