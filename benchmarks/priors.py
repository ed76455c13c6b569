"""Both engines at the priors that people use.

python benchmarks/priors.py compare    verdicts and times of `bentcoin compare` on fresh random tables
python benchmarks/priors.py modes      effective draws per second, with and without the moves between modes
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
from random_tables import random_cases
from table import header, row

from bentcoin.comparisons import builtin_cases
from bentcoin.comparisons.judging.measures.diagnostics import ess_of_mean
from bentcoin.comparisons.judging.measures.values import pooled
from bentcoin.models import Beta
from bentcoin.models.core.naming import describe_model, prior_names
from bentcoin.samplers import sample


def run_command(case, seed, extra):
    """The results and seconds of the whole command, with no options but the priors and any `extra`."""
    priors = {name: getattr(case.model, name) for name in prior_names(type(case.model))}
    typed = {n: f"beta({v.alpha},{v.beta})" if isinstance(v, Beta) else v for n, v in priors.items()}
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(table := Path(folder, "table.csv"), case.data.counts.toarray(), "%d", ",")
        line = [
            sys.executable,
            "-m",
            "bentcoin.cli",
            "compare",
            describe_model(case.model).name,
            table,
            "--json",
            *extra,
        ]
        line += [f"--seed={seed}", *(f"--{name.replace('_', '-')}={value}" for name, value in typed.items())]
        began = time.perf_counter()
        done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)
        assert done.stdout, done.stderr
        return json.loads(done.stdout), time.perf_counter() - began


def compare(options):
    seed = np.random.SeedSequence().entropy % 10**6 if options.seed is None else options.seed
    print(f"Seed {seed}")
    header("Table", "Model", "Shape", "Tokens", "Ours", "PyMC", "PyMC's method", "Seconds")
    verdicts, times, remaining = Counter(), [], []
    cases = random_cases(np.random.default_rng(seed))
    if options.nuts:
        cases = (c for c in cases if hasattr(c.model, "topics") and c.model == type(c.model)(c.model.topics))
    for index, case in enumerate(islice(cases, options.tables)):
        result, seconds = run_command(case, seed + index, ["--nuts"] * options.nuts)
        engines = result["engines"]
        said = [f"{j['verdict']} ({j['runs']}, {j['seconds'] or 0:.0f} s)" for j in engines.values()]
        row(
            index,
            case.model,
            case.data.shape,
            case.data.tokens,
            *said,
            engines["pymc"]["method"],
            f"{seconds:.0f}",
        )
        verdicts.update((name, j["verdict"]) for name, j in engines.items())
        remaining += [
            f"{index}, {name}: {j['reason']}" for name, j in engines.items() if j["verdict"] != "pass"
        ]
        times.append(seconds)
    print(*(f"{name} {verdict}: {count}" for (name, verdict), count in sorted(verdicts.items())), sep="\n")
    print(f"Median {np.median(times):.1f} s, longest {max(times):.1f} s", *remaining, sep="\n")


def modes(options):
    case = builtin_cases()["two-modes"]

    def speed(sampler, thin):
        how = {"sampler": sampler, "thin": thin, "jobs": 1, "seed": options.seed or 0}
        sample(case.model, case.data, draws=10, **how)  # compile
        began = time.perf_counter()
        tree = sample(case.model, case.data, draws=200_000, **how)
        seconds, draws = time.perf_counter() - began, pooled({n: v.values for n, v in tree.posterior.items()})
        series = (np.reshape(q.evaluate(draws), (4, -1)) for q in case.model.quantities(case.data))
        return min(map(ess_of_mean, series)) / seconds

    header("Plain Gibbs thinned by", "Its effective draws per second", "Ours", "Ratio")
    for thin in (1, 10, 25, 60):
        plain, ours = np.median([(speed("textbook", thin), speed(None, 1)) for _ in range(3)], axis=0)
        row(thin, f"{plain:,.0f}", f"{ours:,.0f}", f"{ours / plain:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("study", choices=["compare", "modes"])
    parser.add_argument("--tables", type=int, default=72)
    parser.add_argument("--seed", type=int, help="a fresh one by default")
    parser.add_argument(
        "--nuts", action="store_true", help="NUTS alone, on topic models at their default priors"
    )
    arguments = parser.parse_args()
    {"compare": compare, "modes": modes}[arguments.study](arguments)
