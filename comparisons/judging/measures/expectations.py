"""What the draws are held against: each row's moments and quantiles under the reference."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np

from bentcoin.comparisons.judging.measures.diagnostics import effective_sizes
from bentcoin.comparisons.judging.measures.panel import Panel
from bentcoin.comparisons.judging.measures.tally import Ruler, Strides, Tally, tally
from bentcoin.comparisons.judging.measures.values import each_chain, in_parts, length_of, pooled
from bentcoin.models import Draws, Exact, Model, OutOfReach, TopicModel
from bentcoin.models.protocol import Data, state_size
from bentcoin.samplers.functions.conform import conform
from bentcoin.samplers.functions.digits import Digits

FEWEST_DRAWS = 40_000  # exact draws behind the tails' shapes
RULER_DRAWS, SCALE_DRAWS = 10_000, 1_000
NUMBERS_PER_CALL = 20_000_000
MOST_PER_CALL = 200_000
TASKS = 4
MOMENTS_SECONDS = 5  # past this, exact moments add too little to exact draws to be worth the wait

type Mapper = Callable[[Callable[..., Tally], list[tuple[Any, ...]]], Sequence[Tally]]
"""Calls a function with each tuple of arguments, here or in other processes."""


class Rounding(NamedTuple):
    """What rounding exact draws, as the judged ones were rounded, does to each row."""

    mean: np.ndarray
    square: np.ndarray
    below: np.ndarray  # at each cut
    typical: np.ndarray  # the mean size of the change in a value


@dataclass(frozen=True)
class Expected:
    """The reference. Moments are of deviations from the ruler's centre, and hold one value per row."""

    panel: Panel
    ruler: Ruler
    sample: Tally
    size: np.ndarray  # the independent draws that `sample` is worth
    mean: np.ndarray
    square: np.ndarray
    exact: np.ndarray  # whether those two moments are exact, and not the sample's
    rounding: Rounding
    digits: Mapping[str, Digits]

    @classmethod
    def of_sample(cls, panel: Panel, ruler: Ruler, sample: Tally, size: Any = None) -> Self:
        """From draws alone, which by default are independent."""
        zeros = np.zeros(len(panel.rows))
        rounding = Rounding(zeros, zeros, np.zeros(ruler.cuts.shape), zeros)
        size = zeros + (sample.draws if size is None else size)
        return cls(panel, ruler, sample, size, sample.moments[0], sample.moments[1], zeros > 0, rounding, {})

    @property
    def variance(self) -> np.ndarray:
        """The posterior variance."""
        return np.maximum(self.square - self.mean**2, 0)

    @property
    def draws(self) -> np.ndarray:
        """The independent draws behind the two moments: infinite where they are exact."""
        return np.where(self.exact, np.inf, self.size)

    @property
    def below(self) -> np.ndarray:
        """The probability below each cut."""
        return self.sample.below / self.sample.draws

    @property
    def kurtosis(self) -> np.ndarray:
        """About 1 / probability for a rare event. It is infinite where the sample missed the tail."""
        _, square, fourth = self.sample.moments
        with np.errstate(all="ignore"):
            return np.where(square > self.square / 2, fourth / square**2, np.inf)

    def rounded(self, digits: Mapping[str, Digits], draws: Draws) -> Self:
        """The same, allowing for values saved to so many digits. `draws` are some of the reference's."""
        if not digits:
            return self
        panel, length = self.panel, length_of(draws)
        saved = {n: digits[n].round(draws[n]) if n in digits else draws[n] for n in panel.returned}
        values = panel.evaluate(draws), panel.evaluate(conform(saved, panel.model, panel.data, (length,), 0))
        before, after = (Tally.of(each, self.ruler, Strides(length)) for each in values)
        with np.errstate(all="ignore"):
            mean, square, _ = np.abs(after.moments - before.moments)
            typical = np.abs(values[1] - values[0]).mean(axis=1)
        rounding = Rounding(mean, square, np.abs(after.below - before.below) / length, typical)
        return replace(self, rounding=rounding, digits=digits)


