import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bentcoin.analysis.fitting.diagnosis import diagnose
from bentcoin.samplers.running.lengths import Lengths, Settings

NOISE = np.random.default_rng(0).normal(size=(4, 1000))
CHAIN = np.arange(4)[:, None]


def judge(values):
    series = {"good": ("good", NOISE[: len(values), : values.shape[1]]), "x": ("x", values)}
    return diagnose(series, Lengths(0, values.shape[1], 1), Settings(len(values), None, None, None, None), 9)


@pytest.mark.parametrize(
    ("values", "status"),
    [
        (NOISE, "healthy"),
        (100 + (NOISE > 0) + 1e-13 * CHAIN, "healthy"),  # chains that differ only by rounding
        (NOISE + 5 * CHAIN, "modes"),
        (0 * NOISE + CHAIN, "modes"),
        (NOISE + np.linspace(0, 9, 1000), "unsettled"),
        (NOISE[:, :50], "unsettled"),
        (NOISE * (CHAIN > 0), "unsettled"),
        (0 * NOISE + 3, "undiagnosed"),
        (np.where(NOISE > 3, np.nan, NOISE), "undiagnosed"),
        (NOISE[:1], "undiagnosed"),
        (NOISE[:, :3], "undiagnosed"),
    ],
)
def test_each_kind_of_trace_gets_its_diagnosis(values, status):
    convergence = judge(values)
    assert convergence.status == status
    assert convergence.stopped == ("healthy" if status == "healthy" else "budget")


def maybe(least, most):
    return st.none() | st.integers(least, most)


@given(maybe(0, 5000), maybe(1, 3000), maybe(1, 50), maybe(0, 50_000))
def test_plans_keep_to_given_lengths_and_to_the_budget(warmup, draws, thin, spare):
    most = None if spare is None else (warmup or 0) + (draws or 1) * (thin or 1) + spare
    settings = Settings(4, warmup, draws, thin, most)
    plans = settings.stages(2000)
    assert [plan.end for plan in plans] == sorted({plan.end for plan in plans})
    for plan in plans:
        assert plan.warmup >= 0
        assert plan.end <= settings.budget(2000)
        assert all(
            asked in (None, got)
            for asked, got in zip((warmup, draws, thin), vars(plan).values(), strict=True)
        )
        assert len(plan.sweeps(16)) <= 16
        assert plan.sweeps(16)[-1] == plan.end
        assert np.isin(plan.sweeps(16), plan.sweeps()).all()
