"""Fits that end in a table of variables: conjugate models, and any model that has only a sampler."""

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np
import xarray as xr

from bentcoin.analysis.fitting.diagnosis import Series, diagnose, diagnostics
from bentcoin.analysis.topics.explorer import largest
from bentcoin.analysis.topics.marginals import beta_interval
from bentcoin.analysis.topics.records import TAILS, Convergence, VariableSummary
from bentcoin.models import Counts, Variable
from bentcoin.models.core.limits import within_limit
from bentcoin.models.protocol import Bayesian
from bentcoin.samplers.protocol import Progress
from bentcoin.samplers.running.chains import sample, to_datatree
from bentcoin.samplers.running.lengths import Plan, Settings
from bentcoin.samplers.running.workers import generator

LISTED = 200  # variables in the JSON; the CSV has them all
DIAGNOSED = 50  # scalars whose traces are judged, where the model names no quantities
STORED_BYTES = 32 * 2**20  # by default, for all draws
DRAWS, SWEEPS = 1000, 16_000
STATISTICS = ("mean", "sd", "lower", "upper")


def estimate(name: str, values: np.ndarray) -> VariableSummary:
    """The summary of one scalar's chains × draws."""
    values = values.astype(np.float64)
    rhat, bulk, _ = diagnostics(values)
    mcse = math.nan
    if not math.isnan(bulk):
        from arviz_stats.base import array_stats

        mcse = float(array_stats.mcse(values))
    mean, sd, lower, upper = map(float, _statistics(values.ravel()))
    return VariableSummary(name, mean, sd, lower, upper, rhat, bulk, mcse)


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
    return [f"Listed are the {which} {listed} of {total:,} variables; variables.csv has all."] * (
        listed < total
    )


def fit_directly(model: Any, data: Counts, settings: Settings) -> dict[str, Any]:
    """The fields of `Fit` for a Dirichlet posterior: an exact table, and independent draws."""
    variables, concentration = model.variables(data), model.posterior(data)
    draws = settings.draws or _default_draws(variables, settings.chains, 1)
    size = 2 * draws * _bytes_per_draw(variables, settings.chains)
    within_limit(
        "bytes of memory", size, "Keeping every draw", "Take fewer draws: the table is exact anyway."
    )
    runs = [model.exact_draws(data, draws, generator(settings.seed, c)) for c in range(settings.chains)]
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
    return {
        "convergence": Convergence("exact", "exact", reason, diagnosis, settings.chains, draws=draws),
        "variables": [VariableSummary(names[i], *columns[:, i].tolist()) for i in listed],
        "log_evidence": float(model.log_evidence(data)),
        "notes": pooled * (data.shape[0] > 1) + _cut(len(listed), len(names), "most probable"),
        "draws": tree,
    }


def _plans(settings: Settings, most_draws: int) -> list[Plan]:
    """The usual plans, but thinned so that a longer run stores no more. Each is run afresh."""
    plans = replace(settings, thin=settings.thin or 1).plans(SWEEPS)
    if settings.draws:
        return plans
    plans = [plan for plan in plans[:-1] if plan.draws >= most_draws] + plans[-1:]
    if settings.thin:
        return plans
    thins = [math.ceil(plan.draws / most_draws) for plan in plans]
    return [Plan(plan.warmup, plan.draws // thin, thin) for plan, thin in zip(plans, thins, strict=True)]


def _scalars(posterior: Any) -> Any:
    """Each scalar's name and its chains × draws, with the smallest variables first."""
    for name, array in sorted(posterior.data_vars.items(), key=lambda item: item[1].size):
        labels = product(*(map(str, array[dim].values) for dim in array.dims[2:]))
        flat = array.values.reshape(*array.shape[:2], -1)
        for index, label in enumerate(labels):
            yield f"{name}[{', '.join(label)}]" if label else name, flat[:, :, index]


def _series(model: Any, data: Counts, posterior: Any) -> Series:
    """The model's own label-free quantities, or else its first scalars. Events may rightly never occur."""
    shape = posterior.sizes["chain"], posterior.sizes["draw"]
    draws = {name: array.values.reshape(-1, *array.shape[2:]) for name, array in posterior.data_vars.items()}
    quantities = model.quantities(data) if isinstance(model, Bayesian) else []
    values = [
        (quantity.name, np.reshape(quantity.evaluate(draws), shape))
        for quantity in quantities
        if not quantity.event and set(quantity.needs) <= draws.keys()
    ]
    chosen = values or islice(_scalars(posterior), DIAGNOSED)
    return {name: (name, trace.astype(np.float64)) for name, trace in chosen}


def fit_by_sampling(
    model: Any, data: Counts, settings: Settings, executor: Executor, progress: Progress
) -> dict[str, Any]:
    """The fields of `Fit` for any model with a registered sampler."""
    for plan in _plans(settings, _default_draws(model.variables(data), settings.chains, DRAWS // 4)):
        lengths = {"chains": settings.chains, **vars(plan)}
        tree = sample(model, data, **lengths, seed=settings.seed, executor=executor, progress=progress)
        posterior = tree["posterior"]
        convergence = diagnose(_series(model, data, posterior), plan, settings, settings.budget(SWEEPS))
        if convergence.status == "healthy":
            break
    arrays = sorted((array.values for array in posterior.data_vars.values()), key=np.size)
    flat = (array.reshape(settings.chains * plan.draws, -1) for array in arrays)
    blocks = (block for array in flat for block in np.array_split(array, array.size // 2**20 + 1, axis=1))
    columns = [_statistics(block.astype(np.float64)) for block in blocks]
    names = [name for name, _ in _scalars(posterior)]
    listed = [estimate(*scalar) for scalar in islice(_scalars(posterior), LISTED)]
    tree["summary"] = _table(names, np.concatenate(columns, axis=1))
    notes = _cut(len(listed), len(names), "first")
    return {"convergence": convergence, "variables": listed, "notes": notes, "draws": tree}
