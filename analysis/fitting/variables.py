"""Fits that end in a table of variables: conjugate models, and any model that has only a sampler."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np
import xarray as xr

from bentcoin.analysis.fitting.diagnosis import Series, diagnose
from bentcoin.analysis.fitting.records import Convergence, VariableSummary
from bentcoin.analysis.fitting.request import FitRequest
from bentcoin.analysis.fitting.result import Fit
from bentcoin.analysis.topics.estimates import beta_interval
from bentcoin.analysis.topics.explorer import largest
from bentcoin.analysis.topics.records import TAILS
from bentcoin.comparisons.judging.measures.diagnostics import health
from bentcoin.comparisons.judging.measures.values import checkable
from bentcoin.models import Counts, Model, Variable, refuse_unused, within_limit
from bentcoin.models.protocol import Bayesian, Conjugate
from bentcoin.samplers import FunctionSampler, Sampler, generator
from bentcoin.samplers.running.sample import to_datatree

LISTED = 200  # variables in the JSON; the CSV has them all
DIAGNOSED = 50  # scalars whose traces are judged, where the model names no quantities
STORED_BYTES = 32 * 2**20  # by default, for all draws
DRAWS, SWEEPS = 1000, 16_000
STATISTICS = ("mean", "sd", "lower", "upper")


def estimate(name: str, values: np.ndarray) -> VariableSummary:
    """The summary of one scalar's chains × draws."""
    values = values.astype(np.float64)
    found, mcse = health(values), math.nan
    if not math.isnan(found.ess_bulk):
        from arviz_stats.base import array_stats

        mcse = float(array_stats.mcse(values))
    mean, sd, lower, upper = map(float, _statistics(values.ravel()))
    return VariableSummary(name, mean, sd, lower, upper, found.rhat, found.ess_bulk, mcse)


def _statistics(draws: np.ndarray) -> list[np.ndarray]:
    sd = draws.std(axis=0, ddof=1) if len(draws) > 1 else np.full(draws.shape[1:], np.nan)
    return [draws.mean(axis=0), sd, *np.quantile(draws, TAILS, axis=0)]


def _bytes_per_draw(variables: Mapping[str, Variable], chains: int) -> int:
    return 8 * chains * sum(math.prod(variable.shape) for variable in variables.values())


