"""A chain's values, reduced to what a verdict needs, so that a run of any length fits in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bentcoin.comparisons.judging.values import evaluate
from bentcoin.models import Draws, Quantity

MOST_KEPT = 40_000  # draws, over all chains, that the rank-based diagnostics see


def stride_for(chains: int, draws: int) -> int:
    """How many draws make one block."""
    return max(1, min(math.ceil(chains * draws / MOST_KEPT), draws // 100))


@dataclass(frozen=True)
class Series:
    """One chain's draws of several series, each field with the series along its first axis."""

    mean: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray
    blocks: np.ndarray  # the mean of each block of draws

    @classmethod
    def of(cls, values: np.ndarray, stride: int) -> "Series":
        """Reduce series × draws."""
        count = values.shape[1] // stride
        blocks = values[:, : count * stride].reshape(len(values), count, stride).mean(axis=2)
        return cls(values.mean(axis=1), values.var(axis=1), values.min(axis=1), values.max(axis=1), blocks)


@dataclass(frozen=True)
class Tally:
    """One chain: each quantity's deviations from its reference mean, their squares, and a thinned trace."""

    draws: int
    deviations: Series
    squares: Series
    kept: np.ndarray


def tally(quantities: Sequence[Quantity], chain: Draws, centres: Sequence[float], stride: int) -> Tally:
    """Evaluate and reduce one chain."""
    values = evaluate(quantities, chain)
    kept = values[:, stride - 1 :: stride].copy()
    with np.errstate(all="ignore"):
        values -= np.array(centres).reshape(-1, 1)
        deviations = Series.of(values, stride)
        return Tally(values.shape[1], deviations, Series.of(np.square(values, out=values), stride), kept)


def tally_chains(quantities: Sequence[Quantity], draws: Draws, centres: Sequence[float]) -> list[Tally]:
    """Evaluate and reduce arrays of chains × draws × ..."""
    chains, length = next(iter(draws.values())).shape[:2]
    split = ({name: values[chain] for name, values in draws.items()} for chain in range(chains))
    return [tally(quantities, chain, centres, stride_for(chains, length)) for chain in split]
