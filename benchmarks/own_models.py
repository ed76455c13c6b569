"""The gallery of models outside the zoo, for the tables in docs/own-model.md."""

import argparse
import importlib
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache, partial
from multiprocessing import get_context

import gallery
import numpy as np
import xarray as xr
from scipy.stats import binom
from table import header, row

from bentcoin.comparisons import audit, check

RIVALS, THIN = 99, 30  # the draws that simuk ranks the truth among, and the sweeps between them
# The draws per chain in a check, and the sweeps between them. A funnel is measured best from every sweep.
LENGTHS = {"gaussian_mixture": (5_000, 10), "eight_schools": (30_000, 1), "beta_binomial": (5_000, 3)}


@cache
def loaded(name):
    module = importlib.import_module(f"gallery.{name}")
    return module, module.build()


def audited(name, bug, seed):
    """The verdict and the processor time of an audit of `sample` and `step`, with everything compiled."""
    (module, model), began = loaded(name), time.process_time()
    with ThreadPoolExecutor(1) as here:
        options = {"step": partial(module.step, bug=bug), "executor": here, "jobs": 1, "notify": len}
        verdict = audit(model, partial(module.sample, bug=bug), seed=seed, **options).verdict
    return verdict, time.process_time() - began


@cache
def warm_up(name):
    audited(name, [*loaded(name)[0].BUGS][-1], 10**6)


def checked(name, seed):
    module, model = loaded(name)
    data = {"y": model.rvs_to_values[model["y"]].data}
    streams = np.random.default_rng([seed, len(name)]).spawn(4)
    length, thin = LENGTHS.get(name, (5_000, 2))
    chains = [module.sample(model, data, draws=length * thin, rng=rng) for rng in streams]
    arrays = {key: np.array([chain[key][::thin] for chain in chains]) for key in chains[0]}
    draws = {key: (("chain", "draw", *[f"{key}_dim_0"] * (v.ndim - 2)), v) for key, v in arrays.items()}
    return check(model, None, xr.Dataset(draws), seed=seed, jobs=1).verdict


def by_simuk(name, bug, seed, seconds=np.inf):
    """Whether simuk's ranks leave a binomial band of level 0.001, and after how many simulations.

    simuk calls `pm.sample`, so the gallery's sampler takes its place. The clock starts after the prior draws.
    """
    import simuk

    (module, model), rng, began = loaded(name), np.random.default_rng(seed), []

    class Calibration(simuk.SBC):
        def _get_posterior_samples(self, data):
            began.append(time.process_time())
            if began[-1] - began[0] > seconds:
                self.num_simulations = len(began)
            chain = module.sample(model, data, draws=RIVALS * THIN, rng=rng, bug=bug)
            kept = {key: values[THIN - 1 :: THIN].T for key, values in chain.items()}
            return xr.Dataset({k: ((*[f"{k}_dim_0"] * (v.ndim - 1), "sample"), v) for k, v in kept.items()})

    study = Calibration(model, seed=seed, progress_bar=False, keep_fits=False)
    study.run_simulations()
    # It does not break ties, so the ranks of a discrete variable are not uniform even for a right sampler.
    names = [rv.name for rv in model.free_RVs if rv.dtype.startswith("float")]
    ranks = np.column_stack([study.simulations["prior_sbc"][key][0] for key in names])
    cuts = np.arange(5, RIVALS + 1, 5)
    below, shares = (ranks[..., None] < cuts).sum(axis=0), cuts / (RIVALS + 1)
    p = 2 * np.minimum(binom.cdf(below, len(ranks), shares), binom.sf(below - 1, len(ranks), shares))
    return bool(p.min() * p.size < 0.001), len(ranks)


def of_bug(name, bug, seeds, peer_seeds):
    warm_up(name)
    verdicts, seconds = zip(*(audited(name, bug, seed) for seed in range(seeds)), strict=True)
    equal = [by_simuk(name, bug, seed, seconds[seed])[0] for seed in range(peer_seeds)]
    return verdicts.count("fail"), np.median(seconds), max(seconds), sum(equal), by_simuk(name, bug, 0)[0]


def bugs(pool, models, seeds, peer_seeds):
    cases = [(name, bug) for name in models for bug in loaded(name)[0].BUGS]
    runs = [pool.submit(of_bug, *case, seeds, peer_seeds) for case in cases]
    peer = f"simuk in that time, of {peer_seeds}", "simuk, 1,000 simulations"
    header("Model", "Bug", f"Fails, of {seeds}", "Median seconds", "Longest", *peer)
    for (name, bug), run in zip(cases, runs, strict=True):
        fails, median, longest, equal, full = run.result()
        row(name, bug, fails, f"{median:.1f}", f"{longest:.1f}", equal, "caught" if full else "missed")
    return sum(run.result()[0] >= 0.95 * seeds for run in runs) < 22 / 24 * len(runs)


def right(pool, models, checks, audits):
    header("Model", f"Checks, of {checks}", f"Audits, of {audits}", "Seconds per audit")
    total = Counter()
    runs = {
        name: (
            pool.map(partial(checked, name), range(checks)),
            pool.map(partial(audited, name, None), range(audits)),
        )
        for name in models
    }
    for name, (by_check, by_audit) in runs.items():
        verdicts, seconds = zip(*by_audit, strict=True)
        counts = Counter(by_check), Counter(verdicts)
        row(
            name,
            *(", ".join(f"{n} {v}" for v, n in c.most_common()) for c in counts),
            f"{np.median(seconds):.0f}",
        )
        total += counts[0] + counts[1]
    return total["fail"] > 0.002 * total.total() or total["pass"] < 0.9 * total.total()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["bugs", "right"], help="bugs needs simuk: pip install simuk")
    parser.add_argument("--seeds", type=int, default=20, help="audits of each bug")
    parser.add_argument("--peer-seeds", type=int, default=2, help="runs of simuk on each bug, at equal time")
    parser.add_argument("--checks", type=int, default=125, help="of each right sampler")
    parser.add_argument("--audits", type=int, default=3, help="of each right sampler")
    parser.add_argument("--models", nargs="+", default=gallery.MODELS)
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    with ProcessPoolExecutor(given.jobs, get_context("spawn")) as pool:
        if given.study == "bugs":
            return bugs(pool, given.models, given.seeds, given.peer_seeds)
        return right(pool, given.models, given.checks, given.audits)


if __name__ == "__main__":
    sys.exit(main())
