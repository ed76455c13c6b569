"""A PyMC model's log density, compiled once for any state and any data of the same shape."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import CircularTransform
from pymc.util import UNSET
from pytensor.compile import SharedVariable
from pytensor.graph import graph_replace
from pytensor.graph.traversal import graph_inputs

from bentcoin.models.declared.layout import PLAIN_PYTHON, RowLayout, support
from bentcoin.models.jit import Array, by_address, kernel
from bentcoin.models.protocol import PyMCModel

MOST_DERIVED = 25  # elements of a Deterministic that is compared too


@kernel
def _evaluate(function: Any, states: Array, shift: Array, observed: Array, results: Array) -> None:
    for row in range(len(states)):
        result = function((states[row], shift, observed))[0]
        for column in range(result.size):
            results[row, column] = result[column]


class Density:
    """`function((state, shift, observed))` moves a state by `shift`, on PyMC's unconstrained scale.

    Its result holds, in this order: the moved state on that scale, in the layout `free`; the same as the
    model has it, in the layout `state`; the quantities of the layout `derived`; and the log density on the
    unconstrained scale. `low` and `high` are each free coordinate's least and greatest value.

    It takes `model` for its own, and changes it.
    """

    def __init__(self, model: PyMCModel, state: RowLayout, observed: RowLayout) -> None:
        for rv in model.free_RVs:  # moves must keep to a simplex, say, even where PyMC was told not to
            if model.rvs_to_transforms[rv] is None:
                model.create_value_var(rv, default_transform=UNSET, transform=UNSET)
            if isinstance(model.rvs_to_transforms[rv], CircularTransform):  # which is not one-to-one
                model.create_value_var(rv, default_transform=None, transform=UNSET)
        self.transforms = {rv.name: model.rvs_to_transforms[rv] for rv in model.free_RVs}
        shapes = model.eval_rv_shapes()
        self.state = state
        self.free = RowLayout({rv.name: shapes[model.rvs_to_values[rv].name] for rv in model.free_RVs})
        self.discrete = self.free.row({rv.name: np.full(shapes[rv.name], 1) for rv in _discrete(model)}) > 0
        self.low, self.high = np.full((2, self.free.size), [[-np.inf], [np.inf]])
        for rv in _discrete(model):
            for ends, end in zip((self.low, self.high), support(model, rv), strict=True):
                ends[self.free.places[rv.name]] = np.broadcast_to(end, shapes[rv.name]).ravel()

        inputs = [pt.tensor(dtype="float64", shape=(each.size,)) for each in (state, self.free, observed)]
        self.function = by_address(
            pm.compile(
                inputs, [self._graph(model, observed, *inputs)], mode="NUMBA", on_unused_input="ignore"
            ),
            tuple(np.zeros(1) for _ in inputs),
        )
        self.values = slice(self.free.size, self.free.size + state.size)
        self.width = self.values.stop + self.derived.size + 1

    def _graph(self, model: PyMCModel, observed: RowLayout, state: Any, shift: Any, data: Any) -> Any:
        given = _as_types(model, self.state.split(state) | observed.split(data))
        for rv in model.observed_RVs:
            model.rvs_to_values[rv] = given[rv]
        shifts, moved = self.free.split(shift), {}
        for rv in model.free_RVs:
            transform, value = self.transforms[rv.name], model.rvs_to_values[rv]
            free = rv if transform is None else transform.forward(rv, *rv.owner.inputs)
            shifted = (free + shifts[rv.name]).astype(value.dtype)
            moved[value] = value.type.filter_variable(graph_replace(shifted, given, strict=False))
        terms = [term.sum() for term in model.logp(sum=False)]
        derived = _derived(model, terms)
        self.derived = RowLayout({name: shape for name, (_, shape) in derived.items()})
        values = model.replace_rvs_by_values(model.free_RVs)
        parts = [*moved, *values, *(graph for graph, _ in derived.values()), pt.add(0.0, *terms)]
        result = pt.concatenate([part.ravel().astype("float64") for part in parts])
        result = graph_replace(result, moved, strict=False)
        held = [v for v in graph_inputs([result]) if isinstance(v, SharedVariable) and hasattr(v, "ndim")]
        return graph_replace(result, [(v, pt.constant(v.get_value())) for v in held], strict=False)

    def __call__(self, states: np.ndarray, observed: np.ndarray, shift: Any = 0.0) -> np.ndarray:
        """The result for each row of `states`. It is NaN for one whose discrete values are out of range."""
        valid = np.ones(len(states), bool)
        for name, at in self.free.places.items():
            if self.discrete[at].any():
                values = states[:, self.state.places[name]]
                valid &= ~((values < self.low[at]) | (values > self.high[at])).any(axis=1)
        results, found = np.full((len(states), self.width), np.nan), np.empty((valid.sum(), self.width))
        _evaluate(self.function, states[valid], np.zeros(self.free.size) + shift, observed, found)
        results[valid] = found
        return results

    def untransformed(self, states: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """The log density of each state on the model's own scale, with no Jacobians."""
        derived = self.derived.split(self(states, observed)[:, self.values.stop : -1])
        total = derived["log prior"] + derived.get("log likelihood", 0)
        return np.where(np.isnan(total), -np.inf, total)


def _discrete(model: PyMCModel) -> list[Any]:
    return [rv for rv in model.free_RVs if not rv.dtype.startswith("float")]


def _as_types(model: PyMCModel, parts: Mapping[str, Any]) -> dict[Any, Any]:
    return {model[n]: model[n].type.filter_variable(v.astype(model[n].dtype)) for n, v in parts.items()}


def _derived(model: PyMCModel, terms: list[Any]) -> dict[str, tuple[Any, tuple[int, ...]]]:
    """The log likelihood, the log prior and the small Deterministics, each with its shape."""
    free = len(model.free_RVs)
    found: dict[str, tuple[Any, tuple[int, ...]]] = {}
    if terms[free:]:
        found["log likelihood"] = pt.add(0.0, *terms[free:]), ()
    found["log prior"] = model.logp(model.free_RVs, jacobian=False), ()
    if model.deterministics:
        shapes = pm.compile([], [each.shape for each in model.deterministics], mode=PLAIN_PYTHON)()
        for each, shape in zip(model.deterministics, shapes, strict=True):
            if np.prod(shape) <= MOST_DERIVED:
                found[each.name] = model.replace_rvs_by_values([each])[0], shape
    return found
