"""`StoredDraws`: another program's draws as arrays, and how flat columns and separate files become them."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any, Self

import numpy as np

from bentcoin.formats.source import shown, some
from bentcoin.models import InputError

_ELEMENT = re.compile(r"([^\[]+?)\s*\[(.+)\]|(.+?)((?:\.[0-9]++)++)\.?")
_MOST_AXES = 30
_INDEX = re.compile("0|[1-9][0-9]{0,9}")


@dataclass(frozen=True, eq=False)
class StoredDraws:
    """Draws as a file holds them, without warm-up. Values are never changed: labels may run from 0 or 1.

    Attributes
    ----------
    variables
        Arrays of shape (chain, draw, ...), with the further axes in the file's index order.
    dims
        The names of those further axes, for the variables whose file names or labels them.
    coords
        The labels along such an axis, where the file has more than positions from 0.
    divergences
        How many of the draws the sampler flagged as divergent.
    notes
        What was dropped or assumed.
    in_order
        Whether the file says which chain each draw is from. If not, they may be shuffled or interleaved.
    """

    variables: dict[str, np.ndarray]
    dims: dict[str, tuple[str, ...]] = field(default_factory=dict)
    coords: dict[str, list[str]] = field(default_factory=dict)
    divergences: int = 0
    notes: tuple[str, ...] = ()
    in_order: bool = True

    @classmethod
    def from_datatree(cls, tree: Any) -> Self:
        """The `posterior` group of an ArviZ DataTree, or a Dataset of draws."""
        groups = getattr(tree, "children", {})
        posterior = groups.get("posterior", tree)
        coords: dict[str, list[str]] = {}
        variables, dims, others = {}, {}, []
        for name, array in getattr(posterior, "data_vars", {}).items():
            if "draw" not in array.dims or array.dtype.kind not in "biuf":
                others.append(str(name))
                continue
            array = array if "chain" in array.dims else array.expand_dims("chain")
            array = array.transpose("chain", "draw", ...)
            variables[str(name)], axes = array.to_numpy(), tuple(map(str, array.dims[2:]))
            labels = {
                axis: array[axis].to_numpy().astype(str).tolist()
                for axis in axes
                if not np.array_equal(array[axis], np.arange(array.sizes[axis]))
            }
            if labels or not all(re.search(r"(^|_)dim_?\d+$", axis) for axis in axes):  # xarray's stand-ins
                dims[str(name)], coords = axes, coords | labels
        if not variables or 0 in (shape := next(iter(variables.values())).shape[:2]):
            raise InputError(
                "Found no draws: expected a `posterior` group with dimensions `chain` and `draw`, or a "
                "list of dicts of arrays."
            )
        if len({array.shape[:2] for array in variables.values()}) > 1:
            raise InputError("Some variables have a `chain` dimension and others have none.")
        ended = np.all([np.isnan(v[:, -1]).reshape(shape[0], -1).all(1) for v in variables.values()], 0)
        if ended.any() and not ended.all():
            raise InputError(
                f"The chains have unequal lengths: chain {ended.argmax()} ends in NaN. "
                "Cut them to one length."
            )
        statistics = groups.get("sample_stats", {})
        divergences = int(statistics["diverging"].sum()) if "diverging" in statistics else 0
        notes = (f"Left out {some(others)}, which are not numeric draws.",) if others else ()
        return cls(variables, dims, coords, divergences, notes, "chain" in posterior.dims)


def element_name(name: str, index: Sequence[object]) -> str:
    """An array's element as Stan and JAGS spell it: `theta[1,2]`."""
    return f"{name}[{','.join(map(str, index))}]" if index else name


