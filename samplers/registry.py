"""Which samplers and which evidence estimator belong to which model."""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from bentcoin.models import LDA, PLSA, BetaBernoulli, DirichletMultinomial, FairOrBent, InputError, Mixture
from bentcoin.models.core.conjugate import PooledCounts
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.protocol import Bayesian, Model
from bentcoin.samplers.evidence.protocol import Estimator
from bentcoin.samplers.functions.peers import PEERS, peer
from bentcoin.samplers.functions.users import Function, FunctionSampler
from bentcoin.samplers.protocol import Optimiser, Sampler

type Algorithm = Sampler[Any] | Optimiser[Any] | FunctionSampler
type SamplerChoice = str | Algorithm | Function
"""A registered name, "file.py:function", "module:function", a function, or the sampler itself."""


def _ours(name: str, *arguments: str) -> Callable[[], Any]:
    """Ours are named rather than imported, so that numba loads only when one of them runs."""
    return lambda: pkgutil.resolve_name(f"bentcoin.samplers.{name}")(*arguments)


# For each model, how to make each sampler, by name. The first is the default.
_SAMPLERS: dict[type, dict[str, Callable[[], Algorithm]]] = {
    BetaBernoulli: {"textbook": _ours("beta_bernoulli:CoinUrnGibbs")},
    FairOrBent: {"textbook": _ours("fair_or_bent:CoinGibbs")},
    DirichletMultinomial: {"textbook": _ours("dirichlet_multinomial:UrnGibbs")},
    Mixture: {
        "split-merge": _ours("moves.mixture:SplitMergeGibbs"),
        "textbook": _ours("mixture:MixtureGibbs"),
        "em": _ours("em.mixture:MixtureEM"),
    },
    LDA: {
        "fast": _ours("kernels.lda.gibbs:FastLDAGibbs"),
        "textbook": _ours("lda:LDAGibbs"),
        **{path: _ours("kernels.lda.gibbs:FastLDAGibbs", path) for path in ("dense", "sparse")},
        **{name: partial(peer, name) for name in PEERS},
    },
    PLSA: {"fast": _ours("kernels.plsa:FastPLSAEM"), "textbook": _ours("plsa:PLSAEM")},
}
_ESTIMATORS: dict[type, Callable[[], Estimator[Any]]] = {
    PooledCounts: _ours("evidence.urn:UrnEstimator"),
    FairOrBent: _ours("evidence.fair_or_bent:CoinEstimator"),
    Mixture: _ours("evidence.mixture:MixtureEstimator"),
    LDA: _ours("evidence.lda:LDAEstimator"),
}


def register(model_class: type, sampler: Algorithm | Function, name: str | None = None) -> None:
    """Offer `sampler` under a `name`. Without one, make it what `sample`, `compare` and `fit` use."""
    algorithm, known = _as_algorithm(sampler), _registered(model_class)
    entry = {name or "registered": lambda: algorithm}
    _SAMPLERS[model_class] = (known if name else entry | known) | entry


def _registered(model_class: type) -> dict[str, Callable[[], Algorithm]]:
    return next((_SAMPLERS[kind] for kind in model_class.__mro__ if kind in _SAMPLERS), {})


def _as_algorithm(sampler: Algorithm | Function) -> Algorithm:
    is_ready = isinstance(sampler, Sampler | Optimiser | FunctionSampler)
    return cast(Algorithm, sampler) if is_ready else FunctionSampler.of(sampler)


def algorithm_for(model: Model, choice: SamplerChoice | None = None) -> Algorithm:
    """The chosen sampler or EM algorithm. With no choice, or "bentcoin", it is the model's default."""
    known, title = _registered(type(model)), type(model).__name__
    if choice is None or choice == "bentcoin":
        if not known:
            declared = isinstance(model, DeclaredModel)
            raise InputError(
                "A PyMC model has no sampler of ours. Give yours, as `--sampler file.py:function`."
                if declared
                else f"{title} has no sampler. Add one with samplers.register."
            )
        choice = next(iter(known))
    if not isinstance(choice, str):
        return _as_algorithm(choice)
    if ":" in choice or choice.endswith(".py"):
        return FunctionSampler.load(choice)
    if choice.lower() not in known:
        names = "".join(f"{name}, " for name in known)
        raise InputError(
            f"A sampler for {title} is one of {names}file.py:function or module:function; not {choice!r}."
        )
    return known[choice.lower()]()


def sampler_for(model: Model, choice: SamplerChoice | None = None) -> Sampler[Any] | FunctionSampler:
    """Like `algorithm_for`, where draws are needed."""
    if isinstance(found := algorithm_for(model, choice), Optimiser):
        lack = "EM makes no draws" if isinstance(model, Bayesian) else "This model has no posterior"
        raise InputError(f"{lack}: use fit.")
    return found


def optimiser_for(model: Model, choice: SamplerChoice | None = None) -> Optimiser[Any]:
    """The chosen EM algorithm, or else the model's first."""
    names = [name for name in _registered(type(model)) if name not in PEERS] if choice is None else [choice]
    for name in names:
        if isinstance(found := algorithm_for(model, name), Optimiser):
            return found
    lack = f"{type(model).__name__} has no" if choice is None else "That sampler is no"
    raise InputError(f"{lack} EM algorithm.")


def estimator_for(model: Model) -> Estimator[Any] | None:
    """The model's evidence estimator, if it has one."""
    return next((_ESTIMATORS[kind]() for kind in type(model).__mro__ if kind in _ESTIMATORS), None)


def named(choice: SamplerChoice | None) -> dict[str, str]:
    """A choice of sampler as a setting that a result records. The default is left unsaid."""
    if choice is None or isinstance(choice, str):
        return {"sampler": choice} if choice else {}
    return {"sampler": getattr(_as_algorithm(choice), "name", type(choice).__name__)}
