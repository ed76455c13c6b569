"""Correct samplers for corpora of real size, one state at a time, and the corpora that they run on."""

from functools import cache

import numba
import numpy as np
from scipy import sparse

from bentcoin.formats import read_counts
from bentcoin.models import Counts
from bentcoin.samplers import sampler_for

DRAWS = 20


@numba.njit(cache=True)
def _tables(z, documents, words, shape, topics):
    by_document, by_word = np.zeros((shape[0], topics)), np.zeros((shape[1], topics))
    for i in range(z.size):
        by_document[documents[i], z[i]] += 1
        by_word[words[i], z[i]] += 1
    return by_document, by_word


@numba.njit(cache=True)
def _metropolis(z, documents, words, shape, topics, alpha, beta, sweeps, rng):
    """Each token is offered one topic, drawn uniformly."""
    by_document, by_word = _tables(z, documents, words, shape, topics)
    totals, beta_sum = by_word.sum(axis=0), beta * shape[1]
    for _ in range(sweeps):
        for i in range(z.size):
            d, w, old, new = documents[i], words[i], z[i], int(rng.random() * topics)
            stay = (
                (by_document[d, old] - 1 + alpha)
                * (by_word[w, old] - 1 + beta)
                / (totals[old] - 1 + beta_sum)
            )
            go = (by_document[d, new] + alpha) * (by_word[w, new] + beta) / (totals[new] + beta_sum)
            if new != old and rng.random() * stay < go:
                z[i] = new
                for k, change in ((np.int64(old), -1), (new, 1)):
                    by_document[d, k] += change
                    by_word[w, k] += change
                    totals[k] += change


@numba.njit(cache=True)
def _assign(z, documents, words, theta, phi, rng):
    weights = np.empty(theta.shape[1])
    for i in range(z.size):
        total = 0.0
        for k in range(weights.size):
            weights[k] = total = total + theta[documents[i], k] * phi[words[i], k]
        z[i] = min(np.searchsorted(weights, rng.random() * total), weights.size - 1)


def chain(kind, model, data, warmup, thin, rng, draws=DRAWS, start=None):
    """One chain's states, from a random start unless one is given."""
    tokens = data.token_documents, data.token_words
    if kind in ("ours", "textbook"):
        sampler = sampler_for(model, None if kind == "ours" else kind)
        state = sampler.init(model, data, rng, start)
    else:
        state = {
            "z": (start["z"] if start else rng.integers(model.topics, size=data.tokens)).astype(np.int16)
        }
    for sweeps in [warmup + thin, *[thin] * (draws - 1)]:
        if kind == "Metropolis":
            _metropolis(state["z"], *tokens, data.shape, model.topics, model.alpha, model.beta, sweeps, rng)
        elif kind == "uncollapsed":
            for _ in range(sweeps):
                by_document, by_word = _tables(state["z"], *tokens, data.shape, model.topics)
                theta, phi = (
                    rng.standard_gamma(by_document + model.alpha),
                    rng.standard_gamma(by_word + model.beta),
                )
                theta, phi = theta / theta.sum(axis=1, keepdims=True), phi / phi.sum(axis=0)
                _assign(state["z"], *tokens, theta, phi, rng)
            yield {"z": state["z"].copy(), "theta": theta, "phi": phi.T}
            continue
        else:
            sampler.advance(model, data, state, sweeps)
        yield {model.assignments: state[model.assignments].copy()}


@cache
def corpus(path, documents=None):
    data = read_counts(path, **({"stop_words": "english", "min_count": 3} if ".csv" in path else {}))
    if documents:
        table = data.counts[:documents]
        data = Counts(table[:, np.flatnonzero(table.sum(axis=0))])
    return data


def simulated(model, documents, length, words, rng):
    like = sparse.coo_array(([length] * documents, (range(documents), [0] * documents)), (documents, words))
    return model.simulate(Counts(like), rng)
