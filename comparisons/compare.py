"""Exact, PyMC and numba side by side."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from bentcoin.comparisons import verdicts
from bentcoin.comparisons.advice import MENDS, NONE_IN_REACH, audit_command, with_options
from bentcoin.comparisons.engines.optimum import compare_optimum
from bentcoin.comparisons.engines.pymc import PyMCError, PyMCRun
from bentcoin.comparisons.engines.runs import EngineRun, run_ours, run_pymc
from bentcoin.comparisons.evidence import exact_or_none
from bentcoin.comparisons.evidence.estimate import estimate_evidence
from bentcoin.comparisons.judged import Comparison
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.reference import Reference, require_small
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import FALSE_ALARM_RATE, EvidenceEntry, Judgement, Verdict
from bentcoin.models import Bayesian, InputError, Model, OutOfReach, as_counts, refuse_unused, whole
from bentcoin.models.core.distributions import log_orderings
from bentcoin.samplers import Progress, Settings, Stream, generator, sampler_for, silent, workers
from bentcoin.samplers.functions.users import SELF_WARMING, FunctionSampler
from bentcoin.samplers.registry import SamplerChoice, named
from bentcoin.samplers.running.sample import to_datatree

ENGINES = ("numba", "pymc")
_WITHOUT_PYMC = f"{NONE_IN_REACH} for PyMC at these priors. Judge our sampler alone with `--engines numba`."
MOST_SMC_UNKNOWNS = 1_000  # PyMC's SMC factors a dense covariance at every stage


def compare(
    model: Model,
    data: Any,
    *,
    seed: int = 0,
    engines: Sequence[str] = ENGINES,
    tolerance: float | None = None,
    chains: int = 4,
    warmup: int | None = None,
    draws: int | None = None,
    thin: int | None = None,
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
    sampler
        Another of the model's samplers, by name, or a function of your own.

    Examples
    --------
    >>> from bentcoin.models import BetaBernoulli
    >>> compare(BetaBernoulli(), "HHTH", engines=["numba"]).verdict
    'pass'
    """
    data, seed = as_counts(data), whole(seed, "seed", 0)
    engines = [name.strip().lower() for name in (engines.split(",") if isinstance(engines, str) else engines)]
    if not engines or set(engines) - set(ENGINES):
        raise InputError(f"The engines are {' and '.join(ENGINES)}, not {', '.join(engines) or 'none'}.")
    settings, asked = Settings(chains, warmup, draws, thin), {"warmup": warmup, "draws": draws, "thin": thin}
    if not isinstance(model, Bayesian):
        why = f"{type(model).__name__} has no posterior, and PyMC judges its EM"
        refuse_unused(why, engines=engines if len(set(engines)) < 2 else None, tolerance=tolerance, **asked)
        require_small(model, data)
        running: dict[str, Any] = {"jobs": jobs, "executor": executor, "progress": progress}
        return compare_optimum(model, data, seed=seed, restarts=chains, optimiser=sampler, **running)
    if "numba" not in engines:
        refuse_unused("Only PyMC is run", thin=thin, sampler=sampler)
    elif isinstance(ours := sampler_for(model, sampler), FunctionSampler) and "pymc" not in engines:
        refuse_unused(SELF_WARMING, warmup=warmup)
    rules = Rules(0.1 if tolerance is None else tolerance, 0.45 * false_alarm_rate)
    reference, runs, given_up = Reference(model, data, rules, seed), {}, {}
    known = exact_or_none(model, data)
    exact = np.nan if known is None else known
    evidence = [] if np.isnan(exact) else [EvidenceEntry("exact", "exact", exact, 0.0, 0.0)]
    with workers(executor, jobs) as pool:
        if "numba" in engines:
            runs["numba"] = run_ours(reference, ours, settings, pool, progress)
            evidence += _our_evidence(reference, exact, 0.1 * false_alarm_rate, pool, progress)
        if "pymc" in engines:
            declared = PyMCRun(model, data)
            try:
                runs["pymc"] = run_pymc(reference, declared, settings, progress)
            except PyMCError as error:
                given_up["pymc"] = Judgement("inconclusive", str(error), _WITHOUT_PYMC)
            evidence += _pymc_evidence(reference, declared, exact)
        judgements = {name: _judge(reference, name, runs, evidence) for name in runs}
        spec = sampler if isinstance(sampler, str) else "bentcoin" if sampler is None else "FILE.py:sample"
        judgements = (
            _advised(judgements, runs, reference, audit_command(model, spec), bool(given_up)) | given_up
        )
    verdict, reason, diagnosis = _verdict(judgements, reference.exact)
    trees = {name: to_datatree(run.draws, model.variables(data), data) for name, run in runs.items()}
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
            **asked,
            **named(sampler),
        ),
        verdict=verdict,
        reason=reason,
        bound=next(iter(judgements.values())).bound,
        diagnosis=diagnosis,
        judge="exact" if reference.exact else "agreement",
        engines=judgements,
        evidence=evidence,
        log_orderings=getattr(model, "log_orderings", log_orderings)(data),
        draws=tree,
    )


