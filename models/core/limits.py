"""The stated limits on input size. Anything larger is refused before it is allocated."""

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
