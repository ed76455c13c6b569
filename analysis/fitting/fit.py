"""`fit`: the fastest way to a model's posterior, chosen by what the model can do."""

import os
from concurrent.futures import Executor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.analysis.fitting.result import CSV_NOTE, Fit, csv_least, matched, run_key, with_scores
from bentcoin.analysis.fitting.variables import fit_by_sampling, fit_directly
from bentcoin.analysis.perplexity import FittedTopics, perplexity, scoring_methods
from bentcoin.analysis.topics.stored import last_topics
from bentcoin.comparisons.result import provenance
from bentcoin.formats.storage.disk import PathLike
from bentcoin.models import Counts, InputError, as_counts
from bentcoin.models.core.topic_model import TopicModel
from bentcoin.models.protocol import Conjugate
from bentcoin.samplers.protocol import Progress, silent
from bentcoin.samplers.registry import optimiser_for, sampler_for
from bentcoin.samplers.running.lengths import FOREIGN_CHECKPOINT, Settings
from bentcoin.samplers.running.workers import workers


def fit(
    model: Any,
    data: Any,
    *,
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    thin: int | None = None,
    seed: int = 0,
    max_sweeps: int | None = None,
    method: str | None = None,
    test: Any = None,
    checkpoint: PathLike | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Fit:
    """Fit any model, and say how far to trust the result.

    Parameters
    ----------
    chains
        The number of chains, or of EM's restarts.
    warmup, draws, thin
        Each chain discards `warmup` sweeps, and then keeps `draws` draws, `thin` sweeps apart. Those that
        are given are kept to. Without `draws`, the run goes on until it is healthy or its budget ends.
    max_sweeps
        That budget, per chain; for EM, the number of iterations. By default it shrinks with the problem.
    method
        "em" for a point estimate. By default "exact" if the model is conjugate, else "mcmc", else "em".
    test
        Documents to score. Text is matched to the vocabulary by word; a table must have the same columns.
    checkpoint
        A file in which a topic model's chains are saved every few seconds, on Ctrl-C and at the end.
        The same call resumes from it, and gives the draws of an unbroken run.
    jobs, executor
        Chains run on `jobs` threads, or on any `concurrent.futures.Executor`. Neither changes a result.

    Examples
    --------
    >>> from bentcoin.models import LDA
    >>> result = fit(LDA(topics=2, alpha=1.0), [[9, 1, 0], [8, 0, 0], [0, 0, 7]], draws=200)
    >>> result.topics[0].by_probability.words[0]
    '1'
    """
    data, settings = as_counts(data), Settings(chains, warmup, draws, thin, max_sweeps, seed)
    model.variables(data)
    method = _method(model, method)
    test = None if test is None else held_out(model, data, test)
    chained = method == "mcmc" and has_topic_chains(model)
    if not chained:
        require_unused(checkpoint)
    with workers(executor, jobs) as pool:
        if method == "exact":
            fields = fit_directly(model, data, settings)
        elif method == "em":
            from bentcoin.analysis.fitting.em import fit_by_em

            fields = fit_by_em(model, data, settings, pool, progress)
        elif chained:
            fields = _fit_topics(model, data, settings, pool, progress, checkpoint)
        elif test is None:
            fields = fit_by_sampling(model, data, settings, pool, progress)
        else:
            raise InputError("Scoring test data needs the model's built-in sampler. Leave the test data out.")
        asked = {name: value for name, value in asdict(settings).items() if name != "seed"}
        run = provenance(model, data, seed, **asked, method=method)
        fields["draws"].attrs["run"] = run_key(run)
        if csv_least(len(fields.get("topics", [])), data.shape[0]):
            fields["notes"] = [*fields.get("notes", []), CSV_NOTE]
        result = Fit(run=run, method=method, model=model, **fields)
        if test is None:
            return result
        fitted = (
            [FittedTopics(model.predictive(data)[None], np.ones(1), np.ones(1))]
            if method == "exact"
            else last_topics(result.draws)
        )
        scores = perplexity(model, fitted, test, seed=seed, executor=pool, progress=progress)
        return with_scores(result, scores, test)


def held_out(model: Any, data: Counts, test: Any) -> Counts:
    """The test data over the training vocabulary, or the reason why they cannot be scored."""
    test = as_counts(test)
    scoring_methods(model, data)
    words = data.vocabulary if data.has_vocabulary else None
    if test.token_places is None and words and test.has_vocabulary and test.vocabulary != words:
        raise InputError(
            f"The test table has another vocabulary ({test.shape[1]:,} words) than the training data "
            f"({data.shape[1]:,} words). Give both the same words in the same order, or match them by word "
            "with bentcoin.formats.match_vocabulary."
        )
    test = matched(test, words, data.shape[1])
    if not test.tokens:
        raise InputError("The test documents have no tokens to score.")
    return test


def require_unused(checkpoint: PathLike | None) -> None:
    """Refuse another run's checkpoint, which an output folder would discard once this run is published."""
    if checkpoint is not None and os.path.lexists(Path(checkpoint).expanduser()):
        raise InputError(f"The checkpoint {checkpoint} is from another kind of run. {FOREIGN_CHECKPOINT}")


def has_topic_chains(model: Any) -> bool:
    """Whether the model's sampler moves assignments that fill count tables."""
    if not isinstance(model, TopicModel):
        return False
    from bentcoin.samplers.kernels.topic_gibbs import TopicGibbs

    return isinstance(sampler_for(model), TopicGibbs)


def _method(model: Any, asked: str | None) -> Any:
    if isinstance(model, Conjugate):
        known = ["exact"]
    else:
        known = ["mcmc", "em"] if optimiser_for(model) else ["mcmc"]
        try:
            sampler_for(model)
        except InputError:
            if not (known := known[1:]):
                raise
    if asked is not None and asked not in known:
        raise InputError(f"The method for {type(model).__name__} is {' or '.join(known)}, not {asked!r}.")
    return asked or known[0]


def _fit_topics(
    model: TopicModel,
    data: Counts,
    settings: Settings,
    executor: Executor,
    progress: Progress,
    checkpoint: PathLike | None,
) -> dict[str, Any]:
    from bentcoin.analysis.fitting.topic_chains import TopicRun
    from bentcoin.analysis.topics.summary import summarise

    if not data.tokens:
        raise InputError("There are no topics to fit: every document is empty.")
    sampler: Any = sampler_for(model)
    path = None if checkpoint is None else Path(checkpoint).expanduser()
    chains = TopicRun(sampler, model, data, settings).finish(executor, progress, path)
    progress("Summarising", 0, 1)
    fields = summarise(sampler, model, data, chains, settings.seed)
    progress("Summarising", 1, 1)
    return fields
