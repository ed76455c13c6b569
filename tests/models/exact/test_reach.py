"""Corpora too large to enumerate: known values, identities, extremes and refusals."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from bentcoin.models import Counts, InputError, OutOfReach
from bentcoin.models.exact.lda import LDAPosterior
from bentcoin.models.exact.mixture import MixturePosterior
from bentcoin.models.exact.tables.layout import Layout

CASES = {
    case["name"]: case for case in json.loads((Path(__file__).parents[2] / "exact-values.json").read_text())
}


def posterior_of(counts, topics, alpha=0.5, beta=0.1, model="lda", **_):
    data, kind = Counts(counts), {"lda": LDAPosterior, "mixture": MixturePosterior}[model]
    return kind(data, np.full(topics, alpha), np.full(data.shape[1], beta))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_known_values(case):
    posterior = posterior_of(**case)
    assert posterior.log_evidence == pytest.approx(case["log_evidence"], abs=1e-9, rel=0)
    if "next_word_probability" in case:
        mean, _ = posterior.next_word([*np.ndindex(posterior.data.shape)])
        np.testing.assert_allclose(mean, np.ravel(case["next_word_probability"]), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["three-documents", "three-topics-80", "fifty-documents"])
def test_moments_are_ratios_of_evidences(name):
    case, posterior = CASES[name], posterior_of(**CASES[name])
    (mean,), (variance,) = posterior.next_word([[1, 0]])
    for power, moment in ((1, mean), (2, variance + mean**2)):
        longer = np.array(case["counts"])
        longer[1, 0] += power
        gain = posterior_of(**case | {"counts": longer}).log_evidence - posterior.log_evidence
        assert moment == pytest.approx(math.exp(gain), rel=1e-10)


@pytest.mark.parametrize("name", ["three-documents", "three-topics-80", "fifty-documents", "mixture-3"])
def test_draws_agree_with_the_moments(name):
    posterior = posterior_of(**CASES[name])
    z = posterior.draw(10_000, np.random.default_rng(0))
    pairs = np.array([[0, 1], [2, -1], [4, z.shape[1] // 2]]) % z.shape[1]
    together = posterior.coassignment(pairs)
    errors = (z[:, pairs[:, 0]] == z[:, pairs[:, 1]]).mean(axis=0) - together
    assert (abs(errors) < 4.5 * np.sqrt(together * (1 - together) / len(z))).all()
    totals, probability = posterior.topic_totals()
    mean = probability @ totals.max(axis=1)
    variance = probability @ (totals.max(axis=1) - mean) ** 2
    largest = np.max([(z == topic).sum(axis=1) for topic in range(totals.shape[1])], axis=0)
    assert abs(largest.mean() - mean) < 4.5 * math.sqrt(variance / len(z))


@pytest.mark.parametrize("alpha", [1e-6, 1.0, 1e6])
@pytest.mark.parametrize("beta", [1e-6, 1.0, 1e6])
def test_both_orientations_agree_on_differing_documents(alpha, beta):
    posterior = posterior_of([[420, 3], [2, 390]], 2, alpha, beta)
    by_word, by_document = (method.build() for method in posterior._methods[1:])
    assert by_word.log_evidence == pytest.approx(by_document.log_evidence, abs=1e-9, rel=0)


def test_plain_floats_are_not_used_where_they_would_underflow(monkeypatch):
    """With so large a beta all words are equally likely, while so small an alpha favours extreme tables."""
    counts = np.array([[4] * 600, [1, 1] + [0] * 598])
    expected = pytest.approx(-counts.sum() * math.log(600), abs=1e-9, rel=0)
    assert posterior_of(counts, 2, 1e-6, 1e15).log_evidence == expected
    monkeypatch.setattr(Layout, "needs_logs", lambda self: False)
    with np.errstate(divide="ignore"):
        assert posterior_of(counts, 2, 1e-6, 1e15).log_evidence != expected


@pytest.mark.parametrize("beta", [1e-6, 1.0, 1e6])
def test_plain_floats_agree_with_logarithms(monkeypatch, beta):
    case = CASES["three-topics-80"] | {"alpha": 1e-6, "beta": beta}
    plain = posterior_of(**case)
    assert not plain._judge.logs
    monkeypatch.setattr(Layout, "needs_logs", lambda self: True)
    assert posterior_of(**case).log_evidence == pytest.approx(plain.log_evidence, abs=1e-10, rel=0)


@pytest.mark.parametrize("model", ["lda", "mixture"])
def test_one_topic_has_any_size(model):
    posterior = posterior_of([[10**9, 0, 0], [0, 0, 0]], 1, beta=1.0, model=model)
    assert posterior.log_evidence == pytest.approx(math.log(2 / (10**9 + 1) / (10**9 + 2)), abs=1e-9)
    assert posterior.next_word([[1, 2]])[0] == pytest.approx(1 / (10**9 + 3))


@pytest.mark.parametrize("model", ["lda", "mixture"])
def test_the_only_word_is_certain(model):
    posterior = posterior_of([[70], [0], [50]], 3, model=model)
    assert posterior.log_evidence == pytest.approx(0, abs=1e-10)
    assert np.array_equal(posterior.next_word([[0, 0]]), [[1], [0]])


def test_far_more_topics_than_tokens():
    posterior = posterior_of([[1, 0], [0, 1]], 10_000, beta=1.0)
    apart, together = 9_999 / 10_000 / 4, 1 / 10_000 / 6
    assert posterior.log_evidence == pytest.approx(math.log(apart + together), abs=1e-12)
    assert posterior.coassignment([[0, 1]]) == pytest.approx(together / (apart + together))
    z = posterior.draw(100_000, np.random.default_rng(0))
    assert (z.dtype, z.min(), z.max()) == (np.int16, 0, 9_999)


@pytest.mark.parametrize(("tokens", "topics"), [(25, 2), (12, 4), (8, 10)])
@pytest.mark.parametrize("symmetric", [True, False])
def test_whatever_enumeration_reaches_is_in_reach(tokens, topics, symmetric):
    alpha = 1 + np.arange(topics) * (not symmetric)
    for model in (LDAPosterior, MixturePosterior):
        assert model(Counts(np.eye(tokens, dtype=int)), alpha, np.ones(tokens)).judge_seconds < math.inf


@pytest.mark.parametrize("model", ["lda", "mixture"])
@pytest.mark.parametrize("topics", [2, 3, 1000])
def test_a_refusal_says_what_is_in_reach(model, topics):
    counts = sparse.random_array((50_000, 2_000), density=0.002, rng=0, format="csr").astype(bool).astype(int)
    with pytest.raises(OutOfReach, match="whole corpus with one topic") as refusal:
        posterior_of(counts, topics, model=model)
    documents = int(re.search(r"the first (\d+) documents", str(refusal.value))[1])
    assert posterior_of(counts[:documents], topics, model=model).seconds < math.inf
    with pytest.raises(OutOfReach):
        posterior_of(counts[: documents + 1], topics, model=model)


def test_a_refusal_names_the_most_topics():
    with pytest.raises(OutOfReach, match="up to 2 topics"):
        posterior_of(CASES["three-documents"]["counts"], 5)


def test_draws_are_refused_where_only_the_evidence_fits():
    posterior = posterior_of(np.full((4, 50), 2), 2, beta=1.0)
    assert posterior.seconds < posterior.judge_seconds == math.inf
    with pytest.raises(OutOfReach, match="first 3 documents"):
        posterior.draw(1, np.random.default_rng(0))


@pytest.mark.parametrize(
    "misuse",
    [
        lambda p: p.next_word([[3, 0]]),
        lambda p: p.next_word([[0.5, 0]]),
        lambda p: p.coassignment([[-1, 0]]),
        lambda p: p.coassignment([0, 1]),
        lambda p: p.draw(-1, np.random.default_rng(0)),
        lambda p: LDAPosterior(p.data, [1.0, np.nan], p.beta),
        lambda p: LDAPosterior(p.data, [1.0, 0.0], p.beta),
        lambda p: LDAPosterior(p.data, p.alpha, [1.0]),
    ],
)
def test_bad_arguments_are_refused(misuse):
    with pytest.raises(InputError):
        misuse(posterior_of(**CASES["tiny"]))


def test_draws_and_moments_hold_beyond_the_range_of_plain_floats():
    case = CASES["two-long-documents"] | {"beta": 1e-6}
    posterior, pair = posterior_of(**case), [10, 700]
    z = posterior.draw(5_000, np.random.default_rng(0))
    assert posterior._judge.logs
    (together,) = posterior.coassignment([pair])
    seen = np.mean(z[:, pair[0]] == z[:, pair[1]])
    assert abs(seen - together) < 4.5 * math.sqrt(together * (1 - together) / len(z))
    longer = np.array(case["counts"])
    longer[0, 5] += 1
    gain = posterior_of(**case | {"counts": longer}).log_evidence - posterior.log_evidence
    assert posterior.next_word([[0, 5]])[0] == pytest.approx(math.exp(gain), rel=1e-9)
