"""Collapsed Gibbs over a die's future outcomes: the Pólya urn."""

import numpy as np

from bentcoin.models import Counts, Draws
from bentcoin.models.core.conjugate import PooledCounts
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import chain_generators, dirichlet, uniform
from bentcoin.samplers.protocol import CollapsedGibbs, State


@kernel
def sweep(future: Array, cumulative: Array, rng: Array, trace: Array, thin: int) -> None:
    """Redraw each future outcome from P(w | rest) ∝ prior[w] + observed[w] + other_future[w].

    `cumulative` is the running sum of the first two terms. Each row of `trace` gets `thin` more sweeps.

    In an urn that holds fewer balls than the future does, the outcomes would only copy one another. There
    they are redrawn as a block, each given those before it.
    """
    block = cumulative[-1] < future.size
    for row in trace:
        for _ in range(thin):
            for i in range(future.size):
                others = i if block else future.size - 1
                ball = uniform(rng) * (others + cumulative[-1])
                if ball < others:
                    future[i] = future[i - 1 - int(ball)]
                else:
                    outcome = np.searchsorted(cumulative, ball - others, side="right")
                    future[i] = min(outcome, cumulative.size - 1)
        for i in range(future.size):
            row[i] = future[i]


@kernel
def _draw_p(trace: Array, urn: Array, rng: Array) -> tuple[Array, Array]:
    counts, p = np.zeros((len(trace), urn.size), np.int16), np.empty((len(trace), urn.size))
    for draw in range(len(trace)):
        for outcome in trace[draw]:
            counts[draw, outcome] += 1
        dirichlet(counts[draw], urn, rng, p[draw])
    return counts, p


class UrnGibbs(CollapsedGibbs[PooledCounts]):
    """Sweeps over the model's `horizon` future outcomes, and draws `p` given them and the data."""

    def urn(self, model: PooledCounts, data: Counts) -> Array:
        """The balls of each colour before any future outcome: the prior's and the observed ones."""
        return model.prior(data) + data.word_totals

    def init(
        self, model: PooledCounts, data: Counts, rng: np.random.Generator, start: Draws | None = None
    ) -> State:
        """Start from the future counts in `start`, or from uniformly drawn outcomes."""
        outcomes = self.urn(model, data).size
        if start is None:
            future = rng.integers(outcomes, size=model.horizon)
        else:
            future = rng.permutation(np.repeat(range(outcomes), model.unpack(start["future"], model.horizon)))
        return {"future": future, **chain_generators(rng)}

    def advance(
        self, model: PooledCounts, data: Counts, state: State, sweeps: int, trace: State | None = None
    ) -> None:
        """Make `sweeps` sweeps."""
        rows = state["future"][None] if trace is None else trace["future"]
        sweep(state["future"], self.urn(model, data).cumsum(), state["rng"], rows, sweeps // len(rows))

    def complete(self, model: PooledCounts, data: Counts, trace: State, rng: Array) -> Draws:
        """The future counts, and p ~ Dirichlet(prior + observed + future)."""
        counts, p = _draw_p(trace["future"], self.urn(model, data), rng)
        return {"p": p, "future": counts}
