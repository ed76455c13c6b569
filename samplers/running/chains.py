"""The one driver of chains. It moves them in short stretches, so that progress shows and Ctrl-C is heard."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bentcoin.models import Case, Counts, Draws, Model, within_limit
from bentcoin.samplers.functions.users import FunctionSampler
from bentcoin.samplers.protocol import Progress, Sampler, State, silent
from bentcoin.samplers.running.lengths import Lengths
from bentcoin.samplers.running.seeds import generator
from bentcoin.samplers.running.workers import in_stretches

type Observer = Callable[[Sampler[Any], State, np.ndarray, int], Draws]
"""Takes a chain through the draws at some sweeps, which lie so many apart, and returns a row for each."""


def start_chains(
    sampler: Sampler[Any] | FunctionSampler, model: Model, data: Counts, chains: int, seed: int
) -> list[State]:
    """Each chain's first state, from the seed and the chain's index alone. A function keeps its own state."""
    rngs = [generator(seed, chain) for chain in range(chains)]
    if isinstance(sampler, FunctionSampler):
        return [{"seed": rng.bit_generator.random_raw(4)} for rng in rngs]
    return [sampler.init(model, data, rng) for rng in rngs]


@dataclass
class Chains:
    """Some chains of one sampler, all at the same sweep."""

    sampler: Sampler[Any] | FunctionSampler
    model: Model
    data: Counts
    count: int
    seed: int
    executor: Executor
    progress: Progress = silent

    def __post_init__(self) -> None:
        started = start_chains(self.sampler, self.model, self.data, self.count, self.seed)
        self.states = [state | {"sweep": np.array(0)} for state in started]

    @property
    def sweep(self) -> int:
        """How many sweeps each chain has made."""
        return int(self.states[0]["sweep"])

    def follow(
        self,
        stages: Sequence[Lengths],
        observe: Observer,
        keep: Callable[[np.ndarray, Draws], None],
        after_stretch: Callable[[], None] = lambda: None,
    ) -> Iterator[Lengths]:
        """Go through the stages, and yield each as it ends. Leave the loop at the first that is long enough.

        After each stretch, `keep` gets the sweeps of its draws, and their rows as chains × draws × ...
        """
        observed = np.unique(np.concatenate([stage.sweeps() for stage in stages]))
        work = partial(_stretch, self.sampler, self.model, self.data, observe, observed)
        for stage in [stage for stage in stages if stage.end >= self.sweep]:
            for end in (stage.warmup, stage.end):  # apart, since stretches are timed and draws cost more
                moving = list(self.states)
                for _, runs in in_stretches(self.executor, work, moving, end - self.sweep):
                    keep(_between(observed, self.sweep, int(moving[0]["sweep"])), _stacked(runs))
                    self.states = list(moving)  # last, so that the run can be saved at any moment
                    after_stretch()
                    self.progress("Sampling", self.sweep, stages[-1].end)
            yield stage

    def draws(self, stages: Sequence[Lengths]) -> Iterator[tuple[Lengths, Draws]]:
        """`follow`, with each stage's draws of every variable, as chains × draws × its own axes."""
        variables, called = self.model.variables(self.data), isinstance(self.sampler, FunctionSampler)
        size = sum(math.prod(v.shape) * (2 if v.kind == "label" else 8) for v in variables.values())
        longest = max(stage.draws * (stage.thin if called else 1) for stage in stages)
        within_limit(
            "bytes of memory", self.count * size * longest, "Keeping every draw", "Take fewer draws."
        )
        if isinstance(self.sampler, FunctionSampler):
            yield from ((stage, self._call(self.sampler, stage)) for stage in stages)
            return
        kept: dict[Lengths, dict[str, np.ndarray]] = {stage: {} for stage in stages}

        def keep(sweeps: np.ndarray, rows: Draws) -> None:
            for stage, arrays in kept.items():
                draw, between = np.divmod(sweeps - stage.warmup - stage.thin, stage.thin)
                if (wanted := (between == 0) & (draw >= 0) & (draw < stage.draws)).any():
                    for name, values in rows.items():
                        if name not in arrays:
                            arrays[name] = np.empty_like(
                                values, shape=(self.count, stage.draws, *values.shape[2:])
                            )
                        arrays[name][:, draw[wanted]] = values[:, wanted]

        for stage in self.follow(stages, partial(_record, self.model, self.data), keep):
            yield stage, kept.pop(stage)

    def run(self, lengths: Lengths) -> Draws:
        """The draws of a run of fixed length."""
        return next(self.draws([lengths]))[1]

    def _call(self, sampler: FunctionSampler, stage: Lengths) -> Draws:
        """A function cannot be paused, so each stage is a fresh call. It warms itself up."""
        case, length = Case("your-data", self.model, self.data), stage.draws * stage.thin
        rngs = [np.random.default_rng(state["seed"]) for state in self.states]
        chains = list(self.executor.map(partial(sampler.call, case, length), rngs))
        sampler = sampler.having_seen(case, chains)
        read = [sampler.read(case, chain, (length,)) for chain in chains]
        return {name: v[:, stage.thin - 1 :: stage.thin].copy() for name, v in _stacked(read).items()}


def _record(
    model: Model, data: Counts, sampler: Sampler[Any], state: State, sweeps: np.ndarray, thin: int
) -> Draws:
    return sampler.record(model, data, state, sweeps.size, thin)


def _stretch(
    sampler: Any,
    model: Model,
    data: Counts,
    observe: Observer,
    observed: np.ndarray,
    sweeps: int,
    state: State,
) -> tuple[State, Draws]:
    """Move a copy of one chain's state, so that the caller's stays fit for a checkpoint."""
    state = {name: array.copy() for name, array in state.items()}
    now = int(state.pop("sweep"))
    stops = _between(observed, now, now + sweeps)
    gaps = np.diff(stops, prepend=now)
    evenly = np.split(np.arange(stops.size), np.flatnonzero(np.diff(gaps)) + 1)
    runs = [observe(sampler, state, stops[run], int(gaps[run[0]])) for run in evenly if run.size]
    if left := now + sweeps - int(stops.max(initial=now)):
        sampler.advance(model, data, state, left)
    rows = {name: np.concatenate([run[name] for run in runs]) for name in (runs[0] if runs else ())}
    return state | {"sweep": np.array(now + sweeps)}, rows


def _between(sweeps: np.ndarray, after: int, until: int) -> np.ndarray:
    return sweeps[slice(*np.searchsorted(sweeps, (after, until), "right"))]


def _stacked(chains: Sequence[Draws]) -> Draws:
    return {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}
