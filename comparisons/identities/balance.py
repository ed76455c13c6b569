"""One chain's imbalances. Each half is measured by moves that were fitted to the other half."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bentcoin.comparisons.identities.moves import FEATURES, Geometry, Moves, flows
from bentcoin.comparisons.identities.plan import Target, declared, targets_of
from bentcoin.comparisons.identities.screening import LOOKED_AT, Screening
from bentcoin.comparisons.identities.steps import adjust, first_moves, geometry_of
from bentcoin.comparisons.judging.measures.values import length_of
from bentcoin.models import Draws, Model
from bentcoin.models.protocol import Data
from bentcoin.samplers.functions.digits import Digits
from bentcoin.samplers.kernels.random import new_generator

BLOCKS, KEPT = 4_000, 8_000  # over all chains
MOST_WORK = 4e9  # numbers that the density reads, over all chains
MOST_NUMBERS = 1e8
ROUNDS, TRIED = 8, 24  # of fitting the steps, and the draws in each
COARSE = 0.03  # of a step: the rounding from which a variable cannot be judged

_nothing = partial(np.empty, 0)


@dataclass(frozen=True)
class Balance:
    """`blocks` and `sums` are as `flows` gives them, per draw. `kept` is draws × some of the columns.

    `still` marks the targets of moves alone that never change. What follows it is as `Screening` finds it.
    """

    targets: list[Target]
    draws: int
    stride: int
    broken: tuple[str, ...] = ()  # the variables that are not finite
    coarse: tuple[str, ...] = ()  # and those that were rounded too much
    blocks: np.ndarray = field(default_factory=_nothing)
    sums: np.ndarray = field(default_factory=_nothing)
    kept: np.ndarray = field(default_factory=_nothing)
    still: np.ndarray = field(default_factory=_nothing)
    impossible: float = 0.0
    outside: float = 0.0
    clipped: str = ""
    strays: tuple[float, int, float] = 0.0, 0, 0.0
    unreached: tuple[float, int] = 0.0, 0
    recurs: bool = False


@np.errstate(all="ignore")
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
    stride = math.ceil(chains * draws / max(min(MOST_WORK / work, MOST_NUMBERS / density.width), 2_000))
    broken = tuple(name for name in declaration.variables if not np.isfinite(chain[name]).all())
    if broken or draws < 4 * stride:
        return Balance(targets, draws, stride, broken)
    states = model.sorted_states({name: chain[name][stride - 1 :: stride] for name in declaration.variables})
    screening = Screening(model, states, observed, digits)
    usable, results = ~screening.outside & ~screening.impossible, screening.results.copy()
    results[~usable, -1] = np.nan

    block, stream = math.ceil(len(states) * chains / max(BLOCKS, 8 * chains)), new_generator(rng)
    blocks = np.zeros((len(states) // block + 1, len(targets), FEATURES))
    sums, coarse = np.zeros((len(targets), FEATURES + 4)), set()

    def measure(rows: np.ndarray, moves: Moves, geometry: Geometry, *into: np.ndarray) -> None:
        given = states[rows], results[rows], observed
        flows(density.function, *given, moves, geometry, screening.region, stream, *into)

    halves = np.array_split(np.arange(len(states)), 2)
    for half, other in zip(halves, halves[::-1], strict=True):
        if not (other := other[usable[other]][:: other.size // LOOKED_AT + 1]).size:
            continue
        moves = first_moves(targets)
        geometry = geometry_of(model, results[other], bool(moves.together.any()))
        for _ in range(ROUNDS):
            tried = np.zeros_like(blocks[:1]), np.zeros(TRIED, int), np.zeros_like(sums)
            measure(rng.choice(other, TRIED), moves, geometry, *tried)
            adjust(moves.factor, tried[-1][:, FEATURES] / TRIED)
        for part in np.array_split(half, half.size * work // 100_000_000 + 1):  # so that Ctrl-C is heard
            measure(part, moves, geometry, blocks, part // block, sums)
        rounding = screening.rounding[some := other[:: other.size // 100 + 1]]
        nudged = density(states[some] + rounding * rng.choice([-1, 1], rounding.shape), observed)
        errors = np.median(np.nan_to_num(np.abs(nudged - results[some]), nan=np.inf), axis=0)
        large = (errors / np.abs(geometry.scale))[moves.start] > COARSE * moves.factor
        coarse |= {targets[move].variable for move in np.flatnonzero(large & (moves.together == 0))}

    still, alone = (results == results[0]).all(axis=0), [t for t in targets if not t.together]
    kept = results[:: math.ceil(len(states) * chains / max(KEPT, 16 * chains))]
    return Balance(
        targets,
        draws,
        stride,
        coarse=tuple(sorted(coarse & digits.keys())),
        blocks=blocks[:-1] / block,
        sums=sums / len(states),
        kept=kept[:, [*(target.start for target in alone), density.values.stop, -1]],
        still=np.array([(all if density.discrete[t.start] else any)(still[t.start : t.stop]) for t in alone]),
        impossible=float(screening.impossible.mean()),
        outside=float(screening.outside.mean()),
        clipped=screening.clipped(),
        strays=screening.strays(),
        unreached=screening.unreached([target.start for target in alone], rng),
        recurs=screening.recurs(),
    )
