"""Our samplers as the three functions that a user would write, so that both are judged the same way."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bentcoin.models import Counts, Draws
from bentcoin.samplers.protocol import HasConditional, Sampler
from bentcoin.samplers.registry import FunctionSampler, sampler_for


@dataclass(frozen=True)
class SamplerFunctions:
    """The functions for one sampler or, by default, for each model's registered one."""

    sampler: Sampler | None = None
    warmup: int = 500

    def sample(self, model: Any, data: Counts, *, draws: int, rng: np.random.Generator) -> Draws:
        """One chain, warm-up removed."""
        sampler = self.sampler or sampler_for(model)
        state = sampler.init(model, data, rng)
        sampler.advance(model, data, state, self.warmup)
        return sampler.record(model, data, state, draws, 1)

    def step(self, model: Any, data: Counts, state: Draws, *, rng: np.random.Generator) -> Draws:
        """One sweep from `state`."""
        sampler = self.sampler or sampler_for(model)
        if isinstance(sampler, FunctionSampler):
            raise NotImplementedError("the registered function runs whole chains only")
        drawn = sampler.record(model, data, sampler.init(model, data, rng, state), 1, 1)
        return {name: values[0] for name, values in drawn.items()}

    def conditional(self, model: Any, data: Counts, z: np.ndarray, index: int) -> np.ndarray:
        """Unnormalised weights for `z[index]`."""
        sampler = self.sampler or sampler_for(model)
        if not isinstance(sampler, HasConditional):
            raise NotImplementedError("this sampler shows no conditional")
        return sampler.conditional(model, data, z, index)
