"""How well fitted topics predict new documents, and those documents' topic proportions."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from operator import call
from typing import Any, Literal, NamedTuple

import numpy as np

from bentcoin.formats.storage.results import UNLISTED
from bentcoin.models import Counts, InputError, Model, as_counts
from bentcoin.models.core.limits import LIMITS, whole, within_limit
from bentcoin.models.protocol import Bayesian, Conjugate
from bentcoin.samplers import Progress, Stream, generator, silent, workers

LABELS = {
    "predictive": "The exact probability of every test token, a document at a time, at the fitted values.",
    "completion": "A random half of each document's tokens, each predicted from the other half alone.",
    "left_to_right": "The probability of every test token, a whole document at a time; its estimate is "
    "unbiased, so the perplexity errs slightly high.",
    "fold_in": "Topic proportions are fitted to the very tokens that are then scored, so this flatters the "
    "model and is no held-out score.",
}

type _Family = Literal["one topic each", "mixed", "mixed, no prior"]
type _Topics = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class FittedTopics:
    """What one chain's state, or EM, says about new documents. A unigram model is one topic.

    `phi` is topics × words: the posterior mean given `z`, or EM's estimate. `alpha` is LDA's prior for each
    topic. `weights` are the overall topic weights, which the mixture and pLSA use instead.
    """

    phi: np.ndarray
    alpha: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Score:
    """Per-word perplexity, exp(−Σ log probability / `tokens`). Lower is better.

    `standard_error` is over documents, and NaN if there is only one. With several chains, each document's
    log probability is their mean, and `by_chain` has each one's own perplexity. `scored` is a hash of the
    tokens that were scored.
    """

    perplexity: float
    standard_error: float
    tokens: int
    label: str
    by_chain: list[float]
    scored: str
    document_log_probability: np.ndarray = field(repr=False, metadata=UNLISTED)
    document_tokens: np.ndarray = field(repr=False, metadata=UNLISTED)


class Difference(NamedTuple):
    """One perplexity minus another."""

    difference: float
    standard_error: float


def scoring_methods(model: Model, test: Counts) -> tuple[str, ...]:
    """The scores that the model has, its main one first, or `InputError` if it has none."""
    family = _family(model, test)
    if family == "mixed, no prior":
        raise InputError(
            f"{type(model).__name__} has no held-out perplexity: it has no distribution for a new document's "
            "topics, and gives probability zero to unseen words. Use LDA, which adds the missing priors."
        )
    if family == "mixed":
        return "completion", "left_to_right", "fold_in"
    return ("predictive", "completion") if test.tokens <= LIMITS["tokens"] else ("predictive",)


def perplexity(
    model: Model,
    fitted: Sequence[FittedTopics],
    test: Any,
    *,
    methods: Iterable[str] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> dict[str, Score]:
    """Score held-out documents.

    Parameters
    ----------
    fitted
        One state for each chain. Each is scored alone and the log probabilities are averaged, so the
        score is that of a typical chain's topics, however many chains there are.
    test
        Counts over the same words as the training data, in the same order.
    methods
        By default all that the model has: `predictive` and `completion` for the unigram and the mixture;
        `completion`, `left_to_right` and `fold_in` for LDA.
    seed
        With the same seed and test data, `completion` scores the same tokens under every model.

    Examples
    --------
    >>> from bentcoin.models import DirichletMultinomial
    >>> even = FittedTopics(np.full((1, 4), 0.25), alpha=np.ones(1), weights=np.ones(1))
    >>> round(perplexity(DirichletMultinomial(), [even], [[3, 0, 1, 2]])["predictive"].perplexity, 6)
    4.0
    """
    from bentcoin.samplers.heldout.split import halves

    test = as_counts(test)
    known, family = scoring_methods(model, test), _family(model, test)
    chosen = known if methods is None else [methods] if isinstance(methods, str) else list(methods)
    if not chosen or not set(chosen) <= set(known):
        raise InputError(f"This model's scores are {', '.join(known)}; asked for {chosen!r}.")
    if not test.tokens:
        raise InputError("The test documents have no tokens to score.")
    if isinstance(fitted, FittedTopics) or not fitted:
        raise InputError("fitted must be a list with one FittedTopics for each chain.")
    chains = [_checked(model, family, state, test) for state in fitted]
    tables: dict[str, tuple[Counts, ...]] = dict.fromkeys(chosen, (test,))
    if "completion" in tables:
        tables["completion"] = halves(test, generator(seed, Stream.SCORES))
    scores = {}
    with workers(executor, jobs) as pool:
        for method, used in tables.items():
            tasks = _tasks(family, method, chains, used, seed)
            done = []
            for result in pool.map(call, tasks):
                done.append(result)
                progress(f"Scoring ({method})", len(done), len(tasks))
            scores[method] = _score(method, np.concatenate(done).reshape(len(chains), -1), used[-1])
    return scores


def paired_difference(a: Score, b: Score) -> Difference:
    """`a`'s perplexity minus `b`'s. Pairing by document makes its error far smaller than either one's."""
    if a.scored != b.scored:
        raise InputError(
            "These perplexities are on different tokens, so they cannot be compared. "
            "Score both models on the same test data, by the same method, with the same seed."
        )
    first, second = (_influence(s.document_log_probability, s.document_tokens) for s in (a, b))
    return Difference(a.perplexity - b.perplexity, _standard_error(first - second))


