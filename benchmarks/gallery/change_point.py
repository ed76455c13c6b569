"""Poisson counts whose rate changes once, after the first k of them, with a Gibbs sampler."""

import math

import numpy as np
import pymc as pm
from numba import njit

from gallery.chain import Chain, compiled_loop

BUGS = {
    "off_by_one": "The rates' conditionals count observation k as early, though it is the first late one.",
    "stale_rates": "The change point is drawn with the previous sweep's rates, not the ones just drawn.",
    "rate_as_scale": "The late rate's gamma draw is given its rate where numpy expects a scale.",
}

N = 40
SHAPE, RATE = 3.0, 1.0

Y = np.random.default_rng(7).poisson(np.repeat([3.5, 1.5], [16, N - 16]))  # Made up.


def build():
    with pm.Model() as model:
        early = pm.Gamma("early", alpha=SHAPE, beta=RATE)
        late = pm.Gamma("late", alpha=SHAPE, beta=RATE)
        k = pm.DiscreteUniform("k", 1, N - 1)
        pm.Poisson("y", pm.math.switch(np.arange(N) < k, early, late), observed=Y)
    return model


@njit(cache=True)
def _draw_change_point(early, late, y, rng):
    weight = np.empty(N - 1)  # Entry t stands for k = t + 1.
    log_ratio, log_weight = math.log(early / late), 0.0
    for t in range(N - 1):
        log_weight += y[t] * log_ratio - early + late
        weight[t] = log_weight
    top, total = weight.max(), 0.0
    for t in range(N - 1):
        total += math.exp(weight[t] - top)
        weight[t] = total
    return 1 + np.searchsorted(weight, rng.random() * total)


@njit(cache=True)
def _sweep(x, y, bug, rng):
    old_early, old_late, k = x[0], x[1], int(x[2])

    split = k + 1 if bug == "off_by_one" else k
    early = rng.gamma(SHAPE + y[:split].sum(), 1 / (RATE + split))
    rate = RATE + N - split
    late = rng.gamma(SHAPE + y[split:].sum(), rate if bug == "rate_as_scale" else 1 / rate)

    if bug == "stale_rates":
        k = _draw_change_point(old_early, old_late, y, rng)
    else:
        k = _draw_change_point(early, late, y, rng)

    x[0], x[1], x[2] = early, late, k


@njit(cache=True)
def _run(x, y, bug, warmup, draws, rng):
    return compiled_loop(_sweep, x, y, bug, warmup, draws, rng)


_CHAIN = Chain(_run, BUGS, {"early": (), "late": (), "k": ()}, warmup=200, discrete=("k",))


def sample(model, data, *, draws, rng, bug=None):
    start = {"early": SHAPE / RATE, "late": SHAPE / RATE, "k": N // 2}
    return _CHAIN.sample(data, start, draws, rng, bug)


def step(model, data, state, *, rng, bug=None):
    return _CHAIN.step(data, state, rng, bug)
