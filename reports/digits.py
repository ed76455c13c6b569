"""Numbers as text, with no more digits than their error supports. A missing number is a dash."""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

__all__ = ["counted", "fixed", "known_to", "number", "percent", "plus_minus", "setting", "whole"]

MISSING = "–"


def _shown(write: Callable[..., str]) -> Callable[..., str]:
    """Let a format take None, and give it a true minus sign."""

    @wraps(write)
    def show(value: float | None, *args: Any, **options: Any) -> str:
        return MISSING if value is None else write(value, *args, **options).replace("-", "−")

    return show


@_shown
def fixed(value: float, decimals: int, sign: str = "") -> str:
    """With this many decimals. `sign="+"` marks positive numbers too."""
    return f"{value:{sign}z,.{decimals}f}"


@_shown
def whole(value: float) -> str:
    """Rounded, with thousands separated."""
    return f"{value:z,.0f}"


@_shown
def number(value: float, digits: int = 3, sign: str = "") -> str:
    """With this many significant digits, but with every digit before the point up to 10^12."""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:{sign},.0f}"
    return f"{value:{sign}z.{digits}g}".replace("e-0", "e-")


@_shown
def percent(value: float, decimals: int = 1) -> str:
    """A share as a percentage."""
    return f"{value:z.{decimals}%}"


@_shown
def known_to(value: float, error: float | None) -> str:
    """Down to the first digit of `error`, or to its second if the first is 1 or 2."""
    if not error:
        return number(value, 6)
    decimals = -math.floor(math.log10(abs(error) / 3))
    if decimals > 9:
        size = math.floor(math.log10(abs(value))) + 1 if value else 0
        return number(value, min(max(decimals + size, 1), 12))
    return f"{value:z,.{max(decimals, 0)}f}"


def plus_minus(value: float | None, error: float | None) -> str:
    """An estimate and its standard error, to the same place.

    Examples
    --------
    >>> plus_minus(0.123456, 0.0042), plus_minus(-18.32689, 0.0123)
    ('0.123 ± 0.004', '−18.327 ± 0.012')
    """
    shown = known_to(value, error)
    return f"{shown} ± {known_to(error, error)}" if error and value is not None else shown


def counted(count: int | None, noun: str, plural: str = "") -> str:
    """A count with its noun: "1 chain", "4 chains"."""
    return f"{whole(count)} {noun if count == 1 else plural or noun + 's'}"


def setting(value: Any) -> str:
    """A prior or an option, in full unless it is a long list."""
    if isinstance(value, list):
        rest = f", … ({len(value):,} in all)" if len(value) > 12 else ""
        return f"({', '.join(map(setting, value[:12]))}{rest})"
    if isinstance(value, dict):
        return ", ".join(f"{name} {setting(v)}" for name, v in value.items() if v not in (None, [], {}))
    return MISSING if value is None else f"{value:.12g}" if isinstance(value, float) else str(value)
