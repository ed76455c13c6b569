"""The code on trial: finding it, calling it, and checking the form of what it returns."""

import inspect
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np

from bentcoin.models import Case, Counts, Draws, InputError
from bentcoin.models.protocol import Derives
from bentcoin.samplers import Sampler, SamplerFunctions, sampler_for
from bentcoin.samplers.functions.conform import conform, first_label
from bentcoin.samplers.functions.loading import load_module, load_object, own_traceback
from bentcoin.samplers.functions.peers import ADAPTERS, adapter

type Function = Callable[..., Any]


class SamplerError(InputError):
    """The sampler raised, hung, crashed or returned something unusable, so it has no verdict."""


@dataclass(frozen=True)
class _Named:
    """A function that each worker loads for itself, so that nothing in its file need be picklable."""

    spec: str

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return load_object(self.spec)(*arguments, **keywords)


@dataclass(frozen=True)
class Subject:
    """A user's functions. `first` is the number of their first label, once that has been seen."""

    name: str
    functions: Mapping[str, Function]
    approximate: bool = False
    first: int | None = None

    def _call(self, role: str, case: Case, *arguments: Any, **keywords: Any) -> Any:
        # The sampler gets its own copy, so that nothing it does to the data can reach the judge.
        data = case.data.with_table(case.data.counts) if role == "sample" else case.data
        try:
            return self.functions[role](case.model, data, *arguments, **keywords)
        except NotImplementedError:
            raise
        except (Exception, SystemExit) as error:
            raise SamplerError(
                f"Your `{role}` raised on the case {case.name}, with {case.model!r}. If it does not "
                "support such "
                "a case, raise NotImplementedError, and the audit lists it as "
                f"unchecked.\n{own_traceback(error)}"
            ) from None

    def _read(self, role: str, case: Case, returned: Any, leading: tuple[int, ...]) -> dict[str, np.ndarray]:
        variables = case.model.variables(case.data)
        try:
            if not isinstance(returned, Mapping):
                raise InputError(f"It should be a dict of arrays by name, not {type(returned).__name__}.")
            arrays = {name: np.asarray(values) for name, values in returned.items()}
            first = first_label(arrays, variables) if self.first is None else self.first
            arrays = conform(arrays, variables, leading, first or 0)
        except (ValueError, TypeError) as error:
            raise SamplerError(
                f"What your `{role}` returned on the case {case.name} is unusable. {error}"
            ) from None
        return {**arrays, **case.model.derive(arrays)} if isinstance(case.model, Derives) else arrays

    def first_label(self, case: Case, draws: int, rng: np.random.Generator) -> tuple[int | None, list[str]]:
        """Run once, and see where its labels start and which variables it returns."""
        returned = self._call("sample", case, draws=draws, rng=rng)
        names = list(self._read("sample", case, returned, (draws,)))
        return first_label(
            {k: np.asarray(v) for k, v in returned.items()}, case.model.variables(case.data)
        ), names

    def sample(self, case: Case, draws: int, rng: np.random.Generator) -> Draws:
        """One chain, with labels from 0."""
        return self._read("sample", case, self._call("sample", case, draws=draws, rng=rng), (draws,))

    def _their_labels(self, case: Case, name: str, values: np.ndarray) -> np.ndarray:
        kind = case.model.variables(case.data)[name].kind
        if kind in ("label", "binary", "count"):
            return np.array(values, np.int64) + (self.first or 0) * (kind == "label")
        return np.array(values)

    def step(self, case: Case, state: Draws, rng: np.random.Generator) -> Draws:
        """One sweep from a copy of `state`."""
        theirs = {name: self._their_labels(case, name, values) for name, values in state.items()}
        return self._read("step", case, self._call("step", case, theirs, rng=rng), ())

    def conditional(self, case: Case, z: np.ndarray, index: int) -> np.ndarray:
        """The weights of each value of `z[index]`."""
        name = case.model.assignments
        weights = np.asarray(self._call("conditional", case, self._their_labels(case, name, z), index))
        shape = (case.model.variables(case.data)[name].values,)
        if weights.shape != shape or weights.dtype.kind not in "iuf":
            raise SamplerError(
                f"Your `conditional` should return numbers of shape {shape}, not {weights.shape}."
            )
        return weights.astype(np.float64)


def with_data(case: Case, data: Counts) -> Case:
    """The same model on other data."""
    return Case(case.name, case.model, data)


def find_subject(model: Any, sampler: Any, step: Function | None, conditional: Function | None) -> Subject:
    """Take a function, `file.py:function`, `module:function`, an adapter's name, or a `Sampler`."""
    name = sampler if isinstance(sampler, str) else _name_of(sampler)
    if isinstance(sampler, Sampler) or (isinstance(sampler, str) and sampler == "bentcoin"):
        sampler = SamplerFunctions(sampler_for(model) if isinstance(sampler, str) else sampler)
    functions: dict[str, Any]
    if isinstance(sampler, SamplerFunctions):
        functions = {"sample": sampler.sample, "step": sampler.step, "conditional": sampler.conditional}
    elif isinstance(sampler, str) and ":" not in sampler and not sampler.endswith(".py"):
        if sampler not in ADAPTERS:
            choices = ", ".join(["bentcoin", *ADAPTERS])
            raise InputError(
                f"A sampler is file.py:function, module:function, or one of {choices}; not {sampler!r}."
            )
        functions = {"sample": (sampler := adapter(sampler, model))}
    elif isinstance(sampler, str):
        source, _, function = (f"{sampler}:sample" if sampler.endswith(".py") else sampler).rpartition(":")
        sampler, module = load_object(f"{source}:{function}"), load_module(source)
        source = str(Path(source).expanduser().resolve()) if source.endswith(".py") else source
        found = {"sample": function} | {role: role for role in _companions(module)}
        functions = {role: _Named(f"{source}:{attribute}") for role, attribute in found.items()}
    else:
        functions = {"sample": sampler, **_companions(inspect.getmodule(sampler))}
    if not isinstance(sampler, SamplerFunctions) and not callable(sampler):
        raise InputError(f"{name} is not a function sample(model, data, *, draws, rng).")
    functions |= {role: f for role, f in (("step", step), ("conditional", conditional)) if f}
    for given in (
        sampler,
        getattr(sampler, "func", None),
        getattr(sampler, "sampler", None),
        step,
        conditional,
        model,
    ):
        _send_by_value(given)
    return Subject(name, functions, getattr(sampler, "approximate", False))


def _companions(module: Any) -> dict[str, Function]:
    """The module's `step` and `conditional`, unless they are helpers that merely share those names."""
    found = {}
    for role, arguments, keywords in (("step", 3, {"rng": None}), ("conditional", 4, {})):
        try:
            signature = inspect.signature(function := getattr(module, role))
            signature.bind(*[None] * arguments, **keywords)
        except (AttributeError, TypeError, ValueError):
            continue
        if not hasattr(function, "py_func"):  # a numba kernel cannot take a model
            found[role] = function
    return found


def _name_of(sampler: Any) -> str:
    code = getattr(sampler, "__code__", None)
    return f"{code.co_filename}:{sampler.__qualname__}" if code else type(sampler).__name__


def _send_by_value(thing: Any) -> None:
    """Workers cannot import a module that is on no import path, such as a test file: send its code."""
    import cloudpickle

    module = sys.modules.get(getattr(thing, "__module__", ""))
    top = getattr(module, "__name__", "bentcoin").partition(".")[0]
    if top not in ("bentcoin", "builtins", "__main__") and PathFinder.find_spec(top) is None:
        cloudpickle.register_pickle_by_value(module)
