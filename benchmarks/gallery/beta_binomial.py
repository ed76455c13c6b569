"""A hierarchical beta-binomial model, sampled with the group rates integrated out of the Metropolis steps."""

import math

import numpy as np
import pymc as pm
from numba import njit

from gallery.chain import Chain, compiled_loop

BUGS = {
    "missing_jacobian": "The random walk on log(kappa) uses the density of kappa without the Jacobian.",
    "missing_hastings": "The beta proposal for phi is treated as symmetric.",
    "trials_for_failures": "The group rates' conditional adds the number of trials in place of the failures.",
}

J = 10
PHI_A, PHI_B = 3.0, 6.0
KAPPA_SHAPE, KAPPA_RATE = 4.0, 0.2
PROPOSAL_SIZE = 20.0
LOG_KAPPA_STEP = 1.0

_rng = np.random.default_rng(4)  # Made up.
TRIALS = _rng.integers(10, 41, J)
Y = _rng.binomial(TRIALS, _rng.beta(4.0, 12.0, J))


def build():
    with pm.Model() as model:
        phi = pm.Beta("phi", PHI_A, PHI_B)
        kappa = pm.Gamma("kappa", alpha=KAPPA_SHAPE, beta=KAPPA_RATE)
        theta = pm.Beta("theta", phi * kappa, (1 - phi) * kappa, shape=J)
        pm.Binomial("y", TRIALS, theta, observed=Y)
    return model


@njit(cache=True)
def _log_beta(a, b):
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@njit(cache=True)
def _log_density(phi, kappa, y):
    """The log density of the mean phi and the concentration kappa given y, up to a constant."""
    total = (PHI_A - 1) * math.log(phi) + (PHI_B - 1) * math.log1p(-phi)
    total += (KAPPA_SHAPE - 1) * math.log(kappa) - KAPPA_RATE * kappa
    a, b = phi * kappa, (1 - phi) * kappa
    for j in range(J):
        total += _log_beta(a + y[j], b + TRIALS[j] - y[j])
    return total - J * _log_beta(a, b)


@njit(cache=True)
def _log_proposal(to, mode):
    a, b = PROPOSAL_SIZE * mode, PROPOSAL_SIZE * (1 - mode)
    return a * math.log(to) + b * math.log1p(-to) - _log_beta(1 + a, 1 + b)


@njit(cache=True)
def _sweep(x, y, bug, rng):
    phi, kappa, theta = x[0], x[1], x[2:]
    current = _log_density(phi, kappa, y)

    proposal = rng.beta(1 + PROPOSAL_SIZE * phi, 1 + PROPOSAL_SIZE * (1 - phi))
    proposed = _log_density(proposal, kappa, y)
    log_ratio = proposed - current
    if bug != "missing_hastings":
        log_ratio += _log_proposal(phi, proposal) - _log_proposal(proposal, phi)
    if math.log(rng.random()) < log_ratio:
        phi, current = proposal, proposed

    proposal = kappa * math.exp(LOG_KAPPA_STEP * rng.standard_normal())
    log_ratio = _log_density(phi, proposal, y) - current
    if bug != "missing_jacobian":
        log_ratio += math.log(proposal / kappa)
    if math.log(rng.random()) < log_ratio:
        kappa = proposal

    for j in range(J):
        failures = TRIALS[j] if bug == "trials_for_failures" else TRIALS[j] - y[j]
        theta[j] = rng.beta(phi * kappa + y[j], (1 - phi) * kappa + failures)

    x[0], x[1] = phi, kappa


@njit(cache=True)
def _run(x, y, bug, warmup, draws, rng):
    return compiled_loop(_sweep, x, y, bug, warmup, draws, rng)


_CHAIN = Chain(_run, BUGS, {"phi": (), "kappa": (), "theta": (J,)}, warmup=200)


def sample(model, data, *, draws, rng, bug=None):
    start = {"phi": 0.5, "kappa": KAPPA_SHAPE / KAPPA_RATE, "theta": np.full(J, 0.5)}
    return _CHAIN.sample(data, start, draws, rng, bug)


def step(model, data, state, *, rng, bug=None):
    return _CHAIN.step(data, state, rng, bug)
