"""The parts that the PyMC declarations share. This module loads PyMC, so import it only when declaring."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bentcoin.models.core.transforms import TINY, ShrunkOdds, ShrunkSticks


def beta(name: str, alpha: float, beta: float, dims: str | None = None) -> Any:
    """`pm.Beta`, in coordinates that suit sparse priors."""
    return pm.Beta(name, alpha, beta, dims=dims, default_transform=ShrunkOdds())


def dirichlet(name: str, concentration: Any, dims: tuple[str, ...]) -> Any:
    """`pm.Dirichlet`, in coordinates that suit sparse priors. With one component it is a constant."""
    shape = tuple(len(pm.modelcontext(None).coords[dim]) for dim in dims)
    if shape[-1] == 1:
        return pm.Deterministic(name, pt.ones(shape), dims=dims)
    return pm.Dirichlet(name, concentration, shape=shape, dims=dims, default_transform=ShrunkSticks())


def probabilities(products: Any) -> Any:
    """Sums of products, kept from underflowing to zero, which has no slope, and from rounding past one."""
    return pt.clip(products, TINY, 1)


def counts(table: np.ndarray, log_orderings: float) -> np.ndarray:
    """Ready counts for `observed=`, and note by how much their likelihood exceeds that of one ordering."""
    pm.Data("log_orderings", log_orderings)
    return np.asarray(table, np.float64)  # PyMC would wrap integers to 32 bits


def size(name: str, value: int) -> Any:
    """The length of an axis, as data, so that what is compiled for one table serves every other."""
    return pm.Data(name, np.array(value, np.int64))


def labels(name: str, items: int, values: int) -> Any:
    """The labels of a collapsed declaration."""
    return pm.DiscreteUniform(name, 0, values - 1, shape=(size("items", items),))


def tally(shape: Any, rows: Any, columns: Any, weights: Any = 1) -> Any:
    """A table of that shape, with the weights added at the rows and columns."""
    return pt.zeros(shape)[rows, columns].inc(weights)


def integrated_out(name: str, variable: Any, centre: Any) -> Any:
    """Declare a parameter by its distribution given the labels, and weigh the labels as if it were gone.

    By Bayes' rule p(labels | data) = p(labels | data, parameter) p(parameter | data) / p(parameter | labels,
    data), whatever the parameter's value. At its `centre` every outcome is equally likely, so the data say
    nothing of the labels, and only the last density depends on them.
    """
    pm.Potential(f"{name}_integrated_out", -pm.logp(variable, centre).sum())
    return pm.modelcontext(None).register_rv(variable, name)


def integrated_dirichlet(name: str, concentration: Any) -> Any:
    """`integrated_out` for a Dirichlet whose `concentration` includes the counts."""
    length = concentration.shape[-1]
    return integrated_out(name, pm.Dirichlet.dist(concentration), pt.full((length,), 1.0 / length))
