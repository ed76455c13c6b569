"""A chain's imbalances, measured one state at a time, and what several chains' add up to."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bentcoin.comparisons.judging.measures.diagnostics import ess_of_mean
from bentcoin.models import Counts, Draws
from bentcoin.models.conditionals.imbalance import CHANGE, EXPECTED, MOVED, OBSERVED, ROOM, VARIANCE, Probe
from bentcoin.models.protocol import HasConditionals
from bentcoin.samplers.functions.digits import Digits

MOST_KEPT = 2_000  # of a chain's imbalances: past that, neighbours are averaged
LONG = 100  # draws, from which ArviZ can measure their autocorrelation


@dataclass(frozen=True)
class Track:
    """One chain. A state that is a copy of the one before counts in `repeats`, and nowhere else."""

    probes: Sequence[Probe]
    draws: int
    repeats: int
    sums: np.ndarray  # over its draws
    information: np.ndarray
    moves: float
    excess: np.ndarray  # blocks of draws × probes
    marks: frozenset[bytes]  # of its first states, whatever their labels


def track(
    model: HasConditionals, data: Counts, states: Iterable[Draws], digits: Mapping[str, Digits]
) -> Track:
    """Measure one chain's states, holding only the last of them."""
    balancer, marks, last, total, repeats = None, set(), b"", [], 0
    excess, block, draws = [], 1, 0
    for state in states:
        if balancer is None:
            variables = model.variables(data)
            given = [name for name in state if name in variables and not variables[name].discrete]
            balancer = model.balancer(data, {n: digits[n].grain if n in digits else 0.0 for n in given})
        found = balancer.measure(state, follows=draws > 0)
        mark = _mark(state[model.assignments])
        # Among few items a state may well recur, and then it is evidence like any other.
        if found.moves > 30 and (mark == last or mark in marks):
            repeats += 1
            continue
        if len(marks) < MOST_KEPT and found.moves > 30:
            marks.add(mark)
        total = [a + b for a, b in zip(total, found, strict=True)] if draws else list(found)
        if draws % block == 0:
            excess.append(np.zeros(len(balancer.probes)))
        excess[-1] += found.sums[OBSERVED] - found.sums[EXPECTED]
        draws, last = draws + 1, mark
        if draws == block * MOST_KEPT:
            excess, block = list(np.add(excess[::2], excess[1::2])), 2 * block
    assert balancer is not None
    blocks = np.array(excess[: draws // block]) / block
    return Track(balancer.probes, draws, repeats, *total, blocks, frozenset(marks))


def _mark(labels: np.ndarray) -> bytes:
    """A digest of which items share a label."""
    first = np.zeros(int(labels.max(initial=0)) + 1, np.int32)
    first[labels[::-1]] = np.arange(labels.size, dtype=np.int32)[::-1]
    return hashlib.blake2b(first[labels].tobytes(), digest_size=16).digest()


class Pooled:
    """Each probe's means per draw over all chains, and what they are worth.

    `sweeps` is how far its counts move between draws, as a share of one Gibbs sweep. `size` is the number of
    independent draws that so much movement gives. `scatter` and `freedom` are the variance of the mean as
    the draws themselves show it, and its degrees of freedom. `drift` is the imbalance that would account
    for the chains' net change.
    """

    @np.errstate(all="ignore")
    def __init__(self, tracks: Sequence[Track]) -> None:
        self.probes, self.chains = tracks[0].probes, len(tracks)
        self.draws = draws = sum(each.draws for each in tracks)
        self.steps = steps = draws - len(tracks)
        sums = np.sum([each.sums for each in tracks], axis=0)
        self.observed, self.expected, self.variance = sums[[OBSERVED, EXPECTED, VARIANCE]] / draws
        self.excess = self.observed - self.expected
        self.information = np.sum([each.information for each in tracks], axis=0) / draws
        self.moves = sum(each.moves for each in tracks) / draws
        self.sweeps = np.clip(np.nan_to_num(sums[MOVED] / (sums[ROOM] * steps / draws)), 0, 1)
        self.size = len(tracks) + steps / np.maximum(2 / self.sweeps - 3, 1)
        self.drift = -sums[CHANGE] / max(steps, 1) / np.maximum(self.sweeps, 1e-3)
        self.scatter, self.freedom = _scatter([each.excess for each in tracks])

    @property
    def error(self) -> np.ndarray:
        """The standard error of `excess`: by theory, or as the draws show it if that is more."""
        few = 1 + 2 / self.draws  # items that depend on each other can triple the variance
        return np.sqrt(np.fmax(few * self.variance / self.size, self.scatter))


def _scatter(series: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    values, shortest = np.concatenate(series), min(map(len, series))
    if len(values) < 3:
        return np.full((2, values.shape[1]), np.nan)  # type: ignore[return-value]
    centre, variance = values.mean(axis=0), values.var(axis=0, ddof=1)
    lagged = sum(((each[1:] - centre) * (each[:-1] - centre)).sum(axis=0) for each in series)
    correlation = np.clip(np.nan_to_num(lagged / variance / len(values)), 0, 0.99)
    size = len(values) * (1 - correlation) / (1 + correlation)
    if shortest >= LONG:
        chains = np.array([each[:shortest] for each in series])
        size = np.fmin(size, [ess_of_mean(chains[..., probe]) for probe in range(values.shape[1])])
    size = np.maximum(size, 2)
    return variance / size, size - 1
