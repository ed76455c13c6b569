"""Print the verdicts on other LDA programs, and their held-out perplexities, as in docs/peers.md."""

import argparse
import importlib.util
import subprocess
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from corpus_chains import chain
from peers import mallet_training
from table import header, row

from bentcoin.analysis.perplexity import FittedTopics, perplexity
from bentcoin.comparisons import check
from bentcoin.formats import match_vocabulary, read_counts
from bentcoin.formats.draws.states import read_mallet_state, tomotopy_state
from bentcoin.models import LDA, Counts
from bentcoin.samplers.functions import peers

MODEL = LDA(20, 0.1, 0.01)
WARMUP, DRAWS, THIN = 500, 20, 10
SWEEPS = range(WARMUP + THIN, WARMUP + DRAWS * THIN + 1, THIN)


def ours(data):
    return (state["z"] for state in chain("ours", MODEL, data, WARMUP, THIN, np.random.default_rng(0), DRAWS))


def mallet(program, threads, data):
    with TemporaryDirectory() as name:
        command = mallet_training(program, folder := Path(name), MODEL, data, SWEEPS[-1], 0, threads)
        saving = ["--output-state", "state.gz", "--output-state-interval", str(THIN)]
        subprocess.run(command + saving, cwd=folder, check=True, capture_output=True)
        for sweep in SWEEPS:
            state = read_mallet_state(folder / f"state.gz.{sweep}")
            yield state.topics[state.places_in(data)]


def tomotopy(workers, scheme, data):
    import tomotopy

    peer = peers.tomotopy_model(MODEL, data, 1)
    for sweeps in np.diff(SWEEPS, prepend=0).tolist():
        with warnings.catch_warnings(action="ignore"):  # that several workers make a run unrepeatable
            peer.train(sweeps, workers=workers, parallel=getattr(tomotopy.ParallelScheme, scheme))
        state = tomotopy_state(peer)
        yield state.topics[state.places_in(data)]


def lda_package(data):
    draws = SWEEPS[-1] - peers.WARMUP
    z = peers.sample_lda_package(MODEL, data, draws=draws, rng=np.random.default_rng(0))["z"]
    return z[np.array(SWEEPS) - peers.WARMUP - 1]


def corpora(folder):
    """Training and test data, without the words that the training data lack: MALLET would not count them."""
    kos = [read_counts(folder / f"docword.kos-{part}.txt.gz") for part in ("train", "test")]
    bbc = [read_counts(folder / f"bbc-{part}.csv.gz", stop_words="english") for part in ("train", "test")]
    for name, (train, test) in {
        "KOS": kos,
        "BBC": (bbc[0], match_vocabulary(bbc[1], bbc[0].vocabulary)),
    }.items():
        yield name, *(Counts(part.counts[:, np.flatnonzero(train.word_totals)]) for part in (train, test))


def held_out(train, test, states):
    def topics(z):
        counts = MODEL.tables(train, z[None])[1][0] + MODEL.beta
        return FittedTopics(
            counts / counts.sum(axis=1, keepdims=True), *np.full((2, MODEL.topics), MODEL.alpha)
        )

    return perplexity(MODEL, list(map(topics, states[::5])), test, methods=["completion"])["completion"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds docword.kos-{train,test}.txt.gz and bbc-{train,test}.csv.gz"
    )
    parser.add_argument("--mallet", help="the path of MALLET's program")
    options, programs = parser.parse_args(), {"bentcoin": ours}
    if options.mallet:
        programs |= {
            f"MALLET, {name}": partial(mallet, options.mallet, n)
            for name, n in (("one thread", 1), ("two threads", 2))
        }
    if importlib.util.find_spec("tomotopy"):
        programs["tomotopy, one worker"] = partial(tomotopy, 1, "NONE")
        programs |= {
            f"tomotopy, two workers, `{s}`": partial(tomotopy, 2, s) for s in ("PARTITION", "COPY_MERGE")
        }
    if importlib.util.find_spec("lda"):
        programs["`lda`"] = lda_package
    header("Corpus", "Program", "Verdict", "As if α were ×", "As if β were ×", "Perplexity")
    for name, train, test in corpora(options.folder):
        for title, program in programs.items():
            states = list(program(train))
            result, score = check(MODEL, train, [{"z": z} for z in states]), held_out(train, test, states)
            shifts = (f"{s.factor:.3f} ({s.low:.2f} to {s.high:.2f})" for s in result.judgement.shifts)
            row(name, title, result.verdict, *shifts, f"{score.perplexity:,.0f}")


if __name__ == "__main__":
    main()
