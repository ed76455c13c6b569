"""Each estimator runs on many copies of one tiny document, and is judged by enumerating its assignments."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from bentcoin.models import Counts
from bentcoin.models.core.distributions import draw_categorical, log_polya
from bentcoin.samplers.heldout import lda, particles

PHI = np.array([[0.6, 0.3, 0.05, 0.05], [0.1, 0.1, 0.7, 0.1], [0.3, 0.0, 0.2, 0.5]])
ALPHA = np.array([0.2, 0.5, 0.35])
DOCUMENT = [3, 1, 2, 1]
WORDS = np.repeat(np.arange(4), DOCUMENT)
COPIES = 3000

Z = np.array(list(product(range(3), repeat=WORDS.size)))
COUNTS = np.eye(3, dtype=int)[Z].sum(axis=1)
JOINT = np.exp(log_polya(COUNTS, ALPHA)) * PHI[Z, WORDS].prod(axis=1)
POSTERIOR = JOINT / JOINT.sum()
THETA = (COUNTS + ALPHA) / (WORDS.size + ALPHA.sum())

right_and_wrong = pytest.mark.parametrize(("scale", "right"), [(1, True), (1.2, False)])


def topics(scale=1):
    return np.ascontiguousarray(PHI.T), scale * ALPHA


def copies(row):
    return Counts(np.tile(row, (COPIES, 1)))


def agrees(estimates, exact):
    return bool(np.all(stats.ttest_1samp(estimates, exact).pvalue > 1e-4))


@right_and_wrong
def test_left_to_right_is_unbiased(scale, right):
    logs = lda.left_to_right(topics(scale), copies(DOCUMENT), np.random.default_rng(0))
    assert agrees(np.exp(logs), JOINT.sum()) == right


@pytest.mark.parametrize("growth", [0.0, 1.0, 100.0])
def test_left_to_right_is_unbiased_with_few_particles_on_any_schedule(growth):
    rng = np.random.default_rng(0).bit_generator.random_raw(4)
    words = WORDS.astype(np.int32)
    logs = [particles.left_to_right(words, topics(), 8, growth, rng) for _ in range(50_000)]
    assert agrees(np.exp(logs), JOINT.sum())


def test_left_to_right_without_weights_is_caught():
    rng, counts, estimates = np.random.default_rng(0), np.zeros((COPIES, 64, 3)), np.ones(COPIES)
    for token, word in enumerate(WORDS):
        weights = (counts + ALPHA) / (token + ALPHA.sum()) * PHI[:, word]
        estimates *= weights.sum(axis=2).mean(axis=1)
        counts += np.eye(3)[draw_categorical(weights, rng)]
    assert not agrees(estimates, JOINT.sum())


def test_left_to_right_is_exact_on_a_long_document_when_topics_share_no_word():
    data, alpha = Counts([[30_000, 20_000]]), np.array([0.1, 0.4])
    logs = lda.left_to_right((np.eye(2), alpha), data, np.random.default_rng(0))
    assert logs == pytest.approx(log_polya(data.counts.toarray(), alpha), rel=1e-10)


@right_and_wrong
def test_completion_gives_the_next_words_probability(scale, right):
    logs = lda.completion(topics(scale), copies(DOCUMENT), copies([0, 1, 0, 0]), np.random.default_rng(0))
    assert agrees(np.exp(logs), POSTERIOR @ THETA @ PHI[:, 1]) == right


@pytest.mark.parametrize(("scale", "right"), [(1, True), (1.5, False)])
def test_fold_in_has_its_exact_expectation(scale, right):
    logs = lda.fold_in(topics(scale), copies(DOCUMENT), np.random.default_rng(0))
    assert agrees(logs, POSTERIOR @ np.log(THETA @ PHI) @ DOCUMENT) == right


@right_and_wrong
def test_proportions_have_the_exact_mean_and_tail_masses(scale, right):
    mean, lower, upper = lda.proportions(topics(scale), 199, copies(DOCUMENT), np.random.default_rng(0))
    shapes, which = np.unique(COUNTS[:, 1], return_inverse=True)
    first = stats.beta(shapes + ALPHA[1], WORDS.size + ALPHA.sum() - shapes - ALPHA[1])
    below = [first.cdf(end[:, 1, None]) @ np.bincount(which, POSTERIOR) for end in (lower, upper)]
    assert agrees(mean, POSTERIOR @ THETA) == right
    assert agrees(np.transpose(below), np.array([0.05, 0.95])) == right
