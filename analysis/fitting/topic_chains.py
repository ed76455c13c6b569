"""Running a topic model's chains until they are healthy or the budget ends, with checkpoints."""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from bentcoin.analysis.fitting.diagnosis import Series, diagnose
from bentcoin.analysis.fitting.traces import Tracer
from bentcoin.analysis.topics.records import Convergence
from bentcoin.comparisons.result import provenance
from bentcoin.formats import read_checkpoint, write_checkpoint
from bentcoin.models import Counts, InputError
from bentcoin.models.core.limits import within_limit
from bentcoin.models.core.topic_model import TopicModel
from bentcoin.samplers.kernels.topic_gibbs import TopicGibbs
from bentcoin.samplers.protocol import Progress, State
from bentcoin.samplers.running.chains import in_stretches, start_chains
from bentcoin.samplers.running.lengths import FIRST_LOOK, FOREIGN_CHECKPOINT, Plan, Settings, sweep_budget

CHECKPOINT_SECONDS, PATIENCE = 5.0, 20  # between checkpoints: this long, or this many times one's writing
KEPT_BYTES = 64 * 2**20  # for the assignments of the states that summaries rest on, over all chains
KEPT_CELLS = 4e8  # for the dense count tables of those states, which are made one at a time
FULL_DRAW_VALUES = 2_000_000  # up to here, every draw of every variable is kept
STATES, STATES_OF_FULL_DRAWS = 16, 128  # per chain

type Seen = list[tuple[int, list[float], np.ndarray | None]]
"""For each draw of a stretch: its sweep, its traces, and its assignments if they are kept."""


@dataclass(frozen=True)
class FinishedChains:
    """What a finished run leaves. `z` is chains × kept draws × items, and `kept` says which draws."""

    convergence: Convergence
    series: Series
    z: np.ndarray
    kept: np.ndarray
    summarised: np.ndarray  # the indices into `kept` of the states that summaries rest on
    full: bool  # whether the problem is small enough to keep every variable's draws


@dataclass(frozen=True)
class _Task:
    """All that a worker needs to move a chain."""

    sampler: TopicGibbs
    model: TopicModel
    data: Counts
    tracer: Tracer
    observed: np.ndarray  # the sweeps that are draws of some plan
    keep: np.ndarray  # for each of them, whether its assignments are wanted

    @property
    def label_type(self) -> np.dtype:
        return np.min_scalar_type(self.model.topics)

    def __call__(self, sweeps: int, state: State) -> tuple[State, Seen]:
        """Move a copy of the state, so that the caller's stays fit for a checkpoint."""
        state = {name: array.copy() for name, array in state.items()}
        now = int(state.pop("sweep"))
        end, seen = now + sweeps, []
        for index in range(*np.searchsorted(self.observed, (now, end), side="right")):
            sweep = int(self.observed[index])
            self.sampler.advance(self.model, self.data, state, sweep - now)
            z = state["z"].astype(self.label_type) if self.keep[index] else None
            seen.append((sweep, self.tracer.measure(self.sampler, self.model, self.data, state), z))
            now = sweep
        if now < end:
            self.sampler.advance(self.model, self.data, state, end - now)
        return state | {"sweep": np.array(end)}, seen


def is_determined(model: TopicModel) -> bool:
    """Whether a chain has nothing to move: one topic, and known priors."""
    return model.topics == 1 and not model.unknown_priors


