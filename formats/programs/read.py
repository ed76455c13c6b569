"""Reading the data file of a user's own Stan or JAGS program."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.formats.corpora.vocabulary import relabel
from bentcoin.formats.numbers import WHAT_A_COUNT_IS, are_counts
from bentcoin.formats.programs.rdump import parse_rdump
from bentcoin.formats.source import read_text, some, suffix_of
from bentcoin.formats.storage.disk import FORMAT_VERSION, PathLike, check_version, reading
from bentcoin.models import Counts, InputError, within_limit

# The customary names, in lower case and without underscores or dots.
_WORD_IDS = ("w", "word", "words", "wordid", "wordids", "token", "tokens", "term", "terms")
_DOCUMENT_IDS = ("doc", "docs", "docid", "docids", "document", "documents", "d")
_WORDS = ("v", "nwords", "nvocab", "nterms", "vocabsize", "numwords", "w")
_DOCUMENTS = ("m", "d", "ndocs", "ndoc", "ndocuments", "numdocs")
_LENGTHS = ("n", "nd", "len", "length", "lengths", "doclen", "doclength", "doclengths", "nwords")
_TABLE = ("counts", "count", "dtm", "freq")
_OUTCOMES = ("y", "x", "obs", "tosses", "flips", "toss", "flip")
_HEADS = ("heads", "nheads", "h", "successes")
_TOSSES = ("tosses", "ntosses", "flips", "trials", "ntrials")


def read_program_data(path: PathLike) -> Counts:
    """Read the data of a Stan (JSON) or JAGS (R dump) program: token lists, a table of counts, or coins.

    `token_places` gives the file's order of tokens: `z_in_our_order = z_in_theirs[..., data.token_places]`.
    A documents × positions matrix of words is taken row by row, without its padding.
    """
    return parse_program_data(Path(path), read_text(Path(path)))


def parse_program_data(path: Path, text: str) -> Counts:
    """`read_program_data` for text that has been read already."""
    if suffix_of(path) == ".json" or re.match(r"\s*\{", text):
        with reading(path, "JSON", RecursionError):
            variables = json.loads(text)
        if not isinstance(variables, dict):
            raise InputError(f"{path} is JSON, but not Stan's data: an object of named numbers and arrays.")
        check_version(variables.get("format_version", FORMAT_VERSION), path)
    else:
        if version := re.match(r"# format_version ([0-9]{1,9})\n", text):
            check_version(int(version[1]), path)
        variables = parse_rdump(path, text)
    arrays = {name: _array(value) for name, value in variables.items() if not _is_labels(value)}
    file = _DataFile(path, arrays)
    if data := _tokens(file) or _word_matrix(file) or _table(file) or _coins(file):
        return data
    raise InputError(
        f"{path} has no data under a name that is understood; it holds {some(list(variables), 12)}. Give "
        "token lists `w` and `doc`, a matrix `counts`, tosses `y` of 0 and 1, or `heads` and `tosses`."
    )


def _is_labels(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, str) for item in value)


def _array(value: Any) -> np.ndarray:
    """What is not a rectangular array of numbers becomes NaN, so that it is refused if it is ever used."""
    try:
        return np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        return np.array([np.nan] if isinstance(value, list) else np.nan)


@dataclass(frozen=True)
class _DataFile:
    path: Path
    arrays: dict[str, np.ndarray]

    def find(self, names: Sequence[str], *ndims: int) -> str | None:
        """The variable with one of these names and numbers of axes. Two that disagree are refused."""
        found = [
            name
            for name, array in self.arrays.items()
            if re.sub(r"[_.]", "", name.lower()) in names and array.ndim in ndims
        ]
        if any(not np.array_equal(self.arrays[name], self.arrays[found[0]]) for name in found[1:]):
            raise InputError(
                f"{self.path}: {some(found)} could each be the same thing, yet differ. Keep one."
            )
        return found[0] if found else None

    def whole(self, name: str, lowest: int = 0, where: Any = True) -> np.ndarray:
        """A variable as integers, or an error that names its first bad element."""
        array = self.arrays[name]
        bad = ~(are_counts(array) & (array >= lowest)) & where
        if bad.any():
            index = np.unravel_index(bad.argmax(), bad.shape)
            element = name + (str([int(position) + 1 for position in index]) if index else "")
            rule = "Stan and JAGS count ids from 1" if lowest else WHAT_A_COUNT_IS
            if np.isnan(array[index]):
                raise InputError(
                    f"{self.path}: {element} is missing, or not a number in a rectangular array."
                )
            raise InputError(f"{self.path}: {element} is {array[index]:.15g}, but {rule}.")
        return np.where(where, array, lowest).astype(np.int64)

    def size(self, names: Sequence[str]) -> int | None:
        """A stated size. Its single-letter name comes first, since `n_words` may as well count tokens."""
        name = self.find([name for name in names if len(name) == 1], 0) or self.find(names, 0)
        return None if name is None else int(self.whole(name))

    def count_tokens(self, documents: np.ndarray, words: np.ndarray, note: str, rows: int = 0) -> Counts:
        """Count tokens with ids from 1, in a table of the stated sizes."""
        shape, notes = [], [note]
        for ids, size, kind, name in (
            (documents, rows or self.size(_DOCUMENTS), "documents", "M"),
            (words, self.size(_WORDS), "words", "V"),
        ):
            largest = int(ids.max(initial=1))
            if size is None:
                notes.append(f"With no `{name}`, the {kind} end at the largest id, {largest:,}.")
            elif largest > size:
                raise InputError(f"{self.path} states {size:,} {kind}, but holds the id {largest:,}.")
            shape.append(size or largest)
            within_limit(kind, shape[-1], str(self.path))
        return Counts.from_tokens(documents - 1, words - 1, (shape[0], shape[1]), notes=notes)


def _tokens(file: _DataFile) -> Counts | None:
    """Parallel lists of word and document ids, or one list of words with the documents' lengths."""
    documents = file.find(_DOCUMENT_IDS, 1)
    words = file.find(_WORD_IDS, 1) or (documents and file.find(("y", "x"), 1))
    if not words:
        return None
    ids = file.whole(words, 1)
    if documents:
        owners = file.whole(documents, 1)
    elif (lengths := file.find(_LENGTHS, 1)) and file.arrays[lengths].sum() == len(ids):
        owners = np.repeat(np.arange(len(file.arrays[lengths])) + 1, file.whole(lengths))
    elif file.size(_DOCUMENTS) in (None, 1) and not lengths:
        owners = np.ones_like(ids)
    else:
        raise InputError(f"{file.path} lists words in `{words}`, but not their documents. Add a list `doc`.")
    if len(owners) != len(ids):
        raise InputError(
            f"{file.path}: `{words}` has {len(ids):,} ids, but `{documents}` has {len(owners):,}."
        )
    weights = file.find((*_TABLE, "n"), 1) if documents else None
    if weights and len(file.arrays[weights]) == len(ids) and file.arrays[weights].sum() != len(ids):
        raise InputError(
            f"{file.path}: `{weights}` may count each entry of `{words}`. List one entry per token, or "
            "give a matrix `counts`."
        )
    if (stated := file.size(("n",))) not in (None, len(ids)):
        raise InputError(f"{file.path} states N = {stated:,} tokens, but `{words}` lists {len(ids):,}.")
    data = file.count_tokens(owners, ids, f"Read the tokens from `{words}`, in the file's order.")
    if (table := file.find(("counts",), 2)) and Counts(file.whole(table)).digest != data.digest:
        raise InputError(f"{file.path}: the table `{table}` and the tokens in `{words}` disagree. Keep one.")
    return data


