"""Every method against a brute force that shares nothing with it: Pólya urns in 80-digit decimals."""

import decimal
import itertools
from collections import Counter
from contextlib import contextmanager
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from bentcoin.models import Counts
from bentcoin.models.exact import arithmetic, lda
from bentcoin.models.exact.lda import LDAPosterior
from bentcoin.models.exact.mixture import MixturePosterior
from bentcoin.models.exact.partitions import posterior as partitions
from bentcoin.models.exact.tables import forward
from bentcoin.models.exact.tables import posterior as tables
from bentcoin.models.exact.tables.layout import Layout


class Urns:
    """The model's urns after some draws. Ratios of sequence probabilities give every posterior moment."""

    def __init__(self, alpha, beta, seen=()):
        self.alpha, self.beta, self.seen = [*map(Decimal, alpha)], [*map(Decimal, beta)], Counter(seen)

    def _take(self, urn, prior, ball):
        chance = (prior[ball] + self.seen[urn, ball]) / (sum(prior) + self.seen[urn])
        self.seen.update([urn, (urn, ball)])
        return chance

    def add(self, owner, topic, words):
        chance = self._take(f"theta {owner}", self.alpha, topic)
        for word in words:
            chance *= self._take(f"phi {topic}", self.beta, word)
        return chance

    def chance(self, owner, topics, word):
        """Of further draws of `word`, from these topics. With no owner, the topics are given."""
        urns, chance = Urns(self.alpha, self.beta, self.seen), 1
        for topic in topics:
            given = owner is None
            chance *= urns._take(f"phi {topic}", self.beta, word) if given else urns.add(owner, topic, [word])
        return chance


class Enumeration:
    def __init__(self, model, table, alpha, beta):
        documents = [np.repeat(np.arange(len(row)), row).tolist() for row in table]
        if model is LDAPosterior:
            items = [(d, [word]) for d, words in enumerate(documents) for word in words]
        else:
            items = [(0, words) for words in documents]
        self.topics, self.states, joints = range(len(alpha)), [], []
        for z in itertools.product(self.topics, repeat=len(items)):
            urns, joint = Urns(alpha, beta), Decimal(1)
            for (owner, words), topic in zip(items, z, strict=True):
                joint *= urns.add(owner, topic, words)
            self.states.append((z, urns))
            joints.append(joint)
        evidence = sum(joints)
        self.log_evidence, self.posterior = float(evidence.ln()), [joint / evidence for joint in joints]

    def expect(self, function):
        return sum(p * function(*state) for p, state in zip(self.posterior, self.states, strict=True))

    def moments(self, power):
        mean, square = (self.expect(lambda z, urns, n=n: power(z, urns, n)) for n in (1, 2))
        return float(mean), float(square - mean**2)

    def blend(self, owner, word):
        def power(z, urns, n):
            return sum(urns.chance(owner, ks, word) for ks in itertools.product(self.topics, repeat=n))

        return self.moments(power)

    def own(self, document, word):
        return self.moments(lambda z, urns, n: urns.chance(None, [z[document]] * n, word))

    def together(self, i, j):
        return float(self.expect(lambda z, _: z[i] == z[j]))


@pytest.fixture(autouse=True, scope="module")
def many_digits():
    with decimal.localcontext(prec=80):
        yield


