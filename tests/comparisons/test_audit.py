import textwrap
from dataclasses import dataclass, replace

import numpy as np
import pytest
from planted import CATALOGUE, Textbook

from bentcoin.comparisons import SamplerError, assert_correct, audit
from bentcoin.comparisons.audit import functions_of
from bentcoin.comparisons.audits import calibration, posterior, schedule, stepping
from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.audits.pool import watched_pool
from bentcoin.models import (
    LDA,
    PLSA,
    BetaBernoulli,
    DirichletMultinomial,
    FairOrBent,
    Gamma,
    InputError,
    Mixture,
    OutOfReach,
)
from bentcoin.samplers.functions.ours import SamplerFunctions
from bentcoin.samplers.kernels.lda.gibbs import FastLDAGibbs
from bentcoin.samplers.lda import LDAGibbs
from bentcoin.samplers.protocol import silent


@pytest.fixture
def context(here):
    with watched_pool(here["executor"], 1, 60, silent) as shop:
        yield lambda sampler, case, **more: AuditContext(
            replace(functions_of(case.model, sampler, **more), first_label=0), case, shop, seed=0, spacing=2
        )


@pytest.mark.parametrize(("model", "bug"), CATALOGUE)
def test_each_planted_bug_is_failed(model, bug, here):
    result = audit(model, Textbook(bug), **here)
    assert result.verdict == "fail"
    assert f"case={result.trials[-1].case!r}" in result.reproduce


@pytest.mark.parametrize("model", [BetaBernoulli, FairOrBent, DirichletMultinomial, Mixture, LDA])
@pytest.mark.parametrize("sampler", ["bentcoin", Textbook()])
def test_correct_samplers_pass(model, sampler, here):
    skip = ["scale"] * (model in (Mixture, LDA) and sampler == "bentcoin")  # the next test has the kernels
    assert assert_correct(model, sampler, tolerance=0.1, skip=skip, **here).bound <= 0.1


@pytest.mark.parametrize("path", ["dense", "sparse"])
def test_every_kernel_path_passes(path, here):
    result = assert_correct(LDA, path, tolerance=0.1, **here)
    assert {"at scale", "conditionals at real size", "Geweke", "invariance", "calibration"} <= {
        trial.test for trial in result.trials
    }


@pytest.mark.parametrize("path", ["dense", "sparse"])
def test_every_kernel_path_passes_with_several_vectors_of_topics(path, here):
    model = LDA(37, tuple(np.linspace(0.02, 0.3, 37)), 0.4)
    assert_correct(
        model,
        FastLDAGibbs(path),
        data=[[2, 0], [0, 1], [1, 0]],
        tolerance=0.1,
        skip=["calibration", "geweke"],
        **here,
    )


def test_learned_priors_pass_gewekes_test_and_quadrature(here):
    result = assert_correct(
        LDA(2, Gamma(4, 3), Gamma(5, 6)),
        "bentcoin",
        tolerance=0.15,
        skip=["calibration", "invariance"],
        **here,
    )
    assert {"alpha", "beta"} <= {finding.name for finding in result.trials[-1].judgement.findings}
    assert "Geweke" in {trial.test for trial in result.trials}


def test_an_update_of_alpha_without_its_jacobian_fails_both(context, here):
    def wrong(model):
        return replace(model, alpha=Gamma(model.alpha.shape - 1, model.alpha.rate))

    def sample(model, data, *, draws, rng):
        return SamplerFunctions(LDAGibbs(), warmup=20)(wrong(model), data, draws=draws, rng=rng)

    def step(model, data, state, *, rng):
        return SamplerFunctions(LDAGibbs()).step(wrong(model), data, state, rng=rng)

    model = LDA(2, Gamma(2, 2))
    assert audit(model, sample, **here).verdict == "fail"
    assert stepping.geweke(context(sample, model.audit_cases()[0], step=step), 1e-4, 0).verdict == "fail"


def test_a_slow_correct_sampler_is_not_failed(here):
    assert audit(LDA, Textbook(laziness=0.97), case="four-tokens", tolerance=0.1, **here).verdict == "pass"


@pytest.mark.parametrize(("bug", "verdict"), [("", "pass"), ("data ignored", "fail")])
def test_each_replicated_test_can_fail_on_its_own(context, bug, verdict):
    case = replace(LDA(2).audit_cases()[1], model=LDA(3, 1.4, 0.2))
    trial = context(Textbook(bug), case, step=Textbook(bug).step)
    assert calibration.run(trial, 1e-4, 0).verdict == verdict
    assert stepping.invariance(trial, 1e-4, 0).verdict == verdict
    assert stepping.geweke(trial, 1e-4, 0).verdict == verdict


def test_a_step_that_hands_back_stale_parameters_is_judged_on_what_it_moves(here):
    def step(model, data, state, *, rng):
        return state | Textbook().step(model, data, state, rng=rng)

    assert_correct(LDA, Textbook(), step=step, case="three-topics", tolerance=0.1, **here)


@pytest.mark.parametrize(
    ("field", "words"), [("beta", "fault is in the word term"), ("alpha", "term in alpha")]
)
def test_a_wrong_conditional_is_found_with_no_sampling_and_its_term_is_named(field, words, here):
    def conditional(model, data, z, index):
        return LDAGibbs().conditional(replace(model, **{field: 1.01 * getattr(model, field)}), data, z, index)

    result = audit(LDA, Textbook(), conditional=conditional, **here)
    assert [(trial.test, trial.verdict) for trial in result.trials] == [("conditional", "fail")]
    assert words in result.reason


