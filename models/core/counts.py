"""`Counts`: the one kind of data that every model reads."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from bentcoin.models.core.errors import InputError
from bentcoin.models.core.limits import LARGEST_TOTAL, within_limit


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Counts:
    """A table of counts: documents × words, coins × (heads, tails), or one die × faces.

    Parameters
    ----------
    table
        An array, nested list, SciPy sparse matrix or DataFrame of whole numbers. A 1-D array is one row.
    vocabulary, documents
        Names of the columns and rows. By default a DataFrame's own, else "1", "2", ...
    token_places
        For each token in token order, its index in the order in which the source listed the tokens.
    notes
        What a reader wants the user to know, such as the words that it dropped.

    Examples
    --------
    >>> Counts([[2, 0, 1], [0, 1, 0]]).token_words.tolist()
    [0, 0, 2, 1]
    """

    counts: sparse.csr_array
    token_places: np.ndarray | None
    notes: tuple[str, ...]
    _vocabulary: tuple[str, ...] | None
    _documents: tuple[str, ...] | None

    def __init__(
        self,
        table: Any,
        vocabulary: Iterable[Any] | None = None,
        documents: Iterable[Any] | None = None,
        *,
        token_places: np.ndarray | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        if hasattr(table, "columns") and hasattr(table, "index"):
            vocabulary = _frame_labels(table.columns) if vocabulary is None else vocabulary
            documents = _frame_labels(table.index) if documents is None else documents
        counts = _whole_numbers(table)
        vars(self).update(
            counts=counts,
            token_places=token_places,
            notes=tuple(notes),
            _vocabulary=_names(vocabulary, counts.shape[1], "words"),
            _documents=_names(documents, counts.shape[0], "documents"),
        )

    @classmethod
    def from_tosses(cls, tosses: str | Iterable[Any]) -> Self:
        """Count heads and tails: "HHTH", "HHTH,TTH" for two coins, or a sequence of 1 (heads) and 0."""
        if isinstance(tosses, str):
            coins = [re.sub(r"\s", "", coin).upper() for coin in re.split(r"[,;/\n]", tosses)]
            coins = [coin for coin in coins if coin] or [""]
            if stray := re.search(r"[^HT]", "".join(coins)):
                raise InputError(f"Tosses are written with H and T, but found {stray.group()!r}.")
            if max(map(len, coins)) == 1:  # "H,T,H" lists one coin's tosses
                coins = ["".join(coins)]
            return cls([[coin.count("H"), coin.count("T")] for coin in coins], ("heads", "tails"))
        outcomes = list(tosses)
        if outcomes and all(isinstance(outcome, str) for outcome in outcomes):
            return cls.from_tosses(",".join(outcomes))
        if not np.isin(outcomes, (0, 1)).all():
            raise InputError("Tosses given as numbers must be 1 (heads) or 0 (tails).")
        heads = np.count_nonzero(outcomes)
        return cls([heads, np.size(outcomes) - heads], ("heads", "tails"))

    @classmethod
    def from_tokens(
        cls,
        token_documents: np.ndarray,
        token_words: np.ndarray,
        shape: tuple[int, int],
        vocabulary: Iterable[Any] | None = None,
        documents: Iterable[Any] | None = None,
        *,
        notes: Iterable[str] = (),
    ) -> Self:
        """Count tokens listed in any order, by 0-based ids, and remember that order in `token_places`."""
        rows, columns = np.asarray(token_documents, np.int64), np.asarray(token_words, np.int64)
        for ids, size, kind in ((rows, shape[0], "document"), (columns, shape[1], "word")):
            if ids.size and not 0 <= ids.min() <= ids.max() < size:
                raise InputError(f"Each {kind} id must lie in 0..{size - 1}; found {ids.min()}..{ids.max()}.")
        table = sparse.coo_array((np.ones(rows.size, np.int64), (rows, columns)), shape=shape)
        places = np.argsort(rows * shape[1] + columns, kind="stable")
        return cls(table, vocabulary, documents, token_places=places, notes=notes)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of documents and of words."""
        return self.counts.shape

    @property
    def has_vocabulary(self) -> bool:
        """Whether the words have names of their own, and not just numbers."""
        return self._vocabulary is not None

    @cached_property
    def vocabulary(self) -> tuple[str, ...]:
        """Each column's name."""
        return self._vocabulary or tuple(map(str, range(1, self.shape[1] + 1)))

    @cached_property
    def documents(self) -> tuple[str, ...]:
        """Each row's name."""
        return self._documents or tuple(map(str, range(1, self.shape[0] + 1)))

    @property
    def axes(self) -> dict[str, tuple[str, ...]]:
        """The names along each axis of a variable that the data can name."""
        return {"word": self.vocabulary, "document": self.documents, "coin": self.documents}

    @cached_property
    def lengths(self) -> np.ndarray:
        """Tokens per document."""
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def word_totals(self) -> np.ndarray:
        """Tokens per word, over all documents."""
        return np.asarray(self.counts.sum(axis=0))

    @cached_property
    def tokens(self) -> int:
        """The sum of all counts."""
        return int(self.counts.data.sum())

    @cached_property
    def token_starts(self) -> np.ndarray:
        """Document d owns the tokens from `token_starts[d]` up to `token_starts[d + 1]`."""
        return np.concatenate(([0], np.cumsum(self.lengths)))

    @cached_property
    def token_documents(self) -> np.ndarray:
        """Each token's document, in token order: by document, then by word id."""
        within_limit("tokens", self.tokens, "The table")
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), self.lengths)

    @cached_property
    def token_words(self) -> np.ndarray:
        """Each token's word, in token order."""
        within_limit("tokens", self.tokens, "The table")
        return np.repeat(self.counts.indices.astype(np.int32), self.counts.data)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the table's shape and cells. Names play no part."""
        digest = hashlib.sha256()
        for part in (self.shape, self.counts.indptr, self.counts.indices, self.counts.data):
            digest.update(np.ascontiguousarray(part, "<i8").data)
        return digest.hexdigest()

    def select(self, rows: Sequence[int] | np.ndarray) -> "Counts":
        """The given documents, with the whole vocabulary."""
        rows = np.asarray(rows, np.int64)
        return Counts(self.counts[rows], self._vocabulary, [self.documents[row] for row in rows])

    @property
    def document_names(self) -> tuple[str, ...] | None:
        """The rows' names, or None if they only have numbers."""
        return self._documents

    def with_table(self, table: Any) -> "Counts":
        """Other counts under the same names."""
        return Counts(table, self._vocabulary, self._documents)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Counts)
            and self.digest == other.digest
            and (self._vocabulary, self._documents) == (other._vocabulary, other._documents)
        )

    def __hash__(self) -> int:
        return hash(self.digest)

    def __getstate__(self) -> dict[str, Any]:
        """Send workers the table alone; they rebuild what is derived from it."""
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    def __repr__(self) -> str:
        return f"Counts({self.shape[0]:,} documents × {self.shape[1]:,} words, {self.tokens:,} tokens)"


