"""Wrong samplers that an audit must fail, and what it then says."""

import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
from planted import Textbook
from typer.testing import CliRunner

from bentcoin.cli.commands import app
from bentcoin.comparisons import assert_correct, audit
from bentcoin.models import LDA, BetaBernoulli, Counts, Mixture
from bentcoin.reports import render


@pytest.mark.parametrize("model", [LDA, Mixture])
def test_the_first_beta_for_every_word_fails(model, here):
    def sample(model, data, **run):
        return Textbook()(replace(model, beta=float(model.concentrations(data)[1][0])), data, **run)

    result = audit(model, sample, **here)
    assert (result.verdict, result.trials[-1].case) == ("fail", "beta-per-word")
    assert "beta cut to its first component" in result.diagnosis


@pytest.mark.parametrize(
    ("model", "change", "case"),
    [
        (BetaBernoulli, lambda m, data: (m, Counts([np.maximum(data.word_totals, 1)])), "only-heads"),
        (LDA, lambda m, data: (replace(m, beta=np.maximum(m.beta, 0.1).tolist()), data), "sparse-priors"),
    ],
)
def test_a_slip_at_the_edges_fails(model, change, case, here):
    result = audit(model, lambda *given, **run: Textbook()(*change(*given), **run), **here)
    assert (result.verdict, result.trials[-1].case) == ("fail", case)


def test_nan_fails(here):
    result = audit(BetaBernoulli, lambda model, data, *, draws, rng: {"p": np.full(draws, np.nan)}, **here)
    assert (result.verdict, "NaN" in result.reason) == ("fail", True)


def never_separates(model, data, *, draws, rng):
    z = model.exact_draws(data, 20 * draws + 100, rng)["z"]
    return {"z": z[z[:, 0] == z[:, 1]][:draws]}


def repeats_one_wrong_draw(model, data, *, draws, rng):
    z = replace(model, alpha=np.multiply(model.alpha, 2).tolist()).exact_draws(data, 1, rng)["z"]
    return {"z": z.repeat(draws, axis=0)}


@pytest.mark.parametrize("sampler", [never_separates, repeats_one_wrong_draw, Textbook("never moves")])
def test_calls_that_agree_on_something_wrong_fail(sampler, here):
    result = audit(LDA, sampler, **here)
    assert (result.verdict, "wrong, or has too little warm-up" in result.reason) == ("fail", True)


def test_right_draws_that_never_move_get_advice_and_no_absurd_bound(here):
    def sample(model, data, *, draws, rng):
        return {"p": model.exact_draws(data, 1, rng)["p"].repeat(draws)}

    result = audit(BetaBernoulli, sample, case="two-rows", **here)
    assert (result.verdict, np.isnan(result.bound)) == ("inconclusive", True)
    assert result.reason.endswith("run `bentcoin audit` again.")
    assert "puts no bound" in render(result.to_json())


def test_rounded_output_is_not_failed(here):
    def sample(model, data, **run):
        return {"p": Textbook()(model, data, **run)["p"].round(4)}

    result = audit(BetaBernoulli, sample, tolerance=0.05, **here)
    assert (result.verdict, "more digits" in result.reason) == ("inconclusive", True)


def test_every_test_that_ran_is_listed_and_counted_once(here):
    def sample(model, data, **run):
        return Textbook()(model, data, **run) | {"extra": 0}

    result = assert_correct(BetaBernoulli, sample, tolerance=0.1, **here)
    assert [trial.test for trial in result.trials].count("posterior, first look") == len(result.cases)
    assert set(re.findall(r"(\d+) tests", render(result.to_json()))) == {str(len(result.trials))}
    assert any(line.startswith("extra") for line in result.unchecked)


def test_a_function_of_a_test_is_repeated_by_a_call(here):
    def mine(model, data, *, draws, rng):
        return {"p": rng.random(draws)}

    with pytest.raises(AssertionError, match="Reproduce: audit") as failure:
        assert_correct(BetaBernoulli, mine, **here)
    assert eval(str(failure.value).partition("Reproduce: ")[2]).verdict == "fail"


def test_a_file_is_repeated_by_a_command(tmp_path, here):
    path = tmp_path / "my coin.py"
    path.write_text("def sample(model, data, *, draws, rng):\n    return {'p': rng.random(draws)}\n")
    command = shlex.split(audit(BetaBernoulli, f"{path}:sample", **here).reproduce)
    assert CliRunner().invoke(app, [*command[1:], "-o", str(tmp_path / "out"), "--jobs", "1"]).exit_code == 1
