"""Where draws held in memory are judged: against the exact answer, or against other draws."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from bentcoin.comparisons.judging import expectations
from bentcoin.comparisons.judging.diagnostics import ess_of_mean
from bentcoin.comparisons.judging.discrepancy import needed_ess
from bentcoin.comparisons.judging.expectations import Target, exact_targets
from bentcoin.comparisons.judging.judge import Rules, judge
from bentcoin.comparisons.judging.mixing_time import mixing_time
from bentcoin.comparisons.judging.tally import tally_chains
from bentcoin.comparisons.judging.values import checkable, evaluate
from bentcoin.comparisons.verdicts import Judgement
from bentcoin.models import Counts, Draws, InputError, Model, Quantity
from bentcoin.models.protocol import Exact, Topics, require_posterior, state_size
from bentcoin.samplers import Stream, generator

MOST_UNKNOWNS = 15_000
MOST_CELLS = 100_000


def require_small(model: Model, data: Counts) -> None:
    """Refuse data on which a comparison would take hours."""
    size, cells = state_size(model, data), data.shape[0] * data.shape[1] * isinstance(model, Topics)
    if size > MOST_UNKNOWNS or cells > MOST_CELLS:
        found = f"{size:,} unknowns" if size > MOST_UNKNOWNS else f"{cells:,} cells"
        raise InputError(
            f"Too large to compare: {found}, and the limits are {MOST_UNKNOWNS:,} unknowns and "
            f"{MOST_CELLS:,} "
            "cells. Use fit for these data, audit to test a sampler, or a part of the corpus."
        )


def pooled(draws: Draws) -> Draws:
    """Arrays of chains × draws × ... as one long run."""
    return {name: v.reshape(v.shape[0] * v.shape[1], *v.shape[2:]) for name, v in draws.items()}


def least_ess(quantities: Sequence[Quantity], draws: Draws, tolerance: float) -> float:
    """A pilot's smallest effective sample size, over the means and spreads that are not rare."""
    chains, length = next(iter(draws.values())).shape[:2]
    sizes = [float(chains * length)]
    for values in evaluate(checkable(quantities, draws), pooled(draws)).reshape(-1, chains, length):
        with np.errstate(all="ignore"):
            squares = np.square(values - values.mean())
            common = np.square(squares).mean() / squares.mean() ** 2 < needed_ess(tolerance)
        if common and np.ptp(values) > 1e-12 * (1 + abs(values.mean())):
            sizes += [ess_of_mean(values), ess_of_mean(squares)]
    return float(np.nanmin(sizes))


class Reference:
    """One model and its data, with the quantities fixed before any sampling."""

    def __init__(self, model: Model, data: Counts, rules: Rules, seed: int) -> None:
        self.model, self.data, self.rules, self.seed = require_posterior(model), data, rules, seed
        require_small(model, data)
        self.quantities = list(self.model.quantities(data))
        if len({quantity.name for quantity in self.quantities}) < len(self.quantities):
            self.quantities = [replace(q, name=f"{q.name} ({i + 1})") for i, q in enumerate(self.quantities)]
        self.exact = expectations.has_exact_judge(model, data)

    @cached_property
    def _targets(self) -> list[Target]:
        draws = round(min(8 * needed_ess(self.rules.tolerance), 1e7))
        return exact_targets(
            cast(Exact, self.model), self.data, self.quantities, draws, generator(self.seed, Stream.REFERENCE)
        )

    @cached_property
    def _memory(self) -> float:
        rng = generator(self.seed, Stream.MIXING_TIME)
        return mixing_time(cast(Exact, self.model), self.data, self.quantities, self._targets, rng)

    def against_exact(self, draws: Draws, thin: int = 1, divergences: int = 0) -> Judgement:
        """Judge arrays of chains × draws × ..., taken `thin` sweeps apart, by the exact answer."""
        quantities = checkable(self.quantities, draws)
        targets = [t for q, t in zip(self.quantities, self._targets, strict=True) if q in quantities]
        rules = replace(self.rules, memory=lambda: self._memory / thin)
        return self._judge(quantities, targets, draws, rules, divergences)

    def against_draws(self, draws: Draws, other: Draws, divergences: int = 0) -> Judgement:
        """Judge draws by another engine's. A disagreement blames neither."""
        quantities = checkable(self.quantities, draws.keys() & other.keys())
        chains, length = next(iter(other.values())).shape[:2]
        targets = []
        for quantity, values in zip(quantities, evaluate(quantities, pooled(other)), strict=True):
            series = values.reshape(chains, length)
            sizes = [ess_of_mean(series), ess_of_mean(np.square(series - series.mean())), values.size]
            targets.append(expectations.target_from_draws(quantity, values, float(np.nanmin(sizes))))
        judgement = self._judge(quantities, targets, draws, self.rules, divergences)
        if judgement.verdict == "pass":
            reason = (
                f"{len(targets)} means and spreads agree with the other engine's to within "
                f"{judgement.bound:.2g} posterior SD."
            )
            return replace(judgement, reason=reason)
        if judgement.verdict == "inconclusive":
            return judgement
        off = [finding.name for finding in judgement.findings if finding.status == "fail"]
        return replace(
            judgement,
            verdict="inconclusive",
            reason=f"The engines disagree on {len(off)} quantities, such as “{off[0]}”, and no exact answer "
            "says which is right.",
            remedy="Use a part of the data that has an exact answer, or audit the sampler.",
            findings=[replace(f, status="inconclusive") if f.name in off else f for f in judgement.findings],
        )

    def _judge(
        self, quantities: list[Quantity], targets: list[Target], draws: Draws, rules: Rules, divergences: int
    ) -> Judgement:
        if not quantities:
            needs = sorted({" and ".join(quantity.needs) for quantity in self.quantities}, key=len)
            raise InputError(
                f"Nothing can be judged from {', '.join(draws)}. The quantities need {'; or '.join(needs)}."
            )
        tallies = tally_chains(quantities, draws, [target.value.mean for target in targets])
        unchecked = [quantity.name for quantity in self.quantities if quantity not in quantities]
        return replace(judge(targets, tallies, rules, divergences), unchecked=unchecked)
