"""Groups of options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from bentcoin.models import Model


def option(text: str, *names: str, panel: str | None = None) -> Any:
    """An option with its help, under a heading."""
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False)


_prior, _read, _sample, _out = (
    partial(option, panel=name) for name in ("Priors", "Reading", "Sampling", "Output")
)


ModelName = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="beta-bernoulli, fair-or-bent, dirichlet-multinomial, mixture, lda, plsa, file.py:Class, or "
        "file.py:function for a function that returns a PyMC model.",
    ),
]
DataName = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A file or folder, a built-in case's name, kos, nips, or tosses such as HHTH."
    ),
]
Tolerance = Annotated[float, typer.Option(help="The largest error a pass may miss, in posterior SDs.")]
SamplerName = Annotated[str | None, _sample("Another sampler, such as textbook, or file.py:function.")]
Command = Annotated[
    str | None, option("A program as the sampler, such as './sampler {data} {output} {draws} {seed}'.")
]
Seconds = Annotated[
    float | None, option("The most work for each engine, in seconds of one core; 60 by default.")
]
Engines = Annotated[str, typer.Option(help="Which engines to run.")]


@dataclass(frozen=True)
class Priors:
    """The model's fields."""

    topics: Annotated[
        str | None, _prior("The number of topics. fit and evidence compare several: 5,10,20.")
    ] = None
    alpha: Annotated[str | None, _prior("Per component: 0.1, or 2,0.5, or gamma(2,1) to learn it.")] = None
    beta: Annotated[str | None, _prior("Per component, written like --alpha.")] = None
    prior_fair: Annotated[str | None, _prior("A coin's chance of being fair: 0.8, or beta(8,2).")] = None
    prior: Annotated[list[str] | None, _prior("NAME=VALUE, for a field of your own model.")] = None


@dataclass(frozen=True)
class Reading:
    """The arguments of `read_counts`."""

    vocab: Annotated[str | None, _read("A file of one word per line.")] = None
    format: Annotated[str | None, _read("The format, if the name and first lines do not tell it.")] = None
    column: Annotated[str | None, _read("The heading or number of a table's column of text.")] = None
    stop_words: Annotated[str | None, _read("Words to drop: a file, or english.")] = None
    min_count: Annotated[int, _read("Drop words seen fewer times than this.")] = 1
    max_share: Annotated[float, _read("Drop words found in a larger share of the documents.")] = 1.0


@dataclass(frozen=True)
class Sampling:
    """How long to sample."""

    chains: Annotated[int, _sample("How many chains; 4 by default.")] = 4
    warmup: Annotated[int | None, _sample("Sweeps to discard from each chain.")] = None
    draws: Annotated[int | None, _sample("Draws to keep from each chain; by default, as many as needed.")] = (
        None
    )
    thin: Annotated[int | None, _sample("Sweeps between kept draws.")] = None


@dataclass(frozen=True)
class Running:
    """Where the randomness comes from, and where the work is done."""

    seed: Annotated[int, _sample("The seed; 0 by default.")] = 0
    jobs: Annotated[int | None, _sample("Tasks at once; one per core by default.")] = None
    scheduler: Annotated[str | None, _sample("Run the tasks on the Dask scheduler at this address.")] = None


@dataclass(frozen=True)
class Output:
    """What is written, and where."""

    out: Annotated[
        Path | None, _out("The folder for index.html, results.json and any draws.", "--out", "-o")
    ] = None
    no_report: Annotated[bool, _out("Write no page.", "--no-report")] = False
    json: Annotated[bool, _out("Print results.json, and nothing else, on standard output.", "--json")] = False


@dataclass(frozen=True)
class Problem:
    """A model and its data."""

    model: ModelName
    data: DataName
    priors: Priors
    reading: Reading

    def load(self, explicit: bool = False, **defaults: Any) -> "tuple[Model, Any]":
        """Build the one and read the other."""
        from bentcoin.cli.inputs import data_for, load_model

        model = load_model(self.model, self.priors, self.data, explicit=explicit, **defaults)
        return model, data_for(model, self)


@dataclass(frozen=True, kw_only=True)
class AnyProblem(Problem):
    """The same, or a PyMC model, which brings its data."""

    data: DataName = ""


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each group's fields as options, and hand the command the groups."""

    def parameters(group: Any) -> list[inspect.Parameter]:
        return list(inspect.signature(group).parameters.values())

    def leaves(p: inspect.Parameter) -> list[inspect.Parameter]:
        return (
            [leaf for q in parameters(p.annotation) for leaf in leaves(q)]
            if is_dataclass(p.annotation)
            else [p]
        )

    def call(group: Any, values: dict[str, Any]) -> Any:
        own = parameters(group)
        return group(
            **{
                p.name: call(p.annotation, values) if is_dataclass(p.annotation) else values[p.name]
                for p in own
            }
        )

    flat = [leaf.replace(kind=leaf.KEYWORD_ONLY) for p in parameters(command) for leaf in leaves(p)]
    wrapper = functools.wraps(command)(lambda **values: call(command, values))
    vars(wrapper)["__signature__"] = inspect.Signature(flat)
    wrapper.__annotations__ = {p.name: p.annotation for p in flat}
    return wrapper
