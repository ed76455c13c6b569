import json
import math
import subprocess
import sys

import numpy as np
import pytest

from bentcoin.comparisons.cases import builtin_cases
from bentcoin.comparisons.evidence import bound_evidence, evidence
from bentcoin.comparisons.evidence.ranking import TopicEvidence, rank
from bentcoin.formats import read_counts
from bentcoin.models import LDA, PLSA, Beta, BetaBernoulli, FairOrBent, InputError, Mixture

TINY = [[2, 1, 0, 1], [0, 1, 3, 0], [1, 0, 1, 2]]


def strict_json(result):
    return json.loads(json.dumps(result.to_json(), allow_nan=False))


def test_a_coin_is_exact_and_its_rows_are_pooled():
    found = strict_json(evidence(BetaBernoulli(), "HH,TH"))
    assert (found["kind"], found["exact"], found["standard_error"]) == ("evidence", True, 0)
    assert found["log_evidence"] == pytest.approx(math.log(1 / 20))
    assert found["log_orderings"] == pytest.approx(math.log(4))
    assert found["harmonic_mean"] is None


def test_a_coin_loads_no_heavy_library():
    code = (
        "import sys; from bentcoin.comparisons.evidence import evidence; from bentcoin.models import *;"
        "evidence(BetaBernoulli(), 'HHTH').to_json(); evidence(FairOrBent(), 'HHTH');"
        "print(sorted({'numba', 'pandas', 'xarray'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_forced_estimate_stands_beside_the_exact_value_and_the_harmonic_mean():
    case = builtin_cases()["three-topics-80"]
    result = evidence(case.model, case.data, estimate=True, seed=200)
    found = strict_json(result)
    assert not found["exact"]
    assert found["exact_log_evidence"] == pytest.approx(-252.47247444649912)
    assert abs(found["log_evidence"] - found["exact_log_evidence"]) < 4 * found["standard_error"]
    assert found["harmonic_mean"]["log_value"] > found["exact_log_evidence"] + 3
    assert "never the answer" in result.summary()


def test_past_the_exact_limit_it_is_estimated():
    coins = np.tile([[1, 0], [0, 1]], (2501, 1))  # a single toss is as likely from either kind of coin
    found = evidence(FairOrBent(Beta(2, 2)), coins, seconds=1)
    assert not found.exact
    assert found.exact_log_evidence is None
    assert found.log_evidence == pytest.approx(-5002 * math.log(2))


@pytest.mark.parametrize("estimate", [False, True])
def test_the_posterior_over_the_number_of_topics(estimate):
    model = LDA(2, 0.3, 0.1)
    rows = evidence(model, TINY, topics=(1, 2, 3), estimate=estimate).topics
    slack = 8 * max(row.standard_error for row in rows) + 1e-9
    expected = model.topics_posterior(TINY, (1, 2, 3))
    assert {row.topics: row.posterior for row in rows} == pytest.approx(expected, rel=slack)
    assert all(row.exact != estimate for row in rows)


def test_a_comparison_leads_with_the_winner_and_keeps_the_models_own_evidence():
    model = LDA(1, 1.0, 0.5)
    result = evidence(model, TINY, topics=(3, 1, 2, 3))
    best = max(result.topics, key=lambda row: row.log_evidence)
    assert [row.topics for row in result.topics] == [1, 2, 3]
    assert result.best_topics == best.topics != 1
    assert result.log_evidence == model.log_evidence(TINY)
    first, second, *rest = result.summary().splitlines()
    assert first.startswith(f"K={best.topics} has the highest evidence.")
    assert second.startswith(f"K={best.topics}: log evidence {best.log_evidence:.6f}")
    assert f"Log evidence with K=1: {result.log_evidence:.6f} (exact)" in rest


def test_the_model_need_not_be_a_candidate():
    result = evidence(LDA(4), TINY, topics=(1, 2))
    assert f"with K=4: {LDA(4).log_evidence(TINY):.6f}" in result.summary()


@pytest.mark.parametrize(
    ("rows", "decided", "words"),
    [
        ([(-9, 0, True), (-8, 0, True), (-8.001, 0, True)], True, "K=2 has the highest evidence."),
        ([(-9, 0.1, True), (-8, 0.1, True)], True, "more may be better still."),
        ([(-9, 0.1, True), (-8, 0.1, True), (-8.2, 0.1, True)], False, "from K=3 within Monte Carlo error."),
        ([(-8, 0, True), (-8 + 1e-14, 0, True)], False, "K=1 and K=2 tie for the highest evidence."),
        ([(-8, 0, True), (-90, 1, False)], False, "no ranking: the evidence of K=2 may be far higher."),
        ([(-10, 0, True), (-8, 1, False)], False, "no ranking"),
        ([(-90, 0, True), (-8, 1, False)], True, "K=2 has the highest evidence, even by its lower bound."),
        ([(-90, 0, True), (-8, 1, False), (-50, 1, False)], False, "K=2 beats K=1."),
        ([(-8, 0, True)], True, "nothing to compare."),
    ],
)
def test_a_winner_is_named_only_if_it_can_be_told(rows, decided, words):
    ranking = rank(
        [TopicEvidence(k, v, not error, error, sure) for k, (v, error, sure) in enumerate(rows, 1)]
    )
    assert ranking.decided == decided
    assert words in ranking.conclusion


def test_a_real_corpus_gets_a_bound_and_no_posterior(shared):
    data = read_counts(shared / "data" / "docword.kos.txt.gz").select(range(300))
    result = evidence(LDA(5), data, seconds=0.3, topics=(1, 5))
    found = strict_json(result)
    assert not found["estimate"]["reliable"]
    assert [row["posterior"] for row in found["topics"]] == [None, None]
    assert "stochastic lower bound" in result.summary()


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        (PLSA(2), {}, "no posterior"),
        (BetaBernoulli(), {"topics": (1, 2)}, "no topics"),
        (LDA(2), {"topics": 3}, "lists the numbers"),
        (LDA(2), {"topics": (0, 1)}, "at least 1"),
        (LDA(2), {"target": -1}, "target"),
    ],
)
def test_refusals(model, settings, cause):
    with pytest.raises(InputError, match=cause):
        evidence(model, [[1, 2]], **settings)


