"""The rows that a verdict shows, and the sentences that it says of them."""

import math
from collections.abc import Sequence

import numpy as np

from bentcoin.comparisons.judging.examination import Examination
from bentcoin.comparisons.judging.measures.dependence import Tie
from bentcoin.comparisons.judging.measures.diagnostics import rank_counts
from bentcoin.comparisons.judging.measures.discrepancy import MEAN, SHAPE, SPREAD, Discrepancies
from bentcoin.comparisons.judging.measures.panel import group_starts
from bentcoin.comparisons.judging.measures.values import shape_of
from bentcoin.comparisons.verdicts import Coverage, Finding, Status

SHAPE_DRAWS = 20_000
MOST_MEMBERS = 8  # of families, that are shown singly


def _against(seen: float, right: float, error: float) -> str:
    """Two digits of the difference, and the error of a right value that is itself an estimate."""
    gap = abs(seen - right) or 1.0
    size = max(abs(seen), abs(right))
    digits = max(2 + int(math.log10(size / gap + 1) + 0.5), len(f"{size:.0f}"))
    if not error:
        return f"{seen:.{digits}g} where {right:.{digits}g} is right"
    return f"{seen:.{digits}g} where exact draws give {right:.{digits}g} ± {error:.1g}"


def describe(tests: Discrepancies, kind: int, row: int) -> str:
    """Which way, and by how much, a row's mean, spread or shape is off."""
    expected, error = tests.expected, tests.error[kind, row]
    name, centre = f"“{expected.panel.rows[row].name}”", expected.ruler.centre[row]
    sd, root = tests.right_sd[row], math.sqrt(expected.draws[row])
    if kind == MEAN or tests.event[row]:
        error = tests.error[MEAN, row]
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
    at = expected.ruler.cuts[row, cut]
    if (
        np.abs(expected.sample.kept[row, :100] - at + expected.ruler.hair[row]) < 1e-15
    ).sum() > 2:  # a value that recurs
        at -= expected.ruler.hair[row]
    digits = 3 + int(math.log10(abs(centre + at) / min(sd, abs(expected.sample.high[row] - at) or sd) + 1))
    return f"{name} has the wrong shape: the percentage up to {centre + at:.{digits}g} is {values}"


def describe_tie(tests: Discrepancies, tie: Tie) -> str:
    """Which two rows depend on each other wrongly."""
    first, second = (tests.expected.panel.rows[row].name for row in tie.rows)
    if tie.kind == "combination":
        return (
            f"A weighted sum of many quantities, among them “{first}” and “{second}”, is too "
            f"{'wide' if tie.seen > tie.right else 'narrow'} by "
            f"{abs(math.sqrt(tie.seen / tie.right) - 1):.0%}"
        )
    what = (
        "a correlation of their squared scores"
        if tie.kind == "squares"
        else "the correlation of their scores"
    )
    values = _against(tie.seen, tie.right, math.sqrt(tie.variance / tie.others))
    return f"“{first}” and “{second}” depend on each other wrongly: {what} is {values}"


def faults(found: Examination, failed: np.ndarray) -> dict[int, str]:
    """Each failed row's largest failed error in words: a plain and large one first, then by size."""
    tests = found.tests
    sizes = np.where(failed, np.abs(np.nan_to_num(tests.error, nan=np.inf)), -1.0)

    def kind(row: int) -> tuple[bool, bool]:
        return found.rows[row].combined, bool(tests.rare[row] & ~tests.constant[row])

    largest = sizes.max(axis=0)
    rows = sorted(np.flatnonzero(failed.any(axis=0)).tolist(), key=lambda row: (kind(row), -largest[row]))
    large = [row for row in rows if kind(row) == kind(rows[0]) and largest[row] >= largest[rows[0]] / 2]
    plainest = sorted(large)[:1]  # models list those first
    return {row: describe(tests, int(sizes[:, row].argmax()), row) for row in plainest + rows}


