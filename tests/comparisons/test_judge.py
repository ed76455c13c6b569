import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal, stats

from bentcoin.comparisons import builtin_cases, check, compare
from bentcoin.comparisons.engines.pymc.smc import last_stages
from bentcoin.comparisons.judging.measures.diagnostics import ess_of_mean
from bentcoin.comparisons.judging.measures.discrepancy import tail_probability
from bentcoin.formats import StoredDraws, results_text
from bentcoin.models import LDA, BetaBernoulli, Counts, DirichletMultinomial, FairOrBent

COIN, TOSSES = BetaBernoulli(), "HHTH"


def exact(model, data, chains=4, draws=2500):
    drawn = model.exact_draws(data, chains * draws, np.random.default_rng(1))
    return {name: values.reshape(chains, draws, *values.shape[1:]) for name, values in drawn.items()}


def judged(draws, model=COIN, data=TOSSES):
    result = check(model, data, StoredDraws(draws))
    assert "NaN" not in results_text({"findings": result.to_json()["judgement"]["findings"]})
    return result


def test_exact_draws_pass_and_state_the_bound():
    result = judged(exact(COIN, TOSSES))
    assert result.verdict == "pass"
    assert 3 / np.sqrt(10_000) <= result.bound <= 0.1


@pytest.mark.parametrize(
    ("change", "words"),
    [(lambda p: p - 0.03 * p, "too low"), (lambda p: 2 / 3 + 0.85 * (p - 2 / 3), "too narrow")],
)
def test_a_wrong_mean_or_spread_fails_with_its_direction(change, words):
    result = judged({"p": change(exact(COIN, TOSSES)["p"])})
    assert result.verdict == "fail"
    assert words in result.reason or "log likelihood" in result.reason
    assert result.judgement.findings[0].status == "fail"


@pytest.mark.parametrize("kind", [bool, int, float])
@pytest.mark.parametrize(
    ("values", "stuck"),
    [([1, 1, 1, 1], [1, 2, 3, 4]), ([1, 0, 1, 1], [1, 2, 3, 4]), ([None, None, 1, None], [3])],
)
def test_stuck_chains_are_named_and_never_pass(kind, values, stuck):
    fair = exact(FairOrBent(), "THTHTTTTTT")["fair"].astype(kind)
    for chain, value in enumerate(values):
        fair[chain] = fair[chain] if value is None else value
    result = judged({"fair": fair}, FairOrBent(), "THTHTTTTTT")
    assert (result.verdict, result.judgement.stuck_chains) == ("inconclusive", stuck)
    assert "stuck" in result.reason


@pytest.mark.parametrize(("chains", "draws"), [(4, 3), (1, 100), (1, 1), (4, 300)])
def test_too_few_draws_say_how_many_are_needed(chains, draws):
    result = judged(exact(COIN, TOSSES, chains, draws))
    assert result.verdict == "inconclusive"
    assert "draws per chain" in result.reason


def test_one_long_chain_can_pass():
    assert judged(exact(COIN, TOSSES, 1, 10_000)).verdict == "pass"


def test_copies_of_one_chain_are_not_counted_four_times():
    result = judged({"p": np.tile(exact(COIN, TOSSES, 1)["p"], (4, 1))})
    assert (result.verdict, "identical" in result.reason) == ("inconclusive", True)


def test_nan_and_divergences_never_pass():
    draws = {"p": exact(COIN, TOSSES)["p"]}
    assert check(COIN, TOSSES, StoredDraws(draws, divergences=2)).verdict == "inconclusive"
    draws["p"][2, 7] = np.nan
    assert judged(draws).verdict == "inconclusive"


def test_a_slow_correct_sampler_is_inconclusive():
    assert judged({"p": exact(COIN, TOSSES, draws=25)["p"].repeat(100, axis=1)}).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (LDA(1), [[2, 1], [0, 3]]),
        (LDA(2, 1.0, 1.0), [[2], [3]]),
        (LDA(2, 1.0, 1.0), [[0, 0]]),
        (FairOrBent(), [[40, 0]]),
        (FairOrBent(), [[5000, 0]]),
        (BetaBernoulli(1e6, 1e6), [[10**9, 10**9]]),
        (BetaBernoulli(), [[0, 10**9]]),
        (DirichletMultinomial(1e-6), [[5, 0, 3]]),
    ],
)
def test_what_is_constant_or_rare_under_the_model_blocks_no_pass(model, table):
    assert judged(exact(model, table), model, Counts(table)).verdict == "pass"


def test_a_rare_quantity_held_at_a_wrong_value_does_not_pass():
    model, table = DirichletMultinomial(1e-6), Counts([[5, 0, 3]])
    p = exact(model, table)["p"] * 0.9995
    p[..., 1] = 0.0005
    assert judged({"p": p}, model, table).verdict != "pass"


def test_a_rare_event_seen_far_too_often_fails():
    fair = np.random.default_rng(0).random((4, 2500, 1)) < 0.01
    assert judged({"fair": fair}, FairOrBent(), Counts([[40, 0]])).verdict == "fail"


@pytest.mark.parametrize("seed", range(8))
def test_chains_that_miss_a_mode_are_not_failed(seed):
    case = builtin_cases()["two-modes"]
    how = {"engines": ["numba"], "sampler": "textbook", "draws": 1000, "thin": 1}
    assert compare(case.model, case.data, seed=seed, **how).verdict == "inconclusive"


def test_draws_confined_to_one_mode_are_neither_failed_nor_passed():
    """Within its mode this looks like a healthy, independent sampler."""
    case = builtin_cases()["two-modes"]
    z = exact(case.model, case.data, 1, 20_000)["z"][0]
    apart = z[z[:, -1] != z[:, -2]][:8000].reshape(4, 2000, -1)
    assert judged({"z": apart}, case.model, case.data).verdict == "inconclusive"


@pytest.mark.parametrize("chance", [1e-5, 1e-3, 0.05, 0.5])
@pytest.mark.parametrize("surplus", [1, 3, 30, 150])
def test_the_tail_bound_is_never_below_the_binomial_tail(chance, surplus):
    seen = int(4000 * chance) + surplus
    bound = tail_probability(seen / 4000 - chance, chance * (1 - chance), 1 - chance, 4000)
    assert stats.binom.sf(seen - 1, 4000, chance) <= bound <= 1


@pytest.mark.parametrize("shape", [(1, 4001), (4, 1000)])
def test_the_ess_of_many_series_at_once_is_arvizs(shape):
    noise = np.random.default_rng(0).normal(size=(4, *shape))
    series = np.array(
        [signal.lfilter([1], [1, -rho], each) for rho, each in zip((0, 0.5, 0.9, 0.98), noise, strict=True)]
    )
    series[1, 0, :500] += 1
    assert ess_of_mean(series) == pytest.approx(array_stats.ess(series, method="mean"), rel=0.03)
    assert np.isnan(ess_of_mean(np.ones(shape)))


def test_smc_chains_with_unequal_stages_give_one_value_each():
    padded = np.array([[np.nan, -3.0, np.nan], [np.nan, np.nan, -4.0]], object)
    ragged = np.array([[np.nan, -3.0], [np.nan, np.nan, -4.0]], object)
    assert [last_stages(stages).tolist() for stages in (padded, ragged, ragged[None])] == [[-3, -4]] * 3
