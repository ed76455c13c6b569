"""Exact answers for a bag of coins whose share of fair ones is unknown: a sum over their number."""

import numpy as np

from bentcoin.models.core.distributions import log_beta_ratio
from bentcoin.models.core.errors import OutOfReach
from bentcoin.models.core.priors import Beta

MOST_COINS = 5_000


class CoinBag:
    """The posterior over which coins are fair, from each coin's log Bayes factor for fair against bent.

    `log_share` is the log evidence, less that of every coin under its own likelier hypothesis.
    """

    def __init__(self, log_factors: np.ndarray, share: Beta) -> None:
        coins = log_factors.size
        if coins > MOST_COINS:
            raise OutOfReach(
                f"An unknown share of fair coins is exact for {MOST_COINS:,} coins, not {coins:,}."
            )
        log_fair, log_bent = np.minimum(log_factors, 0), np.minimum(-log_factors, 0)
        number = np.arange(coins + 1)
        # rest[m]: the log weight of the coins still to come, given m fair ones so far
        rest = log_beta_ratio(share.alpha, share.beta, number, coins - number)
        self._next_fair: list[np.ndarray] = []
        for coin in reversed(range(coins)):
            as_fair = log_fair[coin] + rest[1:]
            rest = np.logaddexp(as_fair, log_bent[coin] + rest[:-1])
            self._next_fair.insert(0, np.exp(as_fair - rest))
        self.log_share = float(rest[0])

        self.probability_fair = np.empty(coins)
        self.number_fair = np.ones(1)
        for coin, chance in enumerate(self._next_fair):
            fair = self.number_fair * chance
            self.probability_fair[coin] = fair.sum()
            self.number_fair = np.append(self.number_fair - fair, 0) + np.append(0, fair)

    def draw(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """Independent draws of the indicators, as draws × coins."""
        fair = np.empty((draws, len(self._next_fair)), np.int8)
        so_far = np.zeros(draws, np.intp)
        for coin, chance in enumerate(self._next_fair):
            fair[:, coin] = rng.random(draws) < chance[so_far]
            so_far += fair[:, coin]
        return fair
