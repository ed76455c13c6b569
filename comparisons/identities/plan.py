"""Which moves are made on a model, and what each is called."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bentcoin.comparisons.verdicts import MODES
from bentcoin.models import Model
from bentcoin.models.declared.model import DeclaredModel, Observations
from bentcoin.models.protocol import Data, HasConditionals

MOST_SINGLE = 120  # unknowns that are each judged alone: with more, large variables are judged in groups
MOST_TOGETHER = 400  # unknowns whose covariances are used
MOST_UNORDERED = 10  # labels: more may well be places or times, between which a chain walks


@dataclass(frozen=True)
class Target:
    """What one move is aimed at: some of the density's columns, which belong to one `variable` or to none."""

    name: str
    variable: str
    start: int
    stop: int
    together: bool = False
    labels: int = 0


@lru_cache(maxsize=16)
def declared(model: Model, data: Data) -> tuple[DeclaredModel, Observations]:
    """A PyMC model with its data, or the declaration of any other model on these data."""
    if isinstance(model, DeclaredModel):
        return model, data
    found = DeclaredModel(model.to_pymc(data))
    return found, found.observations()


def unreturned(model: Model, data: Data, returned: Collection[str]) -> list[str]:
    """The variables that the density needs, and that are not among the `returned` ones."""
    if isinstance(model, HasConditionals):
        return []
    own, observations = declared(model, data)
    ours = model.variables(data)
    return [
        name
        for name, variable in own.variables(observations).items()
        if name not in returned or ours[name].shape != variable.shape
    ]


def has_identities(model: Model, data: Data, returned: Collection[str]) -> bool:
    """Whether they can judge these variables. A model with conditionals of its own is left to those."""
    return not isinstance(model, HasConditionals) and not unreturned(model, data, returned)


def targets_of(model: DeclaredModel) -> list[Target]:
    """Each unknown alone; each continuous one with those that go with it; and each Deterministic."""
    declaration, density, found = model.declaration, model.declaration.density, []
    large = sum(at.stop - at.start > 8 for at in density.free.places.values())
    most = MOST_SINGLE if density.free.size <= MOST_SINGLE else max(8, MOST_SINGLE // 2 // max(large, 1))
    together = np.count_nonzero(~density.discrete) > 1 and density.free.size <= MOST_TOGETHER
    for name, at in density.free.places.items():
        variable, size = declaration.variables[name], at.stop - at.start
        names = declaration.names[name]
        if size != len(names):  # as for a simplex, which has a coordinate less in each row
            names = [f"free coordinate {index} of {name}" for index in range(size)]
        few = variable.kind in ("label", "binary") and 1 < variable.values <= MOST_UNORDERED
        for group in np.array_split(np.arange(size), min(size, most)) if size else ():
            title = names[group[0]] + f" to {names[group[-1]]}" * (group.size > 1)
            columns = at.start + int(group[0]), at.start + int(group[-1]) + 1
            found.append(Target(title, name, *columns, labels=variable.values * few))
            found += [Target(title, name, *columns, together=True)] * (together and not variable.discrete)
    for column, name in enumerate(model.derived_names if together else (), density.values.stop):
        found += [Target(name, "", column, column + 1, together=True)] * (not name.startswith("log "))
    return found


def would_show(bound: float) -> str:
    """What a pass by these moves bounds."""
    return (
        f"a shift or a change of spread of {bound:.2g} posterior SD in any one unknown would have shown. "
        f"{MODES}"
    )
