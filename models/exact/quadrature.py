"""Exact answers under Gamma priors on the concentrations, by quadrature over the exact evidence."""

import itertools
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import gammainccinv, gammaincinv, logsumexp, ndtr

from bentcoin.models.core.errors import OutOfReach
from bentcoin.models.core.priors import Gamma
from bentcoin.models.protocol import Draws, Moments

REACH = 7.0  # the grid spans this many prior standard deviations, on the normal scale
STEPS = (1.0, 0.5, 0.25, 0.125)
MOST_SECONDS = 120


class Quadrature:
    """The trapezoid rule on each prior's normal scores, halving the step until the evidence settles.

    On such smooth, fast-decaying integrands each halving squares the error. Draws of a concentration
    lie on the grid, so their moments are right although their values are discrete.
    """

    def __init__(self, posterior_at: Callable[[Draws], Any], priors: Mapping[str, Gamma]) -> None:
        self._posterior_at, self._priors = posterior_at, priors
        nodes = (2 * REACH / STEPS[2]) ** len(priors)
        centre = posterior_at(self._values((0.0,) * len(priors)))
        self.judge_seconds = nodes * centre.seconds * 10 if centre.judge_seconds < np.inf else np.inf
        if nodes * centre.seconds > MOST_SECONDS:
            raise OutOfReach(
                f"Unknown priors need about {nodes:,.0f} exact sums, which is too many for these data. "
                "Fixed priors are in reach."
            )

    def _values(self, scores: tuple[float, ...]) -> dict[str, np.ndarray]:
        return {
            name: np.maximum(
                (gammaincinv if u < 0 else gammainccinv)(prior.shape, ndtr(-abs(u))) / prior.rate, 1e-100
            )
            for (name, prior), u in zip(self._priors.items(), scores, strict=True)
        }

    @cached_property
    def _grid(self) -> tuple[float, list[dict[str, np.ndarray]], np.ndarray]:
        log_evidence_at = cache(lambda scores: self._posterior_at(self._values(scores)).log_evidence)
        previous = np.inf
        for step in STEPS:
            nodes = list(itertools.product(np.arange(-REACH, REACH + step, step), repeat=len(self._priors)))
            log_prior = -np.square(nodes).sum(axis=1) / 2
            logs = log_prior - logsumexp(log_prior) + [log_evidence_at(node) for node in nodes]
            total = float(logsumexp(logs))
            weights = np.exp(logs - total)
            if abs(total - previous) < 1e-5 and weights[np.abs(nodes).max(axis=1) == REACH].sum() < 1e-7:
                return total, [self._values(node) for node in nodes], weights / weights.sum()
            previous = total
        raise OutOfReach(
            "Quadrature did not settle: the Gamma prior is too vague, or the data contradict it."
        )

    @property
    def log_evidence(self) -> float:
        """The log evidence with the concentrations integrated out."""
        return self._grid[0]

    def moments(self, name: str) -> Moments:
        """The posterior mean and variance of one concentration."""
        _, nodes, weights = self._grid
        values = np.array([node[name] for node in nodes])
        mean = float(weights @ values)
        return mean, float(weights @ (values - mean) ** 2)

    def draw(self, draws: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Independent draws of the concentrations and `z`."""
        _, nodes, weights = self._grid
        taken = rng.multinomial(draws, weights)
        z = [self._posterior_at(node).draw(int(n), rng) for node, n in zip(nodes, taken, strict=True) if n]
        drawn = {name: np.repeat([node[name] for node in nodes], taken) for name in self._priors}
        order = rng.permutation(draws)
        return {name: values[order] for name, values in {"z": np.concatenate(z), **drawn}.items()}
