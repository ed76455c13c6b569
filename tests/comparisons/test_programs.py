import importlib.util
import json
import os
import pickle
import shlex
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from languages import EXAMPLES, FAULTS, source

from bentcoin.comparisons import SamplerError, audit, export
from bentcoin.comparisons.programs import command, is_program, program, program_inputs
from bentcoin.models import LDA, Beta, BetaBernoulli, Counts, FairOrBent, Gamma, InputError


def has_stan():
    installed = os.environ.get("CMDSTAN") or (Path.home() / ".cmdstan").is_dir()
    return bool(installed and importlib.util.find_spec("cmdstanpy"))


needs_jags = pytest.mark.skipif(not shutil.which("jags"), reason="needs jags")
needs_r = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs Rscript")
needs_stan = pytest.mark.skipif(not has_stan(), reason="needs cmdstanpy and CmdStan")
JAGS, R = pytest.param("jags", marks=needs_jags), pytest.param("R", marks=needs_r)
STAN = pytest.param("stan", marks=needs_stan)
MODEL, DATA = LDA(2, 1.0, 0.5), Counts([[2, 1, 0], [0, 1, 3]])

COIN = """
import json, random, sys
data, output, draws, seed = sys.argv[1:]
data = json.load(open(data))
random.seed(int(seed))
heads = data["w"].count(1)
a, b = data["alpha"] + heads, data["beta"] + data["N"] - heads
open(output, "w").write("p\\n" + "".join(f"{random.betavariate(a, b)}\\n" for _ in range(int(draws))))
"""


@pytest.fixture
def written(tmp_path):
    """Makes a program from its text, in a folder whose name a shell would trip over."""
    (folder := tmp_path / "it's a $folder").mkdir()

    def make(name, text, **options):
        (folder / name).write_text(text, "utf-8")
        return program(folder / name, **options)

    return make


def python(code, **options):
    return command(
        f"{shlex.join([sys.executable, '-Sc', code])} {{data}} {{output}} {{draws}} {{seed}}", **options
    )


def draw(sampler, model=MODEL, data=DATA, draws=5, seed=0):
    return sampler.functions["sample"](model, data, draws=draws, rng=np.random.default_rng(seed))


def test_programs_are_known_by_their_suffix():
    assert all(map(is_program, ["a.jags", "a.BUG", Path("b/a.bugs"), "a.stan", "a.R", "a.r"]))
    assert not any(map(is_program, ["a.py", "a.py:sample", "stan", print, None]))


@pytest.mark.parametrize("language", [JAGS, R, STAN])
def test_a_right_program_passes(language, here):
    sampler = program(EXAMPLES / f"lda.{language}")
    result = audit(LDA, sampler, case="three-topics", tolerance=0.1, skip="calibration", **here)
    assert result.verdict == "pass", result.reason


@pytest.mark.parametrize("language", [JAGS, R])
def test_a_wrong_program_fails(language, written):
    sampler = written(f"lda.{language}", source(language, next(iter(FAULTS[language]))))
    assert audit(LDA, sampler, case="three-topics", tolerance=0.05, jobs=1).verdict == "fail"


@pytest.mark.parametrize("language", [JAGS, R, STAN])
def test_draws_depend_on_the_seed_alone(language):
    sampler = program(EXAMPLES / f"lda.{language}")
    first = draw(sampler, draws=20)
    draw(sampler, LDA(3), Counts([[1, 4]]))
    copy = pickle.loads(pickle.dumps(sampler))
    with ThreadPoolExecutor(2) as threads:
        same, other = threads.map(lambda seed: draw(copy, draws=20, seed=seed), (0, 1))
    for name, values in first.items():
        assert np.array_equal(values, same[name])
        assert np.array_equal(values, draw(sampler, draws=20)[name])
        assert not np.array_equal(values, other[name])


@pytest.mark.parametrize("language", [JAGS, R, STAN])
@pytest.mark.parametrize("table", [[[0, 1]], [[0, 0], [0, 0]], [[1, 2], [3, 0]]])
@pytest.mark.parametrize("draws", [1, 3])
def test_one_token_or_none_and_square_arrays(language, table, draws):
    data = Counts(table)
    sampler = program(EXAMPLES / f"lda.{language}")
    if language == "R" and not data.tokens:  # it returns z alone
        with pytest.raises(NotImplementedError, match="empty"):
            draw(sampler, data=data, draws=draws)
        return
    for name, values in draw(sampler, LDA(2, 2.0, 2.0), data, draws).items():
        assert values.size == draws * np.prod(MODEL.variables(data)[name].shape)
        assert name == "z" or np.allclose(values.sum(axis=-1), 1)


@needs_jags
def test_a_square_array_that_sums_to_one_both_ways_is_read_in_the_models_order(written):
    code = """model { u ~ dunif(0, 1)
        for (m in 1:3) { for (k in 1:3) { theta[m, k] <- u * (k == m + 1 || k == m - 2) + (1 - u) / 3 } } }"""
    theta = draw(written("a.jags", code), LDA(3), Counts([[1, 0], [0, 1], [1, 1]]))["theta"]
    assert (theta.argmax(axis=2) == [1, 2, 0]).all()


