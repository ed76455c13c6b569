"""One chain's imbalances. Each half is measured by moves that were fitted to the other half."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bentcoin.comparisons.identities.moves import FEATURES, LIMIT, Geometry, Moves, Region, flows
from bentcoin.comparisons.identities.plan import Target, declared, targets_of
from bentcoin.comparisons.judging.measures.values import length_of
from bentcoin.models import Draws, Model
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import Data
from bentcoin.samplers.functions.digits import Digits
from bentcoin.samplers.kernels.random import new_generator

BLOCKS, KEPT = 4_000, 8_000  # over all chains
FITTED = 2_000  # draws that moves are fitted to
MOST_WORK = 4e9  # numbers that the density reads, over all chains: about a minute
MOST_NUMBERS = 1e8
LONGEST_STEP, ROUNDS, TRIED = 1.5, 8, 24
REFUSED = 0.14  # how far below a half the mean of `a` should be: a step of about 1.2 conditional SDs
COARSE = 0.05  # of a step: the rounding from which a variable cannot be judged
GRAINS = 21  # half-steps of rounding, within which a value counts as on a bound


@dataclass(frozen=True)
class Balance:
    """`blocks` and `sums` are as `flows` gives them, per draw. `kept` is draws × some of the columns.

    `impossible` is the share of the draws that have no density, and `outside` that of the draws that are too
    near a bound to be measured. `still` marks the targets of moves alone that never change.
    """

    targets: list[Target]
    draws: int
    stride: int
    blocks: np.ndarray
    sums: np.ndarray
    kept: np.ndarray
    still: np.ndarray
    impossible: float = 0.0
    outside: float = 0.0
    coarse: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()  # the variables that are not finite


def balance(
    model: Model,
    data: Data,
    chain: Draws,
    chains: int,
    digits: Mapping[str, Digits],
    rng: np.random.Generator,
) -> Balance:
    """Measure one of so many `chains`."""
    model, data = declared(model, data)
    declaration, targets, draws = model.declaration, targets_of(model), length_of(chain)
    density, observed = declaration.density, declaration.observed.row(data.arrays)
    work = 2 * len(targets) * (100 + density.width + observed.size)
    most = max(min(MOST_WORK / work, MOST_NUMBERS / density.width), 2_000)
    stride = math.ceil(chains * draws / most)
    chain = {name: chain[name][stride - 1 :: stride] for name in declaration.variables}
    broken = tuple(name for name, values in chain.items() if not np.isfinite(values).all())
    if broken or length_of(chain) < 4:
        nothing = np.empty(0)
        return Balance(targets, draws, stride, nothing, nothing, nothing, nothing, broken=broken)
    states = model.sorted_states(chain)
    results, rounding = density(states, observed), _rounding(model, states, digits)
    region = _region(model, states, observed, GRAINS * rounding)
    values = density.values
    outside = ((states < region.low[values]) | (states > region.high[values])).any(axis=1)
    impossible = _impossible(model, states, results, observed, GRAINS * rounding, outside)
    usable = ~outside & ~impossible
    results[~usable, -1] = np.nan

    block = math.ceil(len(states) * chains / max(BLOCKS, 8 * chains))
    blocks, sums = np.zeros((len(states) // block + 1, len(targets), FEATURES)), np.zeros((len(targets), 8))
    halves, stream, coarse = np.array_split(np.arange(len(states)), 2), new_generator(rng), set()

    def measure(rows: np.ndarray, moves: Moves, geometry: Geometry, *into: np.ndarray) -> None:
        flows(density.function, states[rows], results[rows], observed, moves, geometry, region, stream, *into)

    for half, other in zip(halves, halves[::-1], strict=True):
        other = other[usable[other]]
        if not (other := other[:: other.size // FITTED + 1]).size:
            continue
        geometry, moves = _geometry(model, results[other], any(t.together for t in targets)), _moves(targets)
        for _ in range(ROUNDS):
            tried = np.zeros_like(sums)
            measure(
                rng.choice(other, TRIED),
                moves,
                geometry,
                np.zeros_like(blocks[:1]),
                np.zeros(TRIED, int),
                tried,
            )
            _adjust(moves.factor, tried[:, FEATURES] / TRIED)
        for part in np.array_split(half, half.size * work // 100_000_000 + 1):  # so that Ctrl-C is heard
            measure(part, moves, geometry, blocks, part // block, sums)
        some = other[:: other.size // 100 + 1]
        nudged = density(states[some] + rounding[some] * rng.choice([-1, 1], rounding[some].shape), observed)
        errors = np.median(np.nan_to_num(np.abs(nudged - results[some]), nan=np.inf), axis=0) / np.abs(
            geometry.scale
        )
        coarse |= {
            t.variable
            for t, factor in zip(targets, moves.factor, strict=True)
            if t.variable in digits and not t.together and errors[t.start] > COARSE * factor
        }
    still, alone = (results == results[0]).all(axis=0), [t for t in targets if not t.together]
    watched = [t.start for t in alone]
    kept = results[:: math.ceil(len(states) * chains / max(KEPT, 16 * chains))][
        :, [*watched, density.values.stop, -1]
    ]
    return Balance(
        targets,
        draws,
        stride,
        blocks[:-1] / block,
        sums / len(states),
        kept,
        np.array(
            [
                (still[t.start : t.stop].all if density.discrete[t.start] else still[t.start : t.stop].any)()
                for t in alone
            ]
        ),
        float(impossible.mean()),
        float(outside.mean()),
        tuple(sorted(coarse)),
    )


def _moves(targets: list[Target]) -> Moves:
    start, stop, together, labels = np.array(
        [(t.start, t.stop, t.together, t.labels) for t in targets]
    ).T.copy()
    return Moves(start, stop, together, labels, np.ones(len(targets)))


def _adjust(factor: np.ndarray, chance: np.ndarray) -> None:
    """For a normal conditional, `a` falls short of a half by an eighth of the squared step."""
    ratio = np.where(chance < 0.05, 1 / 6, np.sqrt(REFUSED / np.maximum(0.5 - chance, REFUSED / 4)))
    factor[:] = np.minimum(factor * ratio, LONGEST_STEP)


@np.errstate(all="ignore")
def _geometry(model: DeclaredModel, results: np.ndarray, together: bool) -> Geometry:
    density, results = model.declaration.density, np.nan_to_num(results, posinf=0, neginf=0)
    low, centre, high = np.quantile(results, [0.16, 0.5, 0.84], axis=0)
    scale = np.where(high > low, (high - low) / 2, results.std(axis=0))
    scale[: density.free.size][density.discrete] = scale[: density.free.size][density.discrete].clip(1)
    scale[~(scale > 1e-14 * np.abs(centre))] = 1.0
    deviations, directions = results - centre, np.empty((0, 0))
    for name, at in density.free.places.items():  # a transform may reverse the order, and “too high” with it
        if (own := deviations[:, density.values][:, density.state.places[name]]).shape[
            1
        ] == at.stop - at.start:
            scale[at] *= np.where(np.sign(own * deviations[:, at]).mean(axis=0) < -0.9, -1, 1)
    if together:
        # Each direction is a weighted sum of the draws, so it keeps to any ridge on which they lie.
        free = deviations[:, : density.free.size] * ~density.discrete
        weights = 1 / (1 + (np.abs(free / scale[: free.shape[1]]).max(axis=1) / 5) ** 4)
        scores = np.clip(deviations / scale, -2 * LIMIT, 2 * LIMIT)
        scores -= weights @ scores / weights.sum()
        directions = (scores.T * weights) @ free / np.sqrt(weights.sum() * (weights @ scores**2))[:, None]
    return Geometry(centre, scale, np.nan_to_num(directions), density.discrete)


def _rounding(model: DeclaredModel, states: np.ndarray, digits: Mapping[str, Digits]) -> np.ndarray:
    """How far each value may be from the one that was meant. A guard against log(0) is allowed for too."""
    some = states[:: len(states) // FITTED + 1]
    found = 1e-13 * np.abs(states) + 1e-10 * np.ptp(np.quantile(some, [0.1, 0.9], axis=0), axis=0) + 1e-290
    for name, at in model.declaration.state.places.items():
        if model.declaration.variables[name].discrete:
            found[:, at] = 0
        elif name in digits:
            relative = 5 * 10.0 ** -(digits[name].significant or np.inf)
            found[:, at] += np.maximum(digits[name].grain / 2, relative * np.abs(states[:, at]))
    return found


def _pulled(states: np.ndarray, margins: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Some of the states, with each value moved towards its mean."""
    return states[rows] + np.sign(states.mean(axis=0) - states[rows]) * margins[rows]


