"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from bentcoin.cli.job import exit_status, job, say
from bentcoin.cli.options import (
    DataName,
    Engines,
    ModelName,
    Output,
    Priors,
    Reading,
    Running,
    Sampling,
    Tolerance,
    option,
    with_groups,
)

app = typer.Typer(
    help="Discrete and topic models with exact answers, fast samplers, and checks for any sampler.",
    epilog="Exit status: 0 done or pass, 1 fail, 2 bad input, 3 inconclusive, 4 internal error.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The output folder of an earlier run.")]


@app.command()
@with_groups
def report(
    *,
    engines: Engines = "numba,pymc",
    tolerance: Tolerance = 0.1,
    sampling: Sampling,
    running: Running,
    output: Output,
) -> None:
    """Run the whole zoo on its built-in cases, and write the report with the lecture companion."""
    with job(output, "bentcoin-report") as run:
        from bentcoin.analysis.lectures import lectures
        from bentcoin.comparisons import run_zoo
        from bentcoin.formats import cached_corpus

        result = run_zoo(engines=engines, tolerance=tolerance, **vars(sampling), **run.settings(running))
        corpora = {name: data for name in ("kos", "nips") if (data := cached_corpus(name))}
        run.finish(result, lectures=lectures(corpora, running.seed))


@app.command()
@with_groups
def compare(
    model: ModelName,
    data: DataName,
    *,
    engines: Engines = "numba,pymc",
    tolerance: Tolerance = 0.1,
    priors: Priors,
    reading: Reading,
    sampling: Sampling,
    running: Running,
    output: Output,
) -> None:
    """Set the exact answer, PyMC and our numba sampler side by side."""
    with job(output, "bentcoin-compare", "draws.nc") as run:
        from bentcoin import comparisons
        from bentcoin.cli.inputs import load_data, load_model
        from bentcoin.formats import write_draws

        result = comparisons.compare(
            load_model(model, priors, data),
            load_data(data, reading),
            engines=engines,
            tolerance=tolerance,
            **vars(sampling),
            **run.settings(running),
        )
        tree = result.draws
        run.finish(result, {} if tree is None else {"draws.nc": lambda path: write_draws(path, tree)})


@app.command()
@with_groups
def evidence(
    model: ModelName,
    data: DataName,
    *,
    estimate: Annotated[
        bool, option("", "Estimate it even where the exact value is in reach.", "--estimate")
    ] = False,
    bounds: Annotated[
        bool, option("", "Bound it from both sides, on data simulated to the shape of DATA.", "--bounds")
    ] = False,
    target: Annotated[float, typer.Option(help="The standard error to reach, in nats.")] = 0.1,
    seconds: Annotated[
        float, typer.Option(help="The most work to spend on an estimate, in seconds of one core.")
    ] = 60,
    priors: Priors,
    reading: Reading,
    running: Running,
    output: Output,
) -> None:
    """Give the log evidence: exact where that is in reach, and otherwise an estimate with its error."""
    with job(output, None) as run:
        from bentcoin import comparisons
        from bentcoin.cli.inputs import load_data, load_model, several_topics

        first, topics = (priors, None) if bounds else several_topics(priors)
        problem = load_model(model, first, data), load_data(data, reading)
        settings = {"target": target, "seconds": seconds, **run.settings(running)}
        if bounds:
            run.finish(comparisons.bound_evidence(*problem, **settings))
        run.finish(comparisons.evidence(*problem, estimate=estimate, topics=topics, **settings))


@app.command()
@with_groups
def fit(
    model: ModelName,
    data: DataName,
    *,
    test: Annotated[str | None, option("", "Held-out documents to score.")] = None,
    method: Annotated[str | None, option("", "em, for a point fit of the mixture.")] = None,
    max_sweeps: Annotated[
        int | None, option("Sampling", "The budget of a run whose length is not given.")
    ] = None,
    priors: Priors,
    reading: Reading,
    sampling: Sampling,
    running: Running,
    output: Output,
) -> None:
    """Fit with the fast sampler alone. After an interruption, the same command resumes."""
    from bentcoin import analysis

    with job(output, "bentcoin-fit", *analysis.TopicChoice.file_names) as run:
        from bentcoin.cli.inputs import load_data, load_model, several_topics

        assert run.folder is not None
        first, topics = several_topics(priors)
        problem = load_model(model, first, data), load_data(data, reading)
        # Frequency limits belong to the training data; test words are matched to what they leave.
        held_out = (
            None
            if test is None
            else load_data(test, replace(reading, stop_words=None, min_count=1, max_share=1.0))
        )
        settings: dict[str, Any] = {
            "test": held_out,
            "method": method,
            "max_sweeps": max_sweeps,
            "checkpoint": run.folder.checkpoint,
        }
        settings |= vars(sampling) | run.settings(running)
        result = (
            analysis.choose_topics(*problem, topics, **settings)
            if topics
            else analysis.fit(*problem, **settings)
        )
        run.finish(result, result.files())


