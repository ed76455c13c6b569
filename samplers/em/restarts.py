"""Restarts and the convergence test, for any EM algorithm."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bentcoin.models import Counts, InputError, Model, as_counts, whole, within_limit
from bentcoin.samplers.protocol import Optimiser, Progress, State, silent
from bentcoin.samplers.registry import SamplerChoice, optimiser_for
from bentcoin.samplers.running.seeds import generator
from bentcoin.samplers.running.workers import in_stretches, workers

TIGHT, LOOSE = 1e-9, 5e-3  # nats per token that may be left to gain
# Budgets for one restart count work, not seconds, so that results depend on the seed alone.
CHEAP_WORK, MOST_WORK = 1e9, 1e11
ITERATION_RANGE = 2_000, 200_000
PATIENCE = 100  # iterations before a run may stop: near a saddle point EM is slow for a while


@dataclass(frozen=True, eq=False, repr=False)
class Optimum:
    """The best of several runs of EM. It is a local optimum, and topics are in no particular order.

    Attributes
    ----------
    parameters, objective, converged
        The best restart's variables by name, its last objective, and whether it met the convergence test.
    document_topic, topic_word
        P(topic | document) and P(word | topic). An empty document gets the overall weights.
    traces, restarts
        For each restart, the objective after each iteration, and the last parameters.
    tolerance
        The gain, in nats, that the convergence test allowed to be left.
    """

    parameters: dict[str, np.ndarray]
    document_topic: np.ndarray
    topic_word: np.ndarray
    objective: float
    traces: list[np.ndarray]
    converged: bool
    restarts: list[dict[str, np.ndarray]]
    tolerance: float

    def __repr__(self) -> str:
        status = "converged" if self.converged else "not converged"
        return f"Optimum(objective {self.objective:.6f}, best of {len(self.traces)}, {status})"


@dataclass(frozen=True)
class _Rule:
    """When to stop.

    The test looks at the last tenth of a run, and asks what a run as long again would gain at that pace.
    That bounds what is left even if the shortfall shrinks only as 1 / iterations, as it can at a boundary.
    No test of the pace can tell an optimum from a plateau, which EM may leave much later.
    """

    tokens: int
    tight_until: float
    stops_from: float

    def tolerance(self, done: int, objective: float) -> float:
        rounding = 1024 * math.ulp(objective)
        return self.tokens * (TIGHT if done <= self.tight_until else LOOSE) + rounding

    def met(self, done: int, window: np.ndarray) -> bool:
        gain = np.ptp(window) * done / (len(window) - 1) if len(window) > 1 else np.inf
        return bool(gain <= self.tolerance(done, window[-1]))


def _window(done: int) -> int:
    return max(10, done // 10)


def _climb(
    optimiser: Optimiser, model: Model, data: Counts, rule: _Rule, iterations: int, state: State
) -> tuple[State, bool]:
    """Up to `iterations` more. Tests fall on fixed iterations, however the run is cut into stretches."""
    pieces, done = [state["trace"]], len(state["trace"])
    end = done + iterations
    while done < end and not state["stopped"]:
        test_at = 0
        while test_at <= done:
            test_at += _window(test_at)
        pieces.append(optimiser.advance(model, data, state, min(test_at, end) - done))
        done, state["trace"] = min(test_at, end), np.concatenate(pieces)
        if done == test_at >= rule.stops_from:
            state["stopped"] = np.array(rule.met(done, state["trace"][-_window(done) :]))
    return state, bool(state["stopped"])


def maximise(
    model: Model,
    data: Any,
    *,
    restarts: int = 4,
    iterations: int | None = None,
    seed: int = 0,
    optimiser: SamplerChoice | None = None,
    strict: bool = False,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Optimum:
    """Run the model's EM from several random starts, and keep the best.

    Parameters
    ----------
    iterations
        Exactly this many for each restart. By default each runs until it converges or its budget ends.
    optimiser
        Another algorithm than the registered one.
    strict
        A run has converged when, at its recent pace, as many iterations again would gain under 1e-9 nats
        per token. Once it has cost about 1e9 multiplications, 0.005 suffices. A strict run never
        relaxes the test, and makes 1,000 iterations before it may stop, not 100.
    jobs, executor
        Restarts run on `jobs` threads, or on any `concurrent.futures.Executor`. Neither changes a result.

    Examples
    --------
    >>> from bentcoin.models import PLSA
    >>> best = maximise(PLSA(topics=2), [[4, 0, 1], [0, 4, 1]])
    >>> round(best.objective, 4), best.converged
    (-11.9355, True)
    """
    data, optimiser = as_counts(data), optimiser_for(model, optimiser)
    if not data.tokens:
        raise InputError("EM needs at least one token, but every count is zero.")
    within_limit("chains", whole(restarts, "restarts", 1), "The restarts")
    topics = model.variables(data)["phi"].shape[0]
    work = (topics + 8) * (data.counts.nnz + sum(data.shape))
    budget = int(np.clip(MOST_WORK / work, *ITERATION_RANGE))
    most = budget if iterations is None else whole(iterations, "iterations", 1)
    memory = 8 * restarts * (3 * (topics + 8) * sum(data.shape) + 2 * data.counts.nnz + 2 * most)
    within_limit("bytes of memory", memory, "EM", "Use fewer topics, restarts or iterations.")
    tight_until, patience = (math.inf, 10 * PATIENCE) if strict else (CHEAP_WORK / work, PATIENCE)
    rule = _Rule(data.tokens, tight_until, patience if iterations is None else math.inf)
    fresh = {"trace": np.empty(0), "stopped": np.array(False)}
    states = [optimiser.init(model, data, generator(seed, restart)) | fresh for restart in range(restarts)]
    with workers(executor, jobs) as pool:
        for done, stopped in in_stretches(pool, partial(_climb, optimiser, model, data, rule), states, most):
            progress("EM", most if all(stopped) else done, most)
            if all(stopped):
                break
    traces = [state["trace"] for state in states]
    found = [optimiser.parameters(model, data, state) for state in states]
    best = int(np.argmax([trace[-1] for trace in traces]))
    trace = traces[best]
    return Optimum(
        parameters=found[best],
        document_topic=optimiser.document_topic(model, data, found[best]),
        topic_word=found[best]["phi"],
        objective=float(trace[-1]),
        traces=traces,
        converged=rule.met(len(trace), trace[-_window(len(trace)) :]),
        restarts=found,
        tolerance=rule.tolerance(len(trace), trace[-1]),
    )
