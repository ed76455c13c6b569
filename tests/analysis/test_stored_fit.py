"""A fit and a checkpoint of format version 1. Every later bentcoin must open these very files."""

import shutil
from pathlib import Path

import pytest

from bentcoin.analysis import fit, load_fit
from bentcoin.formats import read_results
from bentcoin.models import LDA, Counts
from bentcoin.reports import render
from bentcoin.samplers.moves import tempering

STORED = Path(__file__).with_name("stored")
DATA = Counts([[9, 1, 0], [8, 0, 0], [0, 0, 7]], ["pear", "fig", "zinc"])


def test_a_stored_fit_loads_renders_and_reads_new_documents():
    saved = load_fit(STORED)
    assert saved.topic_table(words=1)["word"].tolist() == ["pear", "zinc"]
    assert "zinc" in render(read_results(STORED / "results.json"))
    assert len(saved.transform(Counts([[0, 0, 9]], DATA.vocabulary))) > 0


@pytest.mark.parametrize("moves", [True, False])
def test_a_stored_checkpoint_resumes(tmp_path, monkeypatch, moves):
    """It was made by plain Gibbs, so without the moves between modes it ends in the stored draws."""
    if not moves:
        monkeypatch.setattr(tempering, "MOST_WORK", 0)
    seen, checkpoint = [], shutil.copy(STORED / "checkpoint.npz", tmp_path)
    lengths = {"chains": 2, "warmup": 20, "draws": 8, "thin": 1}
    resumed = fit(
        LDA(2, 1.0), DATA, checkpoint=checkpoint, progress=lambda *step: seen.append(step[1]), **lengths
    )
    assert seen[0] > 1
    assert resumed.topic_table(words=1)["word"].tolist() == ["pear", "zinc"]
    assert moves or (resumed.draws.posterior["z"] == load_fit(STORED).draws.posterior["z"]).all()
