import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from bentcoin.analysis.perplexity import FittedTopics, infer_proportions, paired_difference, perplexity
from bentcoin.formats import read_counts
from bentcoin.models import LDA, PLSA, Counts, DirichletMultinomial, FairOrBent, InputError, Mixture
from bentcoin.samplers import sampler_for
from bentcoin.samplers.heldout import split

PHI = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]])
TWO = FittedTopics(PHI, alpha=np.array([0.2, 0.6]), weights=np.array([0.4, 0.6]))
TEST = Counts([[3, 1, 0], [0, 0, 0], [0, 2, 5], [1, 0, 0], [2, 2, 2]])


def unigram(p):
    return FittedTopics(np.array([p]), np.ones(1), np.ones(1))


def test_the_mixtures_predictive_is_its_likelihood():
    score = perplexity(Mixture(2), [TWO], TEST)["predictive"]
    exact = [np.log(TWO.weights @ np.prod(PHI**row, axis=1)) for row in TEST.counts.toarray()]
    np.testing.assert_allclose(score.document_log_probability, exact, atol=1e-14)
    assert (score.tokens, score.perplexity) == (18, pytest.approx(np.exp(-sum(exact) / 18)))


def test_the_mixtures_completion_conditions_on_the_other_half_alone():
    score = perplexity(Mixture(2), [TWO], [[5, 0, 0], [0, 0, 1]])["completion"]
    membership = TWO.weights * PHI[:, 0] ** 2 / (TWO.weights @ PHI[:, 0] ** 2)
    exact = [3 * np.log(membership @ PHI[:, 0]), np.log(TWO.weights @ PHI[:, 2])]
    np.testing.assert_allclose(score.document_log_probability, exact)


def test_with_one_topic_all_models_agree_token_for_token():
    fitted = [unigram([0.5, 0.3, 0.2])]
    plain, mixture, lda = (perplexity(m, fitted, TEST) for m in (DirichletMultinomial(), Mixture(1), LDA(1)))
    assert list(plain) == list(mixture) == ["predictive", "completion"]
    assert list(lda) == ["completion", "left_to_right", "fold_in"]
    pairs = [(scores["completion"], plain["completion"]) for scores in (mixture, lda)]
    for a, b in pairs + [(lda[method], plain["predictive"]) for method in ("left_to_right", "fold_in")]:
        assert paired_difference(a, b) == pytest.approx((0, 0), abs=1e-12)


def test_scores_on_different_tokens_are_not_compared():
    first, second = (perplexity(Mixture(2), [TWO], np.full((9, 3), 4), seed=seed) for seed in (0, 1))
    for other in (first["predictive"], second["completion"]):
        with pytest.raises(InputError, match="different tokens"):
            paired_difference(first["completion"], other)


def test_chains_are_scored_apart_so_labels_do_not_matter():
    swapped = FittedTopics(PHI[::-1], TWO.alpha[::-1], TWO.weights[::-1])
    other = replace(TWO, weights=np.array([0.9, 0.1]))
    one, two, three = (
        perplexity(Mixture(2), chains, TEST)["predictive"]
        for chains in ([TWO], [other], [TWO, swapped, other])
    )
    assert three.by_chain == pytest.approx([one.perplexity, one.perplexity, two.perplexity])
    assert three.perplexity == pytest.approx(np.prod(three.by_chain) ** (1 / 3))


def test_standard_errors_match_the_spread_over_test_sets():
    rng, results, sets = np.random.default_rng(0), [], 300
    other = replace(TWO, phi=0.8 * PHI + 0.2 / 3)
    for _ in range(sets):
        test = rng.multinomial(rng.integers(0, 30, 100), PHI[rng.integers(2, size=100)])
        a, b = (perplexity(Mixture(2), [f], test, methods=["predictive"])["predictive"] for f in (TWO, other))
        results.append([(a.perplexity, a.standard_error), paired_difference(a, b)])
    values, errors = np.transpose(results)
    assert errors.mean(axis=1) == pytest.approx(values.std(axis=1), rel=3.5 / np.sqrt(2 * sets))


def test_one_document_has_no_standard_error():
    assert np.isnan(perplexity(Mixture(2), [TWO], [[1, 2, 0], [0, 0, 0]])["predictive"].standard_error)


def test_scores_depend_on_the_seed_alone(monkeypatch):
    monkeypatch.setattr(split, "BLOCK_WORK", 2000)
    first = perplexity(LDA(2), [TWO, TWO], TEST, jobs=4)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        again = perplexity(LDA(2), [TWO, TWO], TEST, methods=list(first)[::-1], executor=pool)
    for method, score in first.items():
        np.testing.assert_array_equal(score.document_log_probability, again[method].document_log_probability)
        assert score.by_chain[0] != score.by_chain[1]


