"""The fast sweep: exact collapsed Gibbs, arranged so that one token need not wait for the one before.

A token's conditional is P(k) ∝ (n_dk + alpha_k) (n_wk + beta_w) / (n_k + Σ beta). Several documents are
open at once, and a batch takes the next token of each, no two of the same word. Those tokens interact
only through n_k. So each is *proposed* with a floor on n_k that holds throughout the batch, which lets the
processor overlap them, and then *accepted*, one after another, with probability
(floor_k + Σ beta) / (n_k + Σ beta) at the true, current n_k. That is rejection sampling, so the draw is
exact; nearly all proposals are accepted, and the others are simply drawn again.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from bentcoin.models import Counts
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels.lda import dense, sparse
from bentcoin.samplers.kernels.lda.search import at, inlined
from bentcoin.samplers.kernels.lda.workspace import (
    BITS,
    HINT,
    NEW,
    OLD,
    RECORD,
    ROW,
    TOKEN,
    WORD,
    SweepWorkspace,
)
from bentcoin.samplers.kernels.random import step


def _by_table(name: str) -> Any:
    """A function for kernels that is `dense`'s or `sparse`'s, whichever its first argument belongs to."""

    def chosen(table: Any, *arguments: Any) -> Any:
        raise TypeError("only kernels call this")

    @overload(chosen, jit_options={"forceinline": True})
    def _(table: Any, *arguments: Any) -> Any:
        function = getattr(dense if table.instance_class is dense.Rows else sparse, name)

        def call(table: Any, *arguments: Any) -> Any:
            return function(table, *arguments)

        return call

    return chosen


width, rows, prepare, foresee = map(_by_table, ("width", "rows", "prepare", "foresee"))
opened, changed = map(_by_table, ("opened", "changed"))
remove, propose, add = map(_by_table, ("remove", "propose", "add"))


@inlined
def _set_floor(table: Any, workspace: SweepWorkspace, topic: int) -> None:
    """Put the floor so far below the total that no batch can take the total under it."""
    total = workspace.floor[topic] + workspace.excess[topic]
    floor = max(total - rows(table) - workspace.slack, 0)
    inverse = 1 / (floor + workspace.beta_sum)
    workspace.floor[topic], workspace.excess[topic] = floor, total - floor
    workspace.inverse[topic], workspace.risk[topic] = inverse, min(inverse, 1.0) * 2**32 + 1
    for row in range(rows(table)):
        changed(table, workspace, row, topic)


@inlined
def _open(table: Any, workspace: SweepWorkspace, row: int, z: Array, start: int, end: int) -> None:
    """Open a document: count its topics into a row of the workspace."""
    workspace.cursor[row], workspace.end[row], first = start, end, row * width(table)
    for topic in range(width(table)):
        workspace.document_topic[at(first + topic)] = 0
    for token in range(start, end):
        workspace.document_topic[at(first + z[at(token)])] += 1
    opened(table, workspace, row)


@inlined
def _draw(table: Any, workspace: SweepWorkspace, record: int, bits: np.uint64) -> None:
    """Propose a topic with the high half of the random bits, and keep the low half to accept it by."""
    batch, uniform = workspace.batch, np.float32(np.int64(bits >> np.uint64(32))) * np.float32(2.0**-32)
    new, hint = propose(table, workspace, batch[at(record + ROW)], batch[at(record + WORD)], uniform)
    batch[at(record + NEW)], batch[at(record + HINT)], batch[at(record + BITS)] = new, hint, np.uint32(bits)


@inlined
def _rejects(workspace: SweepWorkspace, topic: int, bits: int) -> bool:
    """True with probability excess / (floor + excess + Σ beta). Whole numbers nearly always settle it."""
    if topic < 0:
        return True
    excess = workspace.excess[at(topic)]
    if bits >= excess * workspace.risk[at(topic)]:
        return False
    return bits * (workspace.floor[at(topic)] + excess + workspace.beta_sum) < excess * 2.0**32


@kernel(_nrt=False)
def _sweep(z: Array, starts: Array, words: Array, table: Any, workspace: SweepWorkspace, rng: Array) -> None:
    for topic in range(workspace.floor.size):
        _set_floor(table, workspace, topic)
    for word in range(workspace.stamp.size):
        workspace.stamp[word] = 0
    a, b, c, counter = rng[0], rng[1], rng[2], rng[3]
    batch, document, number, left = workspace.batch, 0, 0, z.size
    while left:
        # Take the next token of each open document out of its document's and its word's counts.
        number, size = (number + 1) & 0xFFFF, 0
        for row in range(rows(table)):
            token = workspace.cursor[row]
            if token == workspace.end[row]:
                if document < starts.size - 1:
                    _open(table, workspace, row, z, starts[document], starts[document + 1])
                    document += 1
                continue
            word, old = words[at(token)], z[at(token)]
            if workspace.stamp[at(word)] == number:
                continue
            workspace.stamp[at(word)], workspace.cursor[row] = number, token + 1
            batch[at(size + ROW)], batch[at(size + TOKEN)] = row, token
            batch[at(size + WORD)], batch[at(size + OLD)] = word, old
            size, left = size + RECORD, left - 1
            foresee(table, words[at(min(token + 1, z.size - 1))])
            remove(table, token, word, old)
            workspace.document_topic[at(row * width(table) + old)] -= 1
            changed(table, workspace, row, old)
            if at(workspace.excess[at(old)] - rows(table)) > at(2 * workspace.slack):
                _set_floor(table, workspace, old)

        # Propose. No token here depends on another.
        for record in range(0, size, RECORD):
            bits, a, b, c, counter = step(a, b, c, counter)
            _draw(table, workspace, record, bits)

        # Accept in turn, against the true totals.
        for record in range(0, size, RECORD):
            workspace.excess[at(batch[at(record + OLD)])] -= 1
            while _rejects(workspace, batch[at(record + NEW)], batch[at(record + BITS)]):
                bits, a, b, c, counter = step(a, b, c, counter)
                _draw(table, workspace, record, bits)
            row, token, new = batch[at(record + ROW)], batch[at(record + TOKEN)], batch[at(record + NEW)]
            add(table, token, batch[at(record + WORD)], new, batch[at(record + HINT)])
            z[at(token)] = new
            workspace.excess[at(new)] += 1
            workspace.document_topic[at(row * width(table) + new)] += 1
            changed(table, workspace, row, new)
    rng[0], rng[1], rng[2], rng[3] = a, b, c, counter


@kernel(_nrt=False)
def _run(
    z: Array,
    starts: Array,
    words: Array,
    table: Any,
    workspace: SweepWorkspace,
    rng: Array,
    trace: Array,
    thin: int,
) -> None:
    for token in range(z.size):
        workspace.excess[at(z[token])] += 1
    for draw in range(len(trace)):
        for repeat in range(thin):
            prepare(table, z, words, draw + repeat == 0)
            _sweep(z, starts, words, table, workspace, rng)
        for token in range(z.size):
            trace[draw, token] = z[token]


def sweep(
    layout: type[dense.Rows | sparse.Lists],
    data: Counts,
    z: Array,
    alpha: Array,
    beta: Array,
    rng: Array,
    trace: Array,
    thin: int,
) -> None:
    """Fill each row of `trace` with `z` after `thin` more sweeps."""
    table, workspace = layout.empty(data, alpha.size), SweepWorkspace.empty(alpha, beta, z.size)
    _run(z, data.token_starts, data.token_words, table, workspace, rng, trace, thin)
