"""A sampler's conditional against ratios of the log joint. It needs no sampling, and names the wrong term."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import softmax

from bentcoin.comparisons.audits.context import AuditContext, AuditTest
from bentcoin.comparisons.verdicts import Trial
from bentcoin.models import Case, Counts, TopicModel
from bentcoin.models.protocol import Collapsible, unknown_priors
from bentcoin.samplers.functions.users import FunctionSampler, Unsupported

TITLE = "conditional"
STATES = 40
PRECISION = 1e-4  # relative; single precision is good to about 1e-6


def _fault(sampler: FunctionSampler, case: Case, rng: np.random.Generator) -> str:
    """The worst disagreement on random states, if any is beyond rounding."""
    model = cast(Collapsible, case.model)
    name, variable = model.assignments, model.variables(case.data)[model.assignments]
    worst, fault = PRECISION, ""
    for _ in range(STATES if variable.shape[0] else 0):
        z, index = rng.integers(variable.values, size=variable.shape), int(rng.integers(variable.shape[0]))
        variants = np.tile(z, (variable.values, 1))
        variants[:, index] = range(variable.values)
        right = softmax(model.log_joint(case.data, {name: variants}))
        weights = sampler.conditional(case, variable, z, index)
        with np.errstate(all="ignore"):
            given = weights / np.abs(weights).sum()
            error = np.nan_to_num(np.abs(given - right) / (right + 1e-6), nan=np.inf).max()
        if error > worst:
            shown = sampler.their_values(variable, z)
            worst = error
            fault = (
                f"With {name} = {shown.tolist()} and index {index}, the weights normalise to "
                f"{np.round(given, 5).tolist()}, but the log joint gives {np.round(right, 5).tolist()}."
            )
    return fault


def _diagnose(sampler: FunctionSampler, case: Case, rng: np.random.Generator) -> str:
    fault = _fault(sampler, case, rng)
    if not (fault and isinstance(case.model, TopicModel) and isinstance(case.model.beta, float)):
        return fault
    # With a single word the likelihood is 1, and only the prior term is left.
    if _fault(sampler, replace(case, data=Counts(case.data.lengths[:, None])), rng):
        return (
            f"{fault} It is wrong even with a one-word vocabulary: look at the term in alpha, and at "
            "the decrements."
        )
    return f"{fault} It is right with a one-word vocabulary, so the fault is in the word term, with beta."


def run(context: AuditContext, level: float, expected: float) -> Trial:
    """Compare the two on random states."""
    if unknown_priors(context.case.model):
        raise Unsupported("Not supported: the model has no conditional of assignments alone")
    (fault,) = context.run(TITLE, _diagnose, tasks=1).results
    return context.trial(TITLE, fault, f"On {STATES} random states it matches the log joint to rounding.")


TEST = AuditTest("conditional", TITLE, run, None, "each", "conditional", Collapsible)
