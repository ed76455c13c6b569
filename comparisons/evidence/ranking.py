"""Which number of topics the evidence favours, and whether that can be told."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

BOUND_SLACK = 3  # nats by which a stochastic lower bound is too high in at most 5% of runs


@dataclass(frozen=True)
class TopicEvidence:
    """One number of topics, with its evidence.

    Its `posterior` is None if any candidate's evidence is only a bound, which is what not `reliable` means.
    """

    topics: int
    log_evidence: float
    exact: bool
    standard_error: float
    reliable: bool
    posterior: float | None = None


@dataclass(frozen=True)
class Ranking:
    """The `leader` has the highest value. It is `decided` if no other candidate could be as good."""

    leader: TopicEvidence
    decided: bool
    conclusion: str


def rank(rows: Sequence[TopicEvidence]) -> Ranking:
    """Name the best number of topics, or say why none can be named."""
    rows = sorted(rows, key=lambda row: row.topics)
    leader = max(rows, key=lambda row: row.log_evidence)
    others = [row for row in rows if row is not leader]
    rivals = [row for row in others if not _beats(leader, row)]
    name = _names([leader])
    if not others:
        text = f"Only {name} was tried, so there is nothing to compare."
    elif not rivals:
        text = f"{name} has the highest evidence" + ("." if leader.reliable else ", even by its lower bound.")
        if leader is rows[-1]:
            text += " That is the most topics tried, so more may be better still."
    elif bounded := [row for row in rows if not row.reliable]:
        text = f"Lower bounds allow no ranking: the evidence of {_names(bounded)} may be far higher."
        if beaten := [row for row in others if row not in rivals]:
            text += f" Even so, {name} beats {_names(beaten)}."
    elif any(row.standard_error for row in (leader, *rivals)):
        text = f"{name} leads, but cannot be told from {_names(rivals)} within Monte Carlo error."
    else:
        tied = [row for row in rows if row is leader or row in rivals]
        text = f"{_names(tied)} tie for the highest evidence."
    return Ranking(leader, not rivals, text)


def _beats(leader: TopicEvidence, rival: TopicEvidence) -> bool:
    """By more than rounding and two standard errors of the difference. Nothing beats a lower bound."""
    margin = 1e-9 + 1e-14 * abs(leader.log_evidence)
    if leader.reliable:
        margin += 2 * math.hypot(leader.standard_error, rival.standard_error)
    else:
        margin += BOUND_SLACK + 2 * rival.standard_error
    return rival.reliable and leader.log_evidence - rival.log_evidence > margin


def _names(rows: Sequence[TopicEvidence]) -> str:
    *rest, last = (f"K={row.topics}" for row in rows)
    return f"{', '.join(rest)} and {last}" if rest else last
