"""Finding the labels that a model does not tell apart, and putting them in one order.

Draws that keep to one labelling, switch between several or were sorted are then all alike.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, islice, product

import numpy as np

from bentcoin.models.declared.layout import RowLayout
from bentcoin.models.protocol import Variable

MOST_LABELS = 30
MOST_TRIED = 20_000
MOST_NUMBERS = 2e7


@dataclass(frozen=True)
class Part:
    """What a swap of two labels does to one variable.

    It may swap them along some `axes`, swap them as `values`, take the `complement`, or trade with a `twin`.
    """

    name: str
    axes: tuple[int, ...] = ()
    values: bool = False
    complement: bool = False
    twin: str = ""

    def swapped(self, draws: Mapping[str, np.ndarray], label: int) -> np.ndarray:
        """Its draws, with `label` and the next swapped."""
        found = draws[self.twin or self.name]
        for axis in self.axes:
            found = found.take(_exchanged(np.arange(found.shape[axis + 1]), label), axis + 1)
        return _exchanged(found, label) if self.values else 1 - found if self.complement else found


def _exchanged(values: np.ndarray, label: int) -> np.ndarray:
    return values + (values == label) - (values == label + 1)


@dataclass(frozen=True)
class Relabelling:
    """Any order of so many `labels` has the same density, if these `parts` change together."""

    layout: RowLayout
    labels: int
    parts: tuple[Part, ...]
    key: Part  # the one that is sorted

    @property
    def needs(self) -> tuple[str, ...]:
        """The variables that decide the order."""
        return tuple(filter(None, (self.key.name, self.key.twin)))

    def rule(self, label: int) -> tuple[np.ndarray, int]:
        """Weights for a state's elements, and the label to count or −1, as `in_order` takes them."""
        size = self.layout.size
        weights = np.exp(np.arange(size) / size)  # the product of one weight per axis, so swaps sort
        key = self.layout.split(weights[None])
        mine = self.layout.rows({name: key[name] for name in self.needs}, 1)
        if self.key.values:
            return mine[0], label
        return (mine - swap(self.layout, self.parts, mine, label) * (mine > 0))[0], -1

    def sort(self, states: np.ndarray) -> np.ndarray:
        """The states, each with its labels in order."""
        states, rules = states.copy(), [self.rule(label) for label in range(self.labels - 1)]
        for _ in range(self.labels):
            for label, (weights, counted) in enumerate(rules):
                seen = states if counted < 0 else (states == counted + 1) * 1.0 - (states == counted)
                wrong = seen[:, weights != 0] @ weights[weights != 0] < 0
                if wrong.any():
                    states[wrong] = swap(self.layout, self.parts, states[wrong], label)
        return states


def swap(layout: RowLayout, parts: Collection[Part], states: np.ndarray, label: int) -> np.ndarray:
    """The states, with `label` and the next swapped."""
    draws = layout.split(states)
    return layout.rows(draws | {part.name: part.swapped(draws, label) for part in parts}, len(states))


def find_relabellings(
    layout: RowLayout,
    variables: Mapping[str, Variable],
    twins: Mapping[str, str],
    states: np.ndarray,
    log_density: Callable[[np.ndarray, int], np.ndarray],
) -> Iterator[Relabelling]:
    """Try the ways in which variables could change together, the simplest first.

    `states` are random ones, and `log_density(rows, index)` is that under the data of `states[index]`.
    """
    draws, left = layout.split(states), dict(variables)
    sizes = {2, *(size for variable in variables.values() for size in (*variable.shape, variable.values))}
    for labels in sorted(size for size in sizes if 2 <= size <= MOST_LABELS):
        options = [
            [*_parts(name, v, draws[name], labels, twins.get(name, "")), None] for name, v in left.items()
        ]
        tried = islice(product(*options), int(min(MOST_TRIED, MOST_NUMBERS / layout.size)))
        ways = sorted((tuple(filter(None, way)) for way in tried), key=len)
        ways = [way for way in ways if _key(way, variables)]
        for index, label in product(range(min(len(states), 8)), range(labels - 1)):
            state = states[index : index + 1]
            found = log_density(
                np.concatenate([state, *(swap(layout, way, state, label) for way in ways)]), index
            )
            same = np.isclose(found[1:], found[0], rtol=1e-11, atol=1e-9)
            if not (ways := [way for way, holds in zip(ways, same, strict=True) if holds]):
                break
        for way in ways:
            if all(part.name in left for part in way) and (key := _key(way, variables)):
                left = {name: v for name, v in left.items() if name not in {part.name for part in way}}
                yield Relabelling(layout, labels, way, key)


def _parts(name: str, variable: Variable, values: np.ndarray, labels: int, twin: str) -> Iterator[Part]:
    axes = [axis for axis, size in enumerate(variable.shape) if size == labels]
    within = values.size > 0 and values.min() >= 0 and values.max() <= labels - 1
    for chosen in (each for count in range(len(axes), -1, -1) for each in combinations(axes, count)):
        if chosen:
            yield Part(name, chosen)
        if within and variable.discrete and (variable.kind == "integer" or variable.values == labels):
            yield Part(name, chosen, values=True)
        if within and labels == 2 and variable.kind == "real":
            yield Part(name, chosen, complement=True)
    if twin and labels == 2:
        yield Part(name, twin=twin)


def _key(parts: Collection[Part], variables: Mapping[str, Variable]) -> Part | None:
    """The part to sort by: one that has each label once, and is a location rather than a share if any is."""
    fit = [
        part
        for part in parts
        if not part.complement
        and len(part.axes) + part.values + bool(part.twin) == 1
        and (part.values or not variables[part.name].discrete)
    ]
    return min(fit, key=lambda part: (part.values, variables[part.name].kind != "real"), default=None)
