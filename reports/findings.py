"""Which of a verdict's quantities to show, and their figures.

`engines` is always a mapping from a name, such as "numba", to a `Judgement` in its JSON form.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bentcoin.reports import charts
from bentcoin.reports.axes import Axis
from bentcoin.reports.charts import Mark, Plot, floats
from bentcoin.reports.digits import number

type Record = Mapping[str, Any]
type Engines = Mapping[str, Record]

_NAMES = {"pymc": "PyMC", "exact": "Exact"}
_URGENCY = {"fail": 2, "inconclusive": 1}


def title(engine: str) -> str:
    """An engine's name as it is printed."""
    return _NAMES.get(engine, engine)


def style(engine: str) -> str:
    """An engine's colour, dash and marker."""
    return "second" if engine == "pymc" else "first"


def by_quantity(engines: Engines) -> dict[str, dict[str, Record]]:
    """Each quantity's finding from every engine that has one."""
    table: dict[str, dict[str, Record]] = {}
    for engine, judgement in engines.items():
        for finding in judgement["findings"]:
            table.setdefault(finding["name"], {})[engine] = finding
    return table


def extreme(judgement: Record, field: str, largest: bool = False) -> float | None:
    """The smallest or largest value among the quantities that vary, and None if any of them lacks one."""
    values = [f[field] for f in judgement["findings"] if f["status"] not in ("rare", "constant")]
    return None if not values or None in values else (max if largest else min)(values)


def compared(judgement: Record) -> int:
    """How many quantities were judged, which may be more than are shown."""
    return int(judgement.get("compared") or len(judgement["findings"]))


def limits(judgement: Record) -> list[str]:
    """What was not judged, or not as closely as the bound says."""
    unread = judgement.get("unread", [])
    return [f"Not judged: {', '.join(unread)}."] * bool(unread) + judgement.get("caveats", [])


def sd_error(finding: Record) -> float | None:
    """The SD's error in posterior SDs, where it was tested."""
    known = finding["spread_error"] is not None and finding["sd"] is not None and finding["reference_sd"]
    return finding["sd"] / finding["reference_sd"] - 1 if known else None


def error_size(finding: Record) -> float:
    """The largest of the errors in the mean, the SD and the percentiles."""
    return max(
        abs(e or 0) for e in (finding["mean_error"], sd_error(finding), 2 * (finding.get("shape_error") or 0))
    )


def fault(finding: Record) -> str:
    """What is off: in the verdict's own words, or else in figures."""
    seen, right = (
        " and ".join(f"{n} {number(finding[prefix + n.lower()], 3)}" for n in ("mean", "SD"))
        for prefix in ("", "reference_")
    )
    return finding.get("fault") or f"“{finding['name']}” has {seen}, against the reference's {right}"


def failures(judgement: Record) -> list[Record]:
    """The failed findings: the one that the verdict names, and then the largest errors."""
    failed = [f for f in judgement["findings"] if f["status"] == "fail"]
    return sorted(failed, key=lambda f: (f["name"] not in judgement["reason"].split("”")[0], -error_size(f)))


def telling(engines: Engines, most: int = 3) -> list[str]:
    """The quantities worth a figure: those in trouble, else the model's first and then the furthest off."""
    table = by_quantity(engines)
    drawn = {name: row.values() for name, row in table.items() if any(f["shape"] for f in row.values())}

    def interest(name: str) -> tuple[float, ...]:
        urgency = max(_URGENCY.get(f["status"], 0) for f in drawn[name])
        varies = any(f["status"] not in ("rare", "constant") for f in drawn[name])
        detailed = any(f["shape"] and len(f["shape"]["x"]) > 2 for f in drawn[name])
        leads = name == next(iter(drawn))
        size = max(map(error_size, drawn[name]))
        return urgency, varies, urgency < 2 and leads, urgency < 2 and detailed, size

    return sorted(drawn, key=interest, reverse=True)[:most]


