"""A PyMC model's variables, and their places in one row of numbers."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.graph.traversal import ancestors
from pytensor.tensor.shape import Shape, Shape_i

from bentcoin.models.protocol import Draws, PyMCModel, Variable

PLAIN_PYTHON = pytensor.compile.Mode("py", "fast_compile")  # nothing to compile, for what is seldom called


class RowLayout:
    """Arrays of these shapes, laid end to end."""

    def __init__(self, shapes: Mapping[str, Iterable[int]]) -> None:
        self.shapes = {name: tuple(map(int, shape)) for name, shape in shapes.items()}
        self.places: dict[str, slice] = {}
        self.size = 0
        for name, shape in self.shapes.items():
            self.places[name] = slice(self.size, self.size + math.prod(shape))
            self.size += math.prod(shape)

    def row(self, arrays: Mapping[str, Any]) -> np.ndarray:
        """One value of each."""
        return self.rows({name: np.asarray(values)[None] for name, values in arrays.items()}, 1)[0]

    def rows(self, draws: Draws, length: int) -> np.ndarray:
        """Draws × places, with zeros for what the draws lack."""
        rows = np.zeros((length, self.size))
        for name in self.places.keys() & draws.keys():
            rows[:, self.places[name]] = draws[name].reshape(length, -1)
        return rows

    def split(self, rows: Any) -> dict[str, Any]:
        """The inverse, for a row, rows, or a symbolic vector."""
        leading = () if rows.ndim == 1 else (len(rows),)
        return {n: rows[..., at].reshape((*leading, *self.shapes[n])) for n, at in self.places.items()}


def value_ancestors(outputs: Iterable[Any]) -> set[Any]:
    """All that these depend on, other than for its shape."""
    outputs = list(outputs)
    shapes = [v for v in ancestors(outputs) if v.owner and isinstance(v.owner.op, Shape | Shape_i)]
    return set(ancestors(outputs, shapes))


def support(model: PyMCModel, rv: Any) -> tuple[Any, Any]:
    """The least and the greatest value of a discrete variable, each NaN where it cannot be told."""
    op, unknown = rv.owner.op, (np.nan, np.nan)
    if isinstance(op, pm.Poisson | pm.NegativeBinomial | pm.Geometric):
        return 0, np.inf
    if isinstance(op, pm.Bernoulli):
        return 0, 1
    if isinstance(op, pm.Categorical):
        ends = [0, op.dist_params(rv.owner)[0].shape[-1] - 1]
    elif isinstance(op, pm.DiscreteUniform):
        ends = op.dist_params(rv.owner)
    elif isinstance(op, pm.Binomial | pm.BetaBinomial):
        ends = [0, op.dist_params(rv.owner)[0]]
    else:
        return unknown
    tensors = [pytensor.tensor.as_tensor(end) for end in ends]
    if value_ancestors(tensors) & set(model.basic_RVs):
        return unknown
    return tuple(pytensor.function([], tensors, mode=PLAIN_PYTHON)())


def has_point_mass(model: PyMCModel, rv: Any) -> bool:
    """Whether a continuous variable is censored, has a hurdle, or mixes in a constant."""
    parts = ancestors([rv], [other for other in model.basic_RVs if other is not rv])
    kinds = [type(v.owner.op).__name__ for v in parts if v.owner and (v is rv or v not in model.basic_RVs)]
    return rv.dtype.startswith("float") and any(
        re.search("Censored|Hurdle|DiracDelta", kind) for kind in kinds
    )


def variable_of(model: PyMCModel, rv: Any, shape: tuple[int, ...]) -> Variable:
    """Its axes have the model's names, or else those that ArviZ would give them."""
    named = model.named_vars_to_dims.get(rv.name) or [None] * len(shape)
    dims = tuple(dim or f"{rv.name}_dim_{axis}" for axis, dim in enumerate(named))
    if isinstance(rv.owner.op, pm.Categorical):
        return Variable(dims, shape, "label", int(support(model, rv)[1]) + 1)
    if isinstance(rv.owner.op, pm.Bernoulli):
        return Variable(dims, shape, "binary")
    if isinstance(rv.owner.op, pm.Dirichlet):
        return Variable(dims, shape, "simplex")
    return Variable(dims, shape, "real" if rv.dtype.startswith("float") else "integer")
