"""From draws to the values of quantities, and to pictures of their distributions."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from bentcoin.comparisons.verdicts import Shape
from bentcoin.formats.storage.results import rounded
from bentcoin.models import Draws, Quantity

BATCH_NUMBERS = 400_000  # numbers handled at once: few enough to stay in the processor's cache


def checkable(quantities: Sequence[Quantity], returned: Collection[str]) -> list[Quantity]:
    """The quantities that the returned variables suffice for."""
    return [quantity for quantity in quantities if set(quantity.needs) <= set(returned)]


def evaluate(quantities: Sequence[Quantity], draws: Draws) -> np.ndarray:
    """The values, as quantities × draws."""
    length = len(next(iter(draws.values())))
    batch = max(1, BATCH_NUMBERS // max(1, sum(values[:1].size for values in draws.values())))
    out = np.empty((len(quantities), length))
    with np.errstate(all="ignore"):  # a value that is not finite shows in the verdict
        for start in range(0, length, batch):
            part = {name: values[start : start + batch] for name, values in draws.items()}
            for row, quantity in zip(out, quantities, strict=True):
                row[start : start + batch] = quantity.evaluate(part)
    return out


def shape_of(values: np.ndarray, like: Shape | None = None) -> Shape | None:
    """A histogram, or the probability of each of a few values. It uses the bins of `like` if they suit."""
    values = values[np.isfinite(values)]
    if not values.size:
        return None
    distinct, counts = np.unique(values.astype(np.float32), return_counts=True)
    if distinct.size <= 24:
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
