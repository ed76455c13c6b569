"""Judging draws that another program made."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, cast

from bentcoin.comparisons.advice import for_stored_draws
from bentcoin.comparisons.conditionals.judge import judge_tracks
from bentcoin.comparisons.conditionals.reading import StateReader
from bentcoin.comparisons.conditionals.tracks import track
from bentcoin.comparisons.engines.runs import run_ours
from bentcoin.comparisons.judging.arrange import arrange
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.measures.expectations import has_exact_judge
from bentcoin.comparisons.judging.measures.values import common, length_of
from bentcoin.comparisons.judging.reference import Reference, is_small
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Check, Judgement
from bentcoin.formats import StoredDraws
from bentcoin.formats.draws.pieces import as_stored, in_pieces, peek
from bentcoin.formats.draws.states import TopicState
from bentcoin.formats.draws.stored import check_lengths
from bentcoin.models import Counts, Draws, InputError, Model, as_counts, refuse_unused, whole
from bentcoin.models.core.naming import build_model
from bentcoin.models.protocol import HasConditionals, require_posterior, unknown_priors
from bentcoin.samplers import Progress, Settings, sampler_for, silent, workers
from bentcoin.samplers.functions.conform import conform

_VERBS = {"pass": "match", "fail": "do not match", "inconclusive": "have no verdict yet against"}
_JUDGES = {
    "exact": "the exact posterior",
    "conditionals": "the model's conditionals",
    "agreement": "our sampler's, with no exact answer in reach",
}


def check(
    model: Model | type,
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
    if not isinstance(model, type):
        require_posterior(model)
    source = _Source(model, data, draws, rename, labels_from)
    model, data = source.model, source.data
    judge: Any = "exact" if source.exact else "conditionals" if source.has_conditionals() else "agreement"
    if judge == "conditionals":
        judgement = _by_conditionals(source, rules, progress)
    else:
        reference = Reference(model, data, rules, seed)
        arrays, saved, stored = source.whole()
        reference.rules = rules if stored.in_order else replace(rules, order="unknown")
        if judge == "exact":
            judgement = reference.against_exact(arrays, stored.divergences, saved)
        else:
            with workers(executor, jobs) as pool:
                ours = run_ours(reference, sampler_for(model), Settings(), pool, progress)
            judgement = _by_agreement(reference, arrays, ours.draws, stored.divergences, saved)
    reader, assumptions = source.reader, source.reader.assumptions
    judgement = replace(
        judgement, remedy=for_stored_draws(judgement, model), unread=judgement.unread + reader.foreign
    )
    if not any(model.variables(data)[name].kind == "label" for name in reader.names):
        refuse_unused("These draws hold no topic labels", labels_from=labels_from)
    elif reader.first_label is not None:
        assumptions.append(f"Topics are numbered from {reader.first_label}.")
    else:
        doubt = "Cannot tell whether topics are numbered from 0 or from 1: neither end of the range occurs."
        assumptions.append(doubt)
        if judgement.verdict != "inconclusive":
            remedy = "Say which, with `--labels-from 0` or `--labels-from 1`."
            judgement = replace(judgement, verdict="inconclusive", reason=doubt, diagnosis="", remedy=remedy)
    return Check(
        run=provenance(model, data, seed, tolerance=tolerance, rename=rename, labels_from=labels_from),
        verdict=judgement.verdict,
        reason=f"The draws {_VERBS[judgement.verdict]} {_JUDGES[judge]}. {judgement.said}",
        bound=judgement.bound,
        diagnosis=judgement.diagnosis,
        judge=judge,
        judgement=judgement,
        assumptions=assumptions,
    )


class _Source:
    """The draws, of which nothing is read twice, and no more at once than the judge needs."""

    def __init__(
        self, model: Model | type, data: Any, draws: Any, rename: Mapping[str, str], labels_from: int | None
    ) -> None:
        self._draws, self._rename = draws, rename
        known = not isinstance(model, type) and data is not None
        data = None if data is None else as_counts(data)
        self._stored = as_stored(draws) if known and _in_exact_reach(cast(Model, model), data) else None
        first, self.pieces = peek([(0, self._stored)] if self._stored else in_pieces(draws), 2)
        if isinstance(state := first[0][1], TopicState):
            model = build_model(model, state.priors) if isinstance(model, type) else model
            data = state.counts() if data is None else data
        elif not known:
            raise InputError(
                "Only the states of MALLET and tomotopy bring their own data and priors. Give both."
            )
        self.model, self.data = cast(Model, model), cast(Counts, data)
        self.reader = StateReader(self.model, self.data, first, rename, labels_from)
        self.exact = not self.reader.own_priors and _in_exact_reach(self.model, self.data)

    def has_conditionals(self) -> bool:
        """Whether the draws hold all that their conditionals depend on."""
        if not isinstance(self.model, HasConditionals):
            return False
        needed = [self.model.assignments, *(() if self.reader.own_priors else unknown_priors(self.model))]
        if (missing := [name for name in needed if name not in self.reader.names]) and not is_small(
            self.model, self.data
        ):
            raise InputError(
                "Draws of data this large are judged by their conditionals, which need "
                f"{' and '.join(missing)}."
            )
        return not missing

    def whole(self) -> tuple[Draws, Draws, StoredDraws]:
        """Every draw, as chains × draws × ...: in the model's terms, as they were saved, and as stored."""
        if (stored := self._stored or as_stored(self._draws)) is None:
            chains = [common(list(chain)) for chain in self.reader.chains(self.pieces)]
            check_lengths({f"chain {number}": length_of(chain) for number, chain in enumerate(chains, 1)})
            return common(chains), {}, StoredDraws({})
        saved = arrange(stored, self.model.variables(self.data), self.data, self._rename)[0]
        leading = next(iter(saved.values())).shape[:2]
        return conform(saved, self.model, self.data, leading, self.reader.first_label), saved, stored


def _in_exact_reach(model: Model, data: Counts) -> bool:
    return is_small(model, data) and has_exact_judge(model, data)


def _by_conditionals(source: _Source, rules: Rules, progress: Progress) -> Judgement:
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


def _by_agreement(
    reference: Reference, theirs: Draws, ours: Draws, divergences: int, saved: Draws
) -> Judgement:
    """Agreement counts only if our own chains are healthy too."""
    judgement = reference.against_draws(theirs, ours, divergences, saved)
    if judgement.verdict == "pass" and (back := reference.against_draws(ours, theirs)).verdict != "pass":
        reason = f"Our own sampler cannot serve as a reference here. {back.reason}"
        return replace(judgement, verdict="inconclusive", reason=reason, cause="disagreement")
    return judgement
