"""Stored draws of PyMC models, judged by the identities of their densities."""

from functools import cache

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats

from bentcoin.comparisons import check
from bentcoin.models import InputError
from bentcoin.reports import render

SIZE = (4, 4_000)


def judged(model, order=True, **arrays):
    named = {n: (("chain", "draw", *[f"{n}_dim_0"] * (v.ndim - 2)), v) for n, v in arrays.items()}
    draws = xr.Dataset(named)
    return check(model, None, draws if order else draws.isel(chain=0, drop=True))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@cache
def awkward():
    """A kink, a jump, a hard bound with no transform, tails with no mean, and an improper prior."""
    with pm.Model() as model:
        pm.Laplace("kink", 0, 1)
        pm.Cauchy("heavy", 0, 1)
        jump, bound = pm.Flat("jump"), pm.Flat("bound")
        steps = pm.math.switch(jump > 0, np.log(3), 0) - jump**2 / 2
        pm.Potential("shape", steps + pm.math.switch(bound > 0, -bound, -np.inf))
        pm.Beta("piled", 0.13, 0.13)
        pm.VonMises("angle", 3, 1)
        pm.Poisson("count", 9)
        pm.DiscreteUniform("signed", -3, 3)
    return model


def awkward_draws(rng):
    return {
        "kink": rng.laplace(size=SIZE),
        "heavy": rng.standard_cauchy(SIZE),
        "jump": np.abs(rng.normal(size=SIZE)) * rng.choice([-1, 1], SIZE, p=[0.25, 0.75]),
        "bound": rng.exponential(size=SIZE),
        "piled": rng.beta(0.13, 0.13, SIZE),
        "angle": rng.vonmises(3, 1, SIZE),
        "count": rng.poisson(9, SIZE),
        "signed": rng.integers(-3, 4, SIZE),
    }


def test_kinks_jumps_bounds_and_heavy_tails_pass_with_what_piles_up_listed(rng):
    result = judged(awkward(), **awkward_draws(rng))
    assert (result.verdict, result.judge) == ("pass", "conditionals")
    assert result.bound <= 0.1
    assert any("within rounding of a bound" in line for line in result.details())
    assert "How the identities judge" in render(result)


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("kink", lambda rng: rng.laplace(0.2, size=SIZE)),
        ("heavy", lambda rng: rng.standard_t(2, SIZE)),
        ("jump", lambda rng: rng.normal(size=SIZE)),
        ("bound", lambda rng: rng.exponential(1.25, SIZE)),
        ("piled", lambda rng: rng.beta(0.2, 0.2, SIZE)),
        ("angle", lambda rng: rng.vonmises(3, 1.4, SIZE)),
        ("count", lambda rng: (rng.poisson(9, SIZE) + rng.integers(2, size=SIZE)) // 2 * 2),
        ("signed", lambda rng: rng.integers(-3, 3, SIZE)),
    ],
)
def test_each_awkward_variable_can_fail_and_is_named(name, wrong, rng):
    result = judged(awkward(), **awkward_draws(rng) | {name: wrong(rng)})
    assert result.verdict == "fail"
    assert f"update of {name}" in result.diagnosis


def test_a_value_that_the_model_rules_out_fails(rng):
    result = judged(awkward(), **awkward_draws(rng) | {"bound": rng.normal(1, 1, SIZE)})
    assert result.verdict == "fail"
    assert "density of zero" in result.reason


def test_heavy_tails_that_were_cut_off_do_not_pass(rng):
    result = judged(awkward(), **awkward_draws(rng) | {"heavy": np.tan(rng.uniform(-1.47, 1.47, SIZE))})
    assert (result.verdict, result.judgement.cause) == ("inconclusive", "unreached")


def test_a_weak_dependence_that_the_model_lacks_fails(rng):
    draws = awkward_draws(rng)
    tied = np.where(rng.random(SIZE) < 0.15, np.sign(draws["heavy"]) * np.abs(draws["kink"]), draws["kink"])
    assert "depends on them too much" in judged(awkward(), **draws | {"kink": tied}).reason


