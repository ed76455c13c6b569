"""`choose_topics`: several numbers of topics, compared on the same held-out tokens."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
import pandas as pd

from bentcoin.analysis.fitting.checkpoints import require_unused
from bentcoin.analysis.fitting.methods import fit, held_out
from bentcoin.analysis.fitting.records import TopicScore
from bentcoin.analysis.fitting.result import Fit, with_scores
from bentcoin.analysis.perplexity import Score, paired_difference, perplexity, scoring_methods
from bentcoin.analysis.topics.estimates import Estimates
from bentcoin.analysis.topics.records import NAN
from bentcoin.comparisons.result import Result, provenance
from bentcoin.formats import PathLike, write_table
from bentcoin.models import Counts, InputError, Model, TopicModel, as_counts
from bentcoin.models.core.priors import topic_count
from bentcoin.samplers import Progress, Stream, generator, silent

HELD_OUT_SHARE = 0.2
SCORE = "completion"


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class TopicChoice(Result):
    """How well each number of topics predicts held-out tokens."""

    kind: ClassVar[str] = "topics"
    file_names: ClassVar[tuple[str, ...]] = (*Fit.file_names, "candidates.csv")  # all that `files` may hold

    best: int  # the number of topics with the lowest perplexity
    conclusion: str  # a sentence or two
    score: str  # the method behind every perplexity, such as "completion"
    held_out: str  # a sentence on which documents were scored
    candidates: list[TopicScore]  # by rising number of topics
    fit: Fit  # the best candidate's; in JSON, a whole result of kind "fit"

    def summary(self) -> str:
        """The conclusion, and each candidate's score."""
        rows = [
            f"  {c.topics:5} topics: perplexity {c.perplexity:.2f}, "
            f"above the best by {c.difference:.2f} ± {c.difference_error:.2f} ({c.status})"
            for c in self.candidates
        ]
        return "\n".join([self.conclusion, self.held_out, *rows])

    def files(self) -> dict[str, Callable[[Path], None]]:
        """The best fit's writers, and one for the table of candidates."""
        table = pd.DataFrame(map(dataclasses.asdict, self.candidates))
        return self.fit.files() | {"candidates.csv": lambda path: write_table(path, table)}


def choose_topics(
    model: Model,
    data: Any,
    topics: Sequence[int],
    *,
    test: Any = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> TopicChoice:
    """Fit `model` with each number of `topics`, and compare them by document completion.

    Parameters
    ----------
    test
        The documents to score. By default a random fifth of `data` is held out, and the best number of
        topics is then fitted again to all of it.
    checkpoint
        Each fit keeps a checkpoint beside this path, and all are removed at the end.
    **settings
        `chains`, `warmup`, `draws`, `thin`, `max_sweeps`, `method` and `sampler`, as for `fit`.

    Examples
    --------
    >>> from bentcoin.models import LDA
    >>> choose_topics(LDA(2), [[9, 9, 0, 0], [0, 0, 9, 9]] * 10, [1, 2], warmup=50, draws=20).best
    2
    """
    data = as_counts(data)
    models = _models(model, data, topics)
    require_unused(checkpoint)
    train, scored = _split(data, seed) if test is None else (data, held_out(model, data, test))
    if scored.lengths.max() < 2:
        raise InputError("Document completion needs a held-out document of at least two tokens.")
    shared: dict[str, Any] = {"seed": seed, "jobs": jobs, "executor": executor}
    paths: list[Path] = []

    def fit_one(candidate: TopicModel, table: Counts, name: str) -> Fit:
        if checkpoint is not None:
            paths.append(Path(checkpoint).expanduser().with_suffix(f".{name}.npz"))

        def labelled(task: str, done: float, total: float) -> None:
            progress(f"{task}, {candidate.topics} topics", done, total)

        path = paths[-1] if paths else None
        return fit(candidate, table, checkpoint=path, progress=labelled, **shared, **settings)

    scores: dict[int, Score] = {}
    facts = {}
    for size, candidate in models.items():
        result = fit_one(candidate, train, str(size))
        fitted = cast(Estimates, result.estimates).by_chain()
        scores[size] = perplexity(candidate, fitted, scored, methods=[SCORE], progress=progress, **shared)[
            SCORE
        ]
        facts[size] = _facts(result)
        if size == (best := min(scores, key=lambda k: scores[k].perplexity)):
            kept = with_scores(result, {SCORE: scores[size]}, scored)
    where = f"Each fit was scored on the same {scores[best].tokens:,} tokens of {scored.shape[0]:,} "
    if test is None:
        kept = fit_one(models[best], data, "best")
        where += "documents held out at random. The topics shown were then fitted to all the documents."
    for path in paths:
        path.unlink(missing_ok=True)
    candidates = [_candidate(size, scores[size], scores[best], facts[size]) for size in models]
    return TopicChoice(
        run=provenance(models[best], data, seed, **kept.run.settings, topics=list(models)),
        best=best,
        conclusion=_conclusion(best, candidates),
        score=SCORE,
        held_out=where if test is None else where + "test documents.",
        candidates=candidates,
        fit=kept,
    )


def _models(model: Model, data: Counts, topics: Sequence[int]) -> dict[int, TopicModel]:
    if not hasattr(model, "topics"):
        raise InputError(f"{type(model).__name__} has no topics to choose.")
    scoring_methods(model, data)
    if not isinstance(model, TopicModel):
        raise InputError("Comparing numbers of topics needs LDA or the mixture.")
    if isinstance(model.alpha, tuple):
        raise InputError("Comparing numbers of topics needs one alpha for all topics.")
    if not isinstance(topics, Iterable) or not (sizes := sorted(set(map(topic_count, topics)))):
        raise InputError(f"topics must list the numbers to compare, such as [5, 10, 20], not {topics!r}.")
    return {size: dataclasses.replace(model, topics=size) for size in sizes}


def _split(data: Counts, seed: int) -> tuple[Counts, Counts]:
    """Hold out documents that are long enough to be completed."""
    long_enough = generator(seed, Stream.HELD_OUT_DOCUMENTS).permutation(np.flatnonzero(data.lengths >= 2))
    if long_enough.size < 3:
        raise InputError("Holding documents out needs at least three of two tokens or more. Give test data.")
    held = np.sort(long_enough[: max(2, round(HELD_OUT_SHARE * long_enough.size))])
    return data.select(np.delete(np.arange(data.shape[0]), held)), data.select(held)


def _facts(result: Fit) -> dict[str, Any]:
    def mean(name: str) -> float:
        known = [v for topic in result.topics if not topic.empty and np.isfinite(v := getattr(topic, name))]
        return float(np.mean(known)) if known else NAN

    run = {"status": result.convergence.status, "sweeps": result.convergence.sweeps}
    return run | {name: mean(name) for name in ("stability", "coherence")}


def _candidate(size: int, score: Score, best: Score, facts: dict[str, Any]) -> TopicScore:
    difference, error = paired_difference(score, best)
    close = not difference > 2 * error  # an unknown error rules nothing out
    return TopicScore(size, score.perplexity, score.standard_error, difference, error, close, **facts)


def _conclusion(best: int, candidates: list[TopicScore]) -> str:
    text = f"The held-out tokens are predicted best with {best} topic{'s' * (best > 1)}."
    if close := [str(c.topics) for c in candidates if c.close and c.topics != best]:
        return f"{text} Within two paired standard errors of it: {', '.join(close)}."
    if best == candidates[-1].topics:
        return f"{text} That is the most that were tried, so more may predict better still."
    return f"{text} Every other number is worse by more than two paired standard errors."
