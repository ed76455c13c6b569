"""Corpora too large for an exact answer, on which the draws are held to their own conditionals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from bentcoin.comparisons.audits.context import AuditContext, AuditTest
from bentcoin.comparisons.audits.simulation import simulated
from bentcoin.comparisons.conditionals.judge import judge_tracks
from bentcoin.comparisons.conditionals.tracks import Track, track
from bentcoin.comparisons.judging.measures.values import each_chain
from bentcoin.comparisons.verdicts import Judgement, Trial
from bentcoin.models import Case, Draws
from bentcoin.models.protocol import HasConditionals, RealSize, state_size, unknown_priors
from bentcoin.samplers.functions.digits import digits_by_name
from bentcoin.samplers.functions.users import FunctionSampler, Unsupported

CONDITIONALS, INVARIANCE = "conditionals at real size", "invariance at real size"
CHAINS, DRAWS, STEPS = 2, 30, 15
MOST_NUMBERS = 2e8  # that one call may return
PART = 16  # one document in so many is run to foresee the time


def _require(case: Case, returned: Draws, role: str) -> None:
    needed = cast(HasConditionals, case.model).assignments, *unknown_priors(case.model)
    if missing := [name for name in needed if name not in returned]:
        raise Unsupported(f"Not supported: it needs {' and '.join(missing)} from `{role}`")


def _sampled(sampler: FunctionSampler, case: Case, rng: np.random.Generator, draws: int) -> Track:
    returned = sampler.call(case, draws, rng)
    chain = sampler.read(case, returned, (draws,))
    _require(case, chain, "sample")
    digits = digits_by_name(returned, case.model.variables(case.data))
    return track(cast(HasConditionals, case.model), case.data, each_chain(chain), digits)


def _stepped(sampler: FunctionSampler, case: Case, rng: np.random.Generator) -> Track:
    """The state behind simulated data is a posterior draw, so here no drift needs excusing."""
    if sampler.first_label is None:
        few = _part(case, 4)
        sampler = sampler.having_seen(few, [sampler.call(few, 100, rng)])
    case, start = simulated(case, rng)
    name = cast(HasConditionals, case.model).assignments

    def states(state: Draws) -> Iterator[Draws]:
        for _ in range(STEPS):
            moved = sampler.step(case, state, rng)
            _require(case, moved, "step")
            state = {**state, **moved}
            yield {each: state[each] for each in (name, *unknown_priors(case.model))}

    return track(cast(HasConditionals, case.model), case.data, states(start), {})


def _part(case: Case, documents: int) -> Case:
    """Its shortest documents, which are quick to run."""
    return replace(case, data=case.data.select(np.argsort(case.data.lengths, kind="stable")[:documents]))


def _time_a_part(sampler: FunctionSampler, case: Case, rng: np.random.Generator) -> float:
    part = _part(case, max(1, case.data.shape[0] // PART))
    _require(case, sampler.sample(part, 2, rng), "sample")
    return case.data.tokens / max(part.data.tokens, 1)


def seconds_for(context: AuditContext) -> float:
    """The processor time that the test should take, from a run on a small part of the corpus."""
    (times,), (part,) = context.run("timing", _time_a_part, tasks=1, expected=1_000 * context.call_seconds)
    return CHAINS * (part + times * max(part - context.call_seconds, part / times))


def _trial(title: str, context: AuditContext, judgement: Judgement) -> Trial:
    """On the audit's own cases a run is short, and can only fail."""
    name, curve = context.case.name, next(iter(judgement.curves), None)
    if judgement.verdict == "fail" or judgement.cause == "nan":
        return Trial(
            title, name, "fail", judgement.reason, judgement=replace(judgement, verdict="fail"), curve=curve
        )
    detail = f"None of {judgement.compared:,} tests finds a fault."
    if judgement.cause in ("drift", "stuck"):
        detail = "No fault shows, but the chains are not settled, so only a large one could."
    return Trial(title, name, "pass", detail, curve=curve)


def conditionals(context: AuditContext, level: float, expected: float) -> Trial:
    """Short runs of `sample`."""
    tracks = context.run(CONDITIONALS, _sampled, DRAWS, tasks=CHAINS, expected=expected).results
    return _trial(CONDITIONALS, context, judge_tracks(context.case.model, tracks, 0.5, level, "warm"))


def invariance(context: AuditContext, level: float, expected: float) -> Trial:
    """Sweeps of `step` from the state behind simulated data. Each corpus has probes of its own."""
    tracks = context.run(INVARIANCE, _stepped, tasks=CHAINS, expected=expected).results
    found = [judge_tracks(context.case.model, [each], 0.5, level / CHAINS, "posterior") for each in tracks]
    return _trial(INVARIANCE, context, next((each for each in found if each.verdict == "fail"), found[0]))


def on_own_data(context: AuditContext, tolerance: float, level: float) -> Trial:
    """What decides where the user's data have no exact answer. A run that falls short is extended."""
    case, draws = context.case, DRAWS
    most, expected = max(DRAWS, MOST_NUMBERS // state_size(case.model, case.data)), seconds_for(context)
    for attempt in range(2):
        runs = context.run(
            f"{CONDITIONALS} {attempt}", _sampled, draws, tasks=CHAINS, expected=expected * draws / DRAWS
        )
        judgement = judge_tracks(case.model, runs.results, tolerance, level / 2, "warm")
        if judgement.cause not in ("short", "drift") or draws >= most:
            break
        draws = int(min(draws * judgement.longer, most, 20_000))
    verdict = "fail" if judgement.cause == "nan" else judgement.verdict
    return Trial(
        CONDITIONALS,
        case.name,
        verdict,
        judgement.reason,
        judgement=judgement,
        curve=next(iter(judgement.curves), None),
    )


TESTS = (
    AuditTest("scale", CONDITIONALS, conditionals, seconds_for, "real", protocol=RealSize),
    AuditTest(
        "scale", INVARIANCE, invariance, lambda context: seconds_for(context) / 10, "real", "step", RealSize
    ),
)
