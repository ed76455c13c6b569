"""Scores and topic proportions of new documents under LDA. Each function takes a block of documents."""

import numpy as np

from bentcoin.models import Counts
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.heldout import particles
from bentcoin.samplers.heldout.mixture import log_likelihood
from bentcoin.samplers.heldout.particles import Particles, Topics, assign, new_particles, shuffled
from bentcoin.samplers.kernels.random import dirichlet, new_generator
from bentcoin.samplers.kernels.vectors import DOUBLE_LANES

CHAINS = DOUBLE_LANES
# Added to alpha in each sweep of the warm-up. Under a small alpha a chain keeps the topics that it meets
# first, so all topics start in play and are let go gradually.
WARMUP = np.concatenate([0.8 ** np.arange(35), np.zeros(15)])
DRAWS, THIN = 128, 3
PARTICLES, GROWTH = 64, 0.1
INTERVAL = 0.05, 0.95


@kernel
def _warmed(words: Array, topics: Topics, rng: Array) -> Particles:
    chains = new_particles(words.size, topics[1].size, CHAINS)
    for sweep in range(WARMUP.size):
        assign(chains, words, 0, words.size, (topics[0], topics[1] + WARMUP[sweep]), rng, sweep > 0)
    return chains


@kernel
def _draw_counts(starts: Array, words: Array, topics: Topics, rng: Array, out: Array) -> None:
    """Fill documents × draws × topics with counts given z. Each chain gives every `CHAINS`th draw."""
    for d in range(len(out)):
        document = shuffled(words[starts[d] : starts[d + 1]], rng)
        chains = _warmed(document, topics, rng)
        for draw in range(out.shape[1]):
            if draw and not draw % CHAINS:
                for _ in range(THIN):
                    assign(chains, document, 0, document.size, topics, rng, True)
            for k in range(out.shape[2]):
                out[d, draw, k] = chains[1][k, draw % CHAINS]


@kernel
def _draw_theta(counts: Array, alpha: Array, rng: Array, theta: Array) -> None:
    for row in range(len(counts)):
        dirichlet(counts[row], alpha, rng, theta[row])


def _topic_counts(topics: Topics, data: Counts, draws: int, rng: np.random.Generator) -> Array:
    counts = np.empty((data.shape[0], draws, topics[1].size))
    _draw_counts(data.token_starts, data.token_words, topics, new_generator(rng), counts)
    return counts


def _mean_theta(counts: Array, alpha: Array) -> Array:
    return (counts + alpha) / (counts + alpha).sum(axis=-1, keepdims=True)


def completion(topics: Topics, seen: Counts, scored: Counts, rng: np.random.Generator) -> Array:
    """For each document, Σ log p(w | its `seen` tokens) over its `scored` tokens."""
    counts = _topic_counts(topics, seen, DRAWS, rng).mean(axis=1)
    return log_likelihood(topics[0], _mean_theta(counts, topics[1]), scored)


def fold_in(topics: Topics, data: Counts, rng: np.random.Generator) -> Array:
    """Each document's log likelihood at the mean of theta given its own z, averaged over chains."""
    theta = _mean_theta(_topic_counts(topics, data, CHAINS, rng), topics[1])
    return np.mean([log_likelihood(topics[0], theta[:, chain], data) for chain in range(CHAINS)], axis=0)


def left_to_right(topics: Topics, data: Counts, rng: np.random.Generator) -> Array:
    """The log of an unbiased estimate of each document's probability."""
    generator, documents = new_generator(rng), np.split(data.token_words, data.token_starts[1:-1])
    return np.array([particles.left_to_right(d, topics, PARTICLES, GROWTH, generator) for d in documents])


def proportions(topics: Topics, draws: int, data: Counts, rng: np.random.Generator) -> Array:
    """Theta's posterior mean and the ends of its credible interval, as 3 × documents × topics."""
    counts, alpha = _topic_counts(topics, data, draws, rng), topics[1]
    theta = np.empty_like(counts)
    _draw_theta(counts.reshape(-1, alpha.size), alpha, new_generator(rng), theta.reshape(-1, alpha.size))
    ends = np.quantile(theta, INTERVAL, axis=1, method="weibull")  # its coverage is right on average
    return np.stack([_mean_theta(counts.mean(axis=1), alpha), *ends])