@app.command()
@with_groups
def check(
    model: ModelName,
    data: DataName,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="ArviZ netCDF, CmdStan CSV, CODA, or CSV from R or pandas."),
    ],
    *,
    rename: Annotated[list[str] | None, option("", "THEIRS=OURS, to rename a variable.", "--map")] = None,
    labels_from: Annotated[
        int | None, option("", "0 or 1, if the draws do not show where their labels start.")
    ] = None,
    tolerance: Tolerance = 0.1,
    priors: Priors,
    reading: Reading,
    running: Running,
    output: Output,
) -> None:
    """Judge draws that another program wrote. Every prior must be given."""
    with job(output, "bentcoin-check") as run:
        from bentcoin import comparisons
        from bentcoin.cli.inputs import load_data, load_model, pairs

        names = pairs((part for text in rename or () for part in text.split(",")), "--map")
        result = comparisons.check(
            load_model(model, priors, data, explicit=True),
            load_data(data, reading),
            files,
            rename=names,
            labels_from=labels_from,
            tolerance=tolerance,
            **run.settings(running),
        )
        run.finish(result)


@app.command()
@with_groups
def audit(
    model: ModelName,
    sampler: Annotated[
        str,
        typer.Argument(
            metavar="SAMPLER",
            help="file.py:function, module:function, bentcoin, tomotopy, lda-package or sklearn.",
        ),
    ],
    *,
    data: Annotated[
        str | None, option("", "Audit on these data at the given priors, not on the audit's own cases.")
    ] = None,
    case: Annotated[str | None, option("", "Run only this one of the audit's cases.")] = None,
    skip: Annotated[str, option("", "Any of conditional,invariance,geweke,calibration,scale.")] = "",
    timeout: Annotated[float, typer.Option(help="Seconds after which a call counts as a hang.")] = 120,
    tolerance: Tolerance = 0.01,
    priors: Priors,
    reading: Reading,
    running: Running,
    output: Output,
) -> None:
    """Test a sampler's code on cases chosen to magnify bugs."""
    with job(output, "bentcoin-audit") as run:
        from bentcoin import comparisons
        from bentcoin.cli.inputs import load_data, load_model

        if data is None and priors != Priors():
            say("The audit's cases bring their own priors, except Gamma ones. To use yours, add --data.")
        result = comparisons.audit(
            load_model(model, priors, data, topics=2) if data is None else load_model(model, priors, data),
            sampler,
            data=None if data is None else load_data(data, reading),
            case=case,
            skip=skip.replace(",", " ").split(),
            timeout=timeout,
            tolerance=tolerance,
            notify=say,
            **run.settings(running),
        )
        run.finish(result)


@app.command()
@with_groups
def export(
    model: ModelName,
    data: DataName,
    *,
    chains: Annotated[int, typer.Option(help="Chains of exact draws.")] = 10,
    draws: Annotated[int, typer.Option(help="Exact draws per chain.")] = 1000,
    seed: Annotated[int, typer.Option(help="The seed.")] = 0,
    priors: Priors,
    reading: Reading,
    output: Output,
) -> None:
    """Write data for Stan and JAGS, reference values, and exact draws."""
    with job(output, "bentcoin-export", "data.json", "data.R", "draws.nc") as run:
        from bentcoin import comparisons
        from bentcoin.cli.inputs import load_data, load_model

        problem = load_model(model, priors, data), load_data(data, reading)
        result = comparisons.export(
            *problem, name=Path(data).stem[:40] or "data", chains=chains, draws=draws, seed=seed
        )
        run.finish(result, result.files())


@app.command()
@with_groups
def describe(data: DataName, *, reading: Reading, output: Output) -> None:
    """Give a corpus's sizes and frequent words, and with -o its Zipf plot."""
    with job(output, None) as run:
        from bentcoin import analysis
        from bentcoin.cli.inputs import load_data

        run.finish(analysis.describe(load_data(data, reading)))


@app.command()
@with_groups
def transform(folder: Folder, data: DataName, *, reading: Reading) -> None:
    """Print new documents' topic proportions under a saved fit, as CSV."""
    with exit_status():
        from tempfile import TemporaryDirectory

        from bentcoin.analysis import load_fit
        from bentcoin.cli.inputs import load_data
        from bentcoin.formats import write_table

        with TemporaryDirectory() as scratch:
            write_table(
                table := Path(scratch, "table.csv"), load_fit(folder).transform(load_data(data, reading))
            )
            print(table.read_text("utf-8-sig"), end="")


@app.command()
def render(folder: Folder) -> None:
    """Print a saved result's page again, without sampling again."""
    with exit_status():
        from bentcoin import reports
        from bentcoin.formats import read_results

        typer.echo(
            reports.render(read_results(folder / "results.json" if folder.is_dir() else folder)).encode()
        )


@app.command()
def cases() -> None:
    """List the built-in cases. Each name serves as DATA, and brings its priors."""
    from bentcoin.comparisons import builtin_cases

    for case in builtin_cases().values():
        print(f"{case.name:24} {case.model!r}\n{'':24} {case.description}")
