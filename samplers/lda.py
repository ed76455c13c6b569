"""LDA's collapsed conditional as the textbook writes it, in double precision, and the sweep built on it."""

import numpy as np

from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.random import choose, uniform


@kernel(inline="always")
def topic_weights(
    document_topic: np.ndarray,
    word_topic: np.ndarray,
    topic_total: np.ndarray,
    alpha: np.ndarray,
    beta: float,
    beta_sum: float,
    out: np.ndarray,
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
def sweep(
    z: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    alpha: np.ndarray,
    beta: np.ndarray,
    rng: np.ndarray,
    trace: np.ndarray,
    thin: int,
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
                    total = topic_weights(
                        document_topic, row, topic_total, alpha, beta[words[token]], beta_sum, weights
                    )
                    z[token] = k = choose(weights, uniform(rng) * total)
                    document_topic[k] += 1
                    row[k] += 1
                    topic_total[k] += 1
        for token in range(z.size):
            trace[draw, token] = z[token]
