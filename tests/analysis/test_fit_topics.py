import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linear_sum_assignment

from bentcoin.analysis import fit
from bentcoin.analysis.topics.explorer import coherence
from bentcoin.analysis.topics.stored import unpack
from bentcoin.formats import read_counts, results_text
from bentcoin.models import LDA, PLSA, Counts, Gamma, InputError, Mixture
from bentcoin.samplers import sample

TINY = Counts([[2, 1, 0, 1], [0, 1, 3, 0], [1, 0, 1, 2]])
SHORT = {"warmup": 40, "draws": 12, "thin": 2}


def planted(model, seed=0):
    like = np.zeros((1000, 120), int)
    like[:, 0] = 40
    return model.simulate(like, np.random.default_rng(seed))


def dense(table, column="proportion"):
    return table[column].to_numpy().reshape(table["document"].nunique(), -1)


def found_topics(result):
    table = result.topic_table(None).astype({"word": int}).sort_values(["topic", "word"])
    return [
        table[name].to_numpy().reshape(len(result.topics), -1) for name in ("probability", "lower", "upper")
    ]


def nearest(truth, found):
    distance = np.abs(truth[:, None] - found).sum(axis=2) / 2
    rows, columns = linear_sum_assignment(distance)
    return columns, distance[rows, columns]


def test_planted_lda_topics_are_recovered_and_intervals_cover_the_truth():
    model = LDA(4, 0.3, 0.1)
    data, truth = planted(model)
    result = fit(model, data, max_sweeps=400)
    mean, lower, upper = found_topics(result)
    order, distance = nearest(truth["phi"], mean)
    assert distance.max() < 0.05  # 10,000 tokens over some 40 words each leave about 0.025
    assert all(topic.recurs == 4 and topic.stability > 0.99 for topic in result.topics)
    used = mean[order] > 1e-3
    covered = ((lower[order] <= truth["phi"]) & (truth["phi"] <= upper[order]))[used]
    assert covered.mean() > 0.9 - 4 * np.sqrt(0.9 * 0.1 / covered.size)
    table = result.document_table()
    lower, upper = (dense(table, name)[:, order] for name in ("lower", "upper"))
    covered = (lower <= truth["theta"]) & (truth["theta"] <= upper)
    assert covered.mean() == pytest.approx(0.9, abs=4 * np.sqrt(0.9 * 0.1 / 1000))


@pytest.mark.parametrize(
    ("source", "model", "method"),
    [
        (Mixture(3, 5.0), Mixture(3, 5.0), "mcmc"),
        (Mixture(3, 5.0), Mixture(3, 5.0), "em"),
        (LDA(3, 0.1), PLSA(3), "em"),
    ],
)
def test_other_models_recover_planted_topics(source, model, method):
    data, truth = planted(source)
    result = fit(model, data, method=method, max_sweeps=100)
    assert nearest(truth["phi"], found_topics(result)[0])[1].max() < 0.05
    assert np.all(np.diff([topic.share for topic in result.topics]) <= 0)
    assert sum(topic.share for topic in result.topics) == pytest.approx(1)
    assert np.isnan(result.topics[0].by_probability.lower).all() == (method == "em")


@pytest.mark.parametrize(
    "model",
    [LDA(2, (2.0, 0.5), (0.5, 1, 2, 3)), LDA(3, Gamma(2, 1), Gamma(3, 2)), Mixture(2, Gamma(2, 1), 0.7)],
)
def test_given_lengths_are_the_samplers_own_draws(model):
    data = Counts([[20, 1, 0, 1], [0, 1, 3, 0], [1, 0, 14, 2]])
    result = fit(model, data, seed=3, **SHORT)
    drawn = sample(model, data, seed=3, **SHORT).posterior
    for chain in range(4):
        state = {name: drawn[name].values[chain] for name in ("z", *model.unknown_priors)}
        assert result.draws.posterior["log_joint"].values[chain] == pytest.approx(
            model.log_joint(data, state)
        )
    for name in model.unknown_priors:
        assert np.array_equal(result.draws.posterior[name], drawn[name])
    assert [variable.name for variable in result.variables] == list(model.unknown_priors)
    assert (result.convergence.stopped, result.convergence.sweeps) == ("lengths", 64)


