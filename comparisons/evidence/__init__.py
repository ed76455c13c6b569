"""The evidence: exact where that is in reach, and otherwise estimated."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax

from bentcoin.comparisons.evidence.bounds import Bounds, bound_evidence
from bentcoin.comparisons.evidence.estimate import Estimate, estimate_evidence
from bentcoin.comparisons.evidence.ranking import TopicEvidence, rank
from bentcoin.comparisons.result import Result, provenance
from bentcoin.models import Counts, InputError, Model, OutOfReach, as_counts
from bentcoin.models.core.distributions import log_orderings
from bentcoin.models.core.limits import above_zero, whole
from bentcoin.models.protocol import Exact, Topics, require_posterior, state_size
from bentcoin.samplers import Chains, Lengths, Progress, sampler_for, silent
from bentcoin.samplers.evidence.protocol import pool
from bentcoin.samplers.running.workers import job_count, workers

__all__ = ["Bounds", "Estimate", "Evidence", "bound_evidence", "estimate_evidence", "evidence"]

CHEAP_SECONDS = 5  # the most that an exact value beside a forced estimate may be predicted to take
HARMONIC_WARNING = (
    "A warning example, never the answer: the harmonic mean of the likelihood over posterior draws looks "
    "steady, but tends to be far too high and all but ignores the prior."
)


@dataclass(frozen=True)
class HarmonicMean:
    """What the harmonic mean estimator would have claimed."""

    log_value: float
    draws: int
    warning: str = HARMONIC_WARNING


@dataclass(frozen=True, repr=False, kw_only=True)
class Evidence(Result):
    """The natural log of the probability of the ordered observations.

    Add `log_orderings` for that of the counts. `exact_log_evidence` is there beside a forced estimate
    too, where it is cheap. `topics` rises, and has a uniform prior over its candidates. `best_topics` is
    None unless one of them beats all the others. Every other field is of the model in `run`.
    """

    kind: ClassVar[str] = "evidence"

    log_evidence: float
    exact: bool
    standard_error: float
    method: str
    log_orderings: float
    estimate: Estimate | None
    exact_log_evidence: float | None
    harmonic_mean: HarmonicMean | None
    topics: list[TopicEvidence] | None
    best_topics: int | None = None

    def summary(self) -> str:
        """Any comparison; then the value, what kind of number it is, and what stands beside it."""
        found, lines, label = self.estimate, [], ""
        if self.topics and self.run.model:
            lines, label = _comparison(self.topics), f" with K={self.run.model.priors['topics']}"
        value = _show(self.log_evidence, self.standard_error, not found or found.reliable)
        lines.append(f"Log evidence{label}: {value} ({self.method})")
        if found:
            lines.append(found.note)
            if self.exact_log_evidence is not None:
                lines.append(f"Exact{label}: {_show(self.exact_log_evidence)}")
        lines.append(f"For the counts in any order, add {_show(self.log_orderings)}.")
        if mean := self.harmonic_mean:
            lines.append(f"Harmonic mean{label}: {mean.log_value:,.2f}. {mean.warning}")
        return "\n".join(lines)


def _comparison(rows: list[TopicEvidence]) -> list[str]:
    """The conclusion, the leader's value, and every candidate's."""

    def line(row: TopicEvidence) -> str:
        share = "unknown" if row.posterior is None else f"{row.posterior:.4g}"
        value = _show(row.log_evidence, row.standard_error, row.reliable)
        return f"K={row.topics}: log evidence {value}, posterior {share}"

    ranking = rank(rows)
    return [ranking.conclusion, line(ranking.leader), "All candidates:", *(f"  {line(row)}" for row in rows)]


def sure_decimals(size: float) -> int:
    """Six decimals, or fewer where a number of this size would show more than 14 digits."""
    return 6 - sum(abs(size) >= 10.0**power for power in range(8, 14))


def _show(value: float, error: float = 0.0, reliable: bool = True) -> str:
    if not reliable:
        return f"about {value:,.1f} or more"
    return f"{value:,.4f} ± {error:.2g}" if error else f"{value:z,.{sure_decimals(value)}f}"


def exact_or_none(model: Model, data: Counts, only_if_cheap: bool = False) -> float | None:
    """The exact log evidence, if the model has one and it is in reach."""
    if not isinstance(model, Exact):
        return None
    try:
        plan = model.exact(data) if only_if_cheap and hasattr(model, "exact") else None
        if getattr(plan, "seconds", 0) > CHEAP_SECONDS:
            return None
        return float(model.log_evidence(data))
    except OutOfReach:
        return None


def _harmonic_mean(model: Model, data: Counts, seed: int, executor: Executor) -> HarmonicMean | None:
    """From one short Gibbs chain, which is left out where even that would be slow."""
    size = state_size(model, data) + data.counts.nnz
    draws = min(1000, int(2e8 / (size * (10 + getattr(model, "topics", 0)))))
    if draws < 4 or not hasattr(model, "log_likelihood"):
        return None
    try:
        lengths = Lengths(max(draws, 50), draws, 1)
        chains = Chains(sampler_for(model), model, data, 1, seed, executor).run(lengths)
    except InputError:  # past the sampler's own limits
        return None
    log_likelihood = model.log_likelihood(data, {name: values[0] for name, values in chains.items()})
    return HarmonicMean(-pool(-log_likelihood)[0], draws) if np.isfinite(log_likelihood).all() else None


def _with_topics(model: Model, topics: Iterable[int] | None) -> list[Topics]:
    if topics is None:
        return []
    if not isinstance(model, Topics):
        raise InputError(f"{type(model).__name__} has no topics whose number could be compared.")
    numbers = [whole(k, "Each number of topics", 1) for k in topics] if isinstance(topics, Iterable) else []
    if not numbers:
        raise InputError(f"topics lists the numbers of topics to compare, such as (1, 2, 3), not {topics!r}.")
    return [replace(model, topics=number) for number in sorted(set(numbers))]  # type: ignore[type-var]


def _candidates(answers: dict[int, float | Estimate]) -> list[TopicEvidence]:
    rows = [
        TopicEvidence(topics, answer.log_evidence, False, answer.standard_error, answer.reliable)
        if isinstance(answer, Estimate)
        else TopicEvidence(topics, answer, True, 0.0, True)
        for topics, answer in answers.items()
    ]
    if not rows or not all(row.reliable for row in rows):
        return rows
    shares = softmax([row.log_evidence for row in rows])
    return [replace(row, posterior=float(share)) for row, share in zip(rows, shares, strict=True)]


def evidence(
    model: Model,
    data: Any,
    *,
    estimate: bool = False,
    seed: int = 0,
    target: float = 0.1,
    seconds: float = 60,
    topics: Iterable[int] | None = None,
    of_leader: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Evidence:
    """The log evidence: exact where that is in reach, and otherwise estimated.

    Parameters
    ----------
    estimate
        Estimate it even where it could be exact.
    target, seconds
        The standard error to reach, and the most work to do, for each estimate: see `estimate_evidence`.
    topics
        Numbers of topics to compare, under the model's other priors.
    of_leader
        Make the result that of the highest-scoring of `topics`, and not of the model's own number.

    Examples
    --------
    >>> from bentcoin.models import BetaBernoulli
    >>> round(evidence(BetaBernoulli(), "HHTH").log_evidence, 4)
    -2.9957
    """
    require_posterior(model)
    data, rivals = as_counts(data), _with_topics(model, topics)
    target, seconds = above_zero(target, "target"), above_zero(seconds, "seconds")
    seed, jobs = whole(seed, "seed", 0), job_count(jobs)
    with workers(executor, jobs) as threads:
        estimated = partial(
            estimate_evidence, seed=seed, target=target, seconds=seconds, executor=threads, progress=progress
        )

        def answer_for(each: Model) -> float | Estimate:
            value = None if estimate else exact_or_none(each, data)
            return estimated(each, data) if value is None else value

        answers = {rival.topics: answer_for(rival) for rival in rivals}
        rows = _candidates(answers)
        ranking = rank(rows) if rows else None
        if ranking and of_leader:
            model = next(rival for rival in rivals if rival.topics == ranking.leader.topics)
        own = getattr(model, "topics", 0)
        answer = answers[own] if own in answers else answer_for(model)
        found = answer if isinstance(answer, Estimate) else None
        harmonic_mean = _harmonic_mean(model, data, seed, threads) if found else None
    value, known = (answer.log_evidence, None) if isinstance(answer, Estimate) else (answer, answer)
    return Evidence(
        run=provenance(model, data, seed, estimate=estimate, target=target, seconds=seconds),
        log_evidence=value,
        exact=found is None,
        standard_error=found.standard_error if found else 0.0,
        method=found.method if found else "exact",
        log_orderings=getattr(model, "log_orderings", log_orderings)(data),
        estimate=found,
        exact_log_evidence=exact_or_none(model, data, only_if_cheap=True) if estimate else known,
        harmonic_mean=harmonic_mean,
        topics=rows or None,
        best_topics=ranking.leader.topics if ranking and ranking.decided else None,
    )
