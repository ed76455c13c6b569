"""CSV, TSV and xlsx: telling a wide table, long rows, tosses and a column of text apart."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bentcoin.formats.corpora.text import TOSSES, count_tosses, spell_tosses
from bentcoin.formats.corpora.tokens import Splitter, count_words, words_in
from bentcoin.formats.corpora.vocabulary import Vocabulary, relabel
from bentcoin.formats.source import first_lines, shown, some
from bentcoin.formats.tables import headings
from bentcoin.formats.tables.counts import as_coins, read_long, read_wide
from bentcoin.formats.tables.grid import NUMBER, Grid, csv_grid, find_delimiter, worksheet_grids
from bentcoin.formats.tables.headings import COUNT, DOCUMENT, ROW_LABEL, TEXT, TOSS, WORD, find
from bentcoin.models import Counts, InputError


class TextColumn(NamedTuple):
    """A column that the user chose, by its heading or its number from 1, and how to split its text."""

    name: str | int
    split: Splitter


type Column = TextColumn | None

_NO_DELIMITER = "\x1f"
_SAMPLE = slice(1, 200)


def read_delimited(path: Path, text: str, column: Column, vocabulary: Vocabulary | None) -> Counts:
    """A table in text, whichever of comma, semicolon, tab, bar or blanks separates its cells."""
    lines, delimiter = first_lines(text), find_delimiter(text)
    first = lines[0].strip(' "')
    is_heading = (column is not None and first == column.name) or headings.key(first) in TEXT
    if (is_heading and (not delimiter or delimiter not in first)) or find(lines[1:4], {"text"}):
        delimiter = _NO_DELIMITER
    elif delimiter is None or delimiter not in "".join(lines[len(lines) // 2 :]):
        delimiter = " " if mostly_numbers(lines) else _NO_DELIMITER
    return _interpret(path, csv_grid(path, text, delimiter), column, vocabulary)


def mostly_numbers(lines: list[str], delimiter: str | None = None) -> bool:
    """Whether the later of these lines hold only numbers, after a document's name and perhaps a word."""

    def is_numeric(line: str) -> bool:
        cells = [cell.strip(' "') for cell in line.split(delimiter, 100)[:100] if cell.strip()]
        names = 2 if delimiter and len(cells) == 3 else len(cells) > 1
        is_number = [bool(NUMBER.fullmatch(cell)) for cell in cells]
        return all(is_number[names:]) or (bool(delimiter) and is_number.count(False) == 1 < sum(is_number))

    later = lines[len(lines) // 2 :]
    return 2 * sum(map(is_numeric, later)) > len(later)


def read_workbook(path: Path, column: Column, vocabulary: Vocabulary | None) -> Counts:
    """The one worksheet that holds data."""
    grids = worksheet_grids(path)
    if len(grids) == 1:
        return _interpret(path, grids[0], column, vocabulary)
    readable = []
    for grid in grids:
        with suppress(InputError):
            readable.append(relabel(_interpret(path, grid, column, vocabulary), f"Read {grid.origin}."))
    # A cover sheet of prose also reads as text. But a faulty table must never give way to such a sheet.
    tables = [data for data in readable if data.token_places is None]
    chosen = readable if column is not None else tables
    if len(chosen) != 1 or chosen[0].counts.nnz < max(np.count_nonzero(g.values > 0) for g in grids) - 1:
        raise InputError(f"{path} has {len(grids)} sheets with cells. Save the one to read as its own file.")
    return chosen[0]


def _interpret(path: Path, grid: Grid, column: Column, vocabulary: Vocabulary | None) -> Counts:
    if not grid.codes.size:
        raise InputError(f"{grid.origin} is empty.")
    grid, notes = headings.without_title(grid)
    headings.check_width(grid)
    if column is not None:
        return relabel(_chosen_column(path, grid, *column), *notes)
    data = _tosses(grid) or _long(grid, vocabulary) or _text(path, grid) or read_wide(grid)
    return relabel(as_coins(data, grid.origin), *notes)


def _mostly_text(grid: Grid) -> np.ndarray:
    """For each column, whether most of the filled cells below the first row are not numbers."""
    sample = grid.part(_SAMPLE if grid.shape[0] > 1 else slice(None))
    return 2 * sample.is_number().sum(axis=0) < (sample.codes != 0).sum(axis=0)


def _words_per_cell(grid: Grid, column: int) -> float:
    return float(np.mean([len(cell.split()) for cell in grid.part(_SAMPLE).column(column) if cell] or [0]))


def _tosses(grid: Grid) -> Counts | None:
    """Columns of H and T, or one column of 1 and 0 that is headed as tosses."""
    header, body = grid.row(0), grid.part(slice(1, None))
    spelled = {
        column: cells
        for column in np.flatnonzero(_mostly_text(grid)).tolist()
        if any(cells := body.column(column)) and all(TOSSES.fullmatch(cell) for cell in set(cells) - {""})
    }
    others = [column for column in range(len(header)) if column not in spelled]
    coin = find(header, {"coin"})
    if not spelled and len(binary := find(header, TOSS | {"heads"})) == 1 and len(header) == 1 + len(coin):
        values = body.values[body.codes[:, binary[0]]]
        if values.size and np.isin(values, (0, 1)).all():
            spelled, others = {binary[0]: ["H" if value else "T" for value in values]}, coin
    if not spelled or any(
        headings.key(header[other]) not in ROW_LABEL | TOSS | {"trial"} for other in others
    ):
        return None
    if len(spelled) > 1:
        if any(TOSSES.fullmatch(header[column]) for column in spelled):
            tosses = grid.part(columns=list(spelled))
            return count_tosses("".join(tosses.row(i)) for i in range(grid.shape[0]))
        data = count_tosses(map("".join, spelled.values()), [header[column] for column in spelled])
        return relabel(data, "Read each column of tosses as one coin.")
    [cells] = spelled.values()
    if coin:
        coins: dict[str, list[str]] = {}
        for name, cell in zip(body.column(coin[0]), cells, strict=True):
            coins.setdefault(name, []).append(cell)
        return count_tosses(map("".join, coins.values()), coins)
    return Counts.from_tosses(spell_tosses(",".join(cells)))


def _long(grid: Grid, vocabulary: Vocabulary | None) -> Counts | None:
    """Rows of document, word and count; either the documents or the counts may be left out."""
    header, is_text = grid.row(0), _mostly_text(grid)
    named = [find(header, names)[:1] for names in (DOCUMENT, WORD, COUNT)]
    if len(documents := find(header, DOCUMENT)) > 1:  # `id` may only number the rows
        named[0] = (find(header, {"document", "doc"}) or documents)[:1]
    document, word, count = (found[0] if found else None for found in named)
    unused = [name for column, name in enumerate(header) if name and column not in (document, word, count)]
    body = grid.part(slice(1, None))
    if word is not None and body.codes.size:
        complete = document is not None and count is not None
        if (complete and (is_text[word] or not unused)) or (is_text[word] and not unused and len(header) > 1):
            data = read_long(body, document, word, count, vocabulary)
            return relabel(data, f"Left out the columns {some(unused)}.") if unused else data
        if document is None and count is not None and not unused and headings.key(header[word]) == "face":
            return read_long(body, None, word, count, vocabulary)
    has_header = not grid.part(slice(1)).is_number()[0, -1]
    if len(header) not in (2, 3) or is_text[-1] or not is_text[-2] or _words_per_cell(grid, -2) >= 2:
        return None
    if find(header, TEXT) or (has_header and count != len(header) - 1) or not grid.codes[has_header:].size:
        return None
    if len(header) == 2 and has_header and headings.key(header[0]) in ROW_LABEL - {""}:
        return None
    last = len(header) - 1
    data = read_long(body if has_header else grid, 0 if last == 2 else None, last - 1, last, vocabulary)
    return relabel(data, f"Read the columns as {'document, ' * (len(header) == 3)}word and count.")


def _text(path: Path, grid: Grid) -> Counts | None:
    """A column of text, where it is plain which one is meant."""
    header, is_text = grid.row(0), _mostly_text(grid)
    lengths = {column: _words_per_cell(grid, column) for column in np.flatnonzero(is_text).tolist()}
    named = [column for column in find(header, TEXT) if is_text[column] and grid.shape[0] > 1]
    # Beside numbers alone, a first column of a few words names the rows of a wide table.
    names_rows = len(header) > 1 and list(lengths) == [0]
    if names_rows and not named and (lengths[0] < 6 or len(header) > 3 or find(header[:1], ROW_LABEL)):
        return None
    prose = named or [column for column, words in lengths.items() if words >= 2]
    if not prose:
        return None
    heading_words = len(header[prose[0]].split())
    if len(prose) == 1 and (named or (heading_words == 1 and lengths[prose[0]] >= 3 and not names_rows)):
        return _read_text(path, grid, prose[0], has_header=True)
    if len(header) == 1 and heading_words >= 4:
        return _read_text(path, grid, 0, has_header=False)
    raise InputError(
        f"{grid.origin} seems to hold text. Say which column with --column: its heading "
        f"({some([header[column] for column in prose])}), or its number if the table has no header."
    )


def _chosen_column(path: Path, grid: Grid, column: str | int, split: Splitter) -> Counts:
    header = grid.row(0)
    matches = [index for index, name in enumerate(header) if name == column] or [
        index for index, name in enumerate(header) if name.casefold() == str(column).casefold()
    ]
    if len(matches) == 1 and isinstance(column, str):
        return _read_text(path, grid, matches[0], split, has_header=True)
    if str(column) in (numbers := list(map(str, grid.columns))):
        has_header = bool(find(header, TEXT | ROW_LABEL - {""}))
        return _read_text(path, grid, numbers.index(str(column)), split, has_header=has_header)
    raise InputError(
        f"{grid.origin} has {len(matches)} columns called {shown(str(column))}. "
        f"Its headings are {some(header, 20)}."
    )


def _read_text(
    path: Path, grid: Grid, column: int, split: Splitter = words_in, *, has_header: bool
) -> Counts:
    header, body = grid.row(0), grid.part(slice(int(has_header), None))
    which = shown(header[column]) if has_header else f"{grid.columns[column]}, with no header,"
    labels = [body.column(other) for other in find(header, ROW_LABEL) if has_header and other != column]
    names = next((cells for cells in labels if all(cells) and len(set(cells)) == len(cells)), None)
    notes = [f"Read column {which} as one document per row."]
    return count_words(path, body.column(column), names, notes, split)
