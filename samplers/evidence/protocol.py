"""What an evidence estimator is: it turns priors and data into a `Product` or an `SMCProblem`."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.special import logsumexp

from bentcoin.models import Counts, OutOfReach, TopicModel
from bentcoin.samplers.rising import log_risings

MOST_BYTES = 2**30  # for a batch of runs, and again for each worker's tables

type Blocks = tuple[np.ndarray, np.ndarray]
"""Where each block of items starts, and the items."""


@dataclass(frozen=True)
class Product:
    """A product of predictives, in which nothing is random. `rounding` bounds its error in nats."""

    log_evidence: float
    rounding: float


@dataclass(frozen=True, kw_only=True)
class SMCProblem(ABC):
    """Items (tokens, documents or coins) that each take one of `labels` labels, and arrive one by one.

    Attributes
    ----------
    terms
        What the model's kernels read.
    groupings
        Each row gives every item a group. A move redraws all the labels of a group at once.
    log_constant
        The part of the log evidence that the conditional's weights leave out.
    operations
        The cost of weighing each item once. An operation takes about a nanosecond.
    independent
        Whether no label affects another item's predictive, so that one particle is exact.
    least_particles
        With fewer, a choice that the prior makes rare may be tried by none.
    """

    terms: tuple[Any, ...]
    labels: int
    groupings: np.ndarray
    log_constant: float
    operations: float
    rounding: float
    independent: bool
    least_particles: float

    @property
    def items(self) -> int:
        """How many there are."""
        return self.groupings.shape[1]

    def arrival(self, rng: np.random.Generator) -> np.ndarray:
        """The random order in which one run meets the items."""
        return rng.permutation(self.items)

    @abstractmethod
    def advance(
        self, z: np.ndarray, order: np.ndarray, span: tuple[int, int], blocks: Blocks, rng: np.ndarray
    ) -> np.ndarray:
        """Call `particles.advance`, compiled with this model's conditional."""


class Estimator[M](Protocol):
    """Takes only the priors from a model."""

    def prepare(self, model: M, data: Counts) -> Product | SMCProblem:
        """The answer, or what SMC needs to find it. Raises `OutOfReach` at once where neither applies."""


def pool(log_values: np.ndarray) -> tuple[float, float]:
    """The log of the values' mean, and its standard error by the delta method."""
    log_mean = float(logsumexp(log_values)) - math.log(log_values.size)
    if log_values.size == 1:
        return log_mean, 0.0
    return log_mean, float(np.exp(log_values - log_mean).std(ddof=1) / math.sqrt(log_values.size))


def log_rising(base: Any, steps: Any) -> float:
    """Σ log Γ(base + steps) / Γ(base)."""
    return float(log_risings(base, steps).sum())


def rounding(mass: float) -> float:
    """A bound on the rounding in a sum of log-gamma terms whose arguments add up to `mass`."""
    return 1e-9 + 1e-13 * float(mass) * math.log(2 + mass)


def known_priors(model: TopicModel, data: Counts) -> tuple[np.ndarray, np.ndarray]:
    """A topic model's alpha and beta."""
    if model.unknown_priors:
        names = " and ".join(model.unknown_priors)
        raise OutOfReach(
            f"The evidence cannot be estimated with {names} unknown. Give a number for each prior."
        )
    return model.concentrations(data)


def require_room(size: float) -> None:
    """Refuse, before it is allocated, what would take `size` bytes."""
    if size > MOST_BYTES:
        raise OutOfReach(
            f"Estimating this evidence needs {size / 2**30:,.1f} GB, but the limit is {MOST_BYTES // 2**30}. "
            "Use less data or fewer topics."
        )