def posterior_plot(name: str, row: Mapping[str, Record], exact: bool) -> Plot:
    """Each engine's distribution of one quantity, over the reference's."""
    shapes = {engine: finding["shape"] for engine, finding in row.items() if finding["shape"]}
    references = [f["reference_shape"] for f in row.values() if f["reference_shape"]]
    reference = references[0] if references and (exact or len(row) == 1) else None
    every = [*shapes.values(), *([reference] if reference else [])]
    values = np.unique(np.concatenate([[], *(floats(s["x"]) for s in every if s["discrete"])]))
    span = float(np.ptp(values)) if values.size > 1 else 1.0
    width = 0.7 * max(float(np.diff(values).min(initial=span)), span / 60)

    def mark(shape: Record, look: str, label: str, shift: float | None = None) -> Mark:
        if not shape["discrete"]:
            return charts.steps(shape["x"], shape["y"], look, label, "area" if shift is None else "line")
        if shift is None:
            return charts.bars(shape["x"], shape["y"], look, label, width)
        return charts.dots(floats(shape["x"]) + shift * width, shape["y"], look, label)

    marks = [mark(reference, "reference", "Exact" if exact else "Reference")] if reference else []
    marks += [
        mark(shape, style(engine), title(engine), _shift(index, len(shapes)))
        for index, (engine, shape) in enumerate(shapes.items())
    ]
    marks.append(charts.level(0, "hidden"))
    y_label = "probability" if values.size else "density"
    if values.size and set(values) <= {0, 1}:
        return charts.plot(Axis(name, -0.6, 1.6, [(0, "0 (no)"), (1, "1 (yes)")]), y_label, *marks)
    return charts.plot(name, y_label, *marks, whole="x" if values.size and not (values % 1).any() else "")


def rank_plot(finding: Record, engine: str) -> Plot:
    """One histogram of pooled ranks for each chain, with the level that even mixing gives."""
    counts = floats(finding["ranks"])
    share = counts / np.maximum(counts.mean(axis=1, keepdims=True), 1e-9)
    unit = 0.85 / max(float(np.nanmax(share, initial=0)), 1.7)
    edges, floors = np.linspace(0, 100, counts.shape[1] + 1), charts.places(finding["ranks"]) + 0.45
    outlines = (charts.steps(edges, row * unit, f"{style(engine)} pale", kind="area") for row in share)
    return charts.plot(
        Axis("pooled rank (%)", 0, 100, [(0, "0"), (50, "50"), (100, "100")]),
        charts.categories("chain", range(1, len(counts) + 1), downward=True),
        charts.joined(replace(mark, y=floor - mark.y) for floor, mark in zip(floors, outlines, strict=True)),
        charts.strokes(0, floors - unit, 100, floors - unit, "guide"),
    )


def error_plot(engines: Engines) -> Plot:
    """Every quantity's error in the mean, with three MCSE to either side, against the tolerance."""
    table = by_quantity(engines)
    tolerance = floats(next((j["tolerance"] for j in engines.values() if j["tolerance"]), None))
    marks: list[Mark] = []
    for index, engine in enumerate(engines):
        rows = [
            (place, f["mean_error"], f["mcse"], f["reference_mcse"], f["reference_sd"], f["status"] == "fail")
            for place, row in enumerate(table.values(), 1)
            if (f := row.get(engine)) and f["status"] not in ("rare", "constant") and f["reference_sd"]
        ]
        if rows:
            x, error, mcse, reference_mcse, sd, failed = floats(rows).T
            x = x + _shift(index, len(engines)) * min(0.8, len(table) / 20)
            marks.append(charts.whiskers(x, error, np.hypot(mcse, reference_mcse) / sd, 3, style(engine)))
            marks.append(charts.dots(x, error, f"{style(engine)} small", title(engine)))
            if failed.any():
                alarm = charts.dots(x[failed > 0], error[failed > 0], "alarm", "failed, in mean, SD or shape")
                marks.insert(0, alarm)
    return _against_tolerance("quantity", len(table), tolerance, marks)


def identity_plot(judgement: Record) -> Plot:
    """The same for each unknown, as the identities of the density show it."""
    rows, tolerance = judgement["identities"], judgement["tolerance"]
    x, error, noise, failed = (
        floats(
            [
                (place, r["mean_error"], r["noise"], r["status"] == "fail")
                for place, r in enumerate(rows, 1)
                if r["status"] != "rare"
            ]
        )
        .reshape(-1, 4)
        .T
    )
    marks = [charts.whiskers(x, error, noise, 3, "first"), charts.dots(x, error, "first small", "the draws")]
    alarms = [charts.dots(x[failed > 0], error[failed > 0], "alarm", "failed")] * bool(failed.any())
    return _against_tolerance("unknown", len(rows), tolerance, [*alarms, *marks])


def _against_tolerance(what: str, count: int, tolerance: Any, marks: list[Mark]) -> Plot:
    return charts.plot(
        f"{what}, numbered as in the table",
        "error in posterior SDs",
        charts.band([-np.inf, np.inf], -tolerance, tolerance, "zone", "tolerance"),
        charts.level(0, "guide"),
        *marks,
        charts.line([0.5, count + 0.5], [-1.3 * tolerance, 1.3 * tolerance], "hidden"),
        whole="x",
    )


def _shift(index: int, count: int) -> float:
    """Where one of several markers stands within a slot of width one."""
    return (index + 0.5) / count - 0.5
