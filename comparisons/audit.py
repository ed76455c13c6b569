"""Judging a sampler's code, on cases chosen to magnify bugs."""

import dataclasses
import shlex
import sys
from collections.abc import Callable, Collection
from concurrent.futures import Executor
from typing import Any

import numpy as np

from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.audits.pool import watched_pool
from bentcoin.comparisons.audits.schedule import POSTERIOR, SKIPPABLE, AuditSchedule
from bentcoin.comparisons.evidence.estimate import above_zero, require_posterior
from bentcoin.comparisons.judging.expectations import require_exact, require_exact_draws
from bentcoin.comparisons.judging.judge import Rules
from bentcoin.comparisons.judging.reference import require_small
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Audit, Trial, Verdict, worst
from bentcoin.models import Case, InputError, as_counts
from bentcoin.models.core.naming import describe_model
from bentcoin.models.protocol import Auditable, Scalable
from bentcoin.samplers.functions.users import Function, Subject, find_subject
from bentcoin.samplers.protocol import Progress, silent
from bentcoin.samplers.running.workers import whole


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def audit(
    model: Any,
    sampler: Any,
    *,
    step: Function | None = None,
    conditional: Function | None = None,
    data: Any = None,
    case: str | None = None,
    tolerance: float = 0.01,
    skip: Collection[str] = (),
    seed: int = 0,
    timeout: float = 120,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
    notify: Callable[[str], None] = _to_stderr,
) -> Audit:
    """Test a sampler, cheapest tests first, and stop at the first clear failure.

    Parameters
    ----------
    model
        A model or its class. The audit's cases bring their own priors and number of topics, which the
        sampler must read from the model that it is handed. Only a `Gamma` prior carries over.
    sampler
        `sample(model, data, *, draws, rng)`, or "file.py:function", "module:function" or an adapter's name.
    step, conditional
        The optional functions. By default they are looked for in the sampler's module.
    data
        Audit on these data, at the model's own priors, instead of on the built-in cases.
    case, skip
        Run only the case of this name; leave out tests from `SKIPPABLE`.
    timeout
        Seconds after which a call counts as a hang, beyond what its earlier speed suggests.
    executor
        Where to run the sampler instead of in fresh processes. Hangs and crashes are then not caught.
    """
    skip = {name.lower() for name in ([skip] if isinstance(skip, str) else skip)}
    if unknown := skip - set(SKIPPABLE):
        raise InputError(f"Cannot skip {', '.join(unknown)}. Choose from {', '.join(SKIPPABLE)}.")
    Rules(tolerance, FALSE_ALARM_RATE)
    seed, model = whole(seed, "seed", 0), _instance(model)
    cases, large = _cases(model, data, case)
    subject = find_subject(model, sampler, step, conditional)
    trials = []
    with watched_pool(executor, jobs, above_zero(timeout, "timeout"), progress) as shop:
        contexts = [AuditContext(subject, each, shop, seed) for each in cases]
        at_scale = None if large is None else AuditContext(subject, large, shop, seed)
        for trial in AuditSchedule(contexts, at_scale, tolerance, skip, notify).trials():
            trials.append(trial)
            if trial.verdict == "fail":
                break
    verdict, reason, bound = _conclude(trials, subject)
    options = ["--seed", str(seed), "--tolerance", f"{tolerance:g}"] + ["--case", trials[-1].case] * (
        data is None and bool(trials)
    )
    for name, prior in getattr(model, "unknown_priors", {}).items():
        options += [f"--{name}", str(prior)]
    command = shlex.join(["bentcoin", "audit", describe_model(model)["name"], subject.name, *options])
    return Audit(
        run=provenance(
            model,
            None if data is None else cases[0].data,
            seed,
            tolerance=tolerance,
            case=case,
            skip=sorted(skip),
        ),
        verdict=verdict,
        reason=reason,
        bound=bound,
        sampler=subject.name,
        trials=trials,
        cases=[_describe(each) for each in filter(None, [*cases, large])],
        unchecked=_unchecked(trials, subject, skip),
        reproduce=command if verdict == "fail" and data is None else "",
    )