class TopicRun:
    """The chains' progress through their plans.

    Records are written before `states` moves on, in one assignment, so the run can be saved at any moment.
    """

    def __init__(self, sampler: TopicGibbs, model: TopicModel, data: Counts, settings: Settings) -> None:
        self.settings, self.model, self.data = settings, model, data
        default = 2 * FIRST_LOOK if is_determined(model) else sweep_budget(data, model.topics)
        self.budget, self.plans = settings.budget(default), settings.plans(default)
        self.items = model.variables(data)["z"].shape[0]
        within_limit("bytes of memory", 6 * settings.chains * self.items, "The chains", "Use fewer chains.")
        observed = np.unique(np.concatenate([plan.sweeps() for plan in self.plans]))
        keep = np.isin(observed, self._wanted(0))
        self.task = _Task(sampler, model, data, Tracer(model, data), observed, keep)
        states = start_chains(sampler, model, data, settings.chains, settings.seed)
        self.states = [state | {"sweep": np.array(0)} for state in states]
        self.traces = np.zeros((observed.size, settings.chains, len(self.task.tracer.labels)))
        self.kept: dict[int, np.ndarray] = {}

    @property
    def sweep(self) -> int:
        """How many sweeps each chain has made."""
        return int(self.states[0]["sweep"])

    def _is_small(self, plan: Plan) -> bool:
        per_draw = self.items + self.model.topics * sum(self.data.shape)
        return self.settings.chains * plan.draws * per_draw <= FULL_DRAW_VALUES

    def _summarised(self, plan: Plan) -> np.ndarray:
        size, cells = self.items * np.min_scalar_type(self.model.topics).itemsize, sum(self.data.shape)
        room = min(KEPT_BYTES / size, KEPT_CELLS / (self.model.topics * cells)) / self.settings.chains
        most = STATES_OF_FULL_DRAWS if self._is_small(plan) else STATES
        return plan.sweeps(int(np.clip(room, 1, most)))

    def _kept(self, plan: Plan) -> np.ndarray:
        return plan.sweeps() if self._is_small(plan) else self._summarised(plan)

    def _wanted(self, sweep: int) -> np.ndarray:
        """The sweeps whose assignments some plan that is not yet past will need."""
        return np.concatenate([self._kept(plan) for plan in self.plans if plan.end >= sweep])

    def finish(self, executor: Executor, progress: Progress, checkpoint: Path | None) -> FinishedChains:
        """Run to the end, from the checkpoint if there is one, and leave the checkpoint at that end."""
        if checkpoint is None:
            return self._follow_plans(executor, progress, lambda: None)
        if os.path.lexists(checkpoint):
            self._resume(checkpoint)
        due = 0.0

        def save_if_due() -> None:
            nonlocal due
            if (began := time.monotonic()) >= due:
                self._save(checkpoint)
                due = time.monotonic() + max(CHECKPOINT_SECONDS, PATIENCE * (time.monotonic() - began))

        try:
            save_if_due()  # an unwritable path is found before the sampling
            chains = self._follow_plans(executor, progress, save_if_due)
            self._save(checkpoint)
        except KeyboardInterrupt:
            self._save(checkpoint)
            raise
        return chains

    def _follow_plans(
        self, executor: Executor, progress: Progress, after_stretch: Callable[[], None]
    ) -> FinishedChains:
        for plan in [plan for plan in self.plans if plan.end >= self.sweep]:
            for end in (plan.warmup, plan.end):  # apart, since stretches are timed and draws cost more
                moving = list(self.states)
                for _, seen in in_stretches(executor, self.task, moving, end - self.sweep):
                    self._record(seen, list(moving))
                    after_stretch()
                    progress("Sampling", self.sweep, self.plans[-1].end)
            values = self.traces[np.searchsorted(self.task.observed, plan.sweeps())].T
            labels = self.task.tracer.labels.items()
            series = {name: (label, values[index]) for index, (name, label) in enumerate(labels)}
            convergence = diagnose(series, plan, self.settings, self.budget)
            if convergence.status == "healthy":
                break
        progress("Sampling", self.sweep, self.sweep)
        kept = self._kept(plan)
        z = np.stack([self.kept[sweep] for sweep in kept.tolist()], axis=1)
        draws, summarised = (
            np.searchsorted(plan.sweeps(), kept),
            np.searchsorted(kept, self._summarised(plan)),
        )
        return FinishedChains(convergence, series, z, draws, summarised, self._is_small(plan))

    def _record(self, seen: list[Seen], states: list[State]) -> None:
        for draw in zip(*seen, strict=True):
            sweeps, values, assignments = zip(*draw, strict=True)
            self.traces[np.searchsorted(self.task.observed, sweeps[0])] = values
            if assignments[0] is not None:
                self.kept[sweeps[0]] = np.stack(assignments)
        self.states = states
        wanted = set(self._wanted(self.sweep).tolist())
        self.kept = {sweep: z for sweep, z in self.kept.items() if sweep in wanted}

    def _identity(self) -> dict[str, object]:
        """What must be the same for a checkpoint to continue this run, as it reads back from JSON."""
        facts = provenance(self.model, self.data, self.settings.seed)
        identity = {
            "data": self.data.digest,
            "model or priors": facts["model"],
            "seed": int(self.settings.seed),
            "number of chains": self.settings.chains,
            "lengths": [astuple(plan) for plan in self.plans],
        }
        return json.loads(json.dumps(identity))

    def _save(self, path: Path) -> None:
        arrays = {name: np.stack([state[name] for state in self.states]) for name in self.states[0]}
        sweeps = sorted(sweep for sweep in self.kept if sweep <= self.sweep)
        kept = np.array([self.kept[sweep] for sweep in sweeps], self.task.label_type)
        records = {"traces": self.traces, "kept": kept, "kept_sweeps": np.array(sweeps, np.int64)}
        write_checkpoint(path, arrays | records, self._identity())

    def _resume(self, path: Path) -> None:
        arrays, meta = read_checkpoint(path)
        for name, value in self._identity().items():
            if not isinstance(meta, dict) or meta.get(name) != value:
                raise InputError(f"The checkpoint {path} differs in its {name}. {FOREIGN_CHECKPOINT}")
        if not self._fits(arrays):
            raise InputError(f"The checkpoint {path} is damaged. Delete it, or use another path.")
        self.states = [
            {name: np.array(arrays[name][chain]) for name in state} for chain, state in enumerate(self.states)
        ]
        self.traces = arrays["traces"]
        self.kept = dict(zip(arrays["kept_sweeps"].tolist(), arrays["kept"], strict=True))

    def _fits(self, arrays: dict[str, np.ndarray]) -> bool:
        """Kernels check no bounds, so stored arrays must be just like those of a fresh run."""
        chains, topics = self.settings.chains, self.model.topics
        forms = {name: ((chains, *array.shape), array.dtype) for name, array in self.states[0].items()}
        forms["traces"] = self.traces.shape, self.traces.dtype
        if any(name not in arrays for name in (*forms, "kept", "kept_sweeps")):
            return False
        if any((arrays[name].shape, arrays[name].dtype) != form for name, form in forms.items()):
            return False
        sweep, kept, sweeps = arrays["sweep"][0], arrays["kept"], arrays["kept_sweeps"]
        return bool(
            (arrays["sweep"] == sweep).all()
            and 0 <= sweep <= self.plans[-1].end
            and (kept.shape == (sweeps.size, chains, self.items) or not kept.size + sweeps.size)
            and np.isin((wanted := self._wanted(sweep))[wanted <= sweep], sweeps).all()
            and all(0 <= z.min(initial=0) <= z.max(initial=0) < topics for z in (arrays["z"], kept))
            and all((arrays[name] > 0).all() for name in self.model.unknown_priors)
        )
