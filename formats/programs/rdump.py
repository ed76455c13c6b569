"""R's dump format, in which JAGS and older Stan take their data. It is parsed, never run."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.formats.source import shown
from bentcoin.models import InputError

_MOST_FROM_RANGES = 50_000_000  # `1:1000000000` is a decompression bomb too
_NUMBER = r"[-+]?(?:(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?L?|Inf\b|NaN\b|NA(?:_\w+_)?\b)"
_TOKEN = re.compile(
    r"(?:\s|;|#.*)*+(?:"
    r"(?P<plain>c\((?:[ \t\n]*+[0-9]++L?+[ \t\n]*+[,)])++(?<=\)))"  # the bulk of a file, for NumPy's parser
    rf"|(?P<number>{_NUMBER})|(?P<name>[A-Za-z.][\w.]*+)"
    r"""|(?P<string>"(?:[^"\\]|\\.)*+"|'[^']*+'|`[^`]*+`)|(?P<mark><-|\S|\Z))"""
)
_CONSTANTS = {"TRUE": 1.0, "T": 1.0, "FALSE": 0.0, "F": 0.0}


def parse_rdump(path: Path, text: str) -> dict[str, Any]:
    """The variables of `name <- value` lines, or of one `list(name = value, ...)`."""
    parser = _Parser(path, text)
    try:
        return parser.variables()
    except RecursionError:
        raise parser.error("less nesting") from None


class _Parser:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text, self.end, self.from_ranges = path, text, 0, 0
        self.kind = self.token = ""
        self.advance()

    def advance(self) -> str:
        """Return the current token, and move on to the next."""
        match = _TOKEN.match(self.text, self.end)
        assert match and match.lastgroup  # noqa: PT018 (any text matches)
        passed, self.kind = self.token, match.lastgroup
        self.token, self.start, self.end = match[self.kind], match.start(self.kind), match.end()
        return passed

    def error(self, expected: str) -> InputError:
        line = self.text.count("\n", 0, self.start) + 1
        found = shown(self.token) if self.token else "the end of the file"
        return InputError(
            f"{self.path}, line {line}: expected {expected}, but found {found}. "
            "Write the data with R's dump()."
        )

    def expect(self, *tokens: str) -> None:
        if self.token not in tokens:
            raise self.error(" or ".join(map(repr, tokens)))
        self.advance()

    def variables(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while self.token:
            if self.token == "list":
                name, value = "", self.value()
            else:
                if self.kind not in ("name", "string"):
                    raise self.error("a variable's name")
                name = self.advance().strip("\"'`")
                self.expect("<-", "=")
                value = self.value()
            found |= value if isinstance(value, dict) else {name: value}
        return found

    def value(self) -> Any:
        if self.kind == "plain":
            return np.fromstring(self.advance()[2:-1].replace("L", ""), sep=",")
        if self.kind == "number":
            return self.number_or_range()
        if self.kind == "string":
            return self.advance()[1:-1]
        if self.token in _CONSTANTS or self.token == "NULL":
            return _CONSTANTS.get(self.advance())
        if self.token not in ("c", "list", "structure", "as.integer", "integer", "numeric", "double"):
            raise self.error("numbers, c(...) or structure(...)")
        function = self.advance()
        unnamed, named = self.arguments()
        if function == "list":
            return named or unnamed
        if function == "structure":
            return self.structure(unnamed, named)
        if function in ("c", "as.integer"):
            parts = [*unnamed, *named.values()]
            numeric = all(isinstance(part, float | np.ndarray) for part in parts)
            return np.concatenate([np.empty(0), *map(np.ravel, parts)]) if numeric else parts
        if len(unnamed) != 1 or not isinstance(unnamed[0], float) or unnamed[0]:
            raise self.error(f"{function}(0) before this")
        return np.empty(0)

    def number_or_range(self) -> float | np.ndarray:
        first = self.number()
        if self.token != ":":
            return first
        self.advance()
        last = self.number()
        if not (first.is_integer() and last.is_integer() and max(abs(first), abs(last)) < 2**31):
            raise self.error("a range of whole numbers before this")
        self.from_ranges += int(abs(last - first))
        if self.from_ranges > _MOST_FROM_RANGES:
            raise self.error(f"ranges within the limit of {_MOST_FROM_RANGES:,} numbers before this")
        step = 1 if last >= first else -1
        return np.arange(first, last + step, step)

    def number(self) -> float:
        if self.kind != "number":
            raise self.error("a number")
        token = self.advance()
        return math.nan if "NA" in token else float(token.removesuffix("L"))

    def arguments(self) -> tuple[list[Any], dict[str, Any]]:
        unnamed, named = [], {}
        self.expect("(")
        while self.token != ")":
            following = self.kind in ("name", "string") and _TOKEN.match(self.text, self.end)
            if following and following["mark"] == "=":
                name = self.advance().strip("\"'`")
                self.advance()
                named[name] = self.value()
            else:
                unnamed.append(self.value())
            if self.token != ")":
                self.expect(",")
        self.advance()
        return unnamed, named

    def structure(self, unnamed: list[Any], named: dict[str, Any]) -> Any:
        values, sizes = unnamed[0] if unnamed else named.get(".Data"), named.get(".Dim", named.get("dim"))
        if sizes is None or not isinstance(values, float | np.ndarray):
            return values
        if ".Data" in named and np.size(sizes) > 1:
            raise InputError(
                f"{self.path} has a matrix in BUGS's style (.Data), which BUGS fills by row but R and "
                "JAGS by column. Write it with R's dump()."
            )
        try:
            return np.reshape(values, [int(size) for size in np.ravel(sizes)], order="F")
        except (TypeError, ValueError, OverflowError):
            raise self.error(f"dimensions that fit the {np.size(values):,} values before this") from None