@pytest.mark.parametrize("model", [LDA(2, (0.6, 2.5), 0.5), Mixture(2, (0.6, 2.5), 1.5)])
def test_labels_are_kept_under_an_asymmetric_alpha(model):
    result = fit(model, TINY, warmup=100, draws=128, thin=20)
    exact = model.exact_draws(TINY, 40_000, np.random.default_rng(0))
    theta = exact["theta"] if exact["theta"].ndim == 3 else np.eye(2)[exact["z"]]
    error = 4 / np.sqrt(128 * len(result.shown_chains))
    assert result.topics[0].share < result.topics[1].share
    assert np.all(np.abs(dense(result.document_table()) - theta.mean(axis=0)) < error * theta.std(axis=0))
    assert np.all(
        np.abs(found_topics(result)[0] - exact["phi"].mean(axis=0)) < error * exact["phi"].std(axis=0)
    )


def test_label_switching_within_a_chain_does_not_blur_the_topics():
    model, data = LDA(2, 0.3, 0.3), [[4, 0], [0, 4]]
    raw = sample(model, data, chains=1).posterior["phi"].values[0, :, 0, 0]
    assert np.count_nonzero(np.diff(raw > 0.5)) > 10
    result = fit(model, data)
    assert (result.convergence.status, result.convergence.stopped) == ("healthy", "healthy")
    assert result.convergence.sweeps < result.convergence.budget
    assert min(topic.by_probability.probability[0] for topic in result.topics) > 0.75


@pytest.mark.parametrize("seed", range(3))
def test_the_topic_with_90_percent_is_first_everywhere(seed):
    data = Counts([[5, 5, 0, 0]] * 2 + [[0, 0, 5, 5]] * 18, "abcd")
    result = fit(LDA(2, 0.01, 0.01), data, seed=seed, warmup=2000, draws=10)
    (chain, *_), tree = [number - 1 for number in result.shown_chains], result.draws
    assert result.topics[0].share == pytest.approx(0.9, abs=0.01)
    assert set(result.topics[0].by_probability.words[:2]) == {"c", "d"}
    assert set(result.topic_table(2).query("topic == 1")["word"]) == {"c", "d"}
    assert dense(result.document_table())[-1, 0] > 0.9
    assert dense(result.transform(Counts([[9]], ["c"])))[0, 0] > 0.9
    assert tree.posterior["phi"].sel(chain=chain, topic=1, word=["c", "d"]).sum("word").min() > 0.9
    assert (tree["last_state"]["z"].values[chain] == 1).mean() == pytest.approx(0.9, abs=0.02)
    assert result.word_index.topics[result.word_index.starts[result.word_index.words.index("c")]] == 1
    z = tree["last_state"]["z"].values - 1
    for table, counts in zip(
        [unpack(tree["topic_word_counts"], chain)[-1] for chain in range(4)],
        LDA(2).tables(data, z)[1],
        strict=True,
    ):
        assert np.array_equal(table.toarray(), counts)


def test_an_empty_document_keeps_its_row_and_gets_the_prior():
    table = fit(LDA(2, (1.0, 3.0)), [[1, 1], [0, 0], [2, 0]], **SHORT).document_table()
    assert table["document"].tolist() == list("112233")
    row = table.iloc[2]
    assert [row.proportion, row.lower, row.upper] == pytest.approx([0.25, *stats.beta(1, 3).interval(0.9)])


@pytest.mark.parametrize("kind", [LDA, Mixture, PLSA])
@pytest.mark.parametrize(("topics", "table"), [(5, [[1, 0], [0, 1]]), (1, [[2, 0, 1]]), (2, [[3], [4]])])
def test_degenerate_sizes_conserve_counts(kind, topics, table):
    result = fit(kind(topics), table, max_sweeps=60)
    assert sum(topic.share for topic in result.topics) == pytest.approx(1)
    assert dense(result.document_table()).sum(axis=1) == pytest.approx(1)
    assert found_topics(result)[0].sum(axis=1) == pytest.approx(1)
    assert all((topic.label == "(empty)") == topic.empty for topic in result.topics)
    assert not result.topics[0].empty
    if topics == 5 and kind is not PLSA:  # which may split a token among several topics
        assert [topic.empty for topic in result.topics[2:]] == [True] * 3
    assert len(json.loads(results_text(result.to_json()))["topics"]) == topics


def test_one_topic_is_exact():
    result = fit(LDA(1, beta=1.0), [[2, 0, 1]])
    assert result.convergence.status == "exact"
    expected = stats.beta([3, 1, 2], [3, 5, 4])
    assert np.allclose(np.array(found_topics(result))[:, 0], [expected.mean(), *expected.interval(0.9)])


