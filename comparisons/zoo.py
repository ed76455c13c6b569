"""The whole zoo on its built-in cases."""

from concurrent.futures import Executor, as_completed
from dataclasses import replace
from typing import Any

import numpy as np

from bentcoin.comparisons.cases import builtin_cases
from bentcoin.comparisons.compare import compare
from bentcoin.comparisons.engines.pymc import ensure_compile_folder
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Comparison, Zoo, worst
from bentcoin.models import Case
from bentcoin.samplers.protocol import Progress, silent
from bentcoin.samplers.running.processes import processes

# Each case, in the page's order, with the priors that differ from its own. NUTS diverges at beta = 0.1.
SHOWN: dict[str, dict[str, float]] = {
    "four-tosses": {},
    "ten-tosses": {},
    "bag-of-coins": {},
    "die": {},
    "mixture-2": {},
    "tiny": {},
    "three-documents": {"beta": 1.0},
    "two-themes": {},
}


def _compare(case: Case, settings: dict[str, Any]) -> Comparison:
    result = compare(
        case.model, case.data, jobs=1, false_alarm_rate=FALSE_ALARM_RATE / len(SHOWN), **settings
    )
    return replace(result, case=case.name, description=case.description, draws=None)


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
    cases = [replace(case, model=replace(case.model, **SHOWN[case.name])) for case in cases]
    ensure_compile_folder()  # here, since the workers are killed and could not remove it
    with processes(executor, jobs, len(cases)) as pool:
        largest_first = sorted(cases, key=lambda case: -case.data.counts.nnz)
        futures = {
            case.name: pool.submit(_compare, case, settings | {"seed": seed}) for case in largest_first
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
    if verdict == "pass":
        unsettled = [c.case for c in comparisons if any(j.verdict != "pass" for j in c.engines.values())]
        reason = (
            f"All {len(cases)} cases pass. Wherever there is a posterior, our sampler is right to within "
            f"{bound:.2g} posterior SD "
            "of the exact answer." + (f" PyMC has no verdict on {', '.join(unsettled)}." if unsettled else "")
        )
    run = provenance(None, None, seed, **settings)
    return Zoo(run=run, verdict=verdict, reason=reason, bound=bound, comparisons=comparisons)
