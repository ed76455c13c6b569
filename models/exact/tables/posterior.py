"""Exact LDA draws and moments, from the tables of the forward pass."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.exact.arithmetic import batches, label_type
from bentcoin.models.exact.cost import KEPT_BYTES
from bentcoin.models.exact.moments import WordPrior
from bentcoin.models.exact.tables import convolution
from bentcoin.models.exact.tables.compositions import outer_sum
from bentcoin.models.exact.tables.forward import Forward, Table
from bentcoin.models.exact.tables.layout import Layout

type Place = tuple[int, int]  # a cell's column and row in the layout; -1 for one that has no tokens


class Tables(Forward):
    """The posterior of LDA by dynamic programming."""

    def __init__(self, layout: Layout, data: Counts) -> None:
        super().__init__(layout)
        self.data = data
        self.bytes = [8 * math.prod(self.shape(tokens).tolist()) for tokens in self.cells.cumsum(axis=0)]
        self.kept = [self.start]  # the tables before the first columns, or before all if they fit
        self._others: dict[int, np.ndarray] = {}

    def _before(self, column: int) -> Table:
        """The table of the columns before this one."""
        while len(self.kept) <= column and sum(self.bytes[: len(self.kept)]) <= KEPT_BYTES:
            self.kept.append(self.through(self.kept[-1], [len(self.kept) - 1]))
        nearest = min(column, len(self.kept) - 1)
        return self.through(self.kept[nearest], range(nearest, column))

    def _backwards(self, table: Table, first: int, stop: int) -> Iterator[Table]:
        """The tables before columns stop - 1, ..., first, given the last of these, by halving the range."""
        if sum(self.bytes[first : stop - 1]) > KEPT_BYTES:
            middle = (first + stop) // 2
            yield from self._backwards(self.through(table, range(first, middle)), middle, stop)
            yield from self._backwards(table, first, middle)
            return
        tables = [table]
        for column in range(first, stop - 1):
            tables.append(self.through(tables[-1], [column]))
        while tables:
            yield tables.pop()

    def _all_backwards(self) -> Iterator[Table]:
        if len(self.kept) <= len(self.cells):
            yield from self._backwards(self.kept[-1], len(self.kept) - 1, len(self.cells))
        yield from reversed(self.kept[:-1])

    def last(self) -> Table:
        """The table of the whole corpus."""
        return self._last

    @cached_property
    def _last(self) -> Table:
        return self._before(len(self.cells))

    @cached_property
    def _closing(self) -> np.ndarray:
        """What turns an entry of a table of the whole corpus into a posterior probability."""
        closing = np.empty_like(self._last[1])
        for lines, logs in self.log_closing():
            logs -= self.log_evidence
            closing[lines] = logs if self.logs else np.exp(logs)
        return closing

    def _margin(self, table: Table, row: int) -> np.ndarray:
        """The posterior mass of each split of all other rows together (axis 0) and of this row (axis 1)."""
        sizes, rest = self.shape(table[0]), self.lengths[:row] + self.lengths[row + 1 :]
        shape = (sizes[:row].prod(), sizes[row], -1)
        if row not in self._others:
            self._others[row] = self.splits.totals(rest).reshape(shape[0], -1)
        law = np.zeros((self.splits.size(sum(rest)), sizes[row]))
        arrays = table[1].reshape(shape), self._closing.reshape(shape)
        convolution.add_margin(*arrays, self.logs, self._others[row], law)
        return law

    def _place(self, document: int, word: int) -> Place:
        column, row = (word, document) if self.layout.by_word else (document, word)
        columns, rows = np.flatnonzero(self.layout.columns == column), np.flatnonzero(self.layout.rows == row)
        return int(columns.max(initial=-1)), int(rows.max(initial=-1))

    def draw(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Draw the rows' final counts, then undo the columns from last to first."""
        z = np.zeros((draws, self.data.tokens), label_type(self.splits.topics))
        states = self._final_states(draws, rng)
        for column, (before, source) in zip(range(len(self.cells))[::-1], self._all_backwards(), strict=True):
            step, weights = self.step(before, column), self.weights(column)
            order = states.argsort()
            splits, uniforms = np.empty_like(states), rng.random(draws)
            for part in batches(draws, len(weights)):
                some = order[part]
                states[some], splits[some] = convolution.step_back(
                    step, weights, source.ravel(), self.logs, states[some], uniforms[some]
                )
            for row in np.flatnonzero(self.cells[column])[::-1]:
                splits, own = np.divmod(splits, step.column[row])
                tokens = int(self.cells[column, row])
                counts, first = self.splits.counts(tokens), self._first_tokens[column, row]
                for part in batches(draws, tokens):
                    convolution.deal(z[part], first, counts, own[part], rng)
        return z

    def _final_states(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        table = self._last[1]
        cumulative = (np.exp(table + self._closing) if self.logs else table * self._closing).ravel()
        cumulative.cumsum(out=cumulative)
        return cumulative.searchsorted(rng.random(draws) * cumulative[-1], side="right")

    @cached_property
    def _first_tokens(self) -> np.ndarray:
        """Where each cell's tokens start in token order."""
        ids = (self.layout.columns[:, None], self.layout.rows)
        words, documents = ids if self.layout.by_word else ids[::-1]
        width = np.int64(self.data.shape[1])
        cells = self.data.token_documents * width + self.data.token_words
        return cells.searchsorted(documents * width + words)

    def next_word(self, cells: np.ndarray) -> np.ndarray:
        """For each (document, word): mean and variance of Σ_k theta[document, k] phi[k, word].

        Both follow from the splits of the cell's row, of its column, and of all tokens. The column is
        therefore added last, once for each of its own splits.
        """
        places = [self._place(*cell) for cell in cells.tolist()]
        priors = [WordPrior.of(self.layout.beta, word) for word in cells[:, 1]]
        pooled = [(0.0, 0.0, 0.0)] * len(cells)
        for column in sorted({column for column, _ in places}):
            asked = [index for index, place in enumerate(places) if place[0] == column]
            for counts, table in self._by_split(column):
                for index in asked:
                    pooled[index] = self._pool(pooled[index], table, places[index][1], counts, priors[index])
        return np.array(pooled)[:, 1:]

    def _by_split(self, column: int) -> Iterator[tuple[np.ndarray, Table]]:
        """Each split of a column's tokens, with its part of the last table.

        Under symmetry a split in ascending order stands for all its relabellings, and has their weight.
        """
        if column < 0:
            yield np.zeros(self.splits.topics, np.int32), self._last
            return
        without = self.through(self._before(column), range(column + 1, len(self.cells)))
        counts = self.splits.counts(int(self.cells[column].sum()))
        copies = np.bincount(self.splits.rank(np.sort(counts, axis=1) if self.symmetric else counts))
        weights, totals = self.weights(column), self.splits.totals(self.cells[column].tolist())
        for split in np.flatnonzero(copies):
            chosen = self._scale(weights, copies[split] * (totals == split))
            yield counts[split], self.add(without, column, chosen, symmetric=False)

    def _scale(self, weights: np.ndarray, factors: np.ndarray) -> np.ndarray:
        if not self.logs:
            return weights * factors
        return weights + np.log(factors, out=np.full(len(weights), self.zero), where=factors > 0)

    def _pool(
        self, pooled: tuple[float, float, float], table: Table, row: int, column: np.ndarray, prior: WordPrior
    ) -> tuple[float, float, float]:
        """Add a table's share to the moments of one cell, given the split of its column."""
        length = self.lengths[row]
        law = self._margin(table, row % len(self.lengths))
        others, own = self.splits.counts(sum(self.lengths) - length), self.splits.counts(length)
        of_row, of_column = own * (row >= 0), np.tile(column, (len(own), 1))
        votes, hits = (of_row, of_column) if self.layout.by_word else (of_column, of_row)
        for part in batches(len(law), own.size):
            pooled = convolution.pool_next_word(
                pooled, law[part], (others[part], own), votes, hits, self.layout.alpha, prior
            )
        return pooled

    def coassignment(self, pairs: np.ndarray) -> np.ndarray:
        """The probability that each pair of different tokens shares a topic."""
        documents, words = self.data.token_documents, self.data.token_words
        places = [tuple(sorted(map(self._place, documents[pair], words[pair]))) for pair in pairs]
        topics = 1 if self.symmetric else self.splits.topics
        found = {pair: sum(self._both_in(topic, *pair) for topic in range(topics)) for pair in set(places)}
        return np.array([found[pair] for pair in places]) * (self.splits.topics / topics)

    def _both_in(self, topic: int, first: Place, second: Place) -> float:
        """A forward pass in which each split counts by the chance that it gives both tokens the topic."""
        table = self._before(first[0])
        for column in range(first[0], len(self.cells)):
            weights, cells = self.weights(column), self.cells[column].tolist()
            for (place, row), taken in ((first, 0), (second, int(first == second))):
                if place == column:
                    counts = outer_sum(
                        self.splits.counts(n)[:, topic] * (r == row) for r, n in enumerate(cells)
                    )
                    weights = self._scale(weights, np.maximum(counts - taken, 0) / (cells[row] - taken))
            table = self.add(table, column, weights, symmetric=False)
        return float(self._margin(table, len(self.lengths) - 1).sum())

    def topic_totals(self) -> tuple[np.ndarray, np.ndarray]:
        """The law of the number of tokens in each topic."""
        law = self._margin(self._last, len(self.lengths) - 1)
        totals = self.splits.totals([sum(self.lengths[:-1]), self.lengths[-1]])
        return self.splits.counts(sum(self.lengths)).astype(np.int64), np.bincount(totals, law.ravel())
