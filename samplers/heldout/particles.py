"""Gibbs sampling of one document's assignments under fixed topics, for many particles at once.

With phi fixed, P(z = k | rest) ∝ (the document's other tokens in topic k + alpha[k]) phi[k, w].
All particles look at the same token together, so each takes one lane of a vector.
"""

import math

import numpy as np

from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import uniform
from bentcoin.samplers.kernels.vectors import DOUBLE_LANES, load, splat, store

type Topics = tuple[Array, Array]
"""Phi as words × topics, and for each topic its alpha (LDA) or its weight (other models)."""

type Particles = tuple[Array, Array, Array, Array]
"""Assignments by token, counts by topic, running sums of the conditional by topic, and a spare row.

The last axis of each is the particles, whose number is a multiple of `DOUBLE_LANES`.
"""


@kernel
def new_particles(tokens: int, topics: int, size: int) -> Particles:
    """`size` particles with no token assigned."""
    z = np.empty((tokens, size), np.uint16)
    return z, np.zeros((topics, size)), np.empty((topics, size)), np.empty((1, size))


@kernel
def assign(
    particles: Particles, words: Array, first: int, end: int, topics: Topics, rng: Array, again: bool
) -> None:
    """Draw the topics of the tokens from `first` up to `end`, which are in the counts already if `again`.

    The last row of running sums is left holding the last token's normalising constant.
    """
    (z, topic_count, running, spare), (word_topic, alpha) = particles, topics
    size, last = z.shape[1], alpha.size - 1
    for token in range(first, end):
        phi = word_topic[words[token]]
        for p in range(size):
            spare[0, p] = uniform(rng)
            if again:
                topic_count[z[token, p], p] -= 1
        for vector in range(size // DOUBLE_LANES):
            p = vector * DOUBLE_LANES
            weight = index = splat(0.0)
            for k in range(alpha.size):
                weight += (load(topic_count, (k, p)) + splat(alpha[k])) * splat(phi[k])
                store(running, (k, p), weight)
            threshold = load(spare, (0, p)) * weight
            for k in range(last):
                index += load(running, (k, p)) <= threshold
            store(spare, (0, p), index)
        for p in range(size):
            z[token, p] = topic = np.uint16(spare[0, p])
            topic_count[topic, p] += 1


@kernel
def shuffled(words: Array, rng: Array) -> Array:
    """The words in a uniformly random order."""
    order = words.copy()
    for i in range(1, order.size):
        j = int(uniform(rng) * (i + 1))
        order[i], order[j] = order[j], order[i]
    return order


@kernel
def resample(particles: Particles, tokens: int, weights: Array, rng: Array) -> None:
    """Systematic resampling of the first `tokens` assignments: copies are in proportion to `weights`."""
    z, topic_count, size = particles[0], particles[1], weights.size
    parents, before = np.empty(size, np.uint16), np.empty(size, np.uint16)
    parent, reached, spacing, offset = 0, weights[0], weights.sum() / size, uniform(rng)
    for p in range(size):
        while reached <= (p + offset) * spacing and parent < size - 1:
            parent += 1
            reached += weights[parent]
        parents[p] = parent
    topic_count[:] = 0.0
    for token in range(tokens):
        for p in range(size):
            before[p] = z[token, p]
        for p in range(size):
            z[token, p] = topic = before[parents[p]]
            topic_count[topic, p] += 1


@kernel
def left_to_right(words: Array, topics: Topics, size: int, growth: float, rng: Array) -> float:
    """The log of an unbiased estimate of p(words | phi, alpha), by sequential Monte Carlo.

    Tokens are added one by one, and each multiplies a particle's weight by its predictive probability.
    Each time that the document has grown by the share `growth`, the particles are resampled and swept.
    Wallach and others (2009) sweep at every token, at quadratic cost, and leave out the weights and the
    resampling, which biases the estimate.
    """
    words, alpha = shuffled(words, rng), topics[1]
    particles, weights = new_particles(words.size, alpha.size, size), np.ones(size)
    constants, alpha_sum = particles[2][-1], alpha.sum()
    log_probability, swept = 0.0, 0
    for token in range(words.size):
        if token > swept * (1 + growth):
            resample(particles, token, weights, rng)
            assign(particles, words, 0, token, topics, rng, True)
            weights[:], swept = 1.0, token
        assign(particles, words, token, token + 1, topics, rng, False)
        mean = 0.0
        for p in range(size):
            weights[p] *= constants[p]
            mean += weights[p] / size
        for p in range(size):
            weights[p] /= mean
        log_probability += math.log(mean / (token + alpha_sum))
    return log_probability
