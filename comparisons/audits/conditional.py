"""A sampler's conditional against ratios of the log joint. It needs no sampling, and names the wrong term."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import softmax

from bentcoin.comparisons.audits.context import AuditContext, AuditTest
from bentcoin.comparisons.verdicts import Trial
from bentcoin.models import Case, Counts, Draws, TopicModel
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import Collapsible, unknown_priors
from bentcoin.samplers.functions.users import FunctionSampler, SamplerError, Unsupported

TITLE = "conditional"
STATES = 40
PRECISION = 1e-4  # relative; single precision is good to about 1e-6


def _error(given: np.ndarray, right: np.ndarray) -> float:
    return float(np.nan_to_num(np.abs(given - right) / (right + 1e-6), nan=np.inf).max())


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
        error = _error(given, right)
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


def _of_element(
    sampler: FunctionSampler, case: Case, state: Draws, name: str, index: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray] | None:
    """Some values of one element, and their probabilities relative to each other as the sampler has them."""
    density = cast(DeclaredModel, case.model).declaration.density
    if (found := sampler.conditional_of(case, state, name, index)) is None:
        return None
    if hasattr(found, "ppf"):
        values = np.unique(found.ppf([0.1, 0.3, 0.5, 0.7, 0.9]))
        return values, softmax((found.logpmf if hasattr(found, "logpmf") else found.logpdf)(values))
    weights, place = np.asarray(found), density.free.places[name].start + _flat(state[name], index)
    low, high = np.nan_to_num(density.low[place]), density.high[place]
    if (
        not density.discrete[place]
        or weights.dtype.kind not in "iuf"
        or weights.ndim != 1
        or abs(weights.size - (high - low + 1)) > 0
    ):
        raise SamplerError(
            f"For {name}, your `conditional` should return a frozen scipy.stats distribution, None or, if "
            "its values are few, a weight for each."
        )
    return low + np.arange(weights.size), weights / np.abs(weights).sum()


def _flat(values: np.ndarray, index: tuple[int, ...]) -> int:
    return int(np.ravel_multi_index(index, values.shape)) if index else 0


def _of_declared(sampler: FunctionSampler, case: Case, rng: np.random.Generator) -> tuple[str, set[str]]:
    """The first disagreement, if any, and the variables that have a conditional."""
    declaration, tested = cast(DeclaredModel, case.model).declaration, set()
    density = declaration.density
    for turn in range(STATES):
        drawn = declaration.random_state(rng)
        arrays = {name: drawn[name] for name in case.data.arrays}
        state = {
            n: drawn[n].astype(np.int64 if v.discrete else float) for n, v in declaration.variables.items()
        }
        for name, values in state.items():
            if values.shape != density.free.shapes[name] or not values.size:  # no element changes alone
                continue
            place = (0, values.size - 1, int(rng.integers(values.size)))[min(turn, 2)]
            index = tuple(map(int, np.unravel_index(place, values.shape)))
            if not (
                found := _of_element(
                    sampler, replace(case, data=replace(case.data, arrays=arrays)), state, name, index
                )
            ):
                continue
            rows = np.tile(declaration.state.row(state), (found[0].size, 1))
            rows[:, declaration.state.places[name].start + place] = found[0]
            right = density.untransformed(rows, declaration.observed.row(arrays))
            tested.add(name)
            if np.isfinite(right).any() and _error(found[1], softmax(right)) > PRECISION:
                at, given, due = (np.round(each[:10], 5).tolist() for each in (*found, softmax(right)))
                return (
                    f"At a random state, the conditional of {declaration.names[name][place]} weighs the "
                    f"values {at} as {given}, but the density gives {due}."
                ), tested
    return "", tested


def run(context: AuditContext, level: float, expected: float) -> Trial:
    """Compare the two on random states."""
    if unknown_priors(context.case.model):
        raise Unsupported("Not supported: the model has no conditional of assignments alone")
    if isinstance(context.case.model, DeclaredModel):
        ((fault, tested),) = context.run(TITLE, _of_declared, tasks=1).results
        if not tested:
            raise Unsupported("Not supported: `conditional` returned None for every variable")
        passed = (
            f"On {STATES} random states it matches the density to rounding, for {', '.join(sorted(tested))}."
        )
        return context.trial(TITLE, fault, passed)
    (fault,) = context.run(TITLE, _diagnose, tasks=1).results
    return context.trial(TITLE, fault, f"On {STATES} random states it matches the log joint to rounding.")


TEST = AuditTest("conditional", TITLE, run, None, "each", "conditional", Collapsible)
