"""What every method of fitting is handed."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

from bentcoin.comparisons.result import Provenance
from bentcoin.models import Counts, Model
from bentcoin.samplers import Chains, FunctionSampler, Progress, Sampler, Settings


@dataclass(frozen=True)
class FitRequest[M: Model]:
    """One call of `fit`, checked."""

    model: M
    data: Counts
    settings: Settings
    seed: int
    run: Provenance
    executor: Executor
    progress: Progress

    def chains(self, sampler: Sampler[Any] | FunctionSampler) -> Chains:
        """The chains, at their starts."""
        count = self.settings.chains
        return Chains(sampler, self.model, self.data, count, self.seed, self.executor, self.progress)
