"""Text: a document per line or per file, MALLET's lines, and tosses written out."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from bentcoin.formats.corpora.tokens import Splitter, count_words
from bentcoin.formats.source import check_size, filled_lines, lines_of, read_text, shown, some, suffix_of
from bentcoin.formats.storage.disk import reading
from bentcoin.models import Counts, InputError, within_limit

TOSSES = re.compile(r"""[\s,;"]*+(?:(?:heads?|tails?|[ht])[\s,;"]*+)++""", re.IGNORECASE)
_TEXT_SUFFIX = re.compile(r"(\.(txt|text|md|rst|tex|\d+))?")


def spell_tosses(text: str) -> str:
    """Text that matches `TOSSES`, with a single capital for each toss."""
    return re.sub(r'(?<=H)EADS?|(?<=T)AILS?|"', "", text.upper())


def count_tosses(coins: Iterable[str], names: Iterable[str] | None = None) -> Counts:
    """One row for each text of tosses."""
    rows = [[coin.count("H"), coin.count("T")] for coin in map(spell_tosses, coins)]
    return Counts(rows, ("heads", "tails"), names)


def read_tosses(path: Path, text: str) -> Counts:
    """One coin per line; but a column of single tosses is one coin, and so is a line such as `H,T,H`."""
    coins: list[str] = []
    for number, line in filled_lines(text):
        if line.strip(' \t,;"') and not TOSSES.fullmatch(line):
            raise InputError(f"{path}, line {number}: tosses are written with H and T, not {shown(line)}.")
        parts = [part for part in re.split("[,;]", "".join(spell_tosses(line).split())) if part]
        coins += ["".join(parts)] if all(len(part) == 1 for part in parts) else parts
    return Counts.from_tosses(",".join(coins))


def read_lines(path: Path, text: str, split: Splitter) -> Counts:
    """One document per line that is not blank."""
    lines = text.rstrip().count("\n") + 1
    within_limit("documents", lines, str(path))
    texts = list(filter(str.strip, lines_of(text)))
    notes = [f"Read {path.name} as plain text, one document per line."]
    if len(texts) < lines:
        notes.append(f"Skipped {lines - len(texts):,} blank lines; they are not counted as documents.")
    return count_words(path, texts, notes=notes, split=split)


def read_mallet(path: Path, text: str) -> Counts:
    """MALLET's `name label text`. Where a line has two tabs, names and labels may hold spaces."""
    within_limit("documents", text.count("\n"), str(path))
    names, texts = [], []
    for number, line in filled_lines(text):
        by_tabs = line.strip().count("\t") >= 2
        fields = line.strip().split("\t", 2) if by_tabs else re.split(r"[\s,]+", line.strip(), maxsplit=2)
        if len(fields) < 2:
            raise InputError(f"{path}, line {number}: expected a name, a label and text, not {shown(line)}.")
        names.append(fields[0])
        texts.append("".join(fields[2:]))
    note = f"Read {path.name} as MALLET's lines: a name, a label that is not used, then the text."
    return count_words(path, texts, names, [note])


def read_folder(folder: Path, split: Splitter) -> Counts:
    """One document per text file, sub-folders included, in order of name."""
    with reading(folder, "a folder"):
        found = sorted(_files(folder), key=lambda path: path.parts)
    if corpus := next((path for path in found if path.name.startswith("docword.")), None):
        raise InputError(f"{folder} holds a corpus that is already counted. Give that file: {corpus}.")
    names = {path: path.relative_to(folder).as_posix() for path in found}
    files = [path for path in found if _TEXT_SUFFIX.fullmatch(suffix_of(path)) and path.is_file()]
    skipped = sorted(names[path] for path in names.keys() - files)
    if not files:
        others = f", only {some(skipped)}. Give one file, or convert them to .txt" if skipped else ""
        raise InputError(f"{folder} holds no text files{others}.")
    notes = [f"Read {len(files):,} text files, one document each."]
    if skipped:
        notes.append(f"Skipped {len(skipped):,} files that are not named as text: {some(skipped)}.")

    def texts() -> Iterator[str]:
        size = packed = 0
        for path in files:
            text = read_text(path)
            size, packed = size + len(text), packed + path.stat().st_size
            check_size(folder, size, packed)
            yield text

    printable = [os.fsencode(names[path]).decode(errors="replace") for path in files]
    return count_words(folder, texts(), printable, notes, split)


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        else:
            yield path
