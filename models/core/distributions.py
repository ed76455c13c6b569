"""The Dirichlet and its relatives, as the references use them. The samplers have their own."""

from typing import Any

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from bentcoin.models.core.counts import Counts
from bentcoin.models.protocol import Moments


def draw_dirichlet(concentration: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One Dirichlet draw along the last axis, by normalising Gamma variates."""
    if concentration.min() >= 0.05:
        gammas = rng.standard_gamma(concentration)
    else:  # such variates underflow, so take Gamma(a) = Gamma(a + 1) U^(1/a) in logs
        logs = np.log(rng.standard_gamma(concentration + 1))
        logs -= rng.standard_exponential(concentration.shape) / concentration
        gammas = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return gammas / np.einsum("...k->...", gammas)[..., None]


def draw_categorical(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One index along the last axis."""
    cumulative = probabilities.cumsum(axis=-1)
    return (cumulative <= rng.random((*cumulative.shape[:-1], 1)) * cumulative[..., -1:]).sum(axis=-1)


def log_dirichlet(value: np.ndarray, concentration: np.ndarray) -> np.ndarray:
    """The Dirichlet's log density along the last axis."""
    return xlogy(concentration - 1, value).sum(axis=-1) - log_beta(concentration)


def log_beta(concentration: np.ndarray) -> np.ndarray:
    """The multivariate Beta function, as a product of ordinary ones. For a ratio of two, see `log_urn`."""
    return betaln(concentration.cumsum(axis=-1)[..., :-1], concentration[..., 1:]).sum(axis=-1)


def log_beta_ratio(alpha: Any, beta: Any, heads: Any, tails: Any, per_toss: float = 1.0) -> np.ndarray:
    """log B(alpha + heads, beta + tails) / B(alpha, beta), over a probability of `per_toss` for each toss.

    The large terms of Stirling's formula are cancelled on paper, so huge priors and counts keep their digits.
    """
    alpha, beta, heads, tails = (np.asarray(value, np.float64) for value in (alpha, beta, heads, tails))
    before, tosses = alpha + beta, heads + tails
    after, result = before + tosses, -0.5 * np.log1p(tosses / before)
    for prior, seen, rival, unseen in ((alpha, heads, beta, tails), (beta, tails, alpha, heads)):
        mean = (prior + seen) / after
        excess = ((1 - per_toss) * prior - per_toss * rival) + ((1 - per_toss) * seen - per_toss * unseen)
        result += seen * _log_near_one(mean / per_toss, excess / (after * per_toss))
        growth = (seen * rival - unseen * prior) / (prior * after)
        result += (prior - 0.5) * _log_near_one(mean / (prior / before), growth)
        result += _stirling_error(prior + seen) - _stirling_error(prior)
    return result - (_stirling_error(after) - _stirling_error(before))


def _log_near_one(ratio: np.ndarray, less_one: np.ndarray) -> np.ndarray:
    """The log of a ratio, from whichever of its two forms has more digits."""
    return np.where(ratio < 0.5, np.log(ratio), np.log1p(np.maximum(less_one, -0.75)))


def _stirling_error(x: np.ndarray) -> np.ndarray:
    """log Γ(x) less Stirling's formula."""
    small, square = np.minimum(x, 20), np.maximum(x, 20) ** -2
    direct = gammaln(small) - (small - 0.5) * np.log(small) + small - 0.5 * np.log(2 * np.pi)
    series = (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))) / x
    return np.where(x < 20, direct, series)


def log_urn(counts: np.ndarray, concentration: np.ndarray) -> float:
    """`log_polya` of one row to full precision: each outcome that occurs, against all those before it."""
    seen = counts > 0
    if not seen.all():
        counts = np.append(0, counts[seen])
        concentration = np.append(concentration[~seen].sum(), concentration[seen])
    priors_before, counts_before = concentration.cumsum()[:-1], counts.cumsum()[:-1]
    return float(log_beta_ratio(concentration[1:], priors_before, counts[1:], counts_before).sum())


def log_polya(counts: np.ndarray, concentration: np.ndarray) -> np.ndarray:
    """The log probability of an ordered sequence with these counts, its Dirichlet integrated out."""
    total = concentration.sum(axis=-1)
    cells = _tabled_log_rising(concentration, counts).sum(axis=-1)
    return cells - _tabled_log_rising(total, counts.sum(axis=-1))


def log_rising(base: np.ndarray | float, steps: np.ndarray | float) -> np.ndarray:
    """log Γ(base + steps) / Γ(base). For a large base, Stirling's series is subtracted term by term."""
    end = base + steps
    direct = gammaln(end) - gammaln(base)
    if np.max(base, initial=0) < 100:
        return direct
    series = (base - 0.5) * np.log1p(steps / base) + steps * (np.log(end) - 1)
    series += (1 / end - 1 / base) / 12 - (1 / end**3 - 1 / base**3) / 360
    return np.where(base < 100, direct, series)


def _tabled_log_rising(base: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """`log_rising`, from a table where the same few values recur."""
    most = int(steps.max(initial=0))
    if base.size * (most + 1) * 4 > steps.size:
        return log_rising(base, steps)
    table = log_rising(base[..., None], np.arange(most + 1))
    return table.ravel()[steps + (most + 1) * np.arange(base.size).reshape(base.shape)]


def log_coefficient(table: np.ndarray) -> float:
    """The log of the number of orders in which each row's counts could have been seen."""
    rows = np.atleast_2d(table)
    return _log_orders(rows.sum(axis=-1), rows.ravel(), np.full(len(rows), rows.shape[1]))


def log_orderings(data: Counts) -> float:
    """What turns the log evidence of the ordered observations into that of each document's counts."""
    return _log_orders(data.lengths, data.counts.data, np.diff(data.counts.indptr))


def _log_orders(totals: np.ndarray, cells: np.ndarray, widths: np.ndarray) -> float:
    """For rows of so many cells each. A cell that holds most of its row is cancelled against the total."""
    most = cells > (totals // 2).repeat(widths)
    largest = np.zeros(len(totals))
    largest[widths.cumsum().searchsorted(np.flatnonzero(most), "right")] = cells[most]
    return float(log_rising(largest + 1, totals - largest).sum() - gammaln(cells[~most] + 1.0).sum())


def beta_moments(alpha: float, beta: float) -> Moments:
    """Mean and variance of Beta(alpha, beta)."""
    total = alpha + beta
    return alpha / total, alpha * beta / (total**2 * (total + 1))


def beta_binomial_moments(trials: int, alpha: float, beta: float) -> Moments:
    """Mean and variance of the successes in `trials` tosses of a coin with a Beta(alpha, beta) bias."""
    mean, variance = beta_moments(alpha, beta)
    return trials * mean, trials * (alpha + beta + trials) * variance


def event_moments(probability: float) -> Moments:
    """Mean and variance of an event's indicator."""
    probability = min(max(float(probability), 0.0), 1.0)
    return probability, probability * (1 - probability)
