"""Running chains: in short stretches, so that progress shows and an interrupt is heard."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bentcoin.models import Counts, Draws, Variable, as_counts
from bentcoin.models.core.limits import within_limit
from bentcoin.models.protocol import coordinates
from bentcoin.samplers.protocol import Progress, Sampler, State, silent
from bentcoin.samplers.registry import FunctionSampler, as_sampler, sampler_for
from bentcoin.samplers.running.workers import generator, whole, workers

if TYPE_CHECKING:
    import xarray as xr

STRETCH_SECONDS = 0.4


def start_chains(sampler: Sampler, model: Any, data: Counts, chains: int, seed: int) -> list[State]:
    """Each chain's first state, from the seed and the chain's index alone."""
    within_limit("chains", whole(chains, "chains", 1), "The run")
    return [sampler.init(model, data, generator(seed, chain)) for chain in range(chains)]


def in_stretches[T](
    executor: Executor, work: Callable[[int, State], tuple[State, T]], states: list[State], total: int
) -> Iterator[tuple[int, list[T]]]:
    """Do `total` units of `work(units, state)` on each chain, replacing `states` as it goes.

    Yields the units done so far and each chain's result, about twice a second. Work returns the state
    because it may have run in another process.
    """
    done, size = 0, 1
    while done < total:
        size, began = min(size, total - done), time.perf_counter()
        results = list(executor.map(partial(work, size), states))
        states[:] = [state for state, _ in results]
        done += size
        size = max(1, int(size * min(16, STRETCH_SECONDS / (time.perf_counter() - began + 1e-9))))
        yield done, [result for _, result in results]


def _advance(sampler: Sampler, model: Any, data: Counts, sweeps: int, state: State) -> tuple[State, None]:
    sampler.advance(model, data, state, sweeps)
    return state, None


def _record(
    sampler: Sampler, model: Any, data: Counts, thin: int, draws: int, state: State
) -> tuple[State, Draws]:
    return state, sampler.record(model, data, state, draws, thin)


def run_chains(
    model: Any,
    data: Counts,
    sampler: Sampler,
    *,
    chains: int,
    warmup: int,
    draws: int,
    thin: int,
    seed: int,
    executor: Executor,
    progress: Progress = silent,
) -> dict[str, np.ndarray]:
    """Every variable's draws, as chains × draws × its own axes."""
    total = whole(warmup, "warmup", 0) + whole(draws, "draws", 1) * whole(thin, "thin", 1)
    per_draw = sum(
        math.prod(v.shape) * (2 if v.kind == "label" else 8) for v in model.variables(data).values()
    )
    size = whole(chains, "chains", 1) * draws * per_draw
    within_limit(
        "bytes of memory", size, "Keeping every draw", "Take fewer draws, or use fit, which keeps summaries."
    )
    states = start_chains(sampler, model, data, chains, seed)
    record = partial(_record, sampler, model, data, thin)
    if isinstance(sampler, FunctionSampler):  # it cannot be paused
        runs = [run for _, run in executor.map(partial(record, draws), states)]
        return {name: np.stack([run[name] for run in runs]) for name in runs[0]}
    for done, _ in in_stretches(executor, partial(_advance, sampler, model, data), states, warmup):
        progress("Sampling", done, total)
    kept: dict[str, np.ndarray] = {}
    for done, runs in in_stretches(executor, record, states, draws):
        for name, first in runs[0].items():
            if name not in kept:
                kept[name] = np.empty((chains, draws, *first.shape[1:]), first.dtype)
            kept[name][:, done - len(first) : done] = [run[name] for run in runs]
        progress("Sampling", warmup + done * thin, total)
    return kept


def to_datatree(draws: Draws, variables: Mapping[str, Variable], data: Counts) -> "xr.DataTree":
    """Label arrays of chains × draws × ... as an ArviZ `posterior` group."""
    import xarray as xr

    known = {name: variables[name] for name in draws if name in variables}
    chains, length = next(iter(draws.values())).shape[:2]
    coords = {"chain": range(chains), "draw": range(length), **coordinates(known, data)}
    posterior = {name: (("chain", "draw", *variable.dims), draws[name]) for name, variable in known.items()}
    return xr.DataTree.from_dict(
        {"posterior": xr.Dataset(posterior, {k: np.asarray(v) for k, v in coords.items()})}
    )


def sample(
    model: Any,
    data: Any,
    *,
    chains: int = 4,
    warmup: int = 1000,
    draws: int = 1000,
    thin: int = 1,
    seed: int = 0,
    sampler: Sampler | Callable[..., Draws] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> "xr.DataTree":
    """Run the model's sampler and keep every draw.

    Parameters
    ----------
    warmup, draws, thin
        Each chain discards `warmup` sweeps, and then keeps `draws` draws, `thin` sweeps apart.
    sampler
        Another sampler than the registered one.
    jobs, executor
        Chains run on `jobs` threads, or on any `concurrent.futures.Executor`. Neither changes a draw.

    Examples
    --------
    >>> from bentcoin.models import BetaBernoulli
    >>> sample(BetaBernoulli(), "HHTH", seed=0).posterior["p"].shape
    (4, 1000)
    """
    data = as_counts(data)
    variables = model.variables(data)
    sampler = sampler_for(model) if sampler is None else as_sampler(sampler)
    with workers(executor, jobs) as pool:
        lengths = {"chains": chains, "warmup": warmup, "draws": draws, "thin": thin}
        kept = run_chains(model, data, sampler, **lengths, seed=seed, executor=pool, progress=progress)
    return to_datatree(kept, variables, data)
