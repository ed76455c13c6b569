"""From the words on the command line to a model and its data."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from bentcoin.cli.options import AnyProblem, Priors, Problem, Reading
from bentcoin.comparisons.cases import builtin_cases
from bentcoin.comparisons.programs import command
from bentcoin.formats import read_counts
from bentcoin.formats.draws.read import distinct_files
from bentcoin.formats.draws.states import is_mallet_state, mallet_chains, read_mallet_state
from bentcoin.formats.storage.folder import hides_builtin
from bentcoin.models import MODELS, Case, Counts, InputError, Model, refuse_unused
from bentcoin.models.core.naming import build_model, parse_prior, prior_names
from bentcoin.models.declared.model import DeclaredModel, as_model
from bentcoin.models.protocol import unknown_priors
from bentcoin.samplers.functions.loading import load_object, own_traceback


def pairs(texts: Iterable[str] | None, option: str) -> dict[str, str]:
    """Read NAME=VALUE options."""
    found = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {text!r}.")
        found[name.strip()] = value.strip()
    return found


def _case(name: str | None) -> Case | None:
    """The built-in case of this name, unless a file has it."""
    return builtin_cases()[name] if name in builtin_cases() and not hides_builtin(name) else None


def load_data(name: str, reading: Reading) -> Counts:
    """A built-in case's table, or whatever `read_counts` reads."""
    if (case := _case(name)) is None:
        return read_counts(name, **vars(reading))
    if reading != Reading():
        raise InputError(f"{name} is a built-in case, so the options for reading a file do not apply.")
    return case.data


def data_for(model: Model, problem: Problem) -> Counts | None:
    """The data that the problem names. A PyMC model brings its own."""
    if not isinstance(model, DeclaredModel):
        if not problem.data:
            raise InputError(f"Give the DATA after {problem.model}.")
        return load_data(problem.data, problem.reading)
    if not isinstance(problem, AnyProblem):
        raise InputError("A PyMC model serves audit, check, compare and export, and brings its own data.")
    if problem.data or problem.reading != Reading():
        raise InputError(
            "A PyMC model brings its own data, so leave out DATA and the options for reading it."
        )
    return None


def names_pymc(name: str) -> bool:
    """Whether MODEL is a function that returns a PyMC model, or such a model itself, rather than a class."""
    return ":" in name and not isinstance(load_object(name), type)


def _load_pymc(name: str, priors: Priors) -> DeclaredModel:
    refuse_unused("A PyMC model brings its own priors", **vars(priors))
    try:
        found = thing() if callable(thing := load_object(name)) else thing
    except Exception as error:
        raise InputError(f"Calling {name} raised:\n{own_traceback(error)}") from None
    if not isinstance(model := as_model(found), DeclaredModel):
        raise InputError(f"{name} is not a model: it should return a pm.Model, not {type(found).__name__}.")
    model.spec = model.title = name
    return model


def chosen_sampler(name: str | None, text: str | None, timeout: float = 120) -> Any:
    """The sampler that is named, or the command."""
    if text is None:
        return name
    if name is not None:
        raise InputError("Give a sampler or --command, not both.")
    return command(text, timeout=timeout)


def priors_of(files: list[Path]) -> dict[str, Any]:
    """The priors that MALLET's states bring, if that is what these files are."""
    found = distinct_files(files)
    return read_mallet_state(mallet_chains(found)[0][0]).priors if all(map(is_mallet_state, found)) else {}


def several_topics(problem: Problem) -> tuple[Problem, tuple[int, ...] | None]:
    """Split `--topics 5,10,20` into the problem with its first number, and the whole list."""
    numbers = parse_prior(problem.priors.topics) if problem.priors.topics else None
    if not isinstance(numbers, tuple):
        return problem, None
    return replace(problem, priors=replace(problem.priors, topics=str(numbers[0]))), numbers


def load_model(
    name: str, priors: Priors, data: str | None = None, *, explicit: bool = False, **defaults: Any
) -> Model:
    """The model with its priors. A built-in case supplies those that are not given.

    With `explicit`, no prior is left to its default: draws judged under other priors would fail unjustly.
    """
    if ":" not in name and name.lower() not in MODELS:
        raise InputError(
            f"There is no model {name!r}. Choose from {', '.join(MODELS)}, or give file.py:name."
        )
    if names_pymc(name):
        return _load_pymc(name, priors)
    kind = load_object(name) if ":" in name else MODELS[name.lower()]
    fields = prior_names(kind)
    given = {field: value for field, value in defaults.items() if field in fields}
    if (case := _case(data)) and type(case.model) is kind:
        given |= vars(case.model)
    given |= {field: text for field, text in vars(priors).items() if field != "prior" and text is not None}
    given |= pairs(priors.prior, "--prior")
    if explicit and (missing := [field for field in fields if field not in given]):
        options = [f"--{f.replace('_', '-')}" if f in vars(priors) else f"--prior {f}=" for f in missing]
        raise InputError(f"Give the priors that the draws were made under: {', '.join(options)}.")
    model = build_model(kind, given)
    if not isinstance(model, Model):
        raise InputError(f"{name} is not a model: it needs the methods variables and to_pymc.")
    return model


def model_to_audit(name: str, priors: Priors, reading: Reading) -> Model:
    """The model for the audit's own cases. They bring their priors, and keep only unknown ones."""
    model = load_model(name, priors, topics=2)
    fixed = {field: text for field, text in vars(priors).items() if field not in unknown_priors(model)}
    read = {field: value for field, value in vars(reading).items() if value != getattr(Reading(), field)}
    if hasattr(model, "audit_cases") or isinstance(model, DeclaredModel):
        refuse_unused("Without --data the audit's cases bring their own data and priors", **fixed, **read)
    return model