@pytest.mark.parametrize(
    "model", [LDA(2, 1.0, 0.5), Mixture(2, 2.0, 0.5), FairOrBent(Beta(1, 1)), FairOrBent(), BetaBernoulli()]
)
def test_bounds_close_in_on_the_exact_value(model):
    found = [bound_evidence(model, [[3, 2], [1, 3], [4, 0]], seed=seed, jobs=1) for seed in range(5)]
    # Each end is three standard errors out, so two misses in five have a chance below 1e-3.
    assert sum(b.lower <= model.log_evidence(b.data) <= b.upper for b in found) >= 4
    assert all(b.upper - b.lower < 0.5 for b in found)
    assert strict_json(found[0])["kind"] == "bounds"


def test_starved_runs_sandwich_the_exact_value_from_afar():
    model, like = LDA(2, 0.5, 0.1), np.full((2, 100), 3)
    found = [bound_evidence(model, like, seed=seed, seconds=0.004, jobs=1) for seed in range(10)]
    exact = np.array([model.log_evidence(b.data) for b in found])
    below, above = exact - [b.forward for b in found], [b.backward for b in found] - exact
    assert min(below.min(), above.min()) > math.log(1e-3 / 20)  # Markov's inequality, twenty times over
    assert min(below.mean(), above.mean()) > 1


def test_an_exact_value_shows_only_digits_that_are_right():
    assert "-3.465736 (exact)" in evidence(BetaBernoulli(1e10, 1e10), "HHHTT").summary()
    assert "-1,386,294,361,133.8 (exact)" in evidence(BetaBernoulli(), [[10**12, 10**12]]).summary()


@pytest.mark.parametrize("prior", [1e-10, 9e3, 2e4, 1e10])
def test_an_estimate_with_nothing_random_keeps_its_digits_at_any_prior(prior):
    for model in (FairOrBent(0.8, prior, prior), Mixture(1, prior, prior), LDA(1, prior, prior)):
        found = evidence(model, [[13, 2], [1, 4]], estimate=True, jobs=1)
        assert found.log_evidence == pytest.approx(found.exact_log_evidence, abs=1e-9)
