"""Posterior moments of a word's probability given the counts, in forms that subtract nothing large."""

from typing import NamedTuple

from bentcoin.models.jit import Array, kernel

NEGLIGIBLE = 1e-60  # a posterior probability; all that are dropped add up to less than 1e-48


class WordPrior(NamedTuple):
    """The Beta prior of one word's probability in a topic."""

    own: float
    others: float

    @classmethod
    def of(cls, beta: Array, word: int) -> "WordPrior":
        """The other words are added up, since subtracting from the total could cancel."""
        return cls(float(beta[word]), float(beta[:word].sum() + beta[word + 1 :].sum()))


@kernel(inline="always")
def word_moments(prior: WordPrior, hits: int, tokens: int) -> tuple[float, float]:
    """Mean and variance of phi[k, w], when `hits` of topic k's `tokens` are w."""
    own, others = prior.own + hits, prior.others + (tokens - hits)
    total = own + others
    return own / total, own * others / (total * total * (total + 1))


@kernel(inline="always")
def topic_terms(weight: float, offset: float, variance: float) -> tuple[float, float]:
    """One topic's u and h in E[(Σ theta_k phi_k - c)² | z] = ((Σ u)² + Σ h) / (A (A + 1)).

    theta is Dirichlet with this `weight` out of A, and phi_k has mean c + `offset` and this `variance`.
    With c at the mean this is the variance, as a sum of terms that are never negative.
    """
    return weight * offset, weight * (offset * offset + (weight + 1) * variance)


@kernel(inline="always")
def pool(
    so_far: tuple[float, float, float], mass: float, mean: float, variance: float
) -> tuple[float, float, float]:
    """Add a component to a mixture's (mass, mean, variance), by the law of total variance."""
    total = so_far[0] + mass
    old, new, gap = so_far[0] / total, mass / total, mean - so_far[1]
    return total, old * so_far[1] + new * mean, old * so_far[2] + new * (variance + old * gap * gap)
