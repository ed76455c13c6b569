"""The evidence of fair or bent coins by collapsed SMC over the coins."""

import math
from typing import Any

import numpy as np

from bentcoin.models import Counts, FairOrBent
from bentcoin.models.jit import kernel
from bentcoin.samplers.evidence import particles
from bentcoin.samplers.evidence.protocol import Blocks, SMCProblem, rounding
from bentcoin.samplers.fair_or_bent import CoinGibbs, chance_fair


@kernel(forceinline=True)
def _weigh(terms: Any, coins: np.ndarray, coin: int, out: np.ndarray) -> tuple[float, float]:
    """By Bayes' rule the predictive is prior × likelihood / posterior, for the side with more likelihood."""
    log_ratio, urn = terms[0][coin], terms[1]
    side = int(log_ratio <= 0)  # 1 is fair; for bent, the conditional's two sides trade places
    urn = urn if side else (urn[1], urn[0], urn[2])
    out[side] = chance_fair(-abs(log_ratio), coins[side], coins[1 - side], urn)
    out[1 - side] = 1 - out[side]
    prior = chance_fair(0.0, coins[side], coins[1 - side], urn)
    return 1.0, max(log_ratio, 0.0) + math.log(prior / out[side])


@kernel(forceinline=True)
def _shift(terms: Any, coins: np.ndarray, coin: int, fair: int, sign: int) -> None:
    coins[fair] += sign


@kernel
def _advance(terms: Any, z: np.ndarray, order: np.ndarray, span: Any, blocks: Blocks, rng: np.ndarray) -> Any:
    return particles.advance(_weigh, _shift, terms, np.zeros(2), 2, z, order, span, blocks, rng)


class _Coins(SMCProblem):
    def advance(self, *stage: Any) -> np.ndarray:
        return _advance(self.terms, *stage)


class CoinEstimator:
    """Adds coins, which inform each other only through an unknown share of fair ones."""

    def prepare(self, model: FairOrBent, data: Counts) -> SMCProblem:
        """The coins, with likelihoods relative to a fair coin's."""
        (log_ratios, urn, bias), coins = CoinGibbs().terms(model, data), data.shape[0]
        return _Coins(
            terms=(log_ratios, urn),
            labels=2,
            groupings=np.zeros((1, coins), np.uint32),
            log_constant=-data.tokens * math.log(2),
            operations=40.0 * coins,
            rounding=rounding(bias.sum() + urn[0] + urn[1]),
            independent=not urn[2] or coins < 2,
            least_particles=2 / min(urn[:2]),
        )
