"""The samplers' own log rising factorial, which keeps its digits under a huge prior."""

from typing import Any

import numpy as np
from scipy.special import gammaln

LARGE = 1e4  # from this base on, a difference of log-gammas loses more than Stirling's series leaves out


def stirling_rising(base: Any, steps: Any) -> Any:
    """log Γ(base + steps) / Γ(base), for a `LARGE` base."""
    end = base + steps
    return (base - 0.5) * np.log1p(steps / base) + steps * (np.log(end) - 1 - 1 / (12 * base * end))


def log_risings(base: Any, steps: Any) -> np.ndarray:
    """log Γ(base + steps) / Γ(base), element by element."""
    return np.where(base < LARGE, gammaln(base + steps) - gammaln(base), stirling_rising(base, steps))
