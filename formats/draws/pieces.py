"""Draws from any source: whole, or a piece at a time so that memory does not grow with their number."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, count
from typing import Any

import numpy as np

from bentcoin.formats.draws import states
from bentcoin.formats.draws.read import NETCDF, as_paths, distinct_files, read_draws
from bentcoin.formats.draws.states import TopicState
from bentcoin.formats.draws.stored import StoredDraws
from bentcoin.formats.source import suffix_of
from bentcoin.formats.storage.netcdf import open_draws
from bentcoin.models import InputError

PIECE_NUMBERS = 2_000_000

type Piece = tuple[int, StoredDraws | TopicState]
"""A chain's index, and its next draws."""


def _is_paths(draws: Any) -> bool:
    many = isinstance(draws, list | tuple)
    return all(isinstance(each, str | os.PathLike) for each in (draws if many else [draws]))


def _is_tree(draws: Any) -> bool:
    return hasattr(draws, "data_vars")


def as_stored(draws: Any) -> StoredDraws | None:
    """All the draws at once, or None if they are single states."""
    if _is_paths(draws):
        is_states = any(map(states.is_mallet_state, distinct_files(as_paths(draws))))
        return None if is_states else read_draws(draws)
    if isinstance(draws, StoredDraws):
        return draws
    return None if is_states_in_memory(draws) else StoredDraws.from_datatree(draws)


def is_states_in_memory(draws: Any) -> bool:
    """Whether this is a tomotopy model, or a list or a generator of states."""
    return states.is_tomotopy(draws) or (isinstance(draws, list | tuple | Iterator) and not _is_paths(draws))


def in_pieces(draws: Any) -> Iterator[Piece]:
    """Chain after chain. Only text files of draws are read whole."""
    if is_states_in_memory(draws):
        yield from ((0, _one_state(each)) for each in ([draws] if states.is_tomotopy(draws) else draws))
        return
    files = distinct_files(as_paths(draws)) if _is_paths(draws) else []
    if any(found := list(map(states.is_mallet_state, files))):
        if not all(found):
            raise InputError(f"{files[found.index(False)]} is not a MALLET state, as the other files are.")
        for index, paths in enumerate(states.mallet_chains(files)):
            yield from ((index, states.read_mallet_state(path)) for path in paths)
    elif files and all(suffix_of(file) in NETCDF for file in files):
        numbers = count()
        for file in files:
            with open_draws(file) as tree:
                yield from _of_tree(tree, numbers)
    elif _is_tree(draws):
        yield from _of_tree(draws, count())
    else:
        whole = as_stored(draws)
        assert whole is not None
        for index in range(len(next(iter(whole.variables.values())))):
            for part in _parts({name: values.shape for name, values in whole.variables.items()}):
                yield (
                    index,
                    replace(
                        whole, variables={n: v[index : index + 1, part] for n, v in whole.variables.items()}
                    ),
                )


def _parts(shapes: Mapping[str, tuple[int, ...]]) -> list[slice]:
    """Runs of draws, for arrays of chains × draws × ..."""
    length = max(1, PIECE_NUMBERS // max(1, sum(math.prod(shape[2:]) for shape in shapes.values())))
    return [slice(start, start + length) for start in range(0, next(iter(shapes.values()))[1], length)]


def _of_tree(tree: Any, numbers: Iterator[int]) -> Iterator[Piece]:
    groups = getattr(tree, "children", {})
    posterior = groups.get("posterior", tree)
    posterior = posterior.to_dataset() if hasattr(posterior, "to_dataset") else posterior
    chains, draws = posterior.sizes.get("chain", 1), posterior.sizes.get("draw", 0)
    if not chains * draws:
        StoredDraws.from_datatree(posterior)  # which says what is missing
    parts = _parts(
        {"all": (chains, draws, sum(v.size for v in posterior.data_vars.values()) // (chains * draws))}
    )
    for index, number in zip(range(chains), numbers, strict=False):
        for part in parts:
            piece = posterior.isel(chain=slice(index, index + 1), draw=part, missing_dims="ignore")
            yield number, StoredDraws.from_datatree(piece)


def _one_state(state: Any) -> StoredDraws | TopicState:
    if states.is_tomotopy(state):
        return states.tomotopy_state(state)
    if not isinstance(state, Mapping):
        raise InputError(
            f"A state is a dict of arrays by name, or a tomotopy model, not {type(state).__name__}."
        )
    return StoredDraws({str(name): np.asarray(values)[None, None] for name, values in state.items()})


def peek(pieces: Iterable[Piece], most: int) -> tuple[list[Piece], Iterator[Piece]]:
    """The first few pieces, and all of them."""
    rest = iter(pieces)
    first = [piece for _, piece in zip(range(most), rest, strict=False)]
    if not first:
        raise InputError("No draws were given.")
    return first, chain(first, rest)
