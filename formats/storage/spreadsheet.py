"""CSV for spreadsheets, in which words stay words."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bentcoin.formats.storage.disk import PathLike, write_atomically

if TYPE_CHECKING:
    from pandas import DataFrame

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_MONTH_END = r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
# Formulas, numbers, dates, truth values and error codes. A plain whole number shows as it was written.
_REINTERPRETED = re.compile(
    rf"(?!(?:0|[1-9][0-9]{{0,10}})\Z)(?:[\W\d]|(?:true|false)\s*\Z|{_MONTH}{_MONTH_END}\W*\d)", re.IGNORECASE
)


def write_table(path: PathLike, table: "DataFrame") -> None:
    """Write a DataFrame as CSV, atomically. The index is written unless it only numbers the rows.

    All text is quoted, and text that a spreadsheet would run or convert (`=1+1`, `007`, `true`, `mar1`)
    gets a leading apostrophe. The byte-order mark makes Excel read UTF-8.
    """
    from pandas import RangeIndex

    if table.index.name is not None or not isinstance(table.index, RangeIndex):
        table = table.reset_index(allow_duplicates=True)
    table = table.apply(lambda column: column if column.dtype.kind in "iufb" else column.map(_as_text))
    table = table.rename(columns=_as_text)

    def save(temporary: Path) -> None:
        table.to_csv(
            temporary, index=False, quoting=csv.QUOTE_NONNUMERIC, encoding="utf-8-sig", errors="replace"
        )

    write_atomically(path, save)


def _as_text(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _REINTERPRETED.match(value) else value
