"""Checking that foreign draws fit a model's variables, and numbering their labels from 0."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bentcoin.models import Draws, InputError, Model, Variable
from bentcoin.models.protocol import Data, Derives
from bentcoin.samplers.functions.digits import digits_of

SUM_SLACK = 2e-3  # beyond rounding: a smaller excess is left for the verdict, and a larger one is refused


def is_simplex(values: np.ndarray, axis: int = -1) -> bool:
    """Whether the values sum to one along an axis. NaN is left for the verdict to report."""
    return _normalised(np.moveaxis(values, axis, -1)) is not None


def _normalised(values: np.ndarray) -> np.ndarray | None:
    """Values whose sums are off by rounding alone are put right, since a likelihood would magnify that."""
    sums = np.einsum("...k->...", values, dtype=float)
    excess = float(np.fmax.reduce(np.abs(sums - 1), axis=None, initial=0))
    if excess < 1e-13:
        return values
    rounding = min(digits.sum_error(values.shape[-1]), 0.2) if (digits := digits_of(values)) else 0.0
    if excess <= rounding:
        return values / sums[..., None]
    return values if excess <= SUM_SLACK else None


def first_label(draws: Mapping[str, Any], variables: Mapping[str, Variable]) -> int | None:
    """Whether labels run from 0 or from 1, or None if neither end of the range occurs."""
    for name, variable in variables.items():
        if variable.kind == "label" and (labels := np.asarray(draws.get(name, ()))).size:
            if labels.dtype.kind not in "iuf" or labels.min() <= 0:
                return 0
            return 1 if labels.max() >= variable.values else None
    return 0


def conform(
    draws: Mapping[str, Any], model: Model, data: Data, leading: tuple[int, ...], first: int | None
) -> Draws:
    """The model's variables among `draws`, checked, with labels from 0, and those that follow from them."""
    variables = model.variables(data)
    known = {name: np.asarray(values) for name, values in draws.items() if name in variables}
    if not known:
        held = ", ".join(map(str, list(draws)[:12])) or "nothing"
        raise InputError(f"Found none of the model's variables ({', '.join(variables)}), only: {held}.")
    first = first_label(known, variables) or 0 if first is None else first
    arrays = {name: _conform(name, values, variables[name], leading, first) for name, values in known.items()}
    return {**arrays, **model.derive(arrays)} if isinstance(model, Derives) else arrays


def _conform(
    name: str, values: np.ndarray, variable: Variable, leading: tuple[int, ...], first: int
) -> np.ndarray:
    shape = (*leading, *variable.shape)
    if values.shape != shape:
        if tuple(n for n in values.shape if n != 1) != tuple(n for n in shape if n != 1):
            axes = ", ".join([*("chain", "draw")[2 - len(leading) :], *variable.dims])
            raise InputError(f"{name} has shape {values.shape}, but should have {shape}: ({axes}).")
        values = values.reshape(shape)
    if values.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {values.dtype} values, not numbers.")
    if variable.discrete:
        origin, unbounded = first * (variable.kind == "label"), variable.kind in ("count", "integer")
        low = -(2**53) if variable.kind == "integer" else origin
        high = 2**53 if unbounded else low + variable.values - 1
        fractional = values.dtype.kind == "f" and (values != np.floor(values)).any()
        if values.size and (fractional or values.min() < low or values.max() > high):
            raise InputError(
                f"{name} must hold whole numbers from {low} to {high}, but runs from {values.min():g} to "
                f"{values.max():g}."
            )
        return values.astype(np.int64 if unbounded else np.int16) - origin
    values = values.astype(np.float64, copy=False)
    if variable.kind != "real" and ((values < 0) | (values > 1 + SUM_SLACK)).any():
        raise InputError(
            f"{name} must lie between 0 and 1, but runs from {values.min():g} to {values.max():g}."
        )
    normalised = _normalised(values) if variable.kind == "simplex" else values
    if normalised is None:
        raise InputError(f"{name} must sum to one over its {variable.dims[-1]} axis, but does not.")
    return normalised
