"""Rubin's eight schools, sampled with the school effects integrated out of the updates of tau and mu."""

import math

import numpy as np
import pymc as pm
from numba import njit

from gallery.chain import Chain, compiled_loop

BUGS = {
    "stale_tau": "The school effects are drawn with the tau from before this sweep's Metropolis update.",
    "dropped_prior": "The conditional of mu leaves out its prior, as in the textbook's flat-prior formula.",
    "sd_for_variance": "The school effects' conditional weights each estimate by 1 / SE, not 1 / SE^2.",
}

MU_SD = 5.0
TAU_SCALE = 5.0
LOG_TAU_STEP = 2.5

# Rubin (1981), "Estimation in parallel randomized experiments", in the usual rounding to whole points.
Y = np.array([28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0])
SE = np.array([15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0])
J = Y.size


def build():
    with pm.Model() as model:
        mu = pm.Normal("mu", 0.0, MU_SD)
        tau = pm.HalfCauchy("tau", TAU_SCALE)
        theta = pm.Normal("theta", mu, tau, shape=J)
        pm.Normal("y", theta, SE, observed=Y)
    return model


@njit(cache=True)
def _log_density(tau, mu, y):
    """The log density of log(tau) given mu and y, up to a constant."""
    total = math.log(tau) - math.log1p((tau / TAU_SCALE) ** 2)
    for j in range(J):
        var = SE[j] ** 2 + tau**2
        total -= 0.5 * (math.log(var) + (y[j] - mu) ** 2 / var)
    return total


@njit(cache=True)
def _sweep(x, y, bug, rng):
    mu, tau, theta = x[0], x[1], x[2:]
    old_tau = tau

    proposal = tau * math.exp(LOG_TAU_STEP * rng.standard_normal())
    if math.log(rng.random()) < _log_density(proposal, mu, y) - _log_density(tau, mu, y):
        tau = proposal

    precision = 0.0 if bug == "dropped_prior" else 1 / MU_SD**2
    weighted = 0.0
    for j in range(J):
        weight = 1 / (SE[j] ** 2 + tau**2)
        precision += weight
        weighted += weight * y[j]
    mu = rng.normal(weighted / precision, 1 / math.sqrt(precision))

    between = old_tau**2 if bug == "stale_tau" else tau**2
    for j in range(J):
        within = SE[j] if bug == "sd_for_variance" else SE[j] ** 2
        var = 1 / (1 / within + 1 / between)
        theta[j] = rng.normal(var * (y[j] / within + mu / between), math.sqrt(var))

    x[0], x[1] = mu, tau


@njit(cache=True)
def _run(x, y, bug, warmup, draws, rng):
    return compiled_loop(_sweep, x, y, bug, warmup, draws, rng)


_CHAIN = Chain(_run, BUGS, {"mu": (), "tau": (), "theta": (J,)}, warmup=200)


def sample(model, data, *, draws, rng, bug=None):
    start = {"mu": 0.0, "tau": TAU_SCALE, "theta": data["y"]}
    return _CHAIN.sample(data, start, draws, rng, bug)


def step(model, data, state, *, rng, bug=None):
    return _CHAIN.step(data, state, rng, bug)