def as_counts(data: Any) -> Counts:
    """Take whatever the API accepts as data: `Counts`, typed tosses, or any table."""
    if isinstance(data, Counts):
        return data
    return Counts.from_tosses(data) if isinstance(data, str) else Counts(data)


def _frame_labels(index: Any) -> Any:
    return None if type(index).__name__ == "RangeIndex" else index


def _names(names: Iterable[Any] | None, expected: int, kind: str) -> tuple[str, ...] | None:
    if names is None:
        return None
    texts = tuple(map(str, names))
    if len(texts) != expected:
        raise InputError(f"The table has {expected:,} {kind}, but {len(texts):,} names were given for them.")
    return texts


def _whole_numbers(table: Any) -> sparse.csr_array:
    """The table as canonical int64 CSR, or an error that names the first bad cell."""
    if not sparse.issparse(table):
        try:
            table = np.asarray(table)
            if table.dtype.kind not in "iu":
                table = table.astype(np.float64, casting="unsafe" if table.dtype.kind != "c" else "safe")
        except (TypeError, ValueError) as error:
            raise InputError(f"Counts must be a rectangular table of numbers: {error}") from None
    if table.ndim == 1:
        table = table.reshape(1, -1)
    if table.ndim != 2 or 0 in table.shape:
        raise InputError(f"Counts must be a table with at least one row and column; got shape {table.shape}.")
    within_limit("documents", table.shape[0], "The table")
    within_limit("words", table.shape[1], "The table")
    cells = sparse.coo_array(table)
    within_limit("non-zero cells", cells.nnz, "The table")
    values = cells.data
    valid = (values >= 0) & (values <= np.float64(LARGEST_TOTAL)) & (values == np.floor(values))
    bad = np.flatnonzero(~valid)
    if bad.size:
        raise InputError(
            f"Row {cells.row[bad[0]] + 1}, column {cells.col[bad[0]] + 1} holds {values[bad[0]]:.15g}, "
            "but a count is a whole number from 0 to 2^53."
        )
    if values.sum(dtype=np.float64) > LARGEST_TOTAL:
        raise InputError("The counts add up to more than 2^53, the limit.")
    counts = sparse.csr_array((values.astype(np.int64), cells.coords), shape=cells.shape)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts


def require_tosses(data: Counts) -> None:
    """Refuse a table that is not coins × (heads, tails)."""
    if data.shape[1] != 2:
        raise InputError(
            f"A coin's table has two columns, heads and tails, but this one has {data.shape[1]:,}. "
            "Type tosses as HHTH, or use dirichlet-multinomial for more outcomes."
        )
