"""Exact, PyMC and numba side by side."""

import logging
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from bentcoin.comparisons.advice import audit_command
from bentcoin.comparisons.engines.method import Ours
from bentcoin.comparisons.engines.optimum import compare_optimum
from bentcoin.comparisons.engines.pymc.smc import smc_evidence
from bentcoin.comparisons.engines.runs import SECONDS, Engine
from bentcoin.comparisons.engines.trial import ENGINES, EngineTrial
from bentcoin.comparisons.evidence import exact_or_none
from bentcoin.comparisons.evidence.estimate import estimate_evidence
from bentcoin.comparisons.judged import Comparison
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.reference import Reference, require_small
from bentcoin.comparisons.programs.sampler import as_sampler
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, EvidenceEntry, Judgement, Verdict
from bentcoin.models import Bayesian, InputError, Model, OutOfReach, refuse_unused, whole
from bentcoin.models.core.distributions import log_orderings
from bentcoin.models.core.priors import positive
from bentcoin.models.declared.model import DeclaredModel, as_problem
from bentcoin.models.protocol import PyMCModel
from bentcoin.samplers import Progress, Settings, Stream, generator, sampler_for, silent, workers
from bentcoin.samplers.functions.users import SELF_WARMING, FunctionSampler
from bentcoin.samplers.registry import SamplerChoice, named
from bentcoin.samplers.running.sample import to_datatree

type Judge = Literal["exact", "conditionals", "agreement"]

TITLES = {"numba": "The numba sampler", "pymc": "PyMC"}
_NO_EXACT = (
    "No exact answer is in reach for these data. The engines will be judged by each other and, where the "
    "model has them, by their conditionals."
)


