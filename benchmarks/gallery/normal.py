"""Normal observations of unknown mean and variance, with semi-conjugate priors and a Gibbs sampler."""

from functools import partial

import numpy as np
import pymc as pm

from gallery.chain import Chain, loop

BUGS = {
    "rate_as_scale": "The precision's gamma draw is given its rate where numpy expects a scale.",
    "variance_as_sd": "The mean's normal draw is given its variance where numpy expects an SD.",
    "degrees_of_freedom": "The variance's conditional has n - 1 degrees of freedom, although mu is given.",
}

MU_MEAN, MU_SD = 0.0, 5.0
VAR_SHAPE, VAR_SCALE = 3.0, 8.0

Y = np.random.default_rng(1).normal(3.0, 2.0, 20).round(2)  # Made up.


def build():
    with pm.Model() as model:
        mu = pm.Normal("mu", MU_MEAN, MU_SD)
        sigma2 = pm.InverseGamma("sigma2", alpha=VAR_SHAPE, beta=VAR_SCALE)
        pm.Normal("y", mu, pm.math.sqrt(sigma2), observed=Y)
    return model


def _sweep(x, y, bug, rng):
    sigma2, n = x[1], y.size

    var = 1 / (1 / MU_SD**2 + n / sigma2)
    mean = var * (MU_MEAN / MU_SD**2 + y.sum() / sigma2)
    mu = rng.normal(mean, var if bug == "variance_as_sd" else var**0.5)

    df = n - 1 if bug == "degrees_of_freedom" else n
    residual = y - mu
    rate = VAR_SCALE + residual @ residual / 2
    sigma2 = 1 / rng.gamma(VAR_SHAPE + df / 2, rate if bug == "rate_as_scale" else 1 / rate)

    x[0], x[1] = mu, sigma2


_CHAIN = Chain(partial(loop, _sweep), BUGS, {"mu": (), "sigma2": ()}, warmup=50)


def sample(model, data, *, draws, rng, bug=None):
    start = {"mu": MU_MEAN, "sigma2": VAR_SCALE / VAR_SHAPE}
    return _CHAIN.sample(data, start, draws, rng, bug)


def step(model, data, state, *, rng, bug=None):
    return _CHAIN.step(data, state, rng, bug)
