"""`draws.nc`: an ArviZ DataTree as netCDF."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bentcoin.formats.storage.disk import FORMAT_VERSION, PathLike, check_version, reading, write_atomically
from bentcoin.formats.storage.results import plain
from bentcoin.models import within_limit

if TYPE_CHECKING:
    from xarray import DataTree

_COMPRESS_FROM_BYTES = 2**16


def write_draws(path: PathLike, tree: "DataTree") -> None:
    """Write every group of `tree` atomically, as netCDF that ArviZ opens.

    Attributes that netCDF has no type for (None, booleans, mappings, very large integers) become JSON text.
    """
    tree = tree.copy()
    tree.attrs["format_version"] = FORMAT_VERSION
    for group in tree.subtree:
        group.attrs = {name: _attribute(value) for name, value in group.attrs.items()}
        for variable in group.variables.values():
            large_integers = variable.dtype.kind in "iub" and variable.nbytes >= _COMPRESS_FROM_BYTES
            variable.encoding = {"zlib": True, "complevel": 1, "shuffle": True} if large_integers else {}
    # HDF5 cannot close a file cleanly on a full disk, so it only ever writes to memory.
    content = tree.to_netcdf(engine="h5netcdf")
    write_atomically(path, lambda temporary: temporary.write_bytes(content))


def load_draws(path: PathLike) -> "DataTree":
    """Load a netCDF file of draws, ours or another program's, into memory, and close it."""
    with open_draws(path) as tree:
        within_limit("bytes of memory", tree.nbytes, str(path), "Thin the draws.")
        return tree.load()


@contextmanager
def open_draws(path: PathLike) -> Iterator["DataTree"]:
    """The same file, of which only what is used is read."""
    import h5py
    import xarray

    with reading(path, "netCDF", KeyError, RuntimeError, TypeError):
        with h5py.File(path, "r") as file:
            check_version(plain(np.squeeze(file.attrs.get("format_version", FORMAT_VERSION))), path)
            axes: list[int] = []  # xarray reads these at once
            file.visititems(
                lambda _, item: axes.append(item.nbytes if getattr(item, "is_scale", False) else 0)
            )
        within_limit("bytes of memory", sum(axes), str(path), "Thin the draws.")
        with xarray.open_datatree(
            Path(path), engine="h5netcdf", decode_times=False, cache=False, phony_dims="access"
        ) as tree:
            yield tree


def _attribute(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    value = plain(value, strict=False)
    items = value if isinstance(value, list) else [value]
    kinds = {type(item) for item in items}
    storable = kinds == {str} or (kinds <= {int, float} and np.asarray(items).dtype.kind in "iuf")
    return value if storable else json.dumps(value, default=str)
