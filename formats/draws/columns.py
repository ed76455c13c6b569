"""Draws as CSV: CmdStan's, and the tables that R's `posterior`, pandas and ArviZ write."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from bentcoin.formats.draws.stored import StoredDraws, check_lengths, from_columns
from bentcoin.formats.numbers import NumberLines, is_row, split_cells
from bentcoin.formats.source import filled_lines, lines_of, shown
from bentcoin.models import InputError

_CHAIN = (".chain", "chain", "chain__", "chain_id")
_DRAW = (".iteration", "iteration", "iter", "iter__", "draw", ".draw", "draw__")  # the first found orders
_ROW_NAME = ("", "unnamed: 0", "...1", "sample", "index")
_DIVERGENT = ("divergent__", "n_divergent__", "diverging")
_TRUTH = {"true": 1.0, "false": 0.0}
_VALUE = re.compile(r"\s*([-+]?([\d.,]++(e[-+]?\d+)?|inf|nan?)|true|false)\s*", re.IGNORECASE)
_PAIR = re.compile(r"\((?:np.int\d+\()?(\d{1,6})\)?[,.] *(?:np.int\d+\()?(\d{1,9})\)?\)")
_TUPLE = re.compile(r"\('([^']+)'(?:, '([^']*)')?.*\)")
_APPROXIMATE = ("variational", "laplace", "pathfinder")


def read_draws_csv(path: Path, text: str) -> StoredDraws:
    """A table with a column per element and a row per draw. With no chain column it is one chain."""
    names, lines = _layout(path, text)
    settings = _stan_settings(path, text, lines.skip)
    rows, notes = _after_warm_up(lines, settings, names) if settings else (lines.parse(), [])
    columns = {name.lower(): column for column, name in enumerate(names)}
    if ".log_weight" in columns:
        raise InputError(f"{path} holds weighted draws (.log_weight). Resample them first.")
    chain, draw = (next((rows[:, columns[n]] for n in ns if n in columns), None) for ns in (_CHAIN, _DRAW))
    if chain is None and "(chain, draw)" in columns:
        chain, draw = np.divmod(rows[:, columns["(chain, draw)"]], 2**32)
    if chain is None and not settings:
        notes.append("With no chain column, each file was read as one chain.")
    kept = [
        column
        for column, name in enumerate(names)
        if name.lower() not in (*_CHAIN, *_DRAW, *_ROW_NAME, *_DIVERGENT, "(chain, draw)")
        and not name.endswith("__")
    ]
    divergences = sum(int(np.count_nonzero(rows[:, columns[name]])) for name in _DIVERGENT if name in columns)
    order = _by_chain(path, np.zeros(len(rows)) if chain is None else chain, draw)
    draws = from_columns(
        str(path), [names[k] for k in kept], rows[order[..., None], kept], divergences, notes
    )
    return replace(draws, in_order=chain is not None or bool(settings))


def _layout(path: Path, text: str) -> tuple[list[str], NumberLines]:
    """The column names, from the last line before the numbers begin, and the lines below them."""
    header, header_line = "", 0
    for number, line in islice((pair for pair in filled_lines(text) if is_row(pair[1])), 50):
        delimiter = next((mark for mark in "\t;," if mark in line), None)
        cells = split_cells(line, delimiter)
        if header and 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in cells) >= sum(map(bool, cells)) > 0:
            break
        header, header_line = line, number
    else:
        raise InputError(
            f"{path} holds no draws: expected a header of names, then a row of numbers per draw."
        )
    if delimiter == "," and "," not in header:  # one column, with decimal commas
        delimiter, cells = ";", [line]
    names = _names(split_cells(header, delimiter), delimiter)
    if all(_VALUE.fullmatch(name) or not name for name in names):
        raise InputError(
            f"{path}, line {header_line}: expected the variables' names, but found {shown(header)}."
        )
    if len(names) == len(cells) - 1 and not cells[-1]:
        names.append("")
    elif len(names) == len(cells) - 1 and line.startswith('"'):  # R's write.table does not head its row names
        names.insert(0, "")
    converters: dict[int, Callable[[str], float]] = {}
    for column, (name, cell) in enumerate(zip(names, cells, strict=False)):
        if name.lower() in _ROW_NAME and _PAIR.fullmatch(cell):
            names[column], converters[column] = "(chain, draw)", _chain_and_draw
        elif name.lower() in _ROW_NAME:
            converters[column] = lambda _: 0.0
        elif name.lower() in _CHAIN and not _VALUE.fullmatch(cell):
            converters[column] = _numbering()
        elif cell.strip().lower() in _TRUTH:
            converters[column] = lambda cell: _TRUTH[cell.strip().lower()]
    body = text if delimiter == "," else text.replace(",", ".")
    expected = f"{len(names):,} numbers, one for each name on line {header_line}"
    return names, NumberLines(path, body, len(names), expected, header_line, delimiter, converters, is_row)


def _names(cells: list[str], delimiter: str | None) -> list[str]:
    """Headings as element names. Columns of ArviZ's groups other than the posterior get no name."""
    names: list[str] = []
    for cell in map(str.strip, cells):
        if names and len(names[-1]) < 1000 and names[-1].count("[") > names[-1].count("]"):
            names[-1] += (delimiter or " ") + cell  # `theta[1,2]` was written without quotation marks
        else:
            names.append(cell)
    for column, name in enumerate(names):
        if match := _TUPLE.fullmatch(name):
            if "[" in match[1] or match[2] is None:
                names[column] = match[1]
            else:
                names[column] = match[2] if match[1] == "posterior" or match[2] == "diverging" else ""
    return names


