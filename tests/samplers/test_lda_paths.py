"""Each vector kernel against the plain formula. The audit runs on them in tests/comparisons."""

from pathlib import Path

import numba
import numpy as np
import pytest
from scipy import stats
from scipy.sparse import identity
from scipy.special import gammaln, softmax

from bentcoin.comparisons.judging.measures.diagnostics import ess_of_mean
from bentcoin.models import LDA, Counts, InputError
from bentcoin.samplers.kernels.lda import batched, dense, sparse
from bentcoin.samplers.kernels.lda.gibbs import FastLDAGibbs, fastest_path
from bentcoin.samplers.kernels.random import chain_generators

PATHS = ["textbook", "dense", "sparse"]


def first_token_draws(path, model, data, z, repeats):
    """Where the first token goes from one state. Every path updates it before any other."""
    sampler, rng = FastLDAGibbs(path), np.random.default_rng(1)
    state, drawn = sampler.init(model, data, rng, {"z": z}), []
    for _ in range(repeats):
        state["z"][:] = z
        sampler.advance(model, data, state, 1)
        drawn.append(state["z"][0])
    return np.bincount(drawn, minlength=model.topics)


def p_value(counts, probabilities):
    """Chi-squared, with the topics merged into bins of like probability."""
    order = np.argsort(probabilities)
    bins = np.minimum(np.cumsum(probabilities[order]) * 12, 11).astype(int)
    seen, expected = np.bincount(bins, counts[order]), np.bincount(bins, probabilities[order]) * counts.sum()
    return stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("topics", [3, 16, 37, 1000])
def test_the_kernels_conditional_is_the_plain_formula(path, topics):
    rng = np.random.default_rng(topics)
    data = Counts(rng.poisson([12, 3, 1, 1, 6], (9, 5)))
    model = LDA(topics, tuple(rng.gamma(2, 2 / topics, topics)), tuple(rng.gamma(2, 0.2, 5)))
    z = rng.choice(topics, data.tokens, p=rng.dirichlet(np.full(topics, 8 / topics)))
    variants = np.tile(z, (topics, 1))
    variants[:, 0] = range(topics)
    counts = first_token_draws(path, model, data, z, 8_000)
    assert p_value(counts, softmax(model.log_joint(data, {"z": variants}))) > 1e-4
    other = LDA(topics, model.alpha, tuple(8 * value for value in model.beta))
    assert topics < 16 or p_value(counts, softmax(other.log_joint(data, {"z": variants}))) < 1e-4


@pytest.mark.parametrize("path", ["dense", "sparse"])
def test_counts_stay_exact_past_two_to_the_24(path):
    """All copies of a word start in topic 0. A count that stopped at 2^24 would drive tokens out of it."""
    data, model = Counts([[2**24 + 2**20]]), LDA(2, 1e-4, 1e-4)
    sampler = FastLDAGibbs(path)
    state = sampler.init(model, data, np.random.default_rng(0), {"z": np.zeros(data.tokens, np.int16)})
    sampler.advance(model, data, state, 1)
    assert np.count_nonzero(state["z"]) < 10


def test_the_path_follows_the_sizes_and_priors():
    large, beta = Counts(np.full((100, 100), 3)), np.full(100, 0.01)
    assert [fastest_path(large, np.full(k, 0.1), beta) for k in (20, 1000)] == ["dense", "sparse"]
    assert fastest_path(large, np.full(20, 1e-6), beta) == "textbook"


def test_a_start_out_of_range_never_reaches_a_kernel():
    with pytest.raises(InputError):
        FastLDAGibbs().init(LDA(2), Counts([[2]]), np.random.default_rng(0), {"z": np.array([0, 2])})


def without_the_floors_reset():
    """The fast sweep, with a topic's floor set only at the start of each sweep."""
    source = Path(batched.__file__).read_text("utf-8")
    reset = "                _set_floor(table, workspace, old)\n"
    assert source.count(reset) == 1
    source = source.replace(reset, "                pass\n").replace(
        "@kernel(", "@njit(error_model='numpy', "
    )
    exec(source, names := {"njit": numba.njit, "__name__": "mutant"})
    return names["sweep"]


@pytest.mark.parametrize(
    ("layout", "mutant"), [(dense.Rows, False), (sparse.Lists, False), (dense.Rows, True)]
)
def test_the_topics_totals_have_their_exact_variance(layout, mutant):
    """Tokens that share no document and no word are independent but for the totals' factor."""
    tokens, sweeps, beta_sum = 2_000, 24_000, 400.0
    data, state = Counts(identity(tokens, int)), chain_generators(np.random.default_rng(0))
    z, trace = np.arange(tokens, dtype=np.int16) % 2, np.empty((sweeps, tokens), np.int16)
    sweep = without_the_floors_reset() if mutant else batched.sweep
    sweep(layout, data, z, np.ones(2), np.full(tokens, beta_sum / tokens), state["rng"], trace, 1)
    n = np.arange(tokens + 1)
    exact = softmax(
        stats.binom.logpmf(n, tokens, 0.5) - gammaln(n + beta_sum) - gammaln(tokens - n + beta_sum)
    )
    squares = (trace[100:].sum(axis=1) - tokens / 2) ** 2 / (exact @ (n - tokens / 2) ** 2)
    score = (squares.mean() - 1) / np.sqrt(2 / ess_of_mean(squares[None]))
    assert (abs(score) > 4) == mutant
