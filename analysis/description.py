"""`describe`: a corpus's sizes, frequent words and document lengths."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bentcoin.comparisons.result import Result, provenance
from bentcoin.models import as_counts

FREQUENT_WORDS = 30
CURVE_POINTS = 300
LENGTH_BINS = 40


@dataclass(frozen=True)
class FrequentWord:
    """One of the most frequent words."""

    word: str
    count: int
    share: float  # of all tokens
    documents: int  # that hold it


@dataclass(frozen=True)
class RankFrequency:
    """Points of the Zipf plot: the count of the word at each rank, from 1, evenly spaced in log rank."""

    ranks: list[int]
    counts: list[int]


@dataclass(frozen=True)
class DocumentLengths:
    """Tokens per document. `documents[i]` have a length from `edges[i]` up to, but not, `edges[i + 1]`."""

    shortest: int
    median: float
    mean: float
    longest: int
    edges: list[int]
    documents: list[int]


@dataclass(frozen=True, repr=False, kw_only=True)
class Description(Result):
    """What a table of counts holds."""

    kind: ClassVar[str] = "describe"

    documents: int
    vocabulary: int
    nonzeros: int
    tokens: int
    empty_documents: int
    unused_words: int
    words_seen_once: int
    frequent_words: list[FrequentWord]
    rank_frequency: RankFrequency
    lengths: DocumentLengths

    def summary(self) -> str:
        """The sizes, the lengths and the ten most frequent words."""
        frequent = ", ".join(f"{entry.word} ({entry.count:,})" for entry in self.frequent_words[:10])
        return "\n".join(
            [
                f"{self.documents:,} documents, {self.vocabulary:,} words, {self.nonzeros:,} non-zero cells, "
                f"{self.tokens:,} tokens.",
                f"Document lengths: {self.lengths.shortest:,} to {self.lengths.longest:,}, "
                f"median {self.lengths.median:,.15g}.",
                f"Empty documents: {self.empty_documents:,}. Unused words: {self.unused_words:,}. "
                f"Words seen once: {self.words_seen_once:,}.",
                f"Most frequent: {frequent or 'none'}.",
            ]
        )


def describe(data: Any) -> Description:
    """Sizes, frequent words, the rank-frequency curve and document lengths.

    Examples
    --------
    >>> describe([[2, 0, 1], [0, 1, 0]]).tokens
    4
    """
    data = as_counts(data)
    totals = data.word_totals
    used = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    holders = np.bincount(data.counts.indices, minlength=data.shape[1])
    ranks = np.unique(np.geomspace(1, max(used.size, 1), CURVE_POINTS).round().astype(int))[: used.size]
    return Description(
        run=provenance(None, data, None),
        documents=data.shape[0],
        vocabulary=data.shape[1],
        nonzeros=data.counts.nnz,
        tokens=data.tokens,
        empty_documents=int((data.lengths == 0).sum()),
        unused_words=data.shape[1] - used.size,
        words_seen_once=int((totals == 1).sum()),
        frequent_words=[
            FrequentWord(data.vocabulary[w], int(totals[w]), float(totals[w] / data.tokens), int(holders[w]))
            for w in used[:FREQUENT_WORDS]
        ],
        rank_frequency=RankFrequency(ranks.tolist(), totals[used[ranks - 1]].tolist()),
        lengths=_lengths(data.lengths),
    )


def _lengths(lengths: np.ndarray) -> DocumentLengths:
    shortest, longest = int(lengths.min()), int(lengths.max())
    width = (longest - shortest) // LENGTH_BINS + 1
    documents = np.bincount((lengths - shortest) // width)
    edges = shortest + width * np.arange(documents.size + 1)
    middle = float(np.median(lengths)), float(lengths.mean())
    return DocumentLengths(shortest, *middle, longest, edges.tolist(), documents.tolist())
