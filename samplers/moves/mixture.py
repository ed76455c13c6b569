"""The mixture's moves between modes: splitting, merging and dealing again the documents of two topics."""

import math

import numpy as np

from bentcoin.models import Counts
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.random import uniform
from bentcoin.samplers.kernels.topic_gibbs import Corpus, corpus
from bentcoin.samplers.mixture import (
    MixtureGibbs,
    empty_tables,
    filled_tables,
    gibbs_sweep,
    log_topic_weights,
    move,
    redraw,
)
from bentcoin.samplers.moves.tempering import choose_ladder, is_small, temper
from bentcoin.samplers.protocol import State


@kernel
def _deal(
    cells: Corpus, members: Array, sides: Array, alpha: Array, beta: Array, draw: bool, rng: Array
) -> float:
    """Put `members` one by one on the `sides` of two empty topics, or with `draw` choose their sides.

    Returns the log of the state's probability over that of proposing it. The first two members' sides are
    given. If these are the same, all the others follow them.
    """
    tables, logs, beta_sum, total = empty_tables(2, beta.size), np.empty(2), beta.sum(), 0.0
    for place, document in enumerate(members):
        log_topic_weights(cells, document, tables, alpha, beta, beta_sum, logs)
        if place < 2 or sides[0] == sides[1]:
            sides[place] = sides[min(place, 1)]
            total += logs[sides[place]]
        else:
            both = np.logaddexp(logs[0], logs[1])
            sides[place] = uniform(rng) < math.exp(logs[1] - both) if draw else sides[place]
            total += both
        move(cells, document, sides[place], 1, tables)
    return total


@kernel
def split_merge(z: Array, cells: Corpus, alpha: Array, beta: Array, rng: Array) -> None:
    """Pick two documents. Split their topic if they share one, and else merge their two or deal them again.

    A split needs an empty topic. The other documents are dealt in random order, each by its conditional
    given those before it (Dahl's sequential allocation).
    """
    order, topics = np.arange(z.size), alpha.size
    for place in range(z.size - 1):
        other = place + int(uniform(rng) * (z.size - place))
        order[place], order[other] = order[other], order[place]
    first, second, split = z[order[0]], z[order[1]], z[order[0]] == z[order[1]]
    if split:
        second = (first + 1 + int(uniform(rng) * (topics - 1))) % topics
    members, old, size = np.empty_like(order), np.empty_like(order), 0
    for document in order:
        if z[document] == first or z[document] == second:
            members[size], old[size] = document, z[document] == second
            size += 1
    if split and old[:size].any():
        return
    merge, new, pair = not split and uniform(rng) < 0.5, old.copy(), np.array([alpha[first], alpha[second]])
    new[1] = not merge
    log_ratio = _deal(cells, members[:size], new, pair, beta, True, rng)
    log_ratio -= _deal(cells, members[:size], old, pair, beta, False, rng)
    # A merge is chosen half of the time, and the split that undoes it picks one topic of all the others.
    if uniform(rng) < math.exp(log_ratio) * ((topics - 1) / 2) ** (int(split) - int(merge)):
        for place in range(size):
            z[members[place]] = second if new[place] else first


@kernel
def _tables(z: Array, cells: Corpus, topics: int, words: int) -> tuple[Array, Array]:
    tables = filled_tables(z, cells, topics, words)
    return tables[0].reshape(1, topics), tables[1].T


@kernel
def _reversible_sweep(z: Array, cells: Corpus, alpha: Array, beta: Array, rng: Array) -> None:
    """Gibbs steps on documents that are picked at random."""
    tables, priors = filled_tables(z, cells, alpha.size, beta.size), (alpha, beta, beta.sum())
    weights = np.empty(alpha.size)
    for _ in range(z.size):
        redraw(z, cells, int(uniform(rng) * z.size), tables, priors, weights, rng)


@kernel
def tempered_transition(z: Array, cells: Corpus, alpha: Array, beta: Array, rungs: int, rng: Array) -> None:
    """One trip up the priors and down again."""
    temper(_reversible_sweep, _tables, z, cells, alpha, beta, rungs, rng)


@kernel
def _sweep(z: Array, cells: Corpus, alpha: Array, beta: Array, rng: Array, trace: Array, thin: int) -> None:
    for row in trace:
        for _ in range(thin):
            gibbs_sweep(z, cells, alpha, beta, rng, z.reshape(1, -1), 1)
            split_merge(z, cells, alpha, beta, rng)
            rungs = choose_ladder(rng)
            if rungs:
                tempered_transition(z, cells, alpha, beta, rungs, rng)
        for document in range(z.size):
            row[document] = z[document]


class SplitMergeGibbs(MixtureGibbs):
    """On small data, each sweep also proposes a split or a merge, and a few make a tempered transition."""

    def sweep(self, data: Counts, state: State, alpha: Array, beta: Array, trace: Array, thin: int) -> None:
        """Fill each row of `trace` with `z` after `thin` more sweeps."""
        crossing = data.shape[0] > 1 and is_small(data, alpha.size)
        (_sweep if crossing else gibbs_sweep)(
            state["z"], corpus(data), alpha, beta, state["rng"], trace, thin
        )

    def sweep_seconds(self, data: Counts, topics: int) -> float:
        """Roughly what a sweep takes."""
        return super().sweep_seconds(data, topics) * (2 if is_small(data, topics) else 1)
