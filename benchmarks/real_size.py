"""The studies of verdicts at real size. Each prints a Markdown table; a missed target gives exit status 1.

python benchmarks/real_size.py KOS BBC NIPS [false-alarms] [power] [time]

The three are the paths of docword.kos.txt.gz, a CSV of texts, and docword.nips.txt.gz.
"""

import resource
import sys
import time
from collections import Counter
from dataclasses import replace
from itertools import product
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr
from corpus_chains import DRAWS, chain, corpus, simulated
from table import header, row
from verdicts import spread

from bentcoin.comparisons import check
from bentcoin.formats import read_counts
from bentcoin.models import LDA, Beta, FairOrBent, Mixture

# Sampler, model, data, warm-up, thinning, and whether that should settle and mix well.
# Data are the first documents of a corpus, or (documents, length, words) to simulate.
ROWS = [
    ("ours", LDA(2, 0.5, 0.1), ("kos", 400), 200, 3, True),
    ("ours", LDA(20, 0.1, 0.01), ("kos", 750), 300, 3, True),
    ("ours", LDA(20, 0.1, 0.01), ("bbc", 400), 300, 3, True),
    ("ours", LDA(50, 1.0, 0.01), ("bbc", 250), 200, 3, True),
    ("ours", LDA(200, 0.05, 0.05), ("kos", 250), 100, 2, True),
    ("ours", LDA(10, 0.1, 0.05), (400, 100, 2000), 200, 3, True),
    ("ours", LDA(5, 0.5, 0.5), (10, 3000, 50), 100, 3, False),
    ("textbook", LDA(5, 0.1, 0.1), ("kos", 400), 200, 2, True),
    ("ours", LDA(20, 0.1, 0.01), ("kos", 400), 0, 1, False),
    ("ours", LDA(20, 0.1, 0.01), ("bbc", 250), 10, 3, False),
    ("uncollapsed", LDA(5, 0.5, 0.5), (300, 80, 500), 300, 5, False),
    ("uncollapsed", LDA(10, 0.1, 0.01), ("kos", 200), 5, 1, False),
    ("uncollapsed", LDA(10, 0.1, 0.01), ("kos", 200), 200, 5, False),
    ("uncollapsed", LDA(20, 0.1, 0.1), ("bbc", 100), 50, 3, False),
    ("Metropolis", LDA(20, 0.1, 0.01), ("kos", 400), 20, 1, False),
    ("Metropolis", LDA(20, 0.1, 0.01), ("kos", 400), 300, 20, False),
    ("Metropolis", LDA(200, 0.1, 0.1), (200, 100, 1000), 500, 30, False),
    ("ours", Mixture(20, 1.0, 0.3), (6000, 4, 1000), 30, 1, True),
    ("ours", Mixture(10, 1.0, 0.1), ("kos", 1000), 3, 1, False),
    ("ours", FairOrBent(Beta(2, 2), 1.0, 1.0), (20_000, 8, 2), 100, 3, True),
]


def check_row(paths, index, seed):
    kind, model, source, warmup, thin, _ = ROWS[index]
    rng = np.random.default_rng([index, seed])
    data = corpus(paths[source[0]], source[1]) if len(source) == 2 else simulated(model, *source, rng)[0]
    return check(model, data, chain(kind, model, data, warmup, thin, rng))


def _verdict(*arguments):
    return check_row(*arguments).verdict


def false_alarms(paths, seeds=50):
    verdicts, totals, settled = ("pass", "inconclusive", "fail"), Counter(), Counter()
    header("Sampler", "Model", "Data", "Warm-up, thinning", "Pass", "Inconclusive", "Fail")
    results = spread(_verdict, product([paths], range(len(ROWS)), range(seeds)))
    for kind, model, source, warmup, thin, mixes in ROWS:
        counts = Counter(next(results) for _ in range(seeds))
        totals += counts
        settled += counts if mixes else Counter()
        data = (
            f"{source[0].upper()}, {source[1]:,} documents"
            if len(source) == 2
            else f"simulated, {source[0]:,} × {source[1]:,}"
        )
        name = f"{type(model).__name__}({', '.join(map(str, vars(model).values()))})"
        row(kind + " (settled)" * mixes, name, data, f"{warmup}, {thin}", *(counts[v] for v in verdicts))
    print(f"\nOf {totals.total():,} checks: " + ", ".join(f"{totals[v]:,} {v}" for v in verdicts) + ".")
    print(f"Of the {settled.total():,} settled ones, {settled['pass']:,} pass.")
    return totals["fail"] <= 2 and settled["pass"] >= 0.95 * settled.total()


def _wrong_prior(path, name, factor, seed):
    """Whether it fails, and whether the diagnosis names that prior alone, with an interval that holds it."""
    model, data = LDA(20, 0.1, 0.01), corpus(path)
    used = replace(model, **{name: factor * getattr(model, name)})
    result = check(model, data, chain("ours", used, data, 300, 3, np.random.default_rng(seed), draws=50))
    shift = next(shift for shift in result.judgement.shifts if shift.name == name)
    named = [symbol for symbol in "αβ" if f"{symbol} were" in result.diagnosis] == ["αβ"[name == "beta"]]
    return result.verdict == "fail", named and shift.low <= factor <= shift.high


def power(paths, seeds=20):
    header("Prior used", f"Failed, of {seeds}", "Named, with the true value in its interval")
    met = True
    for name, factor in (("alpha", 1.03), ("beta", 1.05)):
        counts = np.sum(
            list(spread(_wrong_prior, [(paths["kos"], name, factor, s) for s in range(seeds)])), axis=0
        )
        row(f"{name} × {factor}", *counts)
        met &= min(counts) >= seeds - 1
    return met


def _store(path, folder):
    model = LDA(100, 0.1, 0.01)
    z = np.array(
        [state["z"] for state in chain("ours", model, corpus(path), 300, 3, np.random.default_rng(0))]
    )
    xr.DataTree.from_dict({"posterior": xr.Dataset({"z": (("chain", "draw", "token"), z[None])})}).to_netcdf(
        f"{folder}/z.nc", engine="h5netcdf"
    )


def _timed_check(path, folder):
    began = time.perf_counter()
    verdict = check(LDA(100, 0.1, 0.01), read_counts(path), f"{folder}/z.nc").verdict
    return verdict, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def timing(paths):
    with TemporaryDirectory() as folder:  # each in a fresh process
        list(spread(_store, [(paths["nips"], folder)]))
        ((verdict, seconds, megabytes),) = spread(_timed_check, [(paths["nips"], folder)])
    header("Draws", "Verdict", "Seconds, with reading", "Peak MB")
    row(f"{DRAWS} of NIPS, K=100", verdict, f"{seconds:.1f}", f"{megabytes:.0f}")
    return seconds < 30 and megabytes < 1000


STUDIES = {"false-alarms": false_alarms, "power": power, "time": timing}

if __name__ == "__main__":
    given = dict(zip(("kos", "bbc", "nips"), sys.argv[1:4], strict=True))
    sys.exit(sum(not STUDIES[name](given) for name in sys.argv[4:] or STUDIES) > 0)
