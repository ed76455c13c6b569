"""Random variates inside kernels. A generator is four words of state, and its stream is NumPy's SFC64."""

import math

import numpy as np

from bentcoin.models.jit import kernel


def new_generator(rng: np.random.Generator) -> np.ndarray:
    """A kernel's generator, seeded from `rng`."""
    return rng.bit_generator.random_raw(4).astype(np.uint64)


@kernel(inline="always")
def step(a: np.uint64, b: np.uint64, c: np.uint64, counter: np.uint64) -> tuple[np.uint64, ...]:
    """SFC64 on words held in registers: 64 random bits, then the next four words of state."""
    bits = a + b + counter
    rotated = (c << np.uint64(24)) | (c >> np.uint64(40))
    return bits, b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), rotated + bits, counter + np.uint64(1)


@kernel(inline="always")
def uniform(rng: np.ndarray) -> float:
    """A uniform variate in [0, 1)."""
    bits, rng[0], rng[1], rng[2], rng[3] = step(rng[0], rng[1], rng[2], rng[3])
    return float(np.int64(bits >> np.uint64(11)) * 2.0**-53)


@kernel(inline="always")
def choose(weights: np.ndarray, threshold: float) -> int:
    """The index at which the running sum of `weights` passes `threshold`. Its weight is always positive."""
    index, running = 0, weights[0]
    for k in range(1, weights.size):
        index = k if (running <= threshold) & (weights[k] > 0) else index
        running += weights[k]
    return index


@kernel
def log_gamma_variate(shape: float, rng: np.ndarray) -> float:
    """The log of a Gamma(shape, 1) variate, which stays finite for tiny shapes (Marsaglia and Tsang 2000)."""
    shrink = math.log1p(-uniform(rng)) / shape if shape < 1 else 0.0
    d = (shape + 1 if shape < 1 else shape) - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x, y = 2 * uniform(rng) - 1, 2 * uniform(rng) - 1
        radius = x * x + y * y
        if not 0 < radius < 1:
            continue
        normal = x * math.sqrt(-2 * math.log(radius) / radius)
        v = (1 + c * normal) ** 3
        if v <= 0:
            continue
        u = 1 - uniform(rng)
        if u < 1 - 0.0331 * normal**4 or math.log(u) < normal**2 / 2 + d * (1 - v + math.log(v)):
            return math.log(d * v) + shrink


@kernel
def dirichlet(counts: np.ndarray, prior: np.ndarray, rng: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with a draw from Dirichlet(counts + prior)."""
    largest, total = -np.inf, 0.0
    for k in range(out.size):
        out[k] = log_gamma_variate(counts[k] + prior[k], rng)
        largest = max(largest, out[k])
    for k in range(out.size):
        out[k] = math.exp(out[k] - largest)
        total += out[k]
    for k in range(out.size):
        out[k] /= total


@kernel
def beta_variate(alpha: float, beta: float, rng: np.ndarray) -> float:
    """A Beta(alpha, beta) variate."""
    return 1 / (1 + math.exp(log_gamma_variate(beta, rng) - log_gamma_variate(alpha, rng)))


def chain_generators(rng: np.random.Generator) -> dict[str, np.ndarray]:
    """One generator for a chain's moves and one for its collapsed parameters, so recording moves nothing."""
    return {"rng": new_generator(rng), "parameter_rng": new_generator(rng)}
