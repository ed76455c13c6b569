"""All that is worked out from one PyMC model's graph, once in each process."""

import math
import pickle
import threading
import warnings
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pymc.pytensorf import extract_obs_data
from pytensor.compile import SharedVariable
from pytensor.graph.basic import equal_computations

from bentcoin.models.checks.elements import element_names
from bentcoin.models.core.errors import InputError, OutOfReach
from bentcoin.models.declared.density import Density
from bentcoin.models.declared.layout import (
    PLAIN_PYTHON,
    RowLayout,
    has_point_mass,
    value_ancestors,
    variable_of,
)
from bentcoin.models.declared.simulation import Simulator
from bentcoin.models.declared.symmetry import Relabelling, find_relabellings
from bentcoin.models.protocol import Draws, PyMCModel

MOST_STATES = 2**20  # that are enumerated
MOST_WORK = 2e8  # states × the numbers in a state and the data
PROBES = 40  # random states in which to look for symmetries


class Declaration:
    """Built from the pickled model, so that nothing here touches the user's own."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self._threads = pickled, threading.local()
        self._model = model = self.copy()
        if not model.free_RVs:
            raise InputError("The PyMC model leaves nothing unknown.")
        try:
            self.real = {rv.name: extract_obs_data(model.rvs_to_values[rv]) for rv in model.observed_RVs}
        except TypeError:
            raise InputError(
                "The PyMC model's observations must be arrays or pm.Data, not minibatches."
            ) from None
        self.real = {name: values.astype(model[name].dtype) for name, values in self.real.items()}
        if mixed := [rv.name for rv in model.free_RVs if has_point_mass(model, rv)]:
            raise InputError(
                f"{mixed[0]} is partly a point mass and partly a density, which cannot be judged. Declare it "
                "as a Deterministic of a discrete and a continuous variable."
            )
        shapes = model.eval_rv_shapes()
        self.state = RowLayout({rv.name: shapes[rv.name] for rv in model.free_RVs})
        self.observed = RowLayout({name: values.shape for name, values in self.real.items()})
        self.variables = {n: variable_of(model, model[n], shape) for n, shape in self.state.shapes.items()}
        self.axes = {
            dim: list(model.coords.get(dim) or range(size))
            for variable in self.variables.values()
            for dim, size in zip(variable.dims, variable.shape, strict=True)
        }
        self.names = {
            name: [f"{name}[{index}]" if variable.shape else name for index in element_names(variable, self)]
            for name, variable in self.variables.items()
        }

    def copy(self) -> PyMCModel:
        """The model as it was given."""
        return pickle.loads(self._pickled)

    def conditioned(self, arrays: Draws) -> PyMCModel:
        """The model on these observations. Each thread has one copy, whose data change in place."""
        if not hasattr(self._threads, "model"):
            self._threads.model = self.copy()
            self._threads.held = {name: _container(self._threads.model, name) for name in self.real}
        for name, held in self._threads.held.items():
            held.set_value(arrays[name].astype(held.dtype))
        return self._threads.model

    @cached_property
    def density(self) -> Density:
        """Compiled when first used."""
        try:
            with warnings.catch_warnings(action="ignore"), self.copy() as model:
                model.check_bounds = True
                return Density(model, self.state, self.observed)
        except (NotImplementedError, RuntimeError, ValueError, TypeError) as error:
            said = str(error).strip().partition("\n")[0]
            raise InputError(f"PyMC cannot compile the model's density: {said}") from error

    @cached_property
    def simulator(self) -> Simulator:
        """Which may have an obstacle."""

        def has_density(drawn: Draws) -> bool:
            return bool(
                np.isfinite(self.density(self.state.row(drawn)[None], self.observed.row(drawn))[0, -1])
            )

        return Simulator(self._model, self.real, has_density)

    @cached_property
    def relabellings(self) -> list[Relabelling]:
        """The model's symmetries that bear on its data."""
        rng, model = np.random.default_rng(0), self._model
        drawn = [self.random_state(rng) for _ in range(PROBES)]
        states, data = (
            np.array([layout.row(each) for each in drawn]) for layout in (self.state, self.observed)
        )

        def log_density(rows: np.ndarray, index: int) -> np.ndarray:
            return self.density(rows, data[index])[:, -1]

        usable = [np.isfinite(log_density(states[index : index + 1], index)[0]) for index in range(PROBES)]
        if sum(usable) < 2:
            return []
        states, data = states[usable], data[usable]
        seen = {each.name for each in value_ancestors([*model.observed_RVs, *model.potentials])}
        found = find_relabellings(self.state, self.variables, self._twins(), states, log_density)
        return [each for each in found if any(part.name in seen for part in each.parts)]

    def random_state(self, rng: np.random.Generator) -> Draws:
        """A state with its data: drawn from the model if that can be done, or else near PyMC's start."""
        if not self.simulator.obstacle:
            return self.simulator.draw(rng, {})
        density, start = self.density, self._start
        finite = density.discrete & np.isfinite(density.high - density.low)
        shift = rng.uniform(-1, 1, finite.size) * ~density.discrete
        now = density(start[None], observed := self.observed.row(self.real))[0, : finite.size]
        shift[finite] = rng.integers(density.low[finite], density.high[finite] + 1) - now[finite]
        return self.real | self.state.split(density(start[None], observed, shift)[0, density.values])

    @cached_property
    def _start(self) -> np.ndarray:
        from pymc.initial_point import make_initial_point_expression

        model = self._model
        points = make_initial_point_expression(
            free_rvs=model.free_RVs,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=model.rvs_to_initial_values,
        )
        values = pm.compile([], points, mode=PLAIN_PYTHON, random_seed=0)()
        return self.state.row(dict(zip(self.variables, values, strict=True)))

    def _twins(self) -> dict[str, str]:
        """Pairs of variables with the same prior, such as two components' means under their own names."""

        def alike(first: Any, second: Any) -> bool:
            given = [[v for v in rv.owner.inputs if hasattr(v, "ndim")] for rv in (first, second)]
            shapes = {self.state.shapes[rv.name] for rv in (first, second)}
            same = first.owner.op == second.owner.op and len(shapes) == 1
            return same and equal_computations(*given)

        free = self._model.free_RVs
        others = {rv.name: [each.name for each in free if each is not rv and alike(rv, each)] for rv in free}
        return {name: found[0] for name, found in others.items() if len(found) == 1}

    @cached_property
    def every_state(self) -> np.ndarray:
        """As rows. `OutOfReach` unless all unknowns are discrete, and have few enough values between them."""
        if not all(variable.discrete for variable in self.variables.values()):
            raise OutOfReach("A PyMC model has exact answers only if all its unknowns are discrete.")
        low, high = self.density.low, self.density.high
        count = math.prod((high - low + 1).tolist())
        if not count <= min(MOST_STATES, MOST_WORK / (self.state.size + self.observed.size)):
            raise OutOfReach("The PyMC model has too many states to enumerate.")
        sizes, states = (high - low + 1).astype(int), np.empty((int(count), low.size), np.int32)
        for column, stride in enumerate(np.cumprod([1, *sizes[:-1]])):
            states[:, column] = low[column] + np.arange(len(states)) // stride % sizes[column]
        return states


def _container(model: PyMCModel, name: str) -> Any:
    """The `pm.Data` that holds a variable's observations, or one that is put in the place of the array."""
    rv = model[name]
    value = model.rvs_to_values[rv]
    source = value.owner.inputs[0] if value.owner else value  # beneath any cast
    if isinstance(source, SharedVariable):
        return source
    values = extract_obs_data(value)
    held = pytensor.shared(values, shape=values.shape)
    model.rvs_to_values[rv], model.values_to_rvs[held] = held, model.values_to_rvs.pop(value)
    return held


@lru_cache(maxsize=16)
def declaration_of(pickled: bytes) -> Declaration:
    """The one for this pickled model."""
    return Declaration(pickled)
