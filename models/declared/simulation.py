"""States and data drawn from a PyMC model, where that is the model whose density it has."""

import threading
from collections.abc import Callable, Collection
from functools import cache
from typing import Any

import numpy as np
import pymc as pm
from pytensor.compile import SharedVariable
from pytensor.graph import graph_replace

from bentcoin.models.core.errors import OutOfReach
from bentcoin.models.declared.layout import PLAIN_PYTHON, value_ancestors
from bentcoin.models.protocol import Draws, PyMCModel

FAR = 100  # times the size of the real data, or their spread over this
TRIALS, FEWEST_USABLE = 300, 6
MOST_TRIES = 2_000


class Simulator:
    """`obstacle` says why the model cannot be simulated, if it cannot.

    Only data of about the real data's size are kept: vague priors give others on which arithmetic breaks
    down. Choosing by the data alone leaves each state a draw from its posterior.
    """

    def __init__(self, model: PyMCModel, real: Draws, has_density: Callable[[Draws], bool]) -> None:
        self._model, self._real, self._has_density = model, real, has_density
        self._lock, self._compiled = threading.Lock(), cache(self._compile)
        self.obstacle = self._obstacle()

    def draw(self, rng: np.random.Generator, given: Draws) -> Draws:
        """Every variable, observed or not. Those that are `given` keep their values."""
        for _ in range(MOST_TRIES):
            if self._is_usable(drawn := self._draw(rng, given)) and self._has_density(drawn):
                break
        return drawn

    def _obstacle(self) -> str:
        model = self._model
        if model.potentials:
            return f"it has the Potential {model.potentials[0].name}"
        if flat := [rv.name for rv in model.free_RVs if isinstance(rv.owner.op, pm.Flat | pm.HalfFlat)]:
            return f"the prior of {flat[0]} is improper"
        containers = value_ancestors(model.rvs_to_values[rv] for rv in model.observed_RVs)
        if any(isinstance(each, SharedVariable) for each in containers & value_ancestors(model.basic_RVs)):
            return "its observations also serve as predictors"
        rng = np.random.default_rng(0)
        try:
            usable = list(filter(self._is_usable, (self._draw(rng, {}) for _ in range(TRIALS))))
        except (NotImplementedError, ValueError, ArithmeticError) as error:
            return f"drawing from it raises “{str(error).partition('\n')[0]}”"
        if len(usable) < FEWEST_USABLE:
            return "its priors seldom give data of about the size of yours"
        if sum(not self._has_density(drawn) for drawn in usable) > len(usable) / 100:
            return "some draws from its priors have no density, through a constraint or through underflow"
        return ""

    def _is_usable(self, drawn: Draws) -> bool:
        for name, real in self._real.items():
            values, whole = drawn[name].astype(float), real.dtype.kind != "f"
            if not np.abs(values).max(initial=0) <= FAR * (np.abs(real).max(initial=whole) or 1):
                return False
            if real.size and not whole and np.ptp(values) < np.ptp(real) / FAR:
                return False
        return True

    def _draw(self, rng: np.random.Generator, given: Draws) -> Draws:
        with self._lock, np.errstate(all="ignore"):
            function, streams = self._compiled(tuple(given))
            for stream, fresh in zip(streams, rng.spawn(len(streams)), strict=True):
                stream.set_value(fresh, borrow=True)
            values = function(*(np.asarray(v, self._model[name].dtype) for name, v in given.items()))
        return {rv.name: np.array(value) for rv, value in zip(self._model.basic_RVs, values, strict=True)}

    def _compile(self, given: Collection[str]) -> tuple[Any, list[Any]]:
        model = self._model
        kept = {model[name]: model[name].type() for name in given}
        if above := [rv.name for rv in model.basic_RVs if rv in value_ancestors(kept) - set(kept)]:
            raise OutOfReach(f"Data cannot be drawn from {', '.join(given)} without {', '.join(above)}")
        outputs = graph_replace([rv.copy() for rv in model.basic_RVs], kept, strict=False)
        function, updates = pm.compile(
            list(kept.values()), outputs, mode=PLAIN_PYTHON, return_updates=True, on_unused_input="ignore"
        )
        return function, list(updates)
