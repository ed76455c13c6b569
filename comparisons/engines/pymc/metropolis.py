"""Metropolis on a collapsed PyMC declaration, for the modes that gradients cannot cross.

PyMC's own discrete steps change one label at a time, in Python. This changes blocks of labels, and calls
PyMC's compiled density from compiled code. It knows that density only as a number, so it shares no formula
and no move with the Gibbs samplers that it is compared with.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bentcoin.comparisons.engines.method import Sampled, SamplingMethod
from bentcoin.comparisons.engines.pymc.setup import quietly
from bentcoin.models import Counts, Draws
from bentcoin.models.jit import Array, by_address, kernel
from bentcoin.models.protocol import Collapsed, state_size
from bentcoin.samplers import Chains, Progress, Stream, generator, workers
from bentcoin.samplers.kernels.random import new_generator, uniform
from bentcoin.samplers.protocol import State
from bentcoin.samplers.running.lengths import Lengths

type Blocks = tuple[Array, Array, Array]
"""The items, block by block, and where the block of each proposal in a sweep starts and ends."""


def blocks_of(groupings: Sequence[np.ndarray]) -> Blocks:
    """Each distinct group, with a number of proposals that grows as the root of its size."""
    groups = (
        np.split(np.argsort(g, stable=True), np.unique_counts(g).counts.cumsum()[:-1]) for g in groupings
    )
    distinct = list(dict.fromkeys(tuple(items) for grouping in groups for items in grouping))
    sizes = np.array([len(items) for items in distinct])
    # In mixed order, since a swap that was just refused would be refused again.
    order = np.random.default_rng(0).permutation(np.arange(sizes.size).repeat(np.sqrt(sizes).astype(int)))
    return np.concatenate(distinct), (sizes.cumsum() - sizes)[order], sizes.cumsum()[order]


@kernel
def _log_chance(sources: int, going: int) -> float:
    """The log chance of picking a label with so many items, and then just these ones to go.

    Factors that a move and its reverse share are left out.
    """
    return (
        math.log(sources / math.log(sources + 1))
        - math.lgamma(sources + 1)
        + math.lgamma(sources - going + 1)
    )


@kernel(_nrt=False)
def _propose(z: Array, block: Array, source: int, target: int, moved: Array, rng: Array) -> tuple[int, float]:
    """List in `moved` the items that trade one label for the other. Return their number and the log ratio of
    the reverse proposal's chance to this one's.

    Either all of the block's items with the two labels swap, or some of the source's go to the target. The
    source is a random item's label, and the log of the number that go is uniform.
    """
    swap, sources, targets = uniform(rng) < 0.3, 0, 0
    for item in block:
        targets += z[item] == target
        if z[item] == source or (swap and z[item] == target):
            moved[sources] = item
            sources += 1
    if swap or block.size == 1:
        return sources, 0.0
    going = min(int((sources + 1) ** uniform(rng)), sources)
    for place in range(going):
        other = place + int(uniform(rng) * (sources - place))
        moved[place], moved[other] = moved[other], moved[place]
    return going, _log_chance(targets + going, going) - _log_chance(sources, going)


@kernel
def _sweep(
    density: Any, inputs: Any, values: int, blocks: Blocks, rng: Array, trace: Array, thin: int
) -> None:
    """The labels are the first of the density's `inputs`. Each row of `trace` gets `thin` more sweeps."""
    z, (members, starts, ends) = inputs[0], blocks
    now, moved = density(inputs)[0].item(), np.empty_like(z)
    for row in trace:
        for _ in range(thin):
            for proposal in range(starts.size):
                if uniform(rng) < 0.1:  # or under a flat density two labels would flip in step for ever
                    continue
                block = members[starts[proposal] : ends[proposal]]
                source = z[block[int(uniform(rng) * block.size)]]
                target = (source + 1 + int(uniform(rng) * (values - 1))) % values
                count, log_ratio = _propose(z, block, source, target, moved, rng)
                for item in moved[:count]:
                    z[item] = source + target - z[item]
                new = density(inputs)[0].item()
                if uniform(rng) < math.exp(new - now + log_ratio):
                    now = new
                else:
                    for item in moved[:count]:
                        z[item] = source + target - z[item]
        for item in range(z.size):
            row[item] = z[item]


