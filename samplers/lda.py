"""LDA's collapsed conditional as the textbook writes it, in double precision, and the sweep built on it."""

import numpy as np

from bentcoin.models import LDA, Counts
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import choose, uniform
from bentcoin.samplers.kernels.topic_gibbs import TopicGibbs, count_tables
from bentcoin.samplers.protocol import State


@kernel(inline="always")
def topic_weights(
    document_topic: Array,
    word_topic: Array,
    topic_total: Array,
    alpha: Array,
    beta: float,
    beta_sum: float,
    out: Array,
) -> float:
    """Fill `out` with the conditional of a token that is in none of the counts, and return its sum.

    P(z = k | rest) ∝ (document_topic[k] + alpha[k]) (word_topic[k] + beta) / (topic_total[k] + Σ beta),
    where the first two arrays are the rows of the token's own document and word.
    """
    total = 0.0
    for k in range(out.size):
        out[k] = (document_topic[k] + alpha[k]) * (word_topic[k] + beta) / (topic_total[k] + beta_sum)
        total += out[k]
    return total


@kernel
def gibbs_sweep(
    z: Array, starts: Array, words: Array, alpha: Array, beta: Array, rng: Array, trace: Array, thin: int
) -> None:
    """Fill each row of `trace` with `z` after `thin` more sweeps over the tokens in token order."""
    topics, beta_sum = alpha.size, beta.sum()
    word_topic, topic_total = np.zeros((beta.size, topics), np.int32), np.zeros(topics, np.int32)
    document_topic, weights = np.zeros(topics, np.int32), np.empty(topics)
    for token in range(z.size):
        word_topic[words[token], z[token]] += 1
        topic_total[z[token]] += 1
    for draw in range(len(trace)):
        for _ in range(thin):
            for document in range(starts.size - 1):
                document_topic[:] = 0
                for token in range(starts[document], starts[document + 1]):
                    document_topic[z[token]] += 1
                for token in range(starts[document], starts[document + 1]):
                    row, k = word_topic[words[token]], z[token]
                    document_topic[k] -= 1
                    row[k] -= 1
                    topic_total[k] -= 1
                    prior = beta[words[token]]
                    total = topic_weights(document_topic, row, topic_total, alpha, prior, beta_sum, weights)
                    z[token] = k = choose(weights, uniform(rng) * total)
                    document_topic[k] += 1
                    row[k] += 1
                    topic_total[k] += 1
        for token in range(z.size):
            trace[draw, token] = z[token]


class LDAGibbs(TopicGibbs):
    """Sweeps over the tokens' topics, one after another."""

    def sweep(self, data: Counts, state: State, alpha: Array, beta: Array, trace: Array, thin: int) -> None:
        """Fill each row of `trace` with `z` after `thin` more sweeps."""
        gibbs_sweep(state["z"], data.token_starts, data.token_words, alpha, beta, state["rng"], trace, thin)

    def sweep_seconds(self, data: Counts, topics: int) -> float:
        """Roughly what a sweep takes."""
        return data.tokens * (2e-8 + 1.4e-9 * topics)

    def conditional(self, model: LDA, data: Counts, z: Array, index: int) -> Array:
        """Weights for token `index`'s topic, given the other tokens' topics."""
        model.variables(data)["z"].require("z", z)
        document_topic, topic_word = count_tables(model, data, z)
        document, word = data.token_documents[index], data.token_words[index]
        document_topic[document, z[index]] -= 1
        topic_word[z[index], word] -= 1
        (alpha, beta), weights = model.concentrations(data), np.empty(model.topics)
        counts = document_topic[document], topic_word[:, word], topic_word.sum(axis=1)
        topic_weights(*counts, alpha, beta[word], beta.sum(), weights)
        return weights
