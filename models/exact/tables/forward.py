"""The forward pass of exact LDA: tables of weights over the rows' topic counts, one column at a time."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from bentcoin.models.core.distributions import log_rising
from bentcoin.models.exact.arithmetic import batches
from bentcoin.models.exact.cost import worth_mirroring
from bentcoin.models.exact.tables import convolution
from bentcoin.models.exact.tables.compositions import Compositions, outer_sum
from bentcoin.models.exact.tables.convolution import LOG_ZERO, Step
from bentcoin.models.exact.tables.lanes import padded
from bentcoin.models.exact.tables.layout import PLAIN_RANGE, Layout

type Table = tuple[np.ndarray, np.ndarray]  # tokens per row, and a weight for every way to split them


class Forward:
    """Tables hold the columns' factors of the joint. The rows' and the topics' are applied at the end."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.cells = layout, layout.cells
        self.lengths: list[int] = self.cells.sum(axis=0).tolist()
        self.splits = Compositions(len(layout.alpha), sum(self.lengths))
        self.logs, self.symmetric = layout.needs_logs(), layout.symmetric
        self.zero = LOG_ZERO if self.logs else 0.0
        self.column_priors = layout.priors(layout.columns, layout.by_word)
        start = PLAIN_RANGE if self.logs else math.exp(PLAIN_RANGE)
        self.start: Table = (np.zeros(len(self.lengths), np.int64), padded((1, 1), start))

    def shape(self, tokens: np.ndarray) -> np.ndarray:
        """The number of splits of each row's tokens."""
        return np.array([self.splits.size(count) for count in tokens.tolist()])

    def step(self, before: np.ndarray, column: int) -> Step:
        """The shapes involved in adding a column to a table of these tokens."""
        shapes = map(self.shape, (before, self.cells[column], before + self.cells[column]))
        return Step(before, *shapes, self.splits.partials, self.splits.ranks)  # type: ignore[call-arg]

    def weights(self, column: int) -> np.ndarray:
        """For each way to split the column's cells, its probability under the column's own Pólya urn."""
        cells, prior = self.cells[column].tolist(), self.column_priors[column]
        orders = (gammaln(n + 1) - gammaln(self.splits.counts(n) + 1).sum(axis=1) for n in cells if n)
        urn = self._log_factor(prior, sum(cells)) - log_rising(prior.sum(), sum(cells))
        weights = outer_sum(orders) + urn[self.splits.totals(cells)]
        return weights if self.logs else np.exp(weights)

    def _log_factor(self, prior: np.ndarray, tokens: int) -> np.ndarray:
        """log Π_k (prior_k)_n[k], for each split n of the tokens."""
        by_topic = log_rising(prior[:, None], np.arange(tokens + 1))
        return np.sum([*map(np.take, by_topic, self.splits.counts(tokens).T)], axis=0)

    def add(self, table: Table, column: int, weights: np.ndarray, symmetric: bool) -> Table:
        """Convolve with a column's weights. If both are `symmetric` in the topics, so is the result."""
        before, source = table
        step, after = self.step(before, column), before + self.cells[column]
        weights = weights.reshape(-1, step.column[-1])
        shape = (step.target[:-1].prod(), step.target[-1])
        target = padded(shape, self.zero)
        lines = np.arange(len(target))
        terms = source.size * weights.size * (4 if self.logs else 1)
        mirror = symmetric and worth_mirroring(
            terms, target.size, step.target[0], len(after), self.splits.topics
        )
        if mirror:
            ordered = (np.diff(self.splits.counts(after[0])) >= 0).all(axis=1)
            lines = lines.reshape(step.target[0], -1)[ordered]
            lines = lines.ravel()
        convolve = convolution.convolve_logs if self.logs else convolution.convolve
        splits = np.flatnonzero((weights > self.zero).any(axis=0))
        work = min(len(weights), len(source)) * (1 + source.shape[1] / 8) + len(after)
        for some_splits in batches(len(splits), work):
            for some_lines in batches(len(lines), work * (some_splits.stop - some_splits.start) + shape[1]):
                convolve(step, weights, (source, target), (lines[some_lines], splits[some_splits]))
        if mirror:
            self._mirror(target.reshape(step.target[0], -1), after.tolist())
        return after, target

    def _mirror(self, table: np.ndarray, tokens: list[int]) -> None:
        """Fill a symmetric table, by relabelling the part in which the first row's counts ascend."""
        first, *rest = map(self.splits.counts, tokens)
        strides = table.shape[1] // np.cumprod([len(counts) for counts in rest])
        sources = self.splits.rank(np.sort(first, axis=1))
        relabellings: dict[tuple[int, ...], list[int]] = {}
        for index, order in enumerate(first.argsort(axis=1, kind="stable").tolist()):
            if sources[index] != index:
                relabellings.setdefault(tuple(order), []).append(index)
        for order, indices in relabellings.items():
            ranks = (self.splits.rank(counts[:, order]) for counts in rest)
            places = outer_sum(map(np.multiply, ranks, strides))
            for index in indices:
                table[sources[index]].take(places, out=table[index], mode="clip")

    def through(self, table: Table, columns: Iterable[int]) -> Table:
        """Add these columns to a table that has whatever symmetry the priors have."""
        for column in columns:
            table = self.add(table, column, self.weights(column), self.symmetric)
        return table

    def log_closing(self) -> Iterator[tuple[slice, np.ndarray]]:
        """In batches of lines, the log of what turns an entry of the last table into p(data, counts)."""
        layout = self.layout
        *outer, inner = map(self._log_factor, layout.priors(layout.rows, not layout.by_word), self.lengths)
        constant = log_rising(self.column_priors.sum(axis=1), self.cells.sum(axis=1)).sum() - PLAIN_RANGE
        constant -= log_rising(layout.alpha.sum(), self.cells.sum(axis=0 if layout.by_word else 1)).sum()
        by_line, line_totals = outer_sum(outer) + constant, self.splits.totals(self.lengths[:-1])
        outer_counts, inner_counts = map(self.splits.counts, (sum(self.lengths[:-1]), self.lengths[-1]))
        by_total = log_rising(layout.beta.sum(), np.arange(sum(self.lengths) + 1))
        for lines in batches(len(by_line), 40 * len(inner)):
            totals, which = np.unique(line_totals[lines], return_inverse=True)
            closing = np.tile(inner, (len(totals), 1))
            for first, second in zip(outer_counts[totals].T, inner_counts.T, strict=True):
                closing -= by_total[first[:, None] + second]
            yield lines, closing[which] + by_line[lines, None]

    def last(self) -> Table:
        """The table of the whole corpus."""
        return self.through(self.start, range(len(self.cells)))

    @cached_property
    def log_evidence(self) -> float:
        """The log of the sum over the last table."""
        table, sums = self.last()[1], []
        for lines, joint in self.log_closing():
            joint += table[lines] if self.logs else np.log(table[lines])
            largest = joint.max()
            sums.append(largest + np.log(np.exp(np.maximum(joint - largest, -600)).sum()))
        return float(np.logaddexp.reduce(sums))