@needs_r
def test_r_stays_alive_and_its_arrays_keep_their_axes_and_token_order(written):
    code = """sample <- function(data, draws) list(
        z = matrix(data$w, draws, data$N, byrow = TRUE), pid = rep(Sys.getpid(), draws),
        phi = aperm(array(data$counts / 3, c(data$M, data$V, draws)), c(3, 1, 2)))"""
    data = Counts.from_tokens(np.array([1, 0, 0, 1]), np.array([2, 1, 0, 1]), (2, 3))
    first, second = (draw(sampler, data=data) for sampler in [written("echo.R", code)] * 2)
    assert (first["z"] == data.token_words + 1).all()
    assert np.allclose(first["phi"], data.counts.toarray() / 3, 1e-14, 0)
    assert first["pid"][0] == second["pid"][0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        pytest.param("a.jags", "model { z ~ dcat(alpha }", "syntax error on line 1", marks=needs_jags),
        pytest.param("a.jags", "model { z ~ dcat(gamma) }", "Unknown variable gamma", marks=needs_jags),
        pytest.param("a.jags", "model { x ~ dnorm(0, 1) }", "none of the model's", marks=needs_jags),
        pytest.param("a.R", "f <- function(data, draws) {)", "unexpected '\\)'", marks=needs_r),
        pytest.param("a.R", "f <- function(data, draws) {\nstop('oh')\n}", "line 2: oh", marks=needs_r),
        pytest.param("a.R", "f <- function(data, draws) list(z = 1:2)", "first axis", marks=needs_r),
        pytest.param("a.R", "f <- g <- function(data, draws) 1", "`sampler`", marks=needs_r),
        pytest.param("a.stan", "model { x ~ normal(0, 1); }", "a.stan.*not in scope", marks=needs_stan),
    ],
)
def test_an_error_shows_the_programs_own_message(name, text, message, written, here):
    with pytest.raises(InputError, match=f"(?s){message}") as error:
        audit(LDA, written(name, text), **here)
    assert "Traceback" not in str(error.value)


@needs_r
def test_a_hang_shows_the_last_output_and_the_next_call_starts_afresh(written):
    code = "f <- function(data, draws) { cat('sweep 7\\n'); while (draws == 5) {}; list(z = rep(1, draws)) }"
    sampler = written("a.R", code, timeout=3)
    with pytest.raises(SamplerError, match=r"(?s)seems to hang.*sweep 7"):
        draw(sampler)
    assert draw(sampler, draws=2)["z"].tolist() == [1, 1]


@pytest.mark.parametrize("name", ["lda.jags", "lda.R"])
def test_a_missing_program_is_named_with_its_install_command(name, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="apt-get install"):
        program(EXAMPLES / name)


@needs_jags
def test_what_jags_cannot_do_is_declined(written):
    sliced = written("coin.jags", "model { p ~ dbeta(alpha, beta); w ~ dcat(c(p, 1 - p)) }")
    with pytest.raises(NotImplementedError, match="slice sampler"):
        draw(sliced, BetaBernoulli(0.3, 0.08), Counts([[1, 0]]), 10_000)
    sampler = program(EXAMPLES / "lda.jags")
    with pytest.raises(NotImplementedError, match="underflow"):
        draw(sampler, LDA(2, 1e-5, 1e-5), Counts([[1, 0], [0, 0]]), 100)
    result = audit(LDA, sampler, case="one-word", jobs=1)
    assert [trial.verdict for trial in result.trials] == ["skipped"]


@needs_jags
def test_many_tokens_are_declined_only_if_the_program_reads_them(written):
    many, prior = Counts([[300_000, 100_000]]), "model { p ~ dbeta(alpha, beta); future ~ dbin(p, horizon)\n"
    each = written("each.jags", prior + "for (n in 1:N) { w[n] ~ dcat(c(p, 1 - p)) } }")
    with pytest.raises(NotImplementedError, match="400,000 tokens"):
        draw(each, BetaBernoulli(), many)
    total = written("total.jags", prior + "counts[1, 1] ~ dbin(p, N) } # no w")
    assert draw(total, BetaBernoulli(), many)["p"] == pytest.approx(0.75, abs=0.01)


@needs_jags
def test_a_prior_of_another_kind_is_declined(written):
    fixed = written("fixed.jags", "model { fair ~ dbern(prior_fair) }")
    with pytest.raises(NotImplementedError, match="reads prior_fair, but"):
        draw(fixed, FairOrBent(Beta(1, 1)), Counts([[1, 2]]))
    learned = written("learned.jags", "model { alpha ~ dgamma(alpha_shape, alpha_rate); z <- w * 0 + 1 }")
    assert draw(learned, LDA(2, Gamma(4, 3)))["alpha"].shape == (5,)
    with pytest.raises(NotImplementedError, match="but this case has alpha"):
        draw(learned)


