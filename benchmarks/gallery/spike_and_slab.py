"""Linear regression with effects gamma * beta, by Gibbs on each indicator and its coefficient together."""

import math

import numpy as np
import pymc as pm
from numba import njit

from gallery.chain import Chain, compiled_loop

BUGS = {
    "dropped_prior_odds": "The inclusion odds are the Bayes factor alone, without the prior odds.",
    "missing_square_root": "The Bayes factor has the ratio of variances where it needs the ratio of SDs.",
    "degrees_of_freedom": "The variance's conditional subtracts the number of included predictors from n.",
}

N, P = 40, 5
INCLUSION = 0.3
SLAB_SD = 1.0
VAR_SHAPE, VAR_SCALE = 3.0, 2.0

_rng = np.random.default_rng(8)  # Made up: the predictors share one factor.
X = (0.85 * _rng.standard_normal((N, P)) + 0.5 * _rng.standard_normal((N, 1))).round(2)
Y = (X @ [1.0, 0.0, -0.4, 0.0, 0.25] + _rng.standard_normal(N)).round(2)

_SQUARES = (X**2).sum(axis=0)


def build():
    with pm.Model() as model:
        sigma2 = pm.InverseGamma("sigma2", alpha=VAR_SHAPE, beta=VAR_SCALE)
        gamma = pm.Bernoulli("gamma", INCLUSION, shape=P)
        beta = pm.Normal("beta", 0.0, SLAB_SD, shape=P)
        pm.Normal("y", pm.math.dot(X, gamma * beta), pm.math.sqrt(sigma2), observed=Y)
    return model


@njit(cache=True)
def _sweep(x, y, bug, rng):
    sigma2, gamma, beta = x[0], x[1 : 1 + P], x[1 + P :]
    prior_log_odds = 0.0 if bug == "dropped_prior_odds" else math.log(INCLUSION / (1 - INCLUSION))
    power = 1.0 if bug == "missing_square_root" else 0.5

    residual = y.copy()
    for i in range(N):
        for j in range(P):
            residual[i] -= X[i, j] * gamma[j] * beta[j]

    for j in range(P):
        old_effect = gamma[j] * beta[j]
        score = _SQUARES[j] * old_effect
        for i in range(N):
            score += X[i, j] * residual[i]
        var = 1 / (1 / SLAB_SD**2 + _SQUARES[j] / sigma2)
        mean = var * score / sigma2
        log_odds = prior_log_odds + power * math.log(var / SLAB_SD**2) + 0.5 * mean**2 / var
        gamma[j] = rng.random() < 1 / (1 + math.exp(-log_odds))
        # An excluded coefficient is not in the likelihood, so its conditional is its prior.
        beta[j] = rng.normal(mean, math.sqrt(var)) if gamma[j] else rng.normal(0.0, SLAB_SD)
        change = gamma[j] * beta[j] - old_effect
        for i in range(N):
            residual[i] -= X[i, j] * change

    squares = 0.0
    for i in range(N):
        squares += residual[i] ** 2
    df = N - gamma.sum() if bug == "degrees_of_freedom" else N
    x[0] = 1 / rng.gamma(VAR_SHAPE + df / 2, 1 / (VAR_SCALE + squares / 2))


@njit(cache=True)
def _run(x, y, bug, warmup, draws, rng):
    return compiled_loop(_sweep, x, y, bug, warmup, draws, rng)


_CHAIN = Chain(_run, BUGS, {"sigma2": (), "gamma": (P,), "beta": (P,)}, warmup=200, discrete=("gamma",))


def sample(model, data, *, draws, rng, bug=None):
    start = {"sigma2": VAR_SCALE / VAR_SHAPE, "gamma": np.zeros(P), "beta": np.zeros(P)}
    return _CHAIN.sample(data, start, draws, rng, bug)


def step(model, data, state, *, rng, bug=None):
    return _CHAIN.step(data, state, rng, bug)
