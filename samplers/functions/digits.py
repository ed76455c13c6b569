"""How coarsely draws were rounded when they were saved."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bentcoin.models import Variable

FEWEST, MOST = 2, 10  # digits: coarser values are taken as they are, and finer ones as exact
SINGLE, HALF = 7, 3  # the significant digits of single and of half precision
LOOKED_AT = 20_000


@dataclass(frozen=True)
class Digits:
    """The decimal places, and the significant digits, that no value exceeds. None is no limit."""

    decimals: int | None = None
    significant: int | None = None

    def round(self, values: np.ndarray) -> np.ndarray:
        """Values rounded in the same way."""
        if self.significant:
            size = np.floor(np.log10(np.maximum(np.abs(values), 1e-290)))
            scale = 10 ** (self.significant - 1 - size)
            values = np.round(values * scale) / scale
        return np.round(values, self.decimals) if self.decimals else values

    @property
    def grain(self) -> float:
        """The step between neighbouring small values."""
        return 10.0**-self.decimals if self.decimals else 0.0

    def sum_error(self, terms: int) -> float:
        """How far such rounding, or arithmetic to so many digits, can move the sum of a simplex."""
        return terms * self.grain / 2 + (10.0 ** (1 - self.significant) if self.significant else 0.0)


def digits_of(values: np.ndarray) -> Digits | None:
    """The rounding that these values show, if any."""
    some = values.flat[np.linspace(0, values.size - 1, min(values.size, LOOKED_AT)).astype(np.intp)]
    some = some[np.isfinite(some) & (np.abs(some) > 1e-280)].astype(np.float64)
    with np.errstate(over="ignore"):
        single, half = (bool((some == some.astype(kind)).all()) for kind in (np.float32, np.float16))

    def fewest(kind: str) -> int | None:
        def fits(count: int, part: np.ndarray) -> bool:
            return np.allclose(Digits(**{kind: count}).round(part), part, 1e-7 if single else 1e-14, 0)

        counts = range(FEWEST, SINGLE if single else MOST + 1)
        return next((count for count in counts if fits(count, some[:50]) and fits(count, some)), None)

    found = Digits(
        fewest("decimals") or _before_normalising(some, values),
        fewest("significant") or (SINGLE if single else None),
    )
    if half:
        found = Digits(min(found.decimals or SINGLE, SINGLE), min(found.significant or HALF, HALF))
    return found if some.size and found != Digits() else None


def _before_normalising(some: np.ndarray, values: np.ndarray) -> int | None:
    """Dividing by a sum hides the decimals, but leaves zeros, and small values near whole steps."""
    if not some.size or values.all():
        return None
    decimals = round(-math.log10(np.abs(some).min()))
    steps = np.abs(some[np.abs(some) < 4.5 * 10.0**-decimals]) * 10.0 ** min(decimals, MOST)
    on_steps = steps.size >= 10 and np.allclose(steps, steps.round(), 0.05, 0)
    return decimals if on_steps and FEWEST <= decimals <= MOST else None


def digits_by_name(draws: Mapping[str, Any], variables: Mapping[str, Variable]) -> dict[str, Digits]:
    """The rounding of each continuous variable that shows any."""
    continuous = [name for name, variable in variables.items() if not variable.discrete]
    found = {name: digits_of(np.asarray(draws[name])) for name in continuous if name in draws}
    return {name: digits for name, digits in found.items() if digits}
