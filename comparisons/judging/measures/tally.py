"""A chain's values, reduced to what a verdict needs, so that a run of any length fits in memory."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bentcoin.comparisons.judging.measures.panel import Panel
from bentcoin.comparisons.judging.measures.values import in_parts
from bentcoin.models import Draws

MOST_KEPT = 40_000  # draws, over all chains, that the rank-based diagnostics see
MOST_KEPT_NUMBERS = 20_000_000
BLOCKS = 4_000  # over all chains
FINEST = 1e-9  # closer values are not told apart, so a guard against log(0) of 1e-10 does no harm
PART_NUMBERS = 1_000_000
_TAIL = np.array([0.0001, 0.0003, 0.001, 0.002, 0.005])
LEVELS = np.concatenate([_TAIL, np.arange(1, 100) / 100, 1 - _TAIL[::-1]])
MARKED = np.array([0.05, 0.5, 0.95])  # the levels at which autocorrelation is measured


@dataclass(frozen=True)
class Ruler:
    """Where each row is measured from, and the distances from there at which its distribution is cut.

    A cut lies a hair above a quantile, so that neither ties nor underflow decide on which side a draw falls.
    """

    centre: np.ndarray
    hair: np.ndarray
    cuts: np.ndarray  # rows × LEVELS
    marks: np.ndarray  # rows × MARKED: the nearest cuts that have draws on both sides

    @classmethod
    def of(cls, values: np.ndarray, centre: np.ndarray, sd: np.ndarray, rounded: bool) -> Self:
        """From rows × posterior draws. The hair is wider for values that were `rounded`."""
        ordered, length = np.sort(values - centre[:, None]), values.shape[1]
        hair = np.minimum(1e-4 * sd, np.inf if rounded else FINEST) + 1e-12 * (1 + np.abs(centre))
        cuts = ordered[:, (LEVELS * length).astype(int)] + hair[:, None]
        shares = _below(ordered, cuts) / length
        distance = np.abs(shares[:, None] - MARKED[:, None]) + (shares[:, None] == 1)
        return cls(centre, hair, cuts, np.take_along_axis(cuts, distance.argmin(axis=2), axis=1))


@dataclass(frozen=True)
class Strides:
    """One draw in `keep` is kept, and `block` draws are averaged. Independent draws need no blocks."""

    keep: int
    block: int = 0

    @classmethod
    def of(cls, rows: int, chains: int, draws: int, independent: bool = False) -> Self:
        """For so many chains of so many draws."""
        longest = max(1, draws // 100)
        keep = min(math.ceil(chains * draws / min(MOST_KEPT, MOST_KEPT_NUMBERS / rows)), longest)
        block = keep * max(1, min(math.ceil(chains * draws / BLOCKS), longest) // keep)
        return cls(keep, 0 if independent else block)


@dataclass(frozen=True)
class Tally:
    """Each row's deviations from the ruler's centre. Rows lie along the first axis of every array."""

    draws: int
    sums: np.ndarray  # of the first, second and fourth powers
    low: np.ndarray
    high: np.ndarray  # NaN if any value is
    below: np.ndarray  # draws below each cut
    kept: np.ndarray
    blocks: np.ndarray  # rows × series × block means: of the value, its square, and being below each mark

    @classmethod
    def of(cls, values: np.ndarray, ruler: Ruler, strides: Strides) -> Self:
        """Reduce rows × draws."""
        with np.errstate(all="ignore"):
            deviations = values - ruler.centre[:, None]
            squares = np.square(deviations)
            sums = np.column_stack([deviations.sum(axis=1), squares.sum(axis=1), np.vecdot(squares, squares)])
            blocks = np.empty((len(values), 2 + MARKED.size, 0))
            if strides.block:
                series = (deviations, squares, *(deviations <= mark[:, None] for mark in ruler.marks.T))
                blocks = np.stack([_block_means(each, strides.block) for each in series], axis=1)
        kept = deviations[:, strides.keep - 1 :: strides.keep].copy()
        deviations.sort()
        low, high = deviations[:, [0, -1]].T
        return cls(values.shape[1], sums, low, high, _below(deviations, ruler.cuts), kept, blocks)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One part after another."""
        if len(parts) == 1:
            return parts[0]
        with np.errstate(all="ignore"):
            return cls(
                sum(part.draws for part in parts),
                np.sum([part.sums for part in parts], axis=0),
                np.min([part.low for part in parts], axis=0),
                np.max([part.high for part in parts], axis=0),
                np.sum([part.below for part in parts], axis=0),
                np.concatenate([part.kept for part in parts], axis=1),
                np.concatenate([part.blocks for part in parts], axis=2),
            )

    @property
    def moments(self) -> np.ndarray:
        """The means of the first, second and fourth powers, as powers × rows."""
        return self.sums.T / self.draws


def tally(panel: Panel, ruler: Ruler, runs: Iterable[Draws], strides: Strides) -> Tally:
    """Evaluate and reduce one chain, which may come in several runs."""
    unit = strides.block or strides.keep
    length = unit * math.ceil(max(PART_NUMBERS / len(panel.rows), 2_000) / unit)
    parts = (part for run in runs for part in in_parts(run, length))
    return Tally.joined([Tally.of(panel.evaluate(part), ruler, strides) for part in parts])


def _below(ordered: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.array([row.searchsorted(at, "right") for row, at in zip(ordered, cuts, strict=True)])


def _block_means(values: np.ndarray, block: int) -> np.ndarray:
    count = values.shape[1] // block
    return values[:, : count * block].reshape(len(values), count, block) @ np.full(block, 1 / block)
