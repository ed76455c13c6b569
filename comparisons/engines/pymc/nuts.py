"""Sampling a model as it is declared: by nutpie's NUTS or, with discrete unknowns, by PyMC's own steps."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from bentcoin.comparisons.engines.method import Sampled, SamplingMethod
from bentcoin.comparisons.engines.pymc.setup import PLAINLY, PyMCError, quietly
from bentcoin.models.protocol import PyMCModel
from bentcoin.samplers import Progress
from bentcoin.samplers.running.lengths import Lengths
from bentcoin.samplers.running.workers import job_count

CAUTION = ((0.95, 10), (0.99, 11), (0.999, 12))  # target_accept, and the depth of the trees
NUMBERS_PER_CALL = 1e7
TASK = "Sampling with PyMC"


class _Interrupted(Exception):
    pass


class _Declared(SamplingMethod):
    """These samplers keep every draw and cannot be continued, so a long run is several, joined end to end."""

    warmup = 600

    def __init__(self, declared: PyMCModel, names: list[str], jobs: int | None, progress: Progress) -> None:
        self._declared, self._names, self._jobs, self._progress = declared, names, jobs, progress
        self._caution = 0

    @abstractmethod
    def _call(self, chains: int, seed: int, warmup: int, draws: int) -> Any:
        """One run, as a DataTree."""

    @abstractmethod
    def _sweep_seconds(self, statistics: Any) -> float:
        """What one draw of such a run cost."""

    @cached_property
    def _size(self) -> int:
        return sum(value.size for value in self._declared.initial_point().values())

    def take_smaller_steps(self) -> bool:
        """Raise `target_accept`, and deepen the trees."""
        changes = self._caution < len(CAUTION) - 1
        self._caution += changes
        return changes

    def sample(self, chains: int, seed: int, stages: Sequence[Lengths]) -> Iterator[Sampled]:
        """A fresh run for each stage."""
        if not self._declared.free_RVs:
            raise PyMCError("PyMC has nothing to sample: the model leaves nothing unknown.")
        seeds = np.random.default_rng(seed)
        for stage in stages:
            numbers = chains * stage.draws * stage.thin * (2 * self._size + 30)
            parts = np.array_split(
                range(stage.draws), min(math.ceil(numbers / NUMBERS_PER_CALL), stage.draws)
            )
            kept, seconds, divergences = [], 0.0, 0
            for part in parts:
                try:
                    with quietly():
                        tree = self._call(
                            chains, int(seeds.integers(2**63)), stage.warmup, part.size * stage.thin
                        )
                except (RuntimeError, ArithmeticError, ValueError) as error:
                    said = str(error).strip().partition("\n")[0]
                    raise PyMCError(f"PyMC could not sample: {said}") from error
                posterior, statistics = tree["posterior"], tree["sample_stats"]
                kept.append({n: posterior[n].to_numpy()[:, :: stage.thin].copy() for n in self._names})
                seconds += self._sweep_seconds(statistics) / len(parts)
                divergences += int(statistics["diverging"].sum()) if "diverging" in statistics else 0
            draws = {name: np.concatenate([each[name] for each in kept], axis=1) for name in self._names}
            yield Sampled(draws, stage, seconds, divergences)


class Nuts(_Declared):
    """Chains on threads, each from its own random start."""

    name = "NUTS"

    @cached_property
    def _compiled(self) -> Any:
        import nutpie

        self._progress("Compiling the PyMC model", 0, 1)
        return nutpie.compile_pymc_model(self._declared, var_names=self._names)

    def _call(self, chains: int, seed: int, warmup: int, draws: int) -> Any:
        import nutpie

        (target, depth), seen = CAUTION[self._caution], [0]
        how: dict[str, Any] = {"target_accept": target, "maxdepth": depth, "cores": job_count(self._jobs)}
        how |= {"progress_callback": lambda each: seen.append(sum(chain.finished_draws for chain in each))}
        how |= {"blocking": False, "progress_bar": False, "save_warmup": False}
        warmup = max(warmup, 1)  # with none, nutpie panics
        running = nutpie.sample(self._compiled, draws=draws, tune=warmup, chains=chains, seed=seed, **how)
        try:
            while True:
                self._progress(TASK, seen[-1], chains * (warmup + draws))
                with suppress(TimeoutError):
                    return running.wait(timeout=0.3)
        except KeyboardInterrupt:
            running.cancel()
            raise

    def _sweep_seconds(self, statistics: Any) -> float:
        return 2e-5 + float(statistics["n_steps"].mean()) * (
            3e-6 * len(self._declared.free_RVs) + 7e-8 * self._size
        )


class CompoundSteps(_Declared):
    """NUTS for the continuous unknowns, and the step that PyMC picks for each discrete one."""

    name = "PyMC's own steps"

    def _call(self, chains: int, seed: int, warmup: int, draws: int) -> Any:
        import pymc as pm

        (target, depth), length, done = CAUTION[self._caution], warmup + draws, 0

        def tick(draw: Any, **_: Any) -> None:
            nonlocal done
            if done < draw.chain * length:  # PyMC swallowed an interrupt, and went on to the next chain
                raise _Interrupted
            done += 1
            if done % 100 == 0:
                self._progress(TASK, done, chains * length)

        how = PLAINLY | {"nuts_sampler": "pymc", "var_names": self._names, "quiet": True, "callback": tick}
        continuous, tuning = (
            self._declared.continuous_value_vars,
            {"target_accept": target, "max_treedepth": depth},
        )
        try:
            with self._declared:
                step = pm.NUTS(continuous, **tuning) if continuous else None
                how["initvals"] = self._starts(chains, seed)  # with a step of ours, PyMC adds no jitter
                tree = pm.sample(draws, tune=warmup, chains=chains, random_seed=seed, step=step, **how)
        except _Interrupted:
            raise KeyboardInterrupt from None
        except ValueError as error:
            if "Not enough samples" in str(error):  # an interrupt in the only chain's tuning
                raise KeyboardInterrupt from None
            raise
        if done < chains * length:
            raise KeyboardInterrupt
        return tree

    def _starts(self, chains: int, seed: int) -> list[dict[str, np.ndarray]]:
        from pymc.initial_point import make_initial_point_fn

        jittered = {rv for rv in self._declared.free_RVs if rv.dtype.startswith("float")}
        start = make_initial_point_fn(model=self._declared, jitter_rvs=jittered, return_transformed=False)
        return [start(seed + chain) for chain in range(chains)]

    def _sweep_seconds(self, statistics: Any) -> float:
        return 5e-4 + 3e-5 * self._size
