"""Whether the continuous variables follow their Dirichlet or Beta posteriors, given the labels."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bentcoin.models.conditionals.imbalance import Balancer, Imbalance, Probe
from bentcoin.models.protocol import Draws


class Given(NamedTuple):
    """Values that are each Beta(shape, total − shape) given the labels."""

    values: np.ndarray
    shape: np.ndarray
    total: np.ndarray


def of_dirichlet(values: np.ndarray, counts: np.ndarray, prior: np.ndarray) -> Given:
    """The elements that hold a count. The others are too many and too skewed, and show in what is left."""
    shape = np.atleast_2d(counts + prior)
    used, total = np.atleast_2d(counts) > 0, shape.sum(axis=1, keepdims=True)
    return Given(np.atleast_2d(values)[used], shape[used], np.broadcast_to(total, shape.shape)[used])


class WithParameters:
    """A balancer, and three more probes for each of some variables. `grains` says how each was rounded."""

    def __init__(
        self, labels: Balancer, given: Callable[[Draws], Mapping[str, Given]], grains: Mapping[str, float]
    ) -> None:
        self._labels, self._given, self._grains = labels, given, grains
        self._before: dict[str, np.ndarray] = {}
        measures = "the size of {}", "the size of {} where its count is small", "the spread of {}"
        own = [Probe(measure.format(name), "parameter", name) for name in grains for measure in measures]
        self.probes: Sequence[Probe] = [*labels.probes, *own]

    def measure(self, state: Draws, follows: bool) -> Imbalance:
        """Of one state. A variable that is handed back unchanged has not moved."""
        found, columns, given = (
            self._labels.measure(state, follows),
            [],
            self._given(state) if self._grains else {},
        )
        for name, grain in self._grains.items():
            values, shape, total = given[name]
            mean = shape / total
            sd = np.sqrt(mean * (1 - mean) / (total + 1))
            usable = (np.minimum(shape, total - shape) >= 0.5) & (sd > 20 * grain)
            scores, shape = (values - mean)[usable] / sd[usable], shape[usable]
            moved = np.mean(state[name] != self._before[name]) if follows else 0.0
            self._before[name] = state[name]
            # A squared score has a variance of 2 + 6 / shape at most, and a simplex of two counts it twice.
            spread = 2 * (2 + 6 / np.minimum(shape, total[usable] - shape)).sum()
            for seen, right, variance in (
                (scores.sum(), 0, scores.size),
                (scores @ shape**-0.5, 0, (1 / shape).sum()),
                (scores @ scores, scores.size, spread),
            ):
                columns.append([seen, right, variance, 0, moved * variance, variance])
        return found._replace(sums=np.column_stack([found.sums, *columns]))
