from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import chisquare

from bentcoin.models import LDA, Beta, Counts, FairOrBent, Mixture
from bentcoin.samplers.evidence.particles import group, reweigh
from bentcoin.samplers.evidence.protocol import pool
from bentcoin.samplers.evidence.sizing import Budget
from bentcoin.samplers.evidence.smc import Size, SMCRuns, run
from bentcoin.samplers.kernels.random import new_generator
from bentcoin.samplers.registry import estimator_for

SMALL = {
    "lda": (LDA(2, (0.4, 1.3), (0.3, 0.9, 0.5, 2.0)), Counts([[2, 0, 0, 1], [0, 0, 0, 0], [1, 0, 2, 0]])),
    "mixture": (Mixture(3, (0.5, 1.0, 2.0), 0.7), Counts([[2, 0, 1], [0, 0, 2], [1, 0, 0], [0, 0, 0]])),
    "bag": (FairOrBent(Beta(0.7, 1.2), 2.0, 0.8), Counts([[4, 0], [2, 2], [0, 3], [5, 1], [1, 1]])),
}


@pytest.fixture(params=SMALL)
def enumerated(request):
    """A target, every state of its labels, and their log joint by the model's own formula."""
    model, data = SMALL[request.param]
    target = estimator_for(model).prepare(model, data)
    states = np.indices((target.labels,) * target.items).reshape(target.items, -1).T
    return target, states, model.log_joint(data, {model.assignments: states})


def runs(target, size, seeds, posterior_draw=None):
    with ThreadPoolExecutor(1) as threads:
        rngs = [np.random.default_rng(seed) for seed in seeds]
        return run(target, size, rngs, threads, lambda *_: None, posterior_draw).log_evidence


def test_moves_keep_the_posterior_and_do_move(enumerated):
    target, states, log_joint = enumerated
    rng, count = np.random.default_rng(0), 40_000
    start = states[rng.choice(len(states), count, p=softmax(log_joint))].astype(np.int16)
    z, order = start.copy(), target.arrival(rng).astype(np.int32)
    target.advance(z, order, (target.items,) * 2, group(target.groupings, order), new_generator(rng))
    seen = np.bincount(np.ravel_multi_index(z.T, (target.labels,) * target.items), minlength=len(states))
    assert chisquare(seen, count * softmax(log_joint)).pvalue > 1e-4
    assert chisquare(seen, count * softmax(1.1 * log_joint)).pvalue < 1e-4
    assert (z != start).any(axis=1).mean() > 0.5


def test_even_three_particles_are_unbiased(enumerated):
    target, _, log_joint = enumerated
    value, error = pool(runs(target, Size(3, 2), range(1500)))
    assert abs(value - logsumexp(log_joint)) < 4 * error < 0.1


def test_backward_runs_are_unbiased_for_the_reciprocal(enumerated):
    target, states, log_joint = enumerated
    draws = states[np.random.default_rng(0).choice(len(states), 400, p=softmax(log_joint))]
    values = [runs(target, Size(4, 2, 1), [seed], z)[0] for seed, z in enumerate(draws, 1)]
    value, error = pool(-np.array(values))
    assert abs(value + logsumexp(log_joint)) < 4 * error < 0.3


def test_blocks_hold_only_the_items_that_are_present():
    starts, members = group(np.array([[0, 0, 1, 1, 1]], np.uint32), np.array([4, 0, 2], np.int32))
    assert [block.tolist() for block in np.split(members, starts[1:])[:-1]] == [[4, 2], [4], [0], [2]]


def test_resampling_copies_the_only_particle_with_weight():
    z, log_weights = np.arange(8, dtype=np.int16).reshape(4, 2), np.zeros(4)
    gains = np.array([-np.inf, -2000.0, -1000.0, -np.inf])
    log_gain, effective = reweigh(z, log_weights, gains, new_generator(np.random.default_rng(0)))
    assert (log_gain, effective) == pytest.approx((-1000 - np.log(4), 1))
    assert z.tolist() == [[4, 5]] * 4
    assert not log_weights.any()


def test_runs_that_agree_are_doubted_if_they_collapsed():
    model, data = SMALL["lda"]
    target, agreeing = estimator_for(model).prepare(model, data), np.full(32, -7.0)
    assert "collapsed" in SMCRuns(target, Size(1000, 2), agreeing, effective=2).doubt
    assert "only 4 runs" in SMCRuns(target, Size(1000, 2), agreeing[:4], effective=500).doubt
    assert not SMCRuns(target, Size(1000, 2), agreeing, effective=500).doubt


@pytest.mark.parametrize("seconds", [0.002, 0.01, 0.05, 0.3])
def test_the_budget_is_never_overspent(seconds):
    model, data = SMALL["lda"]
    with ThreadPoolExecutor(1) as threads:
        budget = Budget(estimator_for(model).prepare(model, data), seconds, 0, threads, lambda *_: None)
        budget.reach(1e-300)
    assert 0 <= budget.seconds < seconds
