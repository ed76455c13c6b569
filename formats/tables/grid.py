"""The cells of a CSV file or worksheet, before anything is known of what they mean."""

import csv
import re
import warnings
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile, ZipFile

import numpy as np

from bentcoin.formats.corpora.tokens import normalized
from bentcoin.formats.numbers import WHAT_A_COUNT_IS, are_counts
from bentcoin.formats.source import LARGEST_FILE, check_size, first_lines, lines_of, read_bytes, shown
from bentcoin.formats.storage.disk import reading
from bentcoin.models import InputError

MOST_CELLS = 500_000_000
MOST_WORKSHEET_CELLS = 50_000_000
NUMBER = re.compile(r"[-+−]?(?:[0-9]++(?:[.,][0-9]*+)?|[.,][0-9]++)(?:[eE][-+]?[0-9]++)?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,'’ \u00a0\u202f])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,]0+)?")
_TWO_READINGS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")
_SEPARATOR_LINE = re.compile(r'\s*"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    """A rectangle of cells. Each distinct text is kept and parsed once; `codes` says where it stands."""

    origin: str
    codes: np.ndarray  # (row, column), indexing `texts`; 0 is the empty cell
    texts: list[str]
    values: np.ndarray  # each text as a number: NaN if it is none, -inf if it could be two
    lines: np.ndarray  # each row's line in the file
    columns: np.ndarray  # each column's number in the file

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows and columns."""
        return self.codes.shape

    def part(self, rows: Any = slice(None), columns: Any = slice(None)) -> Self:
        """Some rows and columns, chosen by slices or lists."""
        codes = self.codes[rows][:, columns]
        return replace(self, codes=codes, lines=self.lines[rows], columns=self.columns[columns])

    def row(self, index: int) -> list[str]:
        """The texts of one row."""
        return [self.texts[code] for code in self.codes[index].tolist()]

    def column(self, index: int) -> list[str]:
        """The texts of one column."""
        return [self.texts[code] for code in self.codes[:, index].tolist()]

    def is_number(self) -> np.ndarray:
        """Which cells are spelled as numbers."""
        return (~np.isnan(self.values))[self.codes]

    def place(self, row: int, column: int) -> str:
        """Where a cell stands in the file."""
        return f"{self.origin}, line {self.lines[row]}, column {self.columns[column]}"

    def nonzero_counts(self) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
        """The non-zero counts with their rows and columns, or an error that names a cell that is no count."""
        bad = (~are_counts(self.values))[self.codes]
        if bad.any():
            row, column = divmod(int(bad.argmax()), self.shape[1])
            code, place = self.codes[row, column], self.place(row, column)
            if code == 0:
                raise InputError(f"{place} is empty or missing. Write 0 where a word does not occur.")
            if _TWO_READINGS.fullmatch(self.texts[code]) and np.isinf(self.values[code]):
                raise InputError(
                    f"{place}: {shown(self.texts[code])} could be a decimal or thousands. Write digits only."
                )
            raise InputError(f"{place}: found {shown(self.texts[code])}, but {WHAT_A_COUNT_IS}.")
        cells = np.nonzero((self.values != 0)[self.codes])
        return self.values[self.codes[cells]], cells


def find_delimiter(text: str) -> str | None:
    """The separator that splits the first rows most evenly, if any splits them."""
    if declared := _SEPARATOR_LINE.match(text):
        return declared.group(1)
    csv.field_size_limit(LARGEST_FILE - 1)
    sample, best, best_score = [line[:1_000_000] for line in first_lines(text, 100)], None, 0.0
    for delimiter in "\t;,|":
        rows = list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        score = max(widths.values(), default=0) / max(len(rows), 1)
        if score > best_score:
            best, best_score = delimiter, score
    return best


def csv_grid(path: Path, text: str, delimiter: str) -> Grid:
    """The cells of delimited text. A space as `delimiter` stands for any run of blanks."""
    csv.field_size_limit(LARGEST_FILE - 1)
    skip = declared.group().count("\n") if (declared := _SEPARATOR_LINE.match(text)) else 0

    def rows(quoting: Any) -> Iterator[tuple[int, list[str]]]:
        tidy = (lambda line: " ".join(line.split())) if delimiter == " " else (lambda line: line.rstrip(" "))
        lines = (tidy(line) + "\n" for line in islice(lines_of(text), skip, None))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True, quoting=quoting)
        number = skip + 1
        try:
            for row in reader:
                yield number, row
                number = skip + reader.line_num + 1
        except csv.Error:
            raise csv.Error(number) from None

    with reading(path, "a table"):
        try:
            return _grid(str(path), rows(csv.QUOTE_MINIMAL), MOST_CELLS, point=delimiter in ", ")
        except csv.Error as error:
            if delimiter == "\t":  # tab-separated text often leaves its quotation marks bare
                return _grid(str(path), rows(csv.QUOTE_NONE), MOST_CELLS, point=False)
            raise InputError(
                f"{path}, line {error}: a quoted cell does not end at a separator. Close the quotation, and "
                "double any quotation mark inside it."
            ) from None


def worksheet_grids(path: Path) -> list[Grid]:
    """The cells of each visible worksheet that has any."""
    from openpyxl import load_workbook

    content, grids = read_bytes(path), []
    damage = (BadZipFile, zlib.error, LookupError, SyntaxError, TypeError, AttributeError, RuntimeError)
    with reading(path, "an xlsx workbook", *damage), warnings.catch_warnings(action="ignore"):
        check_size(path, sum(part.file_size for part in ZipFile(content).infolist()), path.stat().st_size)
        for sheet in load_workbook(content, read_only=True, data_only=True).worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # the stated size is often wrong
                rows = enumerate(islice(sheet.iter_rows(values_only=True), 2**20), 1)
                grids.append(_grid(f"{path}, sheet {sheet.title!r}", rows, MOST_WORKSHEET_CELLS, point=False))
    return [grid for grid in grids if grid.codes.size]


def _grid(origin: str, rows: Iterable[tuple[int, Sequence[Any]]], most_cells: int, *, point: bool) -> Grid:
    """Gather rows, without blank rows and the blank columns around them."""
    index: dict[Any, int] = defaultdict(count().__next__)
    flat, widths, lines, widest = array("i"), array("q"), array("q"), 0
    for number, row in rows:
        if not row:
            continue
        widths.append(len(row))
        lines.append(number)
        widest = max(widest, len(row))
        if widest * len(lines) > most_cells:
            raise InputError(
                f"{origin}, line {number}: the table passes the limit of {most_cells:,} cells. "
                "List the counts as document, word, count instead."
            )
        flat.extend(map(index.__getitem__, row))
    distinct = {"": 0}
    stripped = ("" if cell is None else normalized(str(cell).strip()) for cell in index)
    recode = np.array([distinct.setdefault(text, len(distinct)) for text in stripped], np.int32)
    codes = np.zeros((len(lines), widest), np.int32)
    codes[np.arange(widest) < np.asarray(widths)[:, None]] = recode[np.asarray(flat)]
    values = np.array([_number(text, point) for text in distinct])
    grid = Grid(origin, codes, list(distinct), values, np.asarray(lines), np.arange(1, widest + 1))
    return trimmed(grid)


def trimmed(grid: Grid) -> Grid:
    """Without blank rows, and without blank columns at either side."""
    used = np.flatnonzero(grid.codes.any(axis=0))
    return grid.part(grid.codes.any(axis=1), slice(used[0], used[-1] + 1) if used.size else slice(0))


def _number(text: str, point: bool) -> float:
    """A cell's value. `point` says that a full stop is surely the decimal mark, as beside commas."""
    if _TWO_READINGS.fullmatch(text):
        return float(text.replace(",", "")) if point else -np.inf
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped.group(1), "")
    return float(text.replace(",", ".").replace("−", "-")) if NUMBER.fullmatch(text) else np.nan