def require_exact_draws(model: Model, data: Data) -> Exact:
    """The model, if exact draws are in reach. Otherwise `OutOfReach` says what is."""
    if not isinstance(model, Exact):
        raise OutOfReach(
            f"{type(model).__name__} has no exact answers: give it log_evidence and exact_draws."
        )
    model.exact_draws(data, 1, np.random.default_rng(0))
    return model


def has_exact_judge(model: Model, data: Data) -> bool:
    """Whether exact draws are in reach."""
    try:
        require_exact_draws(model, data)
    except OutOfReach:
        return False
    return True


def exact_runs(model: Exact, data: Data, draws: int, rng: np.random.Generator) -> Iterator[Draws]:
    """So many exact draws, a memory's fill at a time."""
    batch = max(1, min(NUMBERS_PER_CALL // max(1, state_size(model, data)), MOST_PER_CALL))
    for start in range(0, draws, batch):
        yield model.exact_draws(data, min(batch, draws - start), rng)


def _exact_tally(panel: Panel, ruler: Ruler, draws: int, strides: Strides, rng: np.random.Generator) -> Tally:
    return tally(panel, ruler, exact_runs(cast(Exact, panel.model), panel.data, draws, rng), strides)


def _ruler(values: np.ndarray, exact: np.ndarray, rounded: bool) -> Ruler:
    """`exact` is a mean and a variance for each row, and NaN where they are not known."""
    with np.errstate(all="ignore"):
        centre, variance = np.where(np.isnan(exact), [values.mean(axis=1), values.var(axis=1)], exact)
        return Ruler.of(values, centre, np.sqrt(variance), rounded)


def _first(draws: Draws, most: int) -> Draws:
    return next(in_parts(draws, most))


def exact_expectations(
    panel: Panel,
    draws: int,
    rng: np.random.Generator,
    digits: Mapping[str, Digits] | None = None,
    mapper: Mapper | None = None,
) -> Expected:
    """Exact moments where they are cheap. All else comes from at least `draws` exact draws."""
    model, draws = cast(Exact, panel.model), max(draws, FEWEST_DRAWS)
    first = next(exact_runs(model, panel.data, RULER_DRAWS, rng))
    values = panel.scaled(lambda: _first(first, SCALE_DRAWS)).evaluate(first)
    cheap = not isinstance(model, TopicModel) or model.exact(panel.data).judge_seconds < MOMENTS_SECONDS
    known = np.array(
        [row.exact() if row.exact and cheap else (np.nan, np.nan) for row in panel.rows], float
    ).T
    ruler, tasks = _ruler(values, known, bool(digits)), TASKS if mapper else 1
    strides = Strides.of(len(values), 1, draws, independent=True)
    each = -((length_of(first) - draws) // tasks)
    calls = [(panel, ruler, each, strides, stream) for stream in rng.spawn(tasks)]
    rest = mapper(_exact_tally, calls) if mapper else [_exact_tally(*calls[0])]
    found = Expected.of_sample(panel, ruler, Tally.joined([Tally.of(values, ruler, strides), *rest]))
    exact = ~np.isnan(known[0])
    mean, square = np.where(exact, 0, found.mean), np.where(exact, known[1], found.square)
    return replace(found, mean=mean, square=square, exact=exact).rounded(digits or {}, first)


def expectations_from(panel: Panel, draws: Draws, digits: Mapping[str, Digits] | None = None) -> Expected:
    """From another engine's arrays of chains × draws × ..."""
    together, chains = pooled(draws), each_chain(draws)
    stride = -(-length_of(together) // RULER_DRAWS)
    some = {name: values[::stride] for name, values in together.items()}
    values = panel.scaled(lambda: some).evaluate(some)
    ruler = _ruler(values, np.full((2, len(values)), np.nan), bool(digits))
    strides = Strides.of(len(values), len(chains), length_of(chains[0]))
    tallies = [tally(panel, ruler, [chain], strides) for chain in chains]
    sample = Tally.joined(tallies)
    size = np.fmin.reduce(effective_sizes(tallies), axis=1, initial=sample.draws)
    return Expected.of_sample(panel, ruler, sample, size).rounded(digits or {}, some)
