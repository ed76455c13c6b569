"""Running each engine for as long as the tolerance needs, as told by a discarded pilot."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from bentcoin.comparisons.engines.pymc import PyMCRun
from bentcoin.comparisons.judging.discrepancy import needed_ess
from bentcoin.comparisons.judging.reference import Reference, least_ess
from bentcoin.comparisons.judging.values import state_size
from bentcoin.models import Draws
from bentcoin.samplers import Progress, Sampler
from bentcoin.samplers.registry import FunctionSampler
from bentcoin.samplers.running.chains import run_chains
from bentcoin.samplers.running.workers import generator, whole

PILOT_STREAM, PYMC_STREAM = 2**31 + 2, 2**31 + 3
PILOT_DRAWS = 500
MOST_NUMBERS = 1e8  # held in memory, per engine
MOST_UPDATES = 4e9  # sweeps × unknowns, over all of our chains
MOST_NUTS_DRAWS = 8  # per effective draw that is needed


@dataclass(frozen=True)
class Lengths:
    """How long to run. What is None is chosen from a pilot, and the rest is kept to."""

    chains: int = 4
    warmup: int | None = None
    draws: int | None = None
    thin: int | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                whole(value, name, 0 if name == "warmup" else 1)


@dataclass(frozen=True)
class EngineRun:
    """An engine's draws, as arrays of chains × draws × ..."""

    draws: Draws
    thin: int
    seconds: float
    divergences: int = 0


def _wanted(reference: Reference) -> float:
    """Effective draws to aim for. Two engines that judge each other each add their error."""
    return needed_ess(reference.rules.tolerance) * (1 if reference.exact else 2)


def _per_chain(reference: Reference, lengths: Lengths, draws: float) -> int:
    room = MOST_NUMBERS / max(1, state_size(reference.model, reference.data))
    return max(PILOT_DRAWS, math.ceil(min(draws, room) / lengths.chains))


def _sweeps_per_effective_draw(
    reference: Reference, pilot: Callable[[int], Draws], chains: int, most_thin: int
) -> float:
    """Thin the pilot more and more, until it is long enough to measure itself."""
    thin = 1
    while True:
        ess = least_ess(reference.quantities, pilot(thin), reference.rules.tolerance)
        if ess > chains * PILOT_DRAWS / 8 or thin >= most_thin:
            return thin * chains * PILOT_DRAWS / ess
        thin = min(thin * 6, most_thin)


def run_ours(
    reference: Reference, sampler: Sampler, lengths: Lengths, executor: Executor, progress: Progress
) -> EngineRun:
    """Run a numba sampler. Sweeps are cheap, so it is thinned until its draws are nearly independent."""
    began, size = time.perf_counter(), max(1, state_size(reference.model, reference.data))
    warmup, draws, thin = 1000 if lengths.warmup is None else lengths.warmup, lengths.draws, lengths.thin

    def run(chains: int, warmup: int, draws: int, thin: int, seed: int) -> Draws:
        return run_chains(
            reference.model,
            reference.data,
            sampler,
            chains=chains,
            warmup=warmup,
            draws=draws,
            thin=thin,
            seed=seed,
            executor=executor,
            progress=progress,
        )

    if draws is None:
        # A function hands over every draw, so what thinning discards must fit in memory too.
        budget = MOST_NUMBERS if isinstance(sampler, FunctionSampler) else MOST_UPDATES
        most_thin = int(np.clip(budget / (size * 2 * _wanted(reference)), 1, 1000))
        seed = int(generator(reference.seed, PILOT_STREAM).integers(2**63))
        spacing = _sweeps_per_effective_draw(
            reference, lambda thin: run(4, warmup, PILOT_DRAWS, thin, seed), 4, most_thin
        )
        thin = thin or min(math.ceil(2 * spacing), most_thin)
        draws = _per_chain(
            reference, lengths, 1.5 * _wanted(reference) * min(max(1, 1.3 * spacing / thin), 20)
        )
        if lengths.warmup is None:
            warmup = max(warmup, min(math.ceil(30 * spacing), thin * draws))
    return EngineRun(
        run(lengths.chains, warmup, draws, thin or 1, reference.seed), thin or 1, time.perf_counter() - began
    )


def run_pymc(reference: Reference, declared: PyMCRun, lengths: Lengths, progress: Progress) -> EngineRun:
    """Run PyMC's own samplers. `lengths.thin` concerns Gibbs sweeps, and does not apply."""
    began, draws = time.perf_counter(), lengths.draws
    warmup = 600 if lengths.warmup is None else lengths.warmup
    if draws is None:
        pilot, divergences = declared.sample(
            2, 400, 2 * PILOT_DRAWS, generator(reference.seed, PYMC_STREAM, 0), progress
        )
        spacing = 4 * PILOT_DRAWS / least_ess(reference.quantities, pilot, reference.rules.tolerance)
        # With many divergences no length of run would pass.
        draws = _per_chain(
            reference, lengths, _wanted(reference) * min(1.1 * spacing, MOST_NUTS_DRAWS) * (divergences < 5)
        )
    kept, divergences = declared.sample(
        lengths.chains, warmup, draws, generator(reference.seed, PYMC_STREAM, 1), progress
    )
    return EngineRun(kept, 1, time.perf_counter() - began, divergences)