def _region(model: DeclaredModel, states: np.ndarray, observed: np.ndarray, margins: np.ndarray) -> Region:
    """Values that pile up on a bound are left out, and so are the moves that would lead there."""
    declaration, density = model.declaration, model.declaration.density
    low, high = np.full((2, density.values.stop), [[-np.inf], [np.inf]])
    for name, at in density.free.places.items():  # an unknown range is taken to be that of the draws
        seen = states[:, declaration.state.places[name]] if np.isnan(density.low[at]).any() else np.zeros(1)
        low[at] = np.nan_to_num(density.low[at], nan=seen.min(), neginf=-np.inf)
        high[at] = np.nan_to_num(density.high[at], nan=seen.max(), posinf=np.inf)
    for name, at in declaration.state.places.items():
        places = np.arange(at.start, at.stop if density.transforms[name] is not None else 0)
        for ends, sign in ((low, -1), (high, 1)):
            for part in np.array_split(places, places.size // 200 + 1):
                rows, each = (sign * states[:, part]).argmax(axis=0), np.arange(part.size)
                # The other elements are pulled off their bounds, so that only this one can be the cause.
                beyond = _pulled(states, margins, rows)
                beyond[each, part] = states[rows, part] + sign * margins[rows, part]
                lost = ~np.isfinite(density(beyond, observed)[:, density.free.places[name]]).all(axis=1)
                inside = states[rows, part] - sign * margins[rows, part]
                ends[density.values.start + part[lost]] = inside[lost]
    rules = [each.rule(label) for each in declaration.relabellings for label in range(each.labels - 1)]
    weights = np.array([rule[0] for rule in rules]).reshape(len(rules), declaration.state.size)
    return Region(low, high, density.values.start, weights, np.array([rule[1] for rule in rules], int))


def _impossible(
    model: DeclaredModel,
    states: np.ndarray,
    results: np.ndarray,
    observed: np.ndarray,
    margins: np.ndarray,
    outside: np.ndarray,
) -> np.ndarray:
    """The draws that have no density even when pulled off any bound, or that break a constraint."""
    density = model.declaration.density
    lost = ~np.isfinite(results[:, -1])
    lost[lost] = ~np.isfinite(density(_pulled(states, margins, lost), observed)[:, -1])
    slack = 2 * margins + 1e-3 * states.std(axis=0) + 1e-6 * np.abs(states)
    return lost | ((np.abs(results[:, density.values] - states) > slack).any(axis=1) & ~outside)
