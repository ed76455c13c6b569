"""`fit`: the fastest way to a model's posterior, chosen by what the model can do."""

from concurrent.futures import Executor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.analysis.fitting.checkpoints import finish_with_checkpoints, require_unused
from bentcoin.analysis.fitting.request import FitRequest
from bentcoin.analysis.fitting.result import Fit, matched, with_scores
from bentcoin.analysis.fitting.variables import fit_by_sampling, fit_directly
from bentcoin.analysis.perplexity import FittedTopics, perplexity, scoring_methods
from bentcoin.comparisons.result import provenance
from bentcoin.formats import PathLike
from bentcoin.models import Counts, InputError, Model, TopicModel, as_counts, refuse_unused, whole
from bentcoin.models.protocol import Conjugate
from bentcoin.samplers import SamplerChoice, Settings, workers
from bentcoin.samplers.functions.users import SELF_WARMING, FunctionSampler
from bentcoin.samplers.protocol import Optimiser, Progress, Sampler, silent
from bentcoin.samplers.registry import Algorithm, algorithm_for, named, optimiser_for, sampler_for


def fit(
    model: Model,
    data: Any,
    *,
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    thin: int | None = None,
    seed: int = 0,
    max_sweeps: int | None = None,
    method: str | None = None,
    sampler: SamplerChoice | None = None,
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
    sampler
        Another of the model's samplers, by name, or a function of your own.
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
    data, settings, seed = (
        as_counts(data),
        Settings(chains, warmup, draws, thin, max_sweeps),
        whole(seed, "seed", 0),
    )
    model.variables(data)
    algorithm, test = (
        _algorithm(model, method, sampler),
        None if test is None else held_out(model, data, test),
    )
    if isinstance(algorithm, FunctionSampler):
        refuse_unused(SELF_WARMING, warmup=warmup)
    if not keeps_checkpoints(model, method, sampler):
        require_unused(checkpoint)
        if checkpoint is not None:
            raise InputError("Only a topic model's own Gibbs chains keep a checkpoint, so leave it out.")
    method = "exact" if algorithm is None else "em" if isinstance(algorithm, Optimiser) else "mcmc"
    run = provenance(model, data, seed, **asdict(settings), method=method, **named(sampler))
    with workers(executor, jobs) as pool:
        request: FitRequest[Any] = FitRequest(model, data, settings, seed, run, pool, progress)
        if algorithm is None:
            result = fit_directly(request)
        elif isinstance(algorithm, Optimiser):
            from bentcoin.analysis.fitting.em import fit_by_em

            result = fit_by_em(request, algorithm)
        elif isinstance(model, TopicModel):
            result = _fit_topics(request, algorithm, checkpoint)
        else:
            result = fit_by_sampling(request, algorithm)
        if test is None:
            return result
        if result.estimates:
            fitted = result.estimates.by_chain()
        elif isinstance(model, Conjugate):
            fitted = [FittedTopics(model.predictive(data)[None], np.ones(1), np.ones(1))]
        else:
            raise InputError("Scoring test data needs a fit with topics. Leave the test data out.")
        scores = perplexity(model, fitted, test, seed=seed, executor=pool, progress=progress)
        return with_scores(result, scores, test)


def held_out(model: Model, data: Counts, test: Any) -> Counts:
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


def keeps_checkpoints(model: Model, method: str | None = None, sampler: SamplerChoice | None = None) -> bool:
    """Whether such a fit can be saved as it goes, and resumed."""
    return isinstance(model, TopicModel) and isinstance(_algorithm(model, method, sampler), Sampler)


def _algorithm(model: Model, method: str | None, sampler: SamplerChoice | None) -> Algorithm | None:
    """What `fit` runs, or None for a closed form."""
    if sampler is None and isinstance(model, Conjugate) and method in (None, "exact"):
        return None
    if method not in (None, "mcmc", "em"):
        raise InputError(
            f"The method is mcmc, em or, for a conjugate model with no sampler, exact; not {method!r}."
        )
    return {None: algorithm_for, "mcmc": sampler_for, "em": optimiser_for}[method](model, sampler)


def _fit_topics(
    request: FitRequest[TopicModel], sampler: Sampler[Any] | FunctionSampler, checkpoint: PathLike | None
) -> Fit:
    from bentcoin.analysis.fitting.self_check import check_chains
    from bentcoin.analysis.fitting.topic_chains import TopicRun
    from bentcoin.analysis.fitting.topic_summary import summarise

    if not request.data.tokens:
        raise InputError("There are no topics to fit: every document is empty.")
    run, name = TopicRun(request, sampler), request.run.settings.get("sampler")
    path = None if checkpoint is None else Path(checkpoint).expanduser()
    chains = finish_with_checkpoints(run, path, name) if path else run.finish()
    request.progress("Summarising", 0, 1)
    checked = check_chains(request, chains)
    result = replace(summarise(request, chains), conditionals=checked)
    request.progress("Summarising", 1, 1)
    return result
