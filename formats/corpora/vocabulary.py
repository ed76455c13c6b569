"""Vocabularies: finding and reading them, dropping words, and matching a table to other words."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from bentcoin.formats.corpora.tokens import fold, normalized, words_in
from bentcoin.formats.source import lines_of, read_text, some, uncompressed
from bentcoin.formats.storage.disk import PathLike
from bentcoin.models import Counts, InputError, within_limit

type Words = PathLike | Iterable[str]


@dataclass(frozen=True)
class Vocabulary:
    """The words that a file's ids stand for, and where they came from."""

    words: tuple[str, ...]
    origin: str

    def check_size(self, size: int, place: str) -> None:
        """Refuse unless there is one word for each of the `size` columns stated at `place`."""
        if len(self.words) != size:
            raise InputError(
                f"{place}: the data has {size:,} words, but {self.origin} lists {len(self.words):,}. "
                "Give the vocabulary that belongs to this file, one word per line."
            )


def read_vocabulary(source: Words) -> Vocabulary:
    """A file of one word per line, or the words themselves."""
    if isinstance(source, str | os.PathLike):
        text = normalized(read_text(Path(source)).strip())
        within_limit("words", text.count("\n") // 2, str(source))
        vocabulary = Vocabulary(tuple(filter(None, map(str.strip, lines_of(text)))), str(source))
    else:
        vocabulary = Vocabulary(tuple(map(str, source)), "the vocabulary")
    check_distinct(vocabulary.words, vocabulary.origin)
    return vocabulary


def check_distinct(words: Sequence[str], place: str) -> None:
    """Refuse a word that names two columns."""
    if repeated := [word for word, times in Counter(words).items() if times > 1]:
        raise InputError(f"{place} lists {some(repeated)} more than once. Give each column its own name.")


def sibling_vocabulary(path: Path) -> Vocabulary | None:
    """The vocabulary that lies beside a corpus, under one of the customary names."""
    name = uncompressed(path)
    stem = name.stem.removeprefix("docword.")
    whole = re.sub(r"[-_.](train|test|valid|validation|dev|heldout)$", "", stem)
    names = [f"{name.name}.vocab"]
    for base in (stem, whole):
        names += [f"vocab.{base}.txt", f"{base}.vocab.txt", f"{base}.vocab"]
    candidates = (path.with_name(name + end) for name in [*names, "vocab.txt"] for end in ("", ".gz"))
    return next((read_vocabulary(file) for file in candidates if os.path.isfile(file)), None)  # noqa: PTH113


def relabel(data: Counts, *notes: str, words: Sequence[str] | None = None) -> Counts:
    """The same table with further notes, and with `words` as its vocabulary if given."""
    if not notes and words is None:
        return data
    if words is None and data.has_vocabulary:
        words = data.vocabulary
    notes = data.notes + notes
    return Counts(data.counts, words, data.document_names, token_places=data.token_places, notes=notes)


def match_vocabulary(data: Counts, vocabulary: Iterable[str]) -> Counts:
    """Re-index `data` to another vocabulary, by word. Tokens of other words are dropped, with a note.

    A table whose words have no names is matched by position, and must have the right number of columns.

    Examples
    --------
    >>> matched = match_vocabulary(Counts([[1, 2, 3]], ["a", "b", "c"]), ["c", "z", "a"])
    >>> matched.counts.toarray().tolist()
    [[3, 0, 1]]
    """
    known = read_vocabulary(vocabulary)
    if not data.has_vocabulary:
        known.check_size(data.shape[1], "Words without names are matched by position")
        return relabel(data, words=known.words)
    if data.vocabulary == known.words:
        return data
    index = {word: column for column, word in enumerate(known.words)}
    columns = np.array([index.get(word, -1) for word in data.vocabulary])
    if (columns < 0).all():
        raise InputError(
            f"The data's words ({some(list(data.vocabulary))}) include none of {known.origin} "
            f"({some(list(known.words))}). Check that the two belong together."
        )
    return _reindex(data, columns, known.words, _dropped(data, columns < 0, "outside the vocabulary"))


def drop_words(data: Counts, stop_words: Words | None, min_count: int, max_share: float) -> Counts:
    """Remove stop words, rare words and words that most documents hold. Every document stays."""
    rules: dict[str, Any] = {}
    if stop_words is not None:
        if not data.has_vocabulary:
            raise InputError("Stop words need a vocabulary, but these words are only numbers. Give --vocab.")
        stops = _stop_words(stop_words)
        rules["on the stop list"] = np.array([fold(word) in stops for word in data.vocabulary])
    if min_count > 1:
        rules[f"seen fewer than {min_count} times"] = data.word_totals < min_count
    if max_share < 1:
        shares = np.bincount(data.counts.indices, minlength=data.shape[1]) / data.shape[0]
        rules[f"in more than {100 * max_share:g}% of the documents"] = shares > max_share
    if not rules:
        return data
    kept, notes = np.ones(data.shape[1], bool), []
    for reason, matches in rules.items():
        notes += _dropped(data, matches & kept, reason)
        kept &= ~matches
    if not kept.any():
        raise InputError(" ".join(["No word is left.", *notes, "Drop fewer words."]))
    words = [data.vocabulary[column] for column in np.flatnonzero(kept)]
    return _reindex(data, np.where(kept, np.cumsum(kept) - 1, -1), words, notes)


def check_frequency_limits(min_count: Any, max_share: Any) -> None:
    """Refuse limits that `drop_words` cannot mean."""
    if not (isinstance(min_count, Real) and float(min_count).is_integer() and float(min_count) >= 1):
        raise InputError(f"min_count must be a whole number, at least 1; got {min_count!r}.")
    if not (isinstance(max_share, Real) and 0 < float(max_share) <= 1):
        raise InputError(f"max_share is a share of the documents, above 0 and at most 1; got {max_share!r}.")


def _stop_words(source: Words) -> set[str]:
    if isinstance(source, str) and source == "english":
        source = Path(__file__).with_name("english.txt")
    if isinstance(source, str | os.PathLike):
        lines = (line for line in lines_of(read_text(Path(source))) if not line.startswith("#"))
        source = re.findall(r"[^\s,;]+", " ".join(lines))
    entries = [str(entry) for entry in source]
    return {*map(fold, entries), *(found[0] for found in map(words_in, entries) if len(found) == 1)}


def _dropped(data: Counts, which: np.ndarray, reason: str) -> list[str]:
    columns = np.flatnonzero(which)
    if not columns.size:
        return []
    totals = data.word_totals[columns]
    commonest = [data.vocabulary[column] for column in columns[np.argsort(-totals, kind="stable")[:6]]]
    return [
        f"Dropped {totals.sum():,} of {data.tokens:,} tokens, of {columns.size:,} "
        f"word{'s' * (columns.size > 1)} {reason}: {some(commonest)}."
    ]


def _reindex(data: Counts, columns: np.ndarray, words: Sequence[str], notes: list[str]) -> Counts:
    """Move each word to its new column, or drop it where that is -1, keeping the tokens' source order."""
    shape, notes = (data.shape[0], len(words)), [*data.notes, *notes]
    if data.token_places is None:
        cells = data.counts.tocoo()
        kept = columns[cells.col] >= 0
        table = sparse.coo_array((cells.data[kept], (cells.row[kept], columns[cells.col[kept]])), shape=shape)
        return Counts(table, words, data.document_names, notes=notes)
    rows, ids = np.empty((2, data.tokens), np.int32)
    rows[data.token_places], ids[data.token_places] = data.token_documents, columns[data.token_words]
    return Counts.from_tokens(rows[ids >= 0], ids[ids >= 0], shape, words, data.document_names, notes=notes)
