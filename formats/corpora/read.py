"""`read_counts`: from whatever the user gives as data to a table of counts."""

import os
import re
from pathlib import Path

from bentcoin.formats.corpora import bag_of_words, text
from bentcoin.formats.corpora.downloads import CORPORA, fetch_corpus
from bentcoin.formats.corpora.tokens import Splitter, words_in
from bentcoin.formats.corpora.vocabulary import (
    Vocabulary,
    Words,
    check_frequency_limits,
    drop_words,
    match_vocabulary,
    read_vocabulary,
    relabel,
    sibling_vocabulary,
)
from bentcoin.formats.draws.states import is_mallet_state, read_mallet_state
from bentcoin.formats.programs.read import parse_program_data
from bentcoin.formats.source import first_lines, read_text, shown, suffix_of
from bentcoin.formats.storage.disk import PathLike
from bentcoin.formats.storage.folder import hides_builtin
from bentcoin.formats.tables import read as tables
from bentcoin.formats.tables.grid import find_delimiter
from bentcoin.formats.tables.headings import COUNT, TEXT, WORD, find
from bentcoin.models import Counts, InputError

# Each format, with the suffixes that stand for it. `format` accepts either.
FORMATS = {
    "csv": ("csv", "tsv", "tab"),
    "xlsx": ("xlsx", "xlsm"),
    "uci": ("uci",),
    "lda-c": ("lda-c", "ldac", "blei"),
    "matrix-market": ("mm", "mtx"),
    "mallet": ("mallet",),
    "text": (),
    "tokens": (),
    "tosses": (),
    "stan": ("json",),
    "jags": ("r", "rdump", "dump"),
}
_BY_SUFFIX = {suffix: name for name, suffixes in FORMATS.items() for suffix in suffixes}
_BY_ID = {
    "uci": bag_of_words.read_uci,
    "lda-c": bag_of_words.read_lda_c,
    "matrix-market": bag_of_words.read_matrix_market,
}
_UNREAD = {"xls", "ods", "pdf", "doc", "docx", "rtf", "html", "xml", "jsonl", "npy", "npz", "rds", "rdata"}


def read_counts(
    source: PathLike,
    *,
    vocab: Words | None = None,
    format: str | None = None,
    column: str | int | None = None,
    stop_words: Words | None = None,
    min_count: int = 1,
    max_share: float = 1.0,
) -> Counts:
    """Read a corpus, a table or tosses. What was assumed or dropped is in the result's `notes`.

    Parameters
    ----------
    source
        A file, a folder of text files, tosses typed out ("HHTH", or "HHTH,TTH" for two coins), or "kos" or
        "nips", which are downloaded once.
    vocab
        A file of one word per line, or the words. It names the columns of data that has only ids, and is
        otherwise matched by word. By default it is looked for beside the file.
    format
        One of `FORMATS`. By default it is told from the file's name and first lines.
    column
        The heading, or number from 1, of a table's column of text.
    stop_words
        Words to drop: a file, the words, or "english".
    min_count, max_share
        Drop the words seen fewer times in all, or in a larger share of the documents.

    Examples
    --------
    >>> read_counts("HHTH,TTH").counts.toarray().tolist()
    [[3, 1], [1, 2]]
    """
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Expected a path or tosses, not a {type(source).__name__}. For tables use `Counts`."
        )
    check_frequency_limits(min_count, max_share)
    if format is not None:
        format = _BY_SUFFIX.get(format.lower(), format.lower())
        if format not in FORMATS:
            raise InputError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    vocabulary = None if vocab is None else read_vocabulary(vocab)
    name = os.fspath(source)
    if name in CORPORA and not hides_builtin(name):
        data = fetch_corpus(name)
    elif os.path.exists(expanded := os.path.expanduser(name)):  # noqa: PTH110, PTH111 (any text, of any length)
        chosen = None if column is None else tables.TextColumn(column, _splitter(format))
        data = _read_path(Path(expanded), format, chosen, vocabulary)
    elif text.TOSSES.fullmatch(name.replace("/", ",")):
        data = Counts.from_tosses(text.spell_tosses(name))
    else:
        raise InputError(
            f"There is no file or folder {name[:300]!r}. Data may also be tosses written with H and T, "
            f"such as HHTH, or one of the corpora {' and '.join(CORPORA)}."
        )
    if vocabulary and data.has_vocabulary:
        data = match_vocabulary(data, vocabulary.words)
    elif vocabulary:
        vocabulary.check_size(data.shape[1], name)
        data = relabel(data, words=vocabulary.words)
    return drop_words(data, stop_words, min_count, max_share)


