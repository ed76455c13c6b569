"""Fair or bent: what is compared, and the audit's cases."""

from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from bentcoin.models.checks.elements import differences, elements
from bentcoin.models.checks.watched_indices import spread
from bentcoin.models.core.counts import Counts
from bentcoin.models.core.distributions import event_moments
from bentcoin.models.core.priors import Beta
from bentcoin.models.protocol import Case, Draws, Family, LargeCase, Quantity

if TYPE_CHECKING:
    from bentcoin.models.fair_or_bent import FairOrBent


def quantities(model: "FairOrBent", data: Counts) -> list[Quantity]:
    """Coins' indicators and biases, the number of fair coins, their share, and the likelihood."""
    exact = cache(lambda: (model.probability_fair(data), *model.bias_moments(data)))

    def of_coin(c: int) -> list[Quantity]:
        fair, name = lambda: event_moments(exact()[0][c]), f"coin {data.documents[c]}"
        return [
            Quantity(f"{name} is fair", ("fair",), lambda d: d["fair"][:, c], fair, True),
            Quantity(
                f"bias of {name}", ("p",), lambda d: d["p"][:, c], lambda: (exact()[1][c], exact()[2][c])
            ),
        ]

    def excess_share(d: Draws) -> np.ndarray:
        return d["prior_fair"] - d["fair"].mean(axis=-1)

    def mismatched(d: Draws) -> np.ndarray:
        return ((d["fair"] == 1) & (d["p"] != 0.5)).any(axis=-1)

    def foreign(d: Draws) -> np.ndarray:
        return ((d["p"] != 0.5) & (np.abs(d["p"] - d["bent_p"]) > 1e-3)).any(axis=-1)

    found = [quantity for c in spread(data.shape[0], 16) for quantity in of_coin(c)]
    found.append(Quantity("log likelihood", ("p",), lambda d: model.log_likelihood(data, d)))
    never = partial(Quantity, exact=lambda: (0.0, 0.0), event=True, ruled_out=True)
    found.append(never("a fair coin's p is not 0.5", ("fair", "p"), mismatched))
    found.append(never("a bent coin's p is not its bent_p", ("p", "bent_p"), foreign))
    if data.shape[0] > 1:
        found.append(Quantity("number of fair coins", ("fair",), lambda d: d["fair"].sum(axis=-1)))
    if isinstance(model.prior_fair, Beta):
        found.append(Quantity("share of fair coins", ("prior_fair",), lambda d: d["prior_fair"]))
        found.append(
            Quantity(
                "prior_fair less the share of these coins that are fair", ("prior_fair", "fair"), excess_share
            )
        )
    return found


def families(model: "FairOrBent", data: Counts) -> list[Family]:
    """Every coin's indicator and biases, and how the coins depend on each other."""
    coins, variables = data.documents, model.variables(data)

    def of_state(name: str, state: int) -> Family:
        title = f"{name} of coin {{}} while it is {('bent', 'fair')[state]}"
        definition = "It counts as 0 in the other draws."
        return Family(title, coins, ("fair", name), lambda d: d[name] * (d["fair"] == state), definition)

    return [
        Family("coin {} is fair", coins, ("fair",), lambda d: d["fair"]),
        Family("bias of coin {}", coins, ("p",), lambda d: d["p"]),
        Family("bias of coin {} is 0.5", coins, ("p",), lambda d: d["p"] == 0.5),
        elements("bent_p", variables["bent_p"], data),
        of_state("p", 0),
        of_state("bent_p", 1),
        *(differences(name, variables[name], data) for name in ("fair", "p", "bent_p")),
    ]


def audit_cases(model: "FairOrBent") -> list[Case]:
    """One coin, several coins, and a bag with an unknown share; then the edges."""
    bag, coins = type(model), Counts([[1, 6], [4, 3], [5, 0]])
    extremes = Counts([[4, 0], [0, 3], [0, 0], [1, 1]])
    forty = Counts([[c % 5, 7 * c % 6] for c in range(38)] + [[730, 800], [1290, 1400]])
    return [
        Case("one-coin", bag(0.6, 4.0, 1.5), Counts.from_tosses("THTTT"), "A lopsided prior on the bias."),
        Case("three-coins", bag(0.7, 0.8, 2.0), coins, "Each bent coin has its own bias."),
        Case("bag", bag(Beta(1.5, 0.8), 2.0, 1.2), coins, "The share of fair coins is unknown."),
        Case(
            "extremes",
            bag(0.04, 0.08, 0.15),
            extremes,
            "Sparse priors, one-sided coins and an untossed one.",
            True,
        ),
        Case(
            "forty-coins",
            bag(Beta(40, 60), 30, 45),
            forty,
            "Many coins, some tossed thousands of times.",
            True,
        ),
    ]


def large_case(model: "FairOrBent") -> LargeCase:
    """Many coins with the same tosses, which are independent under a known share."""
    model, coins = type(model)(0.6, 1.0, 2.0), Counts(np.tile([0, 2], (150_000, 1)))
    fair, bias = quantities(model, Counts([[0, 2]]))[:2]
    each = [
        Quantity("a coin is fair", ("fair",), lambda d: d["fair"], fair.exact),
        Quantity("a coin's bias", ("p",), lambda d: d["p"], bias.exact),
    ]
    return LargeCase(Case("many-coins", model, coins, "150,000 coins that each show TT."), each)
