"""Splitting text of any script into words."""

import unicodedata
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
import regex

from bentcoin.models import Counts, InputError, within_limit

type Splitter = Callable[[str], list[str]]

_IDEOGRAPH = r"[\p{Han}\p{Hiragana}]"
_KATAKANA = r"[\p{Katakana}ーｰﾞﾟ]"
_UNSPACED = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_IDEOGRAPH}--{_KATAKANA}]"
_RUN = rf"{_LETTER}[{_LETTER}\p{{M}}]*"
_JOINER = r"['_·׳״]|[\u200c\u200d]+\p{M}*|(?<=\d)[.,](?=\d)"
_WORD = rf"(?V1){_IDEOGRAPH}\p{{M}}*|{_KATAKANA}[{_KATAKANA}\p{{M}}]*|{_RUN}(?:(?:{_JOINER}){_RUN})*"
# Soft hyphens, direction marks and the like are invisible, so they must not tell words apart.
_INVISIBLE = "\u00ad\u200e\u200f\u202a\u202b\u202c\u2060\ufe0e\ufe0f\ufeff"
_SPELLINGS = str.maketrans("’ʼ", "''", _INVISIBLE)
_SCRIPT_NOTES = {
    _IDEOGRAPH: "Each Chinese character or hiragana is one token.",
    _UNSPACED: "Thai, Lao, Khmer and Burmese are split only at spaces and punctuation, so into phrases.",
}


def normalized(text: str, form: Literal["NFC", "NFD"] = "NFC") -> str:
    """One of Unicode's normal forms. Sorting a run of marks takes quadratic time, so long runs are parted."""
    if len(text) > 1000 and not text.isascii():
        text = _compiled(r"\p{M}{100}(?=\p{M})").sub("\\g<0>\u034f", text)
    return unicodedata.normalize(form, text)


def fold(text: str) -> str:
    """One spelling for text that differs only in case, apostrophes or Unicode composition."""
    folded = normalized(text.translate(_SPELLINGS), "NFD").casefold()
    return normalized(folded.replace("i\u0307", "i"))  # Turkish İ folds to a dotted i


def words_in(text: str) -> list[str]:
    """The runs of letters, digits and combining marks in `text`, folded.

    Examples
    --------
    >>> words_in("Don’t re-read हिन्दी 3.5 times!")
    ["don't", 're', 'read', 'हिन्दी', '3.5', 'times']
    """
    return _compiled(_WORD).findall(fold(text))


def count_words(
    path: Path,
    texts: Iterable[str],
    names: Sequence[str] | None = None,
    notes: Iterable[str] = (),
    split: Splitter = words_in,
) -> Counts:
    """One document per text. Words are numbered as they first appear, and tokens keep their places."""
    index: dict[str, int] = {}

    @cache  # most of a text repeats, so only each new stretch between spaces is folded and searched
    def ids_of(stretch: str) -> tuple[int, ...]:
        return tuple(index.setdefault(word, len(index)) for word in split(stretch))

    ids, ends = array("i"), array("q")
    for text in texts:
        ids.extend(chain.from_iterable(map(ids_of, text.split())))
        ends.append(len(ids))
        within_limit("words", len(index), str(path))
    if not index:
        raise InputError(f"{path} holds no words.")
    notes = list(notes)
    if split is words_in and not (spelled := "".join(index)).isascii():
        remedy = "For whole words, put spaces between them with a segmenter and give --format tokens."
        notes += [f"{note} {remedy}" for key, note in _SCRIPT_NOTES.items() if _compiled(key).search(spelled)]
    rows = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    return Counts.from_tokens(rows, np.asarray(ids), (len(ends), len(index)), index, names, notes=notes)


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern)
