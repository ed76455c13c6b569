"""Lines of numbers, read by NumPy's C parser. The faulty line is looked for only after an error."""

import csv
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import batched, islice
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.formats.source import LARGEST_FILE, filled_lines, lines_of, shown
from bentcoin.models import InputError
from bentcoin.models.core.limits import LARGEST_TOTAL

WHAT_A_COUNT_IS = "a count is a whole number from 0 to below 2^53, never a fraction, negative or missing"


def are_counts(values: np.ndarray) -> np.ndarray:
    """Which of `values` are whole, not negative, and small enough to have been parsed exactly."""
    return (values >= 0) & (values < LARGEST_TOTAL) & (values == np.floor(values))


def is_row(line: str) -> bool:
    """Whether a line of a table is neither blank nor a comment."""
    return line.lstrip(' \t,;"')[:1] not in "#"


def split_cells(line: str, delimiter: str | None) -> list[str]:
    """The cells of one line. With no delimiter, blanks part them."""
    csv.field_size_limit(LARGEST_FILE - 1)
    line = line if delimiter else " ".join(line.split())
    return next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))


@dataclass(frozen=True)
class NumberLines:
    """The lines of a file after the first `skip`, each of `width` numbers. Blank lines are passed over."""

    path: Path
    text: str
    width: int
    expected: str
    skip: int = 0
    delimiter: str | None = None
    converters: Mapping[int, Callable[[str], float]] = field(default_factory=dict)
    wanted: Callable[[str], object] = str.strip

    def parse(self) -> np.ndarray:
        """All the numbers, as floats of shape (lines, width)."""
        values = self._load(filter(self.wanted, islice(lines_of(self.text), self.skip, None)))
        if values is not None:
            return values
        for batch in batched(self._numbered(), 1000):
            if self._load(line for _, line in batch) is None:
                for number, line in batch:
                    if self._load([line]) is None:
                        raise InputError(
                            f"{self.path}, line {number}: expected {self.expected}, "
                            f"but found {self._fault(line)}."
                        )
        raise InputError(f"{self.path} has a quotation mark that is never closed.")

    def place(self, row: int) -> str:
        """The file and line of a row of `parse()`."""
        return f"{self.path}, line {next(islice(self._numbered(), row, None))[0]}"

    def _numbered(self) -> Iterator[tuple[int, str]]:
        return (pair for pair in filled_lines(self.text, self.skip) if self.wanted(pair[1]))

    def _fault(self, line: str) -> str:
        cells = split_cells(line, self.delimiter)
        if len(cells) != self.width:
            return f"{len(cells):,} in {shown(line)}"
        for column, cell in enumerate(cells):
            try:
                self.converters.get(column, float)(cell)
            except (ValueError, KeyError):
                return f"{shown(cell) if cell else 'nothing'} in column {column + 1}"
        return shown(line)

    def _load(self, lines: Iterable[str]) -> np.ndarray | None:
        options: dict[str, Any] = {"delimiter": self.delimiter, "converters": self.converters or None}
        try:
            with warnings.catch_warnings(action="ignore"):  # about a file with no lines
                values = np.loadtxt(lines, comments=None, quotechar='"', ndmin=2, **options)
        except ValueError:
            return None
        return values.reshape(-1, self.width) if values.shape[1] == self.width or not values.size else None
