"""The long studies of the verdicts. Each prints a Markdown table; a missed target gives exit status 1.

python benchmarks/verdicts.py [bugs] [false-alarms] [report] [samplers]
"""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
from alarms import ROWS
from planted import CATALOGUE, Textbook
from table import header, row

from bentcoin.comparisons import audit, builtin_cases, run_zoo
from bentcoin.comparisons.judging.measures.diagnostics import health
from bentcoin.comparisons.judging.measures.values import checkable, evaluate
from bentcoin.models import LDA, BetaBernoulli, DirichletMultinomial, FairOrBent, Gamma, Mixture
from bentcoin.samplers.running.processes import processes

SEEDS = 10
CASES = builtin_cases()


def spread(task, arguments):
    with processes(None, None, 64) as pool:
        yield from pool.map(task, *zip(*arguments, strict=True))


def audit_bug(model, bug, seed):
    """The audit's verdict and last test, and whether R-hat and ESS alone object on any of its main cases."""
    with ThreadPoolExecutor(1) as here:
        result = audit(model, Textbook(bug), seed=seed, jobs=1, executor=here, notify=lambda _: None)
    return result.verdict, result.trials[-1].test, is_unhealthy(model, bug, seed)


def is_unhealthy(model, bug, seed):
    unhealthy, rng = False, np.random.default_rng(seed)
    cases = (model(2) if model in (LDA, Mixture) else model()).audit_cases()
    for case in (case for case in cases if not case.edge):
        chains = [Textbook(bug)(case.model, case.data, draws=2000, rng=rng) for _ in range(4)]
        quantities = checkable(case.model.quantities(case.data), chains[0])
        values = np.stack([evaluate([q.evaluate for q in quantities], chain) for chain in chains], axis=1)
        unhealthy |= any(health(series).complaint for series in values if np.ptp(series))
    return unhealthy


def bugs():
    header("Model", "Bug", f"Failed by `audit`, of {SEEDS}", "Mostly by", "Caught by R-hat and ESS")
    listed, met = [*CATALOGUE, (LDA, "never moves")], True
    results = spread(audit_bug, [(*entry, seed) for entry, seed in product(listed, range(SEEDS))])
    for model, bug in listed:
        verdicts, tests, unhealthy = zip(*(next(results) for _ in range(SEEDS)), strict=True)
        stuck = bug == "never moves"
        met &= "pass" not in verdicts if stuck else verdicts.count("fail") >= SEEDS - 1
        failed = f"{verdicts.count('fail')}" + f" ({verdicts.count('pass')} passed)" * stuck
        row(model.__name__, bug, failed, Counter(tests).most_common(1)[0][0], sum(unhealthy))
    return met


def check_correct(name, seed):
    return ROWS[name].run(seed).verdict


def false_alarms(seeds=50):
    rows = {name: entry for name, entry in ROWS.items() if entry.available}
    verdicts, totals, met = ("pass", "inconclusive", "fail"), Counter(), True
    header("Case", "Sampler", "Draws", "Saved as", "Pass", "Inconclusive", "Fail")
    results = spread(check_correct, product(rows, range(seeds)))
    for entry in rows.values():
        counts = Counter(next(results) for _ in range(seeds))
        totals += counts
        met &= counts["pass"] >= 0.95 * seeds or not entry.mixes
        row(*entry.cells(), *(counts[verdict] for verdict in verdicts))
    print(f"\nOf {totals.total():,} checks: " + ", ".join(f"{totals[v]:,} {v}" for v in verdicts) + ".")
    if skipped := [name for name in ROWS if name not in rows]:
        print(f"JAGS is not installed, so these rows were skipped: {', '.join(skipped)}.")
    return met and totals["fail"] <= 3


def report():
    header("Seed", "Verdict", "Bound", "Engines without a pass")
    met = True
    for seed in range(10):
        zoo = run_zoo(seed=seed)
        short = [
            f"{n} on {c.case} ({j.reason})"
            for c in zoo.comparisons
            for n, j in c.engines.items()
            if j.verdict != "pass"
        ]
        row(seed, zoo.verdict, f"{zoo.bound:.3f}", "; ".join(short) or "none")
        met &= zoo.verdict == "pass"
    return met


def samplers():
    header("Model", "Sampler", "Verdict", "Reason")
    learning = [model(2, Gamma(4, 3), Gamma(5, 6)) for model in (LDA, Mixture)]
    ours = [
        (model, "bentcoin", "pass")
        for model in (BetaBernoulli, FairOrBent, DirichletMultinomial, Mixture, LDA, *learning)
    ]
    met = True
    for model, sampler, expected in [*ours, (LDA, "tomotopy", "pass"), (LDA, "lda-package", "fail")]:
        result = audit(model, sampler, tolerance=0.04 if model in learning else 0.01)
        row(getattr(model, "__name__", model), sampler, result.verdict, result.reason)
        met &= result.verdict == expected
    return met


STUDIES = {
    "bugs": bugs,
    "false-alarms": false_alarms,
    "report": report,
    "samplers": samplers,
}

if __name__ == "__main__":
    sys.exit(sum(not STUDIES[name]() for name in sys.argv[1:] or STUDIES) > 0)
