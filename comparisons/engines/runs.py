"""Running an engine for as long as the tolerance needs, within a budget.

A discarded pilot sizes the first run. If that gets no verdict, the engine takes the remedy that it would
advise: smaller steps, its next method, or a fresh and longer run.
"""

import math
import time
from collections.abc import Sequence

import numpy as np

from bentcoin.comparisons.advice import MENDS, round_up
from bentcoin.comparisons.engines.method import MOST_NUMBERS, Sampled, SamplingMethod
from bentcoin.comparisons.judging.measures.discrepancy import needed_ess
from bentcoin.comparisons.judging.reference import Reference
from bentcoin.comparisons.verdicts import Judgement
from bentcoin.models.protocol import state_size
from bentcoin.samplers import Stream, generator
from bentcoin.samplers.running.lengths import Lengths, Settings, draws_needed

SECONDS = 60.0  # of one core: each engine's budget, unless another is given
MOST_RUNS = 4  # that are judged, per engine
MOST_ADVISED = 25 * SECONDS  # the most work that a remedy asks for
AMPLE_SECONDS = 5  # a run that costs less gets a wider margin, which makes a second one rare
PILOT_CHAINS, PILOT_DRAWS = 4, 500
MEASURABLE = 16  # draws per effective one: with more, a pilot is too short to measure itself