def test_huge_counts_still_get_the_predictive_score():
    scores = perplexity(DirichletMultinomial(), [unigram([0.5, 0.5])], [10**15, 3])
    assert {method: score.perplexity for method, score in scores.items()} == {"predictive": pytest.approx(2)}


@pytest.mark.parametrize(
    ("model", "fitted", "test", "options", "message"),
    [
        (PLSA(2), [TWO], TEST, {}, "no held-out perplexity"),
        (FairOrBent(), [TWO], "HT", {}, "no word distributions"),
        (LDA(2), [TWO], TEST, {"methods": ["predictive"]}, "scores are completion"),
        (LDA(2), [], TEST, {}, "for each chain"),
        (LDA(3), [TWO], TEST, {}, "3 topics"),
        (LDA(2), [TWO], [[1, 1, 1, 1]], {}, "training vocabulary"),
        (LDA(2), [TWO], [[0, 0, 0]], {}, "no tokens"),
        (LDA(2), [replace(TWO, phi=2 * PHI)], TEST, {}, "sum to one"),
        (LDA(2), [replace(TWO, alpha=np.zeros(2))], TEST, {}, "alpha must be positive"),
        (LDA(2), [replace(TWO, phi=np.eye(2, 3))], TEST, {}, "Document 3 has probability zero"),
        (Mixture(2), [replace(TWO, phi=np.eye(2, 3))], TEST, {}, "Document 1 has probability zero"),
        (Mixture(2), [replace(TWO, weights=np.ones(2))], TEST, {}, "weights must be"),
    ],
)
def test_refusals(model, fitted, test, options, message):
    with pytest.raises(InputError, match=message):
        perplexity(model, fitted, test, **options)


@pytest.mark.parametrize(
    ("model", "empty"), [(LDA(2), [0.25, 0.75]), (Mixture(2), [0.4, 0.6]), (PLSA(2), [0.4, 0.6])]
)
def test_proportions_keep_their_rows_across_blocks(model, empty, monkeypatch):
    monkeypatch.setattr(split, "BLOCK_WORK", 3000)
    mean, lower, upper = infer_proportions(model, TWO, [[0, 0, 0], [50, 0, 0], [0, 0, 50]] * 3)
    np.testing.assert_allclose(mean, [empty, [1, 0], [0, 1]] * 3, atol=0.03)
    np.testing.assert_allclose(mean[0], empty)
    assert (lower < upper).all() if model == LDA(2) else np.isnan([lower, upper]).all()


def test_plsa_finds_the_most_likely_proportions_and_leaves_out_unseen_words():
    fitted = replace(TWO, phi=np.pad(PHI, [(0, 0), (0, 1)]))
    mean, _, _ = infer_proportions(PLSA(2), fitted, [[*np.round([75, 25] @ PHI * 2), 9], [0, 0, 0, 4]])
    np.testing.assert_allclose(mean, [[0.75, 0.25], TWO.weights], atol=1e-4)


@pytest.fixture(scope="module")
def kos(shared):
    return [read_counts(shared / "data" / f"docword.kos-{part}.txt.gz") for part in ("train", "test")]


@pytest.mark.parametrize(("alpha", "published"), [(0.1, 2697.1068), (5, 2687.0931)])
def test_the_published_unigram_figures(kos, alpha, published):
    model = DirichletMultinomial(alpha)
    score = perplexity(model, [unigram(model.predictive(kos[0]))], kos[1])["predictive"]
    assert round(score.perplexity, 4) == published


@pytest.mark.parametrize(
    ("model", "method", "published", "seed_sd"),
    [(Mixture(20, 10.0, 0.1), "predictive", 2120, 14), (LDA(20, 0.1, 0.1), "fold_in", 1645, 12)],
)
def test_the_published_topic_model_figures(kos, model, method, published, seed_sd):
    (train, test), sampler = kos, sampler_for(model)
    state = sampler.init(model, train, np.random.default_rng(0))
    sampler.advance(model, train, state, 50)
    shares, words = (table[0] for table in model.tables(train, state["z"][None]))
    phi, weights = words + model.beta, shares.reshape(-1, 20).sum(axis=0) + model.alpha
    fitted = FittedTopics(
        phi / phi.sum(axis=1, keepdims=True), np.full(20, model.alpha), weights / weights.sum()
    )
    score = perplexity(model, [fitted], test, methods=[method])[method]
    assert score.perplexity == pytest.approx(published, abs=3.5 * seed_sd)
