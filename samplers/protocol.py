"""What one of our samplers is: `init`, `advance` and `record` over a state of plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np

from bentcoin.models import Counts, Draws

type State = dict[str, np.ndarray]
"""All that one chain knows, its generators included. Saving it and loading it changes no later draw."""

type Progress = Callable[[str, float, float], None]
"""Called with what is being done, how much of it is finished, and how much there is."""


def silent(task: str, done: float, total: float) -> None:
    """The `Progress` that shows nothing."""


@runtime_checkable
class Sampler[M](Protocol):
    """Moves one chain in place. Its path does not depend on how the sweeps are cut into calls."""

    def init(self, model: M, data: Counts, rng: np.random.Generator, start: Draws | None = None) -> State:
        """A chain at `start`, which is one state of the model's variables, or else at a random point."""

    def advance(self, model: M, data: Counts, state: State, sweeps: int) -> None:
        """Make `sweeps` sweeps."""

    def record(self, model: M, data: Counts, state: State, draws: int, thin: int) -> Draws:
        """`draws` draws of every variable, with `thin` sweeps before each."""


@runtime_checkable
class HasConditional[M](Protocol):
    """A Gibbs sampler that shows the conditional that it draws from."""

    def conditional(self, model: M, data: Counts, z: np.ndarray, index: int) -> np.ndarray:
        """Unnormalised weights for each value of `z[index]`, given the rest of `z`."""


@runtime_checkable
class Optimiser[M](Protocol):
    """An EM algorithm: `init` and `advance` over a state of plain arrays."""

    def init(self, model: M, data: Counts, rng: np.random.Generator) -> State:
        """A random starting point."""

    def advance(self, model: M, data: Counts, state: State, iterations: int) -> np.ndarray:
        """Move `state` in place, and return the objective after each iteration."""

    def parameters(self, model: M, data: Counts, state: State) -> dict[str, np.ndarray]:
        """The model's variables by name. `phi` is topics × words."""

    def document_topic(self, model: M, data: Counts, parameters: Draws) -> np.ndarray:
        """P(topic | document), as documents × topics."""


class CollapsedGibbs[M](ABC):
    """A `Sampler` that moves in `advance` alone, so that warm-up, `fit` and the audit meet the same moves."""

    @abstractmethod
    def advance(self, model: M, data: Counts, state: State, sweeps: int, trace: State | None = None) -> None:
        """Make `sweeps` sweeps. Fill each row of a `trace` with the state after an equal share of them."""

    @abstractmethod
    def complete(self, model: M, data: Counts, trace: State, rng: np.ndarray) -> Draws:
        """The model's variables: those of each state in `trace`, and the collapsed ones drawn given them."""

    def record(self, model: M, data: Counts, state: State, draws: int, thin: int) -> Draws:
        """`draws` draws of every variable, with `thin` sweeps before each."""
        moving = [name for name in state if not name.endswith("rng")]
        trace = {name: np.empty((draws, *state[name].shape), state[name].dtype) for name in moving}
        self.advance(model, data, state, draws * thin, trace)
        return self.complete(model, data, trace, state["parameter_rng"])
