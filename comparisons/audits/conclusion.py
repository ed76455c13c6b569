"""From an audit's trials to its verdict, what it left unchecked, and what to do next."""

import shlex
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from bentcoin.comparisons.advice import NONE_IN_REACH, file_spec, model_spec
from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.audits.real_size import CONDITIONALS
from bentcoin.comparisons.audits.schedule import EXTENDED, POSTERIOR, SECOND_LOOK, TESTS
from bentcoin.comparisons.identities.plan import unreturned, would_show
from bentcoin.comparisons.verdicts import Trial, Verdict
from bentcoin.models import Model
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import (
    Collapsible,
    unknown_priors,
)
from bentcoin.samplers import SamplerChoice
from bentcoin.samplers.functions.users import FunctionSampler

OWN_CASE = "your-data"
FIXED_MODEL = "These data were simulated, so check too that the sampler reads them from `data`."


def conclude(
    trials: list[Trial], model: Model, functions: FunctionSampler, missing: list[str] | None
) -> tuple[Verdict, str, float, Trial | None]:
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
        reason = f"The sampler passes: none of {len(held)} tests finds a fault. On {cases} "
        if (loosest := max(looks, key=lambda look: look.bound)).identities:
            reason += would_show(loosest)
        else:
            reason += (
                f"its means and SDs are right to within {bound:.2g} posterior SD, and its percentiles to "
                f"within {50 * bound:.2g} points."
            )
        shorter = (
            f" {len(edges)} more cases, with extreme priors or sizes, get shorter runs; `--data` tries "
            "others."
        )
        if isinstance(model, DeclaredModel):
            shorter = f" {len(edges)} simulated data sets get shorter runs."
        reason += shorter * bool(edges)
        reason += " That leaves out what is listed as unchecked." * any(look.caveats for look in looks)
    elif functions.approximate:
        reason = f"{NONE_IN_REACH}, but `bentcoin check` measures its error on other data."
    elif missing:
        reason = (
            "No fault was found, but a pass needs every free variable. Return "
            f"{' and '.join(missing)} too, and run `bentcoin audit` again."
        )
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


def next_step(failed: Trial, model: Model, functions: FunctionSampler, own_cases: bool) -> str:
    """The test that would say most about a failure."""
    alone = f"While you mend it, run this case alone with `--case {failed.case}`." * own_cases
    if POSTERIOR in failed.test and isinstance(model, Collapsible) and not functions.arguments:
        if "conditional" not in functions.functions:
            return (
                "If the labels are at fault, add a `conditional` function, and the audit can name the "
                f"wrong term. {alone}"
            ).strip()
        return (
            "Its `conditional` shows no fault, so look at how `sample` uses it, and at the other "
            f"variables. {alone}"
        ).strip()
    if isinstance(model, DeclaredModel) and failed.case != OWN_CASE:
        return f"{FIXED_MODEL} {alone}".strip()
    return alone or "To follow it by hand, give ever less of the data with `--data`."


def how_to_repeat(
    model: Model, sampler: SamplerChoice, functions: FunctionSampler, more: bool, options: dict[str, Any]
) -> str:
    """A command that repeats a failure or, for what the command line cannot load, the call."""
    spec, named = sampler if isinstance(sampler, str) else file_spec(sampler), model_spec(model)
    if (words := functions.arguments or ((spec,) if spec else ())) and named and not more:
        pairs = [(f"--{name}", str(value)) for name, value in (options | dict(unknown_priors(model))).items()]
        return shlex.join(["bentcoin", "audit", named, *words, *(part for pair in pairs for part in pair)])
    shown = repr(sampler) if isinstance(sampler, str) else getattr(sampler, "__name__", "sampler")
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    kind = "model" if isinstance(model, DeclaredModel) else type(model).__name__
    what = repr(model) if unknown_priors(model) else kind
    return f"audit({what}, {shown if shown != '<lambda>' else 'sampler'}, {'..., ' * more}{keywords})"


def lacking_tests(context: AuditContext | None, skip: Collection[str]) -> list[str]:
    """The tests that will not run, each with the reason."""
    found = [f"{name}, which was skipped on request." for name in sorted(skip)]
    if context is None:
        return found
    if not context.judge:
        missing = " and ".join(unreturned(context.case.model, context.case.data, context.returned) or ())
        found.append(f"{POSTERIOR}, for want of {missing or 'exact answers'}.")
    # A test that the model or a program cannot have is no gap that its user could close.
    tests = [
        t
        for t in TESTS
        if t.option not in skip
        and t.cases != "real"
        and t.suits(context.case.model)
        and (t.function == "sample" or not context.sampler.arguments)
    ]
    return found + [f"{test.title}, for want of {lack}." for test in tests if (lack := test.lack(context))]


def unchecked_parts(trials: list[Trial], lacking: list[str], contexts: Iterable[AuditContext]) -> list[str]:
    """A line for each test, case, variable or bound that falls short."""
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
