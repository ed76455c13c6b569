"""Which other priors failed draws would fit: the usual slips, each tried against its own exact posterior."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import astuple, replace
from typing import Any, cast

import numpy as np

from bentcoin.comparisons.judging.measures.discrepancy import Discrepancies
from bentcoin.comparisons.judging.measures.expectations import Expected, exact_runs
from bentcoin.comparisons.judging.measures.tally import Strides, tally
from bentcoin.models import Beta, Counts, Exact, InputError
from bentcoin.models.core.naming import describe_model, prior_names
from bentcoin.models.protocol import state_size, unknown_priors

DRAWS = (1_000, 30_000)  # a quick look at every rival, then a close one at those that are left
FITS = 0.01  # the level at which a rival is rejected
MOST_SECONDS, MOST_UNKNOWNS = 0.3, 2_000  # for one rival's exact answer


def _slips(model: Exact, data: Counts) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each slip in words, with the priors that it leads to."""
    fields = {name: getattr(model, name) for name in prior_names(type(model))}
    priors = {name: np.array(value) for name, value in fields.items() if isinstance(value, float | tuple)}
    for name, value in fields.items():
        if isinstance(value, Beta):
            yield f"{name}'s two numbers swapped", {name: Beta(*astuple(value)[::-1])}
    if "prior_fair" in priors:
        yield "prior_fair taken for the chance of a bent coin", {"prior_fair": 1 - priors.pop("prior_fair")}
    if {"alpha", "beta"} <= priors.keys():
        yield "alpha and beta swapped", {"alpha": priors["beta"], "beta": priors["alpha"]}
    lengths = [v.shape[-1] for v in model.variables(data).values() if v.kind == "simplex"]
    sizes = dict(zip(priors, lengths if len(lengths) == len(priors) else [2] * len(priors), strict=True))
    if lengths and lengths[-1] == data.shape[1] and priors and not data.word_totals.all():
        name = list(priors)[-1]
        yield (
            "the unused words left out of the vocabulary",
            {name: np.where(data.word_totals, priors[name], 1e-10)},
        )
    changes = {
        "taken as the sum over its components": lambda name: priors[name] / sizes[name],
        "summed over its components": lambda name: priors[name] * sizes[name],
        "too large by one": lambda name: priors[name] + 1,
        "too small by one": lambda name: priors[name] - 1,
        "in reverse order": lambda name: np.flip(priors[name]),
        "cut to its first component": lambda name: priors[name].flat[0],
        "averaged over its components": lambda name: priors[name].mean(),
        "left at 1": lambda name: np.ones(()),
    }
    for words, change in changes.items():
        for names in [*([name] for name in priors), list(priors)]:
            yield f"{' and '.join(names)} {words}", {name: change(name) for name in names}


def _rivals(model: Exact, data: Counts) -> dict[Any, str]:
    found: dict[Any, str] = {}
    for words, priors in _slips(model, data):
        with suppress(InputError, ValueError):
            plain = {name: v if isinstance(v, Beta) else np.asarray(v).tolist() for name, v in priors.items()}
            rival = replace(cast(Any, model), **plain)
            rival.variables(data)
            found.setdefault(rival, words)
    found.pop(model, None)
    return found


def _is_cheap(model: Exact, data: Counts) -> bool:
    if unknown_priors(model) or state_size(model, data) > MOST_UNKNOWNS:
        return False
    return not hasattr(model, "exact") or model.exact(data).seconds <= MOST_SECONDS


def likely_cause(tests: Discrepancies, judged: np.ndarray) -> str:
    """One sentence on the priors that the draws would fit. It is empty if the search would take too long."""
    panel, ruler = tests.expected.panel, tests.expected.ruler
    model, rng = cast(Exact, panel.model), np.random.default_rng(0)
    if not _is_cheap(model, panel.data):
        return ""

    def fit(rival: Exact, draws: int) -> float:
        strides = Strides.of(len(judged), 1, draws, independent=True)
        try:
            sample = tally(panel, ruler, exact_runs(rival, panel.data, draws, rng), strides)
        except (InputError, ValueError):  # a model of the user's own may not survive such priors
            return 0.0
        other = replace(Expected.of_sample(panel, ruler, sample), rounding=tests.expected.rounding)
        return float(copy(tests).against(other).p_values(tails=False)[:, judged].min() * 3 * judged.sum())

    rivals = _rivals(model, panel.data)
    chances = dict.fromkeys(rivals, 1.0)
    for draws in DRAWS:
        chances = {rival: chance for rival in chances if (chance := fit(rival, draws)) > FITS}
    if not chances or fit(model, DRAWS[-1]) > FITS:
        return "No usual slip in the priors (swapped, summed, reversed or off by one) explains it."
    best = next(iter(chances))  # the likelier slips come first
    before = describe_model(model).priors
    changed = {name: value for name, value in describe_model(best).priors.items() if value != before[name]}
    shown = (
        f"{name}={','.join(f'{v:.4g}' for v in np.ravel(value)) if not isinstance(value, str) else value}"
        for name, value in changed.items()
    )
    return f"The draws would fit {' and '.join(shown)}, which is {rivals[best]}."
