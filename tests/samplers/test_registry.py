"""Choosing samplers by name, and users' functions through the one adapter."""

from dataclasses import dataclass

import numpy as np
import pytest
from planted import Textbook

from bentcoin.analysis import fit
from bentcoin.comparisons import audit, compare
from bentcoin.models import LDA, MODELS, PLSA, BetaBernoulli, Counts, Gamma, InputError, Mixture
from bentcoin.samplers import register, sample
from bentcoin.samplers.em import maximise
from bentcoin.samplers.lda import LDAGibbs
from bentcoin.samplers.registry import algorithm_for

TINY, MODEL = [[2, 1, 0, 1], [0, 1, 3, 0], [1, 0, 1, 2]], LDA(2, 1.0, 0.5)


def from_one(model, data, *, draws, rng):
    return {"z": Textbook()(model, data, draws=draws, rng=rng)["z"] + 1}


@pytest.mark.parametrize("name", MODELS)
def test_each_model_has_a_textbook_sampler_under_its_own_file_name(name):
    model = MODELS[name](2) if name in ("lda", "mixture", "plsa") else MODELS[name]()
    module = type(algorithm_for(model, "textbook")).__module__
    assert module == type(model).__module__.replace("models", "samplers")


def test_the_fast_em_follows_the_textbook_one():
    fast, plain = (maximise(PLSA(3), TINY, optimiser=name, iterations=30) for name in ("fast", "textbook"))
    np.testing.assert_allclose(fast.traces, plain.traces, rtol=1e-9)
    assert compare(PLSA(2), TINY, sampler="textbook").verdict == "pass"


def test_a_named_sampler_is_offered_and_an_unnamed_one_takes_over():
    @dataclass(frozen=True)
    class Mine(BetaBernoulli):
        pass

    def constant(value):
        return lambda model, data, *, draws, rng: {"p": np.full(draws, value)}

    register(Mine, constant(0.25), "quarter")
    assert sample(Mine(), "H").posterior["p"].std() > 0
    assert (sample(Mine(), "H", sampler="quarter").posterior["p"] == 0.25).all()
    for value in (0.5, 0.75):
        register(Mine, constant(value))
        assert (sample(Mine(), "H").posterior["p"] == value).all()
    assert sample(Mine(), "H", sampler="textbook").posterior["p"].std() > 0
    with pytest.raises(InputError, match="one of textbook, file"):
        sample(BetaBernoulli(), "H", sampler="quarter")


def test_labels_from_one_serve_compare_and_fit_as_they_do_the_audit():
    assert compare(MODEL, TINY, sampler=from_one, engines=["numba"]).verdict == "pass"

    @dataclass(frozen=True)
    class Mine(LDA):
        pass

    register(Mine, lambda model, data, **run: from_one(LDA(2, 1.0, 0.5), data, **run))
    result = fit(Mine(2, 1.0, 0.5), [[9, 1, 0], [8, 0, 0], [0, 0, 7]], test=[[2, 0, 0]])
    assert result.topic_table(words=1)["word"].tolist() == ["1", "3"]
    assert (result.convergence.status, "completion" in result.perplexity) == ("healthy", True)


class Drifting(LDAGibbs):
    """Adds a wrong move to `advance`, and to nothing else."""

    def advance(self, model, data, state, sweeps, trace=None):
        super().advance(model, data, state, sweeps, trace)
        for z in (state["z"][None], *([trace["z"]] if trace else [])):
            z[:, 0] = np.where(z[:, 2] == z[:, 3], z[:, 1], z[:, 0])


def test_a_move_added_to_advance_meets_the_audit():
    assert audit(LDA, Drifting(), jobs=1).verdict == "fail"


@pytest.mark.parametrize("model", [MODEL, Mixture(2, Gamma(2, 1))])
def test_recording_moves_a_chain_just_as_advancing_does(model):
    sampler, data = algorithm_for(model), Counts(TINY)
    first, second = (sampler.init(model, data, np.random.default_rng(0)) for _ in range(2))
    drawn = sampler.record(model, data, first, 5, 3)
    for z in drawn["z"]:
        sampler.advance(model, data, second, 3)
        assert (z == second["z"]).all()


@pytest.mark.parametrize(
    "call",
    [
        lambda: compare(PLSA(2), TINY, draws=10),
        lambda: compare(PLSA(2), TINY, tolerance=0.1),
        lambda: compare(PLSA(2), TINY, engines=["numba"]),
        lambda: compare(MODEL, TINY, engines=["pymc"], thin=2),
        lambda: fit(PLSA(2), TINY, warmup=10),
        lambda: fit(PLSA(2), TINY, checkpoint="unused.npz"),
        lambda: fit(BetaBernoulli(), "HT", thin=2),
        lambda: fit(MODEL, TINY, sampler=from_one, warmup=5),
        lambda: audit(MODEL, "bentcoin", data=TINY, case="asymmetric"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(call):
    with pytest.raises(InputError, match=r"leave (it )?out"):
        call()
