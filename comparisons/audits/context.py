"""What an audit's test is, and what it is handed. Tests change nothing: they return what they learn."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, cast

import numpy as np

from bentcoin.comparisons.audits.pool import Batch, WatchedPool
from bentcoin.comparisons.audits.simulation import simulation_obstacle
from bentcoin.comparisons.identities.plan import has_identities
from bentcoin.comparisons.judging.measures.expectations import Expected, exact_expectations, has_exact_judge
from bentcoin.comparisons.judging.measures.panel import Panel
from bentcoin.comparisons.judging.measures.values import checkable, evaluate
from bentcoin.comparisons.verdicts import Curve, Trial
from bentcoin.models import Case, Draws, Model, Quantity
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import Bayesian, Collapsible, Exact, Generative
from bentcoin.samplers import FunctionSampler, generator
from bentcoin.samplers.functions.digits import Digits

TASKS = 4  # replicated tests are cut into this many tasks, whatever the number of workers
MOST_HERE = 200_000  # exact draws that are made without the workers


@dataclass(frozen=True)
class AuditContext:
    """One sampler on one case, with what the tests so far have learned of it there."""

    sampler: FunctionSampler
    case: Case
    pool: WatchedPool
    seed: int
    returned: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()  # returned too, but not variables of the model
    digits: Mapping[str, Digits] = field(default_factory=dict)
    call_seconds: float = 0.0
    draw_seconds: float = 0.0
    judge_seconds: float = 0.0  # what the identities add to that, in a long run
    spacing: float = 1.0  # draws per effective draw

    @property
    def judge(self) -> Literal["exact", "conditionals", ""]:
        """What can judge long runs of what the sampler returns."""
        model, data = self.case.model, self.case.data
        if has_exact_judge(model, data):
            return "exact"
        return "conditionals" if has_identities(model, data, self.returned) else ""

    def rng(self, purpose: str, index: int = 0) -> np.random.Generator:
        """A stream that depends on the seed, the case and the purpose, and not on what else is run."""
        return generator(self.seed, f"{self.case.name} {purpose}", index)

    def run[T](
        self, test: str, task: Callable[..., T], *arguments: Any, tasks: int = TASKS, expected: float = 0
    ) -> Batch[T]:
        """Call `task(sampler, case, rng, *arguments)` several times, each with a stream of its own."""
        calls = [(self.sampler, self.case, self.rng(test, index), *arguments) for index in range(tasks)]
        return self.pool.map(f"{test} on {self.case.name}", task, calls, expected)

    def expected(self, test: str, returned: Collection[str], draws: int = 0, labels: bool = True) -> Expected:
        """The exact answers for these variables, resting on at least so many exact draws."""

        def mapper(task: Callable[..., Any], calls: list[tuple]) -> list[Any]:
            return self.pool.map(f"exact draws of {self.case.name}", task, calls, draws / 1e4).results

        panel = Panel(cast(Bayesian, self.case.model), self.case.data, returned, labels)
        rng = self.rng(f"{test} reference")
        return exact_expectations(panel, draws, rng, self.digits, mapper if draws > MOST_HERE else None)

    def trial(self, test: str, fault: str, otherwise: str, curve: Curve | None = None) -> Trial:
        """A failure if there is a fault to name, and else a pass."""
        return Trial(test, self.case.name, "fail" if fault else "pass", fault or otherwise, curve=curve)


@dataclass(frozen=True)
class AuditTest:
    """One of the tests that `--skip` names, with what it needs.

    `run` takes a context, the test's false-alarm rate there, and the processor time that `seconds` foresaw.
    """

    option: str
    title: str
    run: Callable[[AuditContext, float, float], Trial]
    seconds: Callable[[AuditContext], float] | None  # None for a test so quick that it comes first
    cases: Literal["each", "one", "large", "real"]
    function: str = "sample"  # which of the sampler's functions it calls
    protocol: type = Bayesian  # what the model must be able to do

    def lack(self, context: AuditContext) -> str:
        """What is missing for this test, if anything."""
        if self.function not in context.sampler.functions:
            return f"a `{self.function}` function"
        if self.protocol is Exact and has_exact_judge(context.case.model, context.case.data):
            return ""
        if self.protocol in (Exact, Generative):
            obstacle = simulation_obstacle(context.case)
            return obstacle and f"a model that can be simulated: {obstacle}"
        return "" if self.suits(context.case.model) else f"a model that is `{self.protocol.__name__}`"

    def suits(self, model: Model) -> bool:
        """Whether a model of this kind could have the test."""
        declared = self.protocol is Collapsible and isinstance(model, DeclaredModel)
        return declared or self.protocol in (Exact, Generative) or isinstance(model, self.protocol)


def quantities_of(case: Case) -> Sequence[Quantity]:
    """What is compared on this case."""
    return cast(Bayesian, case.model).quantities(case.data)


def features(case: Case, draws: Draws) -> dict[str, np.ndarray]:
    """The values of each quantity that the draws suffice for, by name."""
    quantities = checkable(quantities_of(case), draws)
    values = evaluate([quantity.evaluate for quantity in quantities], draws)
    return {quantity.name: row for quantity, row in zip(quantities, values, strict=True)}
