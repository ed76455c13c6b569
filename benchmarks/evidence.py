"""How honest and how efficient the evidence estimator is, as Markdown tables.

Run `python benchmarks/evidence.py coverage` or `python benchmarks/evidence.py versus-pymc`.
"""

import argparse
import math
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from bentcoin.comparisons.cases import builtin_cases
from bentcoin.comparisons.engines.pymc.setup import log_orderings
from bentcoin.comparisons.evidence import Estimate, estimate_evidence
from bentcoin.models import Case

COVERAGE_CASES = ["tiny", "tiny-sparse", "three-topics-80", "fifty-documents", "three-documents"]
REPEATS = {"tiny": 20, "three-documents": 5}


def estimate(case: Case, seed: int, **settings: float) -> Estimate:
    """One estimate on one core."""
    return estimate_evidence(case.model, case.data, seed=seed, jobs=1, **settings)


def root_mean_square(errors: list[float]) -> float:
    """Of errors against the exact value."""
    return math.sqrt(np.mean(np.square(errors)))


def coverage(options: argparse.Namespace) -> None:
    """How often the 95% interval holds the exact value. An estimate that is only a bound counts as a miss."""
    seeds, pooled = range(options.first_seed, options.first_seed + options.seeds), 0
    print("| Case | Covered | Reached 0.1 | RMS error | RMS standard error | Smallest p |")
    print("|---|---|---|---|---|---|")
    for name in options.cases:
        case = builtin_cases()[name]
        exact = case.model.log_evidence(case.data)
        estimate(builtin_cases()["tiny"], 0)  # compile once, for the workers to load
        with ProcessPoolExecutor(options.jobs) as pool:
            found = list(pool.map(partial(estimate, case), seeds))
        covered = sum(e.reliable and e.interval[0] <= exact <= e.interval[1] for e in found)
        pooled += covered
        print(
            f"| `{name}` | {covered} of {len(seeds)} | {sum(e.reached for e in found)} "
            f"| {root_mean_square([e.log_evidence - exact for e in found]):.3f} "
            f"| {root_mean_square([e.standard_error for e in found]):.3f} "
            f"| {min(e.p_value(exact) for e in found):.2g} |",
            flush=True,
        )
    print(f"| Pooled | {pooled} of {len(seeds) * len(options.cases)} | | | | |")


def pymc_chains(case: Case, draws: int, repeats: int) -> tuple[list[float], float]:
    """The log evidence from chains of PyMC's default SMC kernel, and a chain's mean processor seconds.

    This is `pm.sample_smc`'s loop. Only its stages are timed, since setting up a chain compiles.
    """
    from pymc.smc.kernels import IMH
    from threadpoolctl import threadpool_limits

    values, seconds = [], 0.0
    with case.model.to_pymc(case.data) as declared, threadpool_limits(1):
        kernel = IMH(draws=draws, model=declared, random_seed=0)
        for seed in range(repeats):
            kernel.initialize(None, np.random.default_rng(seed))
            began = time.process_time()
            while kernel.beta < 1:
                kernel.update_beta_and_weights()
                kernel.step()
            seconds += time.process_time() - began
            values.append(float(kernel.log_marginal_likelihood) - log_orderings(declared))
    return values, seconds / repeats


def our_estimates(case: Case, seconds: float, repeats: int) -> tuple[list[float], float]:
    """Estimates that each use up a budget of nominal seconds, and their mean processor seconds."""
    began = time.process_time()
    values = [estimate(case, seed, target=1e-9, seconds=seconds).log_evidence for seed in range(repeats)]
    return values, (time.process_time() - began) / repeats


def versus_pymc(options: argparse.Namespace) -> None:
    """Root-mean-square errors when we take no more processor time than PyMC does, pilots included."""
    estimate(builtin_cases()["tiny"], 0)  # compile
    print("| Case | Repeats | PyMC seconds | Our seconds | PyMC RMS error | Our RMS error | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for name in options.cases:
        case, repeats = builtin_cases()[name], options.repeats or REPEATS.get(name, 5)
        exact = case.model.log_evidence(case.data)
        theirs, their_seconds = pymc_chains(case, options.draws, repeats)
        trial = min(their_seconds, 2.0)
        nominal_per_second = trial / our_estimates(case, trial, 1)[1]
        ours, our_seconds = our_estimates(case, 0.9 * their_seconds * nominal_per_second, repeats)
        their_error, our_error = (root_mean_square([v - exact for v in values]) for values in (theirs, ours))
        print(
            f"| `{name}` | {repeats} | {their_seconds:.2f} | {our_seconds:.2f} | {their_error:.3g} "
            f"| {our_error:.3g} | {their_error / our_error:.0f} |",
            flush=True,
        )


def main() -> None:
    """Run one of the two studies."""
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for name, study, cases in (("coverage", coverage, COVERAGE_CASES), ("versus-pymc", versus_pymc, REPEATS)):
        command = commands.add_parser(name, help=study.__doc__.replace("%", "%%"))
        command.add_argument("--cases", nargs="+", default=list(cases), choices=list(builtin_cases()))
        command.set_defaults(study=study)
    commands.choices["coverage"].add_argument("--seeds", type=int, default=100)
    commands.choices["coverage"].add_argument("--first-seed", type=int, default=0)
    commands.choices["coverage"].add_argument("--jobs", type=int)
    commands.choices["versus-pymc"].add_argument("--repeats", type=int)
    commands.choices["versus-pymc"].add_argument("--draws", type=int, default=2000, help="PyMC's particles")
    options = parser.parse_args()
    options.study(options)


if __name__ == "__main__":
    main()