def _default_draws(variables: Mapping[str, Variable], chains: int, fewest: int) -> int:
    return int(np.clip(STORED_BYTES // max(_bytes_per_draw(variables, chains), 1), fewest, DRAWS))


def _table(names: list[str], columns: Any) -> xr.Dataset:
    statistics = {name: ("variable", column) for name, column in zip(STATISTICS, columns, strict=True)}
    return xr.Dataset(statistics, {"variable": np.array(names, object)})


def _cut(listed: int, total: int, which: str) -> list[str]:
    note = f"Listed are the {which} {listed} of {total:,} variables; variables.csv has all."
    return [note] if listed < total else []


def fit_directly(request: FitRequest[Conjugate]) -> Fit:
    """For a Dirichlet posterior: an exact table, and independent draws."""
    model, data, settings = request.model, request.data, request.settings
    why = "This posterior has a closed form and needs no sweeps"
    refuse_unused(why, warmup=settings.warmup, thin=settings.thin, max_sweeps=settings.max_sweeps)
    variables, concentration = model.variables(data), model.posterior(data)
    draws = settings.draws or _default_draws(variables, settings.chains, 1)
    size = 2 * draws * _bytes_per_draw(variables, settings.chains)
    within_limit("bytes of memory", size, "Keeping every draw", "Take fewer: the table is exact anyway.")
    runs = [model.exact_draws(data, draws, generator(request.seed, c)) for c in range(settings.chains)]
    tree = to_datatree({name: np.stack([run[name] for run in runs]) for name in runs[0]}, variables, data)
    # Summed from both ends, since the total less a huge count would lose a tiny remainder.
    before, after = (np.append(0, np.cumsum(part[:-1])) for part in (concentration, concentration[::-1]))
    rest, total = before + after[::-1], concentration.sum()
    sd = np.sqrt(concentration * rest / (total + 1)) / total
    columns = np.array([concentration / total, sd, *beta_interval(concentration, rest)])
    name, variable = next(iter(variables.items()))
    names = [f"{name}[{word}]" for word in data.vocabulary] if variable.shape else [name]
    tree["summary"] = _table(names, columns[:, : len(names)])
    listed = largest(concentration, LISTED) if len(names) > LISTED else range(len(names))
    pooled = [f"The {data.shape[0]:,} rows are pooled: the model has one distribution for all of them."]
    reason = f"No chain was needed: the {settings.chains * draws:,} draws are independent."
    diagnosis = "The posterior is known in closed form, so every figure is exact."
    return Fit(
        run=request.run,
        method="exact",
        model=model,
        convergence=Convergence("exact", "exact", reason, diagnosis, settings.chains, draws=draws),
        variables=[VariableSummary(names[i], *columns[:, i].tolist()) for i in listed],
        log_evidence=float(model.log_evidence(data)),
        notes=pooled * (data.shape[0] > 1) + _cut(len(listed), len(names), "most probable"),
        draws=tree,
    )


def _scalars(posterior: Any) -> Any:
    """Each scalar's name and its chains × draws, with the smallest variables first."""
    for name, array in sorted(posterior.data_vars.items(), key=lambda item: item[1].size):
        labels = product(*(map(str, array[dim].values) for dim in array.dims[2:]))
        flat = array.values.reshape(*array.shape[:2], -1)
        for index, label in enumerate(labels):
            yield f"{name}[{', '.join(label)}]" if label else name, flat[:, :, index]


def _series(model: Model, data: Counts, posterior: Any) -> Series:
    """The model's own label-free quantities, or else its first scalars. Events may rightly never occur."""
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    draws = {name: array.values.reshape(-1, *array.shape[2:]) for name, array in posterior.data_vars.items()}
    quantities = model.quantities(data) if isinstance(model, Bayesian) else []
    varying = [q for q in checkable(quantities, draws) if not q.event]
    values = [(q.name, np.reshape(q.evaluate(draws), shape)) for q in varying]
    chosen = values or islice(_scalars(posterior), DIAGNOSED)
    return {name: (name, trace.astype(np.float64)) for name, trace in chosen}


def fit_by_sampling(request: FitRequest[Model], sampler: Sampler[Any] | FunctionSampler) -> Fit:
    """For any model with a sampler."""
    model, data, settings = request.model, request.data, request.settings
    variables = model.variables(data)
    stages = settings.stages(SWEEPS, _default_draws(variables, settings.chains, DRAWS // 4))
    for stage, draws in request.chains(sampler).draws(stages):
        tree = to_datatree(draws, variables, data)
        posterior = tree["posterior"]
        convergence = diagnose(_series(model, data, posterior), stage, settings, settings.budget(SWEEPS))
        if convergence.status == "healthy":
            break
    arrays = sorted((array.values for array in posterior.data_vars.values()), key=np.size)
    flat = (array.reshape(settings.chains * stage.draws, -1) for array in arrays)
    blocks = (block for array in flat for block in np.array_split(array, array.size // 2**20 + 1, axis=1))
    columns = [_statistics(block.astype(np.float64)) for block in blocks]
    names = [name for name, _ in _scalars(posterior)]
    listed = [estimate(*scalar) for scalar in islice(_scalars(posterior), LISTED)]
    tree["summary"] = _table(names, np.concatenate(columns, axis=1))
    notes = _cut(len(listed), len(names), "first")
    result = Fit(run=request.run, method="mcmc", model=model, convergence=convergence, draws=tree)
    return replace(result, variables=listed, notes=notes)
