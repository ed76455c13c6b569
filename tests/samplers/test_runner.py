import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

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
)
from bentcoin.samplers import sample, sampler_for
from bentcoin.samplers.kernels.lda.gibbs import FastLDAGibbs
from bentcoin.samplers.running.chains import start_chains

TABLE = Counts(np.random.default_rng(0).poisson(2, (12, 2)))
SHORT = {"warmup": 7, "draws": 12, "seed": 3}
ALL = [
    *(
        (model, None)
        for model in (BetaBernoulli(), DirichletMultinomial(), FairOrBent(Beta(2, 2)), Mixture(3))
    ),
    (Mixture(2, Gamma(2, 1), Gamma(2, 1)), None),
    (LDA(2, Gamma(2, 1)), None),
    *((LDA(20), FastLDAGibbs(path)) for path in ("textbook", "dense", "sparse")),
]


@pytest.mark.parametrize(("model", "sampler"), ALL)
def test_a_chain_depends_on_the_seed_and_its_index_alone(model, sampler):
    four = sample(model, TABLE, sampler=sampler, jobs=4, **SHORT).posterior.to_dataset()
    two = sample(model, TABLE, sampler=sampler, jobs=1, chains=2, **SHORT).posterior.to_dataset()
    assert two.equals(four.isel(chain=[0, 1]))
    assert not four.isel(chain=0, drop=True).equals(four.isel(chain=1, drop=True))

    sampler = sampler or sampler_for(model)
    state = start_chains(sampler, model, TABLE, 2, SHORT["seed"])[1]
    for _ in range(SHORT["warmup"]):
        sampler.advance(model, TABLE, state, 1)
    uncut = sampler.record(model, TABLE, state, SHORT["draws"], 1)
    assert all(np.array_equal(values, four[name][1]) for name, values in uncut.items())


def test_a_new_process_gives_the_same_draws():
    code = (
        "from bentcoin.samplers import sample; from bentcoin.models import LDA; "
        "print(float(sample(LDA(2), [[3, 1]]).posterior.phi.sum(('chain', 'draw'))[0, 0]))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert float(printed) == float(sample(LDA(2), [[3, 1]]).posterior.phi.sum(("chain", "draw"))[0, 0])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_pool_after_a_run_gives_the_same_draws():
    here = sample(LDA(2), TABLE, **SHORT)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert sample(LDA(2), TABLE, executor=pool, **SHORT).equals(here)


@pytest.mark.parametrize(
    "settings",
    [{"chains": 0}, {"draws": 0}, {"thin": 0}, {"warmup": -1}, {"seed": -1}, {"jobs": 0}, {"draws": 10**12}],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        sample(LDA(2), TABLE, **settings)


def test_a_model_with_no_posterior_is_refused():
    with pytest.raises(InputError, match="no posterior"):
        sample(PLSA(2), TABLE)


PRIORS = st.floats(-6, 6).map(lambda power: 10.0**power)
TABLES = arrays(np.int64, st.tuples(st.integers(1, 3), st.integers(1, 3)), elements=st.integers(0, 2))


@given(st.sampled_from([LDA, Mixture]), st.sampled_from([1, 2, 40]), PRIORS, PRIORS, TABLES)
def test_topic_models_stay_finite_at_the_extremes(kind, topics, alpha, beta, table):
    draws = sample(kind(topics, alpha, beta), table, chains=1, **SHORT).posterior
    assert np.allclose(draws["theta"].sum("topic", skipna=False), 1)
    assert np.allclose(draws["phi"].sum("word", skipna=False), 1)
    assert ((draws["z"] >= 0) & (draws["z"] < topics)).all()


@given(
    st.sampled_from([BetaBernoulli, FairOrBent]),
    PRIORS,
    PRIORS,
    st.lists(st.sampled_from([0, 1, 10**9]), min_size=2, max_size=2),
)
def test_coins_stay_finite_at_the_extremes(kind, alpha, beta, row):
    p = sample(kind(alpha=alpha, beta=beta), row, chains=1, **SHORT).posterior["p"]
    assert ((p >= 0) & (p <= 1)).all()
