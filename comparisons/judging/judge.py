"""The verdict on a set of chains: pass, fail or inconclusive. docs/verdicts.md gives the reasons."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bentcoin.comparisons.judging import findings, obstacles
from bentcoin.comparisons.judging.examination import Examination, Rules
from bentcoin.comparisons.judging.measures.discrepancy import MEAN, SHAPE
from bentcoin.comparisons.judging.measures.expectations import Expected
from bentcoin.comparisons.judging.measures.tally import Tally
from bentcoin.comparisons.judging.rivals import likely_cause
from bentcoin.comparisons.verdicts import Judgement
from bentcoin.models.declared.model import DeclaredModel

_BOUNDED = (
    "short",
    "doubt",
    "digits",
    "divergences",
    "unhealthy",
)  # causes under which a bound says something
_LABELS = (
    "Only the labels are wrong: the prior treats the topics alike, but the draws favour some. Look at how a "
    "topic is picked from its weights, and at any relabelling of the draws."
)
_TIES = (
    "Each is right on its own. Look for a variable that is one draw late, or for random numbers used twice."
)


def judge(expected: Expected, chains: Sequence[Tally], rules: Rules, divergences: int = 0) -> Judgement:
    """Hold the chains against the reference. The caller turns any `cause` into a remedy."""
    found = Examination(expected, chains, rules)
    obstacle = obstacles.illness(found, divergences) or (obstacles.excuse(found) if found.is_off else None)
    failed, ties = found.failed & (not obstacle), [] if obstacle else found.wrong_ties
    if not obstacle or obstacle.cause != "nan":  # no slow mixing leads to what the model rules out
        failed[MEAN] |= found.applies[MEAN] & [row.ruled_out for row in found.rows]
    faults = findings.faults(found, failed)
    obstacle = None if faults or ties else obstacle or obstacles.shortfall(found)
    bound, covered = float(found.bounds.max()), findings.coverage(found, failed)
    count = int((found.applies.any(axis=0) & ~found.tests.constant).sum())
    model = expected.panel.model
    judgement = Judgement(
        "pass",
        _passing(found, count),
        bound=bound,
        tolerance=rules.tolerance,
        chains=len(chains),
        draws=chains[0].draws,
        ess=found.ess,
        divergences=divergences,
        stuck_chains=found.stuck_chains(),
        compared=count,
        unchecked=expected.panel.unchecked,
        missing=expected.panel.missing,
        unread=expected.panel.unread,
        caveats=findings.caveats(found, covered, not (faults or ties or obstacle))
        + (model.caveats if isinstance(model, DeclaredModel) else []),
        families=covered,
        findings=findings.shown(found, faults),
    )
    if faults:
        tally = (
            f"{len(faults):,} of {max(count, len(faults)):,} quantities are off by more than Monte Carlo "
            "error."
        )
        labels = found.labelled[list(faults)].all()
        rivals = rules.rivals and not isinstance(model, DeclaredModel)  # whose priors have no names
        diagnosis = _LABELS if labels else likely_cause(found.tests, found.judged) if rivals else ""
        bound = float(np.max(found.tests.bound[failed], initial=bound))
        reason = f"{next(iter(faults.values()))}. {tally}"
        return replace(judgement, verdict="fail", reason=reason, diagnosis=diagnosis, bound=bound)
    if ties:
        reason = f"{findings.describe_tie(found.tests, ties[0])}."
        return replace(judgement, verdict="fail", reason=reason, diagnosis=_TIES, bound=np.nan)
    if obstacle:
        judgement = replace(judgement, verdict="inconclusive", longer=obstacles.longer(found, obstacle.cause))
        return replace(
            judgement,
            **obstacle._asdict(),
            bound=bound if obstacle.cause in _BOUNDED and bound < 3 else np.nan,
        )
    return judgement


def _passing(found: Examination, count: int) -> str:
    reason = (
        f"The means and SDs of {count:,} quantities are right to within {found.bounds.max():.2g} posterior "
        f"SD, and their percentiles to within {50 * found.bounds[SHAPE].max():.2g} points."
    )
    if spreads := int(found.loose.any(axis=0).sum()):
        reason += f" That leaves out the SDs of {spreads:,} whose tails are too heavy to measure so closely."
    return reason
