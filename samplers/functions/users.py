"""The one adapter for users' functions: finding them, calling them, and checking what they return."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from bentcoin.models import Case, Draws, InputError, Variable
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.samplers.functions.conform import conform, first_label
from bentcoin.samplers.functions.loading import load_module, load_object, own_traceback

type Function = Callable[..., Any]

SELF_WARMING = "A sampler that is a function does its own warm-up"


class SamplerError(InputError):
    """The sampler raised, hung, crashed or returned something unusable, so it has no verdict."""


class Unsupported(SamplerError):
    """The sampler raised `NotImplementedError`, or a test lacks something else that it needs."""


@dataclass(frozen=True)
class _Named:
    """A function that each worker loads for itself, so that nothing in its file need be picklable."""

    spec: str

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return load_object(self.spec)(*arguments, **keywords)


@dataclass(frozen=True)
class FunctionSampler:
    """A `sample` function, and any `step` and `conditional`, behind checks on all that they return.

    `first_label` is where their labels start, once known. An `approximate` one is not meant to be exact.
    One that is another program has the `arguments` by which the command line names it.
    """

    name: str
    functions: Mapping[str, Function]
    approximate: bool = False
    first_label: int | None = None
    arguments: tuple[str, ...] = ()

    @classmethod
    def of(cls, sample: Any) -> Self:
        """A function, with the `step` and `conditional` of its module."""
        if not callable(sample):
            raise InputError(f"A sampler is a function sample(model, data, *, draws, rng), not {sample!r}.")
        code = getattr(sample, "__code__", None)
        name = f"{code.co_filename}:{sample.__qualname__}" if code else type(sample).__name__
        functions = {"sample": sample, **_companions(inspect.getmodule(sample))}
        return cls(name, functions, getattr(sample, "approximate", False))

    @classmethod
    def load(cls, spec: str) -> Self:
        """The same, from "file.py", "file.py:function" or "module:function"."""
        source, _, function = (f"{spec}:sample" if spec.endswith(".py") else spec).rpartition(":")
        loaded = cls.of(load_object(f"{source}:{function}"))
        names = {"sample": function} | {role: role for role in _companions(load_module(source))}
        source = str(Path(source).expanduser().resolve()) if source.endswith(".py") else source
        functions = {role: _Named(f"{source}:{name}") for role, name in names.items()}
        return replace(loaded, name=spec, functions=functions)

    def _call(self, role: str, case: Case, *arguments: Any, **keywords: Any) -> Any:
        # The sampler gets its own copy, so that nothing it does to the data can reach the judge.
        model, data = case.model, case.data
        if isinstance(model, DeclaredModel):
            model, data = model.to_pymc(data), {name: values.copy() for name, values in data.arrays.items()}
        elif role == "sample":
            data = data.with_table(data.counts)
        try:
            return self.functions[role](model, data, *arguments, **keywords)
        except NotImplementedError as reason:
            raise Unsupported(f"Not supported: {reason or 'NotImplementedError'}") from None
        except SamplerError as error:
            raise SamplerError(f"On the case {case.name}: {error}") from None
        except (Exception, SystemExit) as error:
            raise SamplerError(
                f"Your `{role}` raised on the case {case.name}, with {case.model!r}. If it does not support "
                f"such a case, raise NotImplementedError, and an audit lists it as unchecked.\n"
                f"{own_traceback(error)}"
            ) from None

    def read(self, case: Case, returned: Any, leading: tuple[int, ...], role: str = "sample") -> Draws:
        """What a function returned as the model's variables, after the `leading` axes, with labels from 0."""
        try:
            if not isinstance(returned, Mapping):
                raise InputError(f"It should be a dict of arrays by name, not {type(returned).__name__}.")
            _require_room(returned, case.model.variables(case.data))
            return conform(returned, case.model, case.data, leading, self.first_label)
        except Unsupported:
            raise
        except (ValueError, TypeError) as error:
            raise SamplerError(
                f"What your `{role}` returned on the case {case.name} is unusable. {error}"
            ) from None

    def call(self, case: Case, draws: int, rng: np.random.Generator) -> Any:
        """One chain, as the function returns it."""
        return self._call("sample", case, draws=draws, rng=rng)

    def having_seen(self, case: Case, chains: Iterable[Any]) -> Self:
        """The same sampler, knowing where its labels start if any of these chains shows it."""
        variables = case.model.variables(case.data)
        seen = [self.first_label, *(first_label(c, variables) for c in chains if isinstance(c, Mapping))]
        seen += [1] * (len(self.arguments) == 1)  # JAGS, Stan and R number from 1
        return replace(self, first_label=next((first for first in seen if first is not None), None))

    def sample(self, case: Case, draws: int, rng: np.random.Generator) -> Draws:
        """One chain, checked."""
        return self.read(case, self.call(case, draws, rng), (draws,))

    def their_values(self, variable: Variable, values: np.ndarray) -> np.ndarray:
        """A copy of one variable, with labels as these functions number them."""
        if variable.discrete:
            return np.array(values, np.int64) + (self.first_label or 0) * (variable.kind == "label")
        return np.array(values)

    def step(self, case: Case, state: Draws, rng: np.random.Generator) -> Draws:
        """One sweep from a copy of `state`."""
        variables = case.model.variables(case.data)
        theirs = {name: self.their_values(variables[name], values) for name, values in state.items()}
        return self.read(case, self._call("step", case, theirs, rng=rng), (), "step")

    def conditional(self, case: Case, variable: Variable, z: np.ndarray, index: int) -> np.ndarray:
        """The weights of each value of `z[index]`."""
        weights = np.asarray(self._call("conditional", case, self.their_values(variable, z), index))
        if weights.shape != (variable.values,) or weights.dtype.kind not in "iuf":
            raise SamplerError(
                f"Your `conditional` should return {variable.values} numbers, not shape {weights.shape}."
            )
        return weights.astype(np.float64)

    def conditional_of(self, case: Case, state: Draws, name: str, index: tuple[int, ...]) -> Any:
        """For a PyMC model: the weights or the distribution of one element, or None."""
        return self._call(
            "conditional", case, {n: np.array(values) for n, values in state.items()}, name, index
        )


def _require_room(returned: Mapping[str, Any], variables: Mapping[str, Variable]) -> None:
    """A sampler whose labels are short integers does not claim to support more topics than those hold."""
    for name, variable in variables.items():
        kind = getattr(returned.get(name), "dtype", None)
        if isinstance(kind, np.dtype) and kind.kind in "iu" and np.iinfo(kind).max < variable.values - 1:
            raise Unsupported(f"Not supported: {name} is {kind}, which cannot hold {variable.values} labels")


def _companions(module: Any) -> dict[str, Function]:
    """The module's `step` and `conditional`, unless they are helpers that merely share those names."""
    found = {}
    for role, arguments, keywords in (
        ("step", 3, {"rng": None}),
        ("conditional", 4, {}),
        ("conditional", 5, {}),
    ):
        try:
            signature = inspect.signature(function := getattr(module, role))
            signature.bind(*[None] * arguments, **keywords)
        except (AttributeError, TypeError, ValueError):
            continue
        if not hasattr(function, "py_func"):  # a numba kernel cannot take a model
            found[role] = function
    return found
