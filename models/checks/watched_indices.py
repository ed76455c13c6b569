"""Choosing a few parts of the data to watch, before any sampling and without randomness."""

import numpy as np


def spread(size: int, most: int) -> list[int]:
    """Up to `most` evenly spaced indices below `size`, both ends included."""
    return sorted({round(place) for place in np.linspace(0, size - 1, min(size, most))})


def frequent_and_rare(totals: np.ndarray, most: int) -> list[int]:
    """Up to `most` indices: half are the largest totals, and the others reach down to the smallest."""
    ranked = np.argsort(-totals, kind="stable")
    head, tail = ranked[: most // 2], ranked[most // 2 :]
    return sorted(map(int, [*head, *tail[spread(tail.size, most - head.size)]]))


def covering_pairs(size: int) -> np.ndarray:
    """Rows of two indices below `size`: all pairs of a few, or else each with its neighbour and a far one."""
    if size <= 7:
        return np.transpose(np.triu_indices(size, 1))
    first = np.arange(size)
    return np.column_stack(
        [np.r_[first[:-1], first[: size // 2]], np.r_[first[1:], first[: size // 2] + (size + 1) // 2]]
    )


def pairs(size: int, most: int) -> list[tuple[int, int]]:
    """Up to `most` pairs of indices below `size`, from neighbours to far apart. Both ends take part."""
    if size * (size - 1) // 2 <= most:
        return [(i, j) for i in range(size) for j in range(i + 1, size)]
    gaps = (1, 2, size // 2, 1, size // 3 + 1)
    firsts = spread(size, most)
    found = ((i, (i + gaps[turn % len(gaps)]) % size) for turn, i in enumerate(firsts))
    return sorted({(min(pair), max(pair)) for pair in found})