def infer_proportions(
    model: Model, fitted: FittedTopics, data: Any, *, seed: int = 0, draws: int = 200
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """New documents' topic proportions and the ends of 90% credible intervals, each documents × topics.

    The topics are held at `fitted`, so the intervals leave out their uncertainty. For the mixture these are
    membership probabilities, and for pLSA the most likely proportions; neither has an interval, so the ends
    are NaN. An empty document gets the prior mean, which for those two is the overall weights.

    Examples
    --------
    >>> from bentcoin.models import LDA
    >>> topics = FittedTopics(np.eye(2), alpha=np.ones(2), weights=np.full(2, 0.5))
    >>> infer_proportions(LDA(2, alpha=1.0), topics, [[3, 0], [0, 0]])[0].tolist()
    [[0.8, 0.2], [0.5, 0.5]]
    """
    from bentcoin.samplers.heldout import lda, mixture, plsa, split

    data = as_counts(data)
    family = _family(model, data)
    topics = _checked(model, family, fitted, data)
    size = topics[1].size
    memory = 8 * size * (3 * data.shape[0] + 4 * whole(draws, "draws", 1))
    within_limit("bytes of memory", memory, "The proportions", "Take fewer documents or draws at a time.")
    out = np.full((3, data.shape[0], size), np.nan)
    for index, rows in enumerate(split.blocks(data, size, draws)):
        rng = generator(seed, Stream.PROPORTIONS, index)
        if family == "mixed":
            out[:, rows] = lda.proportions(topics, draws, split.part(data, rows), rng)
        else:
            infer = mixture.proportions if family == "one topic each" else plsa.proportions
            out[0, rows] = infer(topics, split.part(data, rows))
    _require_possible(out[0].sum(axis=1), data)
    return out[0], out[1], out[2]


def _family(model: Model, data: Counts) -> _Family:
    """How the model gives a document its topics, as the axes of its variables show."""
    if isinstance(model, Conjugate):
        return "one topic each"
    axes = {frozenset(v.dims) for v in model.variables(data).values() if v.kind == "simplex"}
    if {"topic", "word"} in axes and {"document", "topic"} in axes:
        return "mixed" if isinstance(model, Bayesian) else "mixed, no prior"
    if {"topic", "word"} in axes and {"topic"} in axes:
        return "one topic each"
    raise InputError(f"{type(model).__name__} has no word distributions to apply to new documents.")


def _checked(model: Model, family: _Family, fitted: FittedTopics, data: Counts) -> _Topics:
    """Phi as words × topics, and alpha or the weights: all that the kernels read, and they check nothing."""
    name, size = "alpha" if family == "mixed" else "weights", getattr(model, "topics", 1)
    phi, prior = np.asarray(fitted.phi, np.float64), np.array(getattr(fitted, name), np.float64)
    if phi.ndim != 2 or len(phi) != size or prior.shape != (size,):
        raise InputError(
            f"The model has {size} topics, but phi has shape {phi.shape} and {name} {prior.shape}."
        )
    if phi.shape[1] != data.shape[1]:
        raise InputError(
            f"The topics are over {phi.shape[1]:,} words, but the documents are over {data.shape[1]:,}. "
            "Read them with the training vocabulary."
        )
    for what, rows in [("Each row of phi", phi), *[("The weights", prior)] * (name == "weights")]:
        if not ((rows >= 0).all() and np.allclose(rows.sum(axis=-1), 1, rtol=0, atol=1e-5)):
            raise InputError(f"{what} must be probabilities that sum to one.")
    if family == "mixed":
        if not (np.isfinite(prior) & (prior > 0)).all():
            raise InputError("alpha must be positive for every topic.")
        within_limit("tokens", data.tokens, "The table")
        within_limit("bytes of memory", 80 * data.lengths.max(), "The longest document", "Split it.")
        _require_possible(np.where(data.counts @ (phi.max(axis=0) == 0), np.nan, 0), data)
    return np.ascontiguousarray(phi.T), prior


def _require_possible(per_document: np.ndarray, data: Counts) -> None:
    if (impossible := np.flatnonzero(~np.isfinite(per_document))).size:
        raise InputError(
            f"Document {data.documents[impossible[0]]} has probability zero under these topics. "
            "Give phi as a posterior mean, which has no zeros."
        )


def _tasks(
    family: _Family, method: str, chains: Sequence[_Topics], tables: Sequence[Counts], seed: int
) -> list[Callable[[], np.ndarray]]:
    """Picklable calls that give each document's log probability, chain by chain."""
    from bentcoin.samplers.heldout import lda, mixture, split

    cuts = split.blocks(tables[-1], chains[0][1].size, lda.DRAWS if family == "mixed" else 1)
    parts = [[split.part(table, rows) for table in tables] for rows in cuts]
    if family != "mixed":
        return [partial(getattr(mixture, method), topics, *block) for topics in chains for block in parts]
    stream = partial(generator, seed, Stream.SCORES, list(LABELS).index(method))
    return [
        partial(getattr(lda, method), topics, *block, stream(chain, index))
        for chain, topics in enumerate(chains)
        for index, block in enumerate(parts)
    ]


def _score(method: str, chain_document: np.ndarray, scored: Counts) -> Score:
    log_probability = np.where(scored.lengths > 0, chain_document.mean(axis=0), 0.0)
    _require_possible(log_probability, scored)
    return Score(
        perplexity=math.exp(-log_probability.sum() / scored.tokens),
        standard_error=_standard_error(_influence(log_probability, scored.lengths)),
        tokens=scored.tokens,
        label=LABELS[method],
        by_chain=np.exp(-chain_document.sum(axis=1) / scored.tokens).tolist(),
        scored=scored.digest,
        document_log_probability=log_probability,
        document_tokens=scored.lengths,
    )


def _influence(log_probability: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """Each scored document's share of the perplexity's error, to first order."""
    per_token = log_probability.sum() / tokens.sum()
    return (math.exp(-per_token) * (per_token * tokens - log_probability) / tokens.sum())[tokens > 0]


def _standard_error(influence: np.ndarray) -> float:
    return math.sqrt(influence.size) * float(influence.std(ddof=1)) if influence.size > 1 else math.nan
