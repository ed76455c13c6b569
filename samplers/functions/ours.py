"""Our samplers as the three functions that a user would write, so that both are judged the same way."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bentcoin.models import Counts, Draws, Model
from bentcoin.samplers.functions.users import Function, FunctionSampler
from bentcoin.samplers.protocol import HasConditional, Sampler


@dataclass(frozen=True)
class SamplerFunctions:
    """The functions of one sampler."""

    sampler: Sampler[Any]
    warmup: int = 500

    def __call__(self, model: Model, data: Counts, *, draws: int, rng: np.random.Generator) -> Draws:
        """One chain, warm-up removed."""
        state = self.sampler.init(model, data, rng)
        self.sampler.advance(model, data, state, self.warmup)
        return self.sampler.record(model, data, state, draws, 1)

    def step(self, model: Model, data: Counts, state: Draws, *, rng: np.random.Generator) -> Draws:
        """One sweep from `state`."""
        drawn = self.sampler.record(model, data, self.sampler.init(model, data, rng, state), 1, 1)
        return {name: values[0] for name, values in drawn.items()}

    def as_users(self) -> FunctionSampler:
        """These functions, and any conditional that the sampler shows, behind the adapter for users' ones."""
        functions: dict[str, Function] = {"sample": self, "step": self.step}
        if isinstance(self.sampler, HasConditional):
            functions["conditional"] = self.sampler.conditional
        return FunctionSampler(type(self.sampler).__name__, functions)
