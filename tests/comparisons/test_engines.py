"""How each engine is run, what it does unasked, and what is said when it has no verdict."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from bentcoin.comparisons import builtin_cases, compare
from bentcoin.comparisons.engines.method import Sampled, SamplingMethod
from bentcoin.comparisons.engines.pymc.methods import pymc_methods
from bentcoin.comparisons.engines.runs import MOST_RUNS, Engine
from bentcoin.comparisons.engines.trial import EngineTrial
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.reference import Reference
from bentcoin.models import LDA, BetaBernoulli, Counts, DirichletMultinomial, FairOrBent, Mixture, OutOfReach
from bentcoin.reports import render
from bentcoin.samplers import Settings, sample, silent

CASES = builtin_cases()
TINY = CASES["tiny"].data


@pytest.mark.parametrize(
    ("model", "data", "method"),
    [
        (BetaBernoulli(0.01, 0.01), [[4000, 0]], "NUTS"),
        (DirichletMultinomial(0.01), [30, 2, *[0] * 11], "NUTS"),
        (FairOrBent(0.8, 0.01, 0.01), [[560, 440], [3, 0]], "Metropolis"),
        (Mixture(3, 0.1, 0.01), CASES["mixture-3"].data, "Metropolis"),
        (CASES["two-modes"].model, CASES["two-modes"].data, "Metropolis"),
    ],
)
def test_both_engines_pass_at_sparse_priors(model, data, method):
    result = compare(model, data)
    assert all(result.engines.values()), result
    assert result.engines["pymc"].method.startswith(method)
    assert result.summary().startswith("PASS: ")


@dataclass(frozen=True)
class WronglyCollapsed(LDA):
    to_pymc = LDA.to_pymc

    def to_collapsed_pymc(self, data):
        return LDA(self.topics, self.alpha, 1.5 * self.beta).to_collapsed_pymc(data)


def test_a_wrong_collapsed_declaration_fails():
    result = compare(WronglyCollapsed(2, 0.1, 0.05), TINY, engines=["pymc"])
    assert (result.verdict, result.engines["pymc"].runs) == ("fail", 1)


@dataclass(frozen=True)
class Redeclared(FairOrBent):
    def to_pymc(self, data):
        return FairOrBent(0.3).to_pymc(data)


def test_a_subclass_is_judged_on_its_own_declaration():
    result = compare(Redeclared(), "THTHTTTTTT", engines=["pymc"], tolerance=0.2)
    assert (result.verdict, result.engines["pymc"].method) == ("fail", "PyMC's own steps")


def test_nuts_comes_first_where_it_can_cross_and_where_the_data_are_large():
    def names(model, data, nuts=False):
        return [method.name.split()[0] for method in pymc_methods(model, data, 60, nuts, 1, silent)]

    assert names(LDA(2, 1, 0.5), TINY) == ["NUTS", "Metropolis"]
    assert names(LDA(2), TINY) == ["Metropolis", "NUTS"]
    assert names(LDA(2, beta=0.01), TINY, nuts=True) == ["NUTS"]
    assert names(LDA(2, beta=0.01), TINY) == ["Metropolis"]
    assert names(Mixture(2), Counts(np.ones((300, 50), int))) == ["NUTS"]


def test_pymc_gives_the_same_draws_on_any_number_of_threads():
    for model, name in ((Mixture(2), "phi"), (DirichletMultinomial(), "p")):
        one, two = (
            compare(model, TINY, engines=["pymc"], draws=200, jobs=j).draws.posterior[name] for j in (1, 2)
        )
        assert one.equals(two)
        assert np.unique(one.values[:, 0].reshape(4, -1)[:, 0]).size == 4


class Scripted(SamplingMethod):
    """Exact draws of a coin's bias, each repeated so often, which diverge until the steps are smaller."""

    name = "scripted"

    def __init__(self, repeats=1, clumsiness=0, shift=0.0):
        self.repeats, self.clumsiness, self.shift, self.calls = repeats, clumsiness, shift, 0

    def take_smaller_steps(self):
        self.clumsiness -= 1
        return True

    def sample(self, chains, seed, stages):
        for stage in stages:
            self.calls += 1
            repeats = 1 if self.calls == 1 else -(-self.repeats // stage.thin)  # the pilot is deceived
            p = np.random.default_rng(seed).beta(4 + self.shift, 2, (chains, stage.draws))
            draws = {"p": p[:, np.arange(stage.draws) // repeats]}
            yield Sampled(draws, stage, 1e-5, self.clumsiness * (self.calls > 1))


def tried(*methods, budget=60):
    reference = Reference(BetaBernoulli(), Counts([[3, 1]]), Rules(0.1, 0.001), 0)
    trial = EngineTrial(reference, {"pymc": Engine(reference, methods, Settings(), budget)})
    trial.settle()
    return trial.advised("")["pymc"]


def test_an_engine_with_no_verdict_takes_its_own_remedy():
    assert [(j.verdict, j.runs) for j in (tried(Scripted(clumsiness=2)), tried(Scripted()))] == [
        ("pass", 3),
        ("pass", 1),
    ]
    assert tried(Scripted(repeats=60)).thin > 30
    assert tried(Scripted(repeats=10**9), Scripted()).verdict == "pass"
    assert (tried(Scripted(clumsiness=99)).cause, tried(Scripted(clumsiness=99)).runs) == (
        "divergences",
        MOST_RUNS,
    )


def test_a_failure_is_not_run_again():
    assert (judgement := tried(Scripted(shift=1), Scripted())).verdict == "fail"
    assert judgement.runs == 1


def test_a_spent_budget_is_named_and_a_larger_one_gets_the_verdict():
    short = tried(Scripted(repeats=60), budget=1)
    assert (short.verdict, list(short.retry)) == ("inconclusive", ["seconds"])
    assert tried(Scripted(repeats=60), budget=short.retry["seconds"]).verdict == "pass"


def test_the_headline_says_when_only_one_engine_has_a_verdict():
    result = compare(BetaBernoulli(), "HHTH", seconds=0.05)
    assert result.summary().startswith("PASS for numba only: ")
    assert "PyMC has no verdict" in result.reason
    assert "Pass for numba only" in render(result)


@dataclass(frozen=True)
class Unsolved(LDA):
    to_pymc, to_collapsed_pymc = LDA.to_pymc, LDA.to_collapsed_pymc

    def exact_draws(self, data, draws, rng):
        raise OutOfReach("Not for this model.")


def wrong_beta(model, data, *, draws, rng):
    tree = sample(LDA(2, 0.5, 0.1), data, chains=1, draws=draws, seed=int(rng.integers(2**31)))
    return {name: values[0].to_numpy() for name, values in tree.posterior.items()}


def test_past_exact_reach_agreement_and_the_conditionals_judge_together(caplog):
    model, table, said = Unsolved(2, 0.5, 0.05), CASES["three-topics-80"].data, []

    def run(**options):
        return compare(model, table, tolerance=0.2, progress=lambda *_: said.append(caplog.text), **options)

    both, alone, wrong = (
        run(),
        run(engines=["numba"]),
        run(sampler=wrong_beta, engines=["numba"]),
    )
    assert "No exact answer is in reach" in said[0]
    assert (both.verdict, both.judge, set(both.conditionals)) == ("pass", "agreement", {"numba", "pymc"})
    assert (alone.verdict, alone.judge) == ("pass", "conditionals")
    assert (wrong.verdict, wrong.judge) == ("fail", "conditionals")
    assert all("against their conditionals" in render(result) for result in (both, alone, wrong))


def test_chains_in_different_modes_do_not_pass_on_their_conditionals():
    table = np.kron(np.eye(4, dtype=int), [[9, 9, 9]]) + np.eye(4, 12, 4, dtype=int)
    result = compare(
        replace(Unsolved(2), beta=0.01), table, engines=["numba"], sampler="textbook", seconds=2, chains=8
    )
    assert result.verdict == "inconclusive"
