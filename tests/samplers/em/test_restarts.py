import pickle
from concurrent.futures import Executor

import numpy as np
import pytest

from bentcoin.models import LDA, PLSA, InputError, Mixture
from bentcoin.samplers.em import maximise, restarts
from bentcoin.samplers.kernels.plsa import FastPLSAEM
from bentcoin.samplers.running import workers

TABLE = np.random.default_rng(0).poisson(1, (10, 12))


class Copying(Executor):
    """Like a pool of processes, it shares no memory with its tasks."""

    def map(self, function, items):
        return [pickle.loads(pickle.dumps(function))(pickle.loads(pickle.dumps(item))) for item in items]


@pytest.mark.parametrize("model", [PLSA(3), Mixture(3)])
def test_results_depend_on_the_seed_alone(model, monkeypatch):
    first, other = maximise(model, TABLE, jobs=4), maximise(model, TABLE, seed=1)
    monkeypatch.setattr(workers, "STRETCH_SECONDS", 0)
    again = maximise(model, TABLE, restarts=2, executor=Copying())
    for restart in range(2):
        np.testing.assert_array_equal(again.traces[restart], first.traces[restart])
        np.testing.assert_array_equal(again.restarts[restart]["phi"], first.restarts[restart]["phi"])
    assert len({trace[0] for trace in first.traces + other.traces}) == 8


def test_the_best_restart_is_kept():
    model = PLSA(4)
    best = maximise(model, TABLE, restarts=6)
    ends = [model.log_likelihood(TABLE, {k: v[None] for k, v in found.items()})[0] for found in best.restarts]
    assert ends == pytest.approx([trace[-1] for trace in best.traces])
    assert min(ends) + 0.01 < best.objective == pytest.approx(max(ends))
    assert best.parameters is best.restarts[np.argmax(ends)]


@pytest.mark.parametrize(("iterations", "converged"), [(1, False), (7, False), (20_001, True)])
def test_given_iterations_are_kept_to(iterations, converged):
    best = maximise(PLSA(3), TABLE, iterations=iterations)
    assert [len(trace) for trace in best.traces] == [iterations] * 4
    assert best.converged == converged


@pytest.mark.parametrize("shortfall", [lambda t: 0.999**t, lambda t: 1 / t**2, lambda t: 1e-3 / t])
def test_a_run_stops_when_what_is_left_is_within_the_tolerance(shortfall):
    class Scripted(FastPLSAEM):
        def advance(self, model, data, state, iterations):
            state["done"] = state.get("done", 0) + iterations
            return -shortfall(state["done"] - np.arange(iterations)[::-1])

    best = maximise(PLSA(3), TABLE, optimiser=Scripted(), restarts=1)
    assert best.converged
    assert best.tolerance / 1000 < -best.objective <= best.tolerance


def test_a_costly_run_settles_for_less_unless_it_is_strict(monkeypatch):
    monkeypatch.setattr(restarts, "CHEAP_WORK", 0)
    assert maximise(PLSA(3), TABLE).tolerance == pytest.approx(0.005 * TABLE.sum())
    assert maximise(PLSA(3), TABLE, strict=True).tolerance < 1e-6


def test_progress_reaches_its_end():
    calls = []
    maximise(PLSA(3), TABLE, progress=lambda *call: calls.append(call))
    assert calls[0][1] < calls[-1][1] == calls[-1][2]


@pytest.mark.parametrize(
    ("model", "table", "options", "message"),
    [
        (LDA(2), TABLE, {}, "no EM"),
        (PLSA(2), [[0, 0]], {}, "at least one token"),
        (PLSA(2), TABLE, {"restarts": 0}, "restarts"),
        (PLSA(2), TABLE, {"iterations": 0}, "iterations"),
        (PLSA(2), TABLE, {"iterations": 10**12}, "memory"),
        (PLSA(2), TABLE, {"seed": -1}, "seed"),
    ],
)
def test_bad_requests_are_refused(model, table, options, message):
    with pytest.raises(InputError, match=message):
        maximise(model, table, **options)
