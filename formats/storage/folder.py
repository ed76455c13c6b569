"""The output folder of a run, which gets all of its files or none.

The hidden sub-folder `.bentcoin` holds a lock, the checkpoint, and a manifest with the hash of each file that
we wrote. New files are written in full to a staging folder there. Writing the next manifest commits them;
after that only deletions and renames remain, which whoever opens the folder next can finish.
"""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Self

from bentcoin.formats.storage.disk import PathLike, Writer, flush, sha256, writing
from bentcoin.formats.storage.results import read_results, write_results
from bentcoin.models import InputError

_STATE = ".bentcoin"
_MANIFEST = f"{_STATE}/manifest.json"
_NEXT_MANIFEST = f"{_STATE}/next.json"
_RESULTS = "results.json"  # leaves first and arrives last, so that its presence means a whole run


class OutputFolder:
    """A folder reserved for one run, until `publish`, `close` or the end of a `with` block.

    Parameters
    ----------
    path
        The folder, which is created if need be. It may hold the user's other files.
    names
        The files that the run will write, so that a clash is found now and not after the sampling.

    Examples
    --------
    >>> with tempfile.TemporaryDirectory() as path, OutputFolder(path, names=["a.txt"]) as folder:
    ...     folder.publish({"a.txt": lambda file: file.write_text("done")})
    ...     (folder.path / "a.txt").read_text()
    'done'
    """

    def __init__(self, path: PathLike, names: Iterable[str] = ()) -> None:
        from filelock import FileLock

        self.path = Path(path).expanduser()
        self._state = self.path / _STATE
        self._staging = self._state / "staging"
        self._lock = FileLock(self._state / "lock", timeout=0, thread_local=False)
        self._is_new = not os.path.lexists(self.path)
        self._uses_checkpoint = False
        try:
            with writing(self.path):
                self._reserve()
                self._check(list(names))
        except BaseException:
            self.close()
            raise

    @property
    def checkpoint(self) -> Path:
        """Where the run keeps its checkpoint. It outlives interruptions, and goes once the run publishes."""
        self._uses_checkpoint = True
        return self._state / "checkpoint.npz"

    def publish(self, files: Mapping[str, Writer]) -> None:
        """Call each writer on a temporary path, then replace the earlier run's files with the new ones."""
        try:
            with writing(self.path):
                self._reserve()
                hashes = {name: self._stage(name, writer) for name, writer in files.items()}
                self._commit(hashes)
                if self._uses_checkpoint:
                    self.checkpoint.unlink(missing_ok=True)
        finally:
            self.close()

    def close(self) -> None:
        """Release the folder. One that was made for this run and holds nothing is removed."""
        if not self._lock.is_locked:
            return
        if not (self.path / _NEXT_MANIFEST).exists():
            shutil.rmtree(self._staging, ignore_errors=True)
        self._lock.release()
        with suppress(OSError):
            if all(entry.name == "lock" for entry in self._state.iterdir()):
                shutil.rmtree(self._state)
                if self._is_new:
                    self.path.rmdir()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _reserve(self) -> None:
        """Take the lock, tidy up after a killed run, and prove that the folder can be written."""
        from filelock import Timeout

        if self._lock.is_locked:
            return
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, but the output needs a folder. Choose another name.")
        self._state.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"Another run is using {self.path}. Wait, or choose another folder.") from None
        self._swap()
        shutil.rmtree(self._staging, ignore_errors=True)
        for partial in self._state.glob(".*.partial"):
            partial.unlink()
        with tempfile.TemporaryFile(dir=self.path, buffering=0) as probe:
            probe.write(b"room")

    def _listed(self, manifest: str) -> dict[str, str]:
        """The files in a manifest with their hashes, in order of arrival."""
        path = self.path / manifest
        files = read_results(path).get("files") if path.exists() else {}
        if not isinstance(files, dict):
            raise InputError(f"{path} is damaged. Choose another folder.")
        return {_inside(name): files[name] for name in sorted(files, key=lambda name: name == _RESULTS)}

    def _check(self, names: Collection[str]) -> list[str]:
        """Refuse if `names` cannot replace the earlier run without loss. Return that run's files."""
        earlier = {
            name: digest
            for name, digest in self._listed(_MANIFEST).items()
            if os.path.lexists(self.path / name)
        }
        remedy = "Move it away, or choose another folder."
        for name, digest in earlier.items():
            if (self.path / name).is_symlink() or sha256(self.path / name) != digest:
                raise InputError(f"{self.path / name} was changed after bentcoin wrote it. {remedy}")
        for name in map(_inside, names):
            if name not in earlier and os.path.lexists(self.path / name):
                raise InputError(f"{self.path / name} exists, and bentcoin did not write it. {remedy}")
        for name in [*earlier, *names]:
            for parent in (self.path / parent for parent in Path(name).parents):
                if os.path.lexists(parent) and not (parent.is_dir() and os.access(parent, os.W_OK)):
                    raise InputError(f"{parent} is in the way: it is not a writable folder. {remedy}")
        return list(earlier)

    def _stage(self, name: str, writer: Writer) -> str | None:
        staged = self._staging / _inside(name)
        staged.parent.mkdir(parents=True, exist_ok=True)
        try:
            writer(staged)
        except InputError as error:
            raise InputError(str(error).replace(str(staged), str(self.path / name))) from None
        flush(staged)
        return sha256(staged)

    def _commit(self, hashes: Mapping[str, str | None]) -> None:
        try:
            earlier = self._check(hashes)
        except InputError as error:  # the clash arose during the run, whose work must not be lost
            kept = Path(tempfile.mkdtemp(prefix="unpublished-", dir=self._state)) / "files"
            self._staging.rename(kept)
            raise InputError(f"{error} This run's files are kept in {kept}.") from None
        for name in hashes:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        try:
            write_results(self.path / _NEXT_MANIFEST, {"files": hashes})
            self._swap(earlier)
        except KeyboardInterrupt:
            self._swap()
            raise

    def _swap(self, earlier: list[str] | None = None) -> None:
        """Put committed files in place. All old files go before any new one comes; safe to repeat."""
        if not (self.path / _NEXT_MANIFEST).exists():
            return
        arriving = self._listed(_NEXT_MANIFEST)
        earlier = self._check([]) if earlier is None else earlier
        for name in reversed(earlier):
            (self.path / name).unlink(missing_ok=True)
        (self.path / _MANIFEST).unlink(missing_ok=True)
        waiting = [name for name in arriving if (self._staging / name).exists()]
        self._check(waiting)
        for name in waiting:
            (self._staging / name).replace(self.path / name)
        (self.path / _NEXT_MANIFEST).replace(self.path / _MANIFEST)
        for name in earlier:
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):  # only an empty folder goes
                    (self.path / parent).rmdir()


