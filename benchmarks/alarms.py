"""The rows of the false-alarm study: correct samplers, and the ways in which people save their draws.

`ROWS["die-million-6g"].run(seed)` gives that row's `Check`, which should never be a failure.
"""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from correct import Independent, Jags, RandomWalk, SingleSite, Uncollapsed
from planted import Textbook

from bentcoin.comparisons import builtin_cases, check
from bentcoin.models import BetaBernoulli, Case, Counts, DirichletMultinomial, Mixture
from bentcoin.samplers import sample

CHAINS = 4
OWN_CASES = [
    Case("HHHT", BetaBernoulli(1, 1), Counts.from_tosses("HHHT"), "Four tosses under a uniform prior."),
    Case(
        "million-throws",
        DirichletMultinomial(1.0),
        Counts([[166_900, 166_200, 167_100, 166_500, 166_400, 166_900]]),
        "A posterior so narrow that rounding shows in the likelihood.",
    ),
    Case("sparse-die", DirichletMultinomial(0.01), Counts([[3, 0, 1, 2, 0, 4]]), "Unseen faces round to 0."),
    Case(
        "overlap",
        Mixture(2, 1.0, 1.0),
        Counts([[1] * 60 + [0] * 26, [0] * 26 + [1] * 60]),
        "Two documents of 60 words, 34 of them shared. They share a topic with probability 0.225.",
    ),
]
CASES = builtin_cases() | {case.name: case for case in OWN_CASES}
ORDERS = {
    "chains": "CSV",
    "stacked": "CSV with no chain column",
    "shuffled": "CSV, shuffled",
    "interleaved": "CSV, chains interleaved",
}


@dataclass(frozen=True)
class Row:
    """Four chains of a sampler (None is our plain Gibbs) on a case, and how they reach `check`."""

    case: str
    sampler: object
    draws: int
    mixes: bool = False  # whether that is enough to expect a pass
    only: tuple[str, ...] = ()  # the variables kept, if not all
    digits: str = ""  # a format for the CSV, or "float32"
    order: str = ""  # one of `ORDERS`; with neither this nor `digits`, no file is written

    @property
    def available(self):
        return getattr(self.sampler, "installed", True)

    def cells(self):
        """The case, the sampler, the draws and their storage, for a table."""
        sampler = str(self.sampler or "ours")
        if isinstance(self.sampler, Textbook):
            sampler = "textbook" + f", skipping {self.sampler.laziness:.0%} of updates" * bool(
                self.sampler.laziness
            )
        sampler += f", only {' and '.join(self.only)}" * bool(self.only)
        saved = ORDERS[self.order or "chains"] + f", `{self.digits}`" * bool(self.digits)
        return (
            f"`{self.case}`",
            sampler,
            f"{CHAINS} × {self.draws:,}",
            saved if self.digits or self.order else "–",
        )

    def run(self, seed):
        """Sample, save and check."""
        model, data = CASES[self.case].model, CASES[self.case].data
        tree = sample(
            model,
            data,
            sampler=self.sampler or "textbook",
            chains=CHAINS,
            draws=self.draws,
            seed=seed,
            jobs=1,
        )
        posterior = tree.posterior.to_dataset()
        posterior = posterior[list(self.only or posterior)]
        if not (self.digits or self.order):
            return check(model, data, posterior, seed=seed, jobs=1)
        with TemporaryDirectory() as folder:
            self._write(path := Path(folder, "draws.csv"), posterior, np.random.default_rng(seed))
            return check(model, data, path, seed=seed, jobs=1)

    def _write(self, path, posterior, rng):
        columns = (
            {} if self.order not in ("", "chains") else {"chain": np.indices((CHAINS, self.draws))[0] + 1}
        )
        for name, values in posterior.items():
            for index in np.ndindex(values.shape[2:]):
                heading = ".".join([name, *(str(i + 1) for i in index)])
                columns[heading] = values.to_numpy()[:, :, *index]
        table = np.stack([*columns.values()], axis=-1)
        table = (table.swapaxes(0, 1) if self.order == "interleaved" else table).reshape(-1, len(columns))
        table = rng.permutation(table) if self.order == "shuffled" else table
        digits = self.digits or "%.17g"
        if digits == "float32":
            table, digits = table.astype(np.float32), "%.9g"
        np.savetxt(path, table, digits, ",", header=",".join(columns), comments="")