def compare(
    model: Model | PyMCModel,
    data: Any = None,
    *,
    seed: int = 0,
    engines: Sequence[str] = ENGINES,
    tolerance: float | None = None,
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    thin: int | None = None,
    seconds: float | None = None,
    nuts: bool = False,
    sampler: SamplerChoice | None = None,
    false_alarm_rate: float = FALSE_ALARM_RATE,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Run both engines, and judge them by the exact answer or, with none in reach, by each other.

    Parameters
    ----------
    tolerance
        The largest error, in posterior standard deviations, that a pass may leave unseen. By default 0.1.
    warmup, draws, thin
        Per chain. Each that is not given is chosen from a pilot, to reach the tolerance.
    seconds
        The most work for each engine, in seconds of one core. By default 60. Within it, an engine with no
        verdict runs again, with smaller steps or for longer.
    nuts
        Have PyMC sample `to_pymc` itself, even where Metropolis on the collapsed model would be quicker.
    sampler
        Another of the model's samplers, by name, or a function or program of your own. A `pm.Model` needs
        one, and no `data`.

    Examples
    --------
    >>> from bentcoin.models import BetaBernoulli
    >>> compare(BetaBernoulli(), "HHTH", engines=["numba"]).verdict
    'pass'
    """
    (model, data), seed = as_problem(model, data), whole(seed, "seed", 0)
    declared, sampler = isinstance(model, DeclaredModel), as_sampler(sampler, own_data=True)
    engines = [name.strip().lower() for name in (engines.split(",") if isinstance(engines, str) else engines)]
    if not engines or set(engines) - set(ENGINES):
        raise InputError(f"The engines are {' and '.join(ENGINES)}, not {', '.join(engines) or 'none'}.")
    settings, asked = Settings(chains, warmup, draws, thin), {"warmup": warmup, "draws": draws, "thin": thin}
    if not isinstance(model, Bayesian):
        why = f"{type(model).__name__} has no posterior, and PyMC judges its EM"
        refuse_unused(
            why,
            engines=engines if len(set(engines)) < 2 else None,
            tolerance=tolerance,
            seconds=seconds,
            nuts=nuts or None,
            **asked,
        )
        require_small(model, data)
        running: dict[str, Any] = {"jobs": jobs, "executor": executor, "progress": progress}
        return compare_optimum(model, data, seed=seed, restarts=chains, optimiser=sampler, **running)
    if "pymc" not in engines:
        refuse_unused("PyMC is not run", nuts=nuts or None)
    if "numba" not in engines:
        refuse_unused("Only PyMC is run", thin=thin, sampler=sampler)
    elif isinstance(ours := sampler_for(model, sampler), FunctionSampler) and "pymc" not in engines:
        refuse_unused(SELF_WARMING, warmup=warmup)
    rules = Rules(0.1 if tolerance is None else tolerance, 0.45 * false_alarm_rate)
    budget = SECONDS if seconds is None else positive(seconds, "seconds")
    reference, entered = Reference(model, data, rules, seed), {}
    if not reference.exact and not declared:
        logging.getLogger("bentcoin").warning(_NO_EXACT)
    known = exact_or_none(model, data)
    exact = np.nan if known is None else known
    evidence = [] if np.isnan(exact) else [EvidenceEntry("exact", "exact", exact, 0.0, 0.0)]
    with workers(executor, jobs) as pool:
        if "numba" in engines:
            entered["numba"] = Engine(reference, [Ours(ours, model, data, pool, progress)], settings, budget)
            evidence += _our_evidence(reference, exact, 0.1 * false_alarm_rate, pool, progress)
        if "pymc" in engines:
            from bentcoin.comparisons.engines.pymc.methods import pymc_methods  # which loads numba

            methods = pymc_methods(model, data, budget, nuts, jobs, progress)
            entered["pymc"] = Engine(reference, methods, replace(settings, thin=None), budget, Stream.PYMC)
        (trial := EngineTrial(reference, entered)).settle()
        if "pymc" in engines and not declared:
            evidence.append(smc_evidence(model, data, exact, generator(seed, Stream.PYMC, 2)))
        trial.judgements = {name: _with_evidence(name, j, evidence) for name, j in trial.judgements.items()}
        spec = sampler if isinstance(sampler, str) else "bentcoin" if sampler is None else "FILE.py:sample"
        judgements = trial.advised(audit_command(model, getattr(sampler, "arguments", ()) or [spec]))
    verdict, judge, name = _verdict(trial)
    leading = trial.conditionals[name] if judge == "conditionals" else next(iter(judgements.values()))
    variables = model.variables(data)
    trees = {name: to_datatree(engine.last.draws, variables, data) for name, engine in trial.engines.items()}
    tree = next(iter(trees.values()), None)
    if tree is not None and len(trees) > 1:
        tree["pymc_posterior"] = trees["pymc"]["posterior"].to_dataset()
    return Comparison(
        run=provenance(
            model,
            data,
            seed,
            engines=engines,
            tolerance=rules.tolerance,
            chains=chains,
            seconds=seconds,
            nuts=nuts,
            **asked,
            **named(sampler),
        ),
        verdict=verdict,
        reason=_reason(
            judgements,
            judge,
            name,
            trial.conditionals,
            TITLES | {"numba": "Your sampler"} if declared else TITLES,
        ),
        bound=leading.bound,
        diagnosis=judgements[name].diagnosis,
        scope=f"for {name} only" if verdict == "pass" and not all(judgements.values()) else "",
        judge=judge,
        engines=judgements,
        conditionals=trial.conditionals,
        evidence=evidence,
        log_orderings=getattr(model, "log_orderings", log_orderings)(data),
        draws=tree,
    )


def _with_evidence(engine: str, judgement: Judgement, evidence: list[EvidenceEntry]) -> Judgement:
    for entry in evidence:
        if entry.engine == engine and entry.verdict == "fail" and judgement.verdict != "fail":
            reason = f"Its log evidence ({entry.method}) is off by {entry.error:+.3g} nats, beyond its error."
            return replace(judgement, verdict="fail", reason=reason, cause="")
    return judgement


def _verdict(trial: EngineTrial) -> tuple[Verdict, Judge, str]:
    """The verdict, its judge, and the engine that it rests on: one that fails, or else ours."""
    judgements = trial.judgements
    verdicts = [judgement.verdict for judgement in judgements.values()]
    verdict = "fail" if "fail" in verdicts else verdicts[0]
    name = next(name for name, judgement in judgements.items() if judgement.verdict == verdict)
    if trial.reference.exact:
        return verdict, "exact", name
    own = name in trial.conditionals and trial.conditionals[name].verdict == verdict != "inconclusive"
    return verdict, "conditionals" if own and (verdict == "fail" or not trial.agree) else "agreement", name


def _reason(
    judgements: dict[str, Judgement],
    judge: Judge,
    name: str,
    conditionals: dict[str, Judgement],
    titles: dict[str, str],
) -> str:
    leading = judgements[name]
    if leading and judge == "agreement":
        confirmed = " The draws follow their conditionals too." * bool(conditionals.get(name))
        return f"The two engines agree, with no exact answer in reach. {leading.reason}{confirmed}"
    reference = "the exact answer" if judge == "exact" else "the model's conditionals"
    words = {
        "pass": f"matches {reference}",
        "fail": f"disagrees with {reference}",
        "inconclusive": "has no verdict",
    }
    named = [name, *(other for other in judgements if other != name and judge != "agreement")]
    return " ".join([*(f"{titles[n]} {words[judgements[n].verdict]}." for n in named), leading.said])


def _our_evidence(
    reference: Reference, exact: float, level: float, executor: Executor, progress: Progress
) -> list[EvidenceEntry]:
    model, data, seed = reference.model, reference.data, reference.seed
    if isinstance(model, DeclaredModel):
        return []
    try:
        found = estimate_evidence(model, data, seed=seed, seconds=15, executor=executor, progress=progress)
    except OutOfReach:
        return []
    verdict: Verdict | None = None
    if found.reliable and not np.isnan(exact):
        verdict = "fail" if found.p_value(exact) < level else "pass"
    value = found.log_evidence
    error = found.standard_error
    return [EvidenceEntry("numba", found.method, value, error, value - exact, verdict, found.note)]
