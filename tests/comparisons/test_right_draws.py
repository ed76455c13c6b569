"""Right draws that look wrong: rounded, out of order, short of a mode, or with labels of their own."""

import numpy as np
import pytest
from alarms import ROWS

from bentcoin.comparisons import builtin_cases, check
from bentcoin.formats import StoredDraws
from bentcoin.models import BetaBernoulli, Mixture
from bentcoin.samplers.functions.digits import Digits, digits_of


@pytest.mark.parametrize("name", ["shuffled", "interleaved", "shuffled-slow"])
def test_a_hidden_order_neither_fails_nor_passes_and_says_what_to_save(name):
    results = [ROWS[name].run(seed) for seed in range(6)]
    assert {result.verdict for result in results} == {"inconclusive"}
    assert any("columns `chain` and `draw`" in result.reason for result in results)


def test_a_large_error_fails_in_any_order():
    p = np.random.default_rng(0).beta(2, 4, (1, 10_000))
    assert check(BetaBernoulli(), "HHHT", StoredDraws({"p": p}, in_order=False)).verdict == "fail"


def test_draws_shuffled_across_numbered_chains_are_recognised():
    rng = np.random.default_rng(0)
    p = rng.permutation(rng.beta(4, 2, 200).repeat(50)).reshape(4, -1)
    assert check(BetaBernoulli(), "HHHT", StoredDraws({"p": p})).judgement.cause == "order"


@pytest.mark.parametrize(
    "name", ["die-million-6g", "die-million-float32", "die-sparse-6f", "lda-3f", "coin-3f"]
)
def test_rounded_draws_pass(name):
    assert ROWS[name].run(0).verdict == "pass"


def test_draws_that_were_rounded_and_then_normalised_pass():
    case = builtin_cases()["tiny"]
    phi = (
        case.model.exact_draws(case.data, 16_000, np.random.default_rng(0))["phi"]
        .reshape(4, -1, 2, 4)
        .round(3)
    )
    assert (
        check(case.model, case.data, StoredDraws({"phi": phi / phi.sum(axis=-1, keepdims=True)})).verdict
        == "pass"
    )


def test_draws_rounded_too_coarsely_are_told_so():
    p = np.random.default_rng(0).beta(3001, 1001, (4, 2500)).round(2)
    result = check(BetaBernoulli(), [[3000, 1000]], StoredDraws({"p": p}))
    assert (result.verdict, "more digits" in result.reason) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("form", "digits"),
    [("%.17g", None), ("%.6f", Digits(6, 6)), ("%.4g", Digits(None, 4)), ("%.0f", Digits(2, 2))],
)
def test_the_digits_are_read_off_the_values(form, digits):
    values = np.random.default_rng(0).random(1000) ** 4
    assert digits_of(np.array([float(form % value) for value in values])) == digits


@pytest.mark.parametrize("seed", [1, 10, 14])  # those on which a check without the guard fails
def test_a_sampler_that_crosses_modes_slowly_is_not_failed(seed):
    assert ROWS["overlap-parameters"].run(seed).verdict == "inconclusive"


def test_a_missed_mode_excuses_no_other_error():
    case, rng = builtin_cases()["two-modes"], np.random.default_rng(0)
    drawn = case.model.exact_draws(case.data, 30_000, rng)
    phi = drawn["phi"][drawn["z"][:, -1] != drawn["z"][:, -2]][:8000].reshape(4, 2000, 2, 4)
    assert check(case.model, case.data, StoredDraws({"phi": phi})).verdict == "inconclusive"
    assert check(case.model, case.data, StoredDraws({"phi": (phi + 0.25) / 2})).verdict == "fail"


def test_chains_with_labels_of_their_own_pass():
    model, table, rng = (
        Mixture(3, 1.0, 0.5),
        np.kron(np.eye(3, dtype=int), [[4], [3]]),
        np.random.default_rng(0),
    )
    z = model.exact_draws(table, 16_000, rng)["z"]
    firsts = (z[..., None] == np.arange(3)).argmax(axis=1) + 9 * ~(z[..., None] == np.arange(3)).any(axis=1)
    z = np.take_along_axis(firsts.argsort().argsort(), z, axis=1).reshape(4, 4000, -1)
    z = np.stack([rng.permutation(3)[chain] for chain in z])
    assert check(model, table, StoredDraws({"z": z})).verdict == "pass"
