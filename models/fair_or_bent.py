"""Is the coin fair, or bent? Bayesian model comparison, for one coin or a bag of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import expit, logit, xlog1py, xlogy

from bentcoin.models.checks import fair_or_bent as checks
from bentcoin.models.core.counts import Counts, as_counts, require_tosses
from bentcoin.models.core.distributions import beta_moments, log_beta_ratio, log_orderings
from bentcoin.models.core.errors import InputError
from bentcoin.models.core.priors import Beta, positive, settle
from bentcoin.models.exact.fair_or_bent import CoinBag
from bentcoin.models.protocol import Collapsed, Draws, PyMCModel, Variable, coordinates

if TYPE_CHECKING:
    from bentcoin.models.conditionals.imbalance import Balancer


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
    story: ClassVar[tuple[str, ...]] = (
        r"f_c \thicksim \text{Bernoulli}(P(\text{fair}))",
        r"b_c \thicksim \text{Beta}(\alpha, \beta)",
        r"p_c = f_c / 2 + (1 - f_c)\, b_c",
        r"x_{ci} \thicksim \text{Bernoulli}(p_c)",
    )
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

    def to_pymc(self, data: Any) -> PyMCModel:
        """The PyMC declaration."""
        import pymc as pm

        from bentcoin.models.core import declaring

        data = as_counts(data)
        share: Any = self.prior_fair
        with pm.Model(coords=coordinates(self.variables(data), data)) as model:
            if isinstance(share, Beta):
                share = declaring.beta("prior_fair", share.alpha, share.beta)
            fair = pm.Bernoulli("fair", share, dims="coin")
            bent_p = declaring.beta("bent_p", self.alpha, self.beta, dims="coin")
            p = pm.Deterministic("p", pm.math.switch(fair, 0.5, bent_p), dims="coin")
            seen = declaring.counts(_tosses(data)[0], log_orderings(data))
            pm.Binomial("heads", n=data.lengths, p=p, observed=seen, dims="coin")
        return model

    def to_collapsed_pymc(self, data: Counts) -> Collapsed:
        """The same posterior, with the indicators first and the biases and the share given them."""
        import pymc as pm

        from bentcoin.models.core import declaring

        share = self.prior_fair
        with pm.Model() as model:
            fair = declaring.labels("fair", data.shape[0], 2)
            if isinstance(share, Beta):
                prior = pm.Data("share", np.array([share.alpha, share.beta]))
                given = pm.Beta.dist(prior[0] + fair.sum(), prior[1] + (1 - fair).sum())
                declaring.integrated_out("prior_fair", given, 0.5)
            else:
                pm.Potential("prior", pm.logp(pm.Bernoulli.dist(pm.Data("share", share)), fair).sum())
            prior = pm.Data("bias", np.array([self.alpha, self.beta]))
            seen = pm.Data("tosses", np.array(_tosses(data), float, order="C")) * (1 - fair)
            bent_p = declaring.integrated_out(
                "bent_p", pm.Beta.dist(prior[0] + seen[0], prior[1] + seen[1]), 0.5
            )
            pm.Deterministic("p", pm.math.switch(fair, 0.5, bent_p))
        return Collapsed(model, [np.arange(data.shape[0]), np.zeros(data.shape[0], int)])

    def hypothesis_log_evidence(self, data: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each coin's log evidence if it is fair, and if it is bent."""
        heads, tails = _tosses(data)
        return -(heads + tails) * np.log(2), log_beta_ratio(self.alpha, self.beta, heads, tails)

    def log_bayes_factor(self, data: Any) -> np.ndarray:
        """The log of each coin's Bayes factor for fair against bent."""
        heads, tails = _tosses(data)
        return -log_beta_ratio(self.alpha, self.beta, heads, tails, per_toss=0.5)

    def log_evidence(self, data: Any) -> float:
        """The log evidence of all the coins, over both hypotheses."""
        fair, bent = self.hypothesis_log_evidence(data)
        if isinstance(self.prior_fair, Beta):
            return float(np.maximum(fair, bent).sum()) + _bag(self, as_counts(data)).log_share
        return float(np.logaddexp(np.log(self.prior_fair) + fair, np.log1p(-self.prior_fair) + bent).sum())

    def probability_fair(self, data: Any) -> np.ndarray:
        """Each coin's posterior probability of being fair."""
        if isinstance(self.prior_fair, Beta):
            return _bag(self, as_counts(data)).probability_fair.copy()
        return expit(logit(self.prior_fair) + self.log_bayes_factor(data))

    def probability_heads(self, data: Any) -> np.ndarray:
        """The probability that each coin's next toss is heads, averaged over both hypotheses."""
        return self.bias_moments(data)[0]

    def bias_moments(self, data: Any) -> tuple[np.ndarray, np.ndarray]:
        """The posterior mean and variance of each coin's bias."""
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
            prior = log_beta_ratio(share.alpha, share.beta, number, bent)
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

    def balancer(self, data: Counts, grains: Mapping[str, float]) -> "Balancer":
        """What measures states against their conditionals."""
        from bentcoin.models.conditionals.items import CoinBalancer
        from bentcoin.models.conditionals.parameters import Given, WithParameters

        def given(state: Draws) -> dict[str, Given]:
            bent, (heads, tails), share = state["fair"] == 0, _tosses(data), self.prior_fair
            shape, total = self.alpha + heads * bent, self.alpha + self.beta + (heads + tails) * bent
            found = {"bent_p": Given(state["bent_p"], shape, total)} if "bent_p" in state else {}
            if "p" in state:
                found["p"] = Given(state["p"][bent], shape[bent], total[bent])
            if isinstance(share, Beta) and "prior_fair" in state:
                numbers = (
                    state["prior_fair"],
                    share.alpha + np.sum(~bent),
                    share.alpha + share.beta + bent.size,
                )
                found["prior_fair"] = Given(*map(np.atleast_1d, numbers))
            return found

        return WithParameters(CoinBalancer(self, data), given, grains)

    def _given_indicators(self, fair: np.ndarray, heads: Any, tails: Any, rng: np.random.Generator) -> Draws:
        bent_p = rng.beta(self.alpha + heads * (1 - fair), self.beta + tails * (1 - fair))
        state = {"fair": fair, "bent_p": bent_p, "p": np.where(fair, 0.5, bent_p)}
        if isinstance(self.prior_fair, Beta):
            number, bent = fair.sum(axis=-1), (1 - fair).sum(axis=-1)
            share = self.prior_fair
            state["prior_fair"] = np.asarray(rng.beta(share.alpha + number, share.beta + bent))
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

    quantities = checks.quantities
    families = checks.families
    audit_cases = checks.audit_cases
    large_case = checks.large_case


def _tosses(data: Any) -> Any:
    data = as_counts(data)
    require_tosses(data)
    return data.counts.toarray().T


@lru_cache(maxsize=2)
def _bag(model: FairOrBent, data: Counts) -> CoinBag:
    assert isinstance(model.prior_fair, Beta)
    return CoinBag(model.log_bayes_factor(data), model.prior_fair)