def _read_path(
    path: Path, format: str | None, column: tables.Column, vocabulary: Vocabulary | None
) -> Counts:
    if path.is_dir():
        if format not in (None, "text", "tokens") or column is not None:
            raise InputError(f"{path} is a folder, which is read as one text per file. Give a single file.")
        return text.read_folder(path, _splitter(format))
    if format in (None, "mallet") and column is None and is_mallet_state(path):
        return read_mallet_state(path).counts()
    if format == "tokens" and column is not None:
        format = None  # it says only how the column's text is split
    suffix = suffix_of(path).removeprefix(".")
    if format is None and suffix in _UNREAD:
        raise InputError(f"{path}: .{suffix} files are not read. Save it as CSV, xlsx or plain text.")
    if (format or _BY_SUFFIX.get(suffix)) == "xlsx":
        return tables.read_workbook(path, column, vocabulary)
    content = read_text(path)
    if not content or content.isspace():
        raise InputError(f"{path} is empty.")
    if format is not None or column is not None:
        return _read_as(format or "csv", path, content, column, vocabulary)
    format = _detect(path, content, _BY_SUFFIX.get(suffix))
    try:
        return _read_as(format, path, content, None, vocabulary)
    except InputError as error:
        if format in (_BY_SUFFIX.get(suffix), "text"):
            raise
        raise InputError(f"{error} (It was read as {format}; --format chooses another.)") from None


def _read_as(
    format: str, path: Path, content: str, column: tables.Column, vocabulary: Vocabulary | None
) -> Counts:
    if format == "csv":
        return tables.read_delimited(path, content, column, vocabulary)
    if column is not None:
        raise InputError(f"Only a table has a column {shown(str(column.name))}; {path} is read as {format}.")
    if format in _BY_ID:
        return _BY_ID[format](path, content, vocabulary or sibling_vocabulary(path))
    if format in ("stan", "jags"):
        return parse_program_data(path, content)
    if format == "tosses":
        return text.read_tosses(path, content)
    if format == "mallet":
        return text.read_mallet(path, content)
    return text.read_lines(path, content, _splitter(format))


def _splitter(format: str | None) -> Splitter:
    return str.split if format == "tokens" else words_in


def _detect(path: Path, content: str, by_suffix: str | None) -> str:
    """The format, from the file's name and first lines."""
    lines = first_lines(content)
    data = [line[:10_000].strip() for line in lines if not line.lstrip().startswith(("#", "%"))]
    top, later = "\n".join(data[:4]), data[len(data) // 2 :]
    if by_suffix not in (None, "csv"):
        return by_suffix
    if lines[0].lstrip().lower().startswith("%%matrixmarket"):
        return "matrix-market"
    if path.name.startswith("docword.") or re.fullmatch(r"(\d+[,;\s]*\n){3}\d+([,;\s]+\S+){2}", top):
        return "uci"
    if all(map(text.TOSSES.fullmatch, lines)):
        return "tosses"
    if by_suffix:
        return by_suffix
    if re.match(r'\{\s*"', top):
        return "stan"
    if re.match(r"""["'`]?[\w.]+["'`]?\s*<-|list\s*\(\s*[\w.]+\s*=""", top):
        return "jags"
    if any(re.match(r"\d+\s+\d+:[-\d.]+(\s+\d+:|$)", line) for line in data[:5]):
        return "lda-c"
    if 2 * sum(bool(text.TOSSES.fullmatch(line)) for line in later) > len(later):
        return "tosses"  # with a slip or a title, which that reader will name
    delimiter = find_delimiter(content)
    header = [cell for line in lines[:4] for cell in line.split(delimiter or "\t", 50)[:50]]
    has_header = (find(header, WORD) and find(header, COUNT)) or (delimiter == "\t" and find(header, TEXT))
    if has_header or tables.mostly_numbers(lines, delimiter) or tables.mostly_numbers(lines):
        return "csv"
    return "mallet" if all(line.count("\t") == 2 for line in lines) else "text"
