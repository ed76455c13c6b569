"""From a path to text: decompression, UTF-8 and the limits on a file's size."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from bentcoin.formats.storage.disk import reading
from bentcoin.models import InputError

LARGEST_FILE = 2 * 2**30  # bytes, once decompressed
LARGEST_EXPANSION = 100  # text shrinks 3 to 10 times; a decompression bomb, 1,000 times or more
ALWAYS_ALLOWED = 32 * 2**20  # bytes that may be reached by any expansion
_BLOCK = 2**20


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = ZipFile(file)
    members = [part for part in archive.infolist() if not part.is_dir() and "__MACOSX" not in part.filename]
    if len(members) != 1 or members[0].compress_type > 8:  # zipfile bounds the output of deflate alone
        raise ValueError("it is not a zip archive of one deflated file. Unpack it, and give the folder.")
    return archive.open(members[0])


_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def uncompressed(path: Path) -> Path:
    """The path without its `.gz`, `.bz2`, `.xz` or `.zip`."""
    return path.with_suffix("") if path.suffix.lower() in _DECOMPRESSORS else path


def suffix_of(path: Path) -> str:
    """The suffix that tells the format, in lower case: `.csv` for `Counts.CSV.gz`."""
    return uncompressed(path).suffix.lower()


def check_size(path: Path, size: int, packed: int) -> None:
    """Refuse `size` bytes of content, which came from `packed` bytes on disk, if past a limit."""
    if size > max(ALWAYS_ALLOWED, LARGEST_EXPANSION * packed):
        raise InputError(
            f"{path} expands more than {LARGEST_EXPANSION} times, which is the limit against decompression "
            "bombs. If it is genuine, unpack it first."
        )
    if size > LARGEST_FILE:
        raise InputError(f"{path} holds more than {LARGEST_FILE // 2**30} GiB, the limit. Use a part of it.")


def read_bytes(path: Path, packing: str | None = None) -> io.BytesIO:
    """The file's content, decompressed as its name says, or as the suffix `packing` does."""
    content = io.BytesIO()
    damage = (zlib.error, lzma.LZMAError, BadZipFile, RuntimeError)
    with reading(path, "data", *damage), path.open("rb") as file:
        check_size(path, size := path.stat().st_size, size)
        decompress = _DECOMPRESSORS.get(path.suffix.lower() if packing is None else packing)
        stream = decompress(file) if decompress else file
        while block := stream.read(_BLOCK):
            content.write(block)
            check_size(path, content.tell(), file.tell() if decompress else content.tell())
    content.seek(0)
    return content


def read_text(path: Path) -> str:
    """The file's UTF-8 text, with every line ending as a newline."""
    remedy = 'Save it as UTF-8 text (in Excel, "CSV UTF-8"), or unpack it if it is an archive.'
    try:
        text = io.TextIOWrapper(read_bytes(path), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. {remedy}") from None
    if "\0" in text:
        raise InputError(f"{path} holds zero bytes, so it is not UTF-8 text. {remedy}")
    return text


def lines_of(text: str) -> Iterator[str]:
    """The lines of `text`, split a block at a time so that they are never all in memory."""

    def blocks() -> Iterator[list[str]]:
        start = 0
        while (end := text.find("\n", start + _BLOCK // 16)) >= 0:
            yield text[start:end].split("\n")
            start = end + 1
        yield text[start:].split("\n")

    return chain.from_iterable(blocks())


def filled_lines(text: str, skip: int = 0) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, after the first `skip` lines, with its number from 1."""
    numbered = islice(enumerate(lines_of(text), 1), skip, None)
    return ((number, line) for number, line in numbered if line.strip())


def first_lines(text: str, most: int = 50) -> list[str]:
    """The first few lines that are not blank, from which a format is told."""
    return list(islice(filter(str.strip, lines_of(text)), most))


def shown(text: str) -> str:
    """A piece of the user's file, quoted and cut short for a message."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def some(texts: list[str], most: int = 5) -> str:
    """The first few of `texts`, for a message."""
    return ", ".join(map(shown, texts[:most])) + (", …" if len(texts) > most else "")
