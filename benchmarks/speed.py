"""bentcoin beside its peers, interleaved and repeated. It installs nothing, and names what is missing.

python benchmarks/speed.py docword.kos.txt.gz docword.nips.txt.gz ap.dat --mallet PATH
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import peers
from table import header, row
from threadpoolctl import threadpool_limits

from bentcoin.comparisons import builtin_cases
from bentcoin.comparisons.engines.pymc.nuts import Nuts
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.reference import Reference
from bentcoin.formats import read_counts
from bentcoin.models import LDA, PLSA
from bentcoin.samplers import sampler_for
from bentcoin.samplers.functions.peers import tomotopy_model
from bentcoin.samplers.protocol import silent
from bentcoin.samplers.registry import optimiser_for
from bentcoin.samplers.running.chains import Chains, start_chains
from bentcoin.samplers.running.lengths import Lengths
from bentcoin.samplers.running.processes import processes


def spread(values, digits=1):
    """The median, with the range."""
    return f"{np.median(values):.{digits}f} ({min(values):.{digits}f}–{max(values):.{digits}f})"


def timed(work):
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def installed(module, name):
    if not find_spec(module):
        print(f"\nLeft out: {name}, which is not installed.")
    return find_spec(module)


def sweeps(options):
    """Nanoseconds per token and chain on one core, and the time to reach the same log joint."""
    folder = tempfile.TemporaryDirectory()
    runners = {"ours": peers.bentcoin, "four": partial(peers.bentcoin, chains=4)}
    if installed("tomotopy", "tomotopy"):
        runners["tomotopy"] = peers.tomotopy
    if options.mallet:
        runners["MALLET"] = partial(peers.mallet, options.mallet, Path(folder.name))
    else:
        print("\nLeft out: MALLET. Put it on PATH, or give --mallet.")
    rivals, paths = list(runners)[2:], []
    header(
        "Corpus",
        "K",
        "Ours, ns",
        *(f"{name}, ns" for name in rivals),
        "Ratio, four chains",
        "Ratio, one chain",
    )
    for name, data in options.data.items():
        for topics in options.topics:
            model, runs = LDA(topics, 0.1, 0.01), {runner: [] for runner in runners}
            for seed in range(options.repeats):
                for runner, run in runners.items():
                    # A peer that took twice as long as the other cannot set the ratio, so once is enough.
                    if (
                        not seed
                        or runner not in rivals
                        or runs[runner][0][-1, 0] < 2 * min(runs[r][0][-1, 0] for r in rivals)
                    ):
                        runs[runner].append(run(model, data, options.sweeps, seed))
            cost = {
                runner: np.array([p[-1, 0] for p in runs[runner]]) * 1e9 / options.sweeps / data.tokens
                for runner in runs
            }
            best = min(rivals, key=lambda rival: np.median(cost[rival]), default="ours")
            times = (f"{np.median(cost[runner]):.1f}" for runner in ("four", *rivals))
            row(name, topics, *times, spread(cost[best] / cost["four"]), spread(cost[best] / cost["ours"]))
            paths.append(
                (name, topics, {runner: np.median(runs[runner], axis=0) for runner in ("ours", *rivals)})
            )
    header("Corpus", "K", "Level", *(f"{name}: s to reach it (final)" for name in ("Ours", *rivals)))
    for name, topics, path in paths:
        level = min(p[-1, 1] for p in path.values())
        row(
            name,
            topics,
            f"{level:.3f}",
            *(f"{np.interp(level, p[:, 1], p[:, 0]):.2f} ({p[-1, 1]:.3f})" for p in path.values()),
        )


def cores(options):
    header("Corpus", "K", "Four chains on two cores, against one")
    name, data = next(iter(options.data.items()))
    for topics in options.topics:
        run = partial(peers.bentcoin, LDA(topics, 0.1, 0.01), data, options.sweeps, chains=4)
        row(
            name,
            topics,
            spread(
                [run(seed, jobs=1)[-1, 0] / run(seed, jobs=2)[-1, 0] for seed in range(options.repeats)], 2
            ),
        )


def peak_megabytes(path, engine, chains):
    """With every chain running at once, so that all their tables are held."""
    model, data = LDA(100, 0.1, 0.01), read_counts(path)
    if engine == "tomotopy":
        models = [tomotopy_model(model, data, 1) for _ in range(chains)]
        work = [partial(peer.train, 3, workers=1) for peer in models]
    else:
        sampler = sampler_for(model)
        work = [
            partial(sampler.advance, model, data, state, 20)
            for state in start_chains(sampler, model, data, chains, 0)
        ]
    with ThreadPoolExecutor(chains) as threads:
        list(threads.map(lambda task: task(), work))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def memory(options):
    def peak(engine, chains):
        with processes(None, 1, 1) as fresh:
            return fresh.submit(peak_megabytes, path, engine, chains).result()

    path = max(options.corpora, key=lambda path: options.data[label(path)].tokens)
    engines = ["ours"] + ["tomotopy"] * bool(installed("tomotopy", "tomotopy"))
    header("Corpus", "K", *(f"{engine}: MB per added chain" for engine in engines))
    row(label(path), 100, *(f"{(peak(engine, 24) - peak(engine, 16)) / 8:.1f}" for engine in engines))


def plsa(options):
    if not installed("sklearn", "scikit-learn"):
        return
    from sklearn.decomposition import NMF

    header("Corpus", "K", "Our pLSA, ms per iteration", "KL NMF, ms", "Ratio")
    for name, data in options.data.items():
        for topics in (20, 100):
            model, ours, theirs = PLSA(topics), [], []
            em, table = optimiser_for(model), data.counts.astype(float)
            em.advance(model, data, em.init(model, data, np.random.default_rng(0)), 1)
            for seed in range(options.repeats):
                state = em.init(model, data, np.random.default_rng(seed))
                ours.append(timed(partial(em.advance, model, data, state, 20))[0] / 20)
                nmf = partial(
                    NMF,
                    topics,
                    init="random",
                    solver="mu",
                    beta_loss="kullback-leibler",
                    tol=0,
                    random_state=seed,
                )
                with warnings.catch_warnings(action="ignore"):  # the difference leaves out its set-up
                    short, long = (timed(partial(nmf(max_iter=n).fit, table))[0] for n in (1, 7))
                theirs.append((long - short) / 6)
            row(
                name,
                topics,
                f"{1000 * np.median(ours):.1f}",
                f"{1000 * np.median(theirs):.0f}",
                spread(np.divide(theirs, ours)),
            )


def effective_draws(options):
    header("Case", "Ours, effective draws per second", "NUTS", "Ratio")
    for name in ("tiny", "mixture-2"):
        case, ours, theirs = builtin_cases()[name], [], []
        nuts = Nuts(case.model.to_pymc(case.data), ["theta", "phi"], 1, silent)
        reference, lengths = Reference(case.model, case.data, Rules(0.1, 0), 0), [Lengths(500, 2000, 1)]
        with ThreadPoolExecutor(1) as thread:

            def gibbs(seed, case=case, thread=thread):
                chains = Chains(sampler_for(case.model), case.model, case.data, 4, seed, thread)
                return chains.run(Lengths(500, 2000, 1))

            gibbs(seed=0), next(nuts.sample(1, 0, lengths))  # compile
            for seed in range(options.repeats):
                seconds, draws = timed(partial(gibbs, seed=seed))
                ours.append(reference.least_ess({name: draws[name] for name in ("theta", "phi")}) / seconds)
                seconds, sampled = timed(partial(next, nuts.sample(4, seed, lengths)))
                theirs.append(reference.least_ess(sampled.draws) / seconds)
        row(
            f"`{name}`",
            f"{np.median(ours):,.0f}",
            f"{np.median(theirs):,.0f}",
            spread(np.divide(ours, theirs), 0),
        )


def start_up(options):
    header("Command", "Seconds")
    for line in ("--help", "evidence beta-bernoulli HHTH"):
        run = partial(
            subprocess.run,
            [sys.executable, "-m", "bentcoin.cli", *line.split()],
            capture_output=True,
            check=True,
        )
        row(f"`bentcoin {line}`", spread([timed(run)[0] for _ in range(1 + 2 * options.repeats)][1:], 2))


def label(path):
    return Path(path).name.removeprefix("docword.").partition(".")[0].upper()


def main():
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (sweeps, cores, memory, plsa, effective_draws, start_up)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", nargs="+", help="files, or kos and nips to download them")
    parser.add_argument("--mallet", default=shutil.which("mallet"), help="MALLET's bin/mallet")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 100, 1000])
    parser.add_argument("--sweeps", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    options.data = {label(path): read_counts(path) for path in options.corpora}
    with threadpool_limits(1):
        for name in options.only:
            parts[name](options)


if __name__ == "__main__":
    main()