def with_share(share, value, draws, rng):
    return np.where(rng.random(SIZE) < share, value, draws)


@pytest.mark.parametrize(
    ("verdict", "words", "draws"),
    [
        ("pass", "would have shown", lambda rng: np.abs(rng.normal(size=SIZE))),
        ("fail", "on a bound", lambda rng: rng.normal(size=SIZE).clip(0)),
        ("fail", "on a bound", lambda rng: with_share(0.02, 1e-10, np.abs(rng.normal(size=SIZE)), rng)),
        (
            "fail",
            "next to nothing",
            lambda rng: with_share(0.004, rng.normal(300, 1, SIZE), np.abs(rng.normal(size=SIZE)), rng),
        ),
        (
            "inconclusive",
            "Warm up",
            lambda rng: np.abs(rng.normal(size=SIZE)) + 900 * (np.arange(SIZE[1]) < 2),
        ),
        ("inconclusive", "more digits", lambda rng: np.abs(rng.normal(size=SIZE)).round(1)),
    ],
)
def test_draws_on_a_bound_or_far_out_are_not_overlooked(verdict, words, draws, rng):
    result = judged(half_normal(), x=draws(rng))
    assert result.verdict == verdict
    assert words in result.reason


@cache
def half_normal():
    with pm.Model() as model:
        pm.HalfNormal("x")
    return model


def test_a_large_pile_that_the_density_may_allow_blocks_a_pass(rng):
    draws = awkward_draws(rng)
    result = judged(awkward(), **draws | {"piled": with_share(0.2, 1, draws["piled"], rng)})
    assert (result.verdict, result.judgement.cause) == ("inconclusive", "digits")


def test_a_point_mass_is_refused():
    with pm.Model() as model:
        pm.Censored("x", pm.Normal.dist(), 0, None)
    with pytest.raises(InputError, match="point mass"):
        judged(model, x=np.ones(SIZE))


def test_counts_with_a_fixed_sum_get_no_verdict_and_no_call_for_more_draws(rng):
    with pm.Model() as model:
        pm.Multinomial("n", 20, [0.5, 0.3, 0.2])
    result = judged(model, n=rng.multinomial(20, [0.2, 0.3, 0.5], SIZE))
    assert "cannot change on its own" in result.reason
    assert "No verdict is in reach" in result.reason


@cache
def ridge():
    with pm.Model() as model:
        a = pm.Normal("a", 0, 1)
        pm.Normal("b", a, 0.01)
    return model


def on_ridge(a, rng):
    return {"a": a, "b": a + rng.normal(0, 0.01, a.shape)}


@pytest.mark.parametrize(
    ("shift", "scale", "verdict"), [(0, 1, "pass"), (0.15, 1, "fail"), (0, 1.15, "fail")]
)
def test_an_error_along_a_narrow_ridge_is_seen_at_its_size(shift, scale, verdict, rng):
    result = judged(ridge(), **on_ridge(rng.normal(shift, scale, SIZE), rng))
    found = result.judgement.identities[0]
    assert result.verdict == verdict
    assert found.mean_error == pytest.approx(shift, abs=4 * found.noise)
    assert found.bound >= max(shift, np.log(scale)) - 2 * found.noise


def test_right_marginals_with_the_wrong_dependence_fail(rng):
    a = rng.normal(size=SIZE)
    assert judged(ridge(), a=a, b=a + rng.normal(0, 0.012, SIZE)).verdict == "fail"


def slow(rng, memory, start=None):
    a = np.empty(SIZE)
    a[:, 0] = rng.normal(size=SIZE[0]) if start is None else start
    for draw in range(1, SIZE[1]):
        a[:, draw] = memory * a[:, draw - 1] + np.sqrt(1 - memory**2) * rng.normal(size=SIZE[0])
    return a


