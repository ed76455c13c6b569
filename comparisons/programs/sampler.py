"""A program as a `sample` function."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from bentcoin.comparisons.programs.commands import command_runner
from bentcoin.comparisons.programs.inputs import priors_of, program_inputs
from bentcoin.comparisons.programs.jags import jags_runner
from bentcoin.comparisons.programs.job import ProgramJob, Runner, names_in
from bentcoin.comparisons.programs.r import r_runner
from bentcoin.comparisons.programs.stan import stan_runner
from bentcoin.comparisons.programs.workspace import workspace
from bentcoin.comparisons.reading.arrange import arrange
from bentcoin.formats import PathLike, StoredDraws
from bentcoin.formats.source import read_text
from bentcoin.models import Counts, Draws, InputError, Model, Variable
from bentcoin.models.core.limits import above_zero, whole
from bentcoin.models.protocol import PyMCModel
from bentcoin.samplers.functions.conform import is_simplex
from bentcoin.samplers.functions.users import FunctionSampler, SamplerError

type Shapes = Mapping[str, tuple[int, ...]]

LANGUAGES = dict.fromkeys((".jags", ".bug", ".bugs"), jags_runner) | {".stan": stan_runner, ".r": r_runner}
LARGEST = 1_000  # above the audit's small cases, and below the parts of its large ones that it times
TOKENS_PER_UNKNOWN = 10  # that are as costly, where tokens have no unknown of their own
SHARE_OF_TIMEOUT = 0.9  # so that the program's output is shown before an audit's watchdog kills the worker
FIRST_DRAWS, SECONDS_PER_NUMBER = 100, 1e-4  # a longer call is given this much more for each further number
_MISSING = re.compile(r"(?:Unknown variable |variable name=)(\w+)")  # in the words of JAGS and of Stan


def is_program(choice: object) -> bool:
    """Whether a choice of sampler names a JAGS, Stan or R file."""
    return isinstance(choice, str | os.PathLike) and Path(choice).suffix.lower() in LANGUAGES


def program(
    path: PathLike, *, warmup: int = 1_000, timeout: float = 120, largest: float = LARGEST
) -> FunctionSampler:
    """A JAGS model, a Stan program or an R function, as a sampler.

    Parameters
    ----------
    warmup
        The iterations that JAGS and Stan discard. An R function does its own warm-up.
    timeout
        Seconds after which a short call counts as a hang. A call for many draws is given more.
    largest
        Counts are declined if their model has more unknowns than this, or if the program reads single tokens
        and there are ten times as many of those. `math.inf` takes any.
    """
    file = Path(path).expanduser()
    if not is_program(file):
        raise InputError(f"A program is a .jags, .bug, .bugs, .stan or .R file, not {path}.")
    if not file.is_file():
        raise InputError(f"There is no file {path}.")
    runner = LANGUAGES[file.suffix.lower()](file.resolve(), whole(warmup, "warmup", 1))
    tokens = TOKENS_PER_UNKNOWN * largest if names_in(read_text(file)) & {"doc", "w"} else math.inf
    return FunctionSampler(
        str(path), {"sample": ProgramFunction(runner, timeout, largest, tokens)}, arguments=(str(path),)
    )


def as_sampler(choice: Any, own_data: bool, timeout: float = 120) -> Any:
    """A program's file as a sampler, and any other choice as it is. The user's data are never declined."""
    return (
        program(choice, timeout=timeout, largest=math.inf if own_data else LARGEST)
        if is_program(choice)
        else choice
    )


def command(text: str, *, timeout: float = 120) -> FunctionSampler:
    """A command as a sampler, such as "./sampler {data} {output} {draws} {seed}".

    It reads `{data}` as JSON or `{data.R}` as an R dump. It writes one chain of `{draws}` draws from
    `{seed}`, as CSV to `{output}`, or in any format of `read_draws` into `{folder}`.
    """
    return FunctionSampler(
        text, {"sample": ProgramFunction(command_runner(text), timeout)}, arguments=("--command", text)
    )


@dataclass(frozen=True)
class ProgramFunction:
    """`sample`, for a model of counts or for a PyMC model. Its copies in workers know each other by `key`."""

    runner: Runner
    timeout: float
    most_unknowns: float = math.inf
    most_tokens: float = math.inf
    key: str = field(default_factory=lambda: uuid4().hex)

    def __post_init__(self) -> None:
        above_zero(self.timeout, "timeout")
        if os.name != "posix":
            raise InputError("Running other programs needs Linux or macOS. On Windows, use WSL.")

    def __call__(self, model: Any, data: Any, *, draws: int, rng: np.random.Generator) -> Draws:
        """One chain. Variables that the model lacks are handed on too, so that a verdict can list them."""
        if isinstance(data, Counts):
            variables = model.variables(data)
            shapes: Shapes = {name: variable.shape for name, variable in variables.items()}
            stored = self._on_counts(model, data, shapes, draws, rng)
            found = _arranged(stored, variables, data)
        else:
            shapes = _free_shapes(model)
            stored = self._run(program_inputs(model, data), shapes, draws, rng, math.inf)
            found = {n: _shaped(n, v, shapes[n]) for n, v in stored.variables.items() if n in shapes}
        empty = {name: np.zeros((draws, *shape)) for name, shape in shapes.items() if 0 in shape}
        return empty | {name: values[0] for name, values in (stored.variables | found).items()}

    def _on_counts(
        self, model: Model, data: Counts, shapes: Shapes, draws: int, rng: np.random.Generator
    ) -> StoredDraws:
        """Decline a case that is too large, or whose prior is of another kind than the program's."""
        sizes = ("unknowns", _size(shapes), self.most_unknowns), ("tokens", data.tokens, self.most_tokens)
        for what, size, most in sizes:
            if size > most:
                raise NotImplementedError(
                    f"{size:,} {what} would be slow, and it is given at most {most:,.0f}"
                )
        priors = priors_of(model, data)
        least = min((np.min(v) for v in priors.values() if np.asarray(v).dtype.kind == "f"), default=math.inf)
        try:
            return self._run(program_inputs(model, data), shapes, draws, rng, least)
        except SamplerError as error:
            for name in set(_MISSING.findall(str(error))) - set(priors):
                if kin := [p for p in priors if name == p.rpartition("_")[0] or p == name.rpartition("_")[0]]:
                    raise NotImplementedError(
                        f"it reads {name}, but this case has {' and '.join(kin)}"
                    ) from None
            raise

    def _run(
        self,
        inputs: Mapping[str, Any],
        shapes: Shapes,
        draws: int,
        rng: np.random.Generator,
        least_prior: float,
    ) -> StoredDraws:
        more = SECONDS_PER_NUMBER * max(0, draws - FIRST_DRAWS) * max(100, _size(shapes))
        space = workspace(self.key, SHARE_OF_TIMEOUT * self.timeout + more)
        stored = self.runner(ProgramJob(space, inputs, tuple(shapes), draws, rng, least_prior))
        if stored.divergences:  # such draws may be off although the program is right
            raise NotImplementedError(f"{stored.divergences:,} of {draws:,} transitions diverged")
        return stored


def _size(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def _arranged(stored: StoredDraws, variables: Mapping[str, Variable], data: Counts) -> dict[str, np.ndarray]:
    """A few draws of a square array may sum to one both ways by chance, so the model's order comes first."""
    in_order = {
        name: variables[name].dims
        for name, values in stored.variables.items()
        if name in variables
        and values.ndim == 4
        and values.shape[2] == values.shape[3]
        and is_simplex(values)
    }
    # The program was given the tokens in our order, and not in that of the file that they came from.
    stored, data = replace(stored, dims=in_order | stored.dims), data.with_table(data.counts)
    return arrange(stored, variables, data, {})[0]


@lru_cache(maxsize=8)
def _free_shapes(model: PyMCModel) -> Shapes:
    shapes = model.eval_rv_shapes()
    return {each.name: tuple(map(int, shapes[each.name])) for each in model.free_RVs}


def _shaped(name: str, values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """JAGS and R do not tell a number from a vector of one."""
    if [n for n in values.shape[2:] if n != 1] != [n for n in shape if n != 1]:
        raise SamplerError(f"The program's {name} has shape {values.shape[2:]}, but the model's has {shape}.")
    return values.reshape(*values.shape[:2], *shape)
