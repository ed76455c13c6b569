"""`results.json`: strict JSON with a format version."""

import dataclasses
import json
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.formats.storage.disk import FORMAT_VERSION, PathLike, check_version, reading, write_text

UNLISTED = {"unlisted": True}
"""The `metadata` of a dataclass's field that stays out of JSON, such as a result's draws."""


def listed(record: Any) -> dict[str, Any]:
    """A dataclass's fields that go into JSON."""
    return {f.name: getattr(record, f.name) for f in dataclasses.fields(record) if f.metadata != UNLISTED}


def plain(value: Any, *, strict: bool = True) -> Any:
    """`value` in JSON's own types. If `strict`, NaN and the infinities become None."""
    if dataclasses.is_dataclass(value):
        value = value.to_json() if hasattr(value, "to_json") else listed(value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "iub":
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {plain(key, strict=False): plain(item, strict=strict) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, strict=strict) for item in value]
    if strict and isinstance(value, float) and not math.isfinite(value):
        return None
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def results_text(results: Mapping[str, Any]) -> str:
    """Results as strict JSON, with `format_version` added.

    Examples
    --------
    >>> json.loads(results_text({"r_hat": np.array([1.0, np.nan])}))
    {'format_version': 1, 'r_hat': [1.0, None]}
    """
    return json.dumps({"format_version": FORMAT_VERSION} | plain(results), indent=2, allow_nan=False) + "\n"


def write_results(path: PathLike, results: Mapping[str, Any]) -> None:
    """Write `results_text(results)` atomically."""
    write_text(path, results_text(results))


def read_results(path: PathLike) -> dict[str, Any]:
    """Read what `write_results` wrote, refusing a newer format."""
    with reading(path, "JSON", RecursionError):
        results = json.loads(Path(path).read_text("utf-8-sig"))
    check_version(results.get("format_version") if isinstance(results, dict) else None, path)
    return results


def rounded(values: Any, digits: int = 4) -> list[float]:
    """Numbers cut to significant digits, for a small JSON file."""
    return [float(f"{value:.{digits}g}") for value in values]
