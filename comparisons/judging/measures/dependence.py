"""Whether any two rows vary together as they should. Every pair is screened, and the worst are tested."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from bentcoin.comparisons.judging.measures.diagnostics import ess_of_mean
from bentcoin.comparisons.judging.measures.tally import LEVELS, Ruler

CLIP = 2.5  # scores are cut off here, so that no tail rules a product
MOST_SQUARED = 300  # rows whose squares are paired too
SCREEN_DRAWS, MOST_TESTED = 4_000, 12
FEWEST_COMBINED, RIDGE = 12, 0.05
SUSPECT = 3.5  # standard errors


@dataclass(frozen=True)
class Tie:
    """The mean product of two rows' scores, or of their squares: their correlation, if all is well.

    For a combination of many rows it is the mean square, and `rows` are the two that weigh most.
    """

    rows: tuple[int, int]
    kind: Literal["scores", "squares", "combination"]
    seen: float
    right: float
    variance: float
    reach: float  # how far one product can lie from `right`, in the error's direction
    ess: float
    others: float  # the reference's effective draws

    @classmethod
    def of(
        cls,
        rows: tuple[int, int],
        kind: Literal["scores", "squares", "combination"],
        both: list[np.ndarray],
        ess: float,
        others: float,
    ) -> Self:
        """From the products in the chains, as chains × draws, and in the reference."""
        seen, right = (float(each.mean()) for each in both)
        reach = max(float(np.max((each - right) * np.sign(seen - right))) for each in both)
        variance = max(float(each.var()) for each in both)
        return cls(
            rows, kind, seen, right, variance, reach, float(np.fmin(ess, ess_of_mean(both[0]))), others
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
        ties.append(
            Tie.of(
                (int(of_score[i]), int(of_score[j])),
                "squares" if max(i, j) >= len(rows) else "scores",
                products,
                *sizes,
            )
        )
    if len(rows) >= FEWEST_COMBINED and chains[0].size >= 1_000:
        plain = seen[: len(rows)].reshape(len(rows), *chains.shape[1:]), right[: len(rows)]
        ties += _worst_combinations(rows, *plain, float(ess.min()), float(others.min()))
    return ties, len(seen) * (len(seen) - 1) // 2


def _worst_combinations(
    rows: np.ndarray, seen: np.ndarray, right: np.ndarray, ess: float, others: float
) -> list[Tie]:
    """The weighted sums that are most too narrow and too wide. Half the draws pick, and half test."""
    (first, second), (known, fresh) = (np.array_split(each, 2, axis=-1) for each in (seen, right))
    moments = [
        each @ each.T / each.shape[1] + RIDGE * np.eye(len(rows))
        for each in (first.reshape(len(rows), -1), known)
    ]
    ties = []
    whiten = np.linalg.inv(np.linalg.cholesky(moments[1]))  # SciPy's own BLAS threads would fight NumPy's
    directions = np.linalg.eigh(whiten @ moments[0] @ whiten.T)[1].T[[0, -1]] @ whiten
    for weights in directions.astype(np.float32):
        squares = [np.square(np.tensordot(weights, each, 1), dtype=float) for each in (second, fresh)]
        i, j = np.sort(rows[np.argsort(np.abs(weights))[-2:]])
        ties.append(
            Tie.of(
                (int(i), int(j)),
                "combination",
                [each / squares[1].mean() for each in squares],
                ess / 2,
                others / 2,
            )
        )
    return ties
