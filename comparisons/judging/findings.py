"""The rows that a verdict shows, and the sentences that it says of them."""

import math
from collections.abc import Sequence

import numpy as np

from bentcoin.comparisons.judging.diagnostics import Health, rank_counts
from bentcoin.comparisons.judging.discrepancy import MEAN, SHAPE, SPREAD, Discrepancies
from bentcoin.comparisons.judging.panel import group_starts
from bentcoin.comparisons.judging.values import shape_of
from bentcoin.comparisons.verdicts import Coverage, Finding, Status

SHAPE_DRAWS = 20_000


def chain_values(tests: Discrepancies, row: int) -> np.ndarray:
    """One row's kept values, as chains × draws."""
    return np.array([chain.kept[row] for chain in tests.chains]) + tests.expected.ruler.centre[row]


def _against(seen: float, right: float, error: float) -> str:
    """Two digits of the difference, and the error of a right value that is itself an estimate."""
    gap = abs(seen - right) or 1.0
    digits = 2 + int(math.log10(max(abs(seen), abs(right)) / gap + 1) + 0.5)
    if not error:
        return f"{seen:.{digits}g} where {right:.{digits}g} is right"
    return f"{seen:.{digits}g} where exact draws give {right:.{digits}g} ± {error:.1g}"


def describe(tests: Discrepancies, kind: int, row: int) -> str:
    """Which way, and by how much, a row's mean, spread or shape is off."""
    expected, error = tests.expected, tests.error[kind, row]
    name, centre = f"“{expected.panel.rows[row].name}”", expected.ruler.centre[row]
    sd, root = tests.right_sd[row], math.sqrt(expected.draws[row])
    if kind == MEAN:
        size = "" if tests.rare[row] else f" by {abs(error):.2g} posterior SD"
        values = _against(centre + tests.mean[row], centre + expected.mean[row], sd / root)
        return (
            f"{name} is too {'high' if tests.mean[row] > expected.mean[row] else 'low'}{size}: its mean is "
            f"{values}"
        )
    if kind == SPREAD:
        values = _against(tests.sd[row], sd, sd * math.sqrt(max(expected.kurtosis[row] - 1, 0)) / 2 / root)
        return f"{name} is too {'wide' if error > 0 else 'narrow'} by {abs(error):.1%}: its SD is {values}"
    cut = tests.worst_cut[row]
    seen, right = 100 * tests.below[row, cut], 100 * expected.below[row, cut]
    values = _against(seen, right, math.sqrt(right * (100 - right) / expected.size[row]))
    digits = 3 + int(math.log10(abs(centre) / sd + 1))
    return (
        f"{name} has the wrong shape: the percentage up to "
        f"{centre + expected.ruler.cuts[row, cut]:.{digits}g} is {values}"
    )


def finding(
    tests: Discrepancies, row: int, status: Status, health: Health, bound: float, p_value: float, fault: str
) -> Finding:
    """One row, for the record and the page."""
    expected, values = tests.expected, chain_values(tests, row)
    centre, sd = expected.ruler.centre[row], tests.right_sd[row]
    reference = shape_of(expected.sample.kept[row, :SHAPE_DRAWS] + centre)
    errors = np.where(tests.applies[:, row], tests.error[:, row], [0.0, np.nan, np.nan])
    return Finding(
        name=expected.panel.rows[row].name,
        definition=expected.panel.rows[row].definition,
        status=status,
        fault=fault,
        reference_mean=float(centre + expected.mean[row]),
        reference_sd=float(sd),
        reference_mcse=float(sd / math.sqrt(expected.draws[row])),
        mean=float(centre + tests.mean[row]),
        sd=float(tests.sd[row]),
        mcse=float(sd * tests.noise[MEAN, row]),
        **vars(health),
        mean_error=float(errors[MEAN]),
        spread_error=float(errors[SPREAD]),
        shape_error=float(errors[SHAPE] / 2),
        bound=bound,
        p_value=p_value,
        shape=shape_of(values.ravel(), reference),
        reference_shape=reference,
        ranks=rank_counts(values),
    )


def coverage(
    tests: Discrepancies, judged: np.ndarray, bounds: np.ndarray, failed: np.ndarray
) -> list[Coverage]:
    """A line for each family that was judged."""
    panel, found = tests.expected.panel, []
    for family in panel.families:
        rows = judged & [row.family is family for row in panel.rows]
        if rows.any():
            first, last = (family.name.format(family.members[end]) for end in (0, -1))
            group = math.ceil(len(family.members) / (group_starts(family).size or len(family.members)))
            bound, fails = float(bounds[rows].max()), int(failed[rows].sum())
            found.append(Coverage(first, last, family.definition, len(family.members), group, bound, fails))
    return found


def listed(names: Sequence[str], most: int = 3) -> str:
    """Some names in quotation marks, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"“{name}”" for name in names[:most]) + more
