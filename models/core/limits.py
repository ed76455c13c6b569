"""The stated limits on input size and on settings. What breaks one is refused before any work."""

import math
from numbers import Integral, Real
from typing import Any

from bentcoin.models.core.errors import InputError

LIMITS = {
    "documents": 20_000_000,
    "words": 5_000_000,
    "non-zero cells": 500_000_000,
    "tokens": 1_000_000_000,  # where each token has a topic; models of totals go up to LARGEST_TOTAL
    "topics": 10_000,
    "chains": 1_000,
    "bytes of memory": 16 * 2**30,
}
LARGEST_TOTAL = 2**53  # float64 holds every whole number up to here


def within_limit(kind: str, amount: float, what: str, remedy: str = "") -> None:
    """Raise `InputError` if `what` has or needs more of `kind` than `LIMITS` allows."""
    if amount > LIMITS[kind]:
        raise InputError(f"{what}: {amount:,.0f} {kind}, but the limit is {LIMITS[kind]:,}. {remedy}".strip())


def whole(value: Any, name: str, least: int) -> int:
    """A setting that must be a whole number of at least `least`."""
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def above_zero(value: Any, name: str) -> float:
    """A setting that must be a finite, positive number."""
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def refuse_unused(why: str, **options: object) -> None:
    """Raise `InputError` if any of these options was given, since none applies."""
    if given := [f"--{name.replace('_', '-')}" for name, value in options.items() if value is not None]:
        raise InputError(f"{why}, so leave out {', '.join(given)}.")
