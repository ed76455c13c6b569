"""Judging a sampler's code, on cases chosen to magnify bugs."""

import sys
from collections.abc import Callable, Collection
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from bentcoin.comparisons.audits.conclusion import (
    OWN_CASE,
    conclude,
    how_to_repeat,
    lacking_tests,
    next_step,
    unchecked_parts,
)
from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.audits.pool import watched_pool
from bentcoin.comparisons.audits.schedule import TESTS, AuditSchedule
from bentcoin.comparisons.audits.simulation import simulated, simulation_obstacle
from bentcoin.comparisons.identities.plan import unreturned
from bentcoin.comparisons.judged import Audit
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.measures.expectations import has_exact_judge
from bentcoin.comparisons.judging.reference import is_small, require_small
from bentcoin.comparisons.programs.sampler import as_sampler
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, CaseRecord
from bentcoin.models import Case, InputError, Model, as_counts
from bentcoin.models.core.limits import above_zero, refuse_unused, whole
from bentcoin.models.core.naming import prior_names
from bentcoin.models.declared.model import DeclaredModel, as_model
from bentcoin.models.protocol import (
    Auditable,
    Exact,
    HasConditionals,
    PyMCModel,
    RealSize,
    Scalable,
    require_posterior,
    unknown_priors,
)
from bentcoin.samplers import Progress, SamplerChoice, generator, sampler_for, silent
from bentcoin.samplers.functions.loading import send_by_value
from bentcoin.samplers.functions.ours import SamplerFunctions
from bentcoin.samplers.functions.users import Function, FunctionSampler

