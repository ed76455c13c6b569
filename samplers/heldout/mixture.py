"""Exact scores and memberships of new documents under a mixture. A unigram model is a mixture of one."""

import numpy as np

from bentcoin.models import Counts
from bentcoin.samplers.em.mixture import memberships
from bentcoin.samplers.heldout.particles import Topics


def _infer(topics: Topics, data: Counts) -> tuple[np.ndarray, np.ndarray]:
    used = np.unique(data.counts.indices)  # a block must not pay for the whole vocabulary
    return memberships(data.counts[:, used], topics[1], topics[0][used].T)


def proportions(topics: Topics, data: Counts) -> np.ndarray:
    """P(topic | document), as documents × topics."""
    return _infer(topics, data)[0]


def predictive(topics: Topics, data: Counts) -> np.ndarray:
    """Each document's log probability."""
    return _infer(topics, data)[1]


def completion(topics: Topics, seen: Counts, scored: Counts) -> np.ndarray:
    """For each document, Σ log p(w | its `seen` tokens) over its `scored` tokens."""
    return log_likelihood(topics[0], proportions(topics, seen), scored)


def log_likelihood(word_topic: np.ndarray, document_topic: np.ndarray, data: Counts) -> np.ndarray:
    """For each document, Σ_w n(d, w) log Σ_k document_topic[d, k] word_topic[w, k]."""
    cells = data.counts.tocoo()
    probability = np.einsum("ck,ck->c", document_topic[cells.row], word_topic[cells.col])
    with np.errstate(divide="ignore"):
        return np.bincount(cells.row, cells.data * np.log(probability), data.shape[0])
