"""A case for other programs: its data, the exact values, and exact draws."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from bentcoin.comparisons.judging.measures.expectations import (
    FEWEST_DRAWS,
    exact_expectations,
    require_exact_draws,
)
from bentcoin.comparisons.judging.measures.panel import Panel
from bentcoin.comparisons.programs import program_inputs
from bentcoin.comparisons.result import Result, provenance
from bentcoin.formats import posteriordb_files, write_draws, write_jags_data, write_stan_json
from bentcoin.formats.storage.results import UNLISTED
from bentcoin.models import Model, OutOfReach, whole, within_limit
from bentcoin.models.core.naming import describe_model
from bentcoin.models.declared.model import DeclaredModel, as_problem
from bentcoin.models.protocol import PyMCModel, require_posterior, state_size
from bentcoin.samplers import Stream, generator
from bentcoin.samplers.running.sample import to_datatree

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False, kw_only=True)
class Export(Result):
    """Reference values. A quantity's `mcse` is 0 where its moments are exact, and not from exact draws.

    With no exact answer in reach only the data are exported, and `note` says why.
    """

    kind: ClassVar[str] = "export"

    log_evidence: float | None
    quantities: list[dict[str, Any]]
    note: str
    draws: "xr.DataTree | None" = field(metadata=UNLISTED)
    writers: dict[str, Callable[[Path], None]] = field(metadata=UNLISTED)

    def summary(self) -> str:
        """What there is."""
        if self.log_evidence is None:
            return f"Exported the data alone. {self.note}"
        values = f"{len(self.quantities)} reference values"
        return f"Exact log evidence {self.log_evidence:.9f}, {values}, and exact draws."

    def files(self) -> dict[str, Callable[[Path], None]]:
        """Writers for `OutputFolder.publish`."""
        return self.writers


def export(
    model: Model | PyMCModel,
    data: Any = None,
    *,
    name: str = "data",
    chains: int = 10,
    draws: int = 1000,
    seed: int = 0,
) -> Export:
    """Data for Stan and JAGS, reference values, and independent exact draws, also in posteriordb's layout."""
    model, data = as_problem(model, data)
    model = require_posterior(model)
    variables, total = model.variables(data), whole(chains, "chains", 1) * whole(draws, "draws", 1)
    inputs = program_inputs(
        *((model.to_pymc(data), data.arrays) if isinstance(model, DeclaredModel) else (model, data))
    )
    writers = {
        "data.json": lambda path: write_stan_json(path, inputs),
        "data.R": lambda path: write_jags_data(path, inputs),
    }
    run = provenance(model, data, seed, chains=chains, draws=draws)
    try:
        model = require_exact_draws(model, data)
    except OutOfReach as error:
        return Export(run=run, log_evidence=None, quantities=[], note=str(error), draws=None, writers=writers)
    size = 200 * total * state_size(model, data)
    within_limit("bytes of memory", size, "Exporting the draws", "Take fewer draws.")
    exact = model.exact_draws(data, total, generator(seed))
    exact = {key: values.reshape(chains, draws, *values.shape[1:]) for key, values in exact.items()}
    rng = generator(seed, Stream.REFERENCE)
    known = exact_expectations(Panel(model, data, exact), FEWEST_DRAWS, rng)
    moments = zip(known.panel.rows, known.ruler.centre + known.mean, known.variance, known.draws, strict=True)
    quantities = [
        {"name": row.name, "mean": float(mean), "sd": math.sqrt(variance), "mcse": math.sqrt(variance / size)}
        for row, mean, variance, size in moments
        if row.family is None
    ]
    tree = to_datatree(exact, variables, data)
    from_one = {key: values + (variables[key].kind == "label") for key, values in exact.items()}
    means = {key: (v.mean(axis=(0, 1)), v.std(axis=(0, 1)) / math.sqrt(total)) for key, v in from_one.items()}
    title = "-".join(re.sub(r"\W", "_", part) for part in (name, describe_model(model).name))
    writers |= posteriordb_files(
        title, inputs, from_one, means, f"Independent draws from the exact posterior of {model!r}."
    )
    writers["draws.nc"] = lambda path: write_draws(path, tree)
    note = "Labels run from 0 in draws.nc, and from 1 in posteriordb's layout."
    value = model.log_evidence(data)
    return Export(run=run, log_evidence=value, quantities=quantities, note=note, draws=tree, writers=writers)
