"""The verdict on a maximum-likelihood fit, for a model with no posterior."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np
from scipy.special import rel_entr, softmax

from bentcoin.comparisons.engines.pymc.setup import ensure_compile_folder, log_orderings
from bentcoin.comparisons.judged import Comparison
from bentcoin.comparisons.result import provenance
from bentcoin.comparisons.verdicts import Condition, Curve, Judgement, Verdict, worst
from bentcoin.models import Bayesian, Counts, Draws, InputError, Model, as_counts
from bentcoin.samplers import Progress, SamplerChoice, silent
from bentcoin.samplers.em import Optimum, maximise

LARGEST_TABLE = 250_000  # documents × words, all of which PyMC's declaration holds
LARGEST_WORK = 1_000_000  # topics × (non-zero cells + documents + words)
MARGIN = 100  # the convergence test only extrapolates what is left to gain
SMALLEST_LOG = -100.0  # stands for log 0, where slopes are undefined
CURVE_POINTS = 200

type Likelihood = Callable[[Draws], tuple[float, Draws]]
"""The log likelihood at one state, and its slope along each free variable."""


def compare_optimum(
    model: Model,
    data: Any,
    *,
    seed: int = 0,
    restarts: int = 4,
    optimiser: SamplerChoice | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Judge EM by the model's PyMC declaration.

    It passes when PyMC's log likelihood equals ours at our solution, ours never fell, and L-BFGS-B (the
    optimiser of `pm.find_MAP`) on PyMC's likelihood and gradient, started there, gains nothing. A gain is a
    failure only if EM came to rest on a slope. If it ran out of iterations, or rests on a plateau, where
    any correct EM can, the verdict is inconclusive. The result's `bound` is NaN: there is no posterior SD.

    Examples
    --------
    >>> from bentcoin.models import PLSA
    >>> compare_optimum(PLSA(topics=2), [[4, 0, 1], [0, 4, 1]]).verdict
    'pass'
    """
    data = as_counts(data)
    _require_in_reach(model, data)
    began = time.perf_counter()
    running: dict[str, Any] = {"jobs": jobs, "executor": executor, "progress": progress}
    best = maximise(model, data, restarts=restarts, seed=seed, optimiser=optimiser, strict=True, **running)
    fitted = time.perf_counter()
    progress("Checking with PyMC", 0, 1)
    equal, rising, highest = conditions = _conditions(model, data, best)
    progress("Checking with PyMC", 1, 1)
    verdict = worst(condition.verdict for condition in conditions)
    reason, remedy = _explain(best, equal, rising, highest)
    # PyMC is the judge here. Where the two likelihoods differ, nothing vouches for it either.
    judge = Judgement("inconclusive", "Its log likelihood does not confirm ours.")
    if equal.verdict == "pass":
        seconds = time.perf_counter() - fitted
        judge = Judgement("pass", "Its log likelihood equals ours at our solution.", seconds=seconds)
    return Comparison(
        run=provenance(model, data, seed, restarts=restarts),
        verdict=verdict,
        reason=reason,
        bound=math.nan,
        judge="agreement",
        engines={"numba": Judgement(verdict, reason, remedy, seconds=fitted - began), "pymc": judge},
        conditions=conditions,
        curve=_curve(best, rising.allowed),
    )


def _topics(model: Model, data: Counts) -> int:
    return model.variables(data)["phi"].shape[0]


def _require_in_reach(model: Model, data: Counts) -> None:
    if isinstance(model, Bayesian):
        raise InputError(f"{type(model).__name__} has a posterior, so judge its sampler: use compare.")
    table, work = math.prod(data.shape), _topics(model, data) * (data.counts.nnz + sum(data.shape))
    if table > LARGEST_TABLE or work > LARGEST_WORK:
        raise InputError(
            f"Too large for PyMC: documents × words is {table:,} (the limit is {LARGEST_TABLE:,}) "
            f"and topics × (non-zero cells + documents + words) is {work:,} (the limit is {LARGEST_WORK:,}). "
            "Use fit, or a part of the corpus."
        )


def _conditions(model: Model, data: Counts, best: Optimum) -> list[Condition]:
    # The largest terms are PyMC's log factorials, about N log N, and the likelihood, at most N log(cells).
    # Errors in a sum of them grow as the root of their number.
    cells = math.prod(data.shape)
    largest = data.tokens * (1 + math.log(data.tokens * cells))
    rounding = 16 * math.ulp(largest) * math.sqrt(cells + _topics(model, data))
    allowed = MARGIN * best.tolerance + rounding
    fall = float(np.max([np.max(-np.diff(trace), initial=0) for trace in best.traces]))
    gap = gain = first_step = math.nan
    if all(_on_simplex(values) for values in best.parameters.values()):
        likelihood = _compile(model, data)
        start = {name: np.maximum(values, math.exp(SMALLEST_LOG)) for name, values in best.parameters.items()}
        theirs, slopes = likelihood(start)
        gap, first_step = abs(theirs - best.objective), _sure_gain(start, slopes)
        gain = _climb(likelihood, {name: start[name] for name in slopes}, theirs) - theirs

    def within(name: str, value: float, most: float, otherwise: Verdict = "fail") -> Condition:
        return Condition(name, value, most, "pass" if value <= most else otherwise)

    on_slope = best.converged and not first_step <= allowed
    gained = "Gain of PyMC's optimiser from our solution"
    highest = within(gained, gain, allowed, "fail" if on_slope else "inconclusive")
    return [
        within("Difference from PyMC's log likelihood", gap, rounding),
        within("Largest fall of our log likelihood", fall, rounding),
        highest,
    ]