PARAMETERS = ("theta", "phi")
ROWS = {
    "ours-coin": Row("four-tosses", None, 4000, mixes=True),
    "ours-coins": Row("bag-of-coins", None, 4000, mixes=True),
    "ours-three-topics": Row("three-topics", None, 1000),
    "textbook-mixture": Row("mixture-2", Textbook(), 5000, mixes=True),
    "textbook-lazy": Row("tiny", Textbook(laziness=0.9), 4000),
    # Other kinds of sampler
    "gibbs-lda": Row("tiny", Uncollapsed(thin=5), 4000, mixes=True),
    "gibbs-mixture": Row("mixture-2", Uncollapsed(), 4000),
    "gibbs-coin": Row("ten-tosses", Uncollapsed(thin=3), 4000, mixes=True),
    "gibbs-coins": Row("bag-of-coins", Uncollapsed(), 4000),
    "walk-coin": Row("four-tosses", RandomWalk(0.5, thin=5), 4000, mixes=True),
    "walk-coin-slow": Row("four-tosses", RandomWalk(0.02), 4000),
    "walk-die": Row("loaded-die", RandomWalk(0.7, thin=10), 4000),
    "walk-mixture": Row("mixture-2", RandomWalk(0.6, thin=5), 4000),
    "walk-lda": Row("tiny", RandomWalk(0.9, thin=5), 4000),
    "site-lda": Row("tiny-asymmetric", SingleSite(thin=5), 4000, mixes=True),
    "jags-lda": Row("tiny", Jags(), 2500),
    "jags-mixture": Row("mixture-2", Jags(), 2500),
    # Modes that chains seldom cross
    "modes-ours": Row("two-modes", None, 1000),
    "modes-gibbs": Row("two-modes", Uncollapsed(), 4000),
    "modes-site": Row("two-modes", SingleSite(), 4000),
    "sparse-textbook": Row("tiny-sparse", Textbook(), 4000),
    "sparse-gibbs": Row("tiny-sparse", Uncollapsed(), 4000, only=PARAMETERS),
    "overlap": Row("overlap", Uncollapsed(), 1000),
    "overlap-parameters": Row("overlap", Uncollapsed(), 1000, only=PARAMETERS),
    # Rounded output
    "lda-6g": Row("tiny", Uncollapsed(thin=5), 2500, digits="%.6g"),
    "lda-4f": Row("tiny", Uncollapsed(thin=5), 2500, digits="%.4f"),
    "lda-3f": Row("tiny", Uncollapsed(thin=5), 2500, digits="%.3f"),
    "mixture-float32": Row("mixture-2", Uncollapsed(thin=5), 2500, digits="float32"),
    "coin-3f": Row("four-tosses", RandomWalk(0.5, thin=5), 4000, digits="%.3f"),
    "die-million-6g": Row("million-throws", Independent(), 2500, digits="%.6g"),
    "die-million-float32": Row("million-throws", Independent(), 2500, digits="float32"),
    "die-sparse-6g": Row("sparse-die", Independent(), 2500, digits="%.6g"),
    "die-sparse-6f": Row("sparse-die", Independent(), 2500, digits="%.6f"),
    "die-sparse-float32": Row("sparse-die", Independent(), 2500, digits="float32"),
    # Unknown order
    **{
        f"{order}{suffix}": Row("HHHT", RandomWalk(step), 2500, order=order)
        for suffix, step in (("", 0.1), ("-slow", 0.02))
        for order in ("stacked", "shuffled", "interleaved")
    },
}