def default_folder(stem: PathLike) -> Path:
    """The first of `stem`, `stem-2`, ... that holds no finished run and is not in use.

    So a run with no folder of its own never replaces results, but does find an interrupted run's checkpoint.
    """
    paths = (Path(stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(path for path in paths if _is_free(path))


def hides_builtin(name: str) -> bool:
    """Whether a user's file or folder has this built-in name. A folder of nothing but our output is none."""
    path = Path(name)
    if not (path / _STATE).is_dir():
        return path.exists()
    listed = read_results(path / _MANIFEST).get("files", ()) if (path / _MANIFEST).exists() else ()
    ours = {_STATE, *(file.partition("/")[0] for file in listed)}
    return any(entry.name not in ours for entry in path.iterdir())


def _is_free(path: Path) -> bool:
    from filelock import FileLock

    if not os.path.lexists(path):
        return True
    signs_of_a_run = (_MANIFEST, _NEXT_MANIFEST, _RESULTS, "index.html", "draws.nc")
    if not path.is_dir() or any(os.path.lexists(path / name) for name in signs_of_a_run):
        return False
    try:
        if (path / _STATE).exists():
            FileLock(path / _STATE / "lock").acquire(timeout=0).lock.release()
    except OSError:  # filelock's Timeout is one
        return False
    return True


def _inside(name: str) -> str:
    """`name`, if it is a plain relative path that stays in the folder."""
    path = PurePosixPath(name)
    if Path(name).anchor or str(path) != name or not path.parts or {"..", _STATE} & set(Path(name).parts):
        raise InputError(f"An output file needs a plain name inside its folder, not {name!r}.")
    return name