@pytest.mark.parametrize("kind", [LDA, Mixture])
@pytest.mark.parametrize(("alpha", "beta"), [(1e-6, 1e-6), (1e6, 1e-6), (1e-6, 1e6), (1e6, 1e6)])
def test_extreme_priors_give_finite_answers(kind, alpha, beta):
    result = fit(kind(3, alpha, beta), TINY, **SHORT)
    assert np.isfinite(found_topics(result)).all()
    assert np.isfinite(dense(result.document_table())).all()
    assert all(np.isfinite(array).all() for array in result.draws.posterior.data_vars.values())


def test_one_chain_with_one_draw_says_that_there_is_no_diagnosis():
    result = fit(LDA(2), TINY, chains=1, warmup=0, draws=1)
    assert result.draws.posterior["log_joint"].shape == (1, 1)
    assert result.convergence.status == "undiagnosed"
    assert "no diagnosis" in result.summary()


def test_chains_in_different_modes_are_reported_and_not_pooled():
    result = fit(
        Mixture(2), np.kron(np.eye(8, dtype=int), [[200], [150]]), max_sweeps=500, sampler="textbook"
    )
    assert (result.convergence.stopped, result.convergence.sweeps) == ("budget", 500)
    assert result.convergence.status == "modes"
    assert len(result.shown_chains) == 1
    assert min(topic.recurs for topic in result.topics) < 4


def short_fit(**options):
    result = fit(LDA(2, Gamma(2, 1)), TINY, max_sweeps=400, **options)
    return results_text(result.to_json()), result.draws.posterior["phi"].values.tobytes()


@pytest.mark.filterwarnings("ignore:This process.*multi-threaded")
def test_results_depend_on_the_seed_alone_and_a_forked_pool_does_not_hang():
    first = short_fit(jobs=1)
    assert short_fit(jobs=4) == first != short_fit(seed=1)
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert pool.submit(short_fit).result(timeout=120) == first
        assert short_fit(executor=pool) == first


def test_passages_are_in_reading_order_with_each_tokens_topic(tmp_path):
    lines = ["pear fig apple fig pear apple"] * 6 + ["zinc iron tin zinc tin"] * 5 + ["zinc pear iron apple"]
    (tmp_path / "text.txt").write_text("\n".join(lines))
    data = read_counts(tmp_path / "text.txt")
    result = fit(LDA(2), data, **SHORT)
    z = result.draws["last_state"]["z"].values[result.shown_chains[0] - 1]
    in_reading_order = z[np.argsort(data.token_places)]
    assert len(result.passages) == 10
    for passage in result.passages:
        assert passage.in_order
        assert " ".join(passage.words) == lines[passage.row]
        assert passage.topics == in_reading_order[slice(*data.token_starts[passage.row :][:2])].tolist()


def test_coherence_is_npmi():
    holders = Counts([[1, 1, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]]).counts.tocsc()
    first_pair = np.log(0.5 / (0.75 * 0.5)) / -np.log(0.5)
    assert coherence(holders) == pytest.approx((first_pair - 2) / 3)


@pytest.mark.parametrize(
    "options",
    [
        {"chains": 0},
        {"draws": 1.5},
        {"warmup": -1},
        {"seed": -1},
        {"jobs": 0},
        {"draws": 10**12},
        {"method": "em"},
        {"warmup": 50, "draws": 60, "max_sweeps": 100},
        {"test": [[1, 2]]},
        {"test": [[0, 0, 0, 0]]},
        {"test": Counts([[1, 2, 3, 4]], "abdc")},
        {"checkpoint": "no-such-folder/checkpoint.npz"},
    ],
)
def test_bad_settings_are_refused_before_any_sampling(options):
    with pytest.raises(InputError):
        fit(LDA(2), Counts(TINY.counts, "abcd"), progress=lambda *_: pytest.fail("sampled"), **options)


def test_test_text_is_matched_by_word():
    data = Counts(TINY.counts, "abcd")
    text = Counts.from_tokens([0, 0, 0, 1, 1], [0, 1, 2, 2, 0], (2, 3), ["d", "unknown", "a"])
    result = fit(LDA(2), data, test=text, **SHORT)
    assert list(result.perplexity) == ["completion", "left_to_right", "fold_in"]
    assert result.perplexity == fit(LDA(2), data, test=[[1, 0, 0, 1]] * 2, **SHORT).perplexity
    assert "unknown" in result.notes[0]


def test_a_kos_result_is_small(shared):
    result = fit(LDA(20), read_counts(shared / "data/docword.kos.txt.gz"), chains=2, warmup=4, draws=2)
    assert len(results_text(result.to_json())) < 1_500_000
    assert "phi" not in result.draws.posterior
