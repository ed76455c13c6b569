"""Exact answers under Gamma priors on the concentrations, by quadrature over the exact evidence."""

import itertools
import math
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.special import gammainccinv, gammaincinv, logsumexp, ndtr, softmax

from bentcoin.models.core.distributions import log_rising
from bentcoin.models.core.errors import OutOfReach
from bentcoin.models.core.priors import Gamma
from bentcoin.models.protocol import Draws, Moments

REACH = 7.0  # the grid spans this many prior standard deviations, on the normal scale
STEPS = (1.0, 0.5, 0.25, 0.125)
MOST_SECONDS = 120
FINE = np.linspace(-REACH, REACH, 897)  # the edges of the cells from which a concentration is drawn


def _at_score(prior: Gamma, score: Any) -> np.ndarray:
    """The concentration with this normal score under its prior."""
    tail = ndtr(-np.abs(score))
    quantile = np.where(score < 0, gammaincinv(prior.shape, tail), gammainccinv(prior.shape, tail))
    return np.maximum(quantile / prior.rate, 1e-100)


def draw_concentration(prior: Gamma, tables: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each table of counts, a symmetric Dirichlet's concentration given them, by the inverse CDF."""
    from scipy.interpolate import CubicSpline

    components, cells = tables.shape[-1], tables.reshape(len(tables), math.prod(tables.shape[1:]))
    totals = cells.reshape(len(cells), cells.shape[1] // components, components).sum(axis=2)
    # Tables with the same counts in any order share a posterior, and a sum of random keys finds them.
    keys = np.random.default_rng(0).integers(2**63, size=(2, totals.max(initial=0) + 1))
    _, first, kind = np.unique(keys[0, cells].sum(axis=1) + keys[1, totals].sum(axis=1), True, True)
    scores, steps = (FINE[1:] + FINE[:-1]) / 2, np.arange(keys.shape[1])[:, None]
    at = _at_score(prior, scores)
    terms, uniforms, drawn = (
        (log_rising(at, steps), -log_rising(components * at, steps)),
        rng.random(len(kind)),
        np.empty(len(kind)),
    )
    order = np.argsort(kind)
    for index, draws in zip(first, np.split(order, np.flatnonzero(np.diff(kind[order])) + 1), strict=False):
        logs = terms[0][cells[index]].sum(axis=0) + terms[1][totals[index]].sum(axis=0) - scores**2 / 2
        drawn[draws] = np.interp(uniforms[draws], np.r_[0, softmax(logs).cumsum()], FINE)
    return np.exp(CubicSpline(FINE, np.log(_at_score(prior, FINE)))(drawn))


class Quadrature:
    """The trapezoid rule on each prior's normal scores, halving the step until the evidence settles.

    On such smooth, fast-decaying integrands each halving squares the error.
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
            name: _at_score(prior, u) for (name, prior), u in zip(self._priors.items(), scores, strict=True)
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

    def draw(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws of `z`, with the concentrations integrated out."""
        _, nodes, weights = self._grid
        taken = rng.multinomial(draws, weights)
        z = [self._posterior_at(node).draw(int(n), rng) for node, n in zip(nodes, taken, strict=True) if n]
        return np.concatenate(z)[rng.permutation(draws)]
