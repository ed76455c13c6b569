"""One stage of collapsed SMC, for any model. A particle is its labels alone; its tables are rebuilt.

A model supplies two kernels, and inlines `advance` into a third, which numba can then cache:

- `weigh(terms, tables, item, out)` fills `out` with the Gibbs weights of an item that is not in the
  tables. It returns their sum, and the log of a factor that was taken out of them.
- `shift(terms, tables, item, label, sign)` adds the item to the tables, or takes it out.
"""

import math
from typing import Any

import numpy as np

from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.evidence.protocol import Blocks
from bentcoin.samplers.kernels.random import choose, uniform


@kernel
def group(groupings: Array, present: Array) -> Blocks:
    """The groups of two or more of the `present` items, and then each item alone."""
    most = (len(groupings) + 1) * present.size
    starts, members, blocks = np.zeros(most + 1, np.int64), np.empty(most, np.int32), 0
    for grouping in groupings:
        sizes = np.zeros(grouping.max() + 1, np.int64)
        for item in present:
            sizes[grouping[item]] += 1
        places = np.empty_like(sizes)
        for index in range(sizes.size):
            if sizes[index] > 1:
                places[index], starts[blocks + 1] = starts[blocks], starts[blocks] + sizes[index]
                blocks += 1
        for item in present:
            if sizes[grouping[item]] > 1:
                members[places[grouping[item]]] = item
                places[grouping[item]] += 1
    for item in present:
        members[starts[blocks]], starts[blocks + 1] = item, starts[blocks] + 1
        blocks += 1
    return starts[: blocks + 1], members


@kernel(inline="always")
def _folded(product: float, log_scale: float) -> tuple[float, float]:
    """The same product × exp(log_scale), with a first factor that is far from overflow."""
    if 1e-200 < product < 1e200:
        return product, log_scale
    return 1.0, log_scale + math.log(product)


@kernel(inline="always")
def advance(
    weigh: Any,
    shift: Any,
    terms: Any,
    tables: Any,
    labels: int,
    z: Array,
    order: Array,
    span: tuple[int, int],
    blocks: Blocks,
    rng: Array,
) -> Array:
    """Move each row of `z`, take it from the first `span[0]` items to the first `span[1]`, and weigh it.

    A move takes a block's items out and draws them back one by one from the Gibbs conditional. It is
    accepted with the ratio of the new to the old product of predictives (configurational-bias Monte
    Carlo). For one item that is a Gibbs step. Returns each particle's log incremental weight: the
    predictives of the items that were added, over those of the items that were dropped.
    """
    (starts, members), (have, want) = blocks, span
    weights, before, log_weights = np.empty(labels), np.empty(have, np.int16), np.empty(len(z))
    for particle in range(len(z)):
        for place in range(have):
            shift(terms, tables, order[place], z[particle, order[place]], 1)
        for block in range(starts.size - 1):
            first, end = starts[block], starts[block + 1]
            ratio, log_scale = 1.0, 0.0
            for place in range(end - 1, first - 1, -1):
                item = members[place]
                before[place - first] = z[particle, item]
                shift(terms, tables, item, z[particle, item], -1)
                if place > first:  # the first item's predictive is the same both ways
                    total, scale = weigh(terms, tables, item, weights)
                    ratio, log_scale = _folded(ratio / total, log_scale - scale)
            for place in range(first, end):
                item = members[place]
                total, scale = weigh(terms, tables, item, weights)
                z[particle, item] = label = choose(weights, uniform(rng) * total)
                shift(terms, tables, item, label, 1)
                if place > first:
                    ratio, log_scale = _folded(ratio * total, log_scale + scale)
            if end - first > 1 and uniform(rng) >= ratio * math.exp(log_scale):
                for place in range(first, end):
                    item = members[place]
                    shift(terms, tables, item, z[particle, item], -1)
                    shift(terms, tables, item, before[place - first], 1)
                    z[particle, item] = before[place - first]
        product, log_scale = 1.0, 0.0
        for place in range(have, want):
            total, scale = weigh(terms, tables, order[place], weights)
            z[particle, order[place]] = label = choose(weights, uniform(rng) * total)
            shift(terms, tables, order[place], label, 1)
            product, log_scale = _folded(product * total, log_scale + scale)
        for place in range(max(have, want) - 1, -1, -1):
            shift(terms, tables, order[place], z[particle, order[place]], -1)
            if place >= want:
                total, scale = weigh(terms, tables, order[place], weights)
                product, log_scale = _folded(product / total, log_scale - scale)
        log_weights[particle] = math.log(product) + log_scale
    return log_weights


@kernel
def reweigh(z: Array, log_weights: Array, gains: Array, rng: Array) -> tuple[float, float]:
    """Apply a stage's log `gains`, and resample in place (systematically) once half the sample is lost.

    Weights keep a mean of one. Returns the log of the stage's mean gain, and the effective sample size.
    """
    count, largest, total, squares = len(z), -np.inf, 0.0, 0.0
    for particle in range(count):
        log_weights[particle] += gains[particle]
        largest = max(largest, log_weights[particle])
    weights = np.empty(count)
    for particle in range(count):
        weights[particle] = math.exp(log_weights[particle] - largest)
        total += weights[particle]
        squares += weights[particle] ** 2
    log_gain, effective = largest + math.log(total / count), total**2 / squares
    for particle in range(count):
        log_weights[particle] = 0.0 if effective < count / 2 else log_weights[particle] - log_gain
    if effective < count / 2:
        parents, parent, running, offset = z.copy(), 0, weights[0], uniform(rng)
        for particle in range(count):
            while running <= (particle + offset) * total / count and parent < count - 1:
                parent += 1
                running += weights[parent]
            for item in range(z.shape[1]):
                z[particle, item] = parents[parent, item]
    return log_gain, effective
