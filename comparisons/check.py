"""Judging draws that another program made."""

import os
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from bentcoin.comparisons.advice import for_stored_draws
from bentcoin.comparisons.engines.runs import run_ours
from bentcoin.comparisons.judging.arrange import arrange
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.reference import Reference
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Check, Judgement
from bentcoin.formats import StoredDraws, read_draws
from bentcoin.models import Draws, InputError, Model, as_counts, refuse_unused, whole
from bentcoin.samplers import Progress, Settings, sampler_for, silent, workers
from bentcoin.samplers.functions.conform import conform, first_label


def check(
    model: Model,
    data: Any,
    draws: Any,
    *,
    rename: Mapping[str, str] | None = None,
    labels_from: int | None = None,
    tolerance: float = 0.1,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Check:
    """Judge draws by the exact posterior or, with none in reach, by their agreement with our sampler.

    Parameters
    ----------
    draws
        An ArviZ DataTree, or the path or paths of stored draws, with warm-up removed.
    rename
        The model's name for each variable that the draws call something else.
    labels_from
        0 or 1, for draws in which neither the first nor the last label ever occurs.

    Examples
    --------
    >>> from bentcoin.models import BetaBernoulli
    >>> from bentcoin.samplers import sample
    >>> draws = sample(BetaBernoulli(alpha=5), "HHTH", draws=5000)
    >>> check(BetaBernoulli(alpha=1), "HHTH", draws).verdict
    'fail'
    """
    data = as_counts(data)
    if labels_from not in (None, 0, 1):
        raise InputError(f"Labels run from 0 or from 1, not from {labels_from}.")
    rules, seed = Rules(tolerance, FALSE_ALARM_RATE, "claimed"), whole(seed, "seed", 0)
    reference = Reference(model, data, rules, seed)
    if isinstance(draws, str | os.PathLike | list | tuple):
        draws = read_draws(draws)
    stored = draws if isinstance(draws, StoredDraws) else StoredDraws.from_datatree(draws)
    variables = model.variables(data)
    saved, assumptions, foreign = arrange(stored, variables, data, rename or {})
    first = first_label(saved, variables) if labels_from is None else labels_from
    arrays = dict(conform(saved, model, data, next(iter(saved.values())).shape[:2], first))
    if not any(variables[name].kind == "label" for name in arrays):
        refuse_unused("These draws hold no topic labels", labels_from=labels_from)
    elif first is not None:
        assumptions.append(f"Topics are numbered from {first}.")
    reference.rules = rules if stored.in_order else replace(rules, order="unknown")

    if reference.exact:
        judgement = reference.against_exact(arrays, stored.divergences, saved)
    else:
        with workers(executor, jobs) as pool:
            ours = run_ours(reference, sampler_for(model), Settings(), pool, progress)
        judgement = _by_agreement(reference, arrays, ours.draws, stored.divergences, saved)
    judgement = replace(
        judgement, remedy=for_stored_draws(judgement, model), unread=judgement.unread + foreign
    )
    if first is None:
        doubt = "Cannot tell whether topics are numbered from 0 or from 1: neither end of the range occurs."
        assumptions.append(doubt)
        if judgement.verdict != "inconclusive":
            remedy = "Say which, with `--labels-from 0` or `--labels-from 1`."
            judgement = replace(judgement, verdict="inconclusive", reason=doubt, diagnosis="", remedy=remedy)
    verbs = {"pass": "match", "fail": "do not match", "inconclusive": "have no verdict yet against"}
    basis = verbs[judgement.verdict]
    judge = "the exact posterior" if reference.exact else "our sampler's, with no exact answer in reach"
    return Check(
        run=provenance(model, data, seed, tolerance=tolerance, rename=rename or {}, labels_from=labels_from),
        verdict=judgement.verdict,
        reason=f"The draws {basis} {judge}. {judgement.said}",
        bound=judgement.bound,
        diagnosis=judgement.diagnosis,
        judge="exact" if reference.exact else "agreement",
        judgement=judgement,
        assumptions=assumptions,
    )


def _by_agreement(
    reference: Reference, theirs: Draws, ours: Draws, divergences: int, saved: Draws
) -> Judgement:
    """Agreement counts only if our own chains are healthy too."""
    judgement = reference.against_draws(theirs, ours, divergences, saved)
    if judgement.verdict == "pass" and (back := reference.against_draws(ours, theirs)).verdict != "pass":
        reason = f"Our own sampler cannot serve as a reference here. {back.reason}"
        return replace(judgement, verdict="inconclusive", reason=reason, cause="disagreement")
    return judgement
