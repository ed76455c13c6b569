"""Is the coin fair, or bent? Bayesian model comparison, for one coin or a bag of them."""

from dataclasses import dataclass
from functools import cache, lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import betaln, expit, logit, xlog1py, xlogy

from bentcoin.models.beta_bernoulli import event_moments, require_tosses
from bentcoin.models.checks.watched_indices import spread
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import beta_moments, log_orderings, pymc_counts
from bentcoin.models.core.errors import InputError
from bentcoin.models.core.priors import Beta, positive, settle
from bentcoin.models.exact.fair_or_bent import CoinBag
from bentcoin.models.protocol import Case, Draws, LargeCase, Moments, Quantity, Variable, coordinates

if TYPE_CHECKING:
    import pymc as pm


@dataclass(frozen=True)
class FairOrBent:
    """Each coin is fair with probability `prior_fair`, or else has a bias of its own ~ Beta(alpha, beta).

    With `prior_fair=Beta(a, b)` the share of fair coins is unknown, and the coins inform each other.

    Examples
    --------
    >>> FairOrBent().probability_fair("THTHTTTTTT").round(5).tolist()
    [0.65912]
    """

    title: ClassVar[str] = "Fair or bent"
    assignments: ClassVar[str] = "fair"

    prior_fair: float | Beta = 0.8
    alpha: float = 1.0
    beta: float = 1.0

    def __post_init__(self) -> None:
        settle(self, alpha=positive(self.alpha, "alpha"), beta=positive(self.beta, "beta"))
        if isinstance(self.prior_fair, Real) and 0 < float(self.prior_fair) < 1:
            settle(self, prior_fair=float(self.prior_fair))
        elif not isinstance(self.prior_fair, Beta):
            raise InputError(
                f"prior_fair must lie strictly between 0 and 1, or be a Beta, not {self.prior_fair!r}."
            )

    def variables(self, data: Counts) -> dict[str, Variable]:
        """Each coin's indicator and bias. `bent_p` equals `p` for a bent coin, and is free for a fair one."""
        require_tosses(data)
        bias = Variable(("coin",), data.shape[:1], "probability")
        share = {"prior_fair": Variable(kind="probability")} if isinstance(self.prior_fair, Beta) else {}
        return {"fair": Variable(("coin",), data.shape[:1], "binary"), "p": bias, "bent_p": bias, **share}

    def derive(self, draws: Draws) -> Draws:
        """`p` from `fair` and `bent_p`."""
        if "p" in draws or not {"fair", "bent_p"} <= draws.keys():
            return {}
        return {"p": np.where(draws["fair"], 0.5, draws["bent_p"])}

    def to_pymc(self, data: Any) -> "pm.Model":
        """The PyMC declaration."""
        import pymc as pm

        data = as_counts(data)
        share: Any = self.prior_fair
        with pm.Model(coords=coordinates(self.variables(data), data)) as model:
            if isinstance(share, Beta):
                share = pm.Beta("prior_fair", share.alpha, share.beta)
            fair = pm.Bernoulli("fair", share, dims="coin")
            bent_p = pm.Beta("bent_p", self.alpha, self.beta, dims="coin")
            p = pm.Deterministic("p", pm.math.switch(fair, 0.5, bent_p), dims="coin")
            seen = pymc_counts(_tosses(data)[0], log_orderings(data))
            pm.Binomial("heads", n=data.lengths, p=p, observed=seen, dims="coin")
        return model

    def hypothesis_log_evidence(self, data: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each coin's log evidence if it is fair, and if it is bent."""
        heads, tails = _tosses(data)
        bent = betaln(self.alpha + heads, self.beta + tails) - betaln(self.alpha, self.beta)
        return -(heads + tails) * np.log(2), bent

    def log_bayes_factor(self, data: Any) -> np.ndarray:
        """The log of each coin's Bayes factor for fair against bent."""
        return np.subtract(*self.hypothesis_log_evidence(data))

    def log_evidence(self, data: Any) -> float:
        """The log evidence of all the coins, over both hypotheses."""
        if isinstance(self.prior_fair, Beta):
            return _bag(self, as_counts(data)).log_evidence
        fair, bent = self.hypothesis_log_evidence(data)
        return float(np.logaddexp(np.log(self.prior_fair) + fair, np.log1p(-self.prior_fair) + bent).sum())

    def probability_fair(self, data: Any) -> np.ndarray:
        """Each coin's posterior probability of being fair."""
        if isinstance(self.prior_fair, Beta):
            return _bag(self, as_counts(data)).probability_fair.copy()
        return expit(logit(self.prior_fair) + self.log_bayes_factor(data))

    def probability_heads(self, data: Any) -> np.ndarray:
        """The probability that each coin's next toss is heads, averaged over both hypotheses."""
        return self._bias_moments(data)[0]

    def _bias_moments(self, data: Any) -> tuple[np.ndarray, np.ndarray]:
        (heads, tails), fair = _tosses(data), np.minimum(self.probability_fair(data), 1)
        mean, variance = beta_moments(self.alpha + heads, self.beta + tails)
        return fair / 2 + (1 - fair) * mean, (1 - fair) * (variance + fair * (mean - 0.5) ** 2)

    def log_likelihood(self, data: Any, draws: Draws) -> np.ndarray:
        """log p(data | p) for each draw."""
        heads, tails = _tosses(data)
        return (xlogy(heads, draws["p"]) + xlog1py(tails, -draws["p"])).sum(axis=-1)

    def log_joint(self, data: Any, draws: Draws) -> np.ndarray:
        """log p(data, fair) for each draw, with the biases and an unknown share integrated out."""
        fair, share = np.asarray(draws["fair"]), self.prior_fair
        number = fair.sum(axis=-1)
        bent = fair.shape[-1] - number
        if isinstance(share, Beta):
            prior = betaln(share.alpha + number, share.beta + bent) - betaln(share.alpha, share.beta)
        else:
            prior = number * np.log(share) + bent * np.log1p(-share)
        return prior + np.where(fair, *self.hypothesis_log_evidence(data)).sum(axis=-1)

    def exact_draws(self, data: Any, draws: int, rng: np.random.Generator) -> Draws:
        """Independent draws from the posterior."""
        data = as_counts(data)
        if isinstance(self.prior_fair, Beta):
            fair = _bag(self, data).draw(draws, rng)
        else:
            fair = (rng.random((draws, data.shape[0])) < self.probability_fair(data)).astype(np.int8)
        heads, tails = _tosses(data)
        return self._given_indicators(fair, heads, tails, rng)

    def _given_indicators(self, fair: np.ndarray, heads: Any, tails: Any, rng: np.random.Generator) -> Draws:
        bent_p = rng.beta(self.alpha + heads * (1 - fair), self.beta + tails * (1 - fair))
        state = {"fair": fair, "bent_p": bent_p, "p": np.where(fair, 0.5, bent_p)}
        if isinstance(self.prior_fair, Beta):
            number, bent = fair.sum(axis=-1), (1 - fair).sum(axis=-1)
            state["prior_fair"] = np.asarray(
                rng.beta(self.prior_fair.alpha + number, self.prior_fair.beta + bent)
            )
        return state

    def simulate(
        self, like: Any, rng: np.random.Generator, given: Draws | None = None
    ) -> tuple[Counts, Draws]:
        """Draw the indicators, unless they are given, then biases, then as many tosses as `like` has."""
        like, share = as_counts(like), self.prior_fair
        require_tosses(like)
        if given and ("fair" in given or "p" in given):
            fair = np.asarray(given["fair"] if "fair" in given else given["p"] == 0.5)
        else:
            fair = rng.random(like.shape[0]) < (
                rng.beta(share.alpha, share.beta) if isinstance(share, Beta) else share
            )
        state = self._given_indicators(fair.astype(np.int8), 0, 0, rng)
        heads = rng.binomial(like.lengths, state["p"])
        return like.with_table(np.column_stack([heads, like.lengths - heads])), state

    def quantities(self, data: Counts) -> list[Quantity]:
        """Coins' indicators and biases, the number of fair coins, their share, and the likelihood."""
        exact = cache(lambda: (self.probability_fair(data), *self._bias_moments(data)))

        def of_coin(c: int) -> list[Quantity]:
            def bias() -> Moments:
                return exact()[1][c], exact()[2][c]

            name = f"coin {data.documents[c]}"
            return [
                Quantity(
                    f"{name} is fair",
                    ("fair",),
                    lambda d: d["fair"][:, c],
                    lambda: event_moments(exact()[0][c]),
                    True,
                ),
                Quantity(f"bias of {name}", ("p",), lambda d: d["p"][:, c], bias),
            ]

        def mismatched(d: Draws) -> np.ndarray:
            return ((d["fair"] == 1) & (d["p"] != 0.5)).any(axis=-1)

        found = [quantity for c in spread(data.shape[0], 16) for quantity in of_coin(c)]
        found.append(Quantity("log likelihood", ("p",), lambda d: self.log_likelihood(data, d)))
        found.append(
            Quantity("a fair coin's p is not 0.5", ("fair", "p"), mismatched, lambda: (0.0, 0.0), True)
        )
        if data.shape[0] > 1:
            found.append(Quantity("number of fair coins", ("fair",), lambda d: d["fair"].sum(axis=-1)))
        if isinstance(self.prior_fair, Beta):
            found.append(Quantity("share of fair coins", ("prior_fair",), lambda d: d["prior_fair"]))
            found.append(
                Quantity(
                    "share less the bag's own",
                    ("prior_fair", "fair"),
                    lambda d: d["prior_fair"] - d["fair"].mean(axis=-1),
                )
            )
        return found

    def audit_cases(self) -> list[Case]:
        """One coin, several coins, and a bag with an unknown share."""
        coins = Counts([[1, 6], [4, 3], [5, 0]])
        return [
            Case(
                "one-coin",
                FairOrBent(0.6, 4.0, 1.5),
                Counts.from_tosses("THTTT"),
                "A lopsided prior on the bias.",
            ),
            Case("three-coins", FairOrBent(0.7, 0.8, 2.0), coins, "Each bent coin has its own bias."),
            Case("bag", FairOrBent(Beta(1.5, 0.8), 2.0, 1.2), coins, "The share of fair coins is unknown."),
        ]

    def large_case(self) -> LargeCase:
        """Many coins with the same tosses, which are independent under a known share."""
        model = FairOrBent(0.6, 1.0, 2.0)
        fair, bias = model.quantities(Counts([[0, 2]]))[:2]
        case = Case(
            "many-coins", model, Counts(np.tile([0, 2], (150_000, 1))), "150,000 coins that each show TT."
        )
        return LargeCase(
            case,
            [
                Quantity("a coin is fair", ("fair",), lambda d: d["fair"], fair.exact),
                Quantity("a coin's bias", ("p",), lambda d: d["p"], bias.exact),
            ],
        )


def _tosses(data: Any) -> Any:
    data = as_counts(data)
    require_tosses(data)
    return data.counts.toarray().T


@lru_cache(maxsize=2)
def _bag(model: FairOrBent, data: Counts) -> CoinBag:
    assert isinstance(model.prior_fair, Beta)
    return CoinBag(*model.hypothesis_log_evidence(data), model.prior_fair)
