"""Families that follow from a model's variables alone: each element, and its tie to the others."""

from collections.abc import Mapping
from itertools import product

import numpy as np

from bentcoin.models.checks.watched_indices import covering_pairs
from bentcoin.models.protocol import Data, Draws, Family, Variable, coordinates

FEW = 96  # members judged singly, where they repeat what other families see or are as many as the tokens


def element_names(variable: Variable, data: Data) -> list[str]:
    """Each element's index, by the data's own names. Topics and tokens are numbered from 1."""
    named = coordinates({"": variable}, data)
    axes = [
        [f"{dim} {n + 1}" for n in axis] if isinstance(axis := named[dim], range) else axis
        for dim in variable.dims
    ]
    return [", ".join(map(str, index)) for index in product(*axes)]


def elements(name: str, variable: Variable, data: Data) -> Family:
    """Every element of one variable."""
    title = f"{name}[{{}}]" if variable.shape else f"{name}{{}}"
    return Family(title, element_names(variable, data), (name,), lambda d: d[name].reshape(len(d[name]), -1))


def differences(name: str, variable: Variable, data: Data) -> Family:
    """Differences between elements, whose spreads show how the elements depend on each other."""
    names = element_names(variable, data)
    first, second = covering_pairs(len(names)).T

    def evaluate(draws: Draws) -> np.ndarray:
        flat = draws[name].reshape(len(draws[name]), -1)
        return np.subtract(flat[:, first], flat[:, second], dtype=float)

    members = [f"{name}[{names[i]}] − {name}[{names[j]}]" for i, j in zip(first, second, strict=True)]
    return Family("{}", members, (name,), evaluate, most=FEW)


def plain_families(variables: Mapping[str, Variable], data: Data) -> list[Family]:
    """Both kinds for each variable. There are none where labels might switch, and mislead."""
    if any(v.kind == "label" or "topic" in v.dims for v in variables.values()):
        return []
    return [
        make(name, variable, data) for name, variable in variables.items() for make in (elements, differences)
    ]
