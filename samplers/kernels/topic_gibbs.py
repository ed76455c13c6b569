"""What the LDA and mixture samplers share: all but the sweep over `z` itself."""

from abc import abstractmethod
from dataclasses import astuple
from typing import Any

import numpy as np

from bentcoin.models import Counts, Draws, Model, TopicModel, within_limit
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.concentration import redraw_concentration
from bentcoin.samplers.kernels.random import chain_generators, dirichlet
from bentcoin.samplers.protocol import CollapsedGibbs, State

type Corpus = tuple[Array, Array, Array]
"""Where each document's cells start, and each cell's word and count."""

type Items = tuple[Array, Array, tuple[Array, Array] | None]
"""Of the items that `z` labels: each one's row of `theta`, and their words. Where an item is a whole
document, also where its words start, and their counts."""


def corpus(data: Counts) -> Corpus:
    """The table as the kernels read it."""
    return data.counts.indptr.astype(np.int64), data.counts.indices.astype(np.int32), data.counts.data


def per_document(model: Model, data: Counts) -> bool:
    """Whether whole documents have topics, and not single tokens."""
    return any(variable.dims == ("document",) for variable in model.variables(data).values())


def _items(model: TopicModel, data: Counts) -> tuple[int, Items]:
    """The number of rows of `theta`, and the items."""
    if not per_document(model, data):
        return data.shape[0], (data.token_documents, data.token_words, None)
    starts, words, counts = corpus(data)
    return 1, (np.zeros(data.shape[0], np.int32), words, (starts, counts))


@kernel
def _tally(z: Array, groups: Array, words: Array, cells: Any, tables: Any) -> None:
    group_topic, topic_word = tables
    for item in range(z.size):
        group_topic[groups[item], z[item]] += 1
        if cells is None:
            topic_word[z[item], words[item]] += 1
        else:
            for cell in range(cells[0][item], cells[0][item + 1]):
                topic_word[z[item], words[cell]] += cells[1][cell]


def count_tables(model: TopicModel, data: Counts, z: Array) -> tuple[Array, Array]:
    """The counts of one state: rows of `theta` × topics, and topics × words."""
    rows, items = _items(model, data)
    tables = np.zeros((rows, model.topics), np.int32), np.zeros((model.topics, data.shape[1]), np.int32)
    _tally(z.astype(np.int16, copy=False), *items, tables)
    return tables


@kernel
def _draw_parameters(trace: Array, items: Items, priors: Any, rng: Array, theta: Array, phi: Array) -> None:
    """Given each draw of z: theta ~ Dirichlet(alpha + its counts), and phi ~ Dirichlet(beta + its counts).

    Each of the `priors` has one row, or a row for each draw.
    """
    (alpha, beta), (groups, words, cells) = priors, items
    group_topic, topic_word = np.empty(theta.shape[1:], np.int32), np.empty(phi.shape[1:], np.int32)
    for draw in range(len(trace)):
        group_topic[:], topic_word[:] = 0, 0
        _tally(trace[draw], groups, words, cells, (group_topic, topic_word))
        for group in range(len(group_topic)):
            dirichlet(group_topic[group], alpha[draw % len(alpha)], rng, theta[draw, group])
        for topic in range(len(topic_word)):
            dirichlet(topic_word[topic], beta[draw % len(beta)], rng, phi[draw, topic])


class TopicGibbs(CollapsedGibbs[TopicModel]):
    """A state is `z`, any unknown `alpha` or `beta`, and two generators. Tables are rebuilt from `z`."""

    @abstractmethod
    def sweep(self, data: Counts, state: State, alpha: Array, beta: Array, trace: Array, thin: int) -> None:
        """Fill each row of `trace` with `z` after `thin` more sweeps."""

    def init(
        self, model: TopicModel, data: Counts, rng: np.random.Generator, start: Draws | None = None
    ) -> State:
        """Start from `start`, or from uniformly drawn topics and a prior's mean, capped at one."""
        within_limit("tokens", data.tokens, "The table")
        within_limit("bytes of memory", 8 * model.topics * sum(data.shape), "One chain", "Use fewer topics.")
        variable = model.variables(data)["z"]
        if start is None:
            z = rng.integers(model.topics, size=variable.shape, dtype=np.int16)
            start = {name: np.minimum(p.shape / p.rate, 1.0) for name, p in model.unknown_priors.items()}
        else:
            z = np.array(start["z"], np.int16)
        variable.require("z", z)  # kernels check no bounds
        priors = {name: np.array(start[name], np.float64) for name in model.unknown_priors}
        return {"z": z, **priors, **chain_generators(rng)}

    def advance(
        self, model: TopicModel, data: Counts, state: State, sweeps: int, trace: State | None = None
    ) -> None:
        """Make `sweeps` sweeps, updating any unknown prior after each."""
        rows = state["z"][None] if trace is None else trace["z"]
        thin = sweeps // len(rows)
        if not model.unknown_priors:
            self.sweep(data, state, *model.concentrations(data), rows, thin)
            return
        for sweep in range(sweeps):
            self.sweep(data, state, *model.concentrations(data, state), state["z"][None], 1)
            tables = dict(zip(("alpha", "beta"), count_tables(model, data, state["z"]), strict=True))
            for name, prior in model.unknown_priors.items():
                value = redraw_concentration(float(state[name]), *astuple(prior), tables[name], state["rng"])
                state[name] = np.array(value)
            for name, values in (trace or {}).items():
                values[sweep // thin] = state[name]

    def complete(self, model: TopicModel, data: Counts, trace: State, rng: Array) -> Draws:
        """`z` and any unknown prior, with `theta` and `phi` drawn given them."""
        variables, draws, (rows, items) = model.variables(data), len(trace["z"]), _items(model, data)
        theta, phi = (np.empty((draws, *variables[name].shape)) for name in ("theta", "phi"))
        priors = tuple(map(np.atleast_2d, model.concentrations(data, trace)))
        _draw_parameters(trace["z"], items, priors, rng, theta.reshape(draws, rows, model.topics), phi)
        return {"z": trace["z"], "theta": theta, "phi": phi} | trace