@pytest.mark.parametrize(
    ("cause", "draws"),
    [
        ("unhealthy", lambda rng: on_ridge(slow(rng, 0.9999), rng)),
        ("drift", lambda rng: on_ridge(slow(rng, 0.99, start=15), rng)),
        ("stuck", lambda rng: on_ridge(np.ones(SIZE), rng)),
        ("twins", lambda rng: {n: v[[0, 0, 1, 2]] for n, v in on_ridge(slow(rng, 0), rng).items()}),
        ("digits", lambda rng: {n: v.round(2) for n, v in on_ridge(slow(rng, 0), rng).items()}),
        ("nan", lambda rng: on_ridge(np.where(np.arange(SIZE[1]) == 9, np.nan, slow(rng, 0)), rng)),
        ("short", lambda rng: on_ridge(rng.normal(size=(4, 3)), rng)),
    ],
)
def test_draws_that_cannot_be_judged_get_no_verdict_and_a_remedy(cause, draws, rng):
    result = judged(ridge(), **draws(rng))
    assert (result.verdict, result.judgement.cause) == ("inconclusive", cause)
    assert "bentcoin" in result.judgement.remedy
    assert result.judgement.reason.split("“")[0] in render(result)


def test_slow_draws_that_were_shuffled_do_not_fail(rng):
    a = rng.permuted(slow(rng, 0.995), axis=1)
    assert judged(ridge(), order=False, **on_ridge(a, rng)).verdict == "inconclusive"


def test_a_shuffled_random_walk_does_not_fail_though_its_chains_are_numbered(rng):
    a = rng.permuted(slow(rng, 0.98)[:, :200].repeat(20, axis=1))
    assert judged(ridge(), **on_ridge(a, rng)).judgement.cause == "order"


@cache
def two_means():
    """The components overlap, so sorting the draws cuts through the posterior."""
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 1, shape=2)
        pm.Normal("y", mu.sum(), 1, observed=[1.5])
    return model


@pytest.mark.parametrize(("shift", "verdict"), [(0, "pass"), (0.2, "fail")])
@pytest.mark.parametrize("relabel", [np.asarray, np.sort, lambda mu: np.sort(mu)[..., ::-1]])
def test_labels_may_switch_or_be_sorted(relabel, shift, verdict, rng):
    mu = stats.multivariate_normal([0.5 + shift] * 2, np.eye(2) - 1 / 3).rvs(SIZE, rng)
    result = judged(two_means(), mu=relabel(mu))
    assert result.verdict == verdict
    assert "sorted by mu" in result.summary()


@pytest.mark.parametrize(("error", "verdict"), [(0, "pass"), (0.5, "fail")])
def test_many_unknowns_are_judged_in_groups_that_reach_each_one(error, verdict, rng):
    means = np.arange(130.0)
    with pm.Model() as model:
        pm.Normal("x", means, 1)
    result = judged(model, x=rng.normal(means + error * (means == 77), 1, (*SIZE, 130)))
    assert result.verdict == verdict
    assert "in groups of up to 3" in result.summary()


@pytest.mark.parametrize("data", [[1.5], {"x": [1.5]}, {"y": [1.5, 2]}, {"y": [np.nan]}])
def test_data_that_do_not_fit_the_model_are_refused(data):
    with pytest.raises(InputError, match=r"PyMC model brings|y must be"):
        check(two_means(), data, [{"mu": np.zeros(2)}])


@pytest.mark.parametrize(("prior_sd", "verdict"), [(5, "inconclusive"), (1, "fail")])
def test_stans_200_draws_of_eight_schools_are_too_few_to_pass_but_can_fail(prior_sd, verdict, shared):
    with pm.Model() as model:
        theta = pm.Normal("mu", 0, prior_sd) + pm.HalfCauchy("tau", 5) * pm.Normal("theta_tilde", shape=8)
        pm.Normal("y", theta, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12])
    result = check(model, None, sorted(shared.glob("samples/cmdstan/eight_schools_*")))
    assert (result.verdict, result.judgement.unread) == (verdict, ["theta", "log_lik", "y_hat"])
