import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from bentcoin.comparisons.cases import builtin_cases
from bentcoin.comparisons.evidence import estimate_evidence
from bentcoin.models import (
    LDA,
    PLSA,
    Beta,
    BetaBernoulli,
    Counts,
    DirichletMultinomial,
    FairOrBent,
    Gamma,
    InputError,
    Mixture,
    OutOfReach,
)
from bentcoin.samplers.registry import estimator_for

TINY = Counts([[2, 1, 0, 1], [0, 1, 3, 0], [1, 0, 1, 2]])
COINS = Counts([[9, 1], [5, 5], [0, 6], [3, 4]])


class Planted:
    """Our estimator, misreading the priors."""

    def __init__(self, **wrong):
        self.wrong = wrong

    def prepare(self, model, data):
        return estimator_for(model).prepare(replace(model, **self.wrong), data)


@pytest.mark.parametrize(
    ("name", "exact"),
    [("tiny", -18.326891), ("three-topics-80", -252.472474), ("three-documents", -971.952502)],
)
def test_it_reaches_the_target(name, exact):
    case = builtin_cases()[name]
    found = estimate_evidence(case.model, case.data, seed=200)
    assert found.reached
    assert abs(found.log_evidence - exact) < 4 * found.standard_error <= 0.4


@pytest.mark.parametrize(
    ("model", "data", "wrong"),
    [
        (LDA(2, 1.0, 0.5), TINY, {"alpha": 0.5, "beta": 1.0}),
        (LDA(2, 0.1, 0.01), TINY, {"beta": 0.04}),
        (Mixture(2, 2.0, 0.5), TINY, {"beta": 2.0}),
        (FairOrBent(Beta(4, 1)), COINS, {"prior_fair": Beta(1, 4)}),
        (FairOrBent(0.8), COINS, {"prior_fair": 0.8001}),
        (BetaBernoulli(2, 3), COINS, {"alpha": 2.0001}),
    ],
)
def test_a_wrong_estimator_fails_and_ours_does_not(model, data, wrong):
    exact = model.log_evidence(data)
    assert estimate_evidence(model, data).p_value(exact) > 0.01
    assert estimate_evidence(model, data, estimator=Planted(**wrong)).p_value(exact) < 1e-4


def test_sparse_priors_keep_their_coverage_and_raise_no_alarm():
    model, data = LDA(2, 0.01, 0.01), Counts([[3, 2, 0, 0], [0, 0, 3, 2], [1, 0, 1, 0]])
    exact = model.log_evidence(data)
    found = [estimate_evidence(model, data, seed=seed, jobs=1) for seed in range(200, 240)]
    assert all(each.reached and each.p_value(exact) > 0.01 for each in found)
    # Binomial(40, 0.95) falls below 32 with probability 1e-4.
    assert sum(each.interval[0] <= exact <= each.interval[1] for each in found) >= 32


priors = st.sampled_from([1e-10, 0.01, 0.3, 2.0, 1e10])


@settings(max_examples=30)
@given(
    st.sampled_from([LDA, Mixture]),
    st.integers(1, 3),
    priors,
    priors,
    arrays(int, array_shapes(min_dims=2, max_dims=2, max_side=3), elements=st.integers(0, 2)),
)
def test_no_alarm_on_random_tables(kind, topics, alpha, beta, table):
    model = kind(topics, alpha, beta)
    found = estimate_evidence(model, table, seconds=0.5, jobs=1)
    assert np.isfinite(found.log_evidence)
    assert found.p_value(model.log_evidence(table)) > 1e-4


@pytest.mark.parametrize(
    ("model", "table", "identity"),
    [
        (BetaBernoulli(2, 5), [[3 * 10**9, 10**9]], True),
        (BetaBernoulli(), [[0, 0]], True),
        (DirichletMultinomial((0.5, 2.0, 1.0)), [[2, 0, 1], [4, 0, 0]], True),
        (FairOrBent(), [[10**9, 5], [10**9, 10**9]], False),
        (FairOrBent(Beta(8, 2)), [[2, 8]], False),
        (LDA(1), TINY, False),
        (LDA(3), [[0, 0]], False),
        (Mixture(3), [[4, 0, 1]], False),
    ],
)
def test_with_no_variance_only_rounding_is_allowed(model, table, identity):
    found, exact = estimate_evidence(model, table), model.log_evidence(table)
    assert (found.identity, found.standard_error, found.reached) == (identity, 0, True)
    assert found.p_value(exact) == 1
    assert found.p_value(exact * (1 + 1e-8) + 1e-8) == 0


def test_a_missed_target_is_admitted():
    found = estimate_evidence(LDA(2, 1.0, 0.5), TINY, target=1e-5, seconds=0.2)
    assert found.reliable
    assert not found.reached
    assert "did not reach" in found.note


@pytest.mark.parametrize(
    ("model", "name", "seconds"),
    [(LDA(2, 0.5, 0.1), "three-documents", 0.02), (LDA(2, 1e-9, 1e-9), "tiny", 5)],
)
def test_a_starved_estimate_is_only_a_bound(model, name, seconds):
    found = estimate_evidence(model, builtin_cases()[name].data, seconds=seconds)
    assert not found.reliable
    assert not found.reached
    assert found.standard_error >= 1
    assert found.interval[1] is None
    assert found.p_value(0.0) == 1
    assert "lower bound" in found.note


def test_the_result_depends_on_the_seed_alone():
    model, shown = LDA(2, 1.0, 0.5), []
    alone = estimate_evidence(model, TINY, seed=3, jobs=1, progress=lambda *told: shown.append(told))
    assert shown[-1][1] == shown[-1][2]
    assert estimate_evidence(model, TINY, seed=3, jobs=4) == alone
    assert estimate_evidence(model, TINY, seed=4) != alone
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes:
        assert estimate_evidence(model, TINY, seed=3, executor=processes) == alone


@pytest.mark.parametrize(
    ("model", "table", "settings", "error", "cause"),
    [
        (PLSA(2), TINY, {}, InputError, "no posterior"),
        (FairOrBent(), TINY, {}, InputError, "two columns"),
        (LDA(2, 1.0, (1.0, 2.0)), TINY, {}, InputError, "2 components"),
        (LDA(2), TINY, {"target": 0}, InputError, "target"),
        (LDA(2), TINY, {"seconds": float("nan")}, InputError, "seconds"),
        (LDA(2), TINY, {"seed": -1}, InputError, "seed"),
        (LDA(2, Gamma(1, 1)), TINY, {}, OutOfReach, "alpha unknown"),
        (LDA(2), [[10**9, 10**9]], {}, OutOfReach, "GB"),
        (LDA(500), [[10**5, 10**5]], {"seconds": 0.1}, OutOfReach, "more seconds"),
    ],
)
def test_refusals(model, table, settings, error, cause):
    with pytest.raises(error, match=cause):
        estimate_evidence(model, table, **settings)
