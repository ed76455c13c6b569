"""From traces to a plain statement of whether the chains can be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bentcoin.analysis.topics.records import NAN, Convergence, Status, Trace
from bentcoin.comparisons.judging.diagnostics import LARGEST_RHAT, LEAST_ESS, rhat_and_ess
from bentcoin.samplers.running.lengths import Plan, Settings

FEWEST_DRAWS = 8
ROUNDING = 2.0**-36  # of a trace's size: smaller differences are no movement
POINTS, ALL_POINTS = 200, 1600  # shown per trace and chain, and per chain over all traces
RULE = f"R-hat at most {LARGEST_RHAT} and bulk and tail ESS at least {LEAST_ESS}"

type Series = Mapping[str, tuple[str, np.ndarray]]
"""By name, each trace's label and its values as chains × draws."""


def diagnostics(values: np.ndarray) -> tuple[float, float, float]:
    """R-hat, bulk ESS and tail ESS of chains × draws; NaN where the draws are few, constant or not finite."""
    if values.shape[1] < FEWEST_DRAWS or not np.isfinite(values).all() or _still(values).all():
        return NAN, NAN, NAN
    # Ranks would tell apart values that differ only by the order of a sum, and so by the topics' labels.
    grain = ROUNDING * np.abs(values).max()
    return rhat_and_ess((values / grain).round())


def spread_out(length: int, most: int = POINTS) -> np.ndarray:
    """At most `most` evenly spaced indices, the first and the last included."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def rounded(values: Any, digits: int = 4) -> list[float]:
    """Numbers cut to significant digits, for a small JSON file."""
    return [float(f"{value:.{digits}g}") for value in values]


def diagnose(series: Series, plan: Plan, settings: Settings, budget: int) -> Convergence:
    """Judge the draws of `plan`, as if the run ended with it."""
    shown = spread_out(plan.draws, min(POINTS, max(20, ALL_POINTS // max(len(series), 1))))
    traces = []
    for name, (label, values) in series.items():
        rhat, bulk, tail = diagnostics(values)
        healthy = rhat <= LARGEST_RHAT and bulk >= LEAST_ESS and tail >= LEAST_ESS
        points = [rounded(chain, 9) for chain in values[:, shown]]
        healthy = healthy and not _still(values).any()
        traces.append(Trace(name, label, plan.sweeps()[shown].tolist(), points, rhat, bulk, tail, healthy))
    status, diagnosis = _explain(series, traces, settings.chains, plan.draws)
    stopped: Any = "lengths" if settings.draws else "healthy" if status == "healthy" else "budget"
    why = {
        "lengths": "as the lengths given ask",
        "healthy": "because the diagnostics were healthy",
        "budget": f"because the budget of {budget:,} ran out",
    }[stopped]
    reason = f"Stopped after {plan.end:,} sweep{'s' * (plan.end > 1)} per chain, {why}."
    lengths = plan.warmup, plan.draws, plan.thin, plan.end, plan.end if settings.draws else budget
    return Convergence(status, stopped, reason, diagnosis, settings.chains, *lengths, traces)


def _still(values: np.ndarray) -> np.ndarray:
    """For each chain, whether it moves by no more than rounding."""
    return np.ptp(values, axis=1) <= ROUNDING * np.abs(values).max(axis=1)


def _apart(values: np.ndarray) -> bool:
    """Whether the chains lie further from one another than each one wanders."""
    between = values.mean(axis=1).std(ddof=1)
    return bool(between > values.std(axis=1).mean() + ROUNDING * np.abs(values).max())


def _drifting(values: np.ndarray) -> bool:
    """Whether every chain's second half lies to the same side of its first, by more than its own noise."""
    first, second = np.array_split(values, 2, axis=1)
    shift = second.mean(axis=1) - first.mean(axis=1)
    return bool((np.abs(shift) > second.std(axis=1)).all() and abs(np.sign(shift).sum()) == len(values))


def _explain(series: Series, traces: list[Trace], chains: int, draws: int) -> tuple[Status, str]:
    if chains < 2 or draws < FEWEST_DRAWS or not traces:
        return "undiagnosed", (
            f"There is no diagnosis of convergence, which needs at least 2 chains of {FEWEST_DRAWS} "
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
            f"The chains have not converged, and are still drifting{figures}. Run more sweeps.",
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
