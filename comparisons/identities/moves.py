"""Small symmetric moves from each draw, and the imbalance of the flows along them.

For a move from x to y, let a = p(y) / (p(x) + p(y)). In the posterior the flow p(x) a is the same both ways,
so a times the change in any feature has mean zero. As the step shrinks this becomes the score identity. It
needs no gradient, it is bounded, and it holds at kinks, jumps and hard bounds.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import uniform

LOCATION, SPREAD, DENSITY, LIKELIHOOD, GAPS, TIES = range(FEATURES := 6)
EXACT = 1e5  # larger whole numbers may have been saved rounded
LIMIT = 2.5  # no feature goes further from its centre, in units of its scale


class Moves(NamedTuple):
    """Each changes a random one of the density's columns from `start` to `stop`.

    It does so alone, or `together` with the coordinates that go with it. One with so many `labels` goes to
    any other label. Any other takes a step of `factor` times the column's scale.
    """

    start: Array
    stop: Array
    together: Array
    labels: Array
    factor: Array


class Geometry(NamedTuple):
    """Each column's centre and scale, and the direction in which the coordinates go with it."""

    centre: Array
    scale: Array
    directions: Array
    discrete: Array


class Region(NamedTuple):
    """Where moves may start and end: each column within its ends, and the labels in order."""

    low: Array
    high: Array
    first_value: int  # the column at which the state starts; what the density derives follows it
    weights: Array
    counted: Array


@kernel(_nrt=False)
def _is_inside(result: Array, region: Region) -> bool:
    if not math.isfinite(result[-1]):
        return False
    for column in range(region.low.size):
        if not region.low[column] <= result[column] <= region.high[column]:
            return False
    for rule in range(region.counted.size):
        label, total = region.counted[rule], 0.0
        for place in range(region.weights.shape[1]):
            value = result[region.first_value + place]
            total += region.weights[rule, place] * (
                value if label < 0 else (value == label + 1) - 1.0 * (value == label)
            )
        if total < 0:
            return False
    return True


@kernel(_nrt=False)
def _feature(value: float, centre: float, scale: float) -> float:
    return LIMIT * math.tanh((value - centre) / scale / LIMIT)


@kernel(_nrt=False)
def _rough(value: float) -> float:
    """A feature that jumps about from one whole number to the next, and so shows values that are skipped."""
    return (math.cos(math.pi * value) + math.sin(1.7 * value * value)) / 2


@kernel(_nrt=False)
def _company(result: Array, column: int, geometry: Geometry) -> float:
    """Where the other coordinates that seem to go with this one stand, between −1 and 1."""
    total, squares = 0.0, 1e-300
    for other in range(geometry.directions.shape[1]):
        if other != column:
            weight = geometry.directions[column, other] / geometry.scale[other]
            total += weight * (result[other] - geometry.centre[other]) / geometry.scale[other]
            squares += weight**2
    total /= math.sqrt(squares)
    return total / math.sqrt(1 + total**2)


@kernel(_nrt=False)
def _step(moves: Moves, move: int, geometry: Geometry, column: int, rng: Array) -> float:
    """Of random length, so that no grid in the draws can line up with it."""
    if moves.labels[move]:
        return 1 + math.floor(uniform(rng) * (moves.labels[move] - 1))
    step = moves.factor[move] * (0.75 + uniform(rng) / 2)
    if moves.together[move]:
        return step
    step *= abs(geometry.scale[column])
    return 1 + math.floor(step * uniform(rng) * 1.5) if geometry.discrete[column] else step


@kernel
def flows(
    density: Any,
    states: Array,
    results: Array,
    observed: Array,
    moves: Moves,
    geometry: Geometry,
    region: Region,
    rng: Array,
    blocks: Array,
    block_of: Array,
    sums: Array,
) -> None:
    """Add each draw's imbalances to its row of `blocks`, which is blocks × moves × features.

    Each move's row of `sums` gains, for each feature, half of a × change²: the imbalance that a tilt by that
    feature would give. It then gains a, and the first, second and fourth powers of the column's own feature.
    """
    shift, change = np.zeros(geometry.discrete.size), np.zeros(FEATURES)
    likelihood = region.first_value + states.shape[1]
    for draw in range(len(states)):
        now = results[draw]
        if not _is_inside(now, region):
            continue
        for move in range(moves.start.size):
            column = moves.start[move] + int(uniform(rng) * (moves.stop[move] - moves.start[move]))
            centre, scale, labels = geometry.centre[column], geometry.scale[column], moves.labels[move]
            before, step = _feature(now[column], centre, scale), _step(moves, move, geometry, column, rng)
            if not math.isfinite(before):
                continue
            for power in range(3):
                sums[move, FEATURES + 1 + power] += before ** (2**power)
            company = 0.0 if moves.together[move] else _company(now, column, geometry)
            ways = 1 if labels == 2 else 2  # a step each way cancels most of the noise
            for way in range(ways):
                signed = step * (1 - 2 * way)
                if moves.together[move]:
                    for place in range(shift.size):
                        shift[place] = signed * geometry.directions[column, place]
                else:
                    target = (now[column] + signed) % labels if labels else now[column] + signed
                    if not region.low[column] <= target <= region.high[column]:
                        continue
                    shift[column] = target - now[column]
                new = density((states[draw], shift, observed))[0]
                shift[:] = 0
                after = _feature(new[column], centre, scale)
                if not (_is_inside(new, region) and math.isfinite(after)):
                    continue
                chance = 1 / (1 + math.exp(now[-1] - new[-1])) / ways
                change[LOCATION], change[SPREAD] = after - before, (after**2 - before**2) / 2
                change[DENSITY] = 2 * math.tanh((new[-1] - now[-1]) / 2)
                change[LIKELIHOOD] = 2 * math.tanh((new[likelihood] - now[likelihood]) / 2)
                whole = (
                    column < shift.size and geometry.discrete[column] and labels != 2 and abs(centre) < EXACT
                )
                change[GAPS] = _rough(new[column]) - _rough(now[column]) if whole else 0.0
                change[TIES] = change[LOCATION] * company
                sums[move, FEATURES] += chance
                for feature in range(FEATURES):
                    blocks[block_of[draw], move, feature] += chance * change[feature]
                    sums[move, feature] += chance * change[feature] ** 2 / 2
