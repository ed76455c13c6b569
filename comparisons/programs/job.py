"""One call of a program, and what every language needs for it."""

import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bentcoin.comparisons.programs.workspace import Workspace
from bentcoin.formats import StoredDraws, read_draws
from bentcoin.models import InputError


@dataclass(frozen=True)
class ProgramJob:
    """What is asked for: `draws` draws of the `wanted` variables, from one chain.

    `least_prior` is the smallest parameter of the model's priors, where those are known.
    """

    space: Workspace
    inputs: Mapping[str, Any]
    wanted: tuple[str, ...]
    draws: int
    rng: np.random.Generator
    least_prior: float

    def seed(self) -> int:
        """A fresh one, in the range that JAGS, Stan and R all take."""
        return int(self.rng.integers(1, 2**31 - 1))

    def read(self) -> StoredDraws:
        """What the program wrote."""
        if not any(self.space.output.iterdir()):
            raise self.space.failure("wrote no draws")
        try:
            stored = read_draws(self.space.output)
        except InputError as error:
            reason = str(error).replace(f"{self.space.output}/", "")
            raise self.space.failure(f"wrote draws that cannot be read. {reason}") from None
        if not set(self.wanted) & set(stored.variables):
            raise self.space.failure(
                f"gave {', '.join(list(stored.variables)[:12])}, but none of the model's variables: "
                f"{', '.join(self.wanted)}"
            )
        chains, draws = next(iter(stored.variables.values())).shape[:2]
        if (chains, draws) != (1, self.draws):
            raise self.space.failure(
                f"should give one chain of {self.draws:,} draws, without warm-up, not {chains} of {draws:,}"
            )
        return stored


type Runner = Callable[[ProgramJob], StoredDraws]
"""Runs one program. It is sent to workers, so it must be picklable."""


def names_in(code: str) -> set[str]:
    """The names that a program's text uses, outside its comments."""
    return set(re.findall(r"[A-Za-z][\w.]*", re.sub(r"(?:#|//).*|/\*(?s:.*?)\*/", " ", code)))


def require_program(name: str, debian: str, brew: str) -> None:
    """Name the install command for a missing program."""
    if shutil.which(name) is None:
        raise InputError(
            f"This needs the program {name}, which is not on the PATH. Install it with: "
            f"sudo apt-get install {debian} (on macOS: brew install {brew})"
        )
