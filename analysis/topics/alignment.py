"""Pairing topics across states and chains. It serves display only: no diagnostic depends on it."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def pair(score: np.ndarray, kinds: np.ndarray | None = None) -> np.ndarray:
    """For each row's topic, its partner among the columns', one to one, with the highest total score.

    Topics of different `kinds`, such as different values of alpha, are never paired.
    """
    if kinds is not None:
        score = np.where(kinds[:, None] == kinds, score, -np.inf)
    return linear_sum_assignment(score, maximize=True)[1]


def undo_switching(z: np.ndarray, topics: int, kinds: np.ndarray | None) -> None:
    """Relabel each of one chain's states in place, to agree with its last state on the most items.

    This is the relabelling of Papastamoulis and Iliopoulos (2010).
    """
    pivot, unchanged = z[-1].astype(np.int32), np.arange(topics)
    for state in z[:-1]:
        cells = state.astype(np.int32) * topics + pivot
        overlap = np.bincount(cells, minlength=topics**2).reshape(topics, -1)
        if (overlap.diagonal() < overlap.max(axis=1)).any():
            labels = pair(overlap, kinds)
            if (labels != unchanged).any():
                state[:] = labels.astype(z.dtype)[state]


def similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For two tables of topic × word counts, each pair of rows' Bhattacharyya coefficient, Σ √(p q).

    It is 1 for equal word frequencies, and 0 for no word in common or an empty topic.
    """

    def roots(table: np.ndarray) -> np.ndarray:
        return np.sqrt(table / np.maximum(table.sum(axis=1, keepdims=True), 1e-30), dtype=np.float32)

    return np.minimum(roots(first) @ roots(second).T, 1.0)
