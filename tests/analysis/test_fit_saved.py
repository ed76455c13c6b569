import csv
import shutil

import pandas as pd
import pytest

from bentcoin.analysis import Fit, fit, load_fit
from bentcoin.formats import OutputFolder, results_text, write_results
from bentcoin.models import LDA, PLSA, Counts, DirichletMultinomial, Gamma, InputError, Mixture

WORDS = ["null", "nan", "true", "007", "<script>", "=1+1", "$x^$", "λόγος", "हिन्दी"]
DATA = Counts([[5, 4, 3, 2, 0, 0, 0, 0, 0], [0, 0, 0, 0, 6, 5, 4, 3, 2], [0] * 9], WORDS, ["=a", "NA", "007"])


def save(result, path):
    files = result.files()
    assert set(files) <= set(Fit.file_names)
    OutputFolder(path).publish(files | {"results.json": lambda file: write_results(file, result.to_json())})
    return path


@pytest.mark.parametrize("model", [LDA(2, Gamma(2, 1), Gamma(1, 5)), LDA(2, (1, 2)), Mixture(2), PLSA(2)])
def test_a_saved_fit_gives_the_same_tables_and_proportions(tmp_path, model):
    result = fit(model, DATA, max_sweeps=60)
    loaded = load_fit(save(result, tmp_path))
    assert loaded.model == model
    assert results_text(loaded.to_json()) == results_text(result.to_json())
    assert loaded.summary() == result.summary()
    pd.testing.assert_frame_equal(loaded.topic_table(), result.topic_table())
    pd.testing.assert_frame_equal(loaded.document_table(), result.document_table())
    assert set(loaded.topic_table()["word"]) == set(WORDS)
    by_word = loaded.transform(Counts([[4, 9, 3]], ["=1+1", "unseen", "$x^$"]))
    assert "unseen" in by_word.attrs["notes"][0]
    pd.testing.assert_frame_equal(by_word, result.transform([[0, 0, 0, 0, 0, 4, 3, 0, 0]]))
    topic = next(topic.number for topic in result.topics if topic.by_probability.words[0] == "<script>")
    assert by_word.set_index("topic")["proportion"].idxmax() == topic


def test_awkward_words_stay_text_and_arviz_opens_the_draws(tmp_path):
    import arviz as az

    save(fit(LDA(2, 1.0, 1.0), DATA, max_sweeps=100), tmp_path)
    with (tmp_path / "topic_words.csv").open(encoding="utf-8-sig", newline="") as file:
        words = {row["word"] for row in csv.DictReader(file)}
    assert {word.removeprefix("'") for word in words} == set(WORDS)
    assert "=1+1" not in words
    with az.from_netcdf(tmp_path / "draws.nc") as tree:
        assert tree["constant_data"]["word"].values.tolist() == WORDS
        assert "log_joint" in az.summary(tree, var_names="log_joint").index


def test_a_large_table_of_documents_is_cut_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("bentcoin.analysis.fitting.result.CSV_CELLS", 5)
    result = fit(LDA(4, 0.01), DATA, max_sweeps=60)
    table = pd.read_csv(save(result, tmp_path) / "documents.csv")
    assert len(table) == (result.document_table()["proportion"] >= 0.01).sum() < 12
    assert "documents.csv" in result.notes[0]


def test_files_of_two_runs_are_not_mixed(tmp_path):
    first, second = (save(fit(DirichletMultinomial(), DATA, seed=s), tmp_path / str(s)) for s in (0, 1))
    assert load_fit(first).variable_table()["variable"].tolist() == [f"p[{word}]" for word in WORDS]
    shutil.copy(second / "draws.nc", first)
    with pytest.raises(InputError, match="same run"):
        load_fit(first)
    write_results(first / "results.json", {"kind": "describe"})
    with pytest.raises(InputError, match="not a fit"):
        load_fit(first)
