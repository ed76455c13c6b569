"""What the top of a table says: its title, its header, and the customary names of columns."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bentcoin.formats.source import shown
from bentcoin.formats.tables.grid import Grid, trimmed
from bentcoin.models import InputError

DOCUMENT = {"document", "doc", "d", "id", "docname", "name", "file", "filename", "title", "coin", "die"}
ROW_LABEL = DOCUMENT - {"d"} | {"", "index", "row", "rowname", "unnamed0"}
WORD = {"word", "term", "token", "feature", "lemma", "w", "face", "outcome", "side", "category"}
COUNT = {"count", "counts", "n", "freq", "frequency", "value", "tf", "occurrences", "times", "wordcount"}
TEXT = {"text", "texts", "body", "content", "contents", "abstract", "review", "message", "fulltext", "tweet"}
TOSS = {"toss", "tosses", "flip", "flips", "outcome", "result", "y"}
TOTAL = {"total", "totals", "sum", "grandtotal", "all"}


def key(heading: str) -> str:
    """A heading without case, punctuation or a closing "id": `Doc_ID` gives `doc`."""
    plain = re.sub(r"[\W_]", "", heading.casefold()) or heading
    return plain[:-2] if plain.endswith("id") and plain[:-2] in DOCUMENT - {"d"} | WORD else plain


def find(header: list[str], names: Collection[str]) -> list[int]:
    """The columns that are headed by one of `names`."""
    return [column for column, heading in enumerate(header) if key(heading) in names]


def without_title(grid: Grid) -> tuple[Grid, list[str]]:
    """The table proper, with a note of any lines above it."""
    extents = grid.shape[1] - (grid.codes[:, ::-1] != 0).argmax(axis=1)
    rows_by_extent = np.bincount(extents[len(extents) // 2 :])
    width = len(rows_by_extent) - 1 - int(rows_by_extent[::-1].argmax())
    top = _title_rows(grid.part(slice(100)), extents, width)
    notes = [f"Skipped the title above line {grid.lines[top]}: {shown(' '.join(grid.row(0)).strip())}."]
    table = trimmed(grid.part(slice(top, None))) if top else grid
    is_number = table.part(slice(2)).is_number()
    if len(is_number) == 2 and not is_number[0].any():
        names = table.column(0)[1:]
        if _lacks_corner(table.part(slice(2)), table.shape[1]) and len(set(names)) == len(names):
            table = replace(table, codes=np.vstack((np.roll(table.codes[0], 1), table.codes[1:])))
        table = table.part(columns=table.codes.any(axis=0))  # under a header, a blank column is a spacer
    return table, notes if top else []


def _title_rows(head: Grid, extents: np.ndarray, width: int) -> int:
    """How many of the first rows are comments, or text narrower than the table."""
    if head.shape[1] == 1 and (text_headings := find(head.column(0)[:4], {"text"})):
        return text_headings[0]
    is_number, several_cells = head.is_number(), False
    for top in range(head.shape[0]):
        cells = [cell for cell in head.row(top) if cell]
        if top == head.shape[0] - 1:
            break
        if cells[0].startswith("# "):
            continue
        is_header = len(cells) > 1 and find(cells, DOCUMENT | WORD | TEXT) and not cells[0].endswith(":")
        is_data = is_number[top].sum() == len(cells)
        if (
            extents[top] >= width
            or is_header
            or is_data
            or _lacks_corner(head.part(slice(top, top + 2)), width)
        ):
            break
        several_cells |= len(cells) > 1
    # With no header after them, short rows of several cells are more likely faulty data than a title.
    return 0 if several_cells and is_number[top].any() else top


def _lacks_corner(pair: Grid, width: int) -> bool:
    """Whether the first of two rows is a header as R's write.table gives it, with none over the row names."""
    filled, is_number = pair.codes[0] != 0, pair.is_number()
    is_short = 2 <= filled.sum() == width - 1 and filled[: width - 1].all()
    is_name = len(is_number) == 2 and (not is_number[1, 0] or pair.row(1)[0] == "1")
    return bool(is_short and is_name and not is_number[0].any() and is_number[1, 1:width].all())


def check_width(grid: Grid) -> None:
    """Refuse a row that is longer than the first, since its cells may have shifted."""
    width = np.flatnonzero(grid.codes[0])[-1] + 1
    if width < grid.shape[1]:
        row = int(grid.codes[:, width:].any(axis=1).argmax())
        raise InputError(
            f"{grid.origin}, line {grid.lines[row]} has more cells than line {grid.lines[0]}, which has "
            f"{width}. Make the rows equally long, and quote any text that holds a separator."
        )
