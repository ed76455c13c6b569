"""How long chains run. Nothing here depends on the clock, so a seed fixes every draw."""

from dataclasses import dataclass

import numpy as np

from bentcoin.models import Counts, InputError
from bentcoin.models.core.limits import within_limit
from bentcoin.samplers.running.workers import generator, whole

WORK = 4e10  # the default budget, in tokens × (topics + 20) × sweeps of one chain
FEWEST_SWEEPS, MOST_SWEEPS = 1000, 20_000
FIRST_LOOK = 100  # draws per chain, below which no diagnosis could be healthy
FOREIGN_CHECKPOINT = (
    "It is kept. Repeat that run's arguments to resume it, or delete it, or use another path."
)


@dataclass(frozen=True)
class Plan:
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

        Strides are powers of two, so that a longer plan with the same warm-up reuses a shorter one's choice.
        """
        stride = 1 << ((self.draws - 1) // (most or self.draws)).bit_length()
        return self.warmup + self.thin * np.append(np.arange(stride, self.draws, stride), self.draws)


@dataclass(frozen=True)
class Settings:
    """What the caller asked for; None leaves the choice to us."""

    chains: int
    warmup: int | None
    draws: int | None
    thin: int | None
    max_sweeps: int | None
    seed: int

    def __post_init__(self) -> None:
        for name, least in {"chains": 1, "warmup": 0, "draws": 1, "thin": 1, "max_sweeps": 1}.items():
            if name == "chains" or getattr(self, name) is not None:
                vars(self)[name] = whole(getattr(self, name), name, least)
        within_limit("chains", self.chains, "The run")
        within_limit("bytes of memory", 128 * self.chains * (self.draws or 1), "Keeping every draw")
        generator(self.seed)
        if self.max_sweeps is not None and self.shortest > self.max_sweeps:
            raise InputError(
                f"The lengths given need {self.shortest:,} sweeps, but max_sweeps is {self.max_sweeps:,}. "
                "Raise it, or leave it out."
            )

    @property
    def shortest(self) -> int:
        """The fewest sweeps that the given lengths allow."""
        return (self.warmup or 0) + (self.draws or 1) * (self.thin or 1)

    def budget(self, default: int) -> int:
        """`max_sweeps`, or else `default`, raised to make room for the given lengths."""
        return self.max_sweeps or max(default, 2 * self.shortest)

    def plans(self, default_budget: int) -> list[Plan]:
        """Plans of doubling length; the run stops at the end of the first healthy one.

        Unless the warm-up is given, it is the first half of each plan.
        """
        budget, warmup = self.budget(default_budget), self.warmup
        if self.draws is not None:
            usual = min(FEWEST_SWEEPS, default_budget // 2, budget - self.shortest)
            return [Plan(usual if warmup is None else warmup, self.draws, self.thin or 1)]
        room = budget // 2 if warmup is None else budget - warmup
        thin = self.thin or max(1, min(5, room // FIRST_LOOK), room // 2000)
        draws = max(1, room // thin)
        within_limit("bytes of memory", 128 * self.chains * draws, "Keeping every draw", "Raise thin.")
        plans = [Plan(budget - draws * thin if warmup is None else warmup, draws, thin)]
        while self.chains > 1 and (draws := draws // 2) >= FIRST_LOOK:
            plans.insert(0, Plan(draws * thin if warmup is None else warmup, draws, thin))
        return plans


def sweep_budget(data: Counts, topics: int) -> int:
    """The default limit on each chain's sweeps, in whole thousands."""
    affordable = WORK / (max(data.tokens, 1) * (topics + 20))
    return int(np.clip(affordable // 1000 * 1000, FEWEST_SWEEPS, MOST_SWEEPS))
