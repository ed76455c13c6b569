"""A chain's imbalances, measured one state at a time, and what several chains' add up to."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from bentcoin.comparisons.judging.measures.diagnostics import ess_of_mean
from bentcoin.models import Counts, Draws
from bentcoin.models.conditionals.imbalance import CHANGE, EXPECTED, MOVED, OBSERVED, ROOM, VARIANCE, Probe
from bentcoin.models.protocol import HasConditionals
from bentcoin.samplers.functions.digits import Digits

MOST_BLOCKS = 256  # of a chain's imbalances: past that, neighbours are added up
GIBBS = 0.65  # what the slowest counts show of their room in one true Gibbs sweep
MOST_MARKS = 2_000
LONG = 100  # blocks, from which ArviZ can measure their autocorrelation
MANY_MOVES = 30  # in a sweep: with fewer, a state may well recur, and is then evidence like any other


@dataclass(frozen=True)
class Track:
    """One chain. A state that is a copy of an earlier one counts in `repeats`, and nowhere else."""

    probes: Sequence[Probe]
    blocks: (
        np.ndarray
    )  # the sums of `Imbalance.sums` over runs of `block` draws, of which the last may be short
    block: int
    draws: int
    steps: int  # the draws that follow another
    repeats: int
    information: np.ndarray  # these two are means over the draws
    moves: float
    marks: frozenset[bytes]  # of its first states, whatever their labels

    @property
    def excess(self) -> np.ndarray:
        """Observed less expected, per draw, in each whole block."""
        whole = self.blocks[: self.draws // self.block]
        return (whole[:, OBSERVED] - whole[:, EXPECTED]) / self.block

    def later_half(self) -> "Track":
        """The same without its first half."""
        if not (dropped := len(self.blocks) // 2):
            return self
        draws = self.draws - dropped * self.block
        return replace(self, blocks=self.blocks[dropped:], draws=draws, steps=draws)


def track(
    model: HasConditionals, data: Counts, states: Iterable[Draws], digits: Mapping[str, Digits]
) -> Track:
    """Measure one chain's states, holding only the last of them."""
    first, variables = next(states := iter(states)), model.variables(data)
    given = [name for name in first if name in variables and not variables[name].discrete]
    balancer = model.balancer(data, {name: digits[name].grain if name in digits else 0.0 for name in given})
    marks: set[bytes] = set()
    blocks: list[np.ndarray] = []
    block, draws, repeats, moves, information = 1, 0, 0, 0.0, np.zeros(())
    for state in chain([first], states):
        found = balancer.measure(state, follows=draws > 0)
        if found.moves > MANY_MOVES:
            if (mark := _mark(state[model.assignments])) in marks:
                repeats += 1
                continue
            marks |= {mark} if len(marks) < MOST_MARKS else set()
        blocks.append(found.sums + (blocks.pop() if draws % block else 0))
        draws, moves, information = draws + 1, moves + found.moves, information + found.information
        if draws == block * MOST_BLOCKS:
            blocks, block = list(np.add(blocks[::2], blocks[1::2])), 2 * block
    means = information / draws, moves / draws
    return Track(
        balancer.probes, np.array(blocks), block, draws, draws - 1, repeats, *means, frozenset(marks)
    )


def _mark(labels: np.ndarray) -> bytes:
    """A digest of which items share a label."""
    first = np.zeros(int(labels.max(initial=0)) + 1, np.int32)
    first[labels[::-1]] = np.arange(labels.size, dtype=np.int32)[::-1]
    return hashlib.blake2b(first[labels].tobytes(), digest_size=16).digest()


class Pooled:
    """Each probe's means per draw over all chains, and what they are worth.

    `sweeps` is how far its counts move between draws, in Gibbs sweeps. `size` is the number of
    independent draws that so much movement gives. `scatter` and `freedom` are the variance of the mean as
    the draws themselves show it, and its degrees of freedom. `drift` is the imbalance that would account
    for the chains' net change.
    """

    @np.errstate(all="ignore")
    def __init__(self, tracks: Sequence[Track]) -> None:
        self.probes, self.chains = tracks[0].probes, len(tracks)
        self.draws = draws = sum(each.draws for each in tracks)
        self.steps = steps = sum(each.steps for each in tracks)
        sums = np.sum([each.blocks.sum(axis=0) for each in tracks], axis=0)
        self.observed, self.expected, self.variance = sums[[OBSERVED, EXPECTED, VARIANCE]] / draws
        self.excess = self.observed - self.expected
        self.information = np.mean([each.information for each in tracks], axis=0)
        self.moves = float(np.mean([each.moves for each in tracks]))
        self.sweeps = _sweeps(self.probes, sums[MOVED], sums[ROOM] * steps / draws)
        memory = np.clip((GIBBS / self.sweeps) ** 3, 1, np.maximum(6 / self.sweeps, 1))
        self.size = len(tracks) + (draws - len(tracks)) / memory
        self.drift = -sums[CHANGE] / max(steps, 1) / np.maximum(self.sweeps, 1e-3)
        self.scatter, self.freedom = _scatter([each.excess for each in tracks])

    @property
    def error(self) -> np.ndarray:
        """The standard error of `excess`: by theory, or as the draws show it if that is more."""
        few = 1 + 2 / self.draws  # items that depend on each other can triple the variance
        return np.sqrt(np.fmax(few * self.variance / self.size, self.scatter))


def _sweeps(probes: Sequence[Probe], moved: np.ndarray, room: np.ndarray) -> np.ndarray:
    """A lower estimate of the Gibbs sweeps between draws.

    Uncollapsed and Metropolis samplers move some small counts far more slowly than others, and a probe's own
    movement is mostly that of its quickest. So none is credited with more than the slowest of those counts.
    Movement saturates: at 1.1 times one sweep's it took about 3 sweeps, and at 1.6 times about 20.
    """
    ratio = np.nan_to_num(moved / room)
    small = np.array([p.kind == "prior" or (p.kind == "count" and p.at < 2) for p in probes]) & (room > 200)
    slowest = ratio[small].min() if small.any() else 1.0
    labels = np.where(ratio < GIBBS / 2, np.minimum(ratio, slowest), slowest)
    ratio = np.where([probe.kind == "parameter" for probe in probes], ratio, labels)
    return np.minimum(np.maximum(ratio, ratio**4), 10)


def _scatter(series: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    values, shortest = np.concatenate(series), min(map(len, series))
    if len(values) < 3:
        return np.full(values.shape[1], np.nan), np.full(values.shape[1], np.nan)
    centre, variance = values.mean(axis=0), values.var(axis=0, ddof=1)
    lagged = sum(((each[1:] - centre) * (each[:-1] - centre)).sum(axis=0) for each in series)
    correlation = np.clip(np.nan_to_num(lagged / variance / len(values)), 0, 0.99)
    size = len(values) * (1 - correlation) / (1 + correlation)
    if shortest >= LONG:
        chains = np.array([each[:shortest] for each in series])
        size = np.fmin(size, ess_of_mean(np.moveaxis(chains, 2, 0)))
    size = np.maximum(size, 2)
    return variance / size, size - 1
