"""The numbers behind the topic explorer, from any estimate of the topics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from scipy import sparse

from bentcoin.analysis.topics.estimates import Estimates
from bentcoin.analysis.topics.records import LEVEL, NAN, Documents, Passage, Topic, WordIndex, Words
from bentcoin.formats.storage.results import rounded
from bentcoin.models import Counts
from bentcoin.models.checks.watched_indices import spread

TOP_WORDS, COHERENCE_WORDS, TYPICAL_DOCUMENTS = 20, 10, 5
RELEVANCE = 0.6
RECURS_FROM = 0.8
INDEX_WORDS, INDEX_TOPICS = 10_000, 4
PASSAGES, PASSAGE_TOKENS = 40, 250

MEASURES = {
    "coherence": f"Mean normalised pointwise mutual information (NPMI) of the {COHERENCE_WORDS} most "
    "probable words, over the fitted documents: from -1 (never together) to 1 (always together).",
    "relevance": f"{RELEVANCE} × log probability + {1 - RELEVANCE:.1f} × log of its ratio to its share "
    "of the corpus, which favours words particular to the topic.",
    "stability": "Topics are paired one to one with each other chain's. This is the mean Bhattacharyya "
    f"coefficient of the pairs' word frequencies, from 0 to 1. From {RECURS_FROM} up, a topic recurs.",
    "intervals": f"Central {LEVEL:.0%} credible intervals, from a Beta with the posterior mean and variance "
    "in the chains shown. They leave out any other mode.",
}


@dataclass(frozen=True)
class Explorer:
    """Topics in their final order."""

    data: Counts
    estimates: Estimates
    topic_word: np.ndarray  # the expected tokens
    matches: np.ndarray  # other chains × topics
    token_topics: Callable[[int, np.ndarray, np.ndarray], Any]  # of a row's tokens, given offsets and words

    @cached_property
    def topics(self) -> list[Topic]:
        """Each topic's words, documents and measures."""
        holders = sparse.csc_array(self.data.counts > 0, dtype=np.int32)
        empty = is_empty(self.topic_word.sum(axis=1)).tolist()
        return [self._topic(k, empty[k], holders) for k in range(len(empty))]

    def passages(self) -> list[Passage]:
        """The most typical documents, taking the topics in turn."""
        by_rank = zip_longest(*(topic.documents.rows for topic in self.topics))
        rows = list(dict.fromkeys(row for rank in by_rank for row in rank if row is not None))
        return [self._passage(row) for row in rows[:PASSAGES]]

    def _topic(self, k: int, empty: bool, holders: sparse.csc_array) -> Topic:
        data, tokens = self.data, self.topic_word[k].sum()
        held = np.flatnonzero((self.topic_word[k] > 1e-6) & (data.word_totals > 0) & (not empty))
        phi = self.estimates.phi.mean[k, held]
        probable = held[largest(phi, TOP_WORDS)]
        relevant = self._words(k, held[largest(phi / data.word_totals[held] ** (1 - RELEVANCE), TOP_WORDS)])
        matches = self.matches[:, k]
        return Topic(
            number=k + 1,
            label="(empty)" if empty else ", ".join(relevant.words[:3]),
            empty=empty,
            share=float(tokens / data.tokens),
            coherence=round(coherence(holders[:, probable[:COHERENCE_WORDS]]), 4),
            stability=round(float(matches.mean()), 3) if matches.size and not empty else NAN,
            matches=rounded(matches, 3),
            recurs=1 + int((matches >= RECURS_FROM).sum()),
            by_probability=self._words(k, probable),
            by_relevance=relevant,
            documents=self._documents(k, np.flatnonzero((data.lengths > 0) & (not empty))),
        )

    def _words(self, k: int, words: np.ndarray) -> Words:
        phi, overall = self.estimates.phi, self.data.word_totals[words] / self.data.tokens
        columns = phi.mean[k, words], *phi.interval(k, words), overall
        return Words([self.data.vocabulary[w] for w in words], *map(rounded, columns))

    def _documents(self, k: int, rows: np.ndarray) -> Documents:
        """Proportions that tie to three places go to the longer document."""
        proportion, lengths = self.estimates.theta.mean[rows, k], self.data.lengths[rows]
        score = (1000 * proportion).round() + lengths / (lengths.max(initial=0) + 1)
        best = largest(score, TYPICAL_DOCUMENTS)
        names = [self.data.documents[row] for row in rows[best]]
        return Documents(names, rows[best].tolist(), rounded(proportion[best], 3), lengths[best].tolist())

    def word_index(self) -> WordIndex:
        """Each word's first topic, and the next few that hold a tenth of its tokens."""
        totals = self.data.word_totals
        words = largest(totals, min(INDEX_WORDS, int(np.count_nonzero(totals))))
        shares = np.ascontiguousarray(self.topic_word.T[words])
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-30)
        topics, percent = np.empty((2, words.size, INDEX_TOPICS), int)
        for rank in range(INDEX_TOPICS):
            topics[:, rank] = shares.argmax(axis=1)
            cells = np.arange(words.size), topics[:, rank]
            percent[:, rank], shares[cells] = (100 * shares[cells]).round(), 0
        listed = (percent >= 10) | (np.arange(INDEX_TOPICS) == 0)
        return WordIndex(
            [self.data.vocabulary[w] for w in words],
            totals[words].tolist(),
            np.append(0, np.cumsum(listed.sum(axis=1))).tolist(),
            (topics[listed] + 1).tolist(),
            percent[listed].tolist(),
        )

    def _passage(self, row: int) -> Passage:
        data, length = self.data, int(self.data.lengths[row])
        if data.token_places is None:
            offsets = np.array(spread(length, PASSAGE_TOKENS))
        else:
            offsets = np.argsort(data.token_places[slice(*data.token_starts[row : row + 2])])[:PASSAGE_TOKENS]
        cells = slice(*data.counts.indptr[row : row + 2])
        ends = data.counts.data[cells].cumsum()
        words = data.counts.indices[cells][np.searchsorted(ends, offsets, "right")]
        topics = np.broadcast_to(self.token_topics(row, offsets, words), words.shape).astype(int)
        in_order = data.token_places is not None
        order = slice(None) if in_order else np.lexsort((topics, -np.bincount(topics)[topics]))
        text = [data.vocabulary[w] for w in words[order]]
        return Passage(data.documents[row], row, length, in_order, text, (topics[order] + 1).tolist())