def shown(found: Examination, faults: dict[int, str]) -> list[Finding]:
    """The model's own quantities, then the members that failed or have the widest bounds."""
    tests, bounds = found.tests, found.bounds.max(axis=0)
    trouble = found.stuck.any(axis=0) | found.doubtful | ~(bounds <= found.rules.tolerance)
    own = sum(row.family is None for row in found.rows)
    widest = np.lexsort((-np.nan_to_num(bounds, nan=np.inf), ~trouble)).tolist()
    members = [row for row in faults or widest if row >= own and found.judged[row]]

    def status(row: int) -> Status:
        if row in faults or trouble[row] or found.complaint(row):
            return "fail" if row in faults else "inconclusive"
        return "constant" if tests.constant[row] else "rare" if tests.rare[row] else "pass"

    rows = (
        np.flatnonzero(found.judged[:own]).tolist()
        + members[: MOST_MEMBERS if faults or trouble.any() else 2]
    )
    return [_finding(found, row, status(row), faults.get(row, "")) for row in rows]


def _finding(found: Examination, row: int, status: Status, fault: str) -> Finding:
    tests, expected, values = found.tests, found.tests.expected, found.tests.chain_values(row)
    centre, sd = expected.ruler.centre[row], tests.right_sd[row]
    reference = shape_of(expected.sample.kept[row, :SHAPE_DRAWS] + centre)
    errors = np.where(tests.applies[:, row], tests.error[:, row], [0.0, np.nan, np.nan])
    return Finding(
        name=found.rows[row].name,
        definition=found.rows[row].definition,
        status=status,
        fault=fault,
        reference_mean=float(centre + expected.mean[row]),
        reference_sd=float(sd),
        reference_mcse=float(sd / math.sqrt(expected.draws[row])),
        mean=float(centre + tests.mean[row]),
        sd=float(tests.sd[row]),
        mcse=float(sd * tests.noise[MEAN, row]),
        **vars(found.health(row)),
        mean_error=float(errors[MEAN]),
        spread_error=float(errors[SPREAD]),
        shape_error=float(errors[SHAPE] / 2),
        bound=float(found.bounds[:, row].max()),
        p_value=float(found.p[:, row].min()),
        shape=shape_of(values.ravel(), reference),
        reference_shape=reference,
        ranks=rank_counts(values),
    )


def coverage(found: Examination, failed: np.ndarray) -> list[Coverage]:
    """A line for each family that was judged."""
    lines = []
    for family in found.tests.expected.panel.families:
        rows = found.judged & [row.family is family for row in found.rows]
        if rows.any():
            first, last = (family.name.format(family.members[end]) for end in (0, -1))
            group = math.ceil(len(family.members) / (group_starts(family).size or len(family.members)))
            bound, fails = float(found.bounds[:, rows].max()), int(failed[:, rows].any(axis=0).sum())
            lines.append(Coverage(first, last, family.definition, len(family.members), group, bound, fails))
    return lines


def _piled(found: Examination) -> np.ndarray:
    """The rows that have many different values within a hair of their lowest, as under a sparse prior."""
    expected = found.tests.expected
    some = expected.sample.kept[:, :2_000]
    low, hair = expected.sample.low[:, None], expected.ruler.hair[:, None]
    return found.judged & (((some > low + hair / 1_000) & (some < low + hair)).mean(axis=1) > 0.01)


def caveats(found: Examination, covered: list[Coverage], passes: bool) -> list[str]:
    """What was not judged and, in a pass, what the bound does not cover."""
    tests, said, loose = found.tests, [], found.loose & passes
    measured = loose[SPREAD] & ~tests.rare
    if names := found.names(measured):
        widest = tests.bound[SPREAD, measured].max()
        said.append(f"Heavy tails leave the SD of {listed(names)} known only to within {widest:.1%}.")
    if names := found.names(loose.any(axis=0) & tests.rare):
        said.append(f"The SD of {listed(names)} rests on events too rare to judge.")
    if passes and (names := found.names(_piled(found))):
        said.append(
            f"{listed(names, 1)} often lie{'s' * (len(names) == 1)} too near an end of the range for "
            "percentiles to be told apart."
        )
    if found.labelled.any() and not found.switches:
        said.append("The chains do not switch labels freely, so the labels' frequencies are not judged.")
    if found.order_is_hidden:
        said.append("The bound assumes that the draws are in order: no chain column says so.")
    if names := found.names(found.lost):
        said.append(f"Values that were rounded to zero leave {listed(names)} unjudged.")
    if grouped := [line for line in covered if line.group > 1]:
        said.append(
            f"Quantities like {listed([line.first for line in grouped], 1)} are judged in groups of up to "
            f"{max(line.group for line in grouped)}, where one member's error counts for less."
        )
    return said


def listed(names: Sequence[str], most: int = 3) -> str:
    """Some names in quotation marks, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"“{name}”" for name in names[:most]) + more
