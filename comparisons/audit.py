"""Judging a sampler's code, on cases chosen to magnify bugs."""

import shlex
import sys
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from bentcoin.comparisons.advice import NONE_IN_REACH, file_spec, model_spec
from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.audits.pool import watched_pool
from bentcoin.comparisons.audits.real_size import CONDITIONALS
from bentcoin.comparisons.audits.schedule import EXTENDED, POSTERIOR, SECOND_LOOK, TESTS, AuditSchedule
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.measures.expectations import has_exact_judge
from bentcoin.comparisons.judging.reference import is_small, require_small
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, Audit, CaseRecord, Trial, Verdict
from bentcoin.models import Case, InputError, Model, as_counts
from bentcoin.models.core.limits import above_zero, refuse_unused, whole
from bentcoin.models.core.naming import prior_names
from bentcoin.models.protocol import (
    Auditable,
    Collapsible,
    Exact,
    HasConditionals,
    RealSize,
    Scalable,
    require_posterior,
    unknown_priors,
)
from bentcoin.samplers import Progress, SamplerChoice, sampler_for, silent
from bentcoin.samplers.functions.loading import send_by_value
from bentcoin.samplers.functions.ours import SamplerFunctions
from bentcoin.samplers.functions.users import Function, FunctionSampler


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def audit(
    model: Model | type,
    sampler: SamplerChoice,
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
        `sample(model, data, *, draws, rng)`, or "file.py:function", "module:function" or a registered name.
    step, conditional
        The optional functions. By default they are looked for in the sampler's module.
    data
        Audit on these data, at the model's own priors, instead of on the built-in cases.
    case, skip
        Run only the case of this name; leave out these tests, such as "scale".
    timeout
        Seconds after which a call counts as a hang, beyond what its earlier speed suggests.
    executor
        Where to run the sampler instead of in fresh processes. Hangs and crashes are then not caught.
    """
    skip = {name.lower() for name in ([skip] if isinstance(skip, str) else skip)}
    if unknown := skip - set(skippable := dict.fromkeys(test.option for test in TESTS)):
        raise InputError(f"Cannot skip {', '.join(unknown)}. Choose from {', '.join(skippable)}.")
    Rules(tolerance, FALSE_ALARM_RATE)
    seed, model = whole(seed, "seed", 0), _instance(model)
    cases, large, real = _cases(model, data, case)
    functions = functions_of(model, sampler, step=step, conditional=conditional)
    trials = []
    with watched_pool(executor, jobs, above_zero(timeout, "timeout"), progress) as pool:
        contexts = {each.name: AuditContext(functions, each, pool, seed) for each in cases}
        at_scale = AuditContext(functions, large, pool, seed) if large else None
        at_size = [AuditContext(functions, each, pool, seed) for each in real]
        lacking = _lacking(next(iter(contexts.values()), None), skip)
        for trial in AuditSchedule(
            contexts, at_scale, at_size, data is not None, tolerance, skip, notify
        ).trials():
            trials.append(trial)
            if trial.verdict == "fail":
                break
    verdict, reason, bound, leading = _conclude(trials, functions)
    diagnosis, reproduce = "", ""
    if verdict == "fail":
        last = trials[-1]
        diagnosis = "" if last.judgement is None else last.judgement.diagnosis
        reason = " ".join(filter(None, (reason, diagnosis, _next_step(last, model, functions, data is None))))
        options = {"seed": seed, "tolerance": tolerance, "case": last.case}
        reproduce = _reproduce(model, sampler, bool(step or conditional), options) if data is None else ""
    own = None if data is None else [*cases, *real][0].data
    return Audit(
        run=provenance(model, own, seed, tolerance=tolerance, case=case, skip=sorted(skip)),
        verdict=verdict,
        reason=reason,
        bound=bound,
        diagnosis=diagnosis,
        judge="conditionals" if data is not None and real else "exact",
        sampler=functions.name,
        trials=[t if t.decides or t is leading else replace(t, judgement=None) for t in trials],
        cases=[*{c.name: CaseRecord.of(c) for c in filter(None, [*cases, large, *real])}.values()],
        unchecked=_unchecked(trials, lacking, contexts.values()),
        reproduce=reproduce,
    )


def assert_correct(model: Model | type, sampler: SamplerChoice, **options: Any) -> Audit:
    """For a test suite: run `audit`, and raise `AssertionError` unless its verdict is pass."""
    result = audit(model, sampler, **options)
    if result.verdict != "pass":
        raise AssertionError(result.summary())
    return result


def _instance(model: Model | type) -> Model:
    if not isinstance(model, type):
        return model
    return model(topics=2) if "topics" in prior_names(model) else model()


def _cases(model: Model, data: Any, only: str | None) -> tuple[list[Case], Case | None, list[Case]]:
    """The small cases, the large one with a known posterior, and those that their conditionals judge."""
    require_posterior(model)
    if data is not None:
        refuse_unused("The audit runs on your data alone", case=only)
        own = Case("your-data", model, data := as_counts(data), "The data and priors that were given.")
        if not isinstance(model, HasConditionals):
            require_small(model, data)
        small = is_small(model, data)
        local = isinstance(model, HasConditionals) and not (small and has_exact_judge(model, data))
        return [own] * small, None, [own] * local
    if not isinstance(model, Auditable):
        raise InputError(f"{type(model).__name__} has no audit_cases. Give the audit some data with --data.")
    cases, fixed = list(model.audit_cases()), not unknown_priors(model)
    large = [model.large_case().case] if isinstance(model, Scalable) and fixed else []
    real: list[Case] = list(model.real_size_cases()) if isinstance(model, RealSize) and fixed else []
    if only not in (None, *(names := [each.name for each in (*cases, *large, *real)])):
        raise InputError(f"There is no case {only!r}. Choose from {', '.join(names)}.")
    cases, large, real = (
        [each for each in kind if only in (None, each.name)] for kind in (cases, large, real)
    )
    return cases, next(iter(large), None), real


def _conclude(trials: list[Trial], functions: FunctionSampler) -> tuple[Verdict, str, float, Trial | None]:
    """The verdict, its reason, the bound, and the test that stands in the way of a pass."""
    held = [trial for trial in trials if trial.verdict != "skipped"]
    judged = [(trial, trial.judgement) for trial in held if trial.judgement is not None]
    looks = [
        judgement for trial, judgement in judged if trial.decides and trial.test in (POSTERIOR, EXTENDED)
    ]
    bound = float(np.max([look.bound for look in looks])) if looks else np.nan
    blocking = [trial for trial in held if trial.verdict != "pass" and (trial.decides or not looks)]
    leading = min(
        blocking, key=lambda t: (t.verdict != "fail", not t.decides, POSTERIOR not in t.test), default=None
    )
    verdict: Verdict = "fail" if leading is not None and leading.verdict == "fail" else "inconclusive"
    if leading is not None:
        reason = (
            f"The sampler {'fails' if verdict == 'fail' else 'has no verdict from'} the test "
            f"“{leading.test}” on the case {leading.case}. {leading.detail} {leading.remedy}"
        ).strip()
    elif not looks and (decided := [j for t, j in judged if t.test == CONDITIONALS and j]):
        verdict, bound = "pass", decided[0].bound
        reason = f"The sampler passes on these data, judged by the model's conditionals. {decided[0].reason}"
    elif looks:
        verdict, cases = "pass", f"{len(looks)} cases" if len(looks) > 1 else "the one case"
        edges = {t.case for t in held if t.test == SECOND_LOOK} - {
            t.case for t in held if t.test == POSTERIOR
        }
        reason = (
            f"The sampler passes: none of {len(held)} tests finds a fault. On {cases} its means and SDs are "
            f"right to within {bound:.2g} posterior SD, and its percentiles to within {50 * bound:.2g} "
            "points."
        )
        reason += (
            f" {len(edges)} more cases, with extreme priors or sizes, get shorter runs; `--data` tries "
            "others." * bool(edges)
        )
        reason += " That leaves out what is listed as unchecked." * any(look.caveats for look in looks)
    elif functions.approximate:
        reason = f"{NONE_IN_REACH}, but `bentcoin check` measures its error on other data."
    else:
        reason = (
            f"No fault was found. {NONE_IN_REACH} without a supported case that has exact answers: "
            "give a small one with `--data`."
        )
    if functions.approximate:
        errors = [abs(e) for _, look in judged for f in look.findings for e in (f.mean_error, f.spread_error)]
        reason = (
            "This method is approximate by design; its largest error here is "
            f"{np.nanmax([0, *errors]):.2g} posterior SD. {reason}"
        )
    return verdict, reason, bound, leading


def _next_step(failed: Trial, model: Model, functions: FunctionSampler, own_cases: bool) -> str:
    """The test that would say most about a failure."""
    alone = f"While you mend it, run this case alone with `--case {failed.case}`." * own_cases
    if POSTERIOR in failed.test and isinstance(model, Collapsible):
        if "conditional" not in functions.functions:
            return (
                "If the labels are at fault, add a `conditional` function, and the audit can name the "
                f"wrong term. {alone}"
            ).strip()
        return (
            "Its `conditional` shows no fault, so look at how `sample` uses it, and at the other "
            f"variables. {alone}"
        ).strip()
    return alone or "To follow it by hand, give ever less of the data with `--data`."


def _reproduce(model: Model, sampler: SamplerChoice, more: bool, options: dict[str, Any]) -> str:
    """A command that repeats a failure or, for what the command line cannot load, the call."""
    spec, named = sampler if isinstance(sampler, str) else file_spec(sampler), model_spec(model)
    if spec and named and not more:
        pairs = [(f"--{name}", str(value)) for name, value in (options | dict(unknown_priors(model))).items()]
        return shlex.join(["bentcoin", "audit", named, spec, *(part for pair in pairs for part in pair)])
    shown = repr(sampler) if isinstance(sampler, str) else getattr(sampler, "__name__", "sampler")
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    what = repr(model) if unknown_priors(model) else type(model).__name__
    return f"audit({what}, {shown if shown != '<lambda>' else 'sampler'}, {'..., ' * more}{keywords})"


def _lacking(context: AuditContext | None, skip: Collection[str]) -> list[str]:
    """The tests that will not run, each with the reason."""
    found = [f"{name}, which was skipped on request." for name in sorted(skip)]
    if context is None:
        return found
    if not has_exact_judge(context.case.model, context.case.data):
        found.append(f"{POSTERIOR}, for want of exact answers.")
    # A test that the model cannot have is no gap that its user could close.
    tests = [
        t
        for t in TESTS
        if t.option not in skip
        and t.cases != "real"
        and (t.protocol is Exact or isinstance(context.case.model, t.protocol))
    ]
    return found + [f"{test.title}, for want of {lack}." for test in tests if (lack := test.lack(context))]


def _unchecked(trials: list[Trial], lacking: list[str], contexts: Iterable[AuditContext]) -> list[str]:
    found = [f"{t.test} on {t.case}. {t.detail}" for t in trials if t.verdict == "skipped"] + lacking
    looks = [(t.case, t.judgement) for t in trials if t.judgement is not None and POSTERIOR in t.test]
    final = {
        t.case: t.judgement for t in trials if t.decides and t.test in (POSTERIOR, EXTENDED, CONDITIONALS)
    }
    unread = {name for context in contexts for name in context.foreign}.union(*(j.unread for _, j in looks))
    found += [f"{name}, which was returned, but which no quantity reads." for name in sorted(unread)]
    found += [f"On {case}: {caveat}" for case, j in final.items() if j for caveat in j.caveats]
    latest = {trial.case: trial for trial in trials if POSTERIOR in trial.test}.values()
    found += [
        f"{t.case}, which got no verdict. {t.detail}"
        for t in latest
        if t.verdict == "inconclusive" and not t.decides and trials[-1].verdict != "fail"
    ]
    missing = sorted({name for _, judgement in looks for name in judgement.missing})
    return found + [f"whatever needs {' or '.join(missing)}, which `sample` does not return."] * bool(missing)


def functions_of(model: Model, choice: SamplerChoice, **more: Function | None) -> FunctionSampler:
    """The chosen sampler as functions that worker processes can be sent, with `more` of them by role."""
    sampler = sampler_for(model, choice)
    for part in (
        choice,
        getattr(choice, "func", None),
        getattr(choice, "sampler", None),
        model,
        *more.values(),
    ):
        send_by_value(part)
    if not isinstance(sampler, FunctionSampler):
        sampler = SamplerFunctions(sampler).as_users()
    functions = {**sampler.functions, **{role: function for role, function in more.items() if function}}
    return replace(sampler, name=choice if isinstance(choice, str) else sampler.name, functions=functions)
