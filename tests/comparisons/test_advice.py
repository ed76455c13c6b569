"""Following the printed advice leads to a verdict within two steps, or to word that none is in reach."""

import re
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytest
from correct import RandomWalk
from planted import Textbook
from typer.testing import CliRunner

from bentcoin.cli.commands import app
from bentcoin.comparisons import audit, builtin_cases, check, compare, run_zoo, zoo
from bentcoin.comparisons.audits import posterior
from bentcoin.formats import StoredDraws
from bentcoin.models import BetaBernoulli
from bentcoin.samplers import sample

CASES = builtin_cases()


def follow(command, run, **options):
    """Run, and then take the options that each inconclusive result ends with."""
    result = run(**options)
    assert result.verdict == "inconclusive"
    offered = CliRunner().invoke(app, [command, "--help"], env={"COLUMNS": "200"}).output
    for _ in range(2):
        if result.verdict != "inconclusive" or "No verdict is in reach" in result.reason:
            break
        advised = dict(re.findall(r"--(\w+) (\S+)", re.search(r"`([^`]*)`\.$", result.reason)[1]))
        assert advised
        assert all(f"--{name}" in offered for name in advised)
        for name, text in advised.items():
            value = {"draws": int, "thin": int, "tolerance": float, "seconds": float}.get(name, str)(text)
            assert name not in ("draws", "thin") or value >= options.get(name, 1)
            options[name] = value
        result = run(**options)
    assert result.verdict == "pass" or "No verdict is in reach" in result.reason
    return result


@pytest.mark.parametrize(
    ("case", "options"),
    [
        ("two-modes", {"draws": 500}),
        ("two-modes", {"draws": 500, "thin": 1}),
        ("tiny-sparse", {"draws": 100, "thin": 1, "chains": 2}),
        ("four-tosses", {"draws": 3}),
        ("two-modes", {"sampler": "textbook", "seconds": 0.05}),
        ("mixture-2", {"draws": 300, "thin": 1, "sampler": Textbook(laziness=0.9)}),
        ("four-tosses", {"draws": 50, "engines": "pymc", "tolerance": 0.2}),
    ],
)
def test_compare(case, options):
    def run(**options):
        return compare(CASES[case].model, CASES[case].data, **options)

    assert follow("compare", run, **{"engines": "numba"} | options).verdict == "pass"


@dataclass(frozen=True)
class Walled(BetaBernoulli):
    def to_pymc(self, data):
        with super().to_pymc(data) as declared:
            pm.Potential("wall", pm.math.switch(declared["p"] > 0.8, -1e9, 0))
        return declared


def test_divergences_name_no_option_that_is_missing():
    result = compare(Walled(), "HHTH", engines=["pymc"], warmup=0, draws=400, chains=1)
    assert result.engines["pymc"].divergences
    assert result.reason.endswith("Judge our sampler alone with `--engines numba`.")
    assert "target_accept" not in result.summary()


def test_the_report_asks_for_what_its_slowest_case_needs(here, monkeypatch):
    monkeypatch.setattr(zoo, "SHOWN", ("four-tosses", "mixture-2", "tiny-sparse"))
    for options in ({"draws": 200}, {"draws": 200, "thin": 1}):
        assert (
            follow("report", lambda **o: run_zoo(engines="numba", **here, **o), **options).verdict == "pass"
        )


def test_given_draws_keep_the_automatic_thinning():
    case, how = CASES["tiny-sparse"], {"engines": ["numba"], "sampler": "textbook"}
    thins = [compare(case.model, case.data, draws=d, **how).engines["numba"].thin for d in (None, 50)]
    assert thins[0] == thins[1] > 1


@pytest.mark.parametrize(("step", "draws"), [(0.5, 20), (0.5, 1000), (0.1, 300)])
def test_check(step, draws):
    for _ in range(3):
        result = check(
            BetaBernoulli(), "HHHT", sample(BetaBernoulli(), "HHHT", sampler=RandomWalk(step), draws=draws)
        )
        if result.verdict != "inconclusive":
            break
        asked = int(re.search(r"about ([\d,]+) draws per chain", result.reason)[1].replace(",", ""))
        assert asked > draws
        draws = asked
    assert result.verdict == "pass"


def test_draws_that_could_never_get_a_verdict_are_told_so():
    result = check(CASES["ten-tosses"].model, [[400, 0]], StoredDraws({"fair": np.zeros((4, 500, 1))}))
    assert "No verdict is in reach" in result.reason


def test_an_audit_too_slow_for_its_tolerance(here, monkeypatch):
    monkeypatch.setattr(posterior, "MOST_DRAWS", 400_000)

    def run(**options):
        return audit(
            BetaBernoulli, RandomWalk(0.15), case="two-rows", skip=["calibration"], **here, **options
        )

    assert follow("audit", run).verdict == "pass"
