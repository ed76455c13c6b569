"""What the LDA and mixture samplers share: all but the sweep over `z` itself."""

from abc import ABC, abstractmethod

import numpy as np

from bentcoin.models import Counts, Draws
from bentcoin.models.core.limits import within_limit
from bentcoin.models.core.topic_model import TopicModel
from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.concentration import redraw_concentration
from bentcoin.samplers.kernels.random import dirichlet, new_generator
from bentcoin.samplers.protocol import State

type Cells = tuple[np.ndarray, np.ndarray] | None
"""Where each item's words start and their counts, or None if each item is one token."""


@kernel
def _tally(
    z: np.ndarray,
    groups: np.ndarray,
    words: np.ndarray,
    cells: Cells,
    group_topic: np.ndarray,
    topic_word: np.ndarray,
) -> None:
    for item in range(z.size):
        group_topic[groups[item], z[item]] += 1
        if cells is None:
            topic_word[z[item], words[item]] += 1
        else:
            for cell in range(cells[0][item], cells[0][item + 1]):
                topic_word[z[item], words[cell]] += cells[1][cell]


@kernel
def _draw_parameters(
    trace: np.ndarray,
    groups: np.ndarray,
    words: np.ndarray,
    cells: Cells,
    priors: tuple[np.ndarray, np.ndarray],
    rng: np.ndarray,
    theta: np.ndarray,
    phi: np.ndarray,
) -> None:
    """Given each draw of z: theta ~ Dirichlet(alpha + its counts), and phi ~ Dirichlet(beta + its counts)."""
    group_topic, topic_word = np.empty(theta.shape[1:], np.int32), np.empty(phi.shape[1:], np.int32)
    for draw in range(len(trace)):
        group_topic[:], topic_word[:] = 0, 0
        _tally(trace[draw], groups, words, cells, group_topic, topic_word)
        for group in range(len(group_topic)):
            dirichlet(group_topic[group], priors[0], rng, theta[draw, group])
        for topic in range(len(topic_word)):
            dirichlet(topic_word[topic], priors[1], rng, phi[draw, topic])


class TopicGibbs(ABC):
    """A state is `z`, any unknown `alpha` or `beta`, and two generators. Tables are rebuilt from `z`."""

    @abstractmethod
    def items(self, data: Counts) -> tuple[np.ndarray, int, np.ndarray, Cells]:
        """Of the items that `z` labels: each one's row of `theta`, the number of rows, and their words."""

    @abstractmethod
    def sweep(
        self, data: Counts, state: State, alpha: np.ndarray, beta: np.ndarray, trace: np.ndarray, thin: int
    ) -> None:
        """Fill each row of `trace` with `z` after `thin` more sweeps."""

    def init(
        self, model: TopicModel, data: Counts, rng: np.random.Generator, start: Draws | None = None
    ) -> State:
        """Start from `start`, or from uniformly drawn topics and a prior's mean, capped at one."""
        within_limit("tokens", data.tokens, "The table")
        within_limit("bytes of memory", 8 * model.topics * sum(data.shape), "One chain", "Use fewer topics.")
        shape = model.variables(data)["z"].shape
        if start is None:
            z = rng.integers(model.topics, size=shape, dtype=np.int16)
            start = {name: np.minimum(p.shape / p.rate, 1.0) for name, p in model.unknown_priors.items()}
        else:
            z = np.array(start["z"], np.int16)
        state: State = {"z": z, **{name: np.array(start[name], np.float64) for name in model.unknown_priors}}
        self.validate(model, data, state)
        return state | {"rng": new_generator(rng), "parameter_rng": new_generator(rng)}

    def validate(self, model: TopicModel, data: Counts, state: Draws) -> None:
        """Kernels check no bounds, so refuse assignments that do not fit the model and the data."""
        model.variables(data)["z"].require("z", state["z"])

    def tables(self, model: TopicModel, data: Counts, state: State) -> tuple[np.ndarray, np.ndarray]:
        """The state's counts: rows of `theta` × topics, and topics × words."""
        groups, rows, words, cells = self.items(data)
        tables = np.zeros((rows, model.topics), np.int32), np.zeros((model.topics, data.shape[1]), np.int32)
        _tally(state["z"], groups, words, cells, *tables)
        return tables

    def advance(self, model: TopicModel, data: Counts, state: State, sweeps: int) -> None:
        """Make `sweeps` sweeps, updating any unknown prior after each."""
        rounds, thin = (sweeps, 1) if model.unknown_priors else (1, sweeps)
        for _ in range(rounds):
            alpha, beta = model.concentrations(data, state)
            self.sweep(data, state, alpha, beta, state["z"][None], thin)
            if model.unknown_priors:
                self._redraw_priors(model, data, state)

    def _redraw_priors(self, model: TopicModel, data: Counts, state: State) -> None:
        tables = dict(zip(("alpha", "beta"), self.tables(model, data, state), strict=True))
        for name, prior in model.unknown_priors.items():
            value = redraw_concentration(
                float(state[name]), prior.shape, prior.rate, tables[name], state["rng"]
            )
            state[name] = np.array(value)

    def record(self, model: TopicModel, data: Counts, state: State, draws: int, thin: int) -> Draws:
        """Draws of `z` and any unknown prior, with `theta` and `phi` drawn given them."""
        groups, rows, words, cells = self.items(data)
        out = {
            name: np.empty((draws, *variable.shape), np.int16 if name == "z" else np.float64)
            for name, variable in model.variables(data).items()
        }
        theta = out["theta"].reshape(draws, rows, model.topics)
        # The priors stay the same throughout a stretch of draws.
        for stretch in [slice(i, i + 1) for i in range(draws)] if model.unknown_priors else [slice(None)]:
            if model.unknown_priors:
                self.advance(model, data, state, thin)
                for name in ("z", *model.unknown_priors):
                    out[name][stretch] = state[name]
            priors, z = model.concentrations(data, state), out["z"][stretch]
            if not model.unknown_priors:
                self.sweep(data, state, *priors, z, thin)
            _draw_parameters(
                z, groups, words, cells, priors, state["parameter_rng"], theta[stretch], out["phi"][stretch]
            )
        return out