TOLERANCE, LOOSER_TOLERANCE = 0.01, 0.05
SIMULATED = 3


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def audit(
    model: Model | PyMCModel | type,
    sampler: SamplerChoice,
    *,
    step: Function | None = None,
    conditional: Function | None = None,
    data: Any = None,
    case: str | None = None,
    tolerance: float | None = None,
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
        A `pm.Model` is audited on its own data, and on data simulated from it.
    sampler
        `sample(model, data, *, draws, rng)`, or "file.py:function", "module:function", a registered name,
        or a JAGS, Stan or R file.
    step, conditional
        The optional functions. By default they are looked for in the sampler's module.
    data
        Audit on these data, at the model's own priors, instead of on the built-in cases.
    case, skip
        Run only the case of this name; leave out these tests, such as "scale".
    tolerance
        The largest error, in posterior SDs, that a pass may leave unseen. By default it is 0.01, or 0.05 for
        a PyMC model, a model with no exact answers, or a program in another language.
    timeout
        Seconds after which a call counts as a hang, beyond what its earlier speed suggests.
    executor
        Where to run the sampler instead of in fresh processes. Hangs and crashes are then not caught.
    """
    skip = {name.lower() for name in ([skip] if isinstance(skip, str) else skip)}
    if unknown := skip - set(skippable := dict.fromkeys(test.option for test in TESTS)):
        raise InputError(f"Cannot skip {', '.join(unknown)}. Choose from {', '.join(skippable)}.")
    seed, model = whole(seed, "seed", 0), _instance(model)
    own_data = data is not None or isinstance(model, DeclaredModel)
    functions = functions_of(
        model, as_sampler(sampler, own_data, timeout), step=step, conditional=conditional
    )
    if tolerance is None:
        quick = isinstance(model, Exact) and not isinstance(model, DeclaredModel) and not functions.arguments
        tolerance = TOLERANCE if quick else LOOSER_TOLERANCE
    Rules(tolerance, FALSE_ALARM_RATE)
    cases, large, real = _cases(model, data, case, seed)
    trials = []
    with watched_pool(executor, jobs, above_zero(timeout, "timeout"), progress) as pool:
        contexts = {each.name: AuditContext(functions, each, pool, seed) for each in cases}
        at_scale = AuditContext(functions, large, pool, seed) if large else None
        at_size = [AuditContext(functions, each, pool, seed) for each in real]
        for trial in AuditSchedule(contexts, at_scale, at_size, own_data, tolerance, skip, notify).trials():
            trials.append(trial)
            if trial.verdict == "fail":
                break
    first = next(iter(contexts.values()), None)
    missing = unreturned(model, first.case.data, first.returned) if first and not first.judge else []
    verdict, reason, bound, leading = conclude(trials, model, functions, missing)
    diagnosis, reproduce = "", ""
    if verdict == "fail":
        last = trials[-1]
        diagnosis = "" if last.judgement is None else last.judgement.diagnosis
        reason = " ".join(filter(None, (reason, diagnosis, next_step(last, model, functions, data is None))))
        options = {"seed": seed, "tolerance": tolerance, "case": last.case}
        reproduce = (
            how_to_repeat(model, sampler, functions, bool(step or conditional), options)
            if data is None
            else ""
        )
    own = [*cases, *real][0].data if own_data else None
    local = (own_data and real) or any(context.judge == "conditionals" for context in contexts.values())
    return Audit(
        run=provenance(model, own, seed, tolerance=tolerance, case=case, skip=sorted(skip)),
        verdict=verdict,
        reason=reason,
        bound=bound,
        diagnosis=diagnosis,
        judge="conditionals" if local else "exact",
        sampler=functions.name,
        trials=[t if t.decides or t is leading else replace(t, judgement=None) for t in trials],
        cases=[*{c.name: CaseRecord.of(c) for c in filter(None, [*cases, large, *real])}.values()],
        unchecked=unchecked_parts(trials, lacking_tests(first, skip), contexts.values()),
        reproduce=reproduce,
    )


def assert_correct(model: Model | PyMCModel | type, sampler: SamplerChoice, **options: Any) -> Audit:
    """For a test suite: run `audit`, and raise `AssertionError` unless its verdict is pass."""
    result = audit(model, sampler, **options)
    if result.verdict != "pass":
        raise AssertionError(result.summary())
    return result


def _instance(model: Any) -> Model:
    if not isinstance(model, type):
        return as_model(model)
    return model(topics=2) if "topics" in prior_names(model) else model()


def _cases(
    model: Model, data: Any, only: str | None, seed: int
) -> tuple[list[Case], Case | None, list[Case]]:
    """The small cases, the large one with a known posterior, and those that their conditionals judge."""
    require_posterior(model)
    if data is not None and not isinstance(model, DeclaredModel):
        refuse_unused("The audit runs on your data alone", case=only)
        own = Case(OWN_CASE, model, data := as_counts(data), "The data and priors that were given.")
        if not isinstance(model, HasConditionals):
            require_small(model, data)
        small = is_small(model, data)
        local = isinstance(model, HasConditionals) and not (small and has_exact_judge(model, data))
        return [own] * small, None, [own] * local
    if not isinstance(model, Auditable | DeclaredModel):
        raise InputError(f"{type(model).__name__} has no audit_cases. Give the audit some data with --data.")
    cases = _of_pymc(model, data, seed) if isinstance(model, DeclaredModel) else list(model.audit_cases())
    fixed = not unknown_priors(model)
    large = [model.large_case().case] if isinstance(model, Scalable) and fixed else []
    real: list[Case] = list(model.real_size_cases()) if isinstance(model, RealSize) and fixed else []
    if only not in (None, *(names := [each.name for each in (*cases, *large, *real)])):
        raise InputError(f"There is no case {only!r}. Choose from {', '.join(names)}.")
    cases, large, real = (
        [each for each in kind if only in (None, each.name)] for kind in (cases, large, real)
    )
    return cases, next(iter(large), None), real


def _of_pymc(model: DeclaredModel, data: Any, seed: int) -> list[Case]:
    """Its own data, and a few simulated sets, on which a fault may show that those hide."""
    own = Case(OWN_CASE, model, model.observations(data), "The model's own data.")
    require_small(model, own.data)
    names = [] if simulation_obstacle(own) else [f"simulated-{number + 1}" for number in range(SIMULATED)]
    drawn = [simulated(own, generator(seed, name))[0].data for name in names]
    return [
        own,
        *(
            Case(n, model, d, "Data drawn from the model.", edge=True)
            for n, d in zip(names, drawn, strict=True)
        ),
    ]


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
    if isinstance(model, DeclaredModel) and not sampler.arguments:  # whose labels are PyMC's
        sampler = replace(sampler, first_label=0)
    return replace(sampler, name=choice if isinstance(choice, str) else sampler.name, functions=functions)
