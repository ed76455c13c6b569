"""Checkpoints: plain arrays and a JSON record in one `.npz` file, never pickled."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from bentcoin.formats.storage.disk import FORMAT_VERSION, PathLike, check_version, reading, write_atomically
from bentcoin.formats.storage.results import plain
from bentcoin.models import within_limit

_ARRAY = "array."  # keeps the caller's names apart from the header and from the keywords of `np.savez`


def write_checkpoint(path: PathLike, arrays: Mapping[str, np.ndarray], meta: Mapping[str, Any]) -> None:
    """Replace the checkpoint at `path` in one step. `meta` is anything that JSON holds."""
    header = json.dumps({"format_version": FORMAT_VERSION, "meta": plain(meta, strict=False)})
    members = {_ARRAY + name: array for name, array in arrays.items()}

    def save(temporary: Path) -> None:
        with temporary.open("wb") as file:
            np.savez(file, header=np.frombuffer(header.encode(), np.uint8), allow_pickle=False, **members)

    write_atomically(path, save)


def read_checkpoint(path: PathLike) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the record that `write_checkpoint` stored."""
    damage = (BadZipFile, zlib.error, KeyError, TypeError, RuntimeError, MemoryError)
    with reading(path, "a checkpoint", *damage):
        with ZipFile(path) as archive:
            within_limit("bytes of memory", sum(part.file_size for part in archive.infolist()), str(path))
        with np.load(path, allow_pickle=False) as stored:
            header = json.loads(stored["header"].tobytes())
            check_version(header["format_version"], path)
            arrays = {name.removeprefix(_ARRAY): stored[name] for name in stored if name.startswith(_ARRAY)}
        return arrays, header["meta"]
