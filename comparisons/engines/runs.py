"""Running each engine for as long as the tolerance needs, as told by a discarded pilot."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from bentcoin.comparisons.advice import round_up
from bentcoin.comparisons.engines.pymc import PyMCRun
from bentcoin.comparisons.judging.measures.discrepancy import needed_ess
from bentcoin.comparisons.judging.reference import Reference
from bentcoin.models import Draws
from bentcoin.models.protocol import state_size
from bentcoin.samplers import Chains, FunctionSampler, Progress, Sampler, Stream, generator
from bentcoin.samplers.running.lengths import USUAL_WARMUP, Lengths, Settings, draws_needed

PILOT_DRAWS = 500
MOST_NUMBERS = 1e8  # held in memory, per engine
MOST_UPDATES = 4e9  # sweeps × unknowns, over all of our chains
MOST_NUTS_DRAWS = 8  # per effective draw that is needed
MOST_ADVISED = 25  # times those budgets: the longest run that a remedy asks for


@dataclass(frozen=True)
class EngineRun:
    """An engine's draws, as arrays of chains × draws × ...

    `longer` gives the lengths of a run that is at least so many times as long and should reach a verdict,
    or None if that is too long.
    """

    draws: Draws
    thin: int
    seconds: float
    longer: Callable[[float], Lengths | None]
    divergences: int = 0


def _wanted(reference: Reference) -> float:
    """Effective draws to aim for. Two engines that judge each other each add their error."""
    return needed_ess(reference.rules.tolerance) * (1 if reference.exact else 2)


def _per_chain(reference: Reference, settings: Settings, draws: float) -> int:
    room = MOST_NUMBERS / max(1, state_size(reference.model, reference.data))
    return max(PILOT_DRAWS, math.ceil(min(draws, room) / settings.chains))


def _pilot_spacing(reference: Reference, pilot: Chains, warmup: int, most_thin: int) -> float:
    """Sweeps per effective draw, from stages that are thinned more and more until one can measure itself."""
    thins = sorted({min(6**power, most_thin) for power in range(5)})
    for stage, draws in pilot.draws([Lengths(warmup, PILOT_DRAWS, thin) for thin in thins]):
        ess = reference.least_ess(draws)
        spacing = pilot.count * PILOT_DRAWS / ess
        sweeps = stage.thin * spacing
        if spacing < 8:
            break
    return sweeps


def run_ours(
    reference: Reference,
    sampler: Sampler[Any] | FunctionSampler,
    settings: Settings,
    executor: Executor,
    progress: Progress,
) -> EngineRun:
    """Run a numba sampler. Sweeps are cheap, so it is thinned until its draws are nearly independent."""
    began, lengths = time.perf_counter(), settings.lengths(USUAL_WARMUP, PILOT_DRAWS)
    chains = partial(Chains, sampler, reference.model, reference.data, executor=executor, progress=progress)
    wanted, size = _wanted(reference), max(1, state_size(reference.model, reference.data))
    # A function hands over every draw, so what thinning discards must fit in memory too.
    called = isinstance(sampler, FunctionSampler)
    budget = (MOST_NUMBERS if called else MOST_UPDATES) / size
    most_thin = int(np.clip(budget / max(2 * wanted, called * settings.chains * lengths.draws), 1, 1000))

    @cache
    def spacing() -> float:
        seed = int(generator(reference.seed, Stream.PILOT).integers(2**63))
        return _pilot_spacing(reference, chains(4, seed), settings.lengths(USUAL_WARMUP, 1).warmup, most_thin)

    if settings.draws is None or settings.thin is None:
        thin = settings.thin or min(math.ceil(2 * spacing()), most_thin)
        needed = np.clip(draws_needed(wanted, spacing() / thin), wanted, 20 * wanted)
        draws = settings.draws or _per_chain(reference, settings, 1.5 * needed)
        lengths = settings.lengths(
            max(USUAL_WARMUP, min(math.ceil(30 * spacing()), thin * draws)), draws, thin
        )
    kept = chains(settings.chains, reference.seed).run(lengths)

    def longer(factor: float) -> Lengths | None:
        sweeps = max(
            lengths.draws * lengths.thin * factor, 2 * draws_needed(wanted, spacing()) / settings.chains
        )
        if not settings.chains * sweeps <= budget * (2 if called else MOST_ADVISED):
            return None
        draws = max(
            lengths.draws, round_up(min(sweeps / lengths.thin, _per_chain(reference, settings, 4 * wanted)))
        )
        return replace(lengths, draws=draws, thin=max(lengths.thin, round_up(max(1, sweeps / draws))))

    return EngineRun(kept, lengths.thin, time.perf_counter() - began, longer)


def run_pymc(reference: Reference, declared: PyMCRun, settings: Settings, progress: Progress) -> EngineRun:
    """Run PyMC's own samplers, which are not thinned."""
    began, lengths, wanted = time.perf_counter(), settings.lengths(600, PILOT_DRAWS), _wanted(reference)
    rng = partial(generator, reference.seed, Stream.PYMC)
    if settings.draws is None:
        pilot, divergences = declared.sample(2, 400, 2 * PILOT_DRAWS, rng(0), progress)
        spacing = 4 * PILOT_DRAWS / reference.least_ess(pilot)
        if divergences < 5:  # with more, no length of run would pass
            needed = min(draws_needed(wanted, spacing, margin=1.1), MOST_NUTS_DRAWS * wanted)
            lengths = replace(lengths, draws=_per_chain(reference, settings, needed))
    kept, divergences = declared.sample(settings.chains, lengths.warmup, lengths.draws, rng(1), progress)

    def longer(factor: float) -> Lengths | None:
        draws = lengths.draws * factor
        most = min(
            MOST_ADVISED * MOST_NUTS_DRAWS * wanted / 4 / settings.chains,
            _per_chain(reference, settings, np.inf),
        )
        return replace(lengths, draws=round_up(draws)) if draws <= most and not divergences else None

    return EngineRun(kept, 1, time.perf_counter() - began, longer, divergences)
