"""Whether any two rows vary together as they should. Every pair is screened, and the worst are tested."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bentcoin.comparisons.judging.measures.diagnostics import ess_of_mean
from bentcoin.comparisons.judging.measures.tally import LEVELS, Ruler

CLIP = 2.5  # scores are cut off here, so that no tail rules a product
MOST_SQUARED = 300  # rows whose squares are paired too
SCREEN_DRAWS, MOST_TESTED = 4_000, 12
SUSPECT = 3.5  # standard errors


@dataclass(frozen=True)
class Tie:
    """The mean product of two rows' scores, or of their squares: their correlation, if all is well."""

    rows: tuple[int, int]
    squared: bool
    seen: float
    right: float
    variance: float
    reach: float  # how far one product can lie from `right`, in the error's direction
    ess: float
    others: float  # the reference's effective draws

    @classmethod
    def of(
        cls, rows: tuple[int, int], squared: bool, both: list[np.ndarray], ess: float, others: float
    ) -> Self:
        """From the products in the chains, as chains × draws, and in the reference."""
        seen, right = (float(each.mean()) for each in both)
        reach = max(float(np.max((each - right) * np.sign(seen - right))) for each in both)
        variance = max(float(each.var()) for each in both)
        return cls(
            rows, squared, seen, right, variance, reach, float(np.fmin(ess, ess_of_mean(both[0]))), others
        )


def score_scale(ruler: Ruler, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's median, and a scale that its bulk sets."""
    low, middle, high = ruler.cuts[:, LEVELS.searchsorted([0.16, 0.5, 0.84])].T
    return middle, np.maximum((high - low) / 2, 0.05 * sd)


def worst_ties(
    rows: np.ndarray,
    chains: np.ndarray,
    reference: np.ndarray,
    scale: tuple[np.ndarray, np.ndarray],
    ess: np.ndarray,
    others: np.ndarray,
) -> tuple[list[Tie], int]:
    """The most suspect pairs among `rows`, and how many pairs there are.

    `chains` is rows × chains × draws and `reference` is rows × draws, worth `ess` and `others` for each row.
    """
    middle, unit = (each[rows, None].astype(np.float32) for each in scale)
    seen, right = (
        np.clip((each[rows].reshape(len(rows), -1).astype(np.float32) - middle) / unit, -CLIP, CLIP)
        for each in (chains, reference)
    )
    if len(rows) <= MOST_SQUARED:
        seen, right = (np.concatenate([each, np.square(each)]) for each in (seen, right))
    centre, sd = right.mean(axis=1, keepdims=True), right.std(axis=1, keepdims=True)
    inverse = np.where(sd > 0.01, 1 / np.maximum(sd, 0.01), 0)
    for each in (seen, right):
        each -= centre
        each *= inverse
    of_score = np.resize(rows, len(seen))
    ess, others = np.minimum(ess[of_score], seen.shape[1]), np.minimum(others[of_score], right.shape[1])
    some = np.square(right[:, :SCREEN_DRAWS])
    noise = (1 / ess + 1 / others).astype(np.float32)
    scores = np.square(seen @ seen.T / seen.shape[1] - right @ right.T / right.shape[1])
    scores /= np.maximum(some @ some.T / some.shape[1], 0.25) * np.maximum.outer(noise, noise)
    first, second = np.nonzero((scores > SUSPECT**2) & (of_score[:, None] < of_score))
    ties = []
    for pair in np.argsort(-scores[first, second])[:MOST_TESTED]:
        i, j = first[pair], second[pair]
        products = [
            (seen[i] * seen[j]).reshape(chains.shape[1], -1).astype(float),
            (right[i] * right[j]).astype(float),
        ]
        sizes = min(ess[i], ess[j]), min(others[i], others[j])
        ties.append(Tie.of((int(of_score[i]), int(of_score[j])), max(i, j) >= len(rows), products, *sizes))
    return ties, len(seen) * (len(seen) - 1) // 2
