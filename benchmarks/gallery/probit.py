"""Probit regression, sampled by Albert and Chib's augmentation with truncated normal utilities."""

import math

import numpy as np
import pymc as pm
from numba import njit

from gallery.chain import Chain, compiled_loop

BUGS = {
    "folded_utilities": "A utility on the wrong side of zero has its sign flipped, which is not truncation.",
    "transposed_cholesky": "The coefficients' noise is scaled by the upper Cholesky factor, not the lower.",
    "sd_for_variance": "The prior precision of the coefficients is 1 / SD, not 1 / SD^2.",
}

N, P = 50, 3
BETA_SD = 1.5

_rng = np.random.default_rng(5)  # Made up: an intercept, a treatment and a covariate related to it.
_treated = _rng.random(N) < 0.5
X = np.column_stack([np.ones(N), _treated, 0.6 * (_treated - 0.5) + _rng.normal(0.0, 0.7, N)]).round(2)
Y = (X @ [-0.4, 0.8, 0.7] + _rng.standard_normal(N) > 0).astype(np.int64)

# The coefficients' covariance given the utilities depends on the predictors alone.
_COV = np.linalg.inv(X.T @ X + np.eye(P) / BETA_SD**2)
_COV_FROM_SD = np.linalg.inv(X.T @ X + np.eye(P) / BETA_SD)
_LOWER = np.linalg.cholesky(_COV)
_LOWER_FROM_SD = np.linalg.cholesky(_COV_FROM_SD)


def build():
    with pm.Model() as model:
        beta = pm.Normal("beta", 0.0, BETA_SD, shape=P)
        pm.Bernoulli("y", pm.math.invprobit(pm.math.dot(X, beta)), observed=Y)
    return model


@njit(cache=True)
def _positive_normal(mean, rng):
    """Draw from N(mean, 1) truncated to positive values, by normal or exponential rejection."""
    if mean > 0:
        while True:
            value = mean + rng.standard_normal()
            if value > 0:
                return value
    rate = (math.sqrt(mean**2 + 4) - mean) / 2
    while True:
        value = rng.standard_exponential() / rate
        if rng.standard_exponential() > 0.5 * (value - mean - rate) ** 2:
            return value


@njit(cache=True)
def _sweep(beta, y, bug, rng):
    folded = bug == "folded_utilities"
    score = np.zeros(P)
    for i in range(N):
        eta = 0.0
        for j in range(P):
            eta += X[i, j] * beta[j]
        sign = 2 * y[i] - 1
        size = abs(eta + rng.standard_normal()) if folded else _positive_normal(sign * eta, rng)
        for j in range(P):
            score[j] += X[i, j] * sign * size

    cov, lower = (_COV_FROM_SD, _LOWER_FROM_SD) if bug == "sd_for_variance" else (_COV, _LOWER)
    transposed = bug == "transposed_cholesky"
    beta[:] = 0.0
    for k in range(P):
        noise = rng.standard_normal()
        for j in range(P):
            beta[j] += cov[j, k] * score[k] + (lower[k, j] if transposed else lower[j, k]) * noise


@njit(cache=True)
def _run(x, y, bug, warmup, draws, rng):
    return compiled_loop(_sweep, x, y, bug, warmup, draws, rng)


_CHAIN = Chain(_run, BUGS, {"beta": (P,)}, warmup=500)


def sample(model, data, *, draws, rng, bug=None):
    start = {"beta": np.zeros(P)}
    return _CHAIN.sample(data, start, draws, rng, bug)


def step(model, data, state, *, rng, bug=None):
    return _CHAIN.step(data, state, rng, bug)
