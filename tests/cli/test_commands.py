import json
import os
import resource
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from bentcoin.formats import load_draws


def strict(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def write_corpus(name="corpus.csv", shape=(30, 12)):
    np.savetxt(name, np.random.default_rng(0).poisson(2, shape), "%d", ",")


def test_compare_prints_and_stores_the_same_results(run):
    done = run("compare beta-bernoulli HHTH --engines numba --json -o out")
    results = strict(done.stdout)
    assert (done.exit_code, results["verdict"], results["judge"]) == (0, "pass", "exact")
    assert results["engines"]["numba"]["verdict"] == "pass"
    assert {"format_version", "seed", "settings", "versions"} <= results.keys()
    assert results == strict(Path("out/results.json").read_text())
    assert load_draws("out/draws.nc").posterior["p"].sizes["chain"] == 4
    assert run("render out").stdout.strip() == Path("out/index.html").read_text("utf-8").strip()


def test_the_exit_status_is_the_verdict(run):
    assert run("export lda tiny -o case").exit_code == 0
    Path("t.csv").write_text("2,1,0,1\n0,1,3,0\n1,0,1,2\n")
    assert run("check lda t.csv case/draws.nc --topics 2 --alpha 1 --beta 0.5").exit_code == 0
    assert run("check lda case/data.json case/draws.nc --topics 2 --alpha 2 --beta 0.5").exit_code == 1
    assert run("check lda tiny case/draws.nc --tolerance 0.01").exit_code == 3
    unstated = run("check lda t.csv case/draws.nc --topics 2")
    assert (unstated.exit_code, "--alpha, --beta" in unstated.stderr) == (2, True)
    assert {"bentcoin-check", "bentcoin-check-2", "bentcoin-check-3"} <= {
        path.name for path in Path().iterdir()
    }


def test_the_evidence_of_several_numbers_of_topics_is_the_winners_in_any_order(run):
    found = strict(run("evidence lda tiny --topics 1,3,2 --json").stdout)
    best = max(found["topics"], key=lambda row: row["log_evidence"])
    assert found["best_topics"] == found["model"]["priors"]["topics"] == best["topics"] != 1
    assert found["log_evidence"] == best["log_evidence"]
    assert run("evidence lda tiny --topics 1,2,3").stdout == run("evidence lda tiny --topics 3,1,2").stdout


def test_evidence_and_describe_have_their_keys_and_write_nothing_unasked(run):
    exact = strict(run("evidence fair-or-bent THTHTTTTTT --json").stdout)
    assert (exact["log_evidence"], exact["exact"]) == (pytest.approx(-6.737767467718), True)
    estimate = strict(run("evidence lda tiny --estimate --json").stdout)
    assert not estimate["exact"]
    assert abs(estimate["log_evidence"] + 18.326891) < 6 * estimate["standard_error"]
    sizes = strict(run("describe tiny --json").stdout)
    assert [sizes[key] for key in ("documents", "vocabulary", "nonzeros", "tokens")] == [3, 4, 8, 12]
    assert (
        run("evidence lda tiny --bounds").exit_code == run("evidence lda tiny --topics 1,2,3").exit_code == 0
    )
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "model", ["lda --topics 2", "mixture --topics 2", "dirichlet-multinomial", "lda --topics 2,3"]
)
def test_fit_scores_test_documents_even_with_one_draw(run, model):
    write_corpus()
    done = run(f"fit {model} corpus.csv --test corpus.csv --chains 1 --draws 1 --json -o out")
    assert done.exit_code == 0, done.stderr
    assert "," in model or strict(done.stdout)["perplexity"].keys() & {"predictive", "completion"}
    assert {"index.html", "results.json", "draws.nc"} <= {path.name for path in Path("out").iterdir()}