def _judge(
    reference: Reference, engine: str, runs: dict[str, EngineRun], evidence: list[EvidenceEntry]
) -> Judgement:
    run, others = runs[engine], [run for name, run in runs.items() if name != engine]
    if reference.exact:
        judgement = reference.against_exact(run.draws, run.divergences)
    elif others:
        judgement = reference.against_draws(run.draws, others[0].draws, run.divergences)
    else:
        judgement = Judgement("inconclusive", "No exact answer is in reach to judge by.")
    for entry in evidence:
        if entry.engine == engine and entry.verdict == "fail" and judgement.verdict != "fail":
            reason = f"Its log evidence ({entry.method}) is off by {entry.error:+.3g} nats, beyond its error."
            judgement = replace(judgement, verdict="fail", reason=reason, cause="")
    return replace(judgement, thin=run.thin, seconds=run.seconds)


def _advised(
    judgements: dict[str, Judgement],
    runs: dict[str, EngineRun],
    reference: Reference,
    audit: str,
    given_up: bool,
) -> dict[str, Judgement]:
    """Each judgement with its remedy. One command serves both engines, so it shortens neither's run."""

    def advised(name: str, judgement: Judgement) -> Judgement:
        blamed = judgements.keys() if not reference.exact else [name]
        causes = {judgements[other].cause for other in blamed}
        test = f"Test the sampler's code with {audit}."
        if judgement.verdict == "pass":
            return judgement
        if judgement.verdict == "fail":
            alone = "Check the model's `to_pymc`, and repeat this with `--engines pymc`."
            return replace(judgement, remedy=test if name == "numba" else alone)
        if len(runs) < 2 and not reference.exact and not given_up:
            return replace(judgement, remedy=with_options({"engines": ",".join(ENGINES)}))
        if name == "numba" and judgement.cause in MENDS:
            return replace(judgement, remedy=f"{MENDS[judgement.cause]}. {test}")
        # Engines that judge each other each add their error, so both must run longer.
        factor = np.fmax.reduce([judgements[other].longer for other in blamed]) * len(blamed)
        lengths = [
            None if causes & {*MENDS, "disagreement"} or not factor > 0 else runs[other].longer(factor)
            for other in blamed
        ]
        if not (found := [each for each in lengths if each]) or len(found) < len(lengths):
            only_pymc = name == "pymc" and reference.exact
            return replace(
                judgement, remedy=_WITHOUT_PYMC if only_pymc else f"{NONE_IN_REACH} on these data. {test}"
            )
        retry = {"draws": max(*(each.draws for each in found), *(j.draws for j in judgements.values()))}
        if (thin := max(*(each.thin for each in found), *(run.thin for run in runs.values()))) > 1:
            retry["thin"] = thin
        return replace(judgement, remedy=with_options(retry), retry=retry)

    return {name: advised(name, judgement) for name, judgement in judgements.items()}


def _verdict(judgements: dict[str, Judgement], exact: bool) -> tuple[Verdict, str, str]:
    """Fail if either engine does. Otherwise take ours under the exact judge, and need both for agreement."""
    verdict = verdicts.worst(judgement.verdict for judgement in judgements.values())
    if exact and verdict != "fail":
        verdict = next(iter(judgements.values())).verdict
    name, leading = next(item for item in judgements.items() if item[1].verdict == verdict)
    if verdict == "pass" and not exact:
        agree = "The two engines agree, which is all that can be had with no exact answer."
        return verdict, f"{agree} {leading.reason}", ""
    words = {
        "pass": "matches the exact answer",
        "fail": "disagrees with the exact answer",
        "inconclusive": "has no verdict yet",
    }
    titles = {"numba": "The numba sampler", "pymc": "PyMC"}
    others = "".join(
        f" {titles[n]} {words[j.verdict]}." for n, j in judgements.items() if exact and n != name
    )
    return verdict, f"{titles[name]} {words[verdict]}.{others} {leading.said}", leading.diagnosis


def _our_evidence(
    reference: Reference, exact: float, level: float, executor: Executor, progress: Progress
) -> list[EvidenceEntry]:
    try:
        model, data, seed = reference.model, reference.data, reference.seed
        found = estimate_evidence(model, data, seed=seed, seconds=15, executor=executor, progress=progress)
    except OutOfReach:
        return []
    verdict: Verdict | None = None
    if found.reliable and not np.isnan(exact):
        verdict = "fail" if found.p_value(exact) < level else "pass"
    value = found.log_evidence
    error = found.standard_error
    return [EvidenceEntry("numba", found.method, value, error, value - exact, verdict, found.note)]


def _pymc_evidence(reference: Reference, declared: PyMCRun, exact: float) -> list[EvidenceEntry]:
    value, error = np.nan, np.nan
    note = "Shown for comparison only. The spread of its chains is no measure of its error."
    if declared.unknowns > MOST_SMC_UNKNOWNS:
        note = f"Not run: it cannot cope with {declared.unknowns:,} unknowns."
    else:
        try:
            chains = declared.smc_log_evidence(generator(reference.seed, Stream.PYMC, 2))
            value, error = float(chains.mean()), float(chains.std(ddof=1) / np.sqrt(chains.size))
        except Exception as crash:  # sparse priors break it in many ways, and no verdict rests on it
            note = f"It broke down with {type(crash).__name__}."
    return [EvidenceEntry("pymc", "PyMC's SMC", value, error, value - exact, None, note)]
