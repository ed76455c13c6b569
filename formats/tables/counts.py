"""Tables of counts: wide, with a column per word, or long, with a row per cell."""

import numpy as np
from scipy import sparse

from bentcoin.formats.corpora.vocabulary import Vocabulary, check_distinct
from bentcoin.formats.numbers import are_counts
from bentcoin.formats.source import shown, some
from bentcoin.formats.tables.grid import Grid
from bentcoin.formats.tables.headings import DOCUMENT, ROW_LABEL, TOTAL, find, key
from bentcoin.models import Counts, InputError, within_limit

_MISSING = {"nan", "na", "null", "none", "inf", "infinity", "-", "?"}
_SURELY_LABELS = {"", "document", "doc", "id", "coin", "unnamed0"}
_HEADS, _TAILS = {"heads", "head", "h", "nheads", "successes"}, {"tails", "tail", "t", "ntails", "failures"}
_TOSSES = {"tosses", "flips", "trials", "ntosses", "n", "total"}


def read_wide(grid: Grid) -> Counts:
    """Documents × words, with or without a header of words and a first column of names."""
    grid = _names_first(grid)
    has_names, has_header = _margins(grid)
    body = grid.part(slice(int(has_header), None), slice(int(has_names), None))
    if not body.codes.size:
        raise InputError(f"{grid.origin} has a header, but no counts under it.")
    table = sparse.csr_array(body.nonzero_counts(), shape=body.shape)
    first, notes = grid.row(0), []
    words = first[has_names:] if has_header else None
    names = grid.column(0)[has_header:] if has_names else None
    if words is not None:
        if "" in words:
            raise InputError(f"{grid.place(0, words.index('') + has_names)}: this column has no heading.")
        check_distinct(words, f"{grid.origin}, line {grid.lines[0]}")
    if names is not None and grid.part(slice(1, None), [0]).is_number().all() and first[0]:
        notes.append(f"Column {shown(first[0])} names the documents; it is not counted as a word.")
    if words is None and body.shape[0] > 1 and body.shape[1] > 3 and _is_numbering(first):
        notes.append("The first row was read as counts. If it is a header, give its columns names.")
    looks_numbered = body.shape[0] > 4 and _is_numbering(body.column(0))
    if words and names is None and (looks_numbered or key(first[0]) in ROW_LABEL):
        notes.append(
            f"Column {shown(first[0])} was read as counts. If it numbers the rows, head it 'document'."
        )
    if names and _ends_in_total(table, names):
        notes.append(f"Left out the last row, {shown(names[-1])}, which is the sum of the others.")
        table, names = table[:-1], names[:-1]
    if words and _ends_in_total(table.T.tocsr(), words):
        notes.append(f"Left out the last column, {shown(words[-1])}, which is the sum of the others.")
        table, words = table[:, :-1], words[:-1]
    if names and words and key(first[0]) in {"word", "words", "term", "terms", "token", "feature"}:
        check_distinct(names, grid.origin)
        notes.append(f"The first column is headed {shown(first[0])}, so the other columns are the documents.")
        return Counts(table.T, names, words, notes=notes)
    return Counts(table, words, names, notes=notes)


def _names_first(grid: Grid) -> Grid:
    """Move a column of names to the front, if its heading says what it is."""
    is_number = grid.part(slice(1, 100)).is_number()
    names = [column for column in find(grid.row(0), DOCUMENT - {"d"}) if not is_number[:, column].any()]
    if len(names) != 1 or not is_number[:, 0].any() or key(grid.row(0)[0]) in ROW_LABEL:
        return grid
    return grid.part(columns=[*names, *np.delete(np.arange(grid.shape[1]), names)])


