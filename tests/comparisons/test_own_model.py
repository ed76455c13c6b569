"""Audits and comparisons of samplers for PyMC models."""

import importlib
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bentcoin.comparisons import SamplerError, audit, check, compare
from bentcoin.comparisons.audit import functions_of
from bentcoin.comparisons.audits import calibration, stepping
from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.audits.pool import watched_pool
from bentcoin.models import Case, Quantity, Variable
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.samplers import silent


@cache
def from_gallery(name):
    module = importlib.import_module(f"gallery.{name}")
    return module, module.build()


@pytest.mark.parametrize(
    ("name", "bug"),
    [
        ("normal", None),
        ("normal", "rate_as_scale"),
        ("normal", "degrees_of_freedom"),
        ("change_point", "stale_rates"),
        ("beta_binomial", "missing_jacobian"),
    ],
)
def test_the_gallery_gets_the_right_verdicts(name, bug, here):
    module, model = from_gallery(name)
    result = audit(model, partial(module.sample, bug=bug), step=partial(module.step, bug=bug), **here)
    assert (result.verdict, result.judge) == ("fail" if bug else "pass", "conditionals")
    assert bug or {"calibration", "invariance", "Geweke", "posterior"} <= {t.test for t in result.trials}


@pytest.mark.parametrize("test", [calibration.run, stepping.invariance, stepping.geweke])
@pytest.mark.parametrize(("bug", "verdict"), [(None, "pass"), ("rate_as_scale", "fail")])
def test_each_test_by_simulation_can_fail_on_its_own(test, bug, verdict, here):
    module, declared = from_gallery("normal")
    model = DeclaredModel(declared)
    functions = functions_of(model, partial(module.sample, bug=bug), step=partial(module.step, bug=bug))
    with watched_pool(here["executor"], 1, 120, silent) as pool:
        context = AuditContext(functions, Case("own", model, model.observations()), pool, 0)
        assert test(context, 1e-4, 0).verdict == verdict


@cache
def mean_of(kind="plain"):
    with pm.Model() as model:
        y = pm.Data("seen", [0.5, 1.5, 1.0])
        mu = pm.Flat("mu") if kind == "improper" else pm.Normal("mu", 0, 1e6 if kind == "vague" else 1)
        pm.Normal("y", mu + 0 * y[::-1] if kind == "predictor" else mu, 1, observed=y)
        if kind == "potential":
            pm.Potential("nothing", 0 * mu)
    return model


def conjugate(model, data, *, draws, rng, prior=1.0):
    precision = prior + data["y"].size
    return {"mu": rng.normal(data["y"].sum() / precision, precision**-0.5, draws)}


@pytest.mark.parametrize(
    ("kind", "prior", "words"),
    [
        ("improper", 0, "the prior of mu is improper"),
        ("vague", 0, "seldom give data"),
        ("potential", 1, "Potential nothing"),
        ("predictor", 1, "also serve as predictors"),
    ],
)
def test_a_model_that_cannot_be_simulated_passes_and_says_so(kind, prior, words, here):
    result = audit(mean_of(kind), partial(conjugate, prior=prior), **here)
    assert result.verdict == "pass"
    assert any(line.startswith("calibration") and words in line for line in result.unchecked)


def test_the_sampler_gets_the_model_conditioned_on_its_data_and_the_original_is_untouched(here):
    def sample(model, data, **run):
        assert np.array_equal(model["seen"].get_value(), data["y"])
        return conjugate(model, data, **run)

    assert audit(mean_of(), sample, **here)
    assert mean_of()["seen"].get_value().tolist() == [0.5, 1.5, 1.0]


def test_a_sampler_that_ignores_the_data_it_is_handed_fails_on_simulated_ones(here):
    result = audit(mean_of(), lambda m, data, **run: conjugate(m, {"y": np.ones(3)}, **run), **here)
    assert result.verdict == "fail"
    assert "reads them from `data`" in result.reason


def test_a_variable_that_is_never_updated_fails(here):
    result = audit(mean_of(), lambda m, data, *, draws, rng: {"mu": np.full(draws, rng.normal())}, **here)
    assert (result.verdict, result.trials[-1].test) == ("fail", "separate calls")


@pytest.mark.parametrize(("power", "verdict"), [(-0.5, "pass"), (-1, "fail")])
def test_a_conditional_is_held_to_ratios_of_the_density(power, verdict, here):
    def conditional(model, data, state, name, index):
        return stats.norm(data["y"].sum() / 4, 4**power)

    first = audit(mean_of(), conjugate, conditional=conditional, case="your-data", **here).trials[0]
    assert (first.test, first.verdict) == ("conditional", verdict)


