import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.special import xlogy

from bentcoin.models import PLSA, Counts
from bentcoin.samplers.em import maximise
from bentcoin.samplers.kernels.plsa import FastPLSAEM, weighted_log_sum

tables = arrays(int, array_shapes(min_dims=2, max_dims=2, max_side=11), elements=st.integers(0, 5)).filter(
    np.any
)


def joint(parameters):
    return np.einsum("k,kd,kw->dwk", parameters["weight"], parameters["psi"], parameters["phi"])


@given(tables, st.integers(1, 19))
def test_a_step_is_the_lectures_step(table, topics):
    model, data, em = PLSA(topics), Counts(table), FastPLSAEM()
    state = em.init(model, data, np.random.default_rng(0))
    before = joint(em.parameters(model, data, state))
    expected = table[..., None] * before / before.sum(axis=2, keepdims=True)
    totals = expected.sum(axis=(0, 1))
    (objective,) = em.advance(model, data, state, 1)
    after = em.parameters(model, data, state)
    np.testing.assert_allclose(after["weight"], totals / table.sum(), rtol=1e-12)
    np.testing.assert_allclose(after["psi"], (expected.sum(axis=1) / totals).T, rtol=1e-12)
    np.testing.assert_allclose(after["phi"], (expected.sum(axis=0) / totals).T, rtol=1e-12)
    assert objective == pytest.approx(xlogy(table, joint(after).sum(axis=2)).sum(), abs=1e-11)


@given(st.floats(1e-300, 2))
def test_the_vectorised_log_is_right_to_rounding(value):
    assert weighted_log_sum(np.ones(1), np.array([value])) == pytest.approx(np.log(value), rel=1e-15, abs=0)


@pytest.mark.parametrize("topics", [2, 5])
def test_entries_reach_zero_and_the_likelihood_never_falls(topics):
    table = np.array([[4, 0, 1], [0, 4, 1]])
    best = maximise(PLSA(topics), table, iterations=200)
    assert np.diff(best.traces).min() > -1e-13
    assert (best.topic_word == 0).any()
    np.testing.assert_allclose(joint(best.parameters).sum(axis=2), table / 10, atol=1e-12)


def test_no_entry_turns_denormal():
    model, data, em = PLSA(3), Counts([[4, 0, 1], [0, 4, 1]]), FastPLSAEM()
    state = em.init(model, data, np.random.default_rng(0))
    em.advance(model, data, state, 5000)
    assert min(values[values > 0].min(initial=1) for values in state.values()) > 1e-100


def test_an_empty_document_keeps_its_row_and_adds_nothing():
    best = maximise(PLSA(2), [[1, 1], [0, 0], [2, 0]])
    np.testing.assert_allclose(best.document_topic[1], best.parameters["weight"])
    np.testing.assert_allclose(best.document_topic[[0, 2]] @ best.topic_word, [[0.5, 0.5], [1, 0]], atol=1e-6)
    assert best.objective == pytest.approx(2 * np.log(1 / 4) + 2 * np.log(1 / 2))


@pytest.mark.parametrize(
    ("table", "topics", "probabilities"),
    [
        ([[1, 0], [0, 1]], 5, [[0.5, 0], [0, 0.5]]),
        ([[1, 0], [0, 1]], 1, [[0.25, 0.25], [0.25, 0.25]]),
        ([[3], [1]], 2, [[0.75], [0.25]]),
        ([[2, 0, 1]], 2, [[2 / 3, 0, 1 / 3]]),
        ([[2**52, 0], [0, 2**50]], 2, [[0.8, 0], [0, 0.2]]),
    ],
)
def test_degenerate_tables(table, topics, probabilities):
    best = maximise(PLSA(topics), table)
    assert best.converged
    np.testing.assert_allclose(joint(best.parameters).sum(axis=2), probabilities, atol=1e-9)


@pytest.mark.parametrize(("iterations", "stays"), [(None, True), (5, False)])
def test_scikit_learn_stays_at_our_solution(iterations, stays):
    decomposition = pytest.importorskip("sklearn.decomposition")
    table = np.random.default_rng(0).poisson(2, (12, 15))
    best = maximise(PLSA(3), table, iterations=iterations)
    ours = table.sum() * best.parameters["weight"] * best.parameters["psi"].T
    nmf = decomposition.NMF(3, init="custom", solver="mu", beta_loss="kullback-leibler", tol=0, max_iter=200)
    with warnings.catch_warnings(action="ignore"):
        theirs = (
            nmf.fit_transform(table.astype(float), W=ours.copy(), H=best.topic_word.copy()) @ nmf.components_
        )
    gain = xlogy(table, theirs / theirs.sum()).sum() - best.objective
    assert (abs(gain) <= best.tolerance) == stays
    assert np.allclose(theirs, ours @ best.topic_word, atol=1e-3) == stays