def _on_simplex(values: np.ndarray) -> bool:
    return bool((values >= 0).all() and np.allclose(values.sum(axis=-1), 1, rtol=0, atol=1e-9))


def _compile(model: Model, data: Counts) -> Likelihood:
    """One function, in PyTensor's Python mode: it is called too seldom to repay compiling to machine code."""
    ensure_compile_folder()
    import pytensor
    from pymc.model.transform.conditioning import remove_value_transforms

    declared = remove_value_transforms(model.to_pymc(data))
    declared.check_bounds = False  # or a probability that rounds to just over one gives −∞
    free, log_likelihood = declared.value_vars, declared.datalogp - log_orderings(declared)
    gradient: Any = pytensor.grad(log_likelihood, free)
    outputs = [log_likelihood, *gradient]
    mode = pytensor.compile.Mode(linker="py", optimizer="fast_compile")
    function: Any = declared.compile_fn(outputs, inputs=free, point_fn=False, mode=mode)

    def likelihood(state: Draws) -> tuple[float, Draws]:
        value, *slopes = function(*(state[variable.name] for variable in free))
        return float(value), {variable.name: slope for variable, slope in zip(free, slopes, strict=True)}

    return likelihood


def _sure_gain(state: Draws, slopes: Draws) -> float:
    """What a true EM step would gain at least, by PyMC's slopes: value × slope is the expected count."""
    expected = {name: state[name] * slope for name, slope in slopes.items()}
    return sum(rel_entr(n, state[name] * n.sum(axis=-1, keepdims=True)).sum() for name, n in expected.items())


def _climb(likelihood: Likelihood, start: Draws, highest: float) -> float:
    """The highest log likelihood that L-BFGS-B meets. As in PyMC, it moves the logs of each simplex."""
    from scipy.optimize import minimize

    cuts = np.cumsum([values.size for values in start.values()])[:-1]

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal highest
        pieces = zip(start.items(), np.split(logs, cuts), strict=True)
        state = {name: softmax(piece.reshape(like.shape), axis=-1) for (name, like), piece in pieces}
        value, slopes = likelihood(state)
        highest = max(highest, value)
        expected = [(values, values * slopes[name]) for name, values in state.items()]
        return -value, np.concatenate([(x * n.sum(axis=-1, keepdims=True) - n).ravel() for x, n in expected])

    if start:
        logs = np.log(np.concatenate([values.ravel() for values in start.values()]))
        bounds = [(SMALLEST_LOG, -SMALLEST_LOG / 2)] * logs.size
        options = {"ftol": 0, "gtol": 0, "maxfun": 300}
        minimize(loss, logs, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return highest


def _explain(best: Optimum, equal: Condition, rising: Condition, highest: Condition) -> tuple[str, str]:
    """The reason for the verdict, and any remedy."""
    if math.isnan(equal.value + rising.value):
        return "EM gave NaN, or parameters that are not probability distributions.", ""
    if rising.verdict == "fail":
        return f"The log likelihood fell by {rising.value:.3g} in one iteration, which EM's cannot.", ""
    if equal.verdict == "fail":
        return f"PyMC's log likelihood at our solution differs from ours by {equal.value:.3g}.", ""
    gained = f"PyMC's optimiser, started there, gained {highest.value:.2g} nats"
    if highest.verdict == "fail":
        return f"EM came to rest where the likelihood still slopes: {gained}.", ""
    if highest.verdict == "inconclusive" and not best.converged:
        return (
            f"EM ran out of iterations before it converged; {gained}.",
            "Try fewer `--topics`, or another `--seed`.",
        )
    if highest.verdict == "inconclusive":
        return (
            f"EM stopped on a plateau, as a correct EM can: {gained}.",
            "Try more `--chains`, or another `--seed`.",
        )
    return (
        f"PyMC's log likelihood equals ours at our solution ({best.objective:.6f}), ours never fell, and "
        f"{gained}, where {highest.allowed:.2g} is allowed."
    ), ""


def _curve(best: Optimum, rounding: float) -> Curve:
    """The best restart's trace, which must stay between its highest value so far and its last."""
    trace = best.traces[int(np.argmax([trace[-1] for trace in best.traces]))]
    shown = np.unique(np.geomspace(1, trace.size, CURVE_POINTS).round().astype(int))
    return Curve(
        title="Log likelihood during EM",
        x_label="Iteration",
        y_label="Log likelihood",
        caption=f"The best of {len(best.traces)} restarts. The line leaves the band only if it falls.",
        x=shown.tolist(),
        y=trace[shown - 1].tolist(),
        lower=(np.maximum.accumulate(trace)[shown - 1] - rounding).tolist(),
        upper=[best.objective + rounding] * shown.size,
    )
