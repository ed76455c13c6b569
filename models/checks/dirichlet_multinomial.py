"""The die: what is compared, and the audit's cases."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bentcoin.models.checks.watched_indices import frequent_and_rare
from bentcoin.models.core.counts import Counts
from bentcoin.models.core.distributions import beta_binomial_moments, beta_moments
from bentcoin.models.protocol import Case, Draws, Quantity

if TYPE_CHECKING:
    from bentcoin.models.dirichlet_multinomial import DirichletMultinomial


def quantities(model: "DirichletMultinomial", data: Counts) -> list[Quantity]:
    """Frequent and rare words' probabilities and future counts, and the likelihood."""
    posterior, n = model.posterior(data), model.horizon

    def of_word(variable: str, w: int, moments: Any, definition: str = "") -> Quantity:
        exact = partial(moments, posterior[w], np.delete(posterior, w).sum())
        name = f"{variable}[{data.vocabulary[w]}]"
        return Quantity(name, (variable,), lambda d: d[variable][:, w], exact, definition=definition)

    def future_fit(draws: Draws) -> np.ndarray:
        return np.einsum("nw,nw->n", draws["future"] / n - draws["p"], draws["p"])

    future = partial(beta_binomial_moments, n)
    return [
        *(of_word("p", w, beta_moments) for w in frequent_and_rare(posterior, 24)),
        Quantity("log likelihood", ("p",), lambda d: model.log_likelihood(data, d)),
        *(
            of_word("future", w, future, f"Its count in the next {n}.")
            for w in frequent_and_rare(posterior, 8)
        ),
        Quantity(
            "future counts' surplus on likely words",
            ("p", "future"),
            future_fit,
            definition=(
                f"The sum over words of (future / {n} − p) × p, whose mean is 0 if future is drawn from p."
            ),
        ),
    ]


def audit_cases(model: "DirichletMultinomial") -> list[Case]:
    """An unused word, an asymmetric prior, then counts that overflow short integers."""
    die, rows = type(model), Counts([[1, 2, 0, 0], [0, 1, 3, 0]])
    wide = Counts(np.arange(40 * 70).reshape(40, 70) ** 2 % 23 // 16)
    return [
        Case("unused-word", die(2.5), Counts([4, 0, 1]), "The unused word must stay."),
        Case("asymmetric", die((4.0, 0.6, 1.5, 2.5)), rows, "An asymmetric prior, and two rows."),
        Case("skewed", die(1.5), Counts([110, 700, 200]), "Too skewed for a normal approximation."),
        Case("many-throws", die(0.5), Counts([250_000, 70_000, 80_000]), "Large counts."),
        Case(
            "sparse-prior",
            die(0.03),
            Counts([[0, 3, 0, 1], [0, 0, 0, 0]]),
            "Unused words are all but ruled out.",
            True,
        ),
        Case("tiny-prior", die(0.004), Counts([[0, 2, 0, 0, 1, 0]]), "A prior below 0.01.", True),
        Case("many-words", die(tuple(0.4 + np.arange(70) % 9)), wide, "70 words and 40 rows.", True),
        Case("no-throws", die((3.0, 1.0)), Counts([[0, 0]]), "The posterior is the prior.", True),
        Case("strong-prior", die(400.0), Counts([[90, 10, 0]]), "The prior outweighs the data.", True),
    ]
