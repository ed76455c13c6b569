"""Collapsed Gibbs for the mixture of multinomials: one topic per document."""

import math
from typing import Any

import numpy as np

from bentcoin.models import Counts, Mixture
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import choose, uniform
from bentcoin.samplers.kernels.topic_gibbs import Corpus, TopicGibbs, corpus
from bentcoin.samplers.protocol import State
from bentcoin.samplers.rising import LARGE, stirling_rising

type Tables = tuple[Array, Array, Array]
"""Documents per topic, tokens by word × topic, and tokens per topic."""

SHORT = 8  # a rising factorial of more steps than this goes through lgamma


@kernel
def empty_tables(topics: int, words: int) -> Tables:
    """The tables of no documents."""
    return np.zeros(topics), np.zeros((words, topics)), np.zeros(topics)


@kernel
def move(cells: Corpus, document: int, topic: int, sign: int, tables: Tables) -> None:
    """Add a document to a topic's counts, or with `sign=-1` take it out."""
    (starts, words, counts), (topic_documents, word_topic, topic_total) = cells, tables
    topic_documents[topic] += sign
    for cell in range(starts[document], starts[document + 1]):
        word_topic[words[cell], topic] += sign * counts[cell]
        topic_total[topic] += sign * counts[cell]


_stirling_rising = kernel(stirling_rising)


@kernel
def log_rising(base: float, steps: int) -> float:
    """log Γ(base + steps) / Γ(base)."""
    return math.lgamma(base + steps) - math.lgamma(base) if base < LARGE else _stirling_rising(base, steps)


@kernel
def log_topic_weights(
    cells: Corpus, document: int, tables: Tables, alpha: Array, beta: Array, beta_sum: float, out: Array
) -> None:
    """Fill `out` with the log conditional of a document that is not in the tables.

    With x^(n) the rising factorial, exp(out[k]) is
    (documents[k] + alpha[k]) Π_w (word_topic[w, k] + beta[w])^(n_w) / (topic_total[k] + Σ beta)^(Σ n_w).
    """
    (starts, words, counts), (topic_documents, word_topic, topic_total) = cells, tables
    topics, length = out.size, 0
    product = np.ones(topics)
    out[:] = 0.0
    for cell in range(starts[document], starts[document + 1]):
        row, prior, count = word_topic[words[cell]], beta[words[cell]], counts[cell]
        length += count
        if count > SHORT:
            for k in range(topics):
                out[k] += log_rising(row[k] + prior, count)
            continue
        for repeat in range(count):
            extreme = False
            for k in range(topics):
                product[k] *= row[k] + repeat + prior
                extreme |= (product[k] > 1e150) | (product[k] < 1e-150)
            if extreme:
                for k in range(topics):
                    out[k] += math.log(product[k])
                    product[k] = 1.0
    for k in range(topics):
        out[k] += math.log(product[k] * (topic_documents[k] + alpha[k]))
        out[k] -= log_rising(topic_total[k] + beta_sum, length)


@kernel
def topic_weights(
    cells: Corpus, document: int, tables: Tables, alpha: Array, beta: Array, beta_sum: float, out: Array
) -> float:
    """Fill `out` with that conditional, scaled so that its largest weight is 1, and return the log scale."""
    log_topic_weights(cells, document, tables, alpha, beta, beta_sum, out)
    scale = out.max()
    for k in range(out.size):
        out[k] = math.exp(out[k] - scale)
    return scale


@kernel
def redraw(
    z: Array, cells: Corpus, document: int, tables: Tables, priors: Any, weights: Array, rng: Array
) -> None:
    """One document's Gibbs step. `priors` is alpha, beta and the sum of beta."""
    move(cells, document, z[document], -1, tables)
    topic_weights(cells, document, tables, priors[0], priors[1], priors[2], weights)
    z[document] = choose(weights, uniform(rng) * weights.sum())
    move(cells, document, z[document], 1, tables)


@kernel
def filled_tables(z: Array, cells: Corpus, topics: int, words: int) -> Tables:
    """The tables of all the documents."""
    tables = empty_tables(topics, words)
    for document in range(z.size):
        move(cells, document, z[document], 1, tables)
    return tables


@kernel
def gibbs_sweep(
    z: Array, cells: Corpus, alpha: Array, beta: Array, rng: Array, trace: Array, thin: int
) -> None:
    """Fill each row of `trace` with `z` after `thin` more sweeps over the documents in order."""
    tables, priors = filled_tables(z, cells, alpha.size, beta.size), (alpha, beta, beta.sum())
    weights = np.empty(alpha.size)
    for draw in range(len(trace)):
        for _ in range(thin):
            for document in range(z.size):
                redraw(z, cells, document, tables, priors, weights, rng)
        for document in range(z.size):
            trace[draw, document] = z[document]


class MixtureGibbs(TopicGibbs):
    """Sweeps over the documents' topics."""

    def sweep(self, data: Counts, state: State, alpha: Array, beta: Array, trace: Array, thin: int) -> None:
        """Fill each row of `trace` with `z` after `thin` more sweeps."""
        gibbs_sweep(state["z"], corpus(data), alpha, beta, state["rng"], trace, thin)

    def sweep_seconds(self, data: Counts, topics: int) -> float:
        """Roughly what a sweep takes."""
        return 1e-6 + topics * (1e-7 * data.shape[0] + 5e-9 * data.counts.nnz)

    def conditional(self, model: Mixture, data: Counts, z: Array, index: int) -> Array:
        """Weights for document `index`'s topic, given the other documents' topics."""
        model.variables(data)["z"].require("z", z)
        (alpha, beta), cells, weights = model.concentrations(data), corpus(data), np.empty(model.topics)
        tables = empty_tables(model.topics, data.shape[1])
        for document in np.delete(np.arange(z.size), index):
            move(cells, document, int(z[document]), 1, tables)
        topic_weights(cells, range(z.size)[index], tables, alpha, beta, beta.sum(), weights)
        return weights