def test_a_sampler_that_keeps_to_one_of_two_modes_neither_fails_nor_passes(here):
    with pm.Model() as model:
        x = pm.Normal("x", 0, 1)
        pm.Normal("y", abs(x), 0.01, observed=1.0)

    def sample(model, data, *, draws, rng):
        mean, sd = data["y"] / 1.0001, 10_001**-0.5
        values = stats.truncnorm.rvs(-mean / sd, np.inf, mean, sd, size=draws, random_state=rng)
        return {"x": values * (rng.choice([-1, 1], draws) if mean < 0.1 else 1)}

    result = audit(model, sample, **here)
    assert result.verdict == "inconclusive"
    assert "misses a mode" in result.reason


@cache
def switches():
    with pm.Model() as model:
        on, level = pm.Bernoulli("on", 0.3, shape=2), pm.Categorical("level", [0.5, 0.3, 0.2])
        pm.Normal("y", on + level, 1, observed=[1.2, 2.1])
    return model


def weights(y, state, prior=0.3):
    on = np.array([state["on"] * 0, state["on"] * 0 + 1])
    return np.array([[1 - prior], [prior]]) * stats.norm.pdf(y, on + state["level"])


def enumerated(model, data, *, draws, rng, prior=0.3, first=0):
    each = np.array([weights(data["y"], {"on": np.zeros(2), "level": level}, prior) for level in range(3)])
    chances = np.array([0.5, 0.3, 0.2]) * each.sum(axis=1).prod(axis=1)
    level = rng.choice(3, draws, p=chances / chances.sum())
    return {"level": level + first, "on": rng.random((draws, 2)) < (each[:, 1] / each.sum(axis=1))[level]}


@pytest.mark.parametrize(("prior", "verdict"), [(0.3, "pass"), (0.35, "fail")])
def test_few_discrete_unknowns_get_the_exact_judge(prior, verdict, here):
    def conditional(model, data, state, name, index):
        return weights(data["y"], state)[:, index[0]] if name == "on" else None

    result = audit(switches(), partial(enumerated, prior=prior), conditional=conditional, **here)
    assert (result.verdict, result.judge, result.trials[0].verdict) == (verdict, "exact", "pass")


def test_the_enumerated_evidence_is_right():
    model, on = DeclaredModel(switches()), np.zeros(2)
    each = [weights([1.2, 2.1], {"on": on, "level": level}).sum(axis=0).prod() for level in range(3)]
    assert model.log_evidence(model.observations()) == pytest.approx(np.log(np.dot([0.5, 0.3, 0.2], each)))


def test_labels_that_are_not_pymcs_are_refused(here):
    with pytest.raises(SamplerError, match="from 0 to 2"):
        audit(switches(), partial(enumerated, first=1), **here)


def test_a_sampler_that_leaves_out_a_variable_is_told_to_return_it(here):
    module, model = from_gallery("normal")
    result = audit(model, lambda *given, **run: {"mu": module.sample(*given, **run)["mu"]}, **here)
    assert result.verdict == "inconclusive"
    assert "Return sigma2 too" in result.reason


def test_compare_sets_a_sampler_beside_nuts_and_can_fail_it():
    module, model = from_gallery("normal")
    result = compare(model, sampler=module.sample)
    assert (result.verdict, result.judge, result.engines["pymc"].method) == ("pass", "agreement", "NUTS")
    assert check(model, None, result.draws["posterior"].to_dataset()[["mu"]]).judge == "agreement"
    wrong = compare(model, sampler=partial(module.sample, bug="variance_as_sd"), engines=["numba"])
    assert (wrong.verdict, wrong.judge) == ("fail", "conditionals")


@dataclass(frozen=True)
class Rate:
    """In the zoo's style, with no exact answers and no `simulate`."""

    shape: float = 2.0

    def variables(self, data):
        return {"rate": Variable()}

    def to_pymc(self, data):
        with pm.Model() as model:
            pm.Poisson("counts", pm.Gamma("rate", self.shape, 1), observed=data.counts.toarray())
        return model

    def quantities(self, data):
        return [Quantity("rate", ("rate",), lambda draws: draws["rate"])]


@pytest.mark.parametrize(("more", "verdict"), [(0, "pass"), (1, "fail")])
def test_a_class_with_no_exact_answers_gets_the_same_tests(more, verdict, here):
    def sample(model, data, *, draws, rng):
        return {"rate": rng.gamma(model.shape + data.tokens + more, 1 / (1 + np.prod(data.shape)), draws)}

    result = audit(Rate(), sample, data=[[3, 0, 2]], **here)
    assert (result.verdict, result.judge) == (verdict, "conditionals")
    assert more or "calibration" in {trial.test for trial in result.trials}
