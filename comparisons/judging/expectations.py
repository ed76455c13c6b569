"""What the draws are held against: each quantity's exact moments, and the shape of its tails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bentcoin.comparisons.judging.values import evaluate, shape_of
from bentcoin.comparisons.verdicts import Shape
from bentcoin.models import Counts, Exact, Model, OutOfReach, Quantity
from bentcoin.models.protocol import state_size

FEWEST_DRAWS = 40_000  # exact draws behind the tails' shapes
MOST_SHAPE_DRAWS = 200_000
NUMBERS_PER_CALL = 20_000_000


@dataclass(frozen=True)
class Expectation:
    """What is known about something that the draws average: a quantity, or its squared deviation."""

    mean: float
    variance: float
    kurtosis: float  # about 1 / probability for a rare event; infinite if the tail was never seen
    low: float
    high: float
    draws: float  # the independent draws behind `mean`; infinite where it is exact
    sample: float  # the independent draws behind `variance`

    @classmethod
    def of(cls, values: np.ndarray, draws: float) -> "Expectation":
        """From values that are worth `draws` independent ones."""
        squares = np.square(values - values.mean())
        variance = float(squares.mean())
        kurtosis = float(np.square(squares / variance).mean()) if variance > 0 else np.inf
        low, high = float(values.min()), float(values.max())
        return cls(float(values.mean()), variance, kurtosis, low, high, draws, draws)


@dataclass(frozen=True)
class Target:
    """One quantity's reference. An event has no `spread`, since its mean settles it."""

    name: str
    value: Expectation
    spread: Expectation | None
    shape: Shape | None


def target_from_draws(quantity: Quantity, values: np.ndarray, draws: float) -> Target:
    """A reference from values alone."""
    value = Expectation.of(values, draws)
    spread = None if quantity.event else Expectation.of(np.square(values - value.mean), draws)
    return Target(quantity.name, value, spread, shape_of(values[:FEWEST_DRAWS]))


def require_exact_draws(model: Model, data: Counts) -> Exact:
    """The model, if exact draws are in reach. Otherwise `OutOfReach` says what is."""
    if not isinstance(model, Exact):
        raise OutOfReach(
            f"{type(model).__name__} has no exact answers: give it log_evidence and exact_draws."
        )
    model.exact_draws(data, 1, np.random.default_rng(0))
    return model


def has_exact_judge(model: Model, data: Counts) -> bool:
    """Whether exact draws are in reach."""
    try:
        require_exact_draws(model, data)
    except OutOfReach:
        return False
    return True


def exact_targets(
    model: Exact, data: Counts, quantities: Sequence[Quantity], draws: int, rng: np.random.Generator
) -> list[Target]:
    """Exact moments where the model has them, and otherwise the moments of `draws` exact draws."""
    batch = max(1, min(NUMBERS_PER_CALL // max(1, state_size(model, data)), MOST_SHAPE_DRAWS))

    def batches(of: Sequence[Quantity], total: int) -> Any:
        for start in range(0, total, batch):
            yield evaluate(of, model.exact_draws(data, min(batch, total - start), rng))

    first = min(max(draws, FEWEST_DRAWS), MOST_SHAPE_DRAWS)
    pool = np.concatenate(list(batches(quantities, first)), axis=1)
    targets = [_target(quantity, values) for quantity, values in zip(quantities, pool, strict=True)]
    inexact = [index for index, quantity in enumerate(quantities) if quantity.exact is None]
    if inexact and draws > first:
        centres = np.array([[targets[index].value.mean] for index in inexact])
        sums = np.zeros(len(inexact))
        squares = first * np.array([targets[index].value.variance for index in inexact])
        for values in batches([quantities[index] for index in inexact], draws - first):
            values -= centres
            sums += values.sum(axis=1)
            squares += np.einsum("qn,qn->q", values, values)
        for index, shift, square in zip(inexact, sums / draws, squares / draws, strict=True):
            target = targets[index]
            targets[index] = _with_moments(target, target.value.mean + shift, square - shift**2, draws)
    return targets


def _target(quantity: Quantity, values: np.ndarray) -> Target:
    target = target_from_draws(quantity, values, values.size)
    if quantity.exact is None:
        return target
    mean, variance = map(float, quantity.exact())
    unseen_tail = target.value.variance < variance / 2
    target = _with_moments(target, mean, variance, np.inf)
    if quantity.event:
        kurtosis = 1 / variance - 3 if variance > 0 else np.inf
        return replace(target, value=replace(target.value, kurtosis=kurtosis, low=0.0, high=1.0))
    return replace(target, value=replace(target.value, kurtosis=np.inf)) if unseen_tail else target


def _with_moments(target: Target, mean: float, variance: float, draws: float) -> Target:
    value = replace(target.value, mean=mean, variance=variance, draws=draws, sample=draws)
    spread = target.spread and replace(target.spread, mean=variance, draws=draws)
    return replace(target, value=value, spread=spread)
