"""Folding new documents into pLSA: EM on their topic proportions alone."""

import numpy as np

from bentcoin.models import Counts
from bentcoin.models.jit import kernel
from bentcoin.samplers.heldout.particles import Topics
from bentcoin.samplers.kernels.topic_gibbs import Corpus, corpus

GAP = 1e-5  # nats per token
MOST_ITERATIONS = 2000


@kernel(fastmath={"reassoc", "contract"})
def _fold_in(cells: Corpus, word_topic: np.ndarray, theta: np.ndarray) -> None:
    """The likelihood is concave in theta, so an update's largest factor bounds what is left to gain."""
    (starts, words, counts), topics = cells, theta.shape[1]
    slope = np.empty(topics)
    for d in range(len(theta)):
        for _ in range(MOST_ITERATIONS):
            slope[:], known = 0.0, 0
            for cell in range(starts[d], starts[d + 1]):
                phi, probability = word_topic[words[cell]], 0.0
                for k in range(topics):
                    probability += theta[d, k] * phi[k]
                if probability > 0:
                    known += counts[cell]
                    ratio = counts[cell] / probability
                    for k in range(topics):
                        slope[k] += ratio * phi[k]
            if not known:
                break
            for k in range(topics):
                theta[d, k] = max(theta[d, k] * slope[k] / known, 1e-30)  # never denormal
            if slope.max() <= known * (1 + GAP):
                break


def proportions(topics: Topics, data: Counts) -> np.ndarray:
    """Each document's most likely proportions, from the weights. Words that no topic has are left out."""
    theta = np.tile(topics[1], (data.shape[0], 1))
    _fold_in(corpus(data), topics[0], theta)
    return theta
