"""What each exact sum would cost, worked out from the counts alone. The rates are rough."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import binom

from bentcoin.models.exact.tables.lanes import LANES
from bentcoin.models.exact.tables.layout import Layout

MOST_SECONDS = 120
MOST_BYTES = 3.7e9  # arrays only; the interpreter and its libraries take the rest of 4 GiB
KEPT_BYTES = 5e8  # forward tables kept between calls, and as much again for those being replayed
MOST_WEIGHED_TOKENS = 10**6  # beyond this, rounding in the log weights would be felt
DRAWS, MOMENTS = 100_000, 30
NANOSECOND = 1e-9
SECONDS_PER_COLUMN = 2e-4


class Cost(NamedTuple):
    """Seconds for the evidence, and for `DRAWS` draws and `MOMENTS` moments. Infinite if memory is short."""

    seconds: float
    judge_seconds: float


UNREACHABLE = Cost(math.inf, math.inf)


def _cost(seconds: float, memory: float, judge_seconds: float, judge_memory: float) -> Cost:
    if seconds > MOST_SECONDS or memory > MOST_BYTES:
        return UNREACHABLE
    return Cost(float(seconds), float(judge_seconds) if judge_memory <= MOST_BYTES else math.inf)


def single_cost(items: int, words: int) -> Cost:
    """The closed form. Its draws are zeros, which take time only once they are read."""
    return Cost(1e-5 + 50 * NANOSECOND * words, 1e-4 + NANOSECOND * (50 * words + DRAWS * items))


@lru_cache(maxsize=256)
def partition_cost(items: int, cells: int, tokens: int, topics: int, symmetric: bool) -> Cost:
    """Dealing out items that hold so many non-zero cells and tokens between them."""
    if items > 30 or tokens > MOST_WEIGHED_TOKENS:
        return UNREACHABLE
    sets = 2.0**items
    if symmetric:
        levels, kinds, tables = min(topics, items), 1, 2
        moves = sets + sum(3.0 ** (items - level) / 2 for level in range(1, levels - 1))
        histories, history_bytes = 1.0, 8 * sets * items * (levels > 2)
    else:
        levels = kinds = tables = topics
        moves = 2 * sets + (topics - 2) * 3.0**items
        histories = binom(items + topics - 1, items)
        joint = sum(math.comb(items, dealt) * binom(dealt + topics - 2, dealt) for dealt in range(items + 1))
        history_bytes = 8 * joint * min(topics - 1, 2) + histories * (12 * topics + 32 * items)
    weighing = sets * (12 + 3 * cells / max(items, 1)) + 100 * tokens
    seconds = 1e-4 + 4e-5 * (levels + kinds) + NANOSECOND * (kinds * weighing + 2 * moves)
    moments = MOMENTS * (3 * moves + 20 * kinds * sets) + history_bytes * levels
    judge_seconds = 6 * seconds + NANOSECOND * (moments + DRAWS * levels * 100)
    judge_memory = 8 * sets * (2 * kinds + 2 * tables + 4) + history_bytes
    return _cost(seconds, 8 * sets * (kinds + tables + 1), judge_seconds, judge_memory)


def tables_may_fit(row_totals: np.ndarray, columns: int, topics: int) -> bool:
    """A first look, which is quick on any corpus."""
    if not 0 < np.count_nonzero(row_totals) <= 30 or columns * SECONDS_PER_COLUMN > MOST_SECONDS:
        return False
    if row_totals.sum() > MOST_WEIGHED_TOKENS:
        return False
    sizes = binom(row_totals[row_totals > 0] + topics - 1.0, topics - 1)
    return bool(np.log(8) + np.log(sizes).sum() < np.log(MOST_BYTES))


def worth_mirroring(terms: Any, entries: Any, first_axis: Any, rows: int, topics: int) -> Any:
    """Whether relabelling part of a symmetric table is cheaper than summing all of its terms."""
    relabellings = np.minimum(first_axis, math.factorial(min(topics, 12)))
    return (rows > 1) & (first_axis > 1) & (terms > 20 * entries + 1e6 * relabellings)


def table_cost(layout: Layout) -> Cost:
    """The forward pass, and the passes that draws and moments add to it."""
    topics, (columns, rows) = len(layout.alpha), layout.cells.shape
    after = layout.cells.cumsum(axis=0)
    target, source, column = (binom(n + topics - 1.0, n) for n in (after, after - layout.cells, layout.cells))
    entries, sources, splits = target.prod(axis=1), source.prod(axis=1), column.prod(axis=1)
    terms, lines, logs = sources * splits, entries / target[:, -1], layout.needs_logs()
    run = source[:, -1] if topics == 2 else 1 + (after - layout.cells)[:, -1] / (topics - 1)
    if logs:
        summing = terms * (0.7 + 12 / run) + 8 * entries
    else:
        vectors = source[:, -1] / run * np.ceil(run / LANES) * column[:, -1]
        summing = vectors * (1.6 * terms / source[:, -1] / column[:, -1] + lines * (3 + 2 * topics))
    summing += lines * (15 * rows + topics * column[:, :-1].sum(axis=1))
    fixed = SECONDS_PER_COLUMN / NANOSECOND + 1.5 * entries + 25 * topics * splits
    work = terms * (4 if logs else 1)
    mirrored = layout.symmetric & worth_mirroring(work, entries, target[:, 0], rows, topics)
    share = np.minimum(1, 1 / math.factorial(min(topics, 12)) + 1 / (after[:, 0] + 1))
    forward = (fixed + np.where(mirrored, summing * share + 1.5 * entries, summing)).sum()
    largest, totals = entries[-1], binom(after[-1].sum() + topics - 1.0, topics - 1)
    seconds = NANOSECOND * (forward + 12 * largest + 40 * topics * totals)
    numbering = 24 * topics * totals + 24 * lines[-1] + 32 * splits.max()
    memory = 8 * (largest + sources[-1]) + numbering

    column_splits = binom(layout.cells.sum(axis=1) + topics - 1.0, topics - 1)
    final = largest / entries * (summing + 6 * column_splits * entries)
    final += column_splits * (fixed + 15 * topics * min(largest, totals * target[-1].max()))
    unmirrored = (fixed + summing).sum() * (1 if layout.symmetric else topics)
    moments = MOMENTS / 2 * (forward + final.mean() / (2 if layout.symmetric else 1) + unmirrored)
    drawing = DRAWS * (columns * 150 + 8 * after[-1].sum()) + 2 * (np.minimum(DRAWS, entries) * splits).sum()
    halvings = math.ceil(math.log2(min(columns, max(1, 8 * entries.sum() / KEPT_BYTES))))
    judge_seconds = NANOSECOND * (moments + drawing + forward * (1 + halvings / 2)) + seconds
    judge_memory = 8 * largest * max(5, 3 + halvings) + 2 * KEPT_BYTES + numbering + DRAWS * after[-1].sum()
    return _cost(seconds, memory, judge_seconds, judge_memory)
