"""What several chains' imbalances add up to, and how far each can be trusted."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr
from scipy.stats import rankdata

from bentcoin.comparisons.identities.balance import Balance
from bentcoin.comparisons.identities.moves import FEATURES, LOCATION, SPREAD
from bentcoin.comparisons.identities.plan import Target
from bentcoin.comparisons.judging.measures.diagnostics import ess_of_mean
from bentcoin.comparisons.judging.measures.discrepancy import tail_probability

BATCHES = 32
SIGHTINGS = 30  # of other values, before a discrete unknown counts as varying
RARE = 0.02
MISSED = 10  # effective draws: the part of the posterior that a right chain may have missed or overstayed in


class Imbalances:
    """Arrays are targets × features. After the chains' own targets comes each variable as a whole.

    `error` and `noise` are in posterior SDs: the tilt of the posterior that would give the imbalance, and
    its standard error. `within` and `across` are each coordinate's effective sample size, without and with
    the differences between chains.
    """

    @np.errstate(all="ignore")
    def __init__(self, chains: Sequence[Balance]) -> None:
        own = chains[0].targets
        self.draws = sum(chain.draws // chain.stride for chain in chains)
        self.alone = np.array([not target.together for target in own])
        wholes = {
            name: self.alone & [target.variable == name for target in own]
            for name in dict.fromkeys(target.variable for target in own)
        }
        wholes = {name: members for name, members in wholes.items() if members.sum() > 1}
        self.targets = [*own, *(Target(f"{name} as a whole", name, 0, 0) for name in wholes)]
        pooling = np.array([*np.eye(len(own)), *(members / members.sum() for members in wholes.values())])
        blocks = np.array([chain.blocks for chain in chains]).transpose(2, 3, 0, 1)
        blocks = np.concatenate([blocks, np.tensordot(pooling[len(own) :], blocks, 1)])
        sums = pooling @ np.mean([chain.sums for chain in chains], axis=0)
        self.pull, self.chance = sums[:, :FEATURES], sums[:, FEATURES]
        self.mean, self._variance = blocks.mean(axis=(2, 3)), blocks.var(axis=(2, 3))
        self._reach = np.abs(blocks - self.mean[..., None, None]).max(axis=(2, 3))
        self.live = (self.pull > 1e-12) & (self._variance > 0)
        self.standard_error = _standard_errors(blocks)

        first, second, fourth = sums[:, FEATURES + 1 :].T
        # A feature's SD, over what a shift or a widening by one posterior SD does to its mean.
        unit = np.full(self.mean.shape, np.nan)
        unit[:, LOCATION] = np.sqrt(np.maximum(second - first**2, 0))
        unit[:, SPREAD] = np.sqrt(np.maximum(fourth - second**2, 0) / 8)
        self.error, self.noise = -self.mean / self.pull * unit, self.standard_error / self.pull * unit

        kept = np.array([chain.kept for chain in chains]).transpose(2, 0, 1)
        ranks = rankdata(np.nan_to_num(kept).reshape(len(kept), -1), axis=1).reshape(kept.shape)
        self.across = np.fmin(ess_of_mean(ranks), ranks[0].size)
        self.within = np.fmin(ess_of_mean(ranks - ranks.mean(axis=2, keepdims=True)), ranks[0].size)
        minority = (ranks != np.median(ranks, axis=(1, 2), keepdims=True)).mean(axis=(1, 2))
        self.varies = minority >= max(RARE, min(SIGHTINGS / ranks[0].size, 0.2))
        self.within[np.ptp(ranks, axis=2).max(axis=1) == 0] = 0
        self.slowest = float(self.within[self.varies].min()) if self.varies.any() else 0.0
        self.ranks = ranks

    def own_ess(self) -> np.ndarray:
        """For each target, the least effective sample size among its own and the varying coordinates."""
        ess = np.full(len(self.targets), self.slowest)
        ess[np.flatnonzero(self.alone)] = np.minimum(self.within[: self.alone.sum()], self.slowest)
        return ess

    @np.errstate(all="ignore")
    def p_values(self, ess: np.ndarray, inflation: float = 1.0) -> np.ndarray:
        """How often a right sampler would be so far off, with these effective sample sizes.

        A chain that missed a part of the posterior, or drifted in from its start, is out of balance by the
        flow across that edge. Its standard error cannot show that, so it is allowed for first.
        """
        jump = np.sqrt(2 * self.pull / self.chance[:, None])
        excess = np.maximum(np.abs(self.mean) - MISSED * jump / ess[:, None], 0)
        error = self.standard_error * np.sqrt(inflation)
        by_tails = tail_probability(excess, self._variance, self._reach, self._variance / error**2)
        by_scatter = 2 * stdtr(np.maximum(ess[:, None] / 4, 1), -excess / error)
        return np.where(self.live, np.nan_to_num(np.maximum(by_tails, by_scatter), nan=1.0), 1.0)


def _standard_errors(blocks: np.ndarray) -> np.ndarray:
    """By the autocorrelations, or by the means of long batches, which see a faint but long memory."""
    chains, length = blocks.shape[2:]
    parts = np.array_split(blocks, blocks.size // 2_000_000 + 1)
    ess = np.concatenate([ess_of_mean(part) for part in parts if part.size])
    count = min(-(-BATCHES // chains), length)
    batches = np.stack([each.mean(axis=3) for each in np.array_split(blocks, count, axis=3)], axis=3)
    by_batches = batches.var(axis=(2, 3), ddof=1) / (chains * count)
    return np.sqrt(np.fmax(blocks.var(axis=(2, 3)) / np.fmin(ess, chains * length), by_batches))