def from_columns(
    origin: str, names: Sequence[str], values: np.ndarray, divergences: int = 0, notes: Sequence[str] = ()
) -> StoredDraws:
    """Gather `values` (chain, draw, column) into arrays, going by each column's name and never its place."""
    if not values.size:
        raise InputError(f"{origin} holds no draws.")
    elements: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for column, text in enumerate(names):
        name, index = _split_name(text)
        if elements[name].setdefault(index, column) != column:
            raise InputError(f"{origin} lists {shown(text)} twice.")
    coords: dict[str, list[str]] = {}
    variables, dims = {}, {}
    for name, columns in elements.items():
        if len(set(map(len, columns))) > 1:
            raise InputError(f"{origin}: the elements of {shown(name)} differ in their number of indices.")
        if len(next(iter(columns))) > _MOST_AXES:
            raise InputError(f"{origin}: {shown(name)} has more than {_MOST_AXES} indices, the limit.")
        axes = [list(dict.fromkeys(labels)) for labels in zip(*columns, strict=True)]
        labelled = [not all(map(_INDEX.fullmatch, labels)) for labels in axes]
        axes = [axis if is_text else _positions(axis) for axis, is_text in zip(axes, labelled, strict=True)]
        if math.prod(map(len, axes)) != len(columns):
            missing = next(index for index in product(*axes) if index not in columns)
            raise InputError(
                f"{origin} has no {element_name(name, missing)}. Save every element of the array."
            )
        order = np.array([columns[index] for index in product(*axes)]).reshape(list(map(len, axes)))
        variables[name] = np.take(values, order, axis=2)
        if any(labelled):
            dims[name] = tuple(f"{name}_dim_{axis}" for axis in range(len(axes)))
            coords |= {dims[name][axis]: axes[axis] for axis in range(len(axes)) if labelled[axis]}
    return StoredDraws(variables, dims, coords, divergences, tuple(notes))


def _split_name(text: str) -> tuple[str, tuple[str, ...]]:
    if len(text) > 1000 or not (match := _ELEMENT.fullmatch(text)):
        return text, ()
    if match[1]:
        return match[1], tuple(label.strip() for label in match[2].replace("][", ",").split(","))
    return match[3], tuple(match[4][1:].split("."))


def _positions(labels: list[str]) -> list[str]:
    """The indices from 0 or 1 that these should be: with one more if there is a gap, so that it is found."""
    first = int("0" not in labels)
    has_gap = max(map(int, labels)) != first + len(labels) - 1
    return list(map(str, range(first, first + len(labels) + has_gap)))


def check_lengths(lengths: Mapping[str, int]) -> None:
    """Refuse chains of unequal length, naming the shortest and the longest."""
    shortest, longest = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
    if lengths[shortest] != lengths[longest]:
        raise InputError(
            f"The chains have unequal lengths: {shortest} has {lengths[shortest]:,} draws and {longest} has "
            f"{lengths[longest]:,}. Cut them to one length, or leave one out."
        )


def join_chains(parts: Mapping[str, StoredDraws]) -> StoredDraws:
    """The chains of several files, keyed by file name, as one run."""
    (first_name, first), *rest = parts.items()
    if not rest:
        return first
    shapes = {name: array.shape[2:] for name, array in first.variables.items()}
    for file, part in rest:
        own = {name: array.shape[2:] for name, array in part.variables.items()}
        if differing := sorted({name for name, _ in shapes.items() ^ own.items()}):
            raise InputError(
                f"{first_name} and {file} are not chains of one run: they differ in {some(differing)}."
            )
        if (part.dims, part.coords) != (first.dims, first.coords):
            raise InputError(f"{first_name} and {file} label their axes differently.")
    check_lengths({file: next(iter(part.variables.values())).shape[1] for file, part in parts.items()})
    for (file, part), (other_file, other) in combinations(parts.items(), 2):
        same = all(np.array_equal(array, other.variables[name]) for name, array in part.variables.items())
        # Chains that never move may well be alike; that is for the diagnostics to report.
        if same and any((array != array[:, :1]).any() for array in part.variables.values()):
            raise InputError(
                f"{file} and {other_file} hold the very same draws. Give each chain once, with its own seed."
            )
    variables = {name: np.concatenate([part.variables[name] for part in parts.values()]) for name in shapes}
    notes = dict.fromkeys(note for part in parts.values() for note in part.notes)
    divergences = sum(part.divergences for part in parts.values())
    in_order = all(part.in_order for part in parts.values())
    return StoredDraws(variables, first.dims, first.coords, divergences, tuple(notes), in_order)
