"""Collapsed Gibbs over future outcomes (the Pólya urn), for the coin and the die."""

from typing import Any

import numpy as np

from bentcoin.models import Counts, Draws
from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.random import dirichlet, new_generator, uniform
from bentcoin.samplers.protocol import State


@kernel
def sweep(future: np.ndarray, cumulative: np.ndarray, rng: np.ndarray, sweeps: int) -> None:
    """Redraw each future outcome from P(w | rest) ∝ prior[w] + observed[w] + other_future[w].

    `cumulative` is the running sum of the first two terms.
    """
    others = future.size - 1
    for _ in range(sweeps):
        for i in range(future.size):
            ball = uniform(rng) * (others + cumulative[-1])
            if ball < others:
                future[i] = future[(i + 1 + int(ball)) % future.size]
            else:
                future[i] = min(np.searchsorted(cumulative, ball - others, side="right"), cumulative.size - 1)


@kernel
def _record(
    future: np.ndarray, urn: np.ndarray, rng: np.ndarray, parameter_rng: np.ndarray, draws: int, thin: int
) -> tuple[np.ndarray, np.ndarray]:
    counts, p, cumulative = np.zeros((draws, urn.size), np.int16), np.empty((draws, urn.size)), np.cumsum(urn)
    for draw in range(draws):
        sweep(future, cumulative, rng, thin)
        for outcome in future:
            counts[draw, outcome] += 1
        dirichlet(counts[draw], urn, parameter_rng, p[draw])
    return counts, p


class UrnGibbs:
    """Sweeps over the model's `horizon` future outcomes, and draws `p` given them and the data."""

    def urn(self, model: Any, data: Counts) -> np.ndarray:
        """The balls of each colour before any future outcome: the prior's and the observed ones."""
        return model.prior(data) + data.word_totals

    def init(self, model: Any, data: Counts, rng: np.random.Generator, start: Draws | None = None) -> State:
        """Start from the future counts in `start`, or from uniformly drawn outcomes."""
        outcomes = self.urn(model, data).size
        if start is None:
            future = rng.integers(outcomes, size=model.horizon)
        else:
            future = rng.permutation(np.repeat(range(outcomes), model.unpack(start["future"], model.horizon)))
        return {"future": future, "rng": new_generator(rng), "parameter_rng": new_generator(rng)}

    def advance(self, model: Any, data: Counts, state: State, sweeps: int) -> None:
        """Make `sweeps` sweeps."""
        sweep(state["future"], self.urn(model, data).cumsum(), state["rng"], sweeps)

    def record(self, model: Any, data: Counts, state: State, draws: int, thin: int) -> Draws:
        """Draws of `p` and of the future counts."""
        counts, p = _record(
            state["future"], self.urn(model, data), state["rng"], state["parameter_rng"], draws, thin
        )
        return {"p": model.pack(p), "future": model.pack(counts)}
