"""Collapsed Gibbs over fair/bent indicators, with the biases and the share of fair coins integrated out."""

import math

import numpy as np

from bentcoin.models import Beta, Counts, Draws, FairOrBent
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import beta_variate, chain_generators, uniform
from bentcoin.samplers.protocol import CollapsedGibbs, State
from bentcoin.samplers.rising import log_risings

type Urn = tuple[float, float, float]
"""Weights for fair and for bent, and what each coin adds to its own side: 1 or, for a known share, 0."""


@kernel(inline="always")
def chance_fair(log_ratio: float, other_fair: int, other_bent: int, urn: Urn) -> float:
    """P(fair | the other coins), from the log likelihood ratio of bent to fair and the others' indicators."""
    fair, bent = urn[0] + urn[2] * other_fair, urn[1] + urn[2] * other_bent
    return fair / (fair + bent * math.exp(log_ratio))


@kernel
def sweep(fair: Array, log_ratios: Array, urn: Urn, rng: Array, trace: Array, thin: int) -> None:
    """Redraw each coin's indicator from its conditional. Each row of `trace` gets `thin` more sweeps."""
    number = fair.sum()
    for row in trace:
        for _ in range(thin):
            for coin in range(fair.size):
                number -= fair[coin]
                chance = chance_fair(log_ratios[coin], number, fair.size - 1 - number, urn)
                row[coin] = fair[coin] = uniform(rng) < chance
                number += fair[coin]


@kernel
def _draw_biases(trace: Array, urn: Urn, bias: Array, prior: Array, rng: Array) -> tuple[Array, Array]:
    bent_p, share = np.empty(trace.shape), np.empty(len(trace))
    for draw, fair in enumerate(trace):
        for coin in range(fair.size):
            heads, tails = prior if fair[coin] else bias[coin]
            bent_p[draw, coin] = beta_variate(heads, tails, rng)
        number = fair.sum()
        share[draw] = beta_variate(urn[0] + number, urn[1] + (fair.size - number), rng)
    return bent_p, share


class CoinGibbs(CollapsedGibbs[FairOrBent]):
    """Sweeps over the indicators, and draws the biases and an unknown share given them."""

    def terms(self, model: FairOrBent, data: Counts) -> tuple[Array, Urn, Array]:
        """Each coin's log likelihood ratio of bent to fair, the urn, and each bent bias's Beta parameters."""
        prior, share = np.array([model.alpha, model.beta]), model.prior_fair
        tosses = data.counts.toarray()
        bent = log_risings(prior, tosses).sum(axis=1) - log_risings(prior.sum(), data.lengths)
        urn = (share.alpha, share.beta, 1.0) if isinstance(share, Beta) else (share, 1 - share, 0.0)
        return bent + data.lengths * math.log(2), urn, prior + tosses

    def init(
        self, model: FairOrBent, data: Counts, rng: np.random.Generator, start: Draws | None = None
    ) -> State:
        """Start from the indicators in `start`, or from random ones."""
        fair = rng.integers(2, size=data.shape[0]) if start is None else start["fair"]
        model.variables(data)["fair"].require("fair", fair)
        return {"fair": np.array(fair, np.int8), **chain_generators(rng)}

    def advance(
        self, model: FairOrBent, data: Counts, state: State, sweeps: int, trace: State | None = None
    ) -> None:
        """Make `sweeps` sweeps."""
        rows = state["fair"][None] if trace is None else trace["fair"]
        sweep(state["fair"], *self.terms(model, data)[:2], state["rng"], rows, sweeps // len(rows))

    def complete(self, model: FairOrBent, data: Counts, trace: State, rng: Array) -> Draws:
        """`fair`, with the biases and an unknown `prior_fair` drawn given it."""
        prior = np.array([model.alpha, model.beta])
        bent_p, share = _draw_biases(trace["fair"], *self.terms(model, data)[1:], prior, rng)
        biases = {"p": np.where(trace["fair"], 0.5, bent_p), "bent_p": bent_p}
        return trace | biases | ({"prior_fair": share} if isinstance(model.prior_fair, Beta) else {})

    def conditional(self, model: FairOrBent, data: Counts, z: Array, index: int) -> Array:
        """The probabilities that coin `index` is bent and fair, given the other indicators."""
        log_ratios, urn, _ = self.terms(model, data)
        others = int(z.sum() - z[index])
        fair = chance_fair(log_ratios[index], others, z.size - 1 - others, urn)
        return np.array([1 - fair, fair])
