"""From draws to the values of quantities, and to pictures of their distributions."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bentcoin.comparisons.verdicts import Shape
from bentcoin.formats.storage.results import rounded
from bentcoin.models import Draws, Family, Quantity

BATCH_NUMBERS = 400_000  # numbers handled at once: few enough to stay in the processor's cache


def checkable[Q: (Quantity, Family)](quantities: Sequence[Q], returned: Collection[str]) -> list[Q]:
    """The quantities that the returned variables suffice for."""
    return [quantity for quantity in quantities if set(quantity.needs) <= set(returned)]


def length_of(draws: Draws) -> int:
    """How many draws there are."""
    return len(next(iter(draws.values())))


def in_parts(draws: Draws, length: int) -> Iterator[Draws]:
    """The draws, so many at a time."""
    for start in range(0, length_of(draws), length):
        yield {name: values[start : start + length] for name, values in draws.items()}


def pooled(draws: Draws) -> Draws:
    """Arrays of chains × draws × ... as one long run."""
    return {name: v.reshape(v.shape[0] * v.shape[1], *v.shape[2:]) for name, v in draws.items()}


def each_chain(draws: Draws) -> list[Draws]:
    """Arrays of chains × draws × ..., chain by chain."""
    return [{name: values[chain] for name, values in draws.items()} for chain in range(length_of(draws))]


def evaluate(functions: Sequence[Callable[[Draws], np.ndarray]], draws: Draws) -> np.ndarray:
    """The values of functions that each give one number per draw, or a row of them, as values × draws."""
    batch = max(1, BATCH_NUMBERS // max(1, sum(values[:1].size for values in draws.values())))
    out = np.empty((0, length_of(draws)))
    with np.errstate(all="ignore"):  # a value that is not finite shows in the verdict
        for turn, part in enumerate(in_parts(draws, batch) if functions else ()):
            rows = [np.atleast_2d(np.transpose(function(part))) for function in functions]
            out = out if turn else np.empty((sum(map(len, rows)), out.shape[1]))
            np.concatenate(rows, out=out[:, turn * batch : (turn + 1) * batch])
    return out


def shape_of(values: np.ndarray, like: Shape | None = None) -> Shape | None:
    """A histogram, or the probability of each of a few values. It uses the bins of `like` if they suit."""
    values = values[np.isfinite(values)]
    if not values.size:
        return None
    distinct, counts = np.unique(values.astype(np.float32), return_counts=True)
    # Beside a reference it takes that one's form, since probabilities and densities share no scale.
    if distinct.size <= (24 if like is None else 100 if like.discrete else 1):
        return Shape(True, rounded(distinct, 5), rounded(counts / values.size, 5))
    low, high = np.quantile(values, [0.001, 0.999])
    edges = np.linspace(*((low, high) if low < high else (values.min(), values.max())), 25)
    if like and not like.discrete and np.mean((values >= like.x[0]) & (values <= like.x[-1])) > 0.98:
        edges = np.linspace(like.x[0], like.x[-1], 25)
    density = np.histogram(values, edges)[0] / (values.size * (edges[1] - edges[0]))
    return Shape(False, rounded(edges, 10), rounded(density, 5))


def common(replicates: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Gather, by name, the values that every replicate has."""
    names = [name for name in replicates[0] if all(name in replicate for replicate in replicates)]
    return {name: np.array([replicate[name] for replicate in replicates]) for name in names}
