"""The evidence of several numbers of topics, as rows of `TopicEvidence` in their JSON form."""

from collections.abc import Sequence

import numpy as np

from bentcoin.comparisons.evidence.ranking import Ranking, TopicEvidence, rank
from bentcoin.reports import charts
from bentcoin.reports.charts import Plot, floats
from bentcoin.reports.findings import Record


def ranking(rows: Sequence[Record]) -> Ranking | None:
    """The ranking, or None if a number that it needs is missing."""
    if any(None in (row["log_evidence"], row["standard_error"]) for row in rows):
        return None
    return rank([TopicEvidence(**row) for row in rows])


def evidence_plot(rows: Sequence[Record]) -> Plot:
    """An estimate's bar reaches two standard errors to either side. A lower bound's runs up off the chart."""
    at = charts.places(rows)
    values, errors = (floats([row[name] for row in rows]) for name in ("log_evidence", "standard_error"))
    sure = np.array([row["reliable"] for row in rows])
    marks = [
        charts.whiskers(at[sure], values[sure], errors[sure], 2, "first"),
        charts.dots(at[sure], values[sure], "first"),
    ]
    if not sure.all():
        highest, lowest = np.fmax.reduce(values), np.fmin.reduce(values)
        marks += [
            charts.strokes(at[~sure], values[~sure], at[~sure], np.inf, "second"),
            charts.dots(at[~sure], values[~sure], "second", "lower bound"),
            charts.level(highest + max((highest - lowest) / 4, 1), "hidden"),
        ]
    return charts.plot(charts.categories("topics", [row["topics"] for row in rows]), "log evidence", *marks)
