"""A PyMC model behind the protocols that the zoo's models follow. Importing this loads no PyMC."""

import hashlib
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import logsumexp, softmax

from bentcoin.models.checks.elements import differences, elements
from bentcoin.models.core.counts import as_counts
from bentcoin.models.core.errors import InputError, OutOfReach
from bentcoin.models.protocol import Data, Draws, Family, Model, PyMCModel, Quantity, Variable

if TYPE_CHECKING:
    from bentcoin.models.declared.declaration import Declaration

MOST_QUANTITIES = 48  # elements of the variables, besides those that families cover
PART_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Observations:
    """A PyMC model's data: each observed variable's array, and the labels along the unknowns' axes."""

    arrays: Draws
    axes: Mapping[str, Sequence[Any]]

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the names, shapes and values."""
        parts = (
            f"{n} {v.shape}".encode() + v.astype("<f8").tobytes() for n, v in sorted(self.arrays.items())
        )
        return hashlib.sha256(b"".join(parts)).hexdigest()


class DeclaredModel:
    """It holds the model pickled, as it was when handed in. `spec` is how the command line names it."""

    spec = ""

    def __init__(self, model: PyMCModel) -> None:
        import cloudpickle

        self._pickled = cloudpickle.dumps(model)
        self.title = model.name or "A PyMC model"

    def __repr__(self) -> str:
        return "your PyMC model"

    @property
    def declaration(self) -> "Declaration":
        """What this process has worked out from the graph."""
        from bentcoin.models.declared.declaration import declaration_of

        return declaration_of(self._pickled)

    def observations(self, arrays: Any = None) -> Observations:
        """The model's own data, with any of these in their place."""
        real = self.declaration.real
        if not isinstance(arrays := {} if arrays is None else arrays, Mapping) or arrays.keys() - real.keys():
            names = ", ".join(real) or "none"
            raise InputError(
                f"A PyMC model brings its data. Give None, or a dict of its observed variables ({names})."
            )
        given = {name: np.asarray(values) for name, values in arrays.items()}
        for name, values in given.items():
            like, numeric = real[name], values.dtype.kind in "biuf" and np.isfinite(values).all()
            if values.shape != like.shape or not numeric or (like.dtype.kind != "f" and (values % 1).any()):
                raise InputError(
                    f"{name} must be {like.dtype} numbers of shape {like.shape}, as in the model."
                )
        return Observations(
            real | {n: v.astype(real[n].dtype) for n, v in given.items()}, self.declaration.axes
        )

    def variables(self, data: Observations) -> Mapping[str, Variable]:
        """The free variables."""
        return self.declaration.variables

    def to_pymc(self, data: Observations) -> PyMCModel:
        """The model, conditioned on these data."""
        return self.declaration.conditioned(data.arrays)

    def log_orderings(self, data: Observations) -> float:
        """The evidence is that of the observations as they are."""
        return 0.0

    def sorted_states(self, draws: Draws) -> np.ndarray:
        """The draws as rows, with any labels that could switch in one order."""
        states = self.declaration.state.rows(draws, len(next(iter(draws.values()))))
        for relabelling in self.declaration.relabellings:
            states = relabelling.sort(states)
        return states

    def quantities(self, data: Observations) -> Sequence[Quantity]:
        """Elements spread over each variable; the log likelihood and log prior; and small Deterministics."""
        values, variables, found = _Values(self, data), self.variables(data), []
        for name, variable in variables.items():
            names = self.declaration.names[name]
            most = min(len(names), max(3, MOST_QUANTITIES // len(variables)))
            for index in np.linspace(0, len(names) - 1, most).round().astype(int):
                evaluate = partial(values.element, name, index)
                found.append(
                    Quantity(names[index], self._needs(name), evaluate, event=variable.kind == "binary")
                )
        for index, name in enumerate(self.derived_names):
            found.append(Quantity(name, tuple(variables), partial(values.derived, index)))
        return found

    def families(self, data: Observations) -> Sequence[Family]:
        """Every element, and differences between elements."""
        values = _Values(self, data)

        def in_order(evaluate: Callable[[Draws], np.ndarray], draws: Draws) -> np.ndarray:
            return evaluate(values.in_order(draws))

        made = [make(n, v, data) for n, v in self.variables(data).items() for make in (elements, differences)]
        return [replace(f, needs=self._needs(*f.needs), evaluate=partial(in_order, f.evaluate)) for f in made]

    @property
    def derived_names(self) -> list[str]:
        """A name for each number that the density works out on its way."""
        shapes = self.declaration.density.derived.shapes
        return [
            f"{n}{list(index) if index else ''}" for n, shape in shapes.items() for index in np.ndindex(shape)
        ]

    def _needs(self, name: str) -> tuple[str, ...]:
        sorting = [r for r in self.declaration.relabellings if name in (part.name for part in r.parts)]
        return tuple(dict.fromkeys([name, *(key for each in sorting for key in each.needs)]))

    @property
    def caveats(self) -> list[str]:
        """What putting the labels in order leaves unjudged."""
        return [
            "The model does not tell apart the labels of "
            f"{', '.join(part.name for part in each.parts)}. They "
            f"were sorted by {' and '.join(each.needs)}, so how often each order occurs is not judged."
            for each in self.declaration.relabellings
        ]

    def simulate(
        self, like: Observations, rng: np.random.Generator, given: Draws | None = None
    ) -> tuple[Observations, Draws]:
        """Data, and the state behind them."""
        if obstacle := self.declaration.simulator.obstacle:
            raise OutOfReach(f"The model cannot be simulated: {obstacle}")
        drawn = self.declaration.simulator.draw(rng, given or {})
        arrays, state = (
            {name: drawn[name] for name in names} for names in (like.arrays, self.variables(like))
        )
        return replace(like, arrays=arrays), state

    def log_evidence(self, data: Observations) -> float:
        """By enumeration."""
        return _enumerated(self, data)[0]

    def exact_draws(self, data: Observations, draws: int, rng: np.random.Generator) -> Draws:
        """By enumeration."""
        below = _enumerated(self, data)[1]
        chosen = self.declaration.every_state[below.searchsorted(rng.random(draws) * below[-1], "right")]
        return self.declaration.state.split(chosen.astype(np.int64))


@lru_cache(maxsize=8)
def _enumerated(model: DeclaredModel, data: Observations) -> tuple[float, np.ndarray]:
    """The log evidence, and the states' cumulative probabilities."""
    declaration = model.declaration
    states, observed = declaration.every_state, declaration.observed.row(data.arrays)
    parts = np.array_split(states, len(states) // PART_ROWS + 1)
    logs = np.concatenate([declaration.density(part.astype(float), observed)[:, -1] for part in parts])
    if not np.isfinite(logs := np.where(np.isnan(logs), -np.inf, logs)).any():
        raise InputError("The PyMC model gives its data a probability of zero.")
    return float(logsumexp(logs)), softmax(logs).cumsum()


class _Values:
    """What the quantities read. They are called in turn on the same draws, which are worked on once."""

    def __init__(self, model: DeclaredModel, data: Observations) -> None:
        self._model, self._data = model, data
        self._last: dict[str, Any] = {"draws": None}

    def _known(self, draws: Draws) -> dict[str, Any]:
        if (known := self._last)["draws"] is not draws:
            states = self._model.sorted_states(draws)
            known = {"draws": draws, "states": states, "sorted": self._model.declaration.state.split(states)}
            self._last = known
        return known

    def in_order(self, draws: Draws) -> Draws:
        return self._known(draws)["sorted"]

    def element(self, name: str, index: int, draws: Draws) -> np.ndarray:
        return self._known(draws)["states"][:, self._model.declaration.state.places[name].start + index]

    def derived(self, index: int, draws: Draws) -> np.ndarray:
        known, declaration = self._known(draws), self._model.declaration
        if "results" not in known:
            known["results"] = declaration.density(
                known["states"], declaration.observed.row(self._data.arrays)
            )
        return known["results"][:, declaration.density.values.stop + index]


def as_model(model: Any) -> Any:
    """A `pm.Model` as a `DeclaredModel`, and anything else as it is."""
    declared = "pymc" in sys.modules and isinstance(model, sys.modules["pymc"].Model)
    return DeclaredModel(model) if declared else model


def as_problem(model: Any, data: Any) -> tuple[Model, Data]:
    """A model and its data as the checks take them. A PyMC model brings its own."""
    if isinstance(model := as_model(model), DeclaredModel):
        return model, data if isinstance(data, Observations) else model.observations(data)
    return model, as_counts(data)
