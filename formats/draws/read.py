"""`read_draws`: the draws that another program stored, in whichever format."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bentcoin.formats.draws import coda
from bentcoin.formats.draws.columns import read_draws_csv
from bentcoin.formats.draws.states import is_mallet_state
from bentcoin.formats.draws.stored import StoredDraws, join_chains
from bentcoin.formats.source import read_text, some, suffix_of
from bentcoin.formats.storage.disk import PathLike, reading
from bentcoin.formats.storage.netcdf import load_draws
from bentcoin.models import InputError

NETCDF = (".nc", ".nc4", ".netcdf", ".cdf", ".h5", ".hdf5")


def read_draws(paths: PathLike | Iterable[PathLike]) -> StoredDraws:
    """Read one run from ArviZ netCDF, CmdStan CSV, CODA, or the CSV of R's `posterior` or pandas.

    Parameters
    ----------
    paths
        A file, a folder, or several files, whose chains are joined in the order given.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "draws.csv").write_text("chain,p[1],p[2]\\n1,0.3,0.7\\n2,0.4,0.6\\n")
    ...     read_draws(folder).variables["p"].shape
    (2, 1, 2)
    """
    given = as_paths(paths)
    parts, indexes, chains = {}, [], []
    for path in distinct_files(given):
        if suffix_of(path) in NETCDF:
            parts[str(path)] = StoredDraws.from_datatree(load_draws(path))
        elif coda.is_index(text := read_text(path)):
            indexes.append(path)
        elif coda.is_chain(text):
            chains.append(path)
        else:
            parts[str(path)] = read_draws_csv(path, text)
    parts |= coda.read_coda(indexes, chains)
    draws = join_chains(parts)
    if found := [Path(file).name for file in parts if Path(file) not in given]:
        return replace(draws, notes=(*draws.notes, f"Read the chains in {some(found, 8)}."))
    return draws


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """One path or several, as a list that is not empty."""
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not given:
        raise InputError("No file of draws was given.")
    return given


def distinct_files(given: list[Path]) -> list[Path]:
    """The files, and those of the run in each folder."""
    files: dict[Path, Path] = {}
    for path in given:
        with reading(path, "draws"):
            for file in _files_in(path) if path.is_dir() else [path]:
                if (real := file.resolve(strict=True)) in files:
                    raise InputError(
                        f"{file} is given twice. A chain counted twice would overstate the evidence."
                    )
                files[real] = file
    return list(files.values())


def _files_in(folder: Path) -> list[Path]:
    """The files of the one run in a folder."""
    if (folder / "draws.nc").is_file() and (folder / "results.json").is_file():
        return [folder / "draws.nc"]
    files = [path for path in coda.listing(folder) if not path.name.startswith(".")]
    indexes = coda.indexes_in(folder)
    runs = [[path] for path in files if suffix_of(path) in NETCDF]
    runs += [[path] for path in indexes if suffix_of(path) == ".txt"]
    runs.append([path for path in indexes if suffix_of(path) == ".ind"])
    runs.append([path for path in files if suffix_of(path) in (".csv", ".tsv")])
    runs.append([path for path in files if is_mallet_state(path)])
    runs = [run for run in runs if run]
    if not runs:
        raise InputError(f"{folder} holds no netCDF, CSV, CODA or MALLET state files.")
    if len(runs) > 1:
        raise InputError(
            f"{folder} may hold several runs: {some([run[0].name for run in runs])}. Name the files."
        )
    return runs[0]
