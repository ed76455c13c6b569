"""Which moves are made on a model, and what each is called."""

import pickle
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bentcoin.comparisons.engines.pymc.setup import ensure_compile_folder
from bentcoin.comparisons.verdicts import Judgement
from bentcoin.models import Counts, Model, OutOfReach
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


def declared(model: Model, data: Data) -> tuple[DeclaredModel, Observations]:
    """A PyMC model with its data, or the declaration of any other model on these data."""
    import cloudpickle

    return (model, data) if isinstance(model, DeclaredModel) else _declared(cloudpickle.dumps(model), data)


@lru_cache(maxsize=16)
def _declared(pickled: bytes, data: Counts) -> tuple[DeclaredModel, Observations]:
    ensure_compile_folder()
    try:
        found = DeclaredModel(pickle.loads(pickled).to_pymc(data))
    except NotImplementedError:
        raise OutOfReach("it has no PyMC declaration") from None
    return found, found.observations()


def unreturned(model: Model, data: Data, returned: Collection[str]) -> list[str] | None:
    """The variables that the density needs and that were not returned, or None if no variables would do.

    A model with conditionals of its own is left to those.
    """
    if isinstance(model, HasConditionals):
        return None
    try:
        needed, ours = declared(model, data)[0].declaration.variables, model.variables(data)
    except OutOfReach:
        return None
    if any(name not in ours or ours[name].shape != variable.shape for name, variable in needed.items()):
        return None
    return [name for name in needed if name not in returned]


def has_identities(model: Model, data: Data, returned: Collection[str]) -> bool:
    """Whether they can judge these variables."""
    return unreturned(model, data, returned) == []


def targets_of(model: DeclaredModel) -> list[Target]:
    """Each unknown alone; each continuous one with those that go with it; and each Deterministic."""
    declaration, density, found = model.declaration, model.declaration.density, []
    large = sum(at.stop - at.start > 8 for at in density.free.places.values())
    most = MOST_SINGLE if density.free.size <= MOST_SINGLE else max(8, MOST_SINGLE // 2 // max(large, 1))
    together = int(np.count_nonzero(~density.discrete)) > 1 and density.free.size <= MOST_TOGETHER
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


def would_show(judgement: Judgement) -> str:
    """What a pass by these moves bounds."""
    grouped = " or group of unknowns" * any(" to " in row.name for row in judgement.identities)
    return (
        f"a shift or a change of spread of {judgement.bound:.2g} posterior SD in any one "
        f"unknown{grouped} would "
        "have shown. This says little of the far tails, and nothing about whether the chains found "
        "every mode."
    )
