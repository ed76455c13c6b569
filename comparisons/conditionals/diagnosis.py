"""Which term of the conditional is off, where, and by how much."""

import numpy as np

from bentcoin.comparisons.conditionals.tracks import Pooled
from bentcoin.comparisons.verdicts import Curve, Shift

LARGE_COUNT = 16
FEWEST_EXPECTED = 20  # moves over all draws, for a point to be plotted


def symbol(name: str) -> str:
    """A prior as it is printed."""
    return {"alpha": "α", "beta": "β"}.get(name, name)


def _scores(pooled: Pooled) -> np.ndarray:
    """In standard errors by theory alone, which compare fairly between probes."""
    with np.errstate(all="ignore"):
        return np.nan_to_num(pooled.excess / np.sqrt(pooled.variance / pooled.size), posinf=0, neginf=0)


def _log_ratios(pooled: Pooled) -> np.ndarray:
    """Of observed to expected, drawn toward zero where both are few."""
    few = FEWEST_EXPECTED / pooled.draws
    return np.log((np.abs(pooled.observed) + few) / (np.abs(pooled.expected) + few))


def _of(pooled: Pooled, kind: str, series: str | None = None) -> np.ndarray:
    return np.array([probe.kind == kind and series in (None, probe.series) for probe in pooled.probes])


def _largest(values: np.ndarray, among: np.ndarray) -> int:
    return int(np.where(among, np.abs(values), -1).argmax())


def worst(pooled: Pooled, failed: np.ndarray) -> str:
    """The clearest failure, and how many there are."""
    scores = _scores(pooled)
    probe = pooled.probes[index := _largest(scores, failed)]
    name = f"the weight of {probe.name}" if probe.kind == "prior" else probe.name
    return (
        f"The test of {name} is off by {pooled.excess[index] / pooled.error[index]:+.1f} standard "
        f"errors, and {failed.sum():,} of "
        f"{np.count_nonzero(pooled.variance > 1e-9):,} tests are off by more than chance."
    )


def likely_cause(pooled: Pooled, failed: np.ndarray, shifts: list[Shift]) -> str:
    """One sentence. A fault that is confined to some counts, topics or rows comes before a wrong prior."""
    scores, ratios = _scores(pooled), _log_ratios(pooled)
    if not (failed & ~_of(pooled, "parameter")).any():
        index = _largest(scores, failed)
        name = pooled.probes[index].series
        if "spread" in pooled.probes[index].name and ratios[index] < -1:
            return (
                f"The labels are right, but {name} hardly varies about its mean: it looks like an estimate, "
                "not a draw."
            )
        return (
            f"The labels are right, but {name} does not follow from them: look at its prior, and at whether "
            "it is one draw late."
        )
    return (
        _at_large_counts(pooled, failed)
        or _past_a_topic(pooled, failed, ratios)
        or _in_a_group(pooled, failed)
        or _as_if(pooled, failed, shifts)
    )


def _at_large_counts(pooled: Pooled, failed: np.ndarray) -> str:
    scores, counts = np.abs(_scores(pooled)), failed & _of(pooled, "count")
    probe = pooled.probes[index := _largest(scores, counts)]
    if not counts.any() or probe.at < LARGE_COUNT or scores[index] < scores[failed].max() / 2:
        return ""
    # A knot shares counts with its neighbours, so prefer the width of an integer where one is next to it.
    limit = next((width for width in (256, 65_536) if probe.at / 2 <= width <= 2 * probe.at), probe.at)
    return (
        f"It is off mainly where {probe.series} passes about {limit - 1:,.0f}: look for an integer or a "
        "table that is too small."
    )


def _past_a_topic(pooled: Pooled, failed: np.ndarray, ratios: np.ndarray) -> str:
    best, said = 0.6, ""
    for series in {probe.series for probe in pooled.probes if probe.kind == "topic"}:
        values, topics = ratios[among := _of(pooled, "topic", series)], int(among.sum())
        if topics < 4 or not (failed & (among | _of(pooled, "group", series))).any():
            continue
        before, sums = np.arange(1, topics), (values - values.mean()).cumsum()[:-1]
        explained = sums**2 * topics / (before * (topics - before)) / (values.var() * topics + 1e-300)
        if explained.max() > best:
            best, last = explained.max(), int(explained.argmax()) + 1
            later = abs(values[last:].mean()) > abs(values[:last].mean())
            side = f"past number {last}" if later else f"up to number {last}"
            said = (
                f"It is off mainly in the topics {side} (counting from 1), and changes there: look for "
                "a table or a loop of "
                "that length."
            )
    return said


def _in_a_group(pooled: Pooled, failed: np.ndarray) -> str:
    scores, local = np.abs(_scores(pooled)), _of(pooled, "group") | _of(pooled, "topic")
    if (
        not (failed & local).any()
        or scores[index := _largest(scores, failed & local)] <= 1.2 * scores[~local].max()
    ):
        return ""
    return f"It is off mainly in {pooled.probes[index].name}, and less so elsewhere."


def _as_if(pooled: Pooled, failed: np.ndarray, shifts: list[Shift]) -> str:
    scores, terms = np.abs(_scores(pooled)), _of(pooled, "term")
    wrong = [
        shift
        for shift, fails in zip(shifts, failed, strict=False)
        if fails and not shift.low <= 1 <= shift.high
    ]
    wrong = wrong or [shift for shift, fails in zip(shifts, failed, strict=False) if fails]
    if (failed & terms).any() and scores[index := _largest(scores, failed & terms)] > 1.2 * scores[
        : len(shifts)
    ].max():
        return (
            f"The fault lies in {pooled.probes[index].name}, which counts for too "
            f"{'much' if pooled.excess[index] > 0 else 'little'}."
        )
    if not wrong:
        return f"No wrong prior explains it: it shows most in {pooled.probes[_largest(scores, failed)].name}."

    def as_if(shift: Shift) -> str:
        value, low, high = (
            f"{(shift.given or 1) * each:.3g}" for each in (shift.factor, shift.low, shift.high)
        )
        ending = f", not {shift.given:g}" if shift.given else " times what was given"
        return f"{symbol(shift.name)} were {value} ({low} to {high}){ending}"

    stale = bool(_of(pooled, "count").any()) and shifts[1].low > max(1.1, shifts[0].high)
    like = (
        "stale word counts, as from parallel workers, look"
        if stale
        else "a slip in the counts, such as a missing decrement, can look"
    )
    return f"It behaves as if {', and as if '.join(map(as_if, wrong))}; {like} like that too."


def curves(pooled: Pooled) -> list[Curve]:
    """Observed over expected, by the size of each count or by each label's chance."""
    found = []
    for kind, series in dict.fromkeys(
        (p.kind, p.series) for p in pooled.probes if p.kind in ("count", "chance")
    ):
        shown = _of(pooled, kind, series) & (pooled.expected * pooled.draws >= FEWEST_EXPECTED)
        at = np.array([probe.at for probe in pooled.probes])[shown] + (kind == "count")
        ratio, margin = (each[shown] / pooled.expected[shown] for each in (pooled.observed, 4 * pooled.error))
        if at.size > 1:
            caption = (
                "A correct sampler stays inside the band, which reaches four standard errors to either "
                "side of 1."
            )
            label = f"{series[0].upper()}{series[1:]}" + ", with the token itself" * (kind == "count")
            lines = (each.round(6).tolist() for each in (at, ratio, np.maximum(1 - margin, 0), 1 + margin))
            found.append(
                Curve(
                    f"Observed against expected, by {series}", label, "observed / expected", caption, *lines
                )
            )
    return found
