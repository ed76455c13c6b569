"""Where draws held in memory are judged: against the exact answer, or against other draws."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

from bentcoin.comparisons.judging.examination import Examination, Rules
from bentcoin.comparisons.judging.judge import judge
from bentcoin.comparisons.judging.measures.discrepancy import needed_ess
from bentcoin.comparisons.judging.measures.expectations import (
    Expected,
    exact_expectations,
    expectations_from,
    has_exact_judge,
)
from bentcoin.comparisons.judging.measures.panel import Panel
from bentcoin.comparisons.judging.measures.tally import Strides, Tally, tally
from bentcoin.comparisons.judging.measures.values import each_chain, length_of
from bentcoin.comparisons.verdicts import Judgement
from bentcoin.models import Draws, InputError, Model
from bentcoin.models.protocol import Data, Topics, require_posterior, state_size
from bentcoin.samplers import Stream, generator
from bentcoin.samplers.functions.digits import Digits, digits_by_name

MOST_UNKNOWNS = 15_000
MOST_CELLS = 100_000


def _excess(model: Model, data: Data) -> str:
    size, cells = state_size(model, data), math.prod(data.shape) if isinstance(model, Topics) else 0
    return f"{size:,} unknowns" if size > MOST_UNKNOWNS else f"{cells:,} cells" if cells > MOST_CELLS else ""


def is_small(model: Model, data: Data) -> bool:
    """Whether whole posteriors can be compared."""
    return not _excess(model, data)


def require_small(model: Model, data: Data) -> None:
    """Refuse data on which a comparison would take hours."""
    if found := _excess(model, data):
        raise InputError(
            f"Too large to compare: {found}, and the limits are {MOST_UNKNOWNS:,} unknowns and "
            f"{MOST_CELLS:,} cells. Use fit for these data, audit to test a sampler, or a part of the corpus."
        )


def tally_chains(expected: Expected, draws: Draws, independent: bool = False) -> list[Tally]:
    """Evaluate and reduce arrays of chains × draws × ..."""
    chains = each_chain(draws)
    strides = Strides.of(len(expected.panel.rows), len(chains), length_of(chains[0]), independent)
    return [tally(expected.panel, expected.ruler, [chain], strides) for chain in chains]


class Reference:
    """One model and its data. `saved` is the draws as they came, where they were then normalised."""

    def __init__(self, model: Model, data: Data, rules: Rules, seed: int) -> None:
        self.model, self.data, self.rules, self.seed = require_posterior(model), data, rules, seed
        require_small(model, data)
        self.exact = has_exact_judge(model, data)
        self._known: dict[object, Expected] = {}

    def digits(self, draws: Draws, saved: Draws | None = None) -> dict[str, Digits]:
        """How the draws of each variable were rounded, if they were."""
        return digits_by_name({**draws, **(saved or {})}, self.model.variables(self.data))

    def _exactly(self, returned: Collection[str], digits: Mapping[str, Digits]) -> Expected:
        if (key := (frozenset(returned), frozenset(digits.items()))) not in self._known:
            draws = round(min(8 * needed_ess(self.rules.tolerance), 1e7))
            panel, rng = Panel(self.model, self.data, returned), generator(self.seed, Stream.REFERENCE)
            self._known[key] = exact_expectations(panel, draws, rng, digits)
        return self._known[key]

    def least_ess(self, pilot: Draws) -> float:
        """The smallest effective sample size among all that a pass must bound."""
        expected = (
            self._exactly(pilot, {})
            if self.exact
            else expectations_from(Panel(self.model, self.data, pilot, labels=False), pilot)
        )
        found = Examination(expected, tally_chains(expected, pilot), self.rules)
        return 1.0 if found.stuck.any() or not found.ess > 1 else found.ess

    def against_exact(
        self, draws: Draws, divergences: int = 0, saved: Draws | None = None, share: float = 1.0
    ) -> Judgement:
        """Judge arrays of chains × draws × ... by the exact answer, at a `share` of the level."""
        expected = self._exactly(draws, self.digits(draws, saved))
        rules = replace(self.rules, level=share * self.rules.level)
        return judge(expected, tally_chains(expected, draws), rules, divergences)

    def against_draws(
        self, draws: Draws, other: Draws, divergences: int = 0, saved: Draws | None = None
    ) -> Judgement:
        """Judge draws by another engine's. A disagreement blames neither."""
        panel = Panel(self.model, self.data, [name for name in draws if name in other], labels=False)
        expected = expectations_from(panel, other, self.digits(draws, saved))
        rules = replace(self.rules, modes=False, rivals=False)
        judgement = judge(expected, tally_chains(expected, draws), rules, divergences)
        if judgement.verdict != "fail":
            return replace(
                judgement, reason=judgement.reason.replace("are right", "agree with the other engine's")
            )
        off = judgement.reason.partition("”")[0]
        return replace(
            judgement,
            verdict="inconclusive",
            reason=f"The engines disagree, as on {off}”, and no exact answer says which is right.",
            cause="disagreement",
            diagnosis="",
            findings=[
                replace(f, status="inconclusive", fault="") if f.fault else f for f in judgement.findings
            ],
        )
