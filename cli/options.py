"""Groups of options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def option(panel: str, text: str, *names: str) -> Any:
    """An option with its help, under a heading."""
    return typer.Option(*names, help=text, rich_help_panel=panel or None, show_default=False)


ModelName = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="beta-bernoulli, fair-or-bent, dirichlet-multinomial, mixture, lda, plsa, or file.py:Class.",
    ),
]
DataName = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A file or folder, a built-in case's name, kos, nips, or tosses such as HHTH."
    ),
]
Tolerance = Annotated[
    float, typer.Option(help="The largest error that a pass may leave unseen, in posterior SDs.")
]
Engines = Annotated[str, typer.Option(help="Which engines to run.")]


@dataclass(frozen=True)
class Priors:
    """The model's fields."""

    topics: Annotated[
        str | None, option("Priors", "The number of topics. fit and evidence compare several: 5,10,20.")
    ] = None
    alpha: Annotated[
        str | None, option("Priors", "Per component: 0.1, or 2,0.5, or gamma(2,1) to learn it.")
    ] = None
    beta: Annotated[str | None, option("Priors", "Per component, written like --alpha.")] = None
    prior_fair: Annotated[
        str | None, option("Priors", "A coin's chance of being fair: 0.8, or beta(8,2).")
    ] = None
    prior: Annotated[list[str] | None, option("Priors", "NAME=VALUE, for a field of your own model.")] = None


@dataclass(frozen=True)
class Reading:
    """The arguments of `read_counts`."""

    vocab: Annotated[str | None, option("Reading", "A file of one word per line.")] = None
    format: Annotated[
        str | None, option("Reading", "The format, if the name and first lines do not tell it.")
    ] = None
    column: Annotated[str | None, option("Reading", "The heading or number of a table's column of text.")] = (
        None
    )
    stop_words: Annotated[str | None, option("Reading", "Words to drop: a file, or english.")] = None
    min_count: Annotated[int, option("Reading", "Drop words seen fewer times than this.")] = 1
    max_share: Annotated[float, option("Reading", "Drop words found in a larger share of the documents.")] = (
        1.0
    )


@dataclass(frozen=True)
class Sampling:
    """How long to sample."""

    chains: Annotated[int, option("Sampling", "How many chains; 4 by default.")] = 4
    warmup: Annotated[int | None, option("Sampling", "Sweeps to discard from each chain.")] = None
    draws: Annotated[
        int | None, option("Sampling", "Draws to keep from each chain; by default, as many as needed.")
    ] = None
    thin: Annotated[int | None, option("Sampling", "Sweeps between kept draws.")] = None


@dataclass(frozen=True)
class Running:
    """Where the randomness comes from, and where the work is done."""

    seed: Annotated[int, option("Sampling", "The seed; 0 by default.")] = 0
    jobs: Annotated[int | None, option("Sampling", "Tasks at once; one per core by default.")] = None
    scheduler: Annotated[
        str | None, option("Sampling", "Run the tasks on the Dask scheduler at this address.")
    ] = None


@dataclass(frozen=True)
class Output:
    """What is written, and where."""

    out: Annotated[
        Path | None, option("Output", "The folder for index.html, results.json and any draws.", "--out", "-o")
    ] = None
    no_report: Annotated[bool, option("Output", "Write no page.", "--no-report")] = False
    json: Annotated[
        bool, option("Output", "Print results.json, and nothing else, on standard output.", "--json")
    ] = False


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each group's fields as options, and hand the command the groups."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in parameters.items() if dataclasses.is_dataclass(p.annotation)
    }
    flat = [p for name, p in parameters.items() if name not in groups]
    flat += [p for group in groups.values() for p in inspect.signature(group).parameters.values()]

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        built = {
            name: group(*(values.pop(f.name) for f in dataclasses.fields(group)))
            for name, group in groups.items()
        }
        command(**values, **built)

    vars(wrapper)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    wrapper.__annotations__ = {p.name: p.annotation for p in flat}
    return wrapper