@needs_stan
def test_divergences_are_declined():
    with pytest.raises(NotImplementedError, match="diverged"):
        draw(program(EXAMPLES / "lda.stan", warmup=100), LDA(2, 1e-4, 1e-4), draws=200)


def test_a_command_is_audited(here):
    result = audit(BetaBernoulli(2, 3), python(COIN), data="HHTH", tolerance=0.1, skip="calibration", **here)
    assert result.verdict == "pass", result.reason


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        ("print('last words', flush=True); import os; os.abort()", SamplerError, "crashed.*last words"),
        ("raise SystemExit('no luck')", SamplerError, "exit code 1.*no luck"),
        ("pass", SamplerError, "wrote no draws"),
        ("import sys; open(sys.argv[2], 'w').write('z\\n1\\n')", SamplerError, "5 draws.*not 1 of 1"),
        ("raise SystemExit('Not supported: two topics')", NotImplementedError, "^two topics$"),
    ],
)
def test_a_command_that_gives_no_chain(code, error, message):
    with pytest.raises(error, match=f"(?s){message}"):
        draw(python(code))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lacks"),
        ("cat {data} {output} {draws}", "lacks {seed}"),
        ("cat 'open", "No closing quotation"),
        ("./absent {data} {output} {draws} {seed}", "Cannot run ./absent"),
    ],
)
def test_a_bad_command_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        command(text)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_a_caller_that_is_killed(ending, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    os.mkfifo(pipe := tmp_path / "pipe")  # the program and its child hold it open for as long as they live
    code = f"import os, time; f = open({str(pipe)!r}, 'wb', 0); os.fork() and f.write(b'.'); time.sleep(100)"
    caller = (
        "import signal, sys, threading, numpy as np; from bentcoin.comparisons.programs import command\n"
        "from bentcoin.models import LDA, Counts\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sample = command(sys.argv[1]).functions['sample']\n"
        "rest = dict(draws=1, rng=np.random.default_rng())\n"
        "thread = threading.Thread(target=lambda: sample(LDA(2), Counts([[1]]), **rest))\n"
        "thread.start(); thread.join()"
    )
    line, env = [sys.executable, "-c", caller, python(code).name], os.environ | {"TMPDIR": str(temporary)}
    with (
        subprocess.Popen(line, env=env, stderr=subprocess.DEVNULL, start_new_session=True) as process,
        os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as held,
    ):
        assert eventually(lambda: any(temporary.iterdir()))
        while not held.read(1):
            assert process.poll() is None
            time.sleep(0.02)
        (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)  # Ctrl-C goes to the group
        assert eventually(lambda: held.read(1) == b"")
    assert eventually(lambda: not any(temporary.iterdir()))


def test_export_writes_what_programs_get(tmp_path):
    export(MODEL, DATA, chains=1, draws=10).files()["data.json"](tmp_path / "data.json")
    inputs = {name: np.asarray(value).tolist() for name, value in program_inputs(MODEL, DATA).items()}
    assert json.loads((tmp_path / "data.json").read_text()) == inputs | {"format_version": 1}


@pytest.fixture(scope="module")
def regression():
    import pymc as pm

    with pm.Model(coords={"rows": range(3), "a name with blanks": [0]}) as model:
        x, held = pm.Data("x", [1.0, 2.0, 3.0]), pm.Data("held", [0.0, 1.0, 1.0])
        slope, noise = pm.Normal("slope", shape=1), pm.HalfNormal("noise")
        pm.Normal("y", slope * x, noise, observed=[0.5, 1.0, 2.5], dims="rows")
        pm.Categorical("kind", [0.5, 0.5], observed=held)
    return model


def test_a_pymc_models_inputs(regression):
    own = program_inputs(regression, None)
    assert {name: values.tolist() for name, values in own.items()} == {
        "rows": 3,
        "x": [1, 2, 3],
        "held": [1, 2, 2],
        "y": [0.5, 1.0, 2.5],
        "kind": [1, 2, 2],
    }
    assert own["x"].dtype.kind == "i"
    other = program_inputs(regression, {"kind": np.array([1, 0, 0])})
    assert other["kind"].tolist() == other["held"].tolist() == [2, 1, 1]


@needs_jags
def test_a_pymc_model_gets_its_free_variables_in_their_shapes(regression, written):
    code = """model {
        slope ~ dnorm(0, 1); noise ~ dnorm(0, 1) T(0,)
        for (i in 1:rows) { y[i] ~ dnorm(slope * x[i], pow(noise, -2)) }
    }"""
    data = {"y": np.array([-1.1, -1.9, -3.0]), "kind": np.zeros(3, int)}
    chain = draw(written("line.bug", code), regression, data, 500)
    assert {name: values.shape for name, values in chain.items()} == {"slope": (500, 1), "noise": (500,)}
    assert np.median(chain["slope"]) == pytest.approx(-1, abs=0.1)
