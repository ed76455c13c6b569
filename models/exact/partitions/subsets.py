"""Kernels for sums over partitions. A set of items is a bit mask, and indexes an array directly.

A *move* gives a block of the items that remain to the next topic. The block holds the `pinned` items
and any subset of the others. Its log weight is `weights[block] + later[remaining - block]`.
"""

import numpy as np

from bentcoin.models.exact.arithmetic import VECTORISED, exp_negative, first_above
from bentcoin.models.exact.moments import NEGLIGIBLE, WordPrior, pool, topic_terms, word_moments
from bentcoin.models.jit import Array, kernel


@kernel
def weigh_blocks(
    starts: Array,
    features: Array,
    amounts: Array,
    origins: Array,
    factors: Array,
    weights: Array,
    first: int,
    stop: int,
) -> None:
    """Fill `weights[first:stop]` with Σ over features f of `factors[origins[f] + the block's amount of f]`.

    The items' amounts are in CSR form. Each block is an earlier one plus its lowest item, and
    counting upwards changes two items on average, so only their features are touched.
    """
    places = origins.copy()
    held = 0
    for block in range(max(first, 1), stop):
        parent = block & (block - 1)
        item = 0
        while (held ^ parent) >> item:
            change = (parent >> item & 1) - (held >> item & 1)
            for entry in range(starts[item], starts[item + 1]):
                places[features[entry]] += change * amounts[entry]
            item += 1
        item = 0
        while not block >> item & 1:
            item += 1
        gain = 0.0
        for entry in range(starts[item], starts[item + 1]):
            place = places[features[entry]]
            gain += factors[place + amounts[entry]] - factors[place]
            places[features[entry]] = place + amounts[entry]
        weights[block] = weights[parent] + gain
        held = block


@kernel(fastmath=VECTORISED, inline="always")
def _weigh_moves(
    remaining: int, pinned: int, weights: Array, later: Array, blocks: Array, odds: Array
) -> tuple[int, float, float]:
    """List the blocks, and their odds against the best. Return their number, its log weight, and the sum."""
    free = remaining ^ pinned
    count, chosen, best = 0, free, -1e300
    while True:
        blocks[count] = chosen | pinned
        odds[count] = weights[np.uint64(chosen | pinned)] + later[np.uint64(free ^ chosen)]
        best = max(best, odds[count])
        count += 1
        if chosen == 0:
            break
        chosen = (chosen - 1) & free
    total = 0.0
    for move in range(count):
        odds[move] = exp_negative(odds[move] - best)
        total += odds[move]
    return count, best, total


@kernel(fastmath=VECTORISED)
def sum_moves(sets: Array, pinned: Array, weights: Array, later: Array, most: int) -> Array:
    """For each set, the log of the total weight of its moves, of which none has more than `most`."""
    blocks, odds, sums = np.empty(most, np.int32), np.empty(most), np.empty(len(sets))
    for index in range(len(sets)):
        _, best, total = _weigh_moves(sets[index], pinned[index], weights, later, blocks, odds)
        sums[index] = best + np.log(total)
    return sums


@kernel(fastmath=VECTORISED)
def list_moves(
    sets: Array, pinned: Array, weights: Array, later: Array, reach: Array, room: int
) -> tuple[Array, Array, Array]:
    """Each move's set, its block, and its probability given the set. The set's own is in `reach`."""
    sources, blocks, chances = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
    kept = 0
    for index in range(len(sets)):
        remaining, first = sets[index], kept
        count, _, total = _weigh_moves(
            remaining, pinned[index], weights, later, blocks[first:], chances[first:]
        )
        least, scale = NEGLIGIBLE * total / reach[remaining], 1 / total
        for move in range(first, first + count):
            if chances[move] > least:
                sources[kept], blocks[kept], chances[kept] = remaining, blocks[move], chances[move] * scale
                kept += 1
    return sources[:kept], blocks[:kept], chances[:kept]


