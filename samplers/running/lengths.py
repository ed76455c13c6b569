"""How long chains run. Nothing here depends on the clock, so a seed fixes every draw.

A run is a list of stages of growing length. The chains go on from one stage to the next, and stop at the
first that is long enough. A fit keeps that stage's draws. A verdict must not choose its length by looking
at the draws that it judges, so its stages are a pilot, and `draws_needed` sizes a fresh run from them.
"""

import math
from dataclasses import dataclass

import numpy as np

from bentcoin.models import InputError, whole, within_limit

USUAL_WARMUP = 1000
FEWEST_STAGE_DRAWS = 100  # per chain and stage, below which no diagnosis could be healthy


@dataclass(frozen=True)
class Lengths:
    """Discard `warmup` sweeps, then keep `draws` draws with `thin` sweeps before each."""

    warmup: int
    draws: int
    thin: int

    @property
    def end(self) -> int:
        """The sweep of the last draw."""
        return self.warmup + self.draws * self.thin

    def sweeps(self, most: int | None = None) -> np.ndarray:
        """The sweep of every draw, or of at most `most` spread-out draws that include the last.

        Strides are powers of two, so that a longer stage with the same warm-up reuses a shorter one's.
        """
        stride = 1 << ((self.draws - 1) // (most or self.draws)).bit_length()
        return self.warmup + self.thin * np.append(np.arange(stride, self.draws, stride), self.draws)


@dataclass(frozen=True)
class Settings:
    """What the caller asked for. None leaves the choice to us, and the rest is kept to."""

    chains: int = 4
    warmup: int | None = None
    draws: int | None = None
    thin: int | None = None
    max_sweeps: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name == "chains" or value is not None:
                vars(self)[name] = whole(value, name, 0 if name == "warmup" else 1)
        within_limit("chains", self.chains, "The run")
        within_limit("bytes of memory", 128 * self.chains * (self.draws or 1), "Keeping every draw")
        if self.max_sweeps is not None and self.shortest > self.max_sweeps:
            raise InputError(
                f"The lengths given need {self.shortest:,} sweeps, but max_sweeps is {self.max_sweeps:,}. "
                "Raise it, or leave it out."
            )

    @property
    def shortest(self) -> int:
        """The fewest sweeps that the given lengths allow."""
        return (self.warmup or 0) + (self.draws or 1) * (self.thin or 1)

    def lengths(self, warmup: int, draws: int, thin: int = 1) -> Lengths:
        """The lengths that were given, and these for the others."""
        return Lengths(warmup if self.warmup is None else self.warmup, self.draws or draws, self.thin or thin)

    def budget(self, default: int) -> int:
        """`max_sweeps`, or else `default`, raised to make room for the given lengths."""
        return self.max_sweeps or max(default, 2 * self.shortest)

    def stages(self, default_budget: int, most_draws: int | None = None) -> list[Lengths]:
        """Stages that double in length up to the budget, each with its first half as warm-up.

        With `most_draws`, the first stage is that long, and later ones are thinned to store no more.
        """
        budget = self.budget(default_budget)
        if self.draws is not None:
            return [self.lengths(min(USUAL_WARMUP, default_budget // 2, budget - self.shortest), self.draws)]
        room = budget // 2 if self.warmup is None else budget - self.warmup
        thin = self.thin or (1 if most_draws else max(1, min(5, room // FEWEST_STAGE_DRAWS), room // 2000))
        draws = max(1, room // thin)
        within_limit("bytes of memory", 128 * self.chains * draws, "Keeping every draw", "Raise thin.")

        def stage(warmup: int) -> Lengths:
            stride = math.ceil(draws / most_draws) if most_draws and not self.thin else 1
            return self.lengths(warmup, draws // stride, thin * stride)

        stages = [stage(budget - draws * thin)]
        while self.chains > 1 and (draws := draws // 2) >= (most_draws or FEWEST_STAGE_DRAWS):
            stages.insert(0, stage(draws * thin))
        return stages


def draws_needed(effective: float, spacing: float, margin: float = 1.3) -> float:
    """The draws that give an `effective` sample size, where a pilot took `spacing` draws for each."""
    return margin * effective * spacing
