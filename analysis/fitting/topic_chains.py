"""A topic model's chains, run until they are healthy or the budget ends, and what is kept of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bentcoin.analysis.fitting.diagnosis import Series, diagnose
from bentcoin.analysis.fitting.records import Convergence
from bentcoin.analysis.fitting.request import FitRequest
from bentcoin.analysis.fitting.traces import Tracer
from bentcoin.models import Draws, InputError, TopicModel, within_limit
from bentcoin.samplers import FunctionSampler, Sampler, State
from bentcoin.samplers.running.lengths import FEWEST_STAGE_DRAWS, Lengths

WORK = 4e10  # the default budget, in tokens × (topics + 20) × sweeps of one chain
FEWEST_SWEEPS, MOST_SWEEPS = 1000, 20_000
KEPT_BYTES = 64 * 2**20  # for the assignments of the states that summaries rest on, over all chains
KEPT_CELLS = 4e8  # for the dense count tables of those states, which are made one at a time
FULL_DRAW_VALUES = 2_000_000  # up to here, every draw of every variable is kept
STATES, STATES_OF_FULL_DRAWS = 16, 128  # per chain


@dataclass(frozen=True)
class FinishedChains:
    """What a finished run leaves. `z` is chains × kept draws × items, and `kept` says which draws."""

    convergence: Convergence
    series: Series
    z: np.ndarray
    kept: np.ndarray
    summarised: np.ndarray  # the indices into `kept` of the states that summaries rest on
    full: bool  # whether the problem is small enough to keep every variable's draws


def is_determined(model: TopicModel) -> bool:
    """Whether a chain has nothing to move: one topic, and known priors."""
    return model.topics == 1 and not model.unknown_priors


def _observe(
    tracer: Tracer, wanted: np.ndarray, sampler: Sampler[Any], state: State, sweeps: np.ndarray, thin: int
) -> Draws:
    """The traces at each of `sweeps`, and `z` at those that are `wanted`."""
    traces, z = [], []
    for keep in np.isin(sweeps, wanted):
        sampler.advance(tracer.model, tracer.data, state, thin)
        traces.append(tracer.measure(state))
        z += [state["z"].copy()] if keep else []
    labels = np.array(z, np.min_scalar_type(tracer.model.topics)).reshape(len(z), state["z"].size)
    return {"traces": np.array(traces), "z": labels}


class TopicRun:
    """The chains, the traces of all their draws so far, and the assignments that summaries will need."""

    def __init__(self, request: FitRequest[TopicModel], sampler: Sampler[Any] | FunctionSampler) -> None:
        model, data, settings = request.model, request.data, request.settings
        self.model, self.data, self.settings = model, data, settings
        affordable = WORK / (max(data.tokens, 1) * (model.topics + 20)) // 1000 * 1000
        default = int(np.clip(affordable, FEWEST_SWEEPS, MOST_SWEEPS))
        default = 2 * FEWEST_STAGE_DRAWS if is_determined(model) else default
        self.budget, self.stages = settings.budget(default), settings.stages(default)
        self.items, self.tracer = model.variables(data)["z"].shape[0], Tracer(model, data)
        within_limit("bytes of memory", 6 * settings.chains * self.items, "The chains", "Use fewer chains.")
        self.chains = request.chains(sampler)
        self.observed = np.unique(np.concatenate([s.sweeps() for s in self.stages]))
        self.traces = np.zeros((self.observed.size, settings.chains, len(self.tracer.labels)))
        self.kept: dict[int, np.ndarray] = {}

    def _is_small(self, stage: Lengths) -> bool:
        per_draw = self.items + self.model.topics * sum(self.data.shape)
        return self.settings.chains * stage.draws * per_draw <= FULL_DRAW_VALUES

    def _summarised(self, stage: Lengths) -> np.ndarray:
        size, cells = self.items * np.min_scalar_type(self.model.topics).itemsize, sum(self.data.shape)
        room = min(KEPT_BYTES / size, KEPT_CELLS / (self.model.topics * cells)) / self.settings.chains
        return stage.sweeps(int(np.clip(room, 1, STATES_OF_FULL_DRAWS if self._is_small(stage) else STATES)))

    def _kept(self, stage: Lengths) -> np.ndarray:
        return stage.sweeps() if self._is_small(stage) else self._summarised(stage)

    def wanted(self, sweep: int) -> np.ndarray:
        """The sweeps whose assignments some stage that is not yet past will need."""
        return np.concatenate([self._kept(stage) for stage in self.stages if stage.end >= sweep])

    def finish(self, after_stretch: Callable[[], None] = lambda: None) -> FinishedChains:
        """Run to the end of the first healthy stage, or of the last."""
        for stage in self._follow(after_stretch):
            values = self.traces[np.searchsorted(self.observed, stage.sweeps())].T
            series = {name: (label, values[i]) for i, (name, label) in enumerate(self.tracer.labels.items())}
            convergence = diagnose(series, stage, self.settings, self.budget)
            if convergence.status == "healthy":
                break
        self.chains.progress("Sampling", stage.end, stage.end)
        kept = self._kept(stage)
        z = np.stack([self.kept[sweep] for sweep in kept.tolist()], axis=1)
        draws = np.searchsorted(stage.sweeps(), kept)
        summarised = np.searchsorted(kept, self._summarised(stage))
        return FinishedChains(convergence, series, z, draws, summarised, self._is_small(stage))

    def _follow(self, after_stretch: Callable[[], None]) -> Iterator[Lengths]:
        if not isinstance(self.chains.sampler, FunctionSampler):
            observe = partial(_observe, self.tracer, self.wanted(0))
            yield from self.chains.follow(self.stages, observe, self._keep, after_stretch)
            return
        for stage, draws in self.chains.draws(self.stages):
            if missing := [name for name in ("z", *self.model.unknown_priors) if name not in draws]:
                raise InputError(f"A fit of topics needs the sampler to return {' and '.join(missing)}.")
            places = np.ndindex(self.settings.chains, stage.draws)
            states = ({name: values[place] for name, values in draws.items()} for place in places)
            traces = np.reshape(
                list(map(self.tracer.measure, states)), (self.settings.chains, stage.draws, -1)
            )
            z = draws["z"][:, np.isin(stage.sweeps(), self.wanted(0))]
            self._keep(stage.sweeps(), {"traces": traces, "z": z})
            yield stage

    def _keep(self, sweeps: np.ndarray, rows: Draws) -> None:
        if sweeps.size:
            self.traces[np.searchsorted(self.observed, sweeps)] = rows["traces"].swapaxes(0, 1)
            kept = sweeps[np.isin(sweeps, self.wanted(0))].tolist()
            new = dict(zip(kept, rows["z"].swapaxes(0, 1), strict=True))
            wanted = set(self.wanted(self.chains.sweep).tolist())
            self.kept = {sweep: z for sweep, z in (self.kept | new).items() if sweep in wanted}
