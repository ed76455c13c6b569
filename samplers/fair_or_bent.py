"""Collapsed Gibbs over fair/bent indicators, with the biases and the share of fair coins integrated out."""

import math

import numpy as np
from scipy.special import gammaln

from bentcoin.models import Beta, Counts, Draws, FairOrBent
from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.random import beta_variate, new_generator, uniform
from bentcoin.samplers.protocol import State

type Urn = tuple[float, float, float]
"""Weights for fair and for bent, and what each coin adds to its own side: 1 or, for a known share, 0."""


@kernel(inline="always")
def chance_fair(log_ratio: float, other_fair: int, other_bent: int, urn: Urn) -> float:
    """P(fair | the other coins), from the log likelihood ratio of bent to fair and the others' indicators."""
    fair, bent = urn[0] + urn[2] * other_fair, urn[1] + urn[2] * other_bent
    return fair / (fair + bent * math.exp(log_ratio))


@kernel
def sweep(fair: np.ndarray, log_ratios: np.ndarray, urn: Urn, rng: np.ndarray, sweeps: int) -> None:
    """Redraw each coin's indicator from its conditional."""
    number = fair.sum()
    for _ in range(sweeps):
        for coin in range(fair.size):
            number -= fair[coin]
            fair[coin] = uniform(rng) < chance_fair(log_ratios[coin], number, fair.size - 1 - number, urn)
            number += fair[coin]


@kernel
def _record(
    fair: np.ndarray,
    log_ratios: np.ndarray,
    urn: Urn,
    bias: np.ndarray,
    rngs: tuple[np.ndarray, np.ndarray],
    draws: int,
    thin: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    trace, p, share = np.empty((draws, fair.size), np.int8), np.empty((draws, fair.size)), np.empty(draws)
    for draw in range(draws):
        sweep(fair, log_ratios, urn, rngs[0], thin)
        for coin in range(fair.size):
            trace[draw, coin] = fair[coin]
            p[draw, coin] = 0.5 if fair[coin] else beta_variate(bias[coin, 0], bias[coin, 1], rngs[1])
        number = fair.sum()
        share[draw] = beta_variate(urn[0] + number, urn[1] + (fair.size - number), rngs[1])
    return trace, p, share


class CoinGibbs:
    """Sweeps over the indicators, and draws the biases and an unknown share given them."""

    def terms(self, model: FairOrBent, data: Counts) -> tuple[np.ndarray, Urn, np.ndarray]:
        """Each coin's log likelihood ratio of bent to fair, the urn, and each bent bias's Beta parameters."""
        prior, share = np.array([model.alpha, model.beta]), model.prior_fair
        bias = prior + data.counts.toarray()
        bent = (gammaln(bias) - gammaln(prior)).sum(axis=1) - gammaln(bias.sum(axis=1)) + gammaln(prior.sum())
        urn = (share.alpha, share.beta, 1.0) if isinstance(share, Beta) else (share, 1 - share, 0.0)
        return bent + data.lengths * math.log(2), urn, bias

    def init(
        self, model: FairOrBent, data: Counts, rng: np.random.Generator, start: Draws | None = None
    ) -> State:
        """Start from the indicators in `start`, or from random ones."""
        fair = rng.integers(2, size=data.shape[0]) if start is None else start["fair"]
        model.variables(data)["fair"].require("fair", fair)
        return {
            "fair": np.array(fair, np.int8),
            "rng": new_generator(rng),
            "parameter_rng": new_generator(rng),
        }

    def advance(self, model: FairOrBent, data: Counts, state: State, sweeps: int) -> None:
        """Make `sweeps` sweeps."""
        log_ratios, urn, _ = self.terms(model, data)
        sweep(state["fair"], log_ratios, urn, state["rng"], sweeps)

    def record(self, model: FairOrBent, data: Counts, state: State, draws: int, thin: int) -> Draws:
        """Draws of `fair`, `p` and an unknown `prior_fair`."""
        rngs = state["rng"], state["parameter_rng"]
        fair, p, share = _record(state["fair"], *self.terms(model, data), rngs, draws, thin)
        return {"fair": fair, "p": p} | ({"prior_fair": share} if isinstance(model.prior_fair, Beta) else {})

    def conditional(self, model: FairOrBent, data: Counts, z: np.ndarray, index: int) -> np.ndarray:
        """The probabilities that coin `index` is bent and fair, given the other indicators."""
        log_ratios, urn, _ = self.terms(model, data)
        others = int(z.sum() - z[index])
        fair = chance_fair(log_ratios[index], others, z.size - 1 - others, urn)
        return np.array([1 - fair, fair])