def _chain_and_draw(cell: str) -> float:
    """A row name such as `(1, 250)`, packed into one number."""
    if not (match := _PAIR.fullmatch(cell)):
        raise ValueError(cell)
    return float(match[1]) * 2**32 + float(match[2])


def _numbering() -> Callable[[str], float]:
    seen: dict[str, int] = {}
    return lambda cell: seen.setdefault(cell.strip(), len(seen) + 1)


def _by_chain(path: Path, chain: np.ndarray, draw: np.ndarray | None) -> np.ndarray:
    """The row of each (chain, draw)."""
    if not chain.size:
        raise InputError(f"{path} holds no draws.")
    labels, lengths = np.unique(chain, return_counts=True)
    check_lengths({f"chain {label:.15g} of {path}": int(n) for label, n in zip(labels, lengths, strict=True)})
    order = np.lexsort((np.arange(len(chain)) if draw is None else draw, chain)).reshape(len(labels), -1)
    if draw is not None and (repeats := draw[order[:, 1:]] == draw[order[:, :-1]]).any():
        raise InputError(
            f"{path} lists draw {draw[order[:, 1:]][repeats][0]:.15g} of one chain more than once. It "
            "needs a column `chain`, one row per draw, and one column per element, such as theta[1,2]."
        )
    return order


def _stan_settings(path: Path, text: str, header_line: int) -> dict[str, str]:
    """The `name = value` comments at the top of a Stan CSV file; empty for any other file."""
    settings: dict[str, str] = {}
    for line in islice(lines_of(text), header_line):
        if match := re.match(r'[\s",;]*#\s*(\w+)\s*=\s*(\w*)', line):
            settings.setdefault(match[1], match[2].lower())
    is_stan = {"stan_version_major", "num_samples", "save_warmup"} & settings.keys()
    if not is_stan and settings.get("method") != "optimize":
        return {}
    if settings.setdefault("method", "sample") not in (
        "sample",
        "sampling",
        "generate_quantities",
        *_APPROXIMATE,
    ):
        raise InputError(f"{path} is the output of Stan's {settings['method']!r}, not draws. Run `sample`.")
    return settings


def _after_warm_up(
    lines: NumberLines, settings: dict[str, str], names: list[str]
) -> tuple[np.ndarray, list[str]]:
    """The draws, and notes. Stan saves every `thin`-th iteration of each phase, starting with its first."""
    path, text, rows = lines.path, lines.text, lines.parse()
    if (method := settings["method"]) in _APPROXIMATE:  # the first row of `variational` is its mean
        return rows[method == "variational" :], [f"These are draws of Stan's {method}, an approximation."]

    def saved(*keys: str) -> int | None:
        value, thin = next(filter(None, map(settings.get, keys)), ""), settings.get("thin", "1")
        readable = all(re.fullmatch("[0-9]{1,12}", number) for number in (value, thin)) and int(thin)
        return -(-int(value) // int(thin)) if readable else None

    warm_up, promised = 0, saved("num_samples")
    if (end := text.find("# Adaptation terminated")) >= 0:
        warm_up = sum(is_row(line) for _, line in filled_lines(text[:end], lines.skip))
    elif settings.get("save_warmup") in ("1", "true") and settings.get("algorithm") != "fixed_param":
        if (stated := saved("num_warmup", "warmup")) is None:
            raise InputError(f"{path} has saved warm-up, but does not say how much.")
        # A model without parameters runs no warm-up, whatever was asked, and has no step size.
        warm_up = 0 if len(rows) == promised and "stepsize__" not in names else stated
    if promised is not None and len(rows) - warm_up != promised:
        raise InputError(
            f"{path}: the header promises {promised:,} draws after warm-up, but "
            f"{max(len(rows) - warm_up, 0):,} were found. The run did not finish, or the file was edited."
        )
    return rows[warm_up:], [f"Dropped {warm_up:,} warm-up draws from each chain."] if warm_up else []
