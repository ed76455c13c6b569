"""Wrong draws that a check of a few means and spreads would pass."""

import numpy as np
import pytest
from scipy import special, stats

from bentcoin.comparisons import builtin_cases, check
from bentcoin.formats import StoredDraws
from bentcoin.models import LDA, BetaBernoulli, Counts, DirichletMultinomial, FairOrBent, Mixture

CASES = builtin_cases()
TINY = CASES["tiny"]


def exact(model, data, draws=4000):
    drawn = model.exact_draws(data, 4 * draws, np.random.default_rng(1))
    return {name: values.reshape(4, draws, *values.shape[1:]) for name, values in drawn.items()}


def judged(model, data, draws):
    return check(model, data, StoredDraws(draws))


def test_frozen_documents_among_fifty_are_seen():
    case = CASES["fifty-documents"]
    theta = exact(case.model, case.data)["theta"]
    theta[:, :, np.setdiff1d(range(50), [0, 2, 24, 25, 49, 1])] = 1, 0
    result = judged(case.model, case.data, {"theta": theta})
    assert (result.verdict, result.judgement.cause) == ("inconclusive", "stuck")


def test_phi_alone_knows_the_words_apart():
    model, table = LDA(2, 1, 0.5), [[9, 1, 0, 0], [8, 0, 1, 0], [7, 2, 0, 1]]
    phi = exact(model, table)["phi"]
    assert judged(model, table, {"phi": phi}).verdict == "pass"
    assert judged(model, table, {"phi": phi[..., ::-1]}).verdict == "fail"


def test_unused_words_are_judged():
    table = np.pad(TINY.data.counts.toarray(), ((0, 0), (0, 8)))
    draws = exact(TINY.model, table)
    draws["phi"][..., 5:11].sort()
    assert judged(TINY.model, table, draws).verdict == "fail"


def test_bent_p_is_judged():
    case = CASES["bag-of-coins"]
    draws = exact(case.model, case.data)
    assert judged(case.model, case.data, draws | {"bent_p": draws["bent_p"] * 0 + 0.123}).verdict == "fail"
    reverted = np.where(draws["fair"], draws["bent_p"] ** 1.3, draws["bent_p"])
    assert judged(case.model, case.data, draws | {"bent_p": reverted}).verdict == "fail"


def test_three_values_with_five_right_moments_have_the_wrong_shape():
    nodes, weights = special.roots_jacobi(3, 20, 60)
    p = np.random.default_rng(0).choice((nodes + 1) / 2, (4, 4000), p=weights / weights.sum())
    result = judged(BetaBernoulli(), [[60, 20]], {"p": p})
    assert (result.verdict, "wrong shape" in result.reason) == ("fail", True)


@pytest.mark.parametrize(("alpha", "ceiling"), [(0.01, stats.beta.ppf(0.995, 0.01, 10.02)), (0.001, 0.0)])
def test_a_rare_face_cut_short_does_not_pass(alpha, ceiling):
    model, table = DirichletMultinomial(alpha), [[6, 4, 0]]
    p = exact(model, table)["p"]
    assert judged(model, table, {"p": p}).verdict == "pass"
    p[..., 2] = np.minimum(p[..., 2], ceiling)
    assert judged(model, table, {"p": p / p.sum(axis=-1, keepdims=True)}).verdict != "pass"


@pytest.mark.parametrize(("guard", "verdict"), [(1e-8, "fail"), (1e-12, "pass")])
def test_a_guard_against_log_zero_is_seen_down_to_the_stated_limit(guard, verdict):
    model, table = DirichletMultinomial(0.01), [[6, 4, 0]]
    p = exact(model, table)["p"] + guard
    result = judged(model, table, {"p": p / p.sum(axis=-1, keepdims=True)})
    assert (result.verdict, "too near an end" in result.summary()) == (verdict, verdict == "pass")


def test_small_topic_weights_pruned_to_zero_fail():
    model = LDA(5, 0.2, 0.5)
    theta = exact(model, TINY.data)["theta"]
    theta[theta < 1e-3] = 0
    assert judged(model, TINY.data, {"theta": theta / theta.sum(axis=-1, keepdims=True)}).verdict == "fail"


def test_an_sd_is_off_by_its_own_percentage():
    p = exact(BetaBernoulli(), [[60, 20]])["p"]
    result = judged(BetaBernoulli(), [[60, 20]], {"p": p.mean() + 0.8 * (p - p.mean())})
    assert result.judgement.findings[0].spread_error == pytest.approx(-0.2, abs=0.02)


def test_an_sd_that_the_bound_does_not_cover_is_named():
    model, table = DirichletMultinomial(0.01), [[6, 4, 0]]
    result = judged(model, table, {"p": exact(model, table)["p"]})
    assert "leaves out the SDs" in result.reason
    assert f"p[{Counts(table).vocabulary[2]}]" in result.judgement.caveats[0]


@pytest.mark.parametrize(
    ("model", "table", "draws"),
    [
        (BetaBernoulli(0.001, 0.001), [[10, 0]], {"p": np.ones((4, 4000))}),
        (Mixture(4, 100, 0.01), 30 * np.eye(4, dtype=int), {"z": np.tile(np.arange(4), (4, 4000, 1))}),
        (DirichletMultinomial(), [[4]], {"p": np.ones((4, 4000, 1))}),
    ],
)
def test_nothing_compared_is_no_pass(model, table, draws):
    assert judged(model, table, draws).verdict == "inconclusive"