def _margins(grid: Grid) -> tuple[bool, bool]:
    """Whether the first column names the documents, and whether the first row names the words."""
    first, below = grid.row(0), grid.part(slice(1, None), [0])
    in_row = grid.part(slice(1)).is_number()[0]
    in_column = below.is_number()[:, 0] if below.shape[0] else in_row[:1]
    labelled = key(first[0]) in ROW_LABEL and len(set(below.column(0))) == below.shape[0] > 0
    if key(first[0]) not in _SURELY_LABELS and in_column.all() and not _is_numbering(below.column(0)):
        labelled = False  # "name", "title" and the like are also words
    if not first[0] and in_row[1:].all() and not (len(first) > 2 and _is_numbering(first[1:])):
        labelled = False  # more likely a missing count than the corner of a header
    mostly_text = not in_row[0] and 2 * int(in_column.sum()) < len(in_column)
    has_names = len(first) > 1 and (labelled or mostly_text)
    if has_names and key(first[0]) in ROW_LABEL and below.shape[0]:
        return True, True
    cells = list(zip(first, in_row, strict=True))[has_names:]
    numbers = [text for text, is_number in cells if is_number and not (text[0] == "0" and text[1:].isdigit())]
    texts = [text for text, is_number in cells if text and not is_number]
    if not texts or (numbers and all(key(text) in _MISSING for text in texts)):
        return has_names, False
    if len(numbers) >= len(texts):
        raise InputError(
            f"{grid.origin}, line {grid.lines[0]} mixes numbers with text ({some(texts)}), so it is neither "
            "counts nor clearly a header. Correct it, or add a first column of names, headed 'document'."
        )
    return has_names, True


def _is_numbering(cells: list[str]) -> bool:
    return any(cells == list(map(str, range(start, start + len(cells)))) for start in (0, 1))


def _ends_in_total(table: sparse.csr_array, names: list[str]) -> bool:
    is_named = len(names) > 2 and key(names[-1]) in TOTAL
    return is_named and np.array_equal(table[:-1].sum(axis=0), table[[-1]].toarray()[0])


def read_long(
    body: Grid, document: int | None, word: int, count: int | None, vocabulary: Vocabulary | None
) -> Counts:
    """Rows of document, word and count, in the given columns. With no counts, each row is one token."""
    notes = []
    if key(next(filter(None, body.row(-1)))) in TOTAL and document is not None and not body.codes[-1, word]:
        notes.append(f"Left out the total on line {body.lines[-1]}.")
        body = body.part(slice(-1))
    rows, names = (np.zeros(body.shape[0], int), None) if document is None else _distinct(body, document)
    columns, words = _distinct(body, word)
    ids = body.values[body.codes[:, word]]
    if words and are_counts(ids).all() and not any(text[0] == "0" and text[1:].isdigit() for text in words):
        columns, words, note = _by_id(ids, vocabulary, body.origin)
        notes.append(note)
    shape = (len(names) if names else 1, len(words))
    if count is None:
        return Counts.from_tokens(rows, columns, shape, words, names, notes=notes)
    values, (listed, _) = body.part(columns=[count]).nonzero_counts()
    table = sparse.coo_array((values, (rows[listed], columns[listed])), shape=shape)
    return Counts(table, words, names, notes=notes)


def _distinct(body: Grid, column: int) -> tuple[np.ndarray, list[str]]:
    """Each row's index among the column's distinct texts, and those texts as they first appear."""
    codes = body.codes[:, column]
    if not codes.all():
        raise InputError(f"{body.place(int(codes.argmin()), column)} is empty. Fill it in on every row.")
    distinct, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return np.argsort(order)[inverse], [body.texts[code] for code in distinct[order]]


def _by_id(ids: np.ndarray, vocabulary: Vocabulary | None, origin: str) -> tuple[np.ndarray, list[str], str]:
    """Columns for words that are given as ids, so that the unused ones in between stay."""
    base, last = int(ids.min() > 0), int(ids.max())
    within_limit("words", last, origin)
    words = list(vocabulary.words if vocabulary else map(str, range(base, last + 1)))
    if last - base >= len(words):
        raise InputError(
            f"{origin}: word id {last} is past the end of the vocabulary of {len(words):,} words."
        )
    return ids.astype(np.int64) - base, words, f"Read the words as ids, counted from {base}."


def as_coins(data: Counts, origin: str) -> Counts:
    """A table of heads and tails, in either order, or of heads and tosses, as (heads, tails)."""
    if data.shape[1] != 2 or not data.has_vocabulary or data.token_places is not None:
        return data
    keys = [key(word) for word in data.vocabulary]
    order = [0, 1] if keys[0] in _HEADS else [1, 0]
    if keys[order[0]] not in _HEADS or keys[order[1]] not in _TAILS | _TOSSES:
        return data
    table, notes = data.counts.toarray()[:, order], list(data.notes)
    if keys[order[1]] in _TOSSES:
        table[:, 1] -= table[:, 0]
        if (table < 0).any():
            raise InputError(
                f"{origin}: coin {data.documents[table[:, 1].argmin()]} has more heads than tosses."
            )
        notes.append(f"Tails are {shown(data.vocabulary[order[1]])} less the heads.")
    return Counts(table, ("heads", "tails"), data.document_names, notes=notes)
