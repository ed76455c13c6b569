"""The records of a verdict. Any number may be NaN or infinite, which JSON stores as null."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, Self

from bentcoin.models import Case, Counts
from bentcoin.models.core.naming import ModelRecord, describe_model

type Verdict = Literal["pass", "fail", "inconclusive"]
type Status = Verdict | Literal["rare", "constant"]
type Cause = Literal[
    "",
    "short",
    "unhealthy",
    "doubt",
    "stuck",
    "unreached",
    "twins",
    "divergences",
    "nan",
    "infinite",
    "order",
    "digits",
    "nothing",
    "disagreement",
    "split",
    "labels",
    "drift",
]
"""Why a verdict is inconclusive."""

FALSE_ALARM_RATE = 0.001  # for a whole run, however many tests it holds


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Fail if any fails, and pass only if there are some and all pass."""
    seen = set(verdicts)
    return "fail" if "fail" in seen else "pass" if seen == {"pass"} else "inconclusive"


@dataclass(frozen=True)
class Shape:
    """A distribution to draw: probabilities `y` at the values `x`, or densities `y` between the edges `x`."""

    discrete: bool
    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class Finding:
    """One quantity, as one engine's draws show it, beside the reference.

    The reference is the exact answer; when two engines are only compared, it is the other engine.
    The errors of the mean and of the SD, and the bound, are in posterior standard deviations of the
    quantity. The status `rare` or `constant` blocks no pass.
    """

    name: str
    definition: str
    status: Status
    fault: str  # what is off, if it failed
    reference_mean: float
    reference_sd: float
    reference_mcse: float  # 0 where the moments are exact, and not from exact draws
    mean: float
    sd: float
    mcse: float
    rhat: float
    ess_bulk: float
    ess_tail: float
    mean_error: float
    spread_error: float
    shape_error: float  # the largest error in the probability below a percentile
    bound: float
    p_value: float
    shape: Shape | None
    reference_shape: Shape | None
    ranks: list[list[int]]  # for each of the first chains, its draws in each bin of pooled rank


@dataclass(frozen=True)
class Coverage:
    """One family of quantities, from its `first` member to its `last`, judged `group` at a time."""

    first: str
    last: str
    definition: str
    members: int
    group: int
    bound: float
    failures: int


@dataclass(frozen=True)
class Curve:
    """A line that should stay inside a band."""

    title: str
    x_label: str
    y_label: str
    caption: str
    x: list[float]
    y: list[float]
    lower: list[float]
    upper: list[float]


@dataclass(frozen=True)
class Shift:
    """The `factor` by which the prior really used seems to differ from that given, with an interval.

    `bound` is the largest relative error that could have gone unseen, and `error_of_one` the standard error
    that one draw would leave. `given` is None unless the prior is one number.
    """

    name: str
    given: float | None
    factor: float
    low: float
    high: float
    bound: float
    error_of_one: float


@dataclass(frozen=True)
class Identity:
    """One unknown, as the identities of the density show it.

    Each figure is in posterior SDs, and is the tilt of the posterior along that unknown that would put the
    draws so far out of balance. `noise` is the standard error of `mean_error`.
    """

    name: str
    status: Status
    mean_error: float
    noise: float
    spread_error: float
    bound: float


@dataclass(frozen=True)
class Judgement:
    """The verdict on draws. `bound` is the largest error that could have gone unseen.

    It is in posterior SDs or, where there are `shifts`, a share of each prior.
    """

    verdict: Verdict
    reason: str
    remedy: str = ""
    bound: float = float("nan")
    tolerance: float = float("nan")
    chains: int = 0
    draws: int = 0  # per chain
    thin: int = 1
    ess: float = float("nan")  # the smallest behind any mean or spread
    divergences: int = 0
    seconds: float = float("nan")
    method: str = ""  # that an engine sampled by
    runs: int = 1  # that it made, of which this is the last
    stuck_chains: list[int] = field(default_factory=list)  # numbered from 1
    compared: int = 0
    cause: Cause = ""
    longer: float = float("nan")  # how many times as long a run would have to be
    retry: dict[str, int] = field(default_factory=dict)  # the options that the remedy names
    diagnosis: str = ""  # of a failure
    unchecked: list[str] = field(default_factory=list)  # quantities whose variables were not returned
    missing: list[str] = field(default_factory=list)  # those variables
    unread: list[str] = field(default_factory=list)  # variables that were returned, and not judged
    caveats: list[str] = field(default_factory=list)  # what the bound does not cover
    families: list[Coverage] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)  # these two come from judging by conditionals
    curves: list[Curve] = field(default_factory=list)
    identities: list[Identity] = field(default_factory=list)  # and this from those of a PyMC density

    @property
    def said(self) -> str:
        """The reason, any diagnosis, and what to do next."""
        return " ".join(filter(None, (self.reason, self.diagnosis, self.remedy)))

    @property
    def limits(self) -> list[str]:
        """What was not judged, or not as closely as the bound says."""
        unread = [f"Not judged: {', '.join(self.unread)}."] * bool(self.unread)
        return unread + self.caveats

    @property
    def wanting(self) -> list[str]:
        """What went unchecked for want of variables, in one line or none."""
        names = ", ".join(f"“{name}”" for name in self.unchecked[:2]) + " and more" * (
            len(self.unchecked) > 2
        )
        return [f"Without {' and '.join(self.missing)}, these went unchecked: {names}."] * bool(names)

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        return f"{self.verdict}: {self.said}"


@dataclass(frozen=True)
class EvidenceEntry:
    """One way of getting the log evidence. `error` is its distance from any exact value."""

    engine: Literal["exact", "pymc", "numba"]
    method: str
    log_evidence: float
    standard_error: float
    error: float
    verdict: Verdict | None = None  # None where it counts toward no verdict
    note: str = ""


@dataclass(frozen=True)
class Condition:
    """One of the conditions on a maximum-likelihood fit: `value` may not exceed `allowed`."""

    name: str
    value: float
    allowed: float
    verdict: Verdict


@dataclass(frozen=True)
class CaseRecord:
    """One of an audit's cases. A large one has no `counts`."""

    name: str
    description: str
    model: ModelRecord
    counts: list[list[int]]

    @classmethod
    def of(cls, case: Case) -> Self:
        """What a result says of `case`."""
        small = isinstance(case.data, Counts) and math.prod(case.data.shape) <= 400
        counts = case.data.counts.toarray().tolist() if small else []
        return cls(case.name, case.description, describe_model(case.model), counts)


@dataclass(frozen=True)
class Trial:
    """One of an audit's tests, on one case."""

    test: str
    case: str
    verdict: Verdict | Literal["skipped"]
    detail: str
    seconds: float = float("nan")
    judgement: Judgement | None = None
    curve: Curve | None = None
    remedy: str = ""
    decides: bool = True  # an early look can fail a sampler, and otherwise leaves it to a later one

    def __bool__(self) -> bool:
        return self.verdict == "pass"
