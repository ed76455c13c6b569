"""From traces to a plain statement of whether the chains can be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bentcoin.analysis.fitting.records import Convergence, Status, Trace
from bentcoin.comparisons.judging.measures import diagnostics
from bentcoin.comparisons.judging.measures.diagnostics import FEWEST_DIAGNOSED, GRAIN, health, is_still
from bentcoin.formats.storage.results import rounded
from bentcoin.models.checks.watched_indices import spread
from bentcoin.samplers import Lengths, Settings

POINTS, ALL_POINTS = 200, 1600  # shown per trace and chain, and per chain over all traces
RULE = f"R-hat at most {diagnostics.LARGEST_RHAT} and bulk and tail ESS at least {diagnostics.LEAST_ESS}"

type Series = Mapping[str, tuple[str, np.ndarray]]
"""By name, each trace's label and its values as chains × draws."""


def diagnose(series: Series, stage: Lengths, settings: Settings, budget: int) -> Convergence:
    """Judge the draws of `stage`, as if the run ended with it."""
    shown = spread(stage.draws, min(POINTS, max(20, ALL_POINTS // max(len(series), 1))))
    traces = []
    for name, (label, values) in series.items():
        found, points = health(values), [rounded(chain, 9) for chain in values[:, shown]]
        healthy = settings.chains > 1 and not found.complaint and not is_still(values).any()
        steps = stage.sweeps()[shown].tolist()
        traces.append(Trace(name, label, steps, points, **vars(found), healthy=healthy))
    status, diagnosis = _explain(series, traces, settings.chains, stage.draws)
    stopped: Any = "lengths" if settings.draws else "healthy" if status == "healthy" else "budget"
    why = {
        "lengths": "as the lengths given ask",
        "healthy": "because the diagnostics were healthy",
        "budget": f"because the budget of {budget:,} ran out",
    }[stopped]
    reason = f"Stopped after {stage.end:,} sweep{'s' * (stage.end > 1)} per chain, {why}."
    lengths = stage.warmup, stage.draws, stage.thin, stage.end, stage.end if settings.draws else budget
    return Convergence(status, stopped, reason, diagnosis, settings.chains, *lengths, traces)


def _apart(values: np.ndarray) -> bool:
    """Whether the chains lie further from one another than each one wanders."""
    between = values.mean(axis=1).std(ddof=1)
    return bool(between > values.std(axis=1).mean() + GRAIN * np.abs(values).max())


def _drifting(values: np.ndarray) -> bool:
    """Whether every chain's second half lies to the same side of its first, by more than its own noise."""
    first, second = np.array_split(values, 2, axis=1)
    shift = second.mean(axis=1) - first.mean(axis=1)
    return bool((np.abs(shift) > second.std(axis=1)).all() and abs(np.sign(shift).sum()) == len(values))


def _explain(series: Series, traces: list[Trace], chains: int, draws: int) -> tuple[Status, str]:
    if chains < 2 or draws < FEWEST_DIAGNOSED or not traces:
        return "undiagnosed", (
            f"There is no diagnosis of convergence, which needs at least 2 chains of {FEWEST_DIAGNOSED} "
            f"draws; this run has {chains:,} of {draws:,}."
        )
    if broken := [label for label, values in series.values() if not np.isfinite(values).all()]:
        return "undiagnosed", f"There is no diagnosis: the {broken[0]} is not finite in every draw."
    ailing = [trace for trace in traces if not trace.healthy]
    if not ailing:
        return "healthy", f"The chains agree: every trace has {RULE}."
    measured = [trace for trace in ailing if not np.isnan(trace.rhat)]
    worst = max(measured, key=lambda trace: trace.rhat, default=None)
    figures = f" ({worst.label}: R-hat {worst.rhat:.3f}, bulk ESS {worst.ess_bulk:,.0f})" if worst else ""
    if any(_drifting(values) for _, values in series.values()):
        return (
            "unsettled",
            f"The chains have not converged: they are still drifting{figures}. Run more sweeps.",
        )
    if any(_apart(values) for _, values in series.values()):
        return "modes", (
            f"The chains have not converged: they settled in different modes, or move too slowly to meet"
            f"{figures}. No one chain covers the posterior."
        )
    if worst is None:
        return "undiagnosed", (
            f"There is no diagnosis: the {ailing[0].label} never moved, and is the same in every chain. "
            "Either the data leave no doubt about it, or all chains are stuck alike."
        )
    return "unsettled", f"The chains are not yet healthy{figures}, which needs {RULE}. Run more sweeps."
