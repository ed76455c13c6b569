"""Judging draws that another program made."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, cast

from bentcoin.comparisons.advice import for_stored_draws
from bentcoin.comparisons.conditionals.judge import judge_tracks
from bentcoin.comparisons.conditionals.tracks import track
from bentcoin.comparisons.engines.method import Ours
from bentcoin.comparisons.engines.pymc.setup import PyMCError
from bentcoin.comparisons.engines.runs import SECONDS, Engine
from bentcoin.comparisons.identities.plan import has_identities
from bentcoin.comparisons.judged import Check
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.reference import Reference
from bentcoin.comparisons.reading.source import DrawSource
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Judgement
from bentcoin.models import Draws, InputError, Model, refuse_unused, whole
from bentcoin.models.declared.model import DeclaredModel, as_model
from bentcoin.models.protocol import HasConditionals, PyMCModel, require_posterior
from bentcoin.samplers import Progress, Settings, sampler_for, silent, workers

_VERBS = {"pass": "match", "fail": "do not match", "inconclusive": "have no verdict yet against"}
_JUDGES = {
    "exact": "the exact posterior",
    "conditionals": "the model's conditionals",
    "agreement": "our sampler's, with no exact answer in reach",
}


def check(
    model: Model | PyMCModel | type,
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
    """Judge draws by the exact posterior, or else by their own conditionals, or else by our sampler's.

    Parameters
    ----------
    model, data
        With the states of MALLET or tomotopy, these may be the class `LDA` and None: a state brings both.
        A `pm.Model` brings its data, so give None.
    draws
        With warm-up removed: an ArviZ DataTree; the path or paths of stored draws or of MALLET's states; a
        trained tomotopy model; or one chain as a list or a generator of such models, or of dicts of arrays.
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
    if labels_from not in (None, 0, 1):
        raise InputError(f"Labels run from 0 or from 1, not from {labels_from}.")
    rules, seed, rename = Rules(tolerance, FALSE_ALARM_RATE, "claimed"), whole(seed, "seed", 0), rename or {}
    if not isinstance(model := as_model(model), type):
        require_posterior(model)
    source = DrawSource(model, data, draws, rename, labels_from)
    model, data, declared = source.model, source.data, isinstance(model, DeclaredModel)
    judge: Any = "exact" if source.exact else "conditionals" if source.has_conditionals() else "agreement"
    if judge == "conditionals":
        judgement = _by_conditionals(source, rules, progress)
    else:
        reference = Reference(model, data, rules, seed)
        arrays, saved, stored = source.whole()
        reference.rules = rules if stored.in_order else replace(rules, order="unknown")
        if judge == "exact":
            judgement = reference.against_exact(arrays, stored.divergences, saved)
        elif has_identities(model, data, arrays):
            from bentcoin.comparisons.identities.judge import judge_draws  # which loads numba

            judge, measured = "conditionals", (arrays, reference.digits(arrays, saved), reference.rules, seed)
            judgement = judge_draws(model, data, *measured, stored.divergences, jobs, progress)
        else:
            others = _reference_draws(reference, jobs, executor, progress)
            judgement = _by_agreement(reference, arrays, others, stored.divergences, saved)
    reader, assumptions, labels = source.reader, source.reader.assumptions, "labels" if declared else "topics"
    judgement = replace(
        judgement, remedy=for_stored_draws(judgement, model), unread=judgement.unread + reader.foreign
    )
    if not any(model.variables(data)[name].kind == "label" for name in reader.names):
        refuse_unused("These draws hold no labels", labels_from=labels_from)
    elif reader.first_label is not None or (declared and judgement.verdict != "fail"):
        assumptions.append(f"{labels.capitalize()} are numbered from {reader.first_label or 0}.")
    else:
        doubt = (
            f"Cannot tell whether {labels} are numbered from 0 or from 1: neither end of the range occurs."
        )
        assumptions.append(doubt)
        if judgement.verdict != "inconclusive":
            remedy = "Say which, with `--labels-from 0` or `--labels-from 1`."
            judgement = replace(judgement, verdict="inconclusive", reason=doubt, diagnosis="", remedy=remedy)
    against = "PyMC's, with no exact answer in reach" if declared and judge == "agreement" else _JUDGES[judge]
    return Check(
        run=provenance(model, data, seed, tolerance=tolerance, rename=rename, labels_from=labels_from),
        verdict=judgement.verdict,
        reason=f"The draws {_VERBS[judgement.verdict]} {against}. {judgement.said}",
        bound=judgement.bound,
        diagnosis=judgement.diagnosis,
        judge=judge,
        judgement=judgement,
        assumptions=assumptions,
    )


def _by_conditionals(source: DrawSource, rules: Rules, progress: Progress) -> Judgement:
    def counted(states: Iterable[Draws]) -> Iterator[Draws]:
        for done, state in enumerate(states):
            progress("Measuring the draws", done, done + 1)
            yield state

    model, reader = cast(HasConditionals, source.model), source.reader
    tracks = [
        track(model, source.data, counted(chain), reader.digits) for chain in reader.chains(source.pieces)
    ]
    judgement = judge_tracks(model, tracks, rules.tolerance, rules.level, own_priors=reader.own_priors)
    read = {model.assignments, *(probe.series for probe in tracks[0].probes if probe.kind == "parameter")}
    return replace(judgement, unread=[name for name in reader.names if name not in read])


def _reference_draws(
    reference: Reference, jobs: int | None, executor: Executor | None, progress: Progress
) -> Draws:
    """From the model's own sampler or, for a PyMC model, from PyMC."""
    model, data = reference.model, reference.data
    if isinstance(model, DeclaredModel):
        from bentcoin.comparisons.engines.pymc.methods import pymc_methods

        try:
            return (
                Engine(reference, pymc_methods(model, data, SECONDS, True, jobs, progress), Settings())
                .run()
                .draws
            )
        except PyMCError as error:
            raise InputError(f"{error} Give draws of every free variable, which need no reference.") from None
    with workers(executor, jobs) as pool:
        return (
            Engine(reference, [Ours(sampler_for(model), model, data, pool, progress)], Settings()).run().draws
        )


def _by_agreement(
    reference: Reference, theirs: Draws, ours: Draws, divergences: int, saved: Draws
) -> Judgement:
    """Agreement counts only if our own chains are healthy too."""
    judgement = reference.against_draws(theirs, ours, divergences, saved)
    if judgement.verdict == "pass" and (back := reference.against_draws(ours, theirs)).verdict != "pass":
        reason = f"The reference sampler cannot serve here. {back.reason}"
        return replace(judgement, verdict="inconclusive", reason=reason, cause="disagreement")
    return judgement
