"""The posterior, by the exact answer or by identities: in ever longer runs, and across many short calls."""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bentcoin.comparisons.advice import MENDS
from bentcoin.comparisons.audits.context import TASKS, AuditContext
from bentcoin.comparisons.identities.plan import declared
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.judge import judge
from bentcoin.comparisons.judging.measures.discrepancy import needed_ess
from bentcoin.comparisons.judging.measures.panel import Panel
from bentcoin.comparisons.judging.measures.tally import Ruler, Strides, Tally, tally
from bentcoin.comparisons.judging.measures.values import common
from bentcoin.comparisons.judging.reference import Reference, tally_chains
from bentcoin.comparisons.verdicts import Judgement, Trial
from bentcoin.models import Case, Draws
from bentcoin.models.protocol import state_size
from bentcoin.samplers.functions.digits import Digits
from bentcoin.samplers.functions.users import FunctionSampler, SamplerError
from bentcoin.samplers.running.lengths import draws_needed

if TYPE_CHECKING:
    from bentcoin.comparisons.identities.balance import Balance

FIRST_DRAWS = 6_000
NUMBERS_PER_CALL = 4_000_000
MOST_DRAWS = 60_000_000
MOST_JUDGE_SECONDS = 30  # about where the identities start to leave draws out
CALLS = "separate calls"
CALL_COUNTS, DRAWS_PER_CALL, MOST_CALL_SECONDS = (256, 8_192), 20, 120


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
    """The processor time that a look at so many draws should take."""
    judging = min(total * context.judge_seconds, MOST_JUDGE_SECONDS)
    return _chains(context, total) * context.call_seconds + total * context.draw_seconds + judging


def _checked(
    sampler: FunctionSampler, case: Case, rng: np.random.Generator, returned: Collection[str], draws: int
) -> Draws:
    chain = sampler.sample(case, draws, rng)
    if missing := set(returned) - set(chain):
        raise SamplerError(f"Your `sample` returned {', '.join(missing)} on one call but not on another.")
    return chain


def _chain(
    sampler: FunctionSampler,
    case: Case,
    rng: np.random.Generator,
    panel: Panel,
    ruler: Ruler,
    draws: int,
    strides: Strides,
) -> Tally:
    return tally(panel, ruler, [_checked(sampler, case, rng, panel.returned, draws)], strides)


def _balanced(
    sampler: FunctionSampler,
    case: Case,
    rng: np.random.Generator,
    returned: Collection[str],
    draws: int,
    chains: int,
    digits: Mapping[str, Digits],
) -> "tuple[Balance, float]":
    from bentcoin.comparisons.identities.balance import balance  # which loads numba

    (moves,) = rng.spawn(1)
    chain, began = _checked(sampler, case, rng, returned, draws), time.perf_counter()
    return balance(case.model, case.data, chain, chains, digits, moves), time.perf_counter() - began


def _by_identities(context: AuditContext, balances: Sequence["Balance"], rules: Rules) -> Judgement:
    from bentcoin.comparisons.identities.judge import judge_balances

    model, _ = declared(context.case.model, context.case.data)
    return judge_balances(model, balances, rules, context.returned, bool(context.digits))


def look(context: AuditContext, test: str, total: int, rules: Rules) -> tuple[Trial, AuditContext]:
    """Judge a fresh run of `total` draws, and learn from it how fast and how well the sampler mixes."""
    chains = _chains(context, total)
    draws = math.ceil(total / chains)
    expected = seconds_for(context, total) if context.draw_seconds else draws * context.call_seconds / 10
    if context.judge == "exact":
        known = context.expected(test, context.returned, math.ceil(3 * total / context.spacing))
        arguments = known.panel, known.ruler, draws, Strides.of(len(known.panel.rows), chains, draws)
        tallies, durations = context.run(test, _chain, *arguments, tasks=chains, expected=expected)
        judgement = judge(known, tallies, rules)
    else:
        measuring = context.returned, draws, chains, context.digits
        runs, durations = context.run(test, _balanced, *measuring, tasks=chains, expected=expected)
        balances, judging = zip(*runs, strict=True)
        judgement, durations = _by_identities(context, balances, rules), [*np.subtract(durations, judging)]
        context = replace(context, judge_seconds=min(judging) / draws)
    if judgement.cause == "nan":  # no warm-up or slow mixing excuses that
        judgement = replace(judgement, verdict="fail", diagnosis=f"{MENDS['nan']}.")
    trial = Trial(test, context.case.name, judgement.verdict, judgement.reason, judgement=judgement)
    return trial, _having_run(context, chains, draws, judgement.ess, durations)


def _last_draws(
    sampler: FunctionSampler, case: Case, rng: np.random.Generator, returned: Collection[str], calls: int
) -> Draws:
    chains = [_checked(sampler, case, stream, returned, DRAWS_PER_CALL) for stream in rng.spawn(calls)]
    return {name: np.array([chain[name][-1] for chain in chains]) for name in returned}


def _of_independent(context: AuditContext, draws: Draws, rules: Rules) -> Judgement:
    if context.judge == "exact":
        known = context.expected(CALLS, context.returned, labels=False)
        return judge(known, tally_chains(known, draws, independent=True), rules)
    from bentcoin.comparisons.identities.judge import judge_draws

    return judge_draws(context.case.model, context.case.data, draws, context.digits, rules, context.seed)


def separate_calls(context: AuditContext, level: float) -> Trial:
    """Judge the last draws of many short calls. They are independent, however slowly a chain moves."""
    each = context.call_seconds + DRAWS_PER_CALL * context.draw_seconds
    for calls in [CALL_COUNTS[0], *(count for count in CALL_COUNTS[1:] if count * each < MOST_CALL_SECONDS)]:
        runs = context.run(
            f"{calls} {CALLS}", _last_draws, context.returned, calls // TASKS, expected=calls * each
        )
        rules = Rules(0.5, level / len(CALL_COUNTS), "independent")
        judgement = _of_independent(context, common(runs.results), rules)
        if judgement.verdict == "fail":
            detail = (
                f"{calls:,} separate calls agree on something wrong, so the sampler is wrong, or has too "
                "little warm-up."
            )
            return Trial(
                CALLS, context.case.name, "fail", f"{detail} {judgement.reason}", judgement=judgement
            )
    return Trial(CALLS, context.case.name, "pass", f"The last draws of {calls:,} short calls show no fault.")


def pilot(context: AuditContext) -> AuditContext:
    """Learn the same as from a look, where nothing can judge a run."""
    draws, case = FIRST_DRAWS // TASKS, context.case
    chains, durations = context.run("pilot", _draws, draws, expected=draws * context.call_seconds / 10)
    ess = Reference(case.model, case.data, Rules(0.1, 0.0), context.seed).least_ess(common(chains))
    return _having_run(context, TASKS, draws, ess, durations)


def _draws(sampler: FunctionSampler, case: Case, rng: np.random.Generator, draws: int) -> Draws:
    return sampler.sample(case, draws, rng)


def _having_run(
    context: AuditContext, chains: int, draws: int, ess: float, durations: list[float]
) -> AuditContext:
    seconds = max(min(durations) - context.call_seconds, 1e-4) / draws
    return replace(context, draw_seconds=seconds, spacing=chains * draws / ess if ess > 0 else np.inf)
