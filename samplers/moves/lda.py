"""LDA's block moves: the tokens that a sparse prior ties together change topic together.

A Dirichlet's term for n tokens, a (a + 1) ... (a + n − 1), is a sum over the ways to seat them at tables,
with a factor a for each table (the Chinese restaurant process). So seat the tokens of each document and
topic, or of each word and topic, or both. Given the seating that term is gone, and each cluster of tokens
that share tables can take any topic, by a Gibbs step. Under a small prior a cluster is all that a document,
or a word, has in one topic. With both seatings, whole topics split and merge.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from bentcoin.models import Counts
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import choose, uniform
from bentcoin.samplers.lda import gibbs_sweep
from bentcoin.samplers.moves.tempering import choose_ladder, temper

BY_DOCUMENT, BY_WORD = 1, 2  # flags for the seatings


class Tokens(NamedTuple):
    """The data, and room to work in, so that a move allocates nothing."""

    starts: Array  # of each document's tokens
    documents: Array
    words: Array
    document_topic: Array
    word_topic: Array
    topic_total: Array
    leader: Array  # for each token, an earlier one of its cluster, or itself
    following: Array  # the next of its cluster, or −1
    opened: Array  # whether it opened a table in its document
    queue: Array  # the tokens by group and topic
    places: Array  # where each group and topic starts in the queue, and where it ends so far
    in_cluster: Array  # the cluster's tokens so far, by document and by word
    weights: Array  # of each topic: a product, and a log that it overflows into


def tokens_of(data: Counts, topics: int) -> Tokens:
    """For one chain."""
    (documents, words), room = data.shape, partial(np.zeros, dtype=np.int64)
    return Tokens._make(
        [
            data.token_starts,
            data.token_documents,
            data.token_words,
            *map(room, ((documents, topics), (words, topics), topics)),
            *room((4, data.tokens)),
            room((2, max(data.shape) * topics)),
            room((2, max(data.shape))),
            np.zeros((2, topics)),
        ]
    )


@kernel(_nrt=False)
def count(z: Array, tokens: Tokens) -> None:
    """Fill the tables."""
    tokens.document_topic.fill(0)
    tokens.word_topic.fill(0)
    tokens.topic_total.fill(0)
    for token in range(z.size):
        tokens.document_topic[tokens.documents[token], z[token]] += 1
        tokens.word_topic[tokens.words[token], z[token]] += 1
        tokens.topic_total[z[token]] += 1


@kernel
def _tables(z: Array, tokens: Tokens, topics: int, words: int) -> tuple[Array, Array]:
    count(z, tokens)
    return tokens.document_topic, tokens.word_topic.T


@kernel(forceinline=True, _nrt=False)
def _first(leader: Array, token: int) -> int:
    """The first token of this one's cluster."""
    first = np.int64(token)
    while leader[first] != first:
        leader[first] = leader[leader[first]]
        first = leader[first]
    return int(first)


@kernel(_nrt=False)
def _seat(z: Array, tokens: Tokens, side: int, prior: Array, rng: Array) -> None:
    """Each token opens a table, with its prior's weight, or joins an earlier one of its group and topic."""
    groups = tokens.documents if side == BY_DOCUMENT else tokens.words
    counts = tokens.document_topic if side == BY_DOCUMENT else tokens.word_topic
    leader, queue, places, topics, used = tokens.leader, tokens.queue, tokens.places, counts.shape[1], 0
    for group in range(len(counts)):
        for k in range(topics):
            places[0, group * topics + k] = places[1, group * topics + k] = used
            used += counts[group, k]
    for token in range(z.size):
        cell = groups[token] * topics + z[token]
        start, end = places[0, cell], places[1, cell]
        place = uniform(rng) * (end - start + prior[z[token] if side == BY_DOCUMENT else groups[token]])
        if place < end - start:
            mine, theirs = _first(leader, token), _first(leader, queue[start + int(place)])
            leader[max(mine, theirs)] = min(mine, theirs)
        elif side == BY_DOCUMENT:
            tokens.opened[token] = 1
        queue[end], places[1, cell] = token, end + 1


