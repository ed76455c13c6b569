"""How a fit ran and what it found of its scalars, as `results.json` lists them. What is not known is NaN."""

from dataclasses import dataclass, field
from typing import Literal

from bentcoin.analysis.topics.records import NAN

type Status = Literal["exact", "healthy", "modes", "unsettled", "undiagnosed", "optimum"]


@dataclass(frozen=True)
class Trace:
    """One number followed through the run."""

    name: str  # its variable in `posterior`, such as "log_joint"
    label: str  # for an axis, such as "log joint probability"
    steps: list[int]  # the sweep (for EM, the iteration) of each point; at most 200 points
    chains: list[list[float]]  # for each chain, its value at each of `steps`
    rhat: float = NAN  # rank-normalised; these three come from every draw, not from the points above
    ess_bulk: float = NAN
    ess_tail: float = NAN
    healthy: bool = False


@dataclass(frozen=True)
class Convergence:
    """Why the run stopped, and how far to trust it.

    `status` is `exact` (no chain was needed), `healthy`, `modes` (the chains settled apart), `unsettled`
    (too short, or still moving), `undiagnosed` (one chain, a few draws, or constant traces) or `optimum`
    (EM converged, to a local maximum).
    """

    status: Status
    stopped: Literal["exact", "healthy", "budget", "lengths", "converged"]  # `lengths`: as the user gave them
    reason: str  # a sentence on why it stopped
    diagnosis: str  # a few plain sentences on what the traces show, and what to do
    chains: int = 0  # for EM, the restarts
    warmup: int = 0  # sweeps
    draws: int = 0  # per chain
    thin: int = 1
    sweeps: int = 0  # per chain, warm-up included; for EM, the best restart's iterations
    budget: int = 0  # the most sweeps that the run could have made
    traces: list[Trace] = field(default_factory=list)


@dataclass(frozen=True)
class VariableSummary:
    """One scalar's posterior: a bias, a word's probability, a learned prior."""

    name: str  # such as "p", "p[the]" or "alpha"
    mean: float
    sd: float
    lower: float
    upper: float
    rhat: float = NAN  # these three are NaN where the answer is exact
    ess_bulk: float = NAN
    mcse: float = NAN


@dataclass(frozen=True)
class TopicScore:
    """One number of topics, scored on held-out tokens."""

    topics: int
    perplexity: float
    standard_error: float  # over documents
    difference: float  # its perplexity minus the best one's
    difference_error: float  # its standard error, paired by document
    close: bool  # within two paired standard errors of the best
    status: Status  # of its fit
    sweeps: int
    stability: float  # the topics' mean; NaN with one chain
    coherence: float  # the topics' mean