def test_new_documents_get_proportions_from_a_saved_fit(run):
    Path("texts.txt").write_text("cat dog cat dog\n" * 5 + "sea ship sea ship\n" * 5)
    Path("new.txt").write_text("ship sea unicorn\ndog cat\n")
    assert run("fit lda texts.txt --topics 2 --draws 50 --no-report -o out").exit_code == 0
    assert not Path("out/index.html").exists()
    done = run("transform out new.txt")
    assert done.exit_code == 0, done.stderr
    assert len(done.stdout.splitlines()) >= 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare nonsense HHTH", "no model"),
        ("compare beta-bernoulli missing.csv", "no file"),
        ("compare beta-bernoulli HHTH --alpha -1", "alpha"),
        ("compare beta-bernoulli HHTH --topics 2", "no topics"),
        ("compare beta-bernoulli die", "two columns"),
        ("compare beta-bernoulli HHTH --engines stan", "engines"),
        ("compare beta-bernoulli HHTH --tolerance 0", "tolerance"),
        ("compare beta-bernoulli HHTH --draws 0", "draws"),
        ("compare fair-or-bent HHTH --prior-fair beta(1)", "prior"),
        ("compare plsa two-themes --tolerance 0.1 --thin 2", "leave out --tolerance, --thin"),
        ("compare lda tiny --sampler nonsense", "one of fast, textbook"),
        ("fit mixture mixture-2 --sampler em --draws 5", "leave out --draws"),
        ("audit lda bentcoin --alpha 0.3 --min-count 2", "leave out --alpha, --min-count"),
        ("fit lda HHTH", "--topics"),
        ("fit lda bad.csv --topics 2", "0.5"),
        ("fit lda tiny -o bad.csv", "folder"),
        ("evidence plsa two-themes", "no posterior"),
        ("audit plsa bentcoin", "no posterior"),
        ("check lda tiny missing.nc", "missing.nc"),
        ("compare bad.py:Model HHTH", "SyntaxError"),
        ("render .", "results.json"),
    ],
)
def test_bad_input_exits_2_names_the_cause_and_leaves_nothing(run, line, cause):
    Path("bad.csv").write_text("0.5,1.5\n")
    Path("bad.py").write_text("def (")
    done = run(line)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert {path.name for path in Path().iterdir()} == {"bad.csv", "bad.py"}


def test_the_output_folder_may_be_named_after_the_case(run):
    assert run("export lda tiny -o tiny --draws 2").exit_code == run("describe tiny -o tiny").exit_code == 0


def test_a_fault_of_ours_exits_4(run, monkeypatch):
    monkeypatch.setattr("bentcoin.comparisons.evidence", lambda *_, **__: 1 / 0)
    assert run("evidence beta-bernoulli HHTH").exit_code == 4


def test_an_interrupt_inside_compiled_code_is_no_internal_error(run, monkeypatch):
    def interrupted(*_, **__):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr("bentcoin.comparisons.evidence", interrupted)
    assert run("evidence beta-bernoulli HHTH").exit_code == 130


def test_a_file_that_we_did_not_write_is_kept(run):
    Path("index.html").write_text("mine")
    assert run("describe HHTH -o .").exit_code == 2
    assert Path("index.html").read_text() == "mine"


def test_what_an_audited_sampler_prints_stays_out_of_the_json(start):
    Path("models.py").write_text(
        "def sample(model, data, *, draws, rng):\n    print('noise')\n    return {'p': rng.random(draws)}\n"
    )
    process = start("audit beta-bernoulli models.py:sample --json --jobs 1")
    results = strict(process.communicate()[0])
    assert (process.returncode, results["verdict"]) == (1, "fail")
    again = start(results["reproduce"].removeprefix("bentcoin ") + " --json")
    assert strict(again.communicate()[0])["reason"] == results["reason"]


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_fit_resumes_to_the_same_draws(run, start, interruption):
    write_corpus(shape=(300, 200))
    line = "fit lda corpus.csv --topics 8 --chains 1 --warmup 2500 --draws 5 --thin 1 --no-report -o"
    process = start(f"{line} broken", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while not Path("broken/.bentcoin/checkpoint.npz").exists():
        assert process.poll() is None, "the run ended before its first checkpoint"
        time.sleep(0.02)
    process.send_signal(interruption)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (130 if interruption == signal.SIGINT else -9)
    assert not Path("broken/results.json").exists()
    assert run(f"{line} broken").exit_code == run(f"{line} whole").exit_code == 0
    assert load_draws("broken/draws.nc").equals(load_draws("whole/draws.nc"))


@pytest.mark.parametrize(
    "line",
    [
        "fit lda huge.csv --topics 2",
        "fit lda tiny --topics 99999",
        "compare lda tiny --chains 999999",
        "describe docword.txt",
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(start, line):
    Path("huge.csv").write_text("900000000000,1\n")
    Path("docword.txt").write_text("9000000000\n9000000000\n22000000000\n1 1 1\n")
    capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30,) * 2)}
    process = start(line, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, **capped)
    message = process.communicate()[1]
    assert (process.returncode, "limit" in message or "promises" in message) == (2, True), message
