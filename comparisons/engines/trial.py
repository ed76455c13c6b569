"""The engines on trial: each is run and judged, and run again while that could bring a verdict."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bentcoin.comparisons.advice import MENDS, NONE_IN_REACH, with_options
from bentcoin.comparisons.conditionals.judge import judge_tracks
from bentcoin.comparisons.conditionals.tracks import track
from bentcoin.comparisons.engines.pymc.setup import PyMCError
from bentcoin.comparisons.engines.runs import Engine
from bentcoin.comparisons.identities.plan import has_identities
from bentcoin.comparisons.judging.measures.values import each_chain, length_of
from bentcoin.comparisons.judging.reference import Reference
from bentcoin.comparisons.verdicts import Judgement
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import HasConditionals

ENGINES = ("numba", "pymc")
MEASURED_STATES = 4_000  # per engine, by their conditionals
_JOINT = ("short", "doubt", "disagreement")  # what two engines that judge each other share the blame for
_UNCONFIRMED = "No exact answer is in reach, and no other engine has a verdict to judge it by."
_WITHOUT_PYMC = f"{NONE_IN_REACH} for PyMC on these data. Judge our sampler alone with `--engines numba`."


class EngineTrial:
    """After `settle`, `judgements` has each engine's verdict, and `engines` those that could sample.

    With no exact answer, `conditionals` has each engine's check by its conditionals, where it can have one.
    """

    def __init__(self, reference: Reference, engines: dict[str, Engine]) -> None:
        self.reference, self.engines = reference, dict(engines)
        self.judgements: dict[str, Judgement] = {}
        self.conditionals: dict[str, Judgement] = {}
        self.agree = False

    def settle(self) -> None:
        """Run until every engine has a verdict, or nothing is left to try."""
        for name in list(self.engines):
            try:
                self.engines[name].run()
            except PyMCError as error:
                del self.engines[name]
                self.judgements[name] = Judgement("inconclusive", str(error), _WITHOUT_PYMC)
        changed = list(self.engines)
        judged: dict[str, Judgement] = {}
        while changed:
            judged |= {
                name: self._judge(name) for name in (changed if self.reference.exact else self.engines)
            }
            changed = [name for name in self._unsettled(judged) if self._run_again(name, judged[name])]
        if not self.reference.exact:
            self.agree = len(judged) > 1 and all(judged.values())
            judged = {name: self._with_conditionals(name, judged) for name in judged}
        self.judgements = judged | self.judgements

    def _run_again(self, name: str, judgement: Judgement) -> bool:
        with suppress(PyMCError):  # the run before it still stands
            return self.engines[name].run_again(judgement)
        return False

    def _judge(self, name: str, alone: bool = False) -> Judgement:
        """Each further run is judged at half the last one's level, so that together they keep to the rate."""
        engine, others = self.engines[name], [e for other, e in self.engines.items() if other != name]
        run, share = engine.last, 0.5**engine.runs
        if self.reference.exact:
            judgement = self.reference.against_exact(run.draws, run.divergences, share=share)
        else:  # held against themselves, draws show only whether they are healthy and enough
            other = run if alone or not others else others[0].last
            judgement = self.reference.against_draws(run.draws, other.draws, run.divergences)
        thin, method = run.lengths.thin, engine.method.name
        return replace(judgement, thin=thin, method=method, runs=engine.runs, seconds=engine.seconds)

    def _unsettled(self, judged: dict[str, Judgement]) -> list[str]:
        """Who should run again. Where both are to blame, it is the one with fewer effective draws."""
        open_ = [name for name, judgement in judged.items() if judgement.verdict == "inconclusive"]
        if self.reference.exact or not open_:
            return open_
        ill = [name for name in open_ if judged[name].cause not in _JOINT]
        if any(judged[name].cause == "disagreement" for name in open_):
            return ill or open_
        return ill or [min(open_, key=lambda name: judged[name].ess)]

    def _with_conditionals(self, name: str, judged: dict[str, Judgement]) -> Judgement:
        """They can fail an engine. They pass a healthy one only if the other has nothing to say of it."""
        judgement, found = judged[name], self._by_conditionals(name)
        if found is not None:
            self.conditionals[name] = found
        if found is not None and found.verdict == "fail":
            return replace(
                judgement, verdict="fail", reason=found.reason, diagnosis=found.diagnosis, cause=""
            )
        if self.agree:
            return judgement
        if doubts := [each for each in judged.values() if each.cause in ("disagreement", "doubt")]:
            return _like(doubts[0], judgement) if judgement else judgement
        if found and (judgement if len(judged) < 2 else self._judge(name, alone=True)):
            return _like(found, judgement)
        if judgement:
            return _like(Judgement("inconclusive", _UNCONFIRMED), judgement)
        return _like(judgement, judgement) if len(judged) < 2 else judgement

    def _by_conditionals(self, name: str) -> Judgement | None:
        model, data, draws = self.reference.model, self.reference.data, self.engines[name].last.draws
        chains, digits = each_chain(draws), self.reference.digits(draws)
        # A class's declaration is itself on trial, so its density cannot judge the other engine.
        if isinstance(model, DeclaredModel) and has_identities(model, data, draws):
            from bentcoin.comparisons.identities.judge import judge_draws  # which loads numba

            rules, seed, divergences = (
                self.reference.rules,
                self.reference.seed,
                self.engines[name].last.divergences,
            )
            return judge_draws(model, data, draws, digits, rules, seed, divergences)
        if not isinstance(model, HasConditionals) or model.assignments not in draws:
            return None
        length = length_of(chains[0])
        kept = range(0, length, -(-len(chains) * length // MEASURED_STATES))
        states = [[{n: values[draw] for n, values in chain.items()} for draw in kept] for chain in chains]
        tracks = [track(model, data, chain, digits) for chain in states]
        return judge_tracks(model, tracks, self.reference.rules.tolerance, self.reference.rules.level)

    def advised(self, audit: str) -> dict[str, Judgement]:
        """Each judgement with its remedy. `audit` is the command that tests our sampler's code."""
        return {
            name: self._advised(name, f"Test the sampler's code with {audit}.") for name in self.judgements
        }

    def _advised(self, name: str, test: str) -> Judgement:
        judgement, exact = self.judgements[name], self.reference.exact
        if judgement.verdict == "pass" or name not in self.engines:
            return judgement
        if judgement.verdict == "fail":
            alone = "Check the model's `to_pymc`, and repeat this with `--engines pymc`."
            return replace(judgement, remedy=test if name == "numba" else alone)
        if len(self.judgements) < 2 and not exact:
            return replace(judgement, remedy=with_options({"engines": ",".join(ENGINES)}))
        if name == "numba" and judgement.cause in MENDS:
            return replace(judgement, remedy=f"{MENDS[judgement.cause]}. {test}")
        # Engines that judge each other each add their error, so both must run longer.
        blamed = {other: self.judgements[other] for other in ([name] if exact else self.engines)}
        factor = np.fmax.reduce([each.longer for each in blamed.values()]) * len(blamed)
        wanted = [self.engines[other].options(each, factor) for other, each in blamed.items()]
        if not all(wanted):
            only_pymc = name == "pymc" and (exact or bool(self.judgements.get("numba")))
            return replace(
                judgement, remedy=_WITHOUT_PYMC if only_pymc else f"{NONE_IN_REACH} on these data. {test}"
            )
        # One command serves both engines, so it must shorten neither's run.
        wanted += [{"draws": each.draws} for each in self.judgements.values() if "draws" in (wanted[0] or ())]
        retry = longest([each for each in wanted if each])
        return replace(judgement, remedy=with_options(retry), retry=retry)


def _like(finding: Judgement, run: Judgement) -> Judgement:
    """The verdict of `finding` on a run, whose own comparison of quantities then counts for nothing."""
    said = replace(
        run, verdict=finding.verdict, reason=finding.reason, cause=finding.cause, longer=finding.longer
    )
    return replace(said, caveats=finding.caveats, bound=np.nan, compared=0, findings=[], families=[])


def longest(options: list[dict[str, int]]) -> dict[str, int]:
    """The largest value of each option."""
    return {name: max(each.get(name, 0) for each in options) for named in options for name in named}
