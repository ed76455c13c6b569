"""Kernels that add one column of the corpus to a table of weights, or take it away again.

A table has one axis per row of the corpus, indexed by how that row's tokens so far are split among the
topics. A *line* runs along the last axis. Adding a column is a convolution with its splits' weights.
"""

from typing import NamedTuple

import numpy as np

from bentcoin.models.exact.arithmetic import VECTORISED, exp_negative, first_above
from bentcoin.models.exact.moments import NEGLIGIBLE, WordPrior, pool, topic_terms, word_moments
from bentcoin.models.exact.tables.lanes import LANES, add_lines
from bentcoin.models.jit import Array, kernel

type Pair = tuple[Array, Array]

LOG_ZERO = -1e300  # finite, so that differences of logarithms are never NaN


class Step(NamedTuple):
    """The shapes of one convolution, each with one entry per row, and the numbering of splits."""

    before: Array  # tokens in the source table
    source: Array
    column: Array
    target: Array
    partials: Array
    ranks: Array


@kernel(inline="always")
def _origins(step: Step, rows: int, index: int, found: Array) -> int:
    """Count the ways to reach a target `index` over the first `rows` axes.

    `found[0]` receives their source indices and `found[1]` their splits; the rest is scratch space.
    """
    before, source, column, target, partials, ranks = step
    count, source_stride, split_stride = 1, 1, 1
    found[0, 0] = found[1, 0] = 0
    for row in range(rows - 1, -1, -1):
        index, digit = divmod(index, target[row])
        options = 0
        for split in range(min(column[row], digit + 1)):
            rank, previous = 0, 0
            for place in range(len(ranks)):
                partial = partials[digit, place] - partials[split, place]
                if not previous <= partial <= before[row]:
                    break
                rank, previous = rank + ranks[place, partial], partial
            else:
                found[2, options], found[3, options] = rank * source_stride, split * split_stride
                options += 1
        for option in range(options - 1, -1, -1):
            source_gain, split_gain, start = found[2, option], found[3, option], np.uint64(option * count)
            for way in range(np.uint64(count)):
                found[0, start + way] = found[0, way] + source_gain
                found[1, start + way] = found[1, way] + split_gain
        count *= options
        source_stride *= source[row]
        split_stride *= column[row]
    return count


@kernel(inline="always")
def _run(step: Step, start: int, split: int) -> tuple[int, int]:
    """Where a split moves the entry `start` of a line, and how many entries move along with it."""
    target = 0
    for place in range(len(step.ranks)):
        target += step.ranks[place, step.partials[start, place] + step.partials[split, place]]
    return target, step.source[-1] if len(step.ranks) == 1 else step.partials[start, 1] + 1


@kernel(fastmath=VECTORISED)
def convolve(step: Step, weights: Array, tables: Pair, part: Pair) -> None:
    """Add a part of the terms to the target: those of some of its lines, and some splits of the last row."""
    (source, target), (lines, splits) = tables, part
    found = np.empty((4, len(weights)), np.int64)
    scales, starts = np.empty(len(weights)), np.empty(len(weights), np.int64)
    length = source.shape[1]
    for line in lines:
        ways = _origins(step, len(step.source) - 1, line, found)
        for split in splits:
            terms = np.uint64(0)
            for way in range(ways):
                scale = weights[np.uint64(found[1, way]), np.uint64(split)]
                scales[terms], starts[terms] = scale, found[0, way] * length
                terms += np.uint64(scale > 0)
            start = 0
            while terms and start < length:
                place, run = _run(step, start, split)
                place += line * target.shape[1]
                for done in range(0, run, LANES):
                    add_lines(target, place + done, run - done, source, start + done, starts, scales, terms)
                start += run


