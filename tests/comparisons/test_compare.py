from dataclasses import dataclass, replace

import numpy as np
import pytest
from planted import Textbook

from bentcoin.comparisons import builtin_cases, compare, export, run_zoo
from bentcoin.comparisons.zoo import SHOWN
from bentcoin.formats import OutputFolder, load_draws, read_counts
from bentcoin.models import LDA, MODELS, BetaBernoulli, InputError, OutOfReach
from bentcoin.samplers import register
from bentcoin.samplers.beta_bernoulli import CoinUrnGibbs
from bentcoin.samplers.dirichlet_multinomial import UrnGibbs

CASES = builtin_cases()
QUICK = [
    "four-tosses",
    "ten-tosses",
    "bag-of-coins",
    "loaded-die",
    "mixture-asymmetric",
    "tiny",
    "tiny-asymmetric",
]


@pytest.mark.parametrize("name", QUICK)
def test_our_samplers_pass(name):
    result = compare(CASES[name].model, CASES[name].data, engines=["numba"])
    assert (result.verdict, result.judge) == ("pass", "exact"), result
    assert [entry.verdict for entry in result.evidence] == [None, "pass"]


class ForgetfulUrn(UrnGibbs):
    """Leaves the prior's balls out of the Gibbs step's urn."""

    def urn(self, model, data):
        return data.word_totals + 0.01


class ForgetfulCoinUrn(ForgetfulUrn, CoinUrnGibbs):
    pass


@pytest.mark.parametrize(
    ("name", "sampler"),
    [
        ("four-tosses", ForgetfulCoinUrn()),
        ("loaded-die", ForgetfulUrn()),
        ("bag-of-coins", Textbook("prior_fair taken for bent")),
        ("mixture-2", Textbook("no decrement")),
        ("tiny", Textbook("no decrement")),
        ("tiny", Textbook("β for Vβ")),
        ("tiny-asymmetric", Textbook("asymmetric α reversed")),
    ],
)
def test_a_bug_in_the_gibbs_step_fails(name, sampler):
    result = compare(CASES[name].model, CASES[name].data, engines=["numba"], sampler=sampler)
    assert result.verdict == "fail"
    assert result.reason.startswith("The numba sampler disagrees")


def test_the_whole_zoo_passes_with_both_engines():
    zoo = run_zoo()
    both = {c.run.model.name for c in zoo.comparisons if {j.verdict for j in c.engines.values()} == {"pass"}}
    assert zoo.verdict == "pass", zoo
    assert both == set(MODELS)
    assert [comparison.case for comparison in zoo.comparisons] == list(SHOWN)


@dataclass(frozen=True)
class Misdeclared(BetaBernoulli):
    def to_pymc(self, data):
        return BetaBernoulli(self.alpha + 1, self.beta).to_pymc(data)


class NothingExact:
    def exact_draws(self, data, draws, rng):
        raise OutOfReach("Not for this model.")


@dataclass(frozen=True)
class Unsolved(NothingExact, BetaBernoulli):
    pass


@dataclass(frozen=True)
class UnsolvedAndMisdeclared(NothingExact, Misdeclared):
    pass


def test_pymc_is_on_trial_too():
    result = compare(Misdeclared(), "HHTH", tolerance=0.2)
    assert (result.verdict, result.engines["numba"].verdict) == ("fail", "pass")
    assert result.reason.startswith("PyMC disagrees")


def test_with_no_exact_judge_agreement_passes_and_disagreement_blames_neither():
    agreed, split = (
        compare(model, "HHTH", tolerance=0.2) for model in (Unsolved(), UnsolvedAndMisdeclared())
    )
    assert (agreed.verdict, agreed.judge) == ("pass", "agreement")
    assert {split.verdict, *(judgement.verdict for judgement in split.engines.values())} == {"inconclusive"}
    assert compare(Unsolved(), "HHTH", engines=["numba"]).verdict == "inconclusive"


def test_a_wrong_evidence_fails_our_sampler():
    @dataclass(frozen=True)
    class WithCoefficient(BetaBernoulli):
        def log_evidence(self, data):
            return super().log_evidence(data) + self.log_orderings(data)

    result = compare(WithCoefficient(), "HHTH", engines=["numba"])
    assert (result.verdict, "log evidence" in result.reason) == ("fail", True)


def test_given_lengths_are_kept_to_and_a_registered_sampler_is_used():
    @dataclass(frozen=True)
    class Mine(BetaBernoulli):
        pass

    register(Mine, lambda model, data, *, draws, rng: {"p": rng.random(draws)})
    result = compare(Mine(), "HHTH", engines=["numba"], chains=3, draws=700, thin=2)
    assert (result.verdict, result.draws.posterior["p"].shape) == ("fail", (3, 700))


def test_a_registered_function_with_the_wrong_shape_gets_a_message():
    with pytest.raises(InputError, match="should have"):
        compare(
            BetaBernoulli(),
            "H",
            engines=["numba"],
            sampler=lambda model, data, *, draws, rng: {"p": np.ones(3)},
        )


def test_an_interrupt_is_not_swallowed_by_pymc():
    seen = []

    def interrupt_once(task, done, total):
        seen.append(done)
        if len(seen) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        compare(BetaBernoulli(), "HHTH", engines=["pymc"], progress=interrupt_once)
    assert len(seen) == 1


def test_a_large_corpus_is_refused_at_once():
    with pytest.raises(InputError, match="fit"):
        compare(LDA(20), np.full((300, 300), 2))


def test_an_export_reads_back(tmp_path):
    case = CASES["tiny-asymmetric"]
    result = export(case.model, case.data, name=case.name, chains=2, draws=50)
    OutputFolder(tmp_path).publish(result.files())
    assert {read_counts(tmp_path / name).digest for name in ("data.json", "data.R")} == {case.data.digest}
    assert load_draws(tmp_path / "draws.nc").posterior["z"].shape == (2, 50, 12)
    assert result.log_evidence == case.model.log_evidence(case.data)
    assert (tmp_path / "posterior_database/posteriors/tiny_asymmetric-lda.json").exists()


def test_out_of_reach_only_the_data_are_exported():
    result = export(replace(CASES["tiny"].model, topics=9), np.full((30, 30), 2))
    assert (result.log_evidence, set(result.files())) == (None, {"data.json", "data.R"})