def _word_matrix(file: _DataFile) -> Counts | None:
    """Documents × positions, padded with NA or with anything past each document's length."""
    if not (name := file.find(_WORD_IDS, 2)):
        return None
    matrix, lengths = file.arrays[name], file.find(_LENGTHS, 1)
    if file.size(_DOCUMENTS) not in (None, len(matrix)):
        raise InputError(f"{file.path}: `{name}` has {len(matrix):,} rows, which is not one per document.")
    used = ~np.isnan(matrix)
    if lengths:
        ends = file.whole(lengths)
        if ends.shape != matrix.shape[:1] or (ends > matrix.shape[1]).any():
            raise InputError(f"{file.path}: the lengths in `{lengths}` do not fit the rows of `{name}`.")
        used = np.arange(matrix.shape[1]) < ends[:, None]
    elif (matrix == 0).any() or (matrix.shape[1] == file.size(_WORDS) != file.size(("n",)) and used.all()):
        raise InputError(
            f"{file.path}: `{name}` could hold counts or word ids. Name a table of counts `counts`; for ids, "
            "add the documents' lengths as a list `N`."
        )
    note = f"Read `{name}` as documents × positions of word ids, row by row."
    return file.count_tokens(np.nonzero(used)[0] + 1, file.whole(name, 1, used)[used], note, len(matrix))