@kernel(_nrt=False)
def relabel_clusters(z: Array, tokens: Tokens, alpha: Array, beta: Array, seatings: int, rng: Array) -> None:
    """Seat the tokens, and draw each cluster's topic given the others'. The tables must be those of `z`.

    The weight of topic k is the product, over the cluster's tokens in turn, of the usual conditional. A
    seating by document replaces its first factor by alpha[k] for each table, and one by word drops its
    second. The clusters go in forward or backward order, at random, which makes the move reversible.
    """
    _, documents, words, document_topic, word_topic, topic_total, leader, following, opened = tokens[:9]
    in_cluster, weights, topics, beta_sum = tokens.in_cluster, tokens.weights[0], alpha.size, beta.sum()
    logs, backward = tokens.weights[1], uniform(rng) < 0.5
    for token in range(z.size):
        leader[token], following[token], opened[token] = token, -1, 0
    if seatings & BY_DOCUMENT:
        _seat(z, tokens, BY_DOCUMENT, alpha, rng)
    if seatings & BY_WORD:
        _seat(z, tokens, BY_WORD, beta, rng)
    for token in range(z.size):
        first = _first(leader, token)
        if first != token:
            following[token], following[first] = following[first], token
    for index in range(z.size):
        first = z.size - 1 - index if backward else index
        if leader[first] != first:
            continue
        token, size, topic, overflowed = first, 0, np.int64(z[first]), False
        while token >= 0:
            document_topic[documents[token], topic] -= 1
            word_topic[words[token], topic] -= 1
            topic_total[topic] -= 1
            token = following[token]
        token = first
        for k in range(topics):
            weights[k], logs[k] = 1.0, 0.0
        while token >= 0:
            document, word = documents[token], words[token]
            for k in range(topics):
                factor = 1 / (topic_total[k] + size + beta_sum)
                if not seatings & BY_DOCUMENT:
                    factor *= document_topic[document, k] + in_cluster[0, document] + alpha[k]
                elif opened[token]:
                    factor *= alpha[k]
                if not seatings & BY_WORD:
                    factor *= word_topic[word, k] + in_cluster[1, word] + beta[word]
                weights[k] *= factor
                if not 1e-50 < weights[k] < 1e50:
                    weights[k], logs[k], overflowed = 1.0, logs[k] + math.log(weights[k]), True
            in_cluster[0, document] += 1
            in_cluster[1, word] += 1
            token, size = following[token], size + 1
        total, largest = 0.0, -np.inf
        for k in range(topics):
            largest = max(largest, logs[k])
        for k in range(topics):
            weights[k] *= math.exp(logs[k] - largest) if overflowed else 1.0
            total += weights[k]
        token, topic = first, np.int64(choose(weights, uniform(rng) * total))
        while token >= 0:
            z[token], in_cluster[0, documents[token]], in_cluster[1, words[token]] = topic, 0, 0
            document_topic[documents[token], topic] += 1
            word_topic[words[token], topic] += 1
            topic_total[topic] += 1
            token = following[token]


@kernel(_nrt=False)
def _any_seating(z: Array, tokens: Tokens, alpha: Array, beta: Array, rng: Array) -> None:
    relabel_clusters(z, tokens, alpha, beta, int(4 * uniform(rng)), rng)


@kernel
def tempered_transition(z: Array, tokens: Tokens, alpha: Array, beta: Array, rungs: int, rng: Array) -> None:
    """One trip up the priors and down again."""
    temper(_any_seating, _tables, z, tokens, alpha, beta, rungs, rng)


@kernel
def sweep(z: Array, tokens: Tokens, alpha: Array, beta: Array, rng: Array, trace: Array, thin: int) -> None:
    """Fill each row of `trace` with `z` after `thin` more sweeps, of Gibbs and then of the block moves."""
    for row in trace:
        for _ in range(thin):
            gibbs_sweep(z, tokens.starts, tokens.words, alpha, beta, rng, z.reshape(1, -1), 1)
            count(z, tokens)
            for seatings in (BY_DOCUMENT, BY_WORD, BY_DOCUMENT | BY_WORD):
                relabel_clusters(z, tokens, alpha, beta, seatings, rng)
            rungs = choose_ladder(rng)
            if rungs:
                tempered_transition(z, tokens, alpha, beta, rungs, rng)
        for token in range(z.size):
            row[token] = z[token]
