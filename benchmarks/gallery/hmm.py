"""A two-state hidden Markov model of counts, sampled by Gibbs with forward filtering, backward sampling."""

import math

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from numba import njit

from gallery.chain import Chain, compiled_loop

BUGS = {
    "transposed_transitions": "The backward pass reads the transition matrix with its indices swapped.",
    "off_by_one": "The backward pass draws state t from the filter at time t + 1.",
    "rate_as_scale": "The conditional of the Poisson means takes their gamma prior's rate for a scale.",
}

T = 40
STAY_A, STAY_B = 8.0, 2.0
LAM_SHAPE = np.array([4.0, 12.0])  # State 0 is quiet and state 1 is busy.
LAM_RATE = 2.0

_path = np.repeat([0, 1, 0, 1, 0, 1], [11, 4, 9, 6, 7, 3])  # Made up.
Y = np.random.default_rng(6).poisson(np.array([1.8, 6.5])[_path])


def _path_dist(stay, size):
    """The first state is a fair coin; from then on, state k is kept with probability stay[k]."""
    u = pm.Uniform.dist(0.0, 1.0, shape=T)
    first = (u[0] < 0.5).astype("int64")
    rest = pytensor.scan(
        lambda u, state, stay: pt.switch(u < stay[state], state, 1 - state),
        sequences=u[1:],
        outputs_info=first,
        non_sequences=stay,
        return_updates=False,
    )
    return pt.specify_shape(pt.concatenate([first[None], rest]), T)


def _path_logp(z, stay):
    keep = pt.switch(pt.eq(z[:-1], 0), stay[0], stay[1])
    logp = math.log(0.5) + pt.log(pt.switch(pt.eq(z[1:], z[:-1]), keep, 1 - keep)).sum()
    return pt.switch(pt.all(pt.eq(z, 0) | pt.eq(z, 1)), logp, -np.inf)


def build():
    with pm.Model() as model:
        stay = pm.Beta("stay", STAY_A, STAY_B, shape=2)
        lam = pm.Gamma("lam", alpha=LAM_SHAPE, beta=LAM_RATE)
        z = pm.CustomDist(
            "z",
            stay,
            dist=_path_dist,
            logp=_path_logp,
            support_point=lambda z, size, stay: pt.zeros(T, dtype="int64"),
            signature="(k)->(t)",
            dtype="int64",
        )
        pm.Poisson("y", pt.switch(pt.eq(z, 0), lam[0], lam[1]), observed=Y)
    return model


@njit(cache=True)
def _transition(stay, source, target):
    return stay[source] if source == target else 1 - stay[source]


@njit(cache=True)
def _sweep(x, y, bug, rng):
    stay, lam, z = x[:2], x[2:4], x[4:]

    busy = np.empty(T)  # P(z[t] = 1 | y[0], ..., y[t])
    predicted, log_ratio = 0.5, math.log(lam[0] / lam[1])
    for t in range(T):
        likelihood_ratio = math.exp(y[t] * log_ratio - lam[0] + lam[1])
        busy[t] = predicted / (predicted + (1 - predicted) * likelihood_ratio)
        predicted = busy[t] * stay[1] + (1 - busy[t]) * (1 - stay[0])

    transposed, shift = bug == "transposed_transitions", int(bug == "off_by_one")
    z[T - 1] = rng.random() < busy[T - 1]
    for t in range(T - 2, -1, -1):
        after = int(z[t + 1])
        if transposed:
            p0, p1 = _transition(stay, after, 0), _transition(stay, after, 1)
        else:
            p0, p1 = _transition(stay, 0, after), _transition(stay, 1, after)
        p0 *= 1 - busy[t + shift]
        p1 *= busy[t + shift]
        z[t] = rng.random() * (p0 + p1) < p1

    prior_rate = 1 / LAM_RATE if bug == "rate_as_scale" else LAM_RATE
    for k in range(2):
        visits, total, kept, left = 0, 0.0, 0, 0
        for t in range(T):
            if z[t] == k:
                visits += 1
                total += y[t]
                if t < T - 1:
                    kept += z[t + 1] == k
                    left += z[t + 1] != k
        stay[k] = rng.beta(STAY_A + kept, STAY_B + left)
        lam[k] = rng.gamma(LAM_SHAPE[k] + total, 1 / (prior_rate + visits))


@njit(cache=True)
def _run(x, y, bug, warmup, draws, rng):
    return compiled_loop(_sweep, x, y, bug, warmup, draws, rng)


_CHAIN = Chain(_run, BUGS, {"stay": (2,), "lam": (2,), "z": (T,)}, warmup=200, discrete=("z",))


def sample(model, data, *, draws, rng, bug=None):
    start = {"stay": np.full(2, STAY_A / (STAY_A + STAY_B)), "lam": LAM_SHAPE / LAM_RATE, "z": np.zeros(T)}
    return _CHAIN.sample(data, start, draws, rng, bug)


def step(model, data, state, *, rng, bug=None):
    return _CHAIN.step(data, state, rng, bug)