def is_empty(tokens: np.ndarray) -> np.ndarray:
    """Which topics hold under half a token. Where every topic is that small, the largest set the scale."""
    return tokens < 0.5 * min(1, tokens.max())


def largest(values: np.ndarray, most: int) -> np.ndarray:
    """The indices of the `most` largest values, largest first, and earlier ones first among equals."""
    floor = np.partition(values, -most)[-most] if 0 < most < values.size else -np.inf
    candidates = np.flatnonzero(values >= floor)
    return candidates[np.argsort(-values[candidates], kind="stable")[:most]]


def coherence(document_word: sparse.csc_array) -> float:
    """Mean NPMI over the pairs of columns of a 0/1 table. A pair that every document holds counts as 0."""
    if document_word.shape[1] < 2:
        return NAN
    together = (document_word.T @ document_word).toarray() / document_word.shape[0]
    first, second = np.triu_indices(len(together), 1)
    joint, alone = together[first, second], together.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    return float(np.select([joint == 0, joint == 1], [-1.0, 0.0], npmi).mean())


def recurrence(topics: list[Topic], runs: int, unit: str) -> str:
    """A sentence on how many topics are found in every chain or restart."""
    filled = [topic for topic in topics if not topic.empty]
    everywhere, alone = (sum(topic.recurs == times for topic in filled) for times in (runs, 1))
    if runs < 2 or not filled:
        return ""
    lone = f"; in only one: {alone:,}" if alone else ""
    return f"Topics found in all {runs} {unit}s: {everywhere:,} of {len(filled):,}{lone}."
