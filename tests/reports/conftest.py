"""Real results on tiny inputs, one for each kind of page, and a browser to open them in."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from bentcoin.analysis import choose_topics, describe, fit
from bentcoin.analysis.lectures import lectures
from bentcoin.comparisons import audit, bound_evidence, check, compare, evidence, export
from bentcoin.comparisons.judged import Zoo
from bentcoin.comparisons.verdicts import Condition, Curve
from bentcoin.models import LDA, PLSA, Beta, BetaBernoulli, Counts, DirichletMultinomial, FairOrBent, Mixture
from bentcoin.reports import write_report
from bentcoin.samplers import sample

WORDS = (
    "</script>",
    "$x^$",
    "=1+1",
    "θάλασσα",
    "हिन्दी",
    "<img src=x>",
    r"\(a\){{7*7}}",
    "__proto__",
    "w" * 150,
)
TINY, TINY_MODEL = [[2, 1, 0, 1], [0, 1, 3, 0], [1, 0, 1, 2]], LDA(2, 1.0, 0.5)
SHORT = {"warmup": 30, "draws": 20}


def corpus():
    """Two clear topics: the first four words, and the rest."""
    rates = np.tile([[9, 6, 4, 3, 0, 0, 0, 0, 0], [0, 0, 0, 0, 6, 4, 2, 1, 1]], (5, 1))
    return Counts(np.random.default_rng(0).poisson(rates), WORDS, [f"<b>{row}</b>" for row in range(10)])


def biased(model, data, *, draws, rng):
    """A coin with one head too many."""
    return replace(model, alpha=model.alpha + 1).exact_draws(data, draws, rng)


def correct(model, data, *, draws, rng):
    return model.exact_draws(data, draws, rng)


def zoo():
    """Our sampler stands in for the second engine, and EM's verdict is typed in, to spare compiling PyMC."""
    coin, failed = result("compare"), result("fail")
    both = replace(
        coin, case="both", engines={"numba": coin.engines["numba"], "pymc": failed.engines["numba"]}
    )
    curve = Curve("EM", "Iteration", "Log likelihood", "It rises.", [1, 2], [-3, -2], [-3, -2], [-2, -2])
    optimum = replace(coin, case="optimum", conditions=[Condition("fall", 0.0, 1e-9, "pass")], curve=curve)
    cases = [both, replace(both, judge="agreement"), result("inconclusive"), optimum]
    whole = Zoo(
        run=replace(coin.run, model=None, data=None),
        verdict="fail",
        reason=failed.reason,
        bound=1.0,
        comparisons=cases,
    )
    return whole.to_json() | {"lectures": lectures({}), "command": "bentcoin report -o '<out>'"}


RESULTS = {
    "report": zoo,
    "compare": lambda: compare(BetaBernoulli(), "HHTH", engines=("numba",)),
    "fail": lambda: compare(BetaBernoulli(), "HHTH", engines=("numba",), sampler=biased),
    "inconclusive": lambda: compare(DirichletMultinomial(), corpus(), engines=("numba",), draws=50),
    "check": lambda: check(BetaBernoulli(), "HHTH", sample(BetaBernoulli(), "HHTH", draws=3)),
    "audit": lambda: audit(BetaBernoulli(), correct, tolerance=0.1, jobs=1),
    "failed-audit": lambda: audit(BetaBernoulli(), biased, tolerance=0.1, jobs=1),
    "evidence": lambda: evidence(TINY_MODEL, TINY, estimate=True, topics=(1, 2)),
    "exact-evidence": lambda: evidence(FairOrBent(), "THTHTTTTTT"),
    "export": lambda: export(TINY_MODEL, TINY, chains=1, draws=2),
    "data-only-export": lambda: export(LDA(9), corpus()),
    "bounds": lambda: bound_evidence(TINY_MODEL, TINY),
    "fit": lambda: fit(LDA(2), corpus(), test=corpus(), **SHORT),
    "many-topics": lambda: fit(LDA(1000), corpus(), chains=2, warmup=2, draws=4),
    "one-word": lambda: fit(Mixture(1), [[3]], chains=1, warmup=0, draws=1),
    "em": lambda: fit(PLSA(2), corpus()),
    "exact-fit": lambda: fit(DirichletMultinomial(), corpus()),
    "coins": lambda: fit(FairOrBent(Beta(8, 2)), "HHTH,TTTTTTTH", **SHORT),
    "topics": lambda: choose_topics(LDA(2), corpus(), (1, 2), **SHORT),
    "describe": lambda: describe(corpus()),
    "no-tokens": lambda: describe([[0, 0]]),
}


@cache
def result(name):
    return RESULTS[name]()


@pytest.fixture(params=RESULTS)
def name(request):
    """Each kind of result in turn."""
    return request.param


@pytest.fixture
def results():
    return result


@pytest.fixture
def words():
    return WORDS


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(
            executable_path=chromium, args=[f"--disable-{flag}" for flag in quiet]
        )
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Open a result's page from a file. A console message, a script error or a request fails the test."""
    faults, pages = [], []

    def open_page(name, **options):
        path = tmp_path / "index.html"
        write_report(result(name), path)
        pages.append(page := browser.new_page(**options))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
