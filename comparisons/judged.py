"""The results of the commands that give a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal

from bentcoin.comparisons.result import Result
from bentcoin.comparisons.verdicts import (
    CaseRecord,
    Condition,
    Curve,
    EvidenceEntry,
    Judgement,
    Trial,
    Verdict,
)
from bentcoin.formats import write_draws
from bentcoin.formats.storage.disk import Writer
from bentcoin.formats.storage.results import UNLISTED

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, repr=False, kw_only=True)
class Judged(Result):
    """A result with a verdict. It is true only for a pass.

    `reason` says what the verdict rests on and, unless it is a pass, ends with what to do next. A failure's
    `diagnosis` is its likely cause, where one could be sought. A pass that covers only one of two engines
    says so in its `scope`.
    """

    verdict: Verdict
    reason: str
    bound: float
    diagnosis: str = ""
    scope: str = ""

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def summary(self) -> str:
        """The verdict and its reason, then one line for each part."""
        return "\n  ".join(
            [f"{self.verdict.upper()}{self.scope and ' '}{self.scope}: {self.reason}", *self.details()]
        )

    def details(self) -> list[str]:
        """One line for each part of the result."""
        return []


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Judged):
    """Exact, PyMC and numba on one case. A model with no posterior has `conditions` and a `curve`."""

    kind: ClassVar[str] = "compare"

    judge: Literal["exact", "conditionals", "agreement"]
    engines: dict[str, Judgement]
    conditionals: dict[str, Judgement] = field(default_factory=dict)  # by engine, with no exact answer
    case: str = ""
    description: str = ""
    evidence: list[EvidenceEntry] = field(default_factory=list)
    log_orderings: float = float("nan")  # add it to a log evidence for that of the counts
    conditions: list[Condition] = field(default_factory=list)
    curve: Curve | None = None
    draws: "xr.DataTree | None" = field(default=None, metadata=UNLISTED)

    def files(self) -> Mapping[str, Writer]:
        """Both engines' draws."""
        return {} if self.draws is None else {"draws.nc": partial(write_draws, tree=self.draws)}

    def details(self) -> list[str]:
        """Each engine's verdict, and each evidence value."""
        evidence = [
            f"log evidence, {entry.method}: {entry.log_evidence:.6f}"
            + (f" ± {entry.standard_error:.2g}" if entry.standard_error > 0 else "")
            for entry in self.evidence
        ]
        engines = [
            f"{name}: {line}"
            for name, j in self.engines.items()
            for line in (j, *j.limits, *[f"Sampled by {j.method}."] * (name == "pymc" and bool(j.method)))
        ]
        return engines + evidence


@dataclass(frozen=True, repr=False, kw_only=True)
class Zoo(Judged):
    """Every model's built-in comparisons."""

    kind: ClassVar[str] = "report"

    comparisons: list[Comparison]

    def details(self) -> list[str]:
        """Each case's verdicts."""
        rows = ((c, "  ".join(f"{n}: {j.verdict}" for n, j in c.engines.items())) for c in self.comparisons)
        return [f"{c.run.model and c.run.model.name:22} {c.case:24} {verdicts}" for c, verdicts in rows]


@dataclass(frozen=True, repr=False, kw_only=True)
class Check(Judged):
    """The verdict on another program's draws. `assumptions` says how they were read."""

    kind: ClassVar[str] = "check"

    judge: Literal["exact", "conditionals", "agreement"]
    judgement: Judgement
    assumptions: list[str]

    def details(self) -> list[str]:
        """What was assumed, and how much went unchecked."""
        return self.assumptions + self.judgement.limits + self.judgement.wanting


@dataclass(frozen=True, repr=False, kw_only=True)
class Audit(Judged):
    """The verdict on a sampler's code. After a failure, `reproduce` runs the smallest failing case."""

    kind: ClassVar[str] = "audit"

    judge: Literal["exact", "conditionals"]
    sampler: str
    trials: list[Trial]
    cases: list[CaseRecord]
    unchecked: list[str]
    reproduce: str = ""

    def details(self) -> list[str]:
        """Each test's verdict, and how to reproduce a failure."""
        lines = [f"{trial.verdict:13}{trial.test} on {trial.case}" for trial in self.trials]
        lines += [f"Unchecked: {item}" for item in self.unchecked]
        return lines + [f"Reproduce: {self.reproduce}"] * bool(self.reproduce)