def test_a_failure_is_reproduced_by_its_case_alone(here):
    whole = audit(LDA, Textbook("asymmetric α reversed"), **here)
    assert audit(LDA, Textbook("asymmetric α reversed"), case="asymmetric", **here).reason == whole.reason


@pytest.mark.parametrize(
    ("per_call", "per_draw", "words"),
    [(0, 1e-4, "With `--tolerance 0.25`"), (1, 0, "`--skip calibration,scale`")],
)
def test_a_slow_sampler_is_told_early_what_would_shorten_the_audit(
    here, monkeypatch, per_call, per_draw, words
):
    def timed(context, *arguments):
        return replace(having_run(context, *arguments), call_seconds=per_call, draw_seconds=per_draw)

    having_run, said = posterior._having_run, []
    monkeypatch.setattr(posterior, "_having_run", timed)
    monkeypatch.setattr(schedule, "LONG_SECONDS", 0)
    audit(BetaBernoulli, Textbook(), tolerance=0.05, skip=["scale"], notify=said.append, **here)
    assert len(said) == 1
    assert words in said[0]


def write_sampler(tmp_path, body):
    path = tmp_path / "models.py"
    path.write_text(
        "import ctypes, numpy as np\n\ndef sample(model, data, *, draws, rng):\n"
        + textwrap.indent(body, "    ")
    )
    return f"{path}:sample"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return 1 / 0", r'(?s)models.py", line 4.*ZeroDivisionError'),
        ("while True: pass", r'(?s)hang.*models.py", line 4'),
        ("ctypes.string_at(0)", r'(?s)crashed.*models.py", line 4'),
        ("return {'p': np.zeros((draws, 3))}", r"shape \(100, 3\)"),
        ("return np.zeros(draws)", "dict of arrays"),
        ("return {'q': np.zeros(draws)}", "none of the model's variables"),
    ],
)
def test_a_broken_sampler_gets_a_clear_message(tmp_path, body, words):
    with pytest.raises(SamplerError, match=words):
        audit(BetaBernoulli, write_sampler(tmp_path, body), timeout=2 if "while" in body else 60, jobs=1)


class Unloadable:
    def __call__(self, model, data, *, draws, rng):
        return {"p": rng.random(draws)}

    def __reduce__(self):
        return int, ("not a number",)


def test_a_sampler_that_a_worker_cannot_load_is_told_what_to_do():
    with pytest.raises(SamplerError, match="cannot be sent"):
        audit(BetaBernoulli, Unloadable(), jobs=1)


def from_one(model, data, *, draws, rng):
    if model.labelled:
        raise NotImplementedError("symmetric priors only")
    return {"z": Textbook()(model, data, draws=draws, rng=rng)["z"] + 1}


def test_a_test_files_function_runs_in_workers_with_labels_from_one_and_unsupported_cases_listed():
    result = assert_correct(LDA, from_one, tolerance=0.1, skip=["scale"], jobs=1)
    assert any("symmetric priors only" in line for line in result.unchecked)


def test_a_sampler_that_supports_no_case_does_not_pass(here):
    def sample(model, data, *, draws, rng):
        raise NotImplementedError

    assert audit(LDA, sample, **here).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("model", "sampler", "options"),
    [
        (PLSA, "bentcoin", {}),
        (LDA, "nothing", {}),
        (LDA, "missing.py:f", {}),
        (Mixture, "tomotopy", {}),
        (LDA, "bentcoin", {"case": "x"}),
        (LDA, "bentcoin", {"skip": ["posterior"]}),
    ],
)
def test_bad_requests_are_refused(model, sampler, options):
    with pytest.raises(InputError):
        audit(model, sampler, **options)


def test_tomotopy_passes(here):
    pytest.importorskip("tomotopy")
    assert_correct(LDA, "tomotopy", tolerance=0.1, skip=["calibration"], **here)


def test_the_lda_package_fails_and_the_lag_is_named(here):
    pytest.importorskip("lda")
    result = audit(LDA, "lda-package", case="one-word", **here)
    assert (result.verdict, "lag 8,192 (131,072 tokens" in result.reason) == ("fail", True)


def test_a_variational_method_has_its_error_measured(here):
    pytest.importorskip("sklearn")
    result = audit(LDA, "sklearn", **here)
    assert result.verdict != "pass"
    assert result.reason.startswith("This method is approximate by design; its largest error")


def test_a_missing_extra_is_named_with_its_install_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[tomotopy\]"'):
        audit(LDA, "tomotopy")


@dataclass(frozen=True)
class Unsolved(LDA):
    def exact_draws(self, data, draws, rng):
        raise OutOfReach("Not for this model.")


@pytest.mark.parametrize(("bug", "verdict"), [("", "pass"), ("data ignored", "fail")])
def test_a_model_without_exact_answers_gets_the_other_tests(bug, verdict, here):
    def sample(model, data, **run):
        return Textbook(bug)(LDA(model.topics, model.alpha, model.beta), data, **run)

    model, data = Unsolved(3, 1.4, 0.2), [[2, 1, 0, 0, 1], [0, 1, 2, 0, 0]]
    result = audit(model, sample, step=Textbook(bug).step, data=data, tolerance=0.05, **here)
    assert result.verdict == verdict
    assert {trial.test for trial in result.trials} <= {
        "calibration",
        "invariance",
        "Geweke",
        "conditionals at real size",
    }
    assert "posterior, for want of exact answers." in result.unchecked
