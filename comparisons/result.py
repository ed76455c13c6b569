"""What every result has: the facts that reproduce it, a JSON form, and a summary to read."""

import dataclasses
import html
import platform
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, ClassVar

from bentcoin.models import Counts
from bentcoin.models.core.naming import describe_model


@cache
def _versions() -> dict[str, str]:
    libraries = ("bentcoin", "numpy", "scipy", "numba", "pymc", "arviz")
    return {"python": platform.python_version(), **{name: version(name) for name in libraries}}


def provenance(model: Any, data: Counts | None, seed: int | None, **settings: Any) -> dict[str, Any]:
    """The model, data, seed, settings and library versions behind a result."""
    sizes = data and {
        "documents": data.shape[0],
        "vocabulary": data.shape[1],
        "nonzeros": data.counts.nnz,
        "tokens": data.tokens,
        "sha256": data.digest,
        "notes": list(data.notes),
    }
    model = None if model is None else describe_model(model)
    return {"model": model, "data": sizes, "seed": seed, "settings": settings, "versions": _versions()}


@dataclass(frozen=True, repr=False, kw_only=True)
class Result(ABC):
    """The base of every command's result. Subclasses are declared with the same dataclass options.

    `run` is the `provenance`. A field with `metadata=UNLISTED`, such as the draws, stays out of JSON.
    """

    kind: ClassVar[str]

    run: dict[str, Any]

    @abstractmethod
    def summary(self) -> str:
        """A few lines of plain text."""

    def to_json(self) -> dict[str, Any]:
        """What `results.json` holds, and all that a page is rendered from."""
        listed = _plain_fields(self)
        return {"kind": self.kind, **{name: v for name, v in listed.items() if name != "run"}, **self.run}

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.summary())}</pre>"


UNLISTED = {"unlisted": True}


def _plain_fields(record: Any) -> dict[str, Any]:
    return {
        f.name: _plain(getattr(record, f.name)) for f in dataclasses.fields(record) if f.metadata != UNLISTED
    }


def _plain(value: Any) -> Any:
    if isinstance(value, Result):
        return value.to_json()
    if dataclasses.is_dataclass(value):
        return _plain_fields(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
