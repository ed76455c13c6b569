"""Writing data for Stan and JAGS programs."""

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from bentcoin.formats.storage.disk import FORMAT_VERSION, PathLike, write_text
from bentcoin.models import Counts, InputError

MOST_NUMBERS_WRITTEN = 20_000_000


def program_data(data: Counts) -> dict[str, Any]:
    """The data under the names of the Stan user's guide: sizes, token lists from 1, and the table.

    The token lists `doc` and `w`, or the table `counts`, are left out where they would be huge.

    Examples
    --------
    >>> program_data(Counts([[2, 0], [0, 1]]))["w"].tolist()
    [1, 1, 2]
    """
    variables: dict[str, Any] = {"M": data.shape[0], "V": data.shape[1], "N": data.tokens}
    if 2 * data.tokens <= MOST_NUMBERS_WRITTEN:
        variables |= {"doc": data.token_documents + 1, "w": data.token_words + 1}
    if data.shape[0] * data.shape[1] <= MOST_NUMBERS_WRITTEN // (10 if "w" in variables else 1):
        variables["counts"] = data.counts.toarray()
    if len(variables) == 3:
        raise InputError(
            f"{data} needs more than {MOST_NUMBERS_WRITTEN:,} numbers, the limit for a Stan or JAGS "
            "data file. Use a part of the corpus."
        )
    return variables


def stan_json(variables: Mapping[str, Any]) -> str:
    """Numbers and arrays as Stan's JSON, a variable per line."""
    lines = [
        f'  "{name}": ' + re.sub("NaN|-?Infinity", r'"\g<0>"', json.dumps(array.tolist()))
        for name, array in _arrays({"format_version": FORMAT_VERSION, **variables}).items()
    ]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def write_stan_json(path: PathLike, variables: Mapping[str, Any]) -> None:
    """Write numbers and arrays as the JSON that Stan reads, atomically."""
    write_text(path, stan_json(variables))


def r_dump(variables: Mapping[str, Any], empty: bool = False) -> str:
    """Numbers and arrays as an R dump. Empty arrays, which JAGS cannot read, need `empty`."""
    lines = [f"# format_version {FORMAT_VERSION}\n"]  # as a variable, it would make JAGS warn
    for name, array in _arrays(variables).items():
        text = ", ".join(map(repr, array.ravel(order="F").tolist()))
        text = text.replace("nan", "NA").replace("inf", "Inf")
        if array.ndim > 0:
            text = f"c({text})" if array.size else "numeric(0)"
        if array.ndim > 1:
            text = f"structure({text}, .Dim = c({', '.join(map(str, array.shape))}))"
        if array.size or empty:
            lines.append(f'"{name}" <- {text}\n')
    return "".join(lines)


def write_jags_data(path: PathLike, variables: Mapping[str, Any]) -> None:
    """Write numbers and arrays as an R dump for JAGS, atomically."""
    write_text(path, r_dump(variables))


def is_plain_name(name: str) -> bool:
    """Whether a data file can hold a variable of this name."""
    return bool(re.fullmatch(r"[A-Za-z][\w.]*", name, re.ASCII))


def _arrays(variables: Mapping[str, Any]) -> dict[str, np.ndarray]:
    arrays = {name: np.asarray(value) for name, value in variables.items()}
    for name, array in arrays.items():
        if not is_plain_name(name) or array.dtype.kind not in "biuf":
            raise InputError(f"Stan and JAGS take numbers under plain names, which {name!r} is not.")
    return {name: array.astype(int) if array.dtype == bool else array for name, array in arrays.items()}
