"""Data drawn from a case's model: by the model's own `simulate`, or else by its PyMC declaration."""

from dataclasses import replace

import numpy as np

from bentcoin.comparisons.identities.plan import declared
from bentcoin.models import Case, Draws, OutOfReach
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import Generative
from bentcoin.samplers.functions.users import Unsupported


def simulation_obstacle(case: Case) -> str:
    """Why the model cannot be simulated, if it cannot."""
    if isinstance(case.model, Generative) and not isinstance(case.model, DeclaredModel):
        return ""
    try:
        model, data = declared(case.model, case.data)
    except OutOfReach as reason:
        return str(reason)
    if model is not case.model:
        observed, table = (
            [values.ravel() for values in data.arrays.values()],
            case.data.counts.toarray().ravel(),
        )
        if len(observed) != 1 or not np.array_equal(observed[0], table):
            return "it has no `simulate`, and its declaration does not observe the table as it is"
    return model.declaration.simulator.obstacle


def simulated(case: Case, rng: np.random.Generator, given: Draws | None = None) -> tuple[Case, Draws]:
    """The same model on data drawn from it, and the state behind those data."""
    try:
        if isinstance(case.model, Generative):
            data, state = case.model.simulate(case.data, rng, given)
            return replace(case, data=data), state
        model, like = declared(case.model, case.data)
        drawn, state = model.simulate(
            like, rng, {n: v for n, v in (given or {}).items() if n in model.variables(like)}
        )
    except OutOfReach as reason:
        raise Unsupported(f"{reason}.") from None
    (table,) = drawn.arrays.values()
    return replace(case, data=case.data.with_table(table.reshape(case.data.shape))), state