class Engine:
    """Runs the first of one or two `methods`, unless the other proves quicker. `last` is its latest run."""

    last: Sampled

    def __init__(
        self,
        reference: Reference,
        methods: Sequence[SamplingMethod],
        settings: Settings,
        budget: float = SECONDS,
        stream: Stream = Stream.PILOT,
    ) -> None:
        self._reference, self._methods, self._settings = reference, list(methods), settings
        self._budget, self._spent, self.seconds, self.runs = budget, 0.0, 0.0, 0
        self._seeds, self._spacing, self._sweep_seconds = generator(reference.seed, stream), math.nan, 0.0
        # Two engines that judge each other each add their error.
        self._wanted = needed_ess(reference.rules.tolerance) * (1 if reference.exact else 2)
        self._most_draws = MOST_NUMBERS / max(1, state_size(reference.model, reference.data))

    @property
    def method(self) -> SamplingMethod:
        """The one in use."""
        return self._methods[0]

    def run(self) -> Sampled:
        """A run of the given lengths, or of those that the pilot calls for."""
        if self._settings.draws and self._settings.thin:
            return self._sample(self._settings.lengths(self.method.warmup, 1))
        self._pilot()
        if self._methods[1:] and self._needed_seconds > self._budget:
            first, seconds = (self._spacing, self._sweep_seconds), self._needed_seconds
            self._methods.reverse()
            self._pilot()
            if self._needed_seconds > seconds:
                self._methods.reverse()
                self._spacing, self._sweep_seconds = first
        return self._sample(self._lengths(self._needed_sweeps))

    def run_again(self, judgement: Judgement) -> bool:
        """Take the remedy for an inconclusive run, if one is within the budget."""
        if self.runs >= MOST_RUNS or judgement.cause == "nothing":  # which no sampler could mend
            return False
        cause, room = judgement.cause, min(self._room, self.method.most_sweeps)
        sweeps, given = self._sweeps * judgement.longer, self._settings.draws or self._settings.thin
        lengthen = not given and cause not in MENDS and 0 < sweeps < math.inf and room > 1.5 * self._sweeps
        change = self._methods[1:] and not given and self._spent < 0.75 * self._budget
        if cause == "divergences" and room > 2 * self._sweeps and self.method.take_smaller_steps():
            self._sample(self.last.lengths)
        elif change and not (lengthen and sweeps < room and cause in ("short", "doubt", "unhealthy")):
            self._methods.pop(0)
            self.run()
        elif lengthen:  # the last chance, or nearly so, gets all that is left
            self._sample(self._lengths(room if self.runs == MOST_RUNS - 1 or 2 * sweeps > room else sweeps))
        else:
            return False
        return True

    def options(self, judgement: Judgement, factor: float) -> dict[str, int] | None:
        """The options for a run that is `factor` times as long and should reach a verdict, if any would."""
        if not factor > 0 or judgement.cause in MENDS:
            return None
        lengths, settings = self.last.lengths, self._settings
        if math.isnan(self._spacing):
            self._pilot()
        sweeps = max(self._sweeps * factor, self._needed_sweeps)
        seconds = sweeps * self._sweep_seconds
        if not (seconds <= MOST_ADVISED and sweeps <= self.method.most_sweeps):
            return None
        budget = {"seconds": round_up(2 * max(self._budget, seconds))}
        if not settings.draws and not settings.thin:
            return budget
        most = min(4 * self._wanted, self._most_draws)
        draws = max(lengths.draws, round_up(min(sweeps / lengths.thin, most) / settings.chains))
        if not settings.thin:
            return {"draws": draws} | (budget if 2 * seconds > self._budget else {})
        return {"draws": draws, "thin": max(lengths.thin, round_up(max(1, sweeps / settings.chains / draws)))}

    @property
    def _sweeps(self) -> int:
        return self._settings.chains * self.last.lengths.draws * self.last.lengths.thin

    @property
    def _needed_sweeps(self) -> float:
        least = draws_needed(self._wanted, self._spacing)
        return float(np.clip(AMPLE_SECONDS / self._sweep_seconds, least, 1.5 * least))

    @property
    def _needed_seconds(self) -> float:
        return self._needed_sweeps * self._sweep_seconds

    @property
    def _room(self) -> float:
        """The sweeps that are left in the budget."""
        return max(self._budget - self._spent, 0) / self._sweep_seconds

    def _pilot(self) -> None:
        """Find the sweeps per effective draw, from stages that are thinned more and more."""
        began, warmup = time.perf_counter(), self._settings.lengths(self.method.warmup, 1).warmup
        stages = [Lengths(warmup, PILOT_DRAWS, 6**power) for power in range(6)]
        stages = stages[:1] + [s for s in stages[1:] if PILOT_CHAINS * s.end <= self.method.most_sweeps / 4]
        for stage in self.method.sample(PILOT_CHAINS, self._seed(), stages):
            self._charge(stage, PILOT_CHAINS)
            spacing = PILOT_CHAINS * PILOT_DRAWS / self._reference.least_ess(stage.draws)
            self._spacing = stage.lengths.thin * spacing
            if stage.divergences or spacing < MEASURABLE or self._needed_sweeps > self._room:
                break
        self.seconds += time.perf_counter() - began
        if stage.divergences and self.method.take_smaller_steps():
            self._pilot()

    def _lengths(self, sweeps: float) -> Lengths:
        """For about so many sweeps in all, thinned to two draws for each effective one that is wanted."""
        settings, enough = self._settings, min(2 * self._wanted, self._most_draws)
        sweeps = min(sweeps, self._room, self.method.most_sweeps)
        thin = settings.thin or max(1, min(round(sweeps / enough), self._thinnest()))
        least = min(1.5 * self._wanted, enough) * (sweeps >= self._needed_sweeps)
        draws = np.clip(sweeps / thin, least, min(10 * enough, self._most_draws))
        draws = settings.draws or max(PILOT_DRAWS, math.ceil(draws / settings.chains))
        warmup = min(30 * self._spacing, thin * draws / 4)
        return settings.lengths(max(self.method.warmup, math.ceil(warmup)), draws, thin)

    def _thinnest(self) -> int:
        """The most thinning that given draws leave room for."""
        draws = self._settings.chains * (self._settings.draws or 1)
        return int(min(self._room, self.method.most_sweeps) / draws)

    def _sample(self, lengths: Lengths) -> Sampled:
        began, seed = time.perf_counter(), self._seed() if self.runs else self._reference.seed
        self.last = next(self.method.sample(self._settings.chains, seed, [lengths]))
        self._charge(self.last, self._settings.chains)
        self.runs, self.seconds = self.runs + 1, self.seconds + time.perf_counter() - began
        return self.last

    def _charge(self, sampled: Sampled, chains: int) -> None:
        self._sweep_seconds = sampled.sweep_seconds
        self._spent += chains * sampled.lengths.end * sampled.sweep_seconds

    def _seed(self) -> int:
        return int(self._seeds.integers(2**63))
