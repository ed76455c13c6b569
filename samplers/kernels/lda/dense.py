"""Each word's counts as a full row over the topics: the fastest for up to a few hundred topics."""

from typing import NamedTuple

import numpy as np

from bentcoin.models import Counts
from bentcoin.samplers.kernels import vectors
from bentcoin.samplers.kernels.lda.search import FIRST, at, inlined, search
from bentcoin.samplers.kernels.lda.workspace import MOST_OPEN, SweepWorkspace
from bentcoin.samplers.kernels.vectors import LANES, aligned_zeros, load, padded, splat, store


class Rows(NamedTuple):
    """The words × topics table, flat, with each row padded to whole vectors."""

    word_topic: np.ndarray
    vectors: tuple[int, ...]  # one entry per vector of a row: a tuple's length is a constant to the compiler

    @classmethod
    def empty(cls, data: Counts, topics: int) -> "Rows":
        """A table whose integers are wide enough for the most frequent word."""
        dtype = np.uint16 if data.word_totals.max() < 2**16 else np.int32
        return cls(aligned_zeros(data.shape[1] * padded(topics), dtype), (0,) * (padded(topics) // LANES))


@inlined
def width(table: Rows) -> int:
    """The number of topics, padded."""
    return LANES * len(table.vectors)


@inlined
def rows(table: Rows) -> int:
    """How many documents are open at once."""
    return MOST_OPEN


@inlined
def prepare(table: Rows, z: np.ndarray, words: np.ndarray, fresh: bool) -> None:
    """Count the tokens, once: sweeps keep the table up to date."""
    if fresh:
        for token in range(z.size):
            table.word_topic[at(words[token] * width(table) + z[token])] += 1


@inlined
def foresee(table: Rows, word: int) -> None:
    """Fetch a row ahead of its use."""
    place = 0
    while place < width(table):
        vectors.prefetch(table.word_topic, word * width(table) + place)
        place += 2 * LANES


@inlined
def remove(table: Rows, token: int, word: int, topic: int) -> None:
    """Take a token out of its word's counts."""
    table.word_topic[at(word * width(table) + topic)] -= 1


@inlined
def opened(table: Rows, workspace: SweepWorkspace, row: int) -> None:
    """Nothing is derived from a document's counts."""


@inlined
def changed(table: Rows, workspace: SweepWorkspace, row: int, topic: int) -> None:
    """Nothing is derived from a document's counts."""


@inlined
def propose(
    table: Rows, workspace: SweepWorkspace, row: int, word: int, uniform: np.float32
) -> tuple[int, int]:
    """Draw k in proportion to (n_dk + alpha) (n_wk + beta) inverse[k], or -1 to ask for another try."""
    lanes, beta = splat(0), splat(workspace.beta[at(word)])
    for place in range(0, width(table), LANES):
        document = load(workspace.document_topic, row * width(table) + place) + load(workspace.alpha, place)
        counts = load(table.word_topic, word * width(table) + place)
        lanes += document * load(workspace.inverse, place) * (counts + beta)
        store(workspace.sums, FIRST + place, lanes)
    return search(
        workspace.sums, width(table), lanes, uniform * vectors.last_lane(vectors.running_sums(lanes))
    ), 0


@inlined
def add(table: Rows, token: int, word: int, topic: int, hint: int) -> None:
    """Put a token into its word's counts."""
    table.word_topic[at(word * width(table) + topic)] += 1
