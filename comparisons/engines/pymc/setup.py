"""What every call of PyMC needs."""

import atexit
import logging
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from bentcoin.models.protocol import PyMCModel
from bentcoin.samplers.running.workers import plain_interrupts

# Chains run one after another: PyMC would fork, which is unsafe once threads have started.
PLAINLY: dict[str, Any] = {"cores": 1, "progressbar": False, "compute_convergence_checks": False}


class PyMCError(Exception):
    """PyMC gave up, as it can under extreme priors."""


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
def quietly() -> Iterator[None]:
    """What PyMC would log or warn of, the verdict reports."""
    logger = logging.getLogger("pymc")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), plain_interrupts():
            yield
    finally:
        logger.setLevel(level)


def log_orderings(declared: PyMCModel) -> float:
    """By how much a declaration's log likelihood exceeds that of the observations in order."""
    return float(declared["log_orderings"].get_value()) if "log_orderings" in declared else 0.0
