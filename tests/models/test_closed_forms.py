import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import logsumexp, softmax

from bentcoin.formats import plain
from bentcoin.models import (
    LDA,
    MODELS,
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
from bentcoin.models.core.naming import build_model, describe_model

EXACT = json.loads((Path(__file__).parents[1] / "exact-values.json").read_text())
PRIORS = st.floats(-6, 6).map(lambda power: 10.0**power)
HUGE = st.sampled_from([0, 1, 7, 10**4, 10**9])


@pytest.mark.parametrize(
    "case", [case for case in EXACT if case["tokens"] <= 300], ids=lambda case: case["name"]
)
def test_the_models_reach_the_independent_values(case):
    model = MODELS[case["model"]](case["topics"], case["alpha"], case["beta"])
    assert model.log_evidence(case["counts"]) == pytest.approx(case["log_evidence"], abs=1e-9)


def test_an_unused_word_stays():
    assert DirichletMultinomial().predictive([[2, 0, 1]]) == pytest.approx([1 / 2, 1 / 6, 1 / 3])


def test_a_certain_coin_has_a_log_likelihood_and_never_nan():
    never = {"p": np.zeros(1)}
    assert BetaBernoulli().log_likelihood("TT", never) == 0
    assert BetaBernoulli().log_likelihood("H", never) == -np.inf


@pytest.mark.parametrize("model", [LDA(2, 1.0, 0.5), Mixture(2, 1.0, 0.5)])
def test_an_empty_document_adds_nothing(model):
    assert model.log_evidence([[1, 1], [0, 0], [2, 0]]) == pytest.approx(model.log_evidence([[1, 1], [2, 0]]))


@pytest.mark.parametrize(
    "model",
    [
        FairOrBent(0.3, 2, 0.5),
        FairOrBent(Beta(2, 0.7), 2, 0.5),
        LDA(2, (2, 0.4), (0.3, 1.5)),
        Mixture(3, (2, 1, 0.4), 0.3),
    ],
)
def test_the_log_joint_sums_to_the_evidence(model):
    data = Counts([[2, 1], [0, 3], [1, 0]])
    variable = model.variables(data)[model.assignments]
    states = np.array(list(itertools.product(range(variable.values), repeat=variable.shape[0])))
    joint = model.log_joint(data, {model.assignments: states})
    assert logsumexp(joint) == pytest.approx(model.log_evidence(data), abs=1e-10)
    if isinstance(model, FairOrBent):
        assert softmax(joint) @ states == pytest.approx(model.probability_fair(data))


def test_quadrature_agrees_with_adaptive_integration():
    table, prior = [[2, 1, 0], [0, 0, 3]], stats.gamma(2, scale=1 / 3)
    right = integrate.quad(
        lambda a: prior.pdf(a) * np.exp(LDA(2, max(a, 1e-10), 0.5).log_evidence(table)), 0, 20, epsabs=0
    )[0]
    assert LDA(2, Gamma(2, 3), 0.5).log_evidence(table) == pytest.approx(np.log(right), abs=1e-7)


def test_the_posterior_over_the_number_of_topics():
    table = [[4, 0], [0, 4]]
    found = LDA(2).topics_posterior(table, [1, 2, 3])
    assert list(found.values()) == pytest.approx(softmax([LDA(k).log_evidence(table) for k in found]))
    assert found[1] < 0.1


def test_a_large_corpus_is_refused_with_what_is_in_reach():
    with pytest.raises(OutOfReach, match="reach"):
        LDA(10).log_evidence(np.full((50, 50), 3))


@given(PRIORS, PRIORS, HUGE, HUGE)
def test_conjugate_evidence_obeys_the_chain_rule_at_the_extremes(alpha, beta, heads, tails):
    coin, before, after = BetaBernoulli(alpha, beta), [heads, tails], [heads + 1, tails]
    gain = coin.log_evidence(after) - coin.log_evidence(before)
    rounding = 1e-9 + 1e-13 * (heads + tails + alpha + beta)
    assert gain == pytest.approx(np.log((alpha + heads) / (alpha + beta + heads + tails)), abs=rounding)
    assert DirichletMultinomial((alpha, beta)).log_evidence(before) == coin.log_evidence(before)
    for model in (FairOrBent(0.8, alpha, beta), FairOrBent(Beta(alpha, beta))):
        assert np.isfinite(model.log_evidence([before, after]))
        assert (np.abs(model.probability_heads([before, after]) - 0.5) <= 0.5).all()


@pytest.mark.parametrize(
    "build",
    [
        lambda: BetaBernoulli(0),
        lambda: BetaBernoulli(np.nan),
        lambda: LDA(0),
        lambda: LDA(2.5),
        lambda: LDA(10**6),
        lambda: LDA(2, (1, 2, 3)),
        lambda: LDA(2, Beta(1, 1)),
        lambda: FairOrBent(1.0),
        lambda: DirichletMultinomial(Gamma(1, 1)),
        lambda: BetaBernoulli().log_evidence([1, 2, 3]),
        lambda: LDA(2, beta=(1, 2)).log_evidence([1, 2, 3]),
        lambda: build_model(LDA, {}),
        lambda: build_model(BetaBernoulli, {"topics": "2"}),
        lambda: build_model(LDA, {"topics": "x"}),
    ],
)
def test_bad_priors_are_refused(build):
    with pytest.raises(InputError):
        build()


@pytest.mark.parametrize("model", [LDA(2, (1, 0.25), Gamma(2, 0.1)), FairOrBent(Beta(8, 2))])
def test_a_model_survives_json(model):
    described = json.loads(json.dumps(plain(describe_model(model))))
    assert build_model(MODELS[described["name"]], described["priors"]) == model
