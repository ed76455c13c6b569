"""`Fit`: what `fit` returns, and what can be done with it afterwards."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args, get_origin

import numpy as np
import pandas as pd
import xarray as xr

from bentcoin.analysis.perplexity import Score, infer_proportions
from bentcoin.analysis.topics.explorer import largest
from bentcoin.analysis.topics.records import (
    LEVEL,
    NAN,
    Convergence,
    Passage,
    Topic,
    VariableSummary,
    WordIndex,
)
from bentcoin.analysis.topics.stored import Estimates
from bentcoin.comparisons.result import UNLISTED, Result
from bentcoin.formats import load_draws, match_vocabulary, read_results, write_draws, write_table
from bentcoin.formats.storage.disk import PathLike, reading
from bentcoin.formats.storage.results import plain
from bentcoin.models import MODELS, Counts, InputError, as_counts
from bentcoin.models.core.naming import build_model
from bentcoin.samplers.running.workers import whole

CSV_CELLS = 250_000  # documents.csv lists every document and topic up to here
CSV_LEAST = 0.01  # and beyond it, the proportions from here up
CSV_NOTE = f"documents.csv lists each document's largest proportion and those from {CSV_LEAST:.0%} up."
FILE_NAMES = "draws.nc", "variables.csv", "topics.csv", "topic_words.csv", "documents.csv"
SUMMARY_LINES = 20


@dataclass(frozen=True, repr=False, kw_only=True, eq=False)
class Fit(Result):
    """A fitted model. Fields that do not apply to the model are empty."""

    kind: ClassVar[str] = "fit"
    file_names: ClassVar[tuple[str, ...]] = FILE_NAMES  # all that `files` may hold

    method: Literal["exact", "mcmc", "em"]
    convergence: Convergence
    notes: list[str] = field(default_factory=list)  # sentences: rows were pooled, a table was cut, ...
    level: float = LEVEL  # of every credible interval
    variables: list[VariableSummary] = field(
        default_factory=list
    )  # at most 200; of topic models, learned priors
    log_evidence: float = NAN  # where it has a closed form
    topics: list[Topic] = field(default_factory=list)
    shown_chains: list[int] = field(default_factory=list)  # the chains that `topics` describes
    measures: dict[str, str] = field(default_factory=dict)  # of coherence, relevance, stability, intervals
    word_index: WordIndex | None = None
    passages: list[Passage] = field(default_factory=list)  # at most 40 documents, typical of the topics
    perplexity: dict[str, float] = field(default_factory=dict)  # per word of the test data, by method
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)  # each method's `Score`, field by field
    draws: xr.DataTree = field(metadata=UNLISTED)
    model: Any = field(metadata=UNLISTED)

    def summary(self) -> str:
        """Why the run stopped, the diagnosis, the leading topics or variables, and any scores."""
        lines = [f"{self.run['model']['title']}. {self.convergence.reason}", self.convergence.diagnosis]
        rows = [
            f"  {v.name}: {v.mean:.4g} ({self.level:.0%} interval {v.lower:.4g} to {v.upper:.4g})"
            for v in self.variables
        ] + [
            f"  {topic.number:3} {topic.share:6.1%}  {' '.join(topic.by_relevance.words[:8]) or topic.label}"
            for topic in self.topics
        ]
        lines += rows[:SUMMARY_LINES] + [f"  and {len(rows) - SUMMARY_LINES:,} more"] * (
            len(rows) > SUMMARY_LINES
        )
        for method, score in self.scores.items():
            error = f" ± {score['standard_error']:.3g}" if (score["standard_error"] or 0) > 0 else ""
            lines.append(f"Perplexity ({method.replace('_', ' ')}): {score['perplexity']:.4f}{error}")
        return "\n".join(lines + self.notes)

    @cached_property
    def _estimates(self) -> Estimates:
        if not self.topics:
            raise InputError(f"{self.run['model']['title']} has no topics. Use variable_table.")
        return Estimates.read(self.draws, [chain - 1 for chain in self.shown_chains])

    def _names(self, axis: str) -> np.ndarray:
        return np.asarray(self.draws["constant_data"][axis], object)

    def variable_table(self) -> pd.DataFrame:
        """Each scalar's mean, SD and credible interval. Of a topic model, the learned priors'."""
        if "summary" in self.draws.children:
            return self.draws["summary"].to_dataset().to_dataframe().reset_index()
        rows = [(v.name, v.mean, v.sd, v.lower, v.upper) for v in self.variables]
        return pd.DataFrame(rows, columns=["variable", "mean", "sd", "lower", "upper"])

    def topic_table(self, words: int | None = 100) -> pd.DataFrame:
        """Each topic's most probable `words`, or all: topic, word, probability, lower and upper."""
        phi = self._estimates.phi
        most = phi.mean.shape[1] if words is None else whole(words, "words", 1)
        ranked = np.array([largest(row, most) for row in phi.mean])
        topics, columns = np.repeat(np.arange(len(ranked)), ranked.shape[1]), ranked.ravel()
        lower, upper = phi.interval(topics, columns)
        names = {"topic": topics + 1, "word": self._names("word")[columns]}
        return pd.DataFrame(
            names | {"probability": phi.mean[topics, columns], "lower": lower, "upper": upper}
        )

    def document_table(self, least: float = 0.0) -> pd.DataFrame:
        """Each document's topic proportions: document, topic, proportion, lower and upper.

        Proportions below `least` are left out, except each document's largest. Where a document has one
        topic, the proportion is that topic's probability, and has no interval.
        """
        theta = self._estimates.theta
        listed = theta.mean >= least
        listed[np.arange(len(listed)), theta.mean.argmax(axis=1)] = True
        cells = np.nonzero(listed)
        return _proportions(self._names("document"), cells, theta.mean[cells], *theta.interval(*cells))

    def transform(self, new_data: Any) -> pd.DataFrame:
        """New documents' topic proportions, laid out like `document_table`, with the topics held fixed.

        Words are matched by name, and unknown ones are dropped; `attrs["notes"]` says which.
        """
        fitted, words = self._estimates.fitted, self._names("word")
        if self.model is None:
            raise InputError("This fit is of a model that is not built in. Pass the model to load_fit.")
        named = self.draws["constant_data"].attrs["has_vocabulary"]
        data = matched(as_counts(new_data), tuple(words) if named else None, words.size)
        columns = infer_proportions(self.model, fitted, data, seed=self.run["seed"])
        cells = np.divmod(np.arange(columns[0].size), len(self.topics))
        table = _proportions(np.array(data.documents, object), cells, *map(np.ravel, columns))
        table.attrs["notes"] = list(data.notes)
        return table

    def files(self) -> dict[str, Callable[[Path], None]]:
        """Writers for `draws.nc` and the CSV files, as `OutputFolder.publish` takes them."""
        tables: dict[str, Callable[[], pd.DataFrame]] = {}
        if self.variables:
            tables["variables.csv"] = self.variable_table
        if self.topics:
            least = csv_least(len(self.topics), self.run["data"]["documents"])
            columns = ["number", "label", "share", "coherence", "stability", "recurs"]
            overview = pd.DataFrame(
                [[getattr(t, name) for name in columns] for t in self.topics], columns=columns
            )
            tables["topics.csv"] = lambda: overview.rename(columns={"number": "topic"})
            tables["topic_words.csv"] = self.topic_table
            tables["documents.csv"] = lambda: self.document_table(least)

        def writer(table: Callable[[], pd.DataFrame]) -> Callable[[Path], None]:
            return lambda path: write_table(path, table())

        writers = {name: writer(table) for name, table in tables.items()}
        return {"draws.nc": lambda path: write_draws(path, self.draws), **writers}


