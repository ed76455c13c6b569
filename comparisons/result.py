"""What every result has: the facts that reproduce it, a JSON form, and a summary to read."""

import html
import platform
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, ClassVar

from bentcoin.formats.storage.disk import Writer
from bentcoin.formats.storage.results import listed, plain
from bentcoin.models import Counts, Model
from bentcoin.models.core.naming import ModelRecord, describe_model
from bentcoin.models.declared.model import Observations
from bentcoin.models.protocol import Data


@cache
def _versions() -> dict[str, str]:
    libraries = ("bentcoin", "numpy", "scipy", "numba", "pymc", "arviz")
    return {"python": platform.python_version(), **{name: version(name) for name in libraries}}


@dataclass(frozen=True)
class DataRecord:
    """What a result says of its data. A PyMC model's are no table, and have only `tokens` observations."""

    documents: int
    vocabulary: int
    nonzeros: int
    tokens: int
    sha256: str
    notes: list[str]


@dataclass(frozen=True)
class Provenance:
    """The model, data, seed, settings and library versions behind a result."""

    model: ModelRecord | None
    data: DataRecord | None
    seed: int | None
    settings: dict[str, Any]
    versions: dict[str, str]


def provenance(model: Model | None, data: Data, seed: int | None, **settings: Any) -> Provenance:
    """The provenance of a result made now."""
    sizes = None
    if isinstance(data, Observations):
        sizes = DataRecord(0, 0, 0, sum(values.size for values in data.arrays.values()), data.digest, [])
    elif isinstance(data, Counts):
        sizes = DataRecord(*data.shape, data.counts.nnz, data.tokens, data.digest, [*data.notes])
    return Provenance(describe_model(model) if model else None, sizes, seed, settings, _versions())


@dataclass(frozen=True, repr=False, kw_only=True)
class Result(ABC):
    """The base of every command's result. Subclasses are declared with the same dataclass options."""

    kind: ClassVar[str]

    run: Provenance

    @abstractmethod
    def summary(self) -> str:
        """A few lines of plain text."""

    def files(self) -> Mapping[str, Writer]:
        """Writers of any other files, by name, as `OutputFolder.publish` takes them."""
        return {}

    def to_json(self) -> dict[str, Any]:
        """What `results.json` holds, and all that a page is rendered from."""
        own = {name: value for name, value in listed(self).items() if name != "run"}
        return plain({"kind": self.kind, **own, **listed(self.run)}, strict=False)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.summary())}</pre>"
