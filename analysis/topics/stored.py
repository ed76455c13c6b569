"""The groups of a topic fit's `draws.nc`, and the estimates that are read back from them.

Topics are numbered from 1 everywhere: in the `topic` coordinate and in the values of `z`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy import sparse

from bentcoin.analysis.perplexity import FittedTopics
from bentcoin.analysis.topics.marginals import Marginals
from bentcoin.models import Counts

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


def unpack(group: Any, chains: Sequence[int], states: slice = slice(None)) -> list[sparse.csr_array]:
    """The packed tables of some chains and states, in one list."""
    cells, columns, counts = (group[name].values for name in ("cells", "column", "count"))
    ends = np.cumsum(cells.sum(axis=2)).reshape(cells.shape[:2])
    tables = []
    for chain in chains:
        for row_cells, end in zip(cells[chain, states], ends[chain, states], strict=True):
            starts = np.append(0, np.cumsum(row_cells))
            part = slice(end - starts[-1], end)
            arrays = counts[part].astype(np.int32), columns[part].astype(np.int32), starts.astype(np.int32)
            tables.append(sparse.csr_array(arrays, shape=(row_cells.size, int(group.attrs["columns"]))))
    return tables


def _prior(tree: Any, name: str, chains: Sequence[int], states: slice = slice(None)) -> np.ndarray:
    """Alpha or beta in each of the states that `unpack` lists, as states × components."""
    known, draws = tree["constant_data"], tree["topic_word_counts"]["draw"].values[states]
    size = known.sizes["topic" if name == "alpha" else "word"]
    values = (
        known[name].values
        if name in known
        else tree["posterior"][name].values[chains][:, draws].reshape(-1, 1)
    )
    return np.broadcast_to(values, (len(chains) * draws.size, size))


@dataclass(frozen=True)
class Estimates:
    """Topics × words and documents × topics, with what new documents need beside them."""

    phi: Marginals
    theta: Marginals  # where each document has one topic, the probability of each
    alpha: np.ndarray
    weights: np.ndarray

    @classmethod
    def read(cls, tree: Any, chains: Sequence[int]) -> Self:
        """EM's estimate, or the average over the stored states of these aligned chains."""
        if "optimum" in tree.children:
            phi, theta, weights = (tree["optimum"][name].values for name in ("phi", "proportion", "weight"))
            return cls(Marginals(phi), Marginals(theta), weights, weights)
        alpha, beta = (_prior(tree, name, chains) for name in ("alpha", "beta"))
        by_topic = unpack(tree["topic_document_counts"], chains)
        groups = Marginals.of_dirichlets([table.T.tocsr() for table in by_topic], alpha)
        return cls(
            Marginals.of_dirichlets(unpack(tree["topic_word_counts"], chains), beta),
            Marginals(tree["membership"]["probability"].values) if "membership" in tree.children else groups,
            alpha.mean(axis=0),
            groups.mean.mean(axis=0),
        )

    @property
    def fitted(self) -> FittedTopics:
        """The means, for new documents."""
        return FittedTopics(self.phi.mean, self.alpha, self.weights)


def last_topics(tree: Any) -> list[FittedTopics]:
    """What held-out scores rest on: each chain's posterior means given its last state, or EM's estimate."""
    if "optimum" in tree.children:
        return [Estimates.read(tree, []).fitted]
    fitted, last = [], slice(-1, None)
    for chain in range(tree["posterior"].sizes["chain"]):
        alpha, beta = (_prior(tree, name, [chain], last)[0] for name in ("alpha", "beta"))
        phi = unpack(tree["topic_word_counts"], [chain], last)[0].toarray() + beta
        phi /= phi.sum(axis=1, keepdims=True)
        weights = unpack(tree["topic_document_counts"], [chain], last)[0].sum(axis=1) + alpha
        fitted.append(FittedTopics(phi, alpha, weights / weights.sum()))
    return fitted