def csv_least(topics: int, documents: int) -> float:
    """The smallest proportion that `documents.csv` lists."""
    return CSV_LEAST if topics * documents > CSV_CELLS else 0.0


def _proportions(names: np.ndarray, cells: tuple[np.ndarray, ...], *columns: np.ndarray) -> pd.DataFrame:
    values = dict(zip(("proportion", "lower", "upper"), columns, strict=True))
    return pd.DataFrame({"document": names[cells[0]], "topic": cells[1] + 1, **values})


def matched(data: Counts, words: Sequence[str] | None, size: int) -> Counts:
    """`data` over a fit's `size` words: by name where both have names, and otherwise by position."""
    if words is not None and data.has_vocabulary:
        return match_vocabulary(data, words)
    if data.has_vocabulary and data.token_places is not None:
        raise InputError(
            "Text cannot be matched to words that have no names. Fit the data with a vocabulary."
        )
    if data.shape[1] != size:
        raise InputError(
            f"The new data have a vocabulary of {data.shape[1]:,} words, but the fitted data have {size:,}. "
            "Words without names are matched by position, so give both the same columns."
        )
    return data


def with_scores(result: Fit, scores: Mapping[str, Score], test: Counts) -> Fit:
    """The fit with its held-out scores. Beside an exact predictive one, the others are only in `scores`."""
    main = ["predictive"] if "predictive" in scores else list(scores)
    details = {
        method: {f.name: getattr(score, f.name) for f in dataclasses.fields(score) if f.metadata != UNLISTED}
        for method, score in scores.items()
    }
    return dataclasses.replace(
        result,
        perplexity={method: scores[method].perplexity for method in main},
        scores=details,
        notes=result.notes + [f"Test data: {note}" for note in test.notes],
    )


def load_fit(folder: PathLike, model: Any = None) -> Fit:
    """Restore a fit from the `results.json` and `draws.nc` in `folder`, without sampling again.

    Of a comparison of numbers of topics, it is the best one's fit. `model` is needed only to `transform`
    with a model that is not built in.
    """
    path = Path(folder).expanduser() / "results.json"
    results = read_results(path)
    results = results.get("fit", results)
    with reading(path, "a fit", KeyError, TypeError, AttributeError):
        if results.get("kind") != Fit.kind:
            raise InputError(f"{path} holds a result of kind {results.get('kind')!r}, not a fit.")
        run = {name: results[name] for name in ("model", "data", "seed", "settings", "versions")}
        if model is None and run["model"]["name"] in MODELS:
            model = build_model(MODELS[run["model"]["name"]], run["model"]["priors"])
        listed = [f for f in dataclasses.fields(Fit) if f.metadata != UNLISTED and f.name != "run"]
        fields = {f.name: _restore(f.type, results[f.name]) for f in listed}
    draws = load_draws(path.with_name("draws.nc"))
    if draws.attrs.get("run") != run_key(run):
        raise InputError(f"{path} and the draws.nc beside it are not from the same run.")
    return Fit(run=run, draws=draws, model=model, **fields)


def run_key(run: Mapping[str, Any]) -> str:
    """The facts of a run as text, which `draws.nc` carries too."""
    return json.dumps(plain(run), sort_keys=True)


def _restore(kind: Any, value: Any) -> Any:
    """A field of type `kind` from its JSON."""
    if value is None:
        return NAN if kind is float else None
    if get_origin(kind) is list:
        return [_restore(get_args(kind)[0], item) for item in value]
    record: Any = next(
        (option for option in (kind, *get_args(kind)) if dataclasses.is_dataclass(option)), None
    )
    if record is None:
        return value
    return record(**{f.name: _restore(f.type, value[f.name]) for f in dataclasses.fields(record)})
