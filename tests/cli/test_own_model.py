"""PyMC models and other programs on the command line."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

MODEL = """
import pymc as pm

def build():
    with pm.Model(coords={"toss": range(4)}) as model:
        pm.Bernoulli("y", pm.Beta("p", 2, 2), observed=[1, 1, 0, 1], dims="toss")
    return model

def nothing():
    pass

def broken():
    raise KeyError("no such column")
"""
JAGS = "model { p ~ dbeta(%s, 2)\n for (i in 1:toss) { y[i] ~ dbern(p) } }"


@pytest.fixture(autouse=True)
def _model_file(_in_an_empty_folder):
    Path("coin.py").write_text(MODEL)
    Path("a.csv").write_text("p\n0.5\n")


@pytest.mark.parametrize(("heads", "status"), [(5, 0), (6, 1)])
def test_check_takes_the_draws_straight_after_the_model(heads, status, run):
    for chain, values in enumerate(np.random.default_rng(0).beta(heads, 3, (2, 6_000)).round(6)):
        pd.DataFrame({"chain": chain, "p": values}).to_csv(f"{chain}.csv", index=False)
    assert run("check coin.py:build 0.csv 1.csv -o out").exit_code == status
    saved = json.loads(Path("out/results.json").read_text("utf-8"))
    assert (saved["judge"], saved["judgement"]["chains"], saved["data"]["tokens"]) == ("conditionals", 2, 4)
    assert run("render out").stdout.strip() == Path("out/index.html").read_text("utf-8").strip()


def test_export_writes_what_a_program_is_given(run):
    assert run("export coin.py:build -o out").exit_code == 0
    assert json.loads(Path("out/data.json").read_text()) == {
        "format_version": 1,
        "toss": 4,
        "y": [1, 1, 0, 1],
    }


@pytest.mark.skipif(not shutil.which("jags"), reason="JAGS is not installed")
def test_a_jags_program_is_audited_against_a_pymc_model_and_its_failure_can_be_repeated(run):
    Path("right.jags").write_text(JAGS % 2)
    Path("wrong.jags").write_text(JAGS % 3)
    assert run("audit coin.py:build right.jags --jobs 1").exit_code == 0
    wrong = run("audit coin.py:build wrong.jags --jobs 1 --json")
    assert wrong.exit_code == 1
    assert shlex.split(json.loads(wrong.stdout)["reproduce"])[:4] == [
        "bentcoin",
        "audit",
        "coin.py:build",
        "wrong.jags",
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("check coin.py:nothing a.csv", "should return a pm.Model"),
        ("check coin.py:broken a.csv", "no such column"),
        ("check coin.py:build", "Give the files"),
        ("compare coin.py:build", "--sampler"),
        ("compare coin.py:build tiny", "brings its own data"),
        ("compare lda --topics 2", "Give the DATA"),
        ("fit coin.py:build tiny", "serves audit"),
        ("audit coin.py:build", "Give a SAMPLER"),
        ("audit coin.py:build a.py --alpha 2", "brings its own priors"),
        ("audit lda a.py --command x", "not both"),
        ("audit lda --command ls", "lacks {data}"),
    ],
)
def test_a_wrong_request_is_explained(line, words, run):
    result = run(line)
    assert result.exit_code == 2
    assert words in result.stderr
