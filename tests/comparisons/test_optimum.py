import json
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import xlogy

from bentcoin.comparisons.engines.optimum import compare_optimum
from bentcoin.models import PLSA, InputError, Mixture
from bentcoin.samplers.em import restarts
from bentcoin.samplers.plsa import PLSAEM

TABLE = np.array([[6, 2, 1, 0, 1], [1, 5, 0, 3, 2], [0, 1, 7, 2, 1], [3, 0, 2, 4, 9]])


@dataclass
class DenseEM(PLSAEM):
    """The lecture's EM on a dense table, with a fault planted or without."""

    fault: str = ""

    def init(self, model, data, rng):
        return {
            name: rng.dirichlet(np.ones(v.shape[-1]), v.shape[:-1])
            for name, v in model.variables(data).items()
        }

    def advance(self, model, data, state, iterations):
        return np.array([self.step(data.counts.toarray(), state) for _ in range(iterations)])

    def step(self, table, state):
        joint = self.joint(state)
        counts = table > 0 if self.fault == "counts ignored" else table
        expected = counts * joint / (joint.sum(axis=0) + 1e-300) + 0.01 * (self.fault == "smoothed")
        for name, axes in {"weight": (1, 2), "psi": 2, "phi": 1}.items():
            if self.fault not in (f"{name} never updated", "never moves"):
                sums = expected.sum(axis=axes) ** (1.2 if self.fault == "sharpened" else 1)
                state[name] = sums / (
                    table.sum() if self.fault == "one total" else sums.sum(-1, keepdims=True)
                )
        if self.fault == "NaN":
            state["phi"][0, 0] = np.nan
        return xlogy(table, self.joint(state).sum(axis=0)).sum() + 1e-6 * (self.fault == "misreported")

    def joint(self, state):
        return np.einsum("k,kd,kw->kdw", state["weight"], state["psi"], state["phi"])

    def parameters(self, model, data, state):
        return {name: state[name] for name in ("weight", "psi", "phi")}


class StartsAtTheSaddle(DenseEM):
    def init(self, model, data, rng):
        """Equal topics stay equal under a correct EM."""
        state = super().init(model, data, rng)
        return {"weight": np.full(2, 0.5), "psi": state["psi"][[0, 0]], "phi": state["phi"][[0, 0]]}

    def parameters(self, model, data, state):
        nudge = 1e-6 * np.array([[1, -1, 0, 0, 0], [-1, 1, 0, 0, 0]])
        return super().parameters(model, data, state) | {"phi": state["phi"] + nudge}


@pytest.mark.parametrize(
    ("table", "topics"),
    [
        (TABLE, 1),
        (TABLE, 2),
        (TABLE, 7),
        (TABLE * 10**8, 3),
        ([[4, 0, 1], [0, 4, 1]], 5),
        ([[1, 1], [0, 0], [2, 0]], 2),
        ([[0, 0, 3, 0]], 3),
        ([[3], [1]], 2),
        ([[3]], 1),
    ],
)
def test_correct_em_passes(table, topics):
    result = compare_optimum(PLSA(topics), table)
    assert [result.verdict, *(j.verdict for j in result.engines.values())] == ["pass"] * 3


@pytest.mark.parametrize("seed", range(12))
def test_correct_em_passes_on_random_tables(seed):
    rng = np.random.default_rng(seed)
    table = rng.poisson(3 * rng.gamma(0.5, size=rng.integers(3, 10, 2)))
    assert compare_optimum(PLSA(2 + seed % 4), table, seed=seed).verdict == "pass"


def test_the_faults_host_passes_without_them():
    assert compare_optimum(PLSA(2), TABLE, optimiser=DenseEM(), restarts=1).verdict == "pass"


@pytest.mark.parametrize(
    ("fault", "condition"),
    [
        ("misreported", 0),
        ("one total", 0),
        ("NaN", 0),
        ("sharpened", 1),
        ("counts ignored", 2),
        ("smoothed", 2),
        ("psi never updated", 2),
        ("weight never updated", 2),
        ("never moves", 2),
    ],
)
def test_a_wrong_step_fails(fault, condition, monkeypatch):
    monkeypatch.setattr(restarts, "ITERATION_RANGE", (2000, 2000))
    result = compare_optimum(PLSA(2), TABLE, optimiser=DenseEM(fault), restarts=1)
    assert result.verdict == result.engines["numba"].verdict == result.conditions[condition].verdict == "fail"


def test_running_out_of_iterations_is_inconclusive(monkeypatch):
    monkeypatch.setattr(restarts, "ITERATION_RANGE", (5, 5))
    result = compare_optimum(PLSA(2), TABLE)
    assert result.verdict == "inconclusive"
    assert "ran out of iterations" in result.reason


def test_a_saddle_point_is_inconclusive():
    result = compare_optimum(PLSA(2), TABLE, optimiser=StartsAtTheSaddle(), restarts=1)
    assert result.verdict == "inconclusive"
    assert "plateau" in result.reason


def test_the_result_is_plain_data_with_the_trace_inside_its_band():
    record = json.loads(json.dumps(compare_optimum(PLSA(2), TABLE, seed=3).to_json()))
    assert (record["judge"], record["seed"], len(record["conditions"])) == ("agreement", 3, 3)
    curve = record["curve"]
    assert np.all(np.diff([curve["lower"], curve["y"], curve["upper"]], axis=0) > 0)


@pytest.mark.parametrize(
    ("model", "table", "message"),
    [
        (Mixture(2), TABLE, "has a posterior"),
        (PLSA(2), np.eye(600), "Use fit"),
        (PLSA(2), [[0]], "one token"),
    ],
)
def test_refusals(model, table, message):
    with pytest.raises(InputError, match=message):
        compare_optimum(model, table)
