"""Models and priors as text: for the command line, for stored results, and back."""

import dataclasses
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

from bentcoin.models.beta_bernoulli import BetaBernoulli
from bentcoin.models.core.errors import InputError
from bentcoin.models.core.priors import Beta, Gamma
from bentcoin.models.dirichlet_multinomial import DirichletMultinomial
from bentcoin.models.fair_or_bent import FairOrBent
from bentcoin.models.lda import LDA
from bentcoin.models.mixture import Mixture
from bentcoin.models.plsa import PLSA
from bentcoin.models.protocol import Model

MODELS: dict[str, type] = {
    "beta-bernoulli": BetaBernoulli,
    "fair-or-bent": FairOrBent,
    "dirichlet-multinomial": DirichletMultinomial,
    "mixture": Mixture,
    "lda": LDA,
    "plsa": PLSA,
}


def parse_prior(text: str) -> Any:
    """Read "2", "0.5", "2,0.5", "beta(8,2)" or "gamma(2,1)"."""
    call = re.fullmatch(r"\s*(beta|gamma)\s*\((.*)\)\s*", text, re.IGNORECASE)
    try:
        parts = (call[2] if call else text.strip(" ()[]")).split(",")
        numbers = [int(part) if part.strip().isdecimal() else float(part) for part in parts]
    except ValueError:
        numbers = []
    if not numbers or (call and len(numbers) != 2):
        raise InputError(f"Cannot read the prior {text!r}. Write 0.5, or 2,0.5, or beta(8,2), or gamma(2,1).")
    if call:
        return (Beta if call[1].lower() == "beta" else Gamma)(*numbers)
    return numbers[0] if len(numbers) == 1 else tuple(numbers)


def build_model(model_class: Any, priors: Mapping[str, Any]) -> Model:
    """Make a model from its priors' values or texts, naming any that is missing or foreign."""
    if not (isinstance(model_class, type) and dataclasses.is_dataclass(model_class)):
        raise InputError(f"{model_class!r} is not a model: a model is a frozen dataclass of priors.")
    fields = {field.name: field for field in dataclasses.fields(model_class)}
    for name in priors.keys() - fields.keys():
        raise InputError(f"{model_class.__name__} has no {name}. It takes: {', '.join(fields)}.")
    for name in fields.keys() - priors.keys():
        if fields[name].default is fields[name].default_factory is dataclasses.MISSING:
            raise InputError(f"{model_class.__name__} needs a value for {name}, such as --{name} 2.")
    values = {name: parse_prior(v) if isinstance(v, str) else v for name, v in priors.items()}
    return cast(Model, model_class(**values))


@dataclass(frozen=True)
class ModelRecord:
    """A model as results store it: its command-line `name`, and `priors` that `build_model` reads."""

    name: str
    title: str
    priors: dict[str, Any]
    story: tuple[str, ...] = ()


def describe_model(model: Model) -> ModelRecord:
    """What a result says of its model."""
    kind, priors = type(model), {name: getattr(model, name) for name in prior_names(type(model))}
    return ModelRecord(
        next(
            (name for name, known in MODELS.items() if known is kind),
            getattr(model, "spec", "") or kind.__name__,
        ),
        getattr(model, "title", kind.__name__),
        {name: str(v) if isinstance(v, Beta | Gamma) else v for name, v in priors.items()},
        tuple(getattr(model, "story", ())),
    )


def prior_names(model_class: object) -> list[str]:
    """The fields of a model, its number of topics included."""
    return [f.name for f in dataclasses.fields(model_class)] if dataclasses.is_dataclass(model_class) else []
