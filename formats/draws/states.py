"""The states of other LDA programs: MALLET's `--output-state` files, and trained tomotopy models."""

import gzip
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.formats.source import read_bytes, shown
from bentcoin.models import Counts, InputError, within_limit

_HEADING = b"#doc source pos typeindex type topic"
_PRIORS = re.compile(rb"[^\n]*\n#alpha ?:([^\n]*)\n#beta ?:([^\n]*)\n")
_NUMBERED = re.compile(r"(.*?)(?:[._-](\d+))?((?:\.txt)?(?:\.gz)?)")
_MOST_DIGITS = 9


@dataclass(frozen=True, eq=False)
class TopicState:
    """Each token's document, word and topic, from 0 and in the program's own order, with its priors."""

    name: str
    documents: np.ndarray
    words: np.ndarray
    topics: np.ndarray
    vocabulary: Sequence[str]
    alpha: np.ndarray
    beta: float

    @property
    def priors(self) -> dict[str, Any]:
        """The fields of the model that it was drawn under."""
        alpha = float(self.alpha[0]) if np.ptp(self.alpha) == 0 else tuple(self.alpha.tolist())
        return {"topics": self.alpha.size, "alpha": alpha, "beta": self.beta}

    def counts(self) -> Counts:
        """Its corpus."""
        shape = int(self.documents.max()) + 1, len(self.vocabulary)
        return Counts.from_tokens(self.documents, self.words, shape, self.vocabulary)

    def places_in(self, data: Counts) -> np.ndarray:
        """For each of the data's tokens, its index here. Empty documents play no part."""
        filled, own = np.flatnonzero(data.lengths), np.cumsum(np.bincount(self.documents) > 0) - 1
        if self.words.size == data.tokens and own[-1] + 1 == filled.size:
            for ids in self._word_ids(data):
                words = ids[self.words]
                cells = filled[own[self.documents]] * data.shape[1] + words
                places = np.argsort(cells, kind="stable")
                if np.array_equal(
                    cells[places], data.token_documents * np.int64(data.shape[1]) + data.token_words
                ):
                    return places
        raise InputError(
            f"{self.name} is of another corpus: its {self.words.size:,} tokens are not the data's "
            f"{data.tokens:,}, "
            "word for word. Give a state file as the data too or, in Python, None."
        )

    def _word_ids(self, data: Counts) -> Iterator[np.ndarray]:
        """Its words as the data's: by name, by names that are ids from 0, or by position."""
        for names in (data.vocabulary, map(str, range(data.shape[1]))):
            index = {name: place for place, name in enumerate(names)}
            yield np.array([index.get(word, -data.shape[1] * data.shape[0]) for word in self.vocabulary])
        yield np.arange(len(self.vocabulary))


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def is_mallet_state(path: Path) -> bool:
    """Whether a file starts as a state does. MALLET compresses it whatever its name."""
    try:
        with (gzip.open if _is_gzip(path) else open)(path, "rb") as file:
            return _HEADING in file.read(len(_HEADING) + 3)
    except (OSError, EOFError, zlib.error):
        return False


