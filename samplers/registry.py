"""Which sampler, evidence estimator and optimiser belong to which model."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bentcoin.models import (
    LDA,
    PLSA,
    BetaBernoulli,
    Counts,
    DirichletMultinomial,
    Draws,
    FairOrBent,
    InputError,
    Mixture,
)
from bentcoin.samplers.protocol import Sampler, State

# Ours are named rather than imported, so that numba loads only when one of them runs.
_ENGINES: dict[type, dict[str, Any]] = {
    BetaBernoulli: {"sampler": "dirichlet_multinomial:UrnGibbs", "estimator": "evidence.urn:UrnEstimator"},
    DirichletMultinomial: {
        "sampler": "dirichlet_multinomial:UrnGibbs",
        "estimator": "evidence.urn:UrnEstimator",
    },
    FairOrBent: {"sampler": "fair_or_bent:CoinGibbs", "estimator": "evidence.fair_or_bent:CoinEstimator"},
    Mixture: {
        "sampler": "mixture:MixtureGibbs",
        "estimator": "evidence.mixture:MixtureEstimator",
        "optimiser": "em.mixture:MixtureEM",
    },
    LDA: {"sampler": "kernels.lda.gibbs:LDAGibbs", "estimator": "evidence.lda:LDAEstimator"},
    PLSA: {"optimiser": "kernels.plsa:PLSAEM"},
}


@dataclass(frozen=True)
class FunctionSampler:
    """Runs a `sample(model, data, *, draws, rng)` function, which makes one whole chain, warm-up removed."""

    function: Callable[..., Draws]

    def init(self, model: Any, data: Counts, rng: np.random.Generator, start: Draws | None = None) -> State:
        """Only a seed: the function keeps its own state."""
        return {"seed": rng.bit_generator.random_raw(4)}

    def advance(self, model: Any, data: Counts, state: State, sweeps: int) -> None:
        """Nothing: the function warms itself up."""

    def record(self, model: Any, data: Counts, state: State, draws: int, thin: int) -> Draws:
        """The whole chain, in one call."""
        run = self.function(model, data, draws=draws * thin, rng=np.random.default_rng(state["seed"]))
        variables = model.variables(data)
        arrays = {
            name: np.asarray(run[name]) for name in variables if isinstance(run, Mapping) and name in run
        }
        shapes = {name: (draws * thin, *variable.shape) for name, variable in variables.items()}
        if not arrays or any(array.shape != shapes[name] for name, array in arrays.items()):
            found = {name: array.shape for name, array in arrays.items()} or type(run).__name__
            raise InputError(f"The sampler must return a dict with some of {shapes}, but gave {found}.")
        return {name: array[thin - 1 :: thin] for name, array in arrays.items()}


def as_sampler(sampler: Sampler | Callable[..., Draws]) -> Sampler:
    """Accept an object with `init`, `advance` and `record`, or a function that runs one chain."""
    if isinstance(sampler, Sampler):
        return sampler
    if not callable(sampler):
        raise InputError(f"A sampler is a function sample(model, data, *, draws, rng), not {sampler!r}.")
    return FunctionSampler(sampler)


def register(model_class: type, sampler: Sampler | Callable[..., Draws]) -> None:
    """Make `sampler` the one that `sample`, `compare` and `fit` use for this kind of model."""
    _ENGINES.setdefault(model_class, {})["sampler"] = as_sampler(sampler)


def _find(model: Any, role: str) -> Any:
    for kind in type(model).__mro__:
        if engine := _ENGINES.get(kind, {}).get(role):
            return (
                pkgutil.resolve_name(f"bentcoin.samplers.{engine}")() if isinstance(engine, str) else engine
            )
    return None


def sampler_for(model: Any) -> Sampler:
    """The model's registered sampler."""
    sampler = _find(model, "sampler")
    if sampler is None:
        remedy = (
            "It has no posterior: use fit." if optimiser_for(model) else "Add one with samplers.register."
        )
        raise InputError(f"{type(model).__name__} has no sampler. {remedy}")
    return sampler


def estimator_for(model: Any) -> Any:
    """The model's evidence estimator, or None."""
    return _find(model, "estimator")


def optimiser_for(model: Any) -> Any:
    """The model's EM algorithm, or None."""
    return _find(model, "optimiser")
