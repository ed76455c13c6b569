"""Corpora that list their non-zero cells by id: UCI, Matrix Market and LDA-C."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from bentcoin.formats.corpora.vocabulary import Vocabulary
from bentcoin.formats.numbers import WHAT_A_COUNT_IS, NumberLines, are_counts
from bentcoin.formats.source import filled_lines, shown
from bentcoin.models import Counts, InputError, within_limit

LDA_C_LINE = re.compile(r"\s*+\d{1,15}+(?:\s++\d{1,15}+:\d{1,15}+(?:\.0*+)?+)*+\s*+", re.ASCII)
_BANNER = re.compile(
    r"\s*%%MatrixMarket\s+matrix\s+(coordinate|array)\s+(integer|unsigned-integer|real|double|pattern)"
    r"\s+(general|symmetric)\b",
    re.IGNORECASE | re.ASCII,
)
_ENTRY = "three numbers (document, word, count)"


def read_uci(path: Path, text: str, vocabulary: Vocabulary | None) -> Counts:
    """Three lines with the numbers of documents, words and entries; then `document word count`, from 1."""
    if re.match(r"\s*\d+[,;]", text):  # saved again by a spreadsheet
        text = text.replace(",", " ").replace(";", " ")
    lines = _header_lines(text)
    (_, [documents]), (words_line, [words]), (last, [promised]) = (
        _sizes(path, lines, 1, f"the number of {kind}") for kind in ("documents", "words", "entries")
    )
    entries = _entries(NumberLines(path, text, 3, _ENTRY, last), promised, (documents, words))
    return _counts(_table(entries, (documents, words)), vocabulary, f"{path}, line {words_line}")


def read_matrix_market(path: Path, text: str, vocabulary: Vocabulary | None) -> Counts:
    """Rows are documents, unless the vocabulary fits only the rows.

    SciPy's reader allocates whatever the header promises and names no line, so it is not used.
    """
    if not (banner := _BANNER.match(text)):
        raise InputError(f"{path}, line 1: expected '%%MatrixMarket matrix coordinate integer general'.")
    layout, field, symmetry = map(str.lower, banner.groups())
    last, sizes = _sizes(path, _header_lines(text), 2 if layout == "array" else 3, "the matrix's sizes")
    shape, symmetric = (sizes[0], sizes[1]), symmetry == "symmetric"
    if symmetric and shape[0] != shape[1]:
        raise InputError(f"{path}, line {last}: a symmetric matrix must be square.")
    if layout == "array":
        promised = shape[0] * (shape[0] + 1) // 2 if symmetric else shape[0] * shape[1]
        values = _entries(NumberLines(path, text, 1, "one number", last), promised, shape)
        columns, rows = np.triu_indices(shape[0]) if symmetric else np.indices(shape[::-1]).reshape(2, -1)
        entries = np.column_stack((rows + 1, columns + 1, values))
    elif field == "pattern":
        ids = _entries(NumberLines(path, text, 2, "two numbers (document, word)", last), sizes[2], shape)
        entries = np.column_stack((ids, np.ones(len(ids))))
    else:
        entries = _entries(NumberLines(path, text, 3, _ENTRY, last), sizes[2], shape)
    if symmetric:
        entries = np.vstack((entries, entries[entries[:, 0] != entries[:, 1]][:, [1, 0, 2]]))
    table, place = _table(entries, shape), f"{path}, line {last}"
    if vocabulary and shape[1] != len(vocabulary.words) == shape[0]:
        return _counts(table.T, vocabulary, place, "The vocabulary fits the rows, so columns are documents.")
    return _counts(table, vocabulary, place)


def read_lda_c(path: Path, text: str, vocabulary: Vocabulary | None) -> Counts:
    """A line per document: its number of distinct words, then `word:count` for each, with words from 0."""
    within_limit("documents", text.count("\n"), str(path))
    numbers, documents = [], []
    for number, line in filled_lines(text):
        if not LDA_C_LINE.fullmatch(line):
            odd = next((pair for pair in line.split()[1:] if not LDA_C_LINE.fullmatch(f"1 {pair}")), line)
            raise InputError(
                f"{path}, line {number}: expected a length and then word:count pairs, but found "
                f"{shown(odd)}; {WHAT_A_COUNT_IS}."
            )
        values = np.fromstring(line.replace(":", " "), sep=" ")
        if values[0] != len(values) // 2:
            raise InputError(
                f"{path}, line {number}: promises {values[0]:,.0f} words, "
                f"but {len(values) // 2:,} were found."
            )
        numbers.append(number)
        documents.append(values[1:])
    if not documents:
        raise InputError(f"{path} holds no documents.")
    ids, counts = np.concatenate(documents).reshape(-1, 2).T
    rows = np.repeat(np.arange(len(documents)), [len(pairs) // 2 for pairs in documents])
    words = len(vocabulary.words) if vocabulary else int(ids.max(initial=0)) + 1
    within_limit("words", words, str(path))
    if vocabulary and (beyond := np.flatnonzero(ids >= words)).size:
        raise InputError(
            f"{path}, line {numbers[rows[beyond[0]]]}: word id {ids[beyond[0]]:.0f}, counted from 0, is past "
            f"the end of {vocabulary.origin}, which lists {words:,} words."
        )
    table = sparse.coo_array((counts, (rows, ids.astype(np.int32))), shape=(len(documents), words))
    note = "With no vocabulary, the words end at the largest id, and id 0 is shown as word 1."
    return _counts(table, vocabulary, str(path), *([] if vocabulary else [note]))


def _header_lines(text: str) -> Iterator[tuple[int, str]]:
    return (pair for pair in filled_lines(text) if not pair[1].lstrip().startswith(("%", "#")))


def _sizes(path: Path, lines: Iterator[tuple[int, str]], width: int, what: str) -> tuple[int, list[int]]:
    """The number of the next header line, and the whole numbers on it."""
    number, line = next(lines, (0, ""))
    if not number:
        raise InputError(f"{path} ends before its header gives {what}.")
    fields = line.split()
    if len(fields) != width or not all(re.fullmatch("[0-9]{1,30}", field) for field in fields):
        raise InputError(f"{path}, line {number}: expected {what}, but found {shown(line)}.")
    return number, list(map(int, fields))


def _entries(lines: NumberLines, promised: int, shape: tuple[int, int]) -> np.ndarray:
    """Parse the entries that are really there, and hold them against the header."""
    entries, faults = lines.parse(), []
    if len(entries) != promised:
        faults.append(
            f"{lines.path}, line {lines.skip}: the header promises {promised:,} entries, "
            f"but {len(entries):,} were found."
        )
    if lines.width != 2 and (bad := np.flatnonzero(~are_counts(entries[:, -1]))).size:
        faults.append(f"{lines.place(bad[0])}: found {entries[bad[0], -1]:.15g}, but {WHAT_A_COUNT_IS}.")
    if faults:
        raise InputError(" ".join(faults))
    for axis, kind in enumerate(("document", "word")):
        within_limit(f"{kind}s", shape[axis], str(lines.path))
        if not shape[axis]:
            raise InputError(f"{lines.path}: the header says that there are no {kind}s.")
        if lines.width == 1:
            continue
        ids = entries[:, axis]
        if (bad := np.flatnonzero((ids < 1) | (ids > shape[axis]) | (ids != np.floor(ids)))).size:
            raise InputError(
                f"{lines.place(bad[0])}: found {kind} id {ids[bad[0]]:.15g}, but ids run from 1 to the "
                f"header's {shape[axis]:,}."
            )
    return entries


def _table(entries: np.ndarray, shape: tuple[int, int]) -> sparse.coo_array:
    rows, columns = entries[:, :2].T.astype(np.int32) - 1
    return sparse.coo_array((entries[:, 2], (rows, columns)), shape=shape)


def _counts(table: sparse.coo_array, vocabulary: Vocabulary | None, place: str, *notes: str) -> Counts:
    if vocabulary is None:
        return Counts(table, notes=notes)
    vocabulary.check_size(table.shape[1], place)
    source = f"The words are those of {Path(vocabulary.origin).name}."
    return Counts(table, vocabulary.words, notes=[*notes, source])
