"""A sampler's conditional against ratios of the log joint. It needs no sampling, and names the wrong term."""

import numpy as np
from scipy.special import softmax

from bentcoin.comparisons.audits.context import AuditContext
from bentcoin.comparisons.verdicts import Trial
from bentcoin.models import Case, Counts
from bentcoin.models.protocol import Collapsible, Topics
from bentcoin.samplers.functions.users import Subject, with_data

TEST = "conditional"
STATES = 40
PRECISION = 1e-4  # relative; single precision is good to about 1e-6


def _fault(subject: Subject, case: Case, rng: np.random.Generator) -> str:
    """The worst disagreement on random states, if any is beyond rounding."""
    name = case.model.assignments
    variable = case.model.variables(case.data)[name]
    worst, fault = PRECISION, ""
    for _ in range(STATES if variable.shape[0] else 0):
        z, index = rng.integers(variable.values, size=variable.shape), int(rng.integers(variable.shape[0]))
        variants = np.tile(z, (variable.values, 1))
        variants[:, index] = range(variable.values)
        right = softmax(case.model.log_joint(case.data, {name: variants}))
        weights = subject.conditional(case, z, index)
        with np.errstate(all="ignore"):
            given = weights / np.abs(weights).sum()
            error = np.nan_to_num(np.abs(given - right) / (right + 1e-6), nan=np.inf).max()
        if error > worst:
            shown = z + (subject.first or 0) * (variable.kind == "label")
            worst = error
            fault = (
                f"With {name} = {shown.tolist()} and index {index}, the weights normalise to "
                f"{np.round(given, 5).tolist()}, but the log joint gives {np.round(right, 5).tolist()}."
            )
    return fault


def _diagnose(subject: Subject, case: Case, rng: np.random.Generator) -> str:
    fault = _fault(subject, case, rng)
    if (
        not fault
        or not isinstance(case.model, Topics)
        or isinstance(getattr(case.model, "beta", None), tuple)
    ):
        return fault
    # With a single word the likelihood is 1, and only the prior term is left.
    if _fault(subject, with_data(case, Counts(case.data.lengths[:, None])), rng):
        return (
            f"{fault} It is wrong even with a one-word vocabulary: look at the term in alpha, and at "
            "the decrements."
        )
    return (
        f"{fault} It is right with a one-word vocabulary, so the fault is in the word term, the one in beta."
    )


def run(context: AuditContext) -> Trial:
    """Compare the two on random states."""
    if not isinstance(context.case.model, Collapsible) or getattr(context.case.model, "unknown_priors", None):
        raise NotImplementedError("the model has no conditional of assignments alone")
    (fault,) = context.run(TEST, _diagnose, tasks=1)
    return context.trial(TEST, fault, f"On {STATES} random states it matches the log joint to rounding.")
