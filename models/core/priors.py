"""Priors that are themselves unknown, and the checks on every prior's value."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from bentcoin.models.core.errors import InputError
from bentcoin.models.core.limits import whole, within_limit

SMALLEST, LARGEST = 1e-10, 1e10


def positive(value: Any, name: str) -> float:
    """`value` as a float in the supported range."""
    if not isinstance(value, Real) or not SMALLEST <= float(value) <= LARGEST:
        raise InputError(f"{name} must be a positive number from {SMALLEST:g} to {LARGEST:g}, not {value!r}.")
    return float(value)


def concentration(value: Any, name: str) -> float | tuple[float, ...]:
    """A Dirichlet's parameter: one number for every component, or a tuple with one each."""
    if isinstance(value, list | tuple) or np.ndim(value) == 1:
        return tuple(positive(component, f"Each component of {name}") for component in value)
    return positive(value, name)


def per_component(value: float | tuple[float, ...], size: int, name: str, components: str) -> np.ndarray:
    """A Dirichlet's parameter as an array of `size` values."""
    if isinstance(value, tuple) and len(value) != size:
        raise InputError(f"{name} has {len(value):,} components, but there are {size:,} {components}.")
    return np.full(size, value, np.float64)


def topic_count(value: Any) -> int:
    """`value` as a number of topics."""
    within_limit("topics", whole(value, "topics", 1), "The model")
    return int(value)


def settle(model: object, **values: Any) -> None:
    """Store checked values on a frozen dataclass, from its `__post_init__`."""
    vars(model).update(values)


@dataclass(frozen=True)
class Beta:
    """An unknown probability with a Beta(alpha, beta) prior."""

    alpha: float
    beta: float

    def __post_init__(self) -> None:
        settle(self, alpha=positive(self.alpha, "Beta's alpha"), beta=positive(self.beta, "Beta's beta"))

    def __str__(self) -> str:
        return f"beta({self.alpha:.15g},{self.beta:.15g})"


@dataclass(frozen=True)
class Gamma:
    """An unknown concentration with a Gamma(shape, rate) prior, whose mean is shape / rate."""

    shape: float
    rate: float

    def __post_init__(self) -> None:
        settle(self, shape=positive(self.shape, "Gamma's shape"), rate=positive(self.rate, "Gamma's rate"))

    def __str__(self) -> str:
        return f"gamma({self.shape:.15g},{self.rate:.15g})"