@contextmanager
def every_method(model, table, alpha, beta, *, logs=False, cramped=False):
    """One posterior per method. `cramped` makes a tiny corpus take the paths meant for large ones."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lda, "SECONDS_PER_COLUMN", 0)
        if logs:
            patch.setattr(Layout, "needs_logs", lambda self: True)
        if cramped:
            patch.setattr(forward, "worth_mirroring", lambda terms, entries, first, rows, topics: rows > 1)
            patch.setattr(tables, "KEPT_BYTES", 40)
            patch.setattr(partitions, "NUMBERS_PER_PASS", 1)
            patch.setattr(arithmetic, "WORK_PER_CALL", 5 if cramped == "utterly" else 100_000)
        methods = model(Counts(table), alpha, beta)._methods
        posteriors = [model(Counts(table), alpha, beta) for _ in methods]
        for posterior, method in zip(posteriors, methods, strict=True):
            posterior._methods = [method]
        yield posteriors


@st.composite
def problems(draw, model):
    topics, words = draw(st.sampled_from([2, 3, 2, 3, 4, 6, 1])), draw(st.integers(1, 4))
    most = {1: 6, 2: 7, 3: 5, 4: 3, 6: 2}[topics]
    documents = draw(st.integers(1, 4 if model is LDAPosterior else most))
    tokens = most - draw(st.integers(0, most)) if model is LDAPosterior else draw(st.integers(0, 14))
    table = np.zeros(documents * words, int)
    np.add.at(table, draw(st.lists(st.integers(0, table.size - 1), min_size=tokens, max_size=tokens)), 1)
    value = st.sampled_from([0.5, 1e-6, 1e6, 0.1, 1.0, 3.0, 2000.0])

    def prior(size):
        return [draw(value) for _ in range(size)] if draw(st.booleans()) else [draw(value)] * size

    return table.reshape(documents, words), prior(topics), prior(words)


def assert_moments(found, expected):
    np.testing.assert_allclose(np.transpose(found), expected, rtol=1e-9, atol=1e-60)


def law_of(totals, probabilities, labelled):
    law = Counter()
    for row, probability in zip(totals, probabilities, strict=True):
        law[tuple(row if labelled else sorted(row))] += float(probability)
    return law


def assert_assignments(posterior, truth):
    assert posterior.log_evidence == pytest.approx(truth.log_evidence, abs=1e-10)
    items = len(truth.states[0][0])
    pairs = [*itertools.product(range(items), repeat=2)][::2]
    together = [truth.together(*pair) for pair in pairs]
    np.testing.assert_allclose(posterior.coassignment(pairs), together, rtol=1e-9, atol=1e-45)
    labelled = len(set(posterior.alpha)) > 1
    totals = [[z.count(topic) for topic in truth.topics] for z, _ in truth.states]
    expected, found = law_of(totals, truth.posterior, labelled), law_of(*posterior.topic_totals(), labelled)
    assert found == pytest.approx(expected, abs=1e-10)
    z = posterior.draw(3, np.random.default_rng(0))
    assert (z.shape, z.dtype) == ((3, items), np.int8)


@given(problems(LDAPosterior), st.booleans(), st.sampled_from([False, "utterly"]))
@example(([[2, 1, 0], [0, 1, 1], [0, 0, 0]], [0.3, 1.0, 2.0], [0.5, 0.1, 2.0]), False, False)
@example(([[1, 1], [0, 1], [1, 1]], [0.3] * 3, [0.5, 0.1]), True, "utterly")
@example(([[1, 1], [2, 0]], [0.3] * 4, [0.5, 0.1]), False, "utterly")
@example(([[2, 1], [1, 2]], [1e6] * 2, [1e6, 1e-6]), False, False)
@example(([[3, 0], [3, 0]], [1e6] * 2, [1e-6] * 2), False, False)
@example(([[0, 0]], [0.1, 0.2], [1.0, 2.0]), False, False)
@example(([[0, 0]], [0.1] * 3, [1.0, 2.0]), False, False)
def test_lda_agrees_with_enumeration(problem, logs, cramped):
    truth = Enumeration(LDAPosterior, *problem)
    cells = [*np.ndindex(np.shape(problem[0]))]
    cells = cells[:: 1 + len(cells) // 10 * 2]
    expected = [truth.blend(*cell) for cell in cells]
    with every_method(LDAPosterior, *problem, logs=logs, cramped=cramped) as posteriors:
        assert len(posteriors) == (3 if np.any(problem[0]) and len(problem[1]) > 1 else 1)
        for posterior in posteriors:
            assert_assignments(posterior, truth)
            assert_moments(posterior.next_word(cells), expected)


@given(problems(MixturePosterior), st.sampled_from([False, "utterly"]))
@example(([[900, 5], [3, 800], [400, 410], [0, 0]], [0.3, 1.0, 2.0], [1e-6, 0.1]), False)
@example(([[2, 1], [1, 2], [0, 4]], [1e6] * 5, [1e6, 1e-6]), False)
def test_the_mixture_agrees_with_enumeration(problem, cramped):
    truth = Enumeration(MixturePosterior, *problem)
    cells, words = [*np.ndindex(np.shape(problem[0]))][::3], range(len(problem[2]))
    with every_method(MixturePosterior, *problem, cramped=cramped) as (posterior,):
        assert_assignments(posterior, truth)
        assert_moments(posterior.next_word(cells), [truth.own(*cell) for cell in cells])
        assert_moments(posterior.new_document_word(words), [truth.blend(0, word) for word in words])


@pytest.mark.parametrize("alpha", [[0.4] * 3, [0.2, 1.0, 3.0], [0.3] * 4])
def test_the_methods_agree_just_past_enumeration(alpha):
    table = [[3, 0, 2, 1], [0, 4, 1, 0], [2, 1, 0, 2]]
    cells, pairs = [[0, 0], [1, 3], [2, 1]], [[0, 1], [2, 15], [6, 13]]
    with every_method(LDAPosterior, table, alpha, [0.1, 0.5, 1.0, 2.0], cramped=True) as posteriors:
        answers = [
            np.hstack([p.log_evidence, *p.next_word(cells), p.coassignment(pairs)]) for p in posteriors
        ]
    np.testing.assert_allclose(answers[1:], [answers[0]] * 2, rtol=1e-11)


def chi_squared_p(z, truth):
    """Over whole assignments, with the rare ones pooled."""
    states = np.ravel_multi_index(z.T, (len(truth.topics),) * z.shape[1])
    expected = len(z) * np.array(truth.posterior, float)
    bins = np.where(expected < 20, expected.argmax(), np.arange(len(expected)))
    seen, expected = np.bincount(bins[states], minlength=len(bins)), np.bincount(bins, expected, len(bins))
    return stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue


DRAWN = [
    (LDAPosterior, [[3, 1, 0], [0, 0, 0], [1, 1, 2]], [0.7, 0.7], [0.5, 0.2, 1.0]),
    (LDAPosterior, [[2, 1], [0, 2], [1, 0]], [0.5] * 3, [0.4, 0.4]),
    (LDAPosterior, [[1, 3], [2, 0]], [0.3, 1.0, 2.0], [0.4, 0.9]),
    (LDAPosterior, [[2, 0], [1, 1]], [0.5] * 5, [0.4, 0.4]),
    (MixturePosterior, [[3, 0], [1, 2], [0, 0], [2, 2], [0, 4]], [0.8] * 4, [0.5, 1.0]),
    (MixturePosterior, [[3, 0], [1, 2], [0, 0], [2, 2], [0, 4]], [0.3, 1.0, 2.0], [0.5, 1.0]),
]


@pytest.mark.parametrize("problem", DRAWN)
@pytest.mark.parametrize("large", [False, True])
def test_draws_follow_the_enumerated_posterior(problem, large):
    truth, rng = Enumeration(*problem), np.random.default_rng(0)
    with every_method(*problem, logs=large, cramped=large) as posteriors:
        for posterior in posteriors:
            z = np.concatenate([posterior.draw(60_000, rng) for _ in range(2)])
            assert chi_squared_p(z, truth) > 0.001 / 28  # there are 28 such tests


@pytest.mark.parametrize("problem", DRAWN)
def test_wrong_samplers_fail_the_same_test(problem):
    model, table, alpha, beta = problem
    truth, rng = Enumeration(*problem), np.random.default_rng(0)
    wrong_prior = model(Counts(table), 1.2 * np.array(alpha), beta).draw(120_000, rng)
    assert chi_squared_p(wrong_prior, truth) < 1e-9
    ordered = model(Counts(table), alpha, beta).draw(120_000, rng)
    ordered[:, :2].sort(axis=1)
    assert chi_squared_p(ordered, truth) < 1e-9