def read_mallet_state(path: Path) -> TopicState:
    """One state. A line's fields are counted from its end, since a document's source may hold spaces."""
    content = read_bytes(path, ".gz" if _is_gzip(path) else "").getvalue().replace(b"\r\n", b"\n")
    content = content.replace(b" \n", b"\n")
    header = _PRIORS.match(content)
    try:
        alpha, (beta,) = (np.array(part.split(), float) for part in (header.groups() if header else ()))
    except ValueError:
        raise InputError(
            f"{path}: expected MALLET's lines “#alpha :” and “#beta :” below the heading."
        ) from None
    assert header
    text = np.frombuffer(content.rstrip() + b"\n", np.uint8)[header.end() - 1 :]
    breaks, spaces = np.flatnonzero(text == ord("\n")), np.flatnonzero(text == ord(" "))
    first, after = spaces.searchsorted(breaks[:-1]), spaces.searchsorted(breaks[1:])

    def refuse(bad: np.ndarray) -> None:
        if bad.any():
            line = int(bad.argmax())
            found = shown(text[breaks[line] + 1 : breaks[line + 1]].tobytes().decode(errors="replace"))
            raise InputError(
                f"{path}, line {line + 4}: expected a token of a topic below {alpha.size}, but found {found}."
            )

    if not first.size or not alpha.size or not min(alpha.min(), beta) > 0:
        raise InputError(f"{path} holds no tokens, or priors that are not positive.")
    refuse(after - first < 5)
    word_end, word_start, id_start = (spaces[after - back] for back in (1, 2, 3))
    fields = (breaks[:-1], spaces[first]), (id_start, word_start), (word_end, breaks[1:])
    documents, words, topics = (_numbers(text, *ends, refuse) for ends in fields)
    refuse(topics >= alpha.size)
    within_limit("words", words.max() + 1, str(path))
    within_limit("documents", documents.max() + 1, str(path))
    lines = np.full(words.max() + 1, -1)
    lines[words] = np.arange(words.size)
    vocabulary = [
        text[word_start[line] + 1 : word_end[line]].tobytes().decode(errors="replace")
        if line >= 0
        else f"unused {word}"
        for word, line in enumerate(lines.tolist())
    ]
    return TopicState(str(path), documents, words, topics, vocabulary, alpha, float(beta))


def _numbers(
    text: np.ndarray, before: np.ndarray, after: np.ndarray, refuse: Callable[[np.ndarray], None]
) -> np.ndarray:
    """The whole numbers that stand between these places."""
    lengths, values = after - before - 1, np.zeros(after.size, np.int32)
    refuse((lengths < 1) | (lengths > _MOST_DIGITS))
    for place in range(lengths.max()):
        digits = (text[after - 1 - place] - np.uint8(ord("0"))) * (place < lengths)
        refuse(digits > 9)
        values += digits * np.int32(10**place)
    return values


def mallet_chains(paths: Sequence[Path]) -> list[list[Path]]:
    """Files that differ only in their iteration are one chain, in that order. An unnumbered one is last."""
    chains: dict[Path, list[tuple[float, Path]]] = {}
    for path in paths:
        stem, number, _ = _NUMBERED.fullmatch(path.name).groups()  # type: ignore[union-attr]
        key = path.resolve().with_name(stem.removesuffix(".gz") or path.name)
        chains.setdefault(key, []).append((float(number or "inf"), path))
    return [[path for _, path in sorted(files)] for files in chains.values()]


def is_tomotopy(thing: Any) -> bool:
    """Whether this is one of tomotopy's models."""
    return any(kind.__module__.startswith("tomotopy") for kind in type(thing).__mro__)


def tomotopy_state(peer: Any) -> TopicState:
    """The present state of a trained `LDAModel`, without the words that it has pruned."""
    own = next(kind for kind in type(peer).__mro__ if kind.__module__.startswith("tomotopy"))
    if own.__name__ != "LDAModel" or int(peer.tw) != 0:
        raise InputError("Only tomotopy's LDAModel with TermWeight.ONE samples LDA's posterior.")
    if not peer.global_step or not peer.num_words:
        raise InputError("The tomotopy model is not trained yet.")
    documents = list(peer.docs)
    words, topics = (
        np.concatenate([getattr(d, name) for d in documents]).astype(np.int32) for name in ("words", "topics")
    )
    rows, kept = (
        np.repeat(np.arange(len(documents)), [len(d.words) for d in documents]),
        words < peer.num_vocabs,
    )
    # It keeps its priors in single precision, whose shortest digits are what was typed.
    alpha, beta = (np.float32(value).astype(str).astype(float) for value in (peer.alpha, peer.eta))
    return TopicState(
        "The tomotopy model",
        rows[kept],
        words[kept],
        topics[kept],
        list(peer.used_vocabs),
        alpha,
        float(beta),
    )
