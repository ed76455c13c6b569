"""LDA in bentcoin, tomotopy and MALLET, each as (seconds, log joint per token) every ten sweeps."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from bentcoin.samplers import sampler_for
from bentcoin.samplers.functions.peers import tomotopy_model
from bentcoin.samplers.running.chains import start_chains

STRIDE = 10


def _follow(advance, log_joint, sweeps):
    """Time the sweeps alone, and not the looks at the log joint."""
    elapsed, path = 0.0, []
    for _ in range(sweeps // STRIDE):
        began = time.perf_counter()
        advance()
        elapsed += time.perf_counter() - began
        path.append((elapsed, log_joint()))
    return np.array(path)


def bentcoin(model, data, sweeps, seed, chains=1, jobs=1):
    """The seconds are per chain. Each call builds its count tables anew, and that is timed too."""
    sampler = sampler_for(model)
    sampler.advance(model, data, start_chains(sampler, model, data, 1, seed)[0], 1)  # compile
    states = start_chains(sampler, model, data, chains, seed)
    with ThreadPoolExecutor(jobs) as threads:
        path = _follow(
            lambda: list(threads.map(partial(sampler.advance, model, data, sweeps=STRIDE), states)),
            lambda: (
                model.log_joint(data, {"z": states[0]["z"][None]})[0] / data.tokens if chains == 1 else np.nan
            ),
            sweeps,
        )
    return path / (chains, 1)


def tomotopy(model, data, sweeps, seed):
    peer = tomotopy_model(model, data, seed + 1)
    peer.train(0, workers=1)
    return _follow(lambda: peer.train(STRIDE, workers=1), lambda: peer.ll_per_word, sweeps)


def mallet_training(program, folder, model, data, sweeps, seed, threads=1):
    """The command that trains on these data with fixed priors, once they are imported into `folder`."""
    name = data.digest[:12]
    if not (folder / name).exists():
        documents = np.split(data.token_words, data.token_starts[1:-1])
        lines = (f"{index} x {' '.join(map(str, words))}\n" for index, words in enumerate(documents))
        (folder / "corpus.txt").write_text("".join(lines))
        options = f"import-file --input corpus.txt --output {name} --keep-sequence --token-regex [0-9]+"
        subprocess.run([program, *options.split()], cwd=folder, check=True)
    options = (
        f"train-topics --input {name} --num-topics {model.topics} --alpha {model.alpha * model.topics} "
        f"--beta {model.beta} --num-iterations {sweeps} --num-threads {threads} --optimize-interval 0 "
        f"--show-topics-interval 0 --random-seed {seed + 1}"
    )
    return [program, *options.split()]


def mallet(program, folder, model, data, sweeps, seed):
    """Timed by its log, which leaves out starting Java and reading, but not its own log likelihood."""
    command = mallet_training(program, folder, model, data, sweeps, seed)
    path = []
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            if line.startswith("total tokens"):
                began = time.perf_counter()
            elif found := re.search(r"LL/token: (\S+)", line):
                path.append((time.perf_counter() - began, float(found[1])))
    return np.array(path)
