from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from bentcoin.analysis import fit
from bentcoin.analysis.fitting.variables import STORED_BYTES
from bentcoin.formats import read_counts
from bentcoin.models import Beta, BetaBernoulli, DirichletMultinomial, FairOrBent, InputError, Variable
from bentcoin.samplers import register


@pytest.mark.parametrize("table", [[[2, 1], [1, 0]], [[10**9, 3 * 10**9]], [[0, 0]]])
def test_a_coin_is_exact_and_its_rows_are_pooled(table):
    result = fit(BetaBernoulli(2, 3), table)
    truth, (p,) = stats.beta(*np.sum(table, axis=0) + np.array([2.0, 3.0])), result.variables
    assert [p.mean, p.sd, p.lower, p.upper] == pytest.approx(
        [truth.mean(), truth.std(), *truth.interval(0.9)]
    )
    assert stats.kstest(result.draws.posterior["p"].values.ravel(), truth.cdf).pvalue > 0.001
    assert any("pooled" in note for note in result.notes) == (len(table) > 1)


def test_an_unused_word_stays():
    result = fit(DirichletMultinomial(), [[2, 0, 1]], chains=2, draws=7, test=[[0, 1, 0]])
    assert result.variable_table()["mean"].tolist() == pytest.approx([1 / 2, 1 / 6, 1 / 3])
    assert result.draws.posterior["p"].shape == (2, 7, 3)
    assert result.perplexity == {"predictive": pytest.approx(6)}


def test_a_one_word_vocabulary_is_certain():
    (p,) = fit(DirichletMultinomial(), [[5]]).variables
    assert (p.mean, p.sd, p.lower, p.upper) == (1, 0, 1, 1)


def test_a_whole_vocabulary_stays_within_the_stated_size(shared):
    train, test = (read_counts(shared / f"data/docword.kos-{part}.txt.gz") for part in ("train", "test"))
    result = fit(DirichletMultinomial(0.1), train, test=test)
    assert result.perplexity["predictive"] == pytest.approx(2697.1068, abs=1e-4)
    assert sum(array.nbytes for array in result.draws.posterior.data_vars.values()) <= STORED_BYTES
    assert (result.variables[0].name, len(result.variables)) == ("p[bush]", 200)
    assert len(result.variable_table()) == 6906


def test_a_bag_of_coins_matches_its_exact_answer():
    model, coins = FairOrBent(Beta(2, 2)), [[9, 1], [5, 5], [3, 7], [40, 0]]
    result = fit(model, coins)
    assert result.convergence.status == "healthy"
    found = {variable.name: variable for variable in result.variables}
    for coin, exact in enumerate(model.probability_heads(coins), 1):
        assert found[f"p[{coin}]"].mean == pytest.approx(exact, abs=4 * found[f"p[{coin}]"].mcse)
    table = result.variable_table()
    assert table["variable"].tolist() == list(found)
    assert table["mean"].tolist() == pytest.approx([variable.mean for variable in found.values()])


@dataclass(frozen=True)
class Rate:
    stuck: bool = False

    def variables(self, data):
        return {"rate": Variable()}


def draw_rate(model, data, *, draws, rng):
    return {"rate": np.ones(draws) if model.stuck else rng.gamma(1 + data.tokens, 0.5, draws)}


def test_a_users_model_gets_a_table_and_a_diagnosis():
    with pytest.raises(InputError, match="no sampler"):
        fit(Rate(), [7])
    register(Rate, draw_rate)
    result = fit(Rate(), [7])
    assert result.convergence.status == "healthy"
    assert result.variables[0].mean == pytest.approx(4, abs=4 * result.variables[0].mcse)
    stuck = fit(Rate(stuck=True), [7]).convergence
    assert (stuck.status, stuck.stopped) == ("undiagnosed", "budget")
    assert fit(Rate(), [7], chains=1, draws=1).draws.posterior["rate"].shape == (1, 1)
    with pytest.raises(InputError, match="no topics"):
        result.topic_table()
