"""CODA, the output of JAGS and BUGS: an index of names, and a file of `iteration value` lines per chain."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bentcoin.formats.draws.stored import StoredDraws, from_columns
from bentcoin.formats.numbers import NumberLines
from bentcoin.formats.source import filled_lines, first_lines, read_text, shown, some, uncompressed
from bentcoin.formats.storage.disk import reading
from bentcoin.models import InputError

_INDEX_NAME = re.compile(r"(.*)(?:index\.txt|\.ind)", re.IGNORECASE)
_CHAIN_NAME = re.compile(r"(.*?)(?:(?:chain)?\d+\.txt|\.out)", re.IGNORECASE)
_INDEX_LINE = re.compile(
    r"""\s*+["']?([^\W\d][^\s\["']*+(?:\[[^\]]*+\])?)["']?\s++(\d{1,15})\s++(\d{1,15})\s*"""
)


def is_index(text: str) -> bool:
    """Whether text begins like a CODA index."""
    return any(map(_INDEX_LINE.fullmatch, first_lines(text, 1)))


def is_chain(text: str) -> bool:
    """Whether text begins like a CODA chain."""
    return any(re.fullmatch(r"\s*\d+\s+(NA|[-+\d.eE]+)\s*", line) for line in first_lines(text, 1))


def indexes_in(folder: Path) -> list[Path]:
    """The files in a folder that are named as CODA indexes."""
    return [path for path in listing(folder) if _INDEX_NAME.fullmatch(uncompressed(path).name)]


def read_coda(indexes: Sequence[Path], chains: Sequence[Path]) -> dict[str, StoredDraws]:
    """Each chain's draws. Whichever half of a pair was not given is looked for beside the other."""
    pairs = {}
    for chain in chains:
        index = _index_of(chain, indexes) or (indexes[0] if len(indexes) == 1 else None)
        pairs[chain] = index or _index_of(chain, indexes_in(chain.parent))
    for index in indexes:
        if index not in pairs.values():
            known = [index, *indexes_in(index.parent)]
            beside = [path for path in listing(index.parent) if _index_of(path, known) == index]
            if not beside:
                raise InputError(f"{index} is a CODA index, but no chain file was given or found beside it.")
            pairs |= dict.fromkeys(beside, index)
    parts = {}
    for chain, index in pairs.items():
        if index is None:
            raise InputError(f"{chain} looks like a CODA chain. Give its index too, such as CODAindex.txt.")
        parts[str(chain)] = _read_chain(chain, index)
    return parts


def listing(folder: Path) -> list[Path]:
    """A folder's entries, with chain 2 before chain 10."""
    with reading(folder, "a folder"):
        return sorted(folder.iterdir(), key=lambda path: (len(path.name), path.name))


def _index_of(chain: Path, indexes: Sequence[Path]) -> Path | None:
    """The index that shares a chain's folder and stem: `a1.ind` or else `a.ind` for `a1.out`."""
    if not (match := _CHAIN_NAME.fullmatch(uncompressed(chain).name)):
        return None
    for stem in (match[1], match[1].rstrip("0123456789")):
        for index in indexes:
            named = _INDEX_NAME.fullmatch(uncompressed(index).name)
            if named and named[1].lower() == stem.lower() and index.parent.samefile(chain.parent):
                return index
    return None


def _read_chain(chain: Path, index: Path) -> StoredDraws:
    names, spans = [], []
    for number, line in filled_lines(read_text(index)):
        if not (match := _INDEX_LINE.fullmatch(line)) or not 0 < int(match[2]) <= int(match[3]):
            raise InputError(
                f"{index}, line {number}: expected a name and its first and last line, not {shown(line)}."
            )
        names.append(match[1])
        spans.append((int(match[2]) - 1, int(match[3])))
    if not names:
        raise InputError(f"{index} is empty. Monitor the variables before sampling.")
    starts, ends = np.array(spans).T
    if (uneven := np.flatnonzero(ends - starts != ends[0] - starts[0])).size:
        raise InputError(
            f"{index}: {some([names[0], names[uneven[0]]])} have unequal numbers of draws. Monitor every "
            "variable over the same iterations."
        )
    rows = NumberLines(chain, read_text(chain), 2, "an iteration and a value").parse()
    length = ends[0] - starts[0]
    if len(rows) != ends.max():
        raise InputError(f"{index} promises {ends.max():,} lines, but {len(rows):,} were found in {chain}.")
    if (np.diff(np.sort(starts)) < length).any():
        raise InputError(f"{index} gives the same lines to two variables.")
    iterations, values = rows[starts + np.arange(length)[:, None]].transpose(2, 0, 1)
    if (iterations != iterations[:, :1]).any() or (iterations[1:] <= iterations[:-1]).any():
        raise InputError(
            f"{chain}: the variables were not saved at the same, rising iterations. Check that {index} "
            "belongs to it, and monitor every variable alike."
        )
    return from_columns(str(index), names, values[None])