def assert_correct(model: Any, sampler: Any, **options: Any) -> Audit:
    """For a test suite: run `audit`, and raise `AssertionError` unless its verdict is pass."""
    result = audit(model, sampler, **options)
    if result.verdict != "pass":
        raise AssertionError(result.summary())
    return result


def _instance(model: Any) -> Any:
    if not isinstance(model, type):
        return model
    return model(topics=2) if "topics" in {field.name for field in dataclasses.fields(model)} else model()


def _cases(model: Any, data: Any, only: str | None) -> tuple[list[Case], Case | None]:
    """The small cases, and the large one."""
    require_posterior(model)
    require_exact(model)
    if data is not None:
        require_small(model, data := as_counts(data))
        require_exact_draws(model, data)
        return [Case("your-data", model, data, "The data and priors that were given.")], None
    if not isinstance(model, Auditable):
        raise InputError(f"{type(model).__name__} has no audit_cases. Give the audit some data with --data.")
    cases = list(model.audit_cases())
    large = (
        model.large_case().case
        if isinstance(model, Scalable) and not getattr(model, "unknown_priors", None)
        else None
    )
    names = [each.name for each in filter(None, [*cases, large])]
    if only is None:
        return cases, large
    if only not in names:
        raise InputError(f"There is no case {only!r}. Choose from {', '.join(names)}.")
    return [each for each in cases if each.name == only], large if large and large.name == only else None


def _conclude(trials: list[Trial], subject: Subject) -> tuple[Verdict, str, float]:
    held = [trial for trial in trials if trial.verdict != "skipped"]
    looks = [trial.judgement for trial in held if trial.judgement and trial.test.startswith(POSTERIOR)]
    bound = float(np.max([look.bound for look in looks])) if looks else np.nan
    verdict = worst(trial.verdict for trial in trials if trial.verdict != "skipped")
    if verdict == "pass" and (not looks or subject.approximate):
        verdict = "inconclusive"
    leading = next((trial for trial in held if trial.verdict == verdict), None)
    if verdict == "pass":
        cases = f"{len(looks)} cases" if len(looks) > 1 else "the one case"
        reason = (
            f"The sampler passes all {len(held)} tests. On {cases} its means and spreads "
            "are right to "
            f"within {bound:.2g} posterior SD of the exact answers."
        )
    elif leading:
        reason = (
            f"The sampler {'fails' if verdict == 'fail' else 'has no verdict from'} the test "
            f"“{leading.test}” on the case {leading.case}. {leading.detail}"
        )
    else:
        reason = "No fault was found, but no run was long enough for a pass, or no case was supported."
    if subject.approximate:
        errors = [
            abs(error) for look in looks for f in look.findings for error in (f.mean_error, f.spread_error)
        ]
        reason = (
            "This method is approximate by design; its largest error here is "
            f"{np.nanmax([0, *errors]):.2g} posterior SD. {reason}"
        )
    return verdict, reason, bound


def _describe(case: Case) -> dict[str, Any]:
    small = case.data.shape[0] * case.data.shape[1] <= 400
    counts = {"counts": case.data.counts.toarray().tolist()} if small else {}
    return {"name": case.name, "description": case.description, "model": describe_model(case.model), **counts}


def _unchecked(trials: list[Trial], subject: Subject, skip: Collection[str]) -> list[str]:
    found = [
        f"{trial.test} on {trial.case}. {trial.detail}" for trial in trials if trial.verdict == "skipped"
    ]
    found += [f"{name}, which was skipped on request." for name in sorted(skip)]
    needs = {"step": "invariance and Geweke", "conditional": "the conditional"}
    found += [
        f"{tests}, for want of a `{role}` function."
        for role, tests in needs.items()
        if role not in subject.functions
    ]
    missed = {name for trial in trials if trial.judgement for name in trial.judgement.unchecked}
    return found + [f"{len(missed)} quantities, for want of the variables that they need."] * bool(missed)
