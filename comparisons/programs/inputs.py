"""What a program is given: the data, sizes and priors, by name."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from bentcoin.formats import program_data
from bentcoin.formats.programs.write import is_plain_name
from bentcoin.models import Counts, Model
from bentcoin.models.protocol import PyMCModel, Topics


def program_inputs(model: Any, data: Counts | Mapping[str, Any] | None) -> dict[str, Any]:
    """The numbers and arrays that a program reads.

    For a PyMC model, `data` maps observed variables' names to arrays. Any that it lacks are the model's own.

    Examples
    --------
    >>> from bentcoin.models import LDA
    >>> list(program_inputs(LDA(2), Counts([[2, 0], [0, 1]])))
    ['M', 'V', 'N', 'doc', 'w', 'counts', 'K', 'alpha', 'beta']
    """
    if isinstance(data, Counts):
        ahead = {"horizon": model.horizon} if hasattr(model, "horizon") else {}
        return program_data(data) | priors_of(model, data) | ahead
    return _of_pymc(model, data or {})


def priors_of(model: Model, data: Counts) -> dict[str, Any]:
    """The priors as a Stan or JAGS program declares them: `K`, and a vector for each Dirichlet."""
    sizes = {"alpha": model.topics, "beta": data.shape[1]} if isinstance(model, Topics) else {}
    if any(v.kind == "simplex" for v in model.variables(data).values()) and not sizes:
        sizes = {"alpha": data.shape[1]}
    found: dict[str, Any] = {}
    for name, value in vars(model).items():
        if dataclasses.is_dataclass(value):
            found |= {f"{name}_{part}": number for part, number in vars(value).items()}
        else:
            found["K" if name == "topics" else name] = np.full(sizes[name], value) if name in sizes else value
    return found


def _of_pymc(model: PyMCModel, data: Mapping[str, Any]) -> dict[str, Any]:
    import pymc as pm

    named = {**model.dim_lengths, **{each.name: each for each in model.data_vars}}
    found = {name: _value(each) for name, each in named.items() if is_plain_name(name)}
    for variable in model.observed_RVs:
        held = model.rvs_to_values[variable]
        values = np.asarray(data[variable.name]) if variable.name in data else _value(held)
        found[variable.name] = values + 1 if isinstance(variable.owner.op, pm.Categorical) else values
        while held.owner and len(held.owner.inputs) == 1:  # a cast to the variable's type
            held = held.owner.inputs[0]
        if held in model.data_vars and found.get(held.name, np.empty(0)).shape == values.shape:
            found[held.name] = found[variable.name]  # or it would hold other data than the variable
    return {name: _whole_as_integers(values) for name, values in found.items()}


def _value(tensor: Any) -> np.ndarray:
    """`eval` compiles, so it is the last resort."""
    if hasattr(tensor, "get_value"):
        return np.asarray(tensor.get_value())
    return np.asarray(tensor.data if hasattr(tensor, "data") else tensor.eval(mode="FAST_COMPILE"))


def _whole_as_integers(values: np.ndarray) -> np.ndarray:
    """Stan reads an integer as a real, but not the other way round. Its integers have 32 bits."""
    is_whole = values.dtype.kind == "f" and ((values == np.floor(values)) & (np.abs(values) < 2**31)).all()
    return values.astype(np.int64) if is_whole else values