@pytest.mark.parametrize("size", [40, 1001])
def test_one_wrong_face_among_many_is_seen(size):
    model, table = DirichletMultinomial(), [np.arange(size) % 7 + 5]
    p = exact(model, table, 1500)["p"]
    p[..., size // 3] *= 1.3
    result = judged(model, table, {"p": p / p.sum(axis=-1, keepdims=True)})
    assert result.verdict == "fail"
    assert any("in groups" in caveat for caveat in result.judgement.caveats) == (size > 1000)
    assert len(result.judgement.findings) < 40


def test_coins_that_share_their_randomness_are_seen():
    model, table = FairOrBent(), np.tile([2, 8], (30, 1))
    fair = exact(model, table)["fair"]
    fair[:, ::3, 21] = fair[:, ::3, 20]
    assert judged(model, table, {"fair": fair}).verdict == "fail"


def relabelled(draws, swap):
    """Two topics, swapped in the draws that `swap` picks."""
    return {
        "z": np.where(swap[..., None], 1 - draws["z"], draws["z"]),
        "theta": np.where(swap[..., None, None], draws["theta"][..., ::-1], draws["theta"]),
        "phi": np.where(swap[..., None, None], draws["phi"][:, :, ::-1], draws["phi"]),
    }


@pytest.mark.parametrize(
    ("share", "verdict"), [(0.0, "pass"), (0.3, "fail"), (0.8, "inconclusive"), (1.0, "pass")]
)
def test_labels_that_switch_must_be_equally_frequent_and_sorted_ones_need_not(share, verdict):
    draws = exact(TINY.model, TINY.data)
    sorted_ = np.random.default_rng(0).random((4, 4000)) < share
    result = judged(TINY.model, TINY.data, relabelled(draws, sorted_ & (draws["theta"][:, :, 1, 0] < 0.5)))
    assert result.verdict == verdict
    assert ("labels" in result.diagnosis) == (verdict == "fail")
    assert any("labels" in caveat for caveat in result.judgement.caveats) == (share == 1)


@pytest.mark.parametrize(
    "distance", [lambda phi, pivot: (phi - pivot) ** 2, special.rel_entr, lambda a, b: special.rel_entr(b, a)]
)
def test_draws_aligned_to_a_pivot_are_not_failed(distance):
    draws = exact(TINY.model, TINY.data)
    for pivot in draws["phi"][0, :3]:
        kept, swapped = (distance(draws["phi"], each).sum(axis=(2, 3)) for each in (pivot, pivot[::-1]))
        assert judged(TINY.model, TINY.data, relabelled(draws, swapped < kept)).verdict != "fail"


@pytest.mark.parametrize(
    ("case", "late", "others"), [("tiny-learned", "alpha", ["theta"]), ("bag-of-coins", "prior_fair", ["p"])]
)
def test_a_variable_that_is_one_draw_late_fails(case, late, others):
    model, data = CASES[case].model, CASES[case].data
    draws = exact(model, data)
    result = judged(
        model, data, {late: np.roll(draws[late], 1, axis=1)} | {name: draws[name] for name in others}
    )
    assert (result.verdict, "depend on each other wrongly" in result.reason) == ("fail", True)


def test_any_two_of_many_faces_must_depend_on_each_other_rightly():
    shape, rng = 2.0 + np.arange(60) % 5, np.random.default_rng(0)
    uniforms = rng.random((4, 4000, 60))
    uniforms[:, ::4, 41] = uniforms[:, ::4, 7]
    p = special.gammaincinv(shape, uniforms)
    result = judged(DirichletMultinomial(2.0), [np.arange(60) % 5], {"p": p / p.sum(axis=-1, keepdims=True)})
    assert (result.verdict, "p[8]” and “p[42]" in result.reason) == ("fail", True)


def test_a_block_of_faces_with_a_shared_scale_fails():
    rng = np.random.default_rng(0)
    p = rng.standard_gamma(4, (4, 4000, 80))
    p[..., 32:64] *= rng.gamma(150, 1 / 150, (4, 4000, 1))
    result = judged(DirichletMultinomial(), [[3] * 80], {"p": p / p.sum(axis=-1, keepdims=True)})
    assert (result.verdict, "too wide" in result.reason) == ("fail", True)


def test_chains_that_are_steady_but_disagree_are_told_so():
    p = exact(BetaBernoulli(), "HHTH")["p"]
    result = judged(BetaBernoulli(), "HHTH", {"p": p * [[1], [1], [0.8], [1]]})
    assert (result.judgement.cause, "bentcoin audit" in result.reason) == ("split", True)


def test_a_variable_that_is_not_judged_is_listed():
    p = exact(BetaBernoulli(), "HHTH")["p"]
    result = judged(BetaBernoulli(), "HHTH", {"p": p, "odds": p / (1 - p)})
    assert "Not judged: odds." in result.summary()


@pytest.mark.parametrize(
    ("model", "used", "data", "words"),
    [
        (TINY.model, LDA(2, 0.5, 1.0), TINY.data, "alpha=0.5 and beta=1, which is alpha and beta swapped"),
        (LDA(2, 1.0, 2.0), LDA(2, 1.0, 0.5), TINY.data, "beta=0.5, which is beta taken as the sum"),
        (BetaBernoulli(2, 3), BetaBernoulli(3, 4), "HHTH", "alpha and beta too large by one"),
        (FairOrBent(0.8), FairOrBent(0.2), "HHTH", "prior_fair=0.2"),
        (BetaBernoulli(2, 3), BetaBernoulli(2.5, 9), "HHTH", "No usual slip"),
    ],
)
def test_a_failure_names_the_priors_that_would_fit(model, used, data, words):
    result = judged(model, data, exact(used, data))
    assert words in result.diagnosis
    assert result.diagnosis in result.reason
    assert not result
