"""A mixture of two normals with explicit labels and exchangeable priors, by Metropolis-within-Gibbs."""

import math

import numpy as np
import pymc as pm
from numba import njit

from gallery.chain import Chain, compiled_loop

BUGS = {
    "missing_jacobian": "The random walk on log(sigma) uses the density of sigma without the Jacobian.",
    "dropped_normaliser": "The label probabilities leave out the normal density's factor 1 / sigma.",
    "stale_counts": "The weights are drawn from the counts taken before this sweep updated the labels.",
}

N = 40
CONCENTRATION = 2.0
MU_SD = 2.0
LOG_SIGMA_SD = 0.4
LOG_SIGMA_STEP = 0.4

_rng = np.random.default_rng(3)  # Made up.
Y = np.where(_rng.random(N) < 0.4, _rng.normal(-1.5, 0.6, N), _rng.normal(1.5, 1.2, N)).round(2)


def build():
    with pm.Model() as model:
        w = pm.Dirichlet("w", np.full(2, CONCENTRATION))
        mu = pm.Normal("mu", 0.0, MU_SD, shape=2)
        sigma = pm.LogNormal("sigma", 0.0, LOG_SIGMA_SD, shape=2)
        z = pm.Categorical("z", w, shape=N)
        pm.Normal("y", mu[z], sigma[z], observed=Y)
    return model


@njit(cache=True)
def _log_density(sigma, count, squares):
    """The log density of one component's SD given its mean and its members, up to a constant."""
    log_sigma = math.log(sigma)
    prior = -log_sigma - 0.5 * (log_sigma / LOG_SIGMA_SD) ** 2
    return prior - count * log_sigma - 0.5 * squares / sigma**2


@njit(cache=True)
def _sweep(x, y, bug, rng):
    w, mu, sigma, z = x[:2], x[2:4], x[4:6], x[6:]
    old_ones = z.sum()

    odds = w[0] / w[1]
    if bug != "dropped_normaliser":
        odds *= sigma[1] / sigma[0]
    for i in range(N):
        gap = ((y[i] - mu[1]) / sigma[1]) ** 2 - ((y[i] - mu[0]) / sigma[0]) ** 2
        z[i] = rng.random() < 1 / (1 + odds * math.exp(0.5 * gap))

    ones = old_ones if bug == "stale_counts" else z.sum()
    w[1] = rng.beta(CONCENTRATION + ones, CONCENTRATION + N - ones)
    w[0] = 1 - w[1]

    for k in range(2):
        count, total = 0, 0.0
        for i in range(N):
            count += z[i] == k
            total += (z[i] == k) * y[i]
        var = 1 / (1 / MU_SD**2 + count / sigma[k] ** 2)
        mu[k] = rng.normal(var * total / sigma[k] ** 2, math.sqrt(var))

        squares = 0.0
        for i in range(N):
            squares += (z[i] == k) * (y[i] - mu[k]) ** 2
        proposal = sigma[k] * math.exp(LOG_SIGMA_STEP * rng.standard_normal())
        log_ratio = _log_density(proposal, count, squares) - _log_density(sigma[k], count, squares)
        if bug != "missing_jacobian":
            log_ratio += math.log(proposal / sigma[k])
        if math.log(rng.random()) < log_ratio:
            sigma[k] = proposal

    # The posterior is symmetric in the labels. A random swap visits both modes, however far apart they lie.
    if rng.random() < 0.5:
        for pair in (w, mu, sigma):
            pair[0], pair[1] = pair[1], pair[0]
        for i in range(N):
            z[i] = 1 - z[i]


@njit(cache=True)
def _run(x, y, bug, warmup, draws, rng):
    return compiled_loop(_sweep, x, y, bug, warmup, draws, rng)


_CHAIN = Chain(_run, BUGS, {"w": (2,), "mu": (2,), "sigma": (2,), "z": (N,)}, warmup=500, discrete=("z",))


def sample(model, data, *, draws, rng, bug=None):
    start = {
        "w": [0.5, 0.5],
        "mu": np.quantile(data["y"], [0.25, 0.75]),
        "sigma": [1.0, 1.0],
        "z": data["y"] > np.median(data["y"]),
    }
    return _CHAIN.sample(data, start, draws, rng, bug)


def step(model, data, state, *, rng, bug=None):
    return _CHAIN.step(data, state, rng, bug)
