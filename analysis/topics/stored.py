"""The groups of a topic fit's `draws.nc`, and the estimates that are read back from them.

Topics are numbered from 1 everywhere: in the `topic` coordinate and in the values of `z`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from bentcoin.analysis.topics.estimates import CountedState, Estimates
from bentcoin.models import Counts

TABLE_GROUPS = "topic_document_counts", "topic_word_counts"

type Tables = Sequence[Sequence[sparse.csr_array]]
"""For each chain and state, a table with one row per topic."""


def names(data: Counts, topics: int) -> dict[str, np.ndarray]:
    """The coordinates of words, documents and topics."""
    return {
        "word": np.array(data.vocabulary, object),
        "document": np.array(data.documents, object),
        "topic": np.arange(1, topics + 1),
    }


def constants(data: Counts, topics: int, **more: Any) -> xr.Dataset:
    """The group `constant_data`: all names, each document's length, and `more` variables."""
    attrs = {"has_vocabulary": int(data.has_vocabulary)}
    return xr.Dataset({"length": ("document", data.lengths), **more}, names(data, topics), attrs)


def pack(tables: Tables, draws: np.ndarray) -> xr.Dataset:
    """Sparse tables as one group: each row's number of `cells`, and every cell's `column` and `count`."""
    flat = [table for chain in tables for table in chain]
    cells = np.array([[np.diff(table.indptr) for table in chain] for chain in tables], np.int32)

    def joined(parts: list[np.ndarray]) -> tuple[str, np.ndarray]:
        kind = np.min_scalar_type(max(part.max(initial=0) for part in parts))
        return "cell", np.concatenate(parts, dtype=kind, casting="unsafe")

    return xr.Dataset(
        {
            "cells": (("chain", "draw", "topic"), cells),
            "column": joined([table.indices for table in flat]),
            "count": joined([table.data for table in flat]),
        },
        {"chain": np.arange(len(tables)), "draw": draws, "topic": np.arange(1, cells.shape[2] + 1)},
        {"columns": flat[0].shape[1]},
    )


def unpack(group: Any, chain: int) -> list[sparse.csr_array]:
    """One chain's packed tables."""
    cells, columns, counts = (group[name].values for name in ("cells", "column", "count"))
    ends, tables = np.cumsum(cells.sum(axis=2)).reshape(cells.shape[:2]), []
    for row_cells, end in zip(cells[chain], ends[chain], strict=True):
        starts = np.append(0, np.cumsum(row_cells))
        part = slice(end - starts[-1], end)
        arrays = counts[part].astype(np.int32), columns[part].astype(np.int32), starts.astype(np.int32)
        tables.append(sparse.csr_array(arrays, shape=(row_cells.size, int(group.attrs["columns"]))))
    return tables


def read_estimates(tree: Any, shown: Sequence[int]) -> Estimates:
    """EM's estimate, or the average over the stored states of the aligned chains that are `shown`."""
    if "optimum" in tree.children:
        return Estimates.of_point(*(tree["optimum"][name].values for name in ("phi", "proportion", "weight")))
    known, draws = tree["constant_data"], tree["topic_word_counts"]["draw"].values

    def prior(name: str, dim: str, chain: int, draw: int) -> np.ndarray:
        values = known[name].values if name in known else tree["posterior"][name].values[chain, draw]
        return np.broadcast_to(values, known.sizes[dim])

    def states(chain: int) -> list[CountedState]:
        tables = (unpack(tree[name], chain) for name in TABLE_GROUPS)
        return [
            CountedState(
                groups, words, prior("alpha", "topic", chain, draw), prior("beta", "word", chain, draw)
            )
            for draw, groups, words in zip(draws, *tables, strict=True)
        ]

    membership = tree["membership"]["probability"].values if "membership" in tree.children else None
    return Estimates.of_states(list(map(states, range(tree["posterior"].sizes["chain"]))), shown, membership)
