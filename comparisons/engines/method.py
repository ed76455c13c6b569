"""What an engine can sample with, and our own samplers in that form."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from bentcoin.models import Draws, Model
from bentcoin.models.protocol import Data, Topics, state_size, unknown_priors
from bentcoin.samplers import Chains, FunctionSampler, Progress, Sampler
from bentcoin.samplers.running.lengths import USUAL_WARMUP, Lengths

MOST_NUMBERS = 1e8  # held in memory, per engine


@dataclass(frozen=True)
class Sampled:
    """Arrays of chains × draws × ...

    `sweep_seconds` is what a sweep of one chain cost. It comes from counting operations, never from the
    clock, so that a seed fixes every run's length.
    """

    draws: Draws
    lengths: Lengths
    sweep_seconds: float
    divergences: int = 0


class SamplingMethod(ABC):
    """One way to draw from one posterior."""

    name: str
    warmup = USUAL_WARMUP
    most_sweeps = float("inf")  # in one run, over all chains

    @abstractmethod
    def sample(self, chains: int, seed: int, stages: Sequence[Lengths]) -> Iterator[Sampled]:
        """The draws of each stage in turn. Leave the loop at the first that is long enough."""

    def take_smaller_steps(self) -> bool:
        """Guard against divergences from now on, and say whether that changed anything."""
        return False


class Ours(SamplingMethod):
    """A numba sampler, or a function of the user's."""

    def __init__(
        self,
        sampler: Sampler[Any] | FunctionSampler,
        model: Model,
        data: Data,
        executor: Executor,
        progress: Progress,
    ) -> None:
        self._subject, self._running, self.name = (sampler, model, data), (executor, progress), "Gibbs"
        size = max(1, state_size(model, data))
        self._sweep_seconds = 5e-7 + 2e-8 * size
        if hasattr(sampler, "sweep_seconds") and isinstance(model, Topics):
            learning = 2.5e-5 * bool(unknown_priors(model))
            self._sweep_seconds = 5e-7 + sampler.sweep_seconds(data, model.topics) + learning
        if isinstance(sampler, FunctionSampler):  # which hands over what thinning then discards
            self.name, self._sweep_seconds, self.most_sweeps = (
                sampler.name,
                3e-7 * size,
                2 * MOST_NUMBERS / size,
            )

    def sample(self, chains: int, seed: int, stages: Sequence[Lengths]) -> Iterator[Sampled]:
        """The draws of each stage in turn."""
        for lengths, draws in Chains(*self._subject, chains, seed, *self._running).draws(stages):
            yield Sampled(draws, lengths, self._sweep_seconds)
