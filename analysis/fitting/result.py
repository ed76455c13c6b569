"""`Fit`: what `fit` returns, and what can be done with it afterwards."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args, get_origin

import numpy as np
import pandas as pd
import xarray as xr

from bentcoin.analysis.fitting.records import Convergence, VariableSummary
from bentcoin.analysis.perplexity import Score, infer_proportions
from bentcoin.analysis.topics.estimates import Estimates
from bentcoin.analysis.topics.explorer import MEASURES, Explorer, largest
from bentcoin.analysis.topics.records import LEVEL, NAN, Passage, Topic, WordIndex
from bentcoin.analysis.topics.stored import read_estimates
from bentcoin.comparisons.result import Provenance, Result
from bentcoin.comparisons.verdicts import Judgement
from bentcoin.formats import load_draws, match_vocabulary, read_results, write_draws, write_table
from bentcoin.formats.storage.disk import PathLike, reading
from bentcoin.formats.storage.results import UNLISTED, plain
from bentcoin.models import MODELS, Counts, InputError, Model, as_counts, whole
from bentcoin.models.core.naming import build_model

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
    variables: list[VariableSummary] = field(default_factory=list)  # at most 200; or any learned priors
    log_evidence: float = NAN  # where it has a closed form
    topics: list[Topic] = field(default_factory=list)
    shown_chains: list[int] = field(default_factory=list)  # the chains that `topics` describes
    measures: dict[str, str] = field(default_factory=dict)  # of coherence, relevance, stability, intervals
    word_index: WordIndex | None = None
    passages: list[Passage] = field(default_factory=list)  # at most 40 documents, typical of the topics
    perplexity: dict[str, float] = field(default_factory=dict)  # per word of the test data, by method
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)  # each method's `Score`, field by field
    conditionals: Judgement | None = None  # the verdict on a topic model's own chains
    draws: xr.DataTree = field(metadata=UNLISTED)
    model: Model | None = field(metadata=UNLISTED)
    estimates: Estimates | None = field(default=None, metadata=UNLISTED)

    def __post_init__(self) -> None:
        self.draws.attrs.setdefault("run", _run_key(self.run))

    def with_topics(self, explorer: Explorer, shown: Sequence[int], **measures: str) -> "Fit":
        """The same fit with the topics of the chains that are `shown`."""
        return dataclasses.replace(
            self,
            notes=self.notes + [CSV_NOTE] * bool(_csv_least(explorer.estimates)),
            topics=explorer.topics,
            shown_chains=[chain + 1 for chain in shown],
            measures=MEASURES | measures,
            word_index=explorer.word_index(),
            passages=explorer.passages(),
            estimates=explorer.estimates,
        )

    def summary(self) -> str:
        """Why the run stopped, the diagnosis, the leading topics or variables, and any scores."""
        title = self.run.model and self.run.model.title
        lines = [f"{title}. {self.convergence.reason}", self.convergence.diagnosis]
        rows = [
            f"  {v.name}: {v.mean:.4g} ({self.level:.0%} interval {v.lower:.4g} to {v.upper:.4g})"
            for v in self.variables
        ] + [
            f"  {topic.number:3} {topic.share:6.1%}  {' '.join(topic.by_relevance.words[:8]) or topic.label}"
            for topic in self.topics
        ]
        more = len(rows) - SUMMARY_LINES
        lines += rows[:SUMMARY_LINES] + [f"  and {more:,} more"] * (more > 0)
        if self.conditionals is not None:
            lines.append(f"Check of the chains by their conditionals, {self.conditionals}")
        for method, score in self.scores.items():
            error = f" ± {score['standard_error']:.3g}" if (score["standard_error"] or 0) > 0 else ""
            lines.append(f"Perplexity ({method.replace('_', ' ')}): {score['perplexity']:.4f}{error}")
        return "\n".join(lines + self.notes)

    @property
    def _estimates(self) -> Estimates:
        if self.estimates is None:
            raise InputError("This fit has no topics. Use variable_table.")
        return self.estimates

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
        values = {"probability": phi.mean[topics, columns], "lower": lower, "upper": upper}
        return pd.DataFrame(names | values)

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
        columns = infer_proportions(self.model, fitted, data, seed=self.run.seed or 0)
        cells = np.divmod(np.arange(columns[0].size), len(self.topics))
        table = _proportions(np.array(data.documents, object), cells, *map(np.ravel, columns))
        table.attrs["notes"] = list(data.notes)
        return table

    def files(self) -> dict[str, Callable[[Path], None]]:
        """Writers for `draws.nc` and the CSV files, as `OutputFolder.publish` takes them."""
        tables: dict[str, Callable[[], pd.DataFrame]] = {}
        if self.variables:
            tables["variables.csv"] = self.variable_table
        if self.estimates:
            least = _csv_least(self.estimates)
            columns = ["number", "label", "share", "coherence", "stability", "recurs"]
            overview = pd.DataFrame({name: [getattr(t, name) for t in self.topics] for name in columns})
            tables["topics.csv"] = lambda: overview.rename(columns={"number": "topic"})
            tables["topic_words.csv"] = self.topic_table
            tables["documents.csv"] = lambda: self.document_table(least)

        def writer(table: Callable[[], pd.DataFrame]) -> Callable[[Path], None]:
            return lambda path: write_table(path, table())

        writers = {name: writer(table) for name, table in tables.items()}
        return {"draws.nc": lambda path: write_draws(path, self.draws), **writers}


def _csv_least(estimates: Estimates) -> float:
    """The smallest proportion that `documents.csv` lists."""
    return CSV_LEAST if estimates.theta.mean.size > CSV_CELLS else 0.0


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
    return dataclasses.replace(
        result,
        perplexity={method: scores[method].perplexity for method in main},
        scores=plain(scores, strict=False),
        notes=result.notes + [f"Test data: {note}" for note in test.notes],
    )


def load_fit(folder: PathLike, model: Model | None = None) -> Fit:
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
        stored = {f.name: results[f.name] for f in dataclasses.fields(Provenance)}
        if model is None and stored["model"]["name"] in MODELS:
            model = build_model(MODELS[stored["model"]["name"]], stored["model"]["priors"])
        own = [
            f
            for f in dataclasses.fields(Fit)
            if f.metadata != UNLISTED and (f.name in results or f.default is not None)
        ]
        fields = {f.name: _restore(f.type, stored if f.name == "run" else results[f.name]) for f in own}
    draws = load_draws(path.with_name("draws.nc"))
    if draws.attrs.get("run") != _run_key(stored):
        raise InputError(f"{path} and the draws.nc beside it are not from the same run.")
    draws.attrs["run"] = _run_key(fields["run"])  # as saving it again will write it
    shown = [chain - 1 for chain in fields["shown_chains"]]
    estimates = read_estimates(draws, shown) if fields["topics"] else None
    return Fit(draws=draws, model=model, estimates=estimates, **fields)


def _run_key(run: Provenance | Mapping[str, Any]) -> str:
    """The facts of a run as text, which `draws.nc` carries too."""
    return json.dumps(plain(run), sort_keys=True)


def _restore(kind: Any, value: Any) -> Any:
    """A field of type `kind` from its JSON."""
    if value is None:
        return NAN if kind is float else None
    if get_origin(kind) is list:
        return [_restore(get_args(kind)[0], item) for item in value]
    record: Any = next(filter(dataclasses.is_dataclass, (kind, *get_args(kind))), None)
    if record is None:
        return value
    stored = [f for f in dataclasses.fields(record) if f.name in value]
    return record(**{f.name: _restore(f.type, value[f.name]) for f in stored})
