"""How far one state lies from the balance that its own conditionals demand.

In a posterior draw each item's label follows its conditional given the rest. So any feature f of a label
and the rest has Σ over items of f(own label) − Σₖ p(k | rest) f(k) = 0 on average, in any mode.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.core.topic_model import TopicModel
from bentcoin.models.protocol import Draws

OBSERVED, EXPECTED, VARIANCE, CHANGE, MOVED, ROOM = range(6)
"""The rows of `Imbalance.sums`.

A feature is the step in some function F of the state when an item takes a label. VARIANCE is that of the
imbalance if items were independent. CHANGE is F's change since the previous state. MOVED adds up the squares
of that change, part by part, and ROOM is what one Gibbs sweep would make of them.
"""
GROUPS = 6


@dataclass(frozen=True)
class Probe:
    """One feature. Those of one `series` are plotted together, each `at` a count, a topic or a chance."""

    name: str
    kind: Literal["prior", "term", "count", "chance", "topic", "group", "parameter"]
    series: str = ""
    at: float = 0


class Imbalance(NamedTuple):
    """`sums` has a column for each probe. `information` is the Fisher matrix of the priors' logs."""

    sums: np.ndarray
    information: np.ndarray
    moves: float  # how many items a Gibbs sweep is expected to move


class Balancer(Protocol):
    """Measures a chain's states in turn. The priors' probes come first."""

    @property
    def probes(self) -> Sequence[Probe]:
        """The features that it sums."""

    def measure(self, state: Draws, follows: bool) -> Imbalance:
        """Of one state, which may hold its own priors. If it `follows` the last one, the two are compared."""


def row_groups(sizes: np.ndarray, rows: str, unit: str) -> list[tuple[str, np.ndarray]]:
    """Rows of a table by their size and by their place, each group with its name."""
    edges = np.unique(np.quantile(sizes, [0, 0.5, 0.8, 0.95, 0.99], method="lower"))
    band = edges.searchsorted(sizes, "right") - 1
    groups = [
        (
            f"{rows} with {sizes[band == b].min():,} to {sizes[band == b].max():,} {unit}",
            np.flatnonzero(band == b),
        )
        for b in range(edges.size * (edges.size > 1))
    ]
    if sizes.size >= GROUPS:
        parts = [*np.array_split(np.arange(sizes.size), GROUPS), np.arange(1), np.arange(sizes.size)[-1:]]
        groups += [(f"{rows} {part[0] + 1:,} to {part[-1] + 1:,}", part) for part in parts]
    return groups


def topic_blocks(topics: int) -> list[tuple[str, np.ndarray]]:
    """Runs of topics that end at powers of two, where tables and vectors end."""
    ends = [0, *(2**power for power in range(2, 16) if 2**power < topics), topics]
    blocks = [(f"topics {a + 1} to {b}", np.arange(a, b)) for a, b in itertools.pairwise(ends)]
    return blocks * (len(blocks) > 1)


def summed(sums: np.ndarray, groups: Sequence[tuple[str, np.ndarray]]) -> np.ndarray:
    """From fields × members, fields × groups."""
    return np.array([sums[:, members].sum(axis=1) for _, members in groups]).reshape(-1, len(sums)).T


def concentrations(model: TopicModel, data: Counts, state: Draws) -> tuple[np.ndarray, np.ndarray]:
    """Alpha per topic and beta per word: the state's own where it has them, and otherwise the model's."""
    sizes = {"alpha": model.topics, "beta": data.shape[1]}
    given = model.concentrations(
        data, {name: np.asarray(np.mean(state[name])) for name in sizes if name in state}
    )
    alpha, beta = (
        np.full(sizes[name], state.get(name, own), float) for name, own in zip(sizes, given, strict=True)
    )
    return alpha, beta