@kernel(fastmath=VECTORISED)
def convolve_logs(step: Step, weights: Array, tables: Pair, part: Pair) -> None:
    """`convolve` on logarithms: find each entry's largest term, then add up the terms relative to it."""
    (source, target), (lines, splits) = tables, part
    found = np.empty((4, len(weights)), np.int64)
    peak, total = np.empty(target.shape[1]), np.zeros(target.shape[1])
    for line in lines:
        ways = _origins(step, len(step.source) - 1, line, found)
        for i in range(len(peak)):
            peak[i] = target[line, i]
        for adding in (False, True):
            for split in splits:
                start = 0
                while start < source.shape[1]:
                    place, run = _run(step, start, split)
                    for way in range(ways):
                        weight, origin = weights[found[1, way], split], found[0, way]
                        if weight > LOG_ZERO and adding:
                            for i in range(run):
                                at, term = np.uint64(place + i), source[origin, np.uint64(start + i)] + weight
                                total[at] += exp_negative(term - peak[at])
                        elif weight > LOG_ZERO:
                            for i in range(run):
                                at, term = np.uint64(place + i), source[origin, np.uint64(start + i)] + weight
                                peak[at] = max(peak[at], term)
                    start += run
        for i in range(len(peak)):
            target[line, i] = peak[i] + np.log(total[i] + exp_negative(target[line, i] - peak[i]))
            total[i] = 0.0


@kernel(fastmath=VECTORISED)
def step_back(step: Step, weights: Array, source: Array, logs: bool, states: Array, uniforms: Array) -> Pair:
    """For each target state, draw its source state and the column's split. Equal neighbours share work."""
    found, odds = np.empty((4, len(weights)), np.int64), np.empty(len(weights))
    origins, splits = np.empty_like(states), np.empty_like(states)
    ways = 0
    for draw in range(len(states)):
        if draw == 0 or states[draw] != states[draw - 1]:
            ways = _origins(step, len(step.source), states[draw], found)
            best, total = LOG_ZERO, 0.0
            if logs:
                for way in range(ways):
                    best = max(best, source[found[0, way]] + weights[found[1, way]])
            for way in range(ways):
                earlier, weight = source[np.uint64(found[0, way])], weights[np.uint64(found[1, way])]
                total += exp_negative(earlier + weight - best) if logs else earlier * weight
                odds[way] = total
        way = first_above(odds, ways, uniforms[draw])
        origins[draw], splits[draw] = found[0, way], found[1, way]
    return origins, splits


@kernel
def deal(z: Array, first: int, counts: Array, splits: Array, rng: np.random.Generator) -> None:
    """Label one cell's tokens, from `first` on, with each draw's split in a uniformly random order."""
    for draw in range(len(z)):
        dealt = 0
        for topic in range(counts.shape[1]):
            for _ in range(counts[splits[draw], topic]):
                other = first + int(rng.random() * (dealt + 1)) if topic else first + dealt
                z[draw, first + dealt] = z[draw, other]
                z[draw, other] = topic
                dealt += 1


@kernel(fastmath=VECTORISED)
def add_margin(table: Array, closing: Array, logs: bool, others: Array, law: Array) -> None:
    """Add the posterior probabilities to `law[split of the other rows together, split of one row]`.

    The tables' axes are the rows before that one, the row itself, and the rows after it.
    """
    for i in range(table.shape[0]):
        for j in range(table.shape[2]):
            other = others[i, j]
            for own in range(table.shape[1]):
                weight, factor = table[i, own, j], closing[i, own, j]
                law[other, own] += exp_negative(weight + factor) if logs else weight * factor


@kernel(fastmath=VECTORISED)
def pool_next_word(
    pooled: tuple[float, float, float],
    law: Array,
    splits: Pair,
    votes: Array,
    hits: Array,
    alpha: Array,
    prior: WordPrior,
) -> tuple[float, float, float]:
    """Pool the moments of Σ_k theta[d, k] phi[k, w] over the `law` of `add_margin`.

    `splits` lists the counts along its two axes. `votes` and `hits` are the document's and the word's
    tokens per topic, for each split of the row.
    """
    other_counts, own_counts = splits
    means, variances = np.empty(len(alpha)), np.empty(len(alpha))
    total = alpha.sum() + votes[0].sum()
    for other in range(law.shape[0]):
        for own in range(law.shape[1]):
            if law[other, own] < NEGLIGIBLE:
                continue
            mean, spread = 0.0, 0.0
            for k in range(len(alpha)):
                tokens = other_counts[other, k] + own_counts[own, k]
                means[k], variances[k] = word_moments(prior, hits[own, k], tokens)
                mean += (alpha[k] + votes[own, k]) * means[k]
            mean /= total
            for k in range(len(alpha)):
                spread += topic_terms(alpha[k] + votes[own, k], means[k] - mean, variances[k])[1]
            pooled = pool(pooled, law[other, own], mean, spread / (total * (total + 1)))
    return pooled
