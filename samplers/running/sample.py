"""`sample`: every draw of every variable, labelled for ArviZ."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any

import numpy as np

from bentcoin.models import Draws, Model, Variable, as_counts, refuse_unused
from bentcoin.models.protocol import Data, coordinates
from bentcoin.samplers.functions.users import SELF_WARMING, FunctionSampler
from bentcoin.samplers.protocol import Progress, silent
from bentcoin.samplers.registry import SamplerChoice, sampler_for
from bentcoin.samplers.running.chains import Chains
from bentcoin.samplers.running.lengths import USUAL_WARMUP, Settings
from bentcoin.samplers.running.workers import workers

if TYPE_CHECKING:
    import xarray as xr


def sample(
    model: Model,
    data: Any,
    *,
    chains: int = 4,
    warmup: int | None = None,
    draws: int = 1000,
    thin: int = 1,
    seed: int = 0,
    sampler: SamplerChoice | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> "xr.DataTree":
    """Run the model's sampler and keep every draw.

    Parameters
    ----------
    warmup, draws, thin
        Each chain discards `warmup` sweeps, by default 1,000, and keeps `draws` draws, `thin` sweeps apart.
    sampler
        Another of the model's samplers, by name, or a function of your own.
    jobs, executor
        Chains run on `jobs` threads, or on any `concurrent.futures.Executor`. Neither changes a draw.

    Examples
    --------
    >>> from bentcoin.models import BetaBernoulli
    >>> sample(BetaBernoulli(), "HHTH", seed=0).posterior["p"].shape
    (4, 1000)
    """
    data = as_counts(data)
    settings = Settings(chains, warmup, draws, thin)
    chosen = sampler_for(model, sampler)
    if isinstance(chosen, FunctionSampler):
        refuse_unused(SELF_WARMING, warmup=warmup)
    with workers(executor, jobs) as pool:
        running = Chains(chosen, model, data, chains, seed, pool, progress)
        kept = running.run(settings.lengths(USUAL_WARMUP, draws))
    return to_datatree(kept, model.variables(data), data)


def to_datatree(draws: Draws, variables: Mapping[str, Variable], data: Data) -> "xr.DataTree":
    """Label arrays of chains × draws × ... as an ArviZ `posterior` group."""
    import xarray as xr

    known = {name: variables[name] for name in draws if name in variables}
    chains, length = next(iter(draws.values())).shape[:2]
    coords = {"chain": range(chains), "draw": range(length), **coordinates(known, data)}
    posterior = {name: (("chain", "draw", *variable.dims), draws[name]) for name, variable in known.items()}
    dataset = xr.Dataset(posterior, {name: np.asarray(labels) for name, labels in coords.items()})
    return xr.DataTree.from_dict({"posterior": dataset})
