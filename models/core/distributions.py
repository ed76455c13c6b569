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
    """The multivariate Beta function, as a product of ordinary ones, which stay accurate for huge counts."""
    return betaln(concentration.cumsum(axis=-1)[..., :-1], concentration[..., 1:]).sum(axis=-1)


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
    return float(gammaln(table.sum(axis=-1) + 1).sum() - gammaln(table + 1).sum())


def log_orderings(data: Counts) -> float:
    """What turns the log evidence of the ordered observations into that of each document's counts."""
    return float(gammaln(data.lengths + 1).sum() - gammaln(data.counts.data + 1).sum())


def beta_moments(alpha: float, beta: float) -> Moments:
    """Mean and variance of Beta(alpha, beta)."""
    total = alpha + beta
    return alpha / total, alpha * beta / (total**2 * (total + 1))


def beta_binomial_moments(trials: int, alpha: float, beta: float) -> Moments:
    """Mean and variance of the successes in `trials` tosses of a coin with a Beta(alpha, beta) bias."""
    mean, variance = beta_moments(alpha, beta)
    return trials * mean, trials * (alpha + beta + trials) * variance


def pymc_counts(table: np.ndarray, log_coefficient: float) -> np.ndarray:
    """Ready counts for `observed=`, and cancel the coefficient that a Binomial or Multinomial adds."""
    import pymc as pm

    pm.Potential("ordered", pm.math.constant(np.float64(-log_coefficient)))
    return np.asarray(table, np.float64)  # PyMC would wrap integers to 32 bits


def pymc_dirichlet(name: str, concentration: Any, dims: tuple[str, ...]) -> Any:
    """Declare a Dirichlet as normalised Gammas, on which NUTS diverges far less than on `pm.Dirichlet`."""
    import pymc as pm

    gammas = pm.Gamma(f"{name}_gamma", alpha=concentration, beta=1.0, dims=dims)
    return pm.Deterministic(name, gammas / gammas.sum(axis=-1, keepdims=True), dims=dims)


def event_moments(probability: float) -> Moments:
    """Mean and variance of an event's indicator."""
    probability = min(max(float(probability), 0.0), 1.0)
    return probability, probability * (1 - probability)
