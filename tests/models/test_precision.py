"""Exact values against 70-digit arithmetic, at every size of prior and of count."""

import math
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pytest

from bentcoin.models import LDA, Beta, BetaBernoulli, Counts, DirichletMultinomial, FairOrBent, Mixture
from bentcoin.models.core.distributions import log_orderings

PRIORS = [1e-10, 1e-4, 0.7, 19.5, 1e3, 3e6, 1e10]
TOSSES = [(0, 0), (1, 0), (3, 2), (0, 150), (10**6, 7), (10**12, 0), (1, 10**12), (10**10 + 10**5, 10**10)]
STIRLING = [(1, 12), (-1, 360), (1, 1260), (-1, 1680), (1, 1188), (-691, 360360)]


@pytest.fixture(autouse=True)
def digits():
    with localcontext(prec=70):
        yield


def close(value, slack=1e-13):
    return pytest.approx(float(value), rel=1e-14, abs=slack)


@cache
def log_gamma(x):
    """Up to a constant, and to 10^-28."""
    shift = math.prod((x + i for i in range(100)), start=Decimal(1))
    x += 100
    series = sum(a / (b * x ** (2 * i + 1)) for i, (a, b) in enumerate(STIRLING))
    return (x - Decimal("0.5")) * x.ln() - x + series - shift.ln()


def log_urn(priors, counts):
    priors = [*map(Decimal, priors)]
    cells = sum(log_gamma(a + n) - log_gamma(a) for a, n in zip(priors, counts, strict=True))
    return cells - log_gamma(sum(priors) + sum(counts)) + log_gamma(sum(priors))


def log_sum(logs):
    return max(logs) + sum((each - max(logs)).exp() for each in logs).ln()


def urn(priors, counts):
    """The same probability as a fraction, for small counts."""
    priors = [*map(Fraction, priors)]
    above = math.prod(a + i for a, n in zip(priors, counts, strict=True) for i in range(n))
    return Fraction(above, math.prod(sum(priors) + i for i in range(sum(counts))))


def test_the_two_references_agree():
    assert math.log(urn((1e10, 0.7), (3, 2))) == close(log_urn((1e10, 0.7), (3, 2)))


@pytest.mark.parametrize("alpha", PRIORS)
def test_the_coin_and_its_bayes_factor(alpha):
    for beta, tosses in product(PRIORS, TOSSES):
        bent = log_urn((alpha, beta), tosses)
        fair, model = -sum(tosses) * Decimal(2).ln(), FairOrBent(0.75, alpha, beta)
        assert BetaBernoulli(alpha, beta).log_evidence([tosses]) == close(bent)
        assert model.log_bayes_factor([tosses])[0] == close(fair - bent, 1e-10)
        both = log_sum([fair + Decimal("0.75").ln(), bent + Decimal("0.25").ln()])
        assert model.log_evidence([tosses]) == close(both)


@pytest.mark.parametrize("scale", PRIORS)
@pytest.mark.parametrize("counts", [(3, 0, 1, 2), (0, 10**12, 1, 0), (10**9, 10**9, 5, 10**10), (0, 0, 0, 0)])
def test_the_die_and_a_single_topic(scale, counts):
    for prior in ((scale,) * 4, (1e-10, scale, 1e10, 2.0), (scale, 1e10, 0.1, 1e-10)):
        expected = close(log_urn(prior, counts))
        assert DirichletMultinomial(prior).log_evidence([counts]) == expected
        assert Mixture(1, scale, prior).log_evidence([counts]) == expected


@pytest.mark.parametrize("share", list(product([1e-10, 2.0, 1e10], repeat=2)))
@pytest.mark.parametrize("prior", [1e-10, 1.0, 1e10])
@pytest.mark.parametrize("coins", [[(3, 2), (0, 6), (1, 1)], [(10**10 + 3 * 10**5, 10**10), (4, 1), (0, 0)]])
def test_a_bag_of_coins(share, prior, coins):
    model, states = FairOrBent(Beta(*share), prior, prior), list(product((0, 1), repeat=3))
    sides = [(log_urn((prior, prior), coin), -sum(coin) * Decimal(2).ln()) for coin in coins]
    joint = [
        log_urn(share, (sum(fair), 3 - sum(fair))) + sum(side[f] for side, f in zip(sides, fair, strict=True))
        for fair in states
    ]
    posterior = np.array([float((each - log_sum(joint)).exp()) for each in joint])
    assert model.log_evidence(coins) == close(log_sum(joint))
    assert model.probability_fair(coins) == pytest.approx(posterior @ states, rel=1e-9)
    assert model.log_joint(coins, {"fair": np.array(states)}).tolist() == [*map(close, joint)]


@pytest.mark.parametrize("kind", [LDA, Mixture])
@pytest.mark.parametrize(("alpha", "beta"), list(product([1e-10, 0.7, 1e3, 1e10], repeat=2)))
def test_the_topic_models_sums(kind, alpha, beta):
    model, data = kind(2, alpha, beta), Counts([[2, 1, 0], [0, 1, 2]])
    z = np.array(list(product((0, 1), repeat=model.variables(data)["z"].shape[0])))
    weights, topics = model.tables(data, z)
    total = sum(
        math.prod(urn([alpha] * 2, row) for row in np.atleast_2d(theta).tolist())
        * math.prod(urn([beta] * 3, row) for row in phi.tolist())
        for theta, phi in zip(weights, topics, strict=True)
    )
    assert model.log_evidence(data) == close(math.log(total), 1e-12)


@pytest.mark.parametrize(("alpha", "beta"), list(product([1e-10, 0.7, 1e10], repeat=2)))
def test_the_sums_over_long_documents(alpha, beta):
    first, second = 40, 25  # each document repeats a word of its own
    logs = [
        (math.comb(first, i) * math.comb(second, j) * Decimal(1)).ln()
        + log_urn((alpha, alpha), (i, first - i))
        + log_urn((alpha, alpha), (j, second - j))
        + log_urn((beta, beta), (i, j))
        + log_urn((beta, beta), (first - i, second - j))
        for i, j in product(range(first + 1), range(second + 1))
    ]
    assert LDA(2, alpha, beta).log_evidence([[first, 0], [0, second]]) == close(log_sum(logs), 1e-11)

    table = [(499_999, 0), (500_000, 1)]
    together = log_urn((alpha, alpha), (2, 0)) + log_urn((beta, beta), (999_999, 1))
    apart = log_urn((alpha, alpha), (1, 1)) + sum(log_urn((beta, beta), row) for row in table)
    expected = log_sum([together, apart]) + Decimal(2).ln()
    assert Mixture(2, alpha, beta).log_evidence(table) == close(expected, 1e-7)


@pytest.mark.parametrize("row", [(0, 0, 0), (2, 1, 1), (10**12, 1, 0), (3, 10**15, 2), (10**9, 10**9, 1)])
def test_the_number_of_orderings(row):
    one = log_gamma(Decimal(1))
    expected = log_gamma(Decimal(sum(row) + 1)) - one - sum(log_gamma(Decimal(n + 1)) - one for n in row)
    assert DirichletMultinomial().log_orderings([row]) == close(expected)
    assert log_orderings(Counts([row, (0, 0, 0), (0, 4, 0), row])) == close(2 * expected)