@kernel(fastmath=VECTORISED)
def choose_moves(
    sets: Array, pinned: Array, weights: Array, later: Array, most: int, uniforms: Array
) -> Array:
    """Draw one block from each set. Equal sets in a row share the work."""
    blocks, odds, chosen = np.empty(most, np.int32), np.empty(most), np.empty(len(sets), np.int32)
    count = 0
    for index in range(len(sets)):
        if index == 0 or sets[index] != sets[index - 1]:
            count, _, _ = _weigh_moves(sets[index], pinned[index], weights, later, blocks, odds)
            for move in range(1, count):
                odds[move] += odds[move - 1]
        chosen[index] = blocks[first_above(odds, count, uniforms[index])]
    return chosen


@kernel
def paint(z: Array, blocks: Array, labels: Array) -> None:
    """In each draw, give the block's items the label."""
    for draw in range(len(z)):
        for item in range(z.shape[1]):
            z[draw, item] += labels[draw] * (blocks[draw] >> item & 1)


@kernel
def carry_mass(moves: tuple[Array, Array, Array], reach: Array, onward: Array, law: Array) -> None:
    """Add each move's probability to that of the set that it leaves, and to the `law` of its block."""
    sources, blocks, chances = moves
    for move in range(len(sources)):
        mass = reach[sources[move]] * chances[move]
        onward[sources[move] ^ blocks[move]] += mass
        law[blocks[move]] += mass


@kernel(fastmath=VECTORISED)
def carry_sums(
    moves: tuple[Array, Array, Array], reach: Array, terms: Array, sums: Array, onward: Array, squares: Array
) -> None:
    """Add the blocks' `terms` to running sums, one per column, and update the sums' expected `squares`.

    `sums[set]` is the expectation of the sum so far times the indicator that this set remains.
    """
    sources, blocks, chances = moves
    gains = np.zeros(len(squares))
    for move in range(len(sources)):
        source, block, chance = sources[move], blocks[move], chances[move]
        for column in range(len(squares)):
            term, before = terms[block, column], chance * sums[source, column]
            after = before + chance * reach[source] * term
            onward[source ^ block, column] += after
            gains[column] += term * (before + after)
    for column in range(len(squares)):
        squares[column] += gains[column]


@kernel
def carry_sizes(
    moves: tuple[Array, Array, Array],
    sizes: Array,
    firsts: Array,
    extended: Array,
    law: Array,
    starts: Array,
    onward: Array,
    onward_starts: Array,
) -> None:
    """Carry the joint law of the set that remains and the history of block sizes that led to it.

    A set of s items owns `law[starts[set]:]`, for the histories numbered from `firsts[s]`.
    `extended[history, size]` is a longer history's place among those of its own set.
    """
    sources, blocks, chances = moves
    for move in range(len(sources)):
        source, block = sources[move], blocks[move]
        first, target = firsts[sizes[source]], onward_starts[source ^ block]
        for place in range(firsts[sizes[source] + 1] - first):
            onward[target + extended[first + place, sizes[block]]] += (
                law[starts[source] + place] * chances[move]
            )


@kernel
def block_terms(
    law: Array,
    alpha: float,
    prior: WordPrior,
    centre: float,
    counts: tuple[Array, Array, Array],
    terms: Array,
) -> tuple[float, float]:
    """Fill `terms` with each block's u of `topic_terms`, and return the expectations of u and h."""
    votes, hits, tokens = counts
    expected_u, expected_h = 0.0, 0.0
    for block in range(len(law)):
        if law[block] > 0:
            mean, variance = word_moments(prior, np.int64(hits[block]), np.int64(tokens[block]))
            terms[block], h = topic_terms(alpha + votes[block], mean - centre, variance)
            expected_u += law[block] * terms[block]
            expected_h += law[block] * h
    return expected_u, expected_h


@kernel
def own_block_moments(
    law: Array, item: int, prior: WordPrior, hits: Array, tokens: Array
) -> tuple[float, float]:
    """Mean and variance of a word's probability in the topic that holds `item`."""
    pooled = (0.0, 0.0, 0.0)
    for block in range(len(law)):
        if block >> item & 1 and law[block] > 0:
            mean, variance = word_moments(prior, np.int64(hits[block]), np.int64(tokens[block]))
            pooled = pool(pooled, law[block], mean, variance)
    return pooled[1], pooled[2]
