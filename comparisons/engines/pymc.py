"""Running PyMC: its samplers for the posterior, and its SMC for the evidence."""

import atexit
import logging
import math
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.models import Counts, Draws, Model
from bentcoin.samplers import Progress
from bentcoin.samplers.running.workers import plain_interrupts

TARGET_ACCEPT = 0.93
TREE_DEPTH = 8  # deeper trees arise only under priors so sparse that NUTS fails anyway, and take minutes
SMC_PARTICLES, SMC_CHAINS = 500, 4
# Chains run one after another: PyMC would fork, which is unsafe once threads have started.
PLAINLY: dict[str, Any] = {"cores": 1, "progressbar": False, "compute_convergence_checks": False}


class PyMCError(Exception):
    """PyMC gave up, as it can under extreme priors."""


class _Interrupted(Exception):
    pass


@cache
def ensure_compile_folder() -> None:
    """PyTensor must write what it compiles, so where the home folder is read-only lend it a temporary one."""
    home = Path("~").expanduser()
    writable = os.access(home / ".pytensor" if (home / ".pytensor").exists() else home, os.W_OK)
    if not writable and "compiledir" not in os.environ.get("PYTENSOR_FLAGS", ""):
        folder = tempfile.mkdtemp(prefix="bentcoin-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{os.environ.get('PYTENSOR_FLAGS', '')}"


@contextmanager
def _quietly() -> Iterator[None]:
    """What PyMC would log or warn of, the verdict reports."""
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), plain_interrupts():
            yield
    finally:
        logger.setLevel(level)


class PyMCRun:
    """One model's PyMC declaration, compiled once for the pilot and the run."""

    def __init__(self, model: Model, data: Counts) -> None:
        ensure_compile_folder()
        import pymc as pm

        self._declared = model.to_pymc(data)
        self._names = [name for name in model.variables(data) if name in self._declared.named_vars]
        self.unknowns = sum(math.prod(model.variables(data)[name].shape) for name in self._names)
        continuous = self._declared.continuous_value_vars
        with _quietly(), self._declared:
            # PyMC picks the step for any discrete variable.
            tuning: dict[str, Any] = {"target_accept": TARGET_ACCEPT, "max_treedepth": TREE_DEPTH}
            self._step = pm.NUTS(continuous, **tuning) if continuous else None

    def sample(
        self, chains: int, warmup: int, draws: int, seed: np.random.Generator, progress: Progress
    ) -> tuple[Draws, int]:
        """Arrays of chains × draws × ..., and the number of divergences."""
        import pymc as pm

        length, done = warmup + draws, 0

        def tick(draw: Any, **_: Any) -> None:
            nonlocal done
            if done < draw.chain * length:  # PyMC swallowed an interrupt, and went on to the next chain
                raise _Interrupted
            done += 1
            if done % 100 == 0:
                progress("Sampling with PyMC", done, chains * length)

        how = PLAINLY | {"step": self._step, "nuts_sampler": "pymc", "var_names": self._names, "quiet": True}
        try:
            with _quietly(), self._declared:
                tree = pm.sample(draws, tune=warmup, chains=chains, random_seed=seed, callback=tick, **how)
        except _Interrupted:
            raise KeyboardInterrupt from None
        except (pm.exceptions.SamplingError, ArithmeticError, ValueError) as error:
            if "Not enough samples" in str(error):  # an interrupt in the only chain's tuning
                raise KeyboardInterrupt from None
            raise PyMCError(f"PyMC could not sample: {str(error).strip().splitlines()[0]}") from error
        if done < chains * length:
            raise KeyboardInterrupt
        diverging = tree["sample_stats"].get("diverging")
        divergences = 0 if diverging is None else int(diverging.sum())
        return {name: tree["posterior"][name].to_numpy() for name in self._names}, divergences

    def smc_log_evidence(self, seed: np.random.Generator) -> np.ndarray:
        """One estimate for each chain of PyMC's SMC."""
        import pymc as pm

        with _quietly(), self._declared:
            tree = pm.sample_smc(SMC_PARTICLES, chains=SMC_CHAINS, random_seed=seed, **PLAINLY)
        return last_stages(tree["sample_stats"]["log_marginal_likelihood"].to_numpy())


def last_stages(stages: np.ndarray) -> np.ndarray:
    """Each chain's final value, from SMC's record of its stages, which is padded with NaN or ragged."""
    ragged = isinstance(stages.flat[0], list | np.ndarray)
    chains = [np.asarray(chain, np.float64) for chain in (stages.ravel() if ragged else stages)]
    return np.array([c[~np.isnan(c)][-1] if not np.isnan(c).all() else np.nan for c in chains])
