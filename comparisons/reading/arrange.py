"""Putting stored draws into a model's names, axes and token order, and saying what was assumed."""

from collections.abc import Mapping

import numpy as np

from bentcoin.formats import StoredDraws
from bentcoin.models import Counts, InputError, Variable
from bentcoin.models.protocol import Data
from bentcoin.samplers.functions.conform import is_simplex


def arrange(
    stored: StoredDraws, variables: Mapping[str, Variable], data: Data, rename: Mapping[str, str]
) -> tuple[dict[str, np.ndarray], list[str], list[str]]:
    """The model's variables as chains × draws × their own axes, what was assumed, and what was left over."""
    sources = _sources(stored, variables, rename)
    arrays, assumptions = {}, [*stored.notes]
    for name, source in sources.items():
        values, variable = stored.variables[source], variables[name]
        labels = [stored.coords.get(dim) for dim in stored.dims.get(source, ())]
        if len(variable.shape) == 2 and _is_transposed(source, values, variable, stored.dims.get(source, ())):
            values, labels = values.swapaxes(2, 3), labels[::-1]
            assumptions.append(f"Read {source} as {' × '.join(variable.dims[::-1])}.")
        if variable.dims == ("token",) and isinstance(data, Counts):
            values = _in_token_order(source, values, data, assumptions)
        elif values.shape[2:] == variable.shape:
            for axis, (dim, given) in enumerate(zip(variable.dims, labels, strict=False)):
                values = _in_data_order(source, values, axis + 2, dim, given, data)
        arrays[name] = values
    return arrays, assumptions, [name for name in stored.variables if name not in sources.values()]


def _sources(
    stored: StoredDraws, variables: Mapping[str, Variable], rename: Mapping[str, str]
) -> dict[str, str]:
    """For each of the model's variables, its name in the file."""
    renamed = {}
    for theirs, ours in rename.items():
        if theirs not in stored.variables or ours not in variables:
            theirs, ours = ours, theirs
        if theirs not in stored.variables or ours not in variables:
            raise InputError(
                f"Cannot map {ours} to {theirs}: the draws hold {', '.join(list(stored.variables)[:12])}, "
                f"and the model has {', '.join(variables)}."
            )
        renamed[ours] = theirs
    sources = {n: n for n in variables if n in stored.variables and n not in renamed.values()} | renamed
    if not sources:
        raise InputError(
            f"The draws hold {', '.join(list(stored.variables)[:12])}, but the model has "
            f"{', '.join(variables)}. "
            "Rename with --map THEIRS=OURS."
        )
    return sources


def _is_transposed(source: str, values: np.ndarray, variable: Variable, dims: tuple[str, ...]) -> bool:
    """Go by the shape, then by the axes' names, then by which way the values sum to one."""
    if values.shape[2:] != variable.shape[::-1] or 1 in variable.shape:
        return False
    if variable.shape[0] != variable.shape[1]:
        return True
    if places := [variable.dims.index(dim) == axis for axis, dim in enumerate(dims) if dim in variable.dims]:
        return not places[0]
    rows, columns = is_simplex(values, 3), is_simplex(values, 2)
    varies = np.isfinite(values).all() and np.ptp(values, axis=1).any()
    if rows and columns and varies and not np.array_equal(values, values.swapaxes(2, 3)):
        raise InputError(
            f"Cannot tell the axis order of {source}: it is square, and sums to one both ways. "
            f"Save it as netCDF with the dimensions {' and '.join(variable.dims)}."
        )
    return columns and not rows


def _in_data_order(
    source: str, values: np.ndarray, axis: int, dim: str, given: list[str] | None, data: Data
) -> np.ndarray:
    """Where an axis carries the data's own names in another order, follow the names."""
    if given is None or dim not in data.axes or tuple(given) == (names := tuple(map(str, data.axes[dim]))):
        return values
    if sorted(given) == sorted(set(names)):
        return values.take([given.index(name) for name in names], axis)
    if (
        isinstance(data, Counts)
        and dim == "word"
        and data.has_vocabulary
        and set(given) & set(names)
        and not all(map(str.isdecimal, given))
    ):
        raise InputError(
            f"{source} is labelled with other words than the data's, such as "
            f"{(set(given) ^ set(names)).pop()!r}."
        )
    return values


def _in_token_order(source: str, values: np.ndarray, data: Counts, assumptions: list[str]) -> np.ndarray:
    if values.ndim == 4 and values.shape[2] == data.shape[0] and values.shape[3] >= data.lengths.max():
        values = values[:, :, np.arange(values.shape[3]) < data.lengths[:, None]]
        assumptions.append(f"Read {source} as documents × positions, row by row.")
    if values.shape[2:] != (data.tokens,):
        return values
    if (
        data.token_places is not None and not data.has_vocabulary
    ):  # a list of ids, as in Stan's or JAGS's data
        assumptions.append(f"Read {source} in the order in which the data list the tokens.")
        return values[..., data.token_places]
    assumptions.append(
        f"Assumed that {source} lists the tokens by document, then by word id. If it does not, give your "
        "program's own data file as the data."
    )
    return values
