import signal
import subprocess
import sys

import numpy as np
import pytest

from bentcoin.analysis import choose_topics, fit
from bentcoin.formats import read_checkpoint, results_text, write_checkpoint
from bentcoin.models import LDA, DirichletMultinomial, Gamma, InputError

DATA = np.random.default_rng(0).poisson(1.0, (30, 20))
MODEL = LDA(3, Gamma(2, 1))

# The child reports once it has saved some draws, and then waits to be killed.
CHILD = """
import sys, time
import numpy as np
from bentcoin.analysis import fit
from bentcoin.analysis.fitting import checkpoints
from bentcoin.models import LDA, Gamma
from bentcoin.samplers.running import workers

checkpoints.CHECKPOINT_SECONDS, checkpoints.PATIENCE, workers.STRETCH_SECONDS = 0, 0, 0.002

def progress(task, done, total):
    if done > 320:
        print(flush=True)
        time.sleep(600)

fit(LDA(3, Gamma(2, 1)), np.load(sys.argv[1]), max_sweeps=600, checkpoint=sys.argv[2], progress=progress)
"""


def same(first, second):
    return first.draws.identical(second.draws) and (
        results_text(first.to_json()) == results_text(second.to_json())
    )


def interrupt_from(sweep):
    def progress(task, done, total):
        if done >= sweep:
            raise KeyboardInterrupt

    return progress


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_run_resumes_to_the_draws_of_an_unbroken_one(tmp_path, name):
    unbroken, path = fit(MODEL, DATA, max_sweeps=600), tmp_path / "run.npz"
    np.save(tmp_path / "data.npy", DATA)
    child = CHILD if name == "SIGKILL" else CHILD.replace("= 0, 0,", "= 1e6, 0,")  # saved only by the signal
    prologue = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", prologue + child, tmp_path / "data.npy", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.send_signal(getattr(signal, name))
    assert process.returncode == -getattr(signal, name)
    assert 320 < read_checkpoint(path)[0]["sweep"][0] < 600
    seen = []
    resumed = fit(
        MODEL, DATA, max_sweeps=600, checkpoint=path, progress=lambda _, done, __: seen.append(done)
    )
    assert seen[0] > 320
    assert same(resumed, unbroken)


@pytest.mark.parametrize("warmup", [None, 30])
def test_interruptions_around_each_look_change_nothing(tmp_path, warmup):
    options = {"model": LDA(3), "data": DATA, "warmup": warmup, "thin": 1, "max_sweeps": 830}
    for sweep in (1, 130, 206, 207, 230, 414, 500, 830):
        with pytest.raises(KeyboardInterrupt):
            fit(**options, checkpoint=tmp_path / "run.npz", progress=interrupt_from(sweep))
    assert same(fit(**options, checkpoint=tmp_path / "run.npz"), fit(**options))


@pytest.fixture
def saved(tmp_path):
    options = {"model": LDA(3), "data": DATA, "warmup": 20, "draws": 5, "checkpoint": tmp_path / "run.npz"}
    fit(**options)
    return options


@pytest.mark.parametrize(
    "change",
    [
        {"data": DATA[::-1]},
        {"model": LDA(3, 0.2)},
        {"model": DirichletMultinomial()},
        {"seed": 1},
        {"chains": 2},
        {"warmup": 21},
    ],
)
def test_another_runs_checkpoint_is_neither_used_nor_destroyed(saved, change):
    before = saved["checkpoint"].read_bytes()
    with pytest.raises(InputError, match="It is kept"):
        fit(**saved | change)
    assert saved["checkpoint"].read_bytes() == before


def test_a_damaged_checkpoint_never_reaches_a_kernel(saved):
    arrays, meta = read_checkpoint(saved["checkpoint"])
    write_checkpoint(saved["checkpoint"], arrays | {"z": arrays["z"] + 1}, meta)
    with pytest.raises(InputError, match="damaged"):
        fit(**saved)
    saved["checkpoint"].write_text("my notes")
    with pytest.raises(InputError, match="as a checkpoint"):
        fit(**saved)
    assert saved["checkpoint"].read_text() == "my notes"


def test_choosing_topics_resumes_and_then_tidies_up(tmp_path):
    def progress(task, done, total):
        if "3 topics" in task:
            raise KeyboardInterrupt

    options = {"model": LDA(2), "data": DATA, "topics": [2, 3], "warmup": 20, "draws": 5}
    with pytest.raises(KeyboardInterrupt):
        choose_topics(**options, checkpoint=tmp_path / "run.npz", progress=progress)
    assert len(list(tmp_path.iterdir())) == 2
    resumed = choose_topics(**options, checkpoint=tmp_path / "run.npz")
    assert results_text(resumed.to_json()) == results_text(choose_topics(**options).to_json())
    assert not list(tmp_path.iterdir())
