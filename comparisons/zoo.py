"""The whole zoo on its built-in cases."""

from concurrent.futures import Executor, as_completed
from dataclasses import replace
from typing import Any

import numpy as np

from bentcoin.comparisons.advice import with_options
from bentcoin.comparisons.cases import builtin_cases
from bentcoin.comparisons.compare import compare
from bentcoin.comparisons.engines.pymc.setup import ensure_compile_folder
from bentcoin.comparisons.engines.trial import longest
from bentcoin.comparisons.judged import Comparison, Zoo
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Judgement, worst
from bentcoin.models import Bayesian, Case
from bentcoin.samplers import Progress, silent
from bentcoin.samplers.running.processes import processes

SHOWN = (
    "four-tosses",
    "ten-tosses",
    "bag-of-coins",
    "die",
    "mixture-2",
    "mixture-defaults",
    "mixture-sparse",
    "tiny",
    "tiny-defaults",
    "tiny-sparse",
    "three-documents",
    "two-themes",
)


def _compare(case: Case, jobs: int | None, settings: dict[str, Any]) -> Comparison:
    if not isinstance(case.model, Bayesian):  # the other settings concern draws
        settings = {name: value for name, value in settings.items() if name in ("seed", "chains")}
    rate = FALSE_ALARM_RATE / len(SHOWN)
    result = compare(case.model, case.data, jobs=jobs, false_alarm_rate=rate, **settings)
    return replace(result, case=case.name, description=case.description, draws=None)


def _enough_for_all(
    comparisons: list[Comparison], unsettled: list[Judgement], settings: dict[str, Any]
) -> dict[str, int]:
    """The options that the slowest case needs. Each case thins itself, unless one needs more than that."""
    every = [judgement for comparison in comparisons for judgement in comparison.engines.values()]
    options = longest([judgement.retry for judgement in unsettled])
    if "draws" in options:
        options["draws"] = max(judgement.retry.get("draws", judgement.draws) for judgement in every)
    if settings.get("thin") or any(j.retry.get("thin", 1) > j.thin for j in unsettled):
        options["thin"] = max(judgement.retry.get("thin", judgement.thin) for judgement in every)
    return options


def run_zoo(
    *,
    seed: int = 0,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Zoo:
    """Compare every model's engines, within one false-alarm rate. Other `settings` go to `compare`."""
    cases = [builtin_cases()[name] for name in SHOWN]
    ensure_compile_folder()  # here, since the workers are killed and could not remove it
    with processes(executor, jobs, len(cases)) as pool:
        largest_first = sorted(cases, key=lambda case: -case.data.counts.nnz)
        futures = {  # the largest would outlast all the others on one thread
            case.name: pool.submit(_compare, case, 1 if place else jobs, settings | {"seed": seed})
            for place, case in enumerate(largest_first)
        }
        progress("Comparing the models", 0, len(cases))
        for done, future in enumerate(as_completed(futures.values()), 1):
            future.result()
            progress("Comparing the models", done, len(cases))
    comparisons = [futures[case.name].result() for case in cases]
    verdict = worst(comparison.verdict for comparison in comparisons)
    bound = float(np.max([comparison.bound for comparison in comparisons if comparison.judge == "exact"]))
    leading = next(comparison for comparison in comparisons if comparison.verdict == verdict)
    reason = f"On {leading.case}: {leading.reason}"
    unsettled = [j for c in comparisons if c.verdict == verdict for j in c.engines.values() if j.retry]
    if verdict == "inconclusive" and (
        remedy := next((j.remedy for j in unsettled if j.remedy in reason), "")
    ):
        reason = reason.replace(remedy, with_options(_enough_for_all(comparisons, unsettled, settings)))
    short = [c.case for c in comparisons if c.scope and verdict == "pass"]
    if verdict == "pass":
        reason = (
            f"All {len(cases)} cases pass. Wherever there is a posterior, our sampler is right to within "
            f"{bound:.2g} posterior SD "
            "of the exact answer." + (f" PyMC has no verdict on {', '.join(short)}." if short else "")
        )
    run = provenance(None, None, seed, **settings)
    return Zoo(
        run=run,
        verdict=verdict,
        reason=reason,
        bound=bound,
        diagnosis=leading.diagnosis,
        scope="for numba only" * bool(short),
        comparisons=comparisons,
    )
