"""What every stored file shares: atomic writing, a format version, and clear errors."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from bentcoin.models import InputError

FORMAT_VERSION = 1

type PathLike = str | os.PathLike[str]
type Writer = Callable[[Path], object]


def check_version(version: Any, path: PathLike) -> None:
    """Refuse a file that has no format version, or one from a later bentcoin."""
    if isinstance(version, bool) or not isinstance(version, int) or version < 1:
        raise InputError(f"{path} has no format version, so bentcoin did not write it.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, but this bentcoin reads up to {FORMAT_VERSION}. "
            "Upgrade bentcoin."
        )


@contextmanager
def reading(path: PathLike, kind: str, *damage: type[Exception]) -> Iterator[None]:
    """Turn a missing file, or one of the `damage` errors of a library, into an `InputError`."""
    faults: tuple[type[Exception], ...] = (OSError, EOFError, ValueError, *damage)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except faults as error:
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise InputError(f"Cannot read {path} as {kind}: {cause}") from None


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn a full disk or a forbidden folder into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Earlier results there are intact. "
            "Choose a writable folder with enough free space."
        ) from None


def sha256(path: Path) -> str | None:
    """The hash of a file's content, or None if it is no file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush(path: Path) -> None:
    """Wait until the file is on the disk; some file systems report a lack of space only now."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write_atomically(path: PathLike, writer: Writer) -> None:
    """Let `writer` fill a temporary file, which then takes the place of `path` in one step."""
    temporary = Path(path).with_name(f".{uuid4().hex}.partial")
    with writing(path):
        try:
            writer(temporary)
            flush(temporary)
            temporary.replace(path)
        finally:
            with suppress(OSError):
                temporary.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 atomically, with the same line endings everywhere."""
    write_atomically(path, lambda temporary: temporary.write_text(text, "utf-8", "replace", newline=""))
