import numpy as np
import pytest
from scipy import stats

from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.lda.search import FIRST, search
from bentcoin.samplers.kernels.random import choose, log_gamma_variate, new_generator, uniform
from bentcoin.samplers.kernels.vectors import LANES, load

JUST_UNDER_ONE = 1 - 2.0**-53
AWKWARD = [[0, 1, 0], [0.1] * 10, [0] * 20 + [1], [1] + [0] * 40]


def test_the_stream_is_numpys_sfc64():
    theirs = np.random.SFC64(7)
    ours = theirs.state["state"]["state"].copy()
    assert [uniform(ours) for _ in range(50)] == np.random.Generator(theirs).random(50).tolist()


@pytest.mark.parametrize("shape", [1e-3, 0.3, 1.0, 7.5, 1e9])
def test_gamma_variates_have_their_distribution_and_no_other(shape):
    rng = new_generator(np.random.default_rng(0))
    logs = [log_gamma_variate(shape, rng) for _ in range(20_000)]
    assert stats.kstest(logs, stats.loggamma(shape).cdf).pvalue > 1e-4
    assert stats.kstest(logs, stats.loggamma(1.15 * shape).cdf).pvalue < 1e-4


@pytest.mark.parametrize("weights", AWKWARD)
@pytest.mark.parametrize("fraction", [0.0, 0.5, JUST_UNDER_ONE, 1.0])
def test_choose_gives_an_index_of_positive_weight(weights, fraction):
    assert weights[choose(np.array(weights, float), fraction * sum(weights))] > 0


@kernel
def search_in(sums, size, threshold):
    return search(sums, size, load(sums, FIRST + size - LANES), threshold)


@pytest.mark.parametrize("weights", AWKWARD)
def test_the_vector_search_never_gives_a_padding_lane(weights):
    lanes = np.pad(np.float32(weights), (0, -len(weights) % LANES)).reshape(-1, LANES).cumsum(axis=0)
    sums, total = np.pad(lanes.ravel(), (FIRST, 0)), lanes[-1].sum()
    first, middle, last = (
        search_in(sums, lanes.size, np.float32(u * total)) for u in (0, 0.5, JUST_UNDER_ONE)
    )
    assert min(first, middle) >= 0
    assert all(
        weights[index] > 0 for index in (first, middle, last) if index != -1
    )  # -1 asks for another try
