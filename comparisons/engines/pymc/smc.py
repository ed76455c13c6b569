"""PyMC's estimate of the evidence, which is shown beside ours and counts toward no verdict."""

import math

import numpy as np

from bentcoin.comparisons.engines.pymc.setup import PLAINLY, log_orderings, quietly
from bentcoin.comparisons.verdicts import EvidenceEntry
from bentcoin.models import Counts, Model

PARTICLES, CHAINS = 300, 3
MOST_UNKNOWNS = 12  # in one variable: for a larger model, compiling alone takes longer than both engines


def smc_evidence(model: Model, data: Counts, exact: float, rng: np.random.Generator) -> EvidenceEntry:
    """The mean of its chains' estimates, or a note on why there is none."""
    import pymc as pm

    declared, value, error = model.to_pymc(data), np.nan, np.nan
    unknowns = sum(math.prod(v.shape) for name, v in model.variables(data).items() if name in declared)
    note = "Shown for comparison only. The spread of its chains is no measure of its error."
    if len(declared.free_RVs) > 1 or unknowns > MOST_UNKNOWNS:
        note = "Not run: it is only an illustration, and here it would take longer than all the rest."
    else:
        try:
            with quietly(), declared:
                tree = pm.sample_smc(PARTICLES, chains=CHAINS, random_seed=rng, **PLAINLY)
            chains = last_stages(tree["sample_stats"]["log_marginal_likelihood"].to_numpy())
            value = float(chains.mean()) - log_orderings(declared)
            error = float(chains.std(ddof=1) / np.sqrt(chains.size))
        except Exception as crash:  # sparse priors break it in many ways, and no verdict rests on it
            note = f"It broke down with {type(crash).__name__}."
    return EvidenceEntry("pymc", "PyMC's SMC", value, error, value - exact, None, note)


def last_stages(stages: np.ndarray) -> np.ndarray:
    """Each chain's final value, from SMC's record of its stages, which is padded with NaN or ragged."""
    ragged = isinstance(stages.flat[0], list | np.ndarray)
    chains = [np.asarray(chain, np.float64) for chain in (stages.ravel() if ragged else stages)]
    return np.array([c[~np.isnan(c)][-1] if not np.isnan(c).all() else np.nan for c in chains])