@dataclass(frozen=True)
class _Labels:
    """A `Sampler` of the labels alone."""

    name: str
    density: Any
    constants: tuple[np.ndarray, ...]
    blocks: Blocks

    def init(self, model: Any, data: Counts, rng: np.random.Generator, start: Draws | None = None) -> State:
        variable = model.variables(data)[self.name]
        return {"labels": rng.integers(variable.values, size=variable.shape), "rng": new_generator(rng)}

    def advance(self, model: Any, data: Counts, state: State, sweeps: int) -> None:
        self.record(model, data, state, 1, sweeps)

    def record(self, model: Any, data: Counts, state: State, draws: int, thin: int) -> Draws:
        inputs = (state["labels"], *map(np.copy, self.constants))  # threads would fight over a shared count
        values = model.variables(data)[self.name].values
        trace = np.empty((draws, state["labels"].size), np.int16)
        _sweep(self.density, inputs, values, self.blocks, state["rng"], trace, thin)
        return {self.name: trace}


class CollapsedMetropolis(SamplingMethod):
    """Chains of labels on threads, from random starts. PyMC then draws the rest given them."""

    name = "Metropolis on the collapsed model"
    warmup = 300

    def __init__(
        self, collapsed: Collapsed, model: Any, data: Counts, jobs: int | None, progress: Progress
    ) -> None:
        self._declared, self._model, self._data, self._jobs = collapsed.model, model, data, jobs
        self._blocks = blocks_of(collapsed.groupings)
        self._progress: Progress = lambda task, done, total: progress(f"{task} with PyMC", done, total)
        items = collapsed.groupings[0].size
        cells = state_size(model, data) - items
        self.sweep_seconds = self._blocks[1].size * (
            1.2e-6 + 1.6e-8 * cells + 2.5e-9 * (items + data.counts.nnz)
        )

    @cached_property
    def _sampler(self) -> _Labels:
        import pymc as pm

        declared, name = self._declared, self._model.assignments
        declared.check_bounds = False
        with quietly(), declared:
            function = pm.compile(
                [declared.rvs_to_values[declared[name]]], declared.potentiallogp, mode="NUMBA"
            )
        constants = tuple(np.array(held.storage[0], order="C") for held in function.input_storage[1:])
        return _Labels(name, by_address(function, (np.zeros(1, int), *constants)), constants, self._blocks)

    def sample(self, chains: int, seed: int, stages: Sequence[Lengths]) -> Iterator[Sampled]:
        """The draws of each stage in turn."""
        seed = int(generator(seed, Stream.PYMC).integers(2**63))  # apart from our own chains' streams
        with workers(None, self._jobs) as threads:
            running = Chains(self._sampler, self._model, self._data, chains, seed, threads, self._progress)
            for stage, labels in running.draws(stages):
                draws = self._given(labels[self._sampler.name], generator(seed, Stream.PYMC, stage.thin))
                yield Sampled({**labels, **draws}, stage, self.sweep_seconds)

    def _given(self, labels: np.ndarray, rng: np.random.Generator) -> Draws:
        import pymc as pm
        import pytensor

        variable, many = self._declared[self._sampler.name], pytensor.tensor.ltensor3()
        names = [name for name in self._model.variables(self._data) if name != variable.name]
        outputs = pytensor.graph.vectorize_graph([self._declared[name] for name in names], {variable: many})
        draw = pm.compile(
            [many], outputs, mode=pytensor.compile.Mode("py", "None"), random_seed=int(rng.integers(2**63))
        )
        return dict(zip(names, draw(labels), strict=True))
