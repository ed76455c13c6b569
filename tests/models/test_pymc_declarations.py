import warnings

import arviz as az
import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy.special import logsumexp

from bentcoin.models import (
    LDA,
    PLSA,
    Beta,
    BetaBernoulli,
    Counts,
    DirichletMultinomial,
    FairOrBent,
    Gamma,
    Mixture,
)
from bentcoin.models.core.transforms import ShrunkOdds, ShrunkSticks
from bentcoin.samplers import sample

PYTHON = pytensor.compile.Mode("py", "fast_compile")
TABLE = Counts([[2, 1], [0, 0], [1, 3]])


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (BetaBernoulli(2, 3), TABLE),
        (BetaBernoulli(), Counts([3 * 10**9, 10**9])),
        (DirichletMultinomial((2, 0.5)), TABLE),
        (DirichletMultinomial(), Counts(np.arange(60) % 3)),
        (FairOrBent(Beta(8, 2)), TABLE),
        (Mixture(2, (1, 2), 0.5), TABLE),
        (LDA(2, Gamma(2, 2), 0.5), TABLE),
        (PLSA(2), TABLE),
    ],
)
def test_pymc_has_the_likelihood_of_the_counts(model, data):
    declared = model.to_pymc(data)
    names = [name for name in model.variables(data) if name in declared.named_vars]
    outputs = [
        declared.datalogp - declared["log_orderings"],
        *declared.replace_rvs_by_values([declared[name] for name in names]),
    ]
    function = declared.compile_fn(
        outputs, inputs=declared.value_vars, on_unused_input="ignore", mode="FAST_COMPILE"
    )
    rng = np.random.default_rng(0)
    point = {
        name: (rng.normal(size=value.shape) if value.dtype.kind == "f" else np.arange(value.size) % 2)
        for name, value in declared.initial_point().items()
    }
    likelihood, *values = function(point)
    state = {name: np.asarray(value)[None] for name, value in zip(names, values, strict=True)}
    assert likelihood == pytest.approx(model.log_likelihood(data, state)[0], rel=1e-9)
    assert all(
        declared.named_vars_to_dims.get(name, ()) == model.variables(data)[name].dims for name in names
    )
    assert not declared.potentials


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (BetaBernoulli(0.5, 0.5), [[20, 0]]),
        (FairOrBent(Beta(8, 2), 0.5, 0.5), [[20, 0], [0, 20]]),
        (DirichletMultinomial(0.01), [[20, 0, 0, 0]]),
        (Mixture(2, 0.01, 0.01), [[20, 0, 0, 0], [20, 0, 0, 0]]),
        (LDA(2, 0.1, 0.01), [[20, 0, 0, 0], [0, 0, 20, 0]]),
    ],
)
def test_pymc_predicts_from_our_draws(model, data):
    declared, draws, quietly = (
        model.to_pymc(data),
        sample(model, data, draws=100),
        {"compile_kwargs": {"mode": PYTHON}},
    )
    name = declared.observed_RVs[0].name
    with warnings.catch_warnings(action="error", category=UserWarning), declared:
        prior = pm.sample_prior_predictive(400, random_seed=0, **quietly).prior_predictive[name]
        predicted = pm.sample_posterior_predictive(draws, random_seed=0, progressbar=False, **quietly)
        pm.compute_log_likelihood(draws, progressbar=False, **quietly)
    assert predicted.posterior_predictive[name].mean(("chain", "draw")).values.flat[0] > 19
    assert prior.mean(("chain", "draw")).values.flat[0] < 12
    pooled = {key: np.concatenate(values.values) for key, values in draws.posterior.items()}
    ordered = (
        draws.log_likelihood[name].values.reshape(400, -1).sum(axis=1) - declared["log_orderings"].eval()
    )
    assert ordered == pytest.approx(model.log_likelihood(data, pooled), abs=1e-9)
    with warnings.catch_warnings(action="ignore"):  # of Pareto's k, since there are so few observations
        assert np.isfinite(az.loo(draws).elpd)


def test_pm_sample_is_right_at_a_sparse_prior():
    model, throws = DirichletMultinomial(0.01), [20, 0, 0, 1]
    p = pm.sample(2000, model=model.to_pymc(throws), chains=2, random_seed=0, progressbar=False).posterior[
        "p"
    ]
    tiny = (p[..., 1] < 1e-30).astype(float)
    exact = (model.exact_draws(throws, 10**5, np.random.default_rng(0))["p"][:, 1] < 1e-30).mean()
    assert abs(tiny.mean() - exact) < 4 * az.mcse(tiny.values)


@pytest.mark.parametrize(("transform", "free"), [(ShrunkOdds(), slice(None)), (ShrunkSticks(), slice(-1))])
def test_a_transform_is_undone_by_its_inverse_and_has_the_jacobian_it_claims(transform, free):
    x, at = pytensor.tensor.vector(), np.array([-2.0, 0.3, 1.1])
    value = transform.backward(x)
    outputs = [
        transform.forward(value),
        transform.log_jac_det(x).sum(),
        pytensor.gradient.jacobian(value[free], x, vectorize=True),
    ]
    back, claimed, jacobian = pytensor.function([x], outputs, mode=PYTHON)(at)
    assert back == pytest.approx(at)
    assert claimed == pytest.approx(np.linalg.slogdet(jacobian)[1])


@pytest.mark.parametrize("model", [BetaBernoulli(0.01, 0.01), DirichletMultinomial(0.01), LDA(2, 0.01, 0.01)])
def test_density_and_slope_are_finite_where_probabilities_underflow(model):
    declared = model.to_pymc([[3, 0]])
    density = pm.pytensorf.rewrite_pregrad(declared.logp())
    function = pytensor.function(
        declared.value_vars, [density, *pytensor.grad(density, declared.value_vars)], mode=PYTHON
    )
    with np.errstate(all="ignore"):
        found = function(*(value + 40 for value in declared.initial_point().values()))
    assert all(np.isfinite(each).all() for each in found)


@pytest.mark.parametrize(
    "model",
    [
        FairOrBent(0.7, 0.5, 2),
        FairOrBent(Beta(3, 0.4), 0.5, 2),
        Mixture(3, (1, 2, 0.3), (0.5, 1.5)),
        LDA(2, (1, 0.3), (0.5, 1.5)),
    ],
)
def test_the_collapsed_declaration_is_the_same_posterior(model):
    """Summed over the labels, its density differs from that of `to_pymc` by one constant."""
    data, labels = (
        Counts([[2, 1], [0, 0], [0, 2]]),
        model.variables(Counts([[2, 1], [0, 0], [0, 2]]))[model.assignments],
    )
    every = np.indices([labels.values] * labels.shape[0]).reshape(labels.shape[0], -1).T
    draws = model.exact_draws(data, 4, np.random.default_rng(0))

    def log_densities(declared):
        declared = pm.model.transform.conditioning.remove_value_transforms(declared)
        density, names = declared.compile_logp(mode=PYTHON), [rv.name for rv in declared.free_RVs]
        states = [{name: draws[name][index] for name in names} for index in range(4)]
        if model.assignments not in names:
            return np.array(list(map(density, states)))
        return logsumexp(
            [[density(state | {model.assignments: z}) for z in every] for state in states], axis=1
        )

    gaps = log_densities(model.to_pymc(data)) - log_densities(model.to_collapsed_pymc(data).model)
    assert np.ptp(gaps) < 1e-9
