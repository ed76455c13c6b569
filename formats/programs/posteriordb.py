"""Reference posteriors in the layout of posteriordb, so that its clients can load them."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from bentcoin.formats.draws.stored import element_name
from bentcoin.formats.programs.write import stan_json
from bentcoin.formats.storage.results import plain, write_results
from bentcoin.models import InputError


def posteriordb_files(
    name: str,
    data_mapping: Mapping[str, Any],
    draws: Mapping[str, np.ndarray],
    means: Mapping[str, tuple[Any, Any]],
    description: str,
) -> dict[str, Callable[[Path], None]]:
    """Writers for `OutputFolder.publish`, keyed by their paths under `posterior_database/`.

    Parameters
    ----------
    name
        The posterior's name, by custom "data-model". The last hyphen parts the two; with none it names both.
    data_mapping
        The data, as for `write_stan_json`.
    draws
        Reference draws, each of shape (chain, draw, ...).
    means
        For each variable or quantity, its mean and that mean's Monte Carlo error: numbers or arrays.
    description
        What the posterior is, and how the draws were made.
    """
    if not re.fullmatch(r"\w[\w-]*(?<!-)", name):
        raise InputError(f"A posteriordb name is made of letters, digits, _ and -, unlike {name!r}.")
    data_name, _, model_name = name.rpartition("-")
    data_name = data_name or name
    shapes = {np.shape(array)[:2] for array in draws.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 2:
        raise InputError("Reference draws need one shape (chain, draw, ...) for all variables.")
    credit = {"added_by": "bentcoin", "added_date": date.today().isoformat()}
    about = {"description": description, "keywords": [], "references": [], "urls": []} | credit
    reference = {
        "name": name,
        "inference": {"method": "bentcoin", "method_arguments": {"chains": shape[0]}},
        "diagnostics": {"ndraws": shape[0] * shape[1], "nchains": shape[0]},
        "comments": description,
    } | credit
    summary = [
        (element, mean, error)
        for variable, pair in means.items()
        for element, (mean, error) in _elements(variable, np.array(np.broadcast_arrays(*pair)))
    ]
    statistics = "reference_posteriors/summary_statistics/mean_value"
    records: dict[str, Any] = {
        f"posteriors/{name}.json": {
            "name": name,
            "keywords": [],
            "model_name": model_name,
            "data_name": data_name,
            "reference_posterior_name": name,
            "dimensions": {variable: _dimensions(array) for variable, array in draws.items()},
        }
        | credit,
        f"data/info/{data_name}.info.json": {
            "name": data_name,
            "title": data_name,
            "data_file": f"data/data/{data_name}.json",
        }
        | about,
        f"models/info/{model_name}.info.json": {
            "name": model_name,
            "title": model_name,
            "model_implementations": {},
        }
        | about,
        f"reference_posteriors/draws/info/{name}.info.json": reference,
        f"{statistics}/info/{name}.info.json": reference,
        f"{statistics}/mean_value/{name}.json": {
            key: [row[column] for row in summary]
            for column, key in enumerate(("names", "mean_value", "mcse_mean"))
        },
    }

    def draws_json() -> str:
        chains = [
            dict(pair for variable, array in draws.items() for pair in _elements(variable, array[chain]))
            for chain in range(shape[0])
        ]
        return json.dumps(plain(chains))

    writers = {path: _record(record) for path, record in records.items()}
    writers[f"data/data/{data_name}.json.zip"] = _zipped(data_name, lambda: stan_json(data_mapping))
    writers[f"reference_posteriors/draws/draws/{name}.json.zip"] = _zipped(name, draws_json)
    return {f"posterior_database/{path}": writer for path, writer in writers.items()}


def _dimensions(array: np.ndarray) -> int | tuple[int, ...]:
    return array.shape[2:] if array.ndim > 3 else int(np.prod(array.shape[2:]))


def _elements(name: str, array: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each element's name with its values along the first axis, the first index changing fastest."""
    for backwards in np.ndindex(array.shape[:0:-1]):
        index = backwards[::-1]
        values = array[:, *index]
        yield (
            element_name(name, [i + 1 for i in index]),
            values.astype(int) if values.dtype == bool else values,
        )


def _record(record: Mapping[str, Any]) -> Callable[[Path], None]:
    return lambda path: write_results(path, record)


def _zipped(name: str, content: Callable[[], str]) -> Callable[[Path], None]:
    def write(path: Path) -> None:
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(f"{name}.json", content())

    return write