def _table(file: _DataFile) -> Counts | None:
    """A documents × words matrix of counts, or one row of them."""
    words, documents = file.size(_WORDS), file.size(_DOCUMENTS)
    name = file.find(_TABLE, 1, 2)
    if not name and (name := file.find(("y", "x", "n"), 2)):
        array = file.arrays[name]
        if words is None and np.isin(array, (0, 1)).all():
            raise InputError(
                f"{file.path}: `{name}` could hold counts or each coin's tosses. "
                "Add `V`, or give `heads` and `tosses`."
            )
        if not (array == 0).any() and array.shape[1] != words:
            raise InputError(f"{file.path}: `{name}` could hold counts or word ids. Name it `counts` or `w`.")
    if not name:
        return None
    table = np.atleast_2d(file.whole(name))
    if words not in (None, table.shape[1]) or documents not in (None, len(table)):
        raise InputError(
            f"{file.path}: `{name}` is {len(table):,} × {table.shape[1]:,}, which does not fit the "
            "stated numbers of documents (rows) and words (columns)."
        )
    return Counts(table, notes=[f"Read `{name}` as a documents × words table of counts."])


def _coins(file: _DataFile) -> Counts | None:
    """Tosses as 1 and 0, or heads with tails or tosses, for one coin or several."""
    heads, outcomes = file.find(_HEADS, 0, 1), file.find(_OUTCOMES, 1)
    if not heads and outcomes and not file.find(("n", *_TOSSES[1:], "size"), 1):
        values = file.whole(outcomes)
        if values.max(initial=0) <= 1 and file.size(("n",)) in (None, len(values)) and not file.size(_WORDS):
            coins = (
                file.whole(name, 1) if (name := file.find(("coin", "coinid"), 1)) else np.ones_like(values)
            )
            if len(coins) != len(values):
                raise InputError(f"{file.path}: `{name}` and `{outcomes}` differ in length.")
            within_limit("documents", rows := int(coins.max(initial=1)), str(file.path))
            tosses = Counts.from_tokens(coins - 1, 1 - values, (rows, 2), ("heads", "tails"))
            return relabel(tosses, f"Read `{outcomes}` as tosses, with 1 for heads.")
    if not heads and not file.size(_WORDS):
        letters = ("y", "x", "k") if "k" in file.arrays else ("y", "x")  # a capital K counts topics
        heads = file.find(letters, 0, 1)
    tails = file.find(("tails", "ntails", "failures"), 0, 1)
    other = tails or file.find(_TOSSES, 0, 1) or file.find(("n", "size"), 1) or file.find(("n",), 0)
    if not heads or not other:
        return None
    up, rest = np.atleast_1d(file.whole(heads)), file.whole(other)
    # Beside a list, `N` is as likely to be its length as the number of tosses of each coin.
    may_be_length = (
        other.lower() == "n" and not rest.ndim and len(up) > 1 and (len(up) == rest or up.max() <= 1)
    )
    if rest.shape not in ((), up.shape) or may_be_length:
        raise InputError(
            f"{file.path}: cannot tell what `{heads}` and `{other}` count. Give `heads` and `tosses` for "
            "each coin, word ids as `w`, or a table as `counts`."
        )
    down = np.broadcast_to(rest, up.shape) if tails else rest - up
    if (down < 0).any():
        raise InputError(f"{file.path}: there are more heads (`{heads}`) than tosses (`{other}`).")
    note = f"Read `{heads}` as heads and `{other}` as {'tails' if tails else 'tosses'}."
    return Counts(np.column_stack((up, down)), ("heads", "tails"), notes=[note])
