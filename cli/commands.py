"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from bentcoin.cli import options
from bentcoin.cli.job import exit_status, job, say
from bentcoin.cli.options import (
    AnyProblem,
    Output,
    Priors,
    Problem,
    Reading,
    Running,
    Sampling,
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
    engines: options.Engines = "numba,pymc",
    tolerance: options.Tolerance = 0.1,
    seconds: options.Seconds = None,
    sampling: Sampling,
    running: Running,
    output: Output,
) -> None:
    """Run the whole zoo on its built-in cases, and write the report with the lecture companion."""
    with job(output, "bentcoin-report") as run:
        from bentcoin.analysis.lectures import lectures
        from bentcoin.comparisons import run_zoo
        from bentcoin.formats import cached_corpus

        settings = {"seconds": seconds, **vars(sampling), **run.settings(running)}
        result = run_zoo(engines=engines, tolerance=tolerance, **settings)
        corpora = {name: data for name in ("kos", "nips") if (data := cached_corpus(name))}
        run.finish(result, lectures=lectures(corpora, running.seed))


@app.command()
@with_groups
def compare(
    problem: AnyProblem,
    *,
    engines: options.Engines = "numba,pymc",
    tolerance: Annotated[
        float | None, option("The largest error a pass may miss; 0.1 SD by default.")
    ] = None,
    seconds: options.Seconds = None,
    nuts: Annotated[bool, option("Keep PyMC to NUTS, even where that is slower.", "--nuts")] = False,
    sampler: options.SamplerName = None,
    command: options.Command = None,
    sampling: Sampling,
    running: Running,
    output: Output,
) -> None:
    """Set the exact answer, PyMC and our numba sampler side by side."""
    with job(output, "bentcoin-compare", "draws.nc") as run:
        from bentcoin import comparisons
        from bentcoin.cli import inputs

        sampler = inputs.chosen_sampler(sampler, command)
        settings = {"seconds": seconds, "nuts": nuts, **vars(sampling), **run.settings(running)}
        run.finish(
            comparisons.compare(
                *problem.load(), engines=engines, tolerance=tolerance, sampler=sampler, **settings
            )
        )


@app.command()
@with_groups
def evidence(
    problem: Problem,
    *,
    estimate: Annotated[bool, option("Estimate it even if it could be exact.", "--estimate")] = False,
    bounds: Annotated[bool, option("Bound it, on data simulated like DATA.", "--bounds")] = False,
    target: Annotated[float, typer.Option(help="The standard error to reach, in nats.")] = 0.1,
    seconds: Annotated[
        float, typer.Option(help="The most work for an estimate, in seconds of one core.")
    ] = 60,
    running: Running,
    output: Output,
) -> None:
    """Give the log evidence: exact where that is in reach, and otherwise an estimate with its error."""
    with job(output, None) as run:
        from bentcoin import comparisons
        from bentcoin.cli import inputs
        from bentcoin.models.core.limits import refuse_unused

        settings = {"target": target, "seconds": seconds, **run.settings(running)}
        if bounds:
            refuse_unused("Bounds are always estimated", estimate=estimate or None)
            run.finish(comparisons.bound_evidence(*problem.load(), **settings))
        first, topics = inputs.several_topics(problem)
        settings |= {"estimate": estimate, "topics": topics, "of_leader": True}
        run.finish(comparisons.evidence(*first.load(), **settings))


@app.command()
@with_groups
def fit(
    problem: Problem,
    *,
    test: Annotated[str | None, option("Held-out documents to score.")] = None,
    method: Annotated[str | None, option("em, for a point fit of the mixture.")] = None,
    sampler: options.SamplerName = None,
    max_sweeps: Annotated[int | None, option("The budget of a run whose length is not given.")] = None,
    sampling: Sampling,
    running: Running,
    output: Output,
) -> None:
    """Fit with the fast sampler alone. After an interruption, the same command resumes."""
    from bentcoin import analysis

    with job(output, "bentcoin-fit", *analysis.TopicChoice.file_names) as run:
        from bentcoin.analysis.fitting.checkpoints import require_unused
        from bentcoin.analysis.fitting.methods import keeps_checkpoints
        from bentcoin.cli import inputs

        assert run.folder is not None
        first, topics = inputs.several_topics(problem)
        (model, data), settings = first.load(), vars(sampling) | run.settings(running)
        settings |= {"method": method, "max_sweeps": max_sweeps, "sampler": sampler}
        if test is not None:  # frequency limits belong to the training data, and test words are matched to it
            settings["test"] = inputs.load_data(
                test, replace(problem.reading, stop_words=None, min_count=1, max_share=1.0)
            )
        if keeps_checkpoints(model, method, sampler):
            settings["checkpoint"] = run.folder.checkpoint
        else:
            require_unused(run.folder.checkpoint)
        if topics:
            run.finish(analysis.choose_topics(model, data, topics, **settings))
        run.finish(analysis.fit(model, data, **settings))


@app.command()
@with_groups
def check(
    problem: AnyProblem,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE...",
            help="ArviZ netCDF, CmdStan CSV, CODA, CSV from R or pandas, or MALLET's states.",
        ),
    ] = None,
    *,
    rename: Annotated[list[str] | None, option("THEIRS=OURS, to rename a variable.", "--map")] = None,
    labels_from: Annotated[int | None, option("0 or 1, if the draws do not show where labels start.")] = None,
    tolerance: options.Tolerance = 0.1,
    running: Running,
    output: Output,
) -> None:
    """Judge draws that another program wrote. Every prior must be given, except with MALLET's states."""
    with job(output, "bentcoin-check") as run:
        from bentcoin import comparisons
        from bentcoin.cli import inputs
        from bentcoin.models import InputError

        files = files or []
        if problem.data and inputs.names_pymc(problem.model):  # which takes no DATA
            problem, files = replace(problem, data=""), [Path(problem.data), *files]
        if not files:
            raise InputError("Give the files of draws, after the model and any data.")
        names = inputs.pairs((part for text in rename or () for part in text.split(",")), "--map")
        settings: dict[str, Any] = {
            "rename": names,
            "labels_from": labels_from,
            "tolerance": tolerance,
        } | run.settings(running)
        run.finish(
            comparisons.check(*problem.load(explicit=True, **inputs.priors_of(files)), files, **settings)
        )


@app.command()
@with_groups
def audit(
    model: options.ModelName,
    sampler: Annotated[
        str | None,
        typer.Argument(
            metavar="SAMPLER",
            help="file.py:function, module:function, a JAGS, Stan or R file, bentcoin, or a name such as "
            "textbook or tomotopy.",
        ),
    ] = None,
    *,
    command: options.Command = None,
    data: Annotated[str | None, option("Audit on these data and priors, not the built-in cases.")] = None,
    case: Annotated[str | None, option("Run only this one of the audit's cases.")] = None,
    skip: Annotated[str, option("Any of conditional,invariance,geweke,calibration,scale.")] = "",
    timeout: Annotated[float, typer.Option(help="Seconds after which a call counts as a hang.")] = 120,
    tolerance: Annotated[
        float | None,
        option("The largest error a pass may miss: 0.01 SD, or 0.05 for a PyMC model or a program."),
    ] = None,
    priors: Priors,
    reading: Reading,
    running: Running,
    output: Output,
) -> None:
    """Test a sampler's code on cases chosen to magnify bugs."""
    with job(output, "bentcoin-audit") as run:
        from bentcoin import comparisons
        from bentcoin.cli import inputs
        from bentcoin.models import InputError

        if (chosen := inputs.chosen_sampler(sampler, command, timeout)) is None:
            raise InputError("Give a SAMPLER, or --command.")
        built, counts = AnyProblem(model, priors, reading, data=data).load() if data else (None, None)
        settings: dict[str, Any] = {
            "case": case,
            "skip": skip.replace(",", " ").split(),
            "timeout": timeout,
            "notify": say,
        }
        settings |= {"data": counts, "tolerance": tolerance} | run.settings(running)
        run.finish(
            comparisons.audit(built or inputs.model_to_audit(model, priors, reading), chosen, **settings)
        )


@app.command()
@with_groups
def export(
    problem: AnyProblem,
    *,
    chains: Annotated[int, typer.Option(help="Chains of exact draws.")] = 10,
    draws: Annotated[int, typer.Option(help="Exact draws per chain.")] = 1000,
    seed: Annotated[int, typer.Option(help="The seed.")] = 0,
    output: Output,
) -> None:
    """Write data for Stan and JAGS, reference values, and exact draws."""
    with job(output, "bentcoin-export", "data.json", "data.R", "draws.nc") as run:
        from bentcoin import comparisons

        name = Path(problem.data).stem[:40] or "data"
        run.finish(comparisons.export(*problem.load(), name=name, chains=chains, draws=draws, seed=seed))


@app.command()
@with_groups
def describe(data: options.DataName, *, reading: Reading, output: Output) -> None:
    """Give a corpus's sizes and frequent words, and with -o its Zipf plot."""
    with job(output, None) as run:
        from bentcoin import analysis
        from bentcoin.cli import inputs

        run.finish(analysis.describe(inputs.load_data(data, reading)))


@app.command()
@with_groups
def transform(folder: Folder, data: options.DataName, *, reading: Reading) -> None:
    """Print new documents' topic proportions under a saved fit, as CSV."""
    with exit_status():
        from tempfile import TemporaryDirectory

        from bentcoin.analysis import load_fit
        from bentcoin.cli import inputs
        from bentcoin.formats import write_table

        with TemporaryDirectory() as scratch:
            proportions = load_fit(folder).transform(inputs.load_data(data, reading))
            write_table(table := Path(scratch, "table.csv"), proportions)
            print(table.read_text("utf-8-sig"), end="")


@app.command()
def render(folder: Folder) -> None:
    """Print a saved result's page again, without sampling again."""
    with exit_status():
        from bentcoin import reports
        from bentcoin.formats import read_results

        results = read_results(folder / "results.json" if folder.is_dir() else folder)
        typer.echo(reports.render(results).encode())


@app.command()
def cases() -> None:
    """List the built-in cases. Each name serves as DATA, and brings its priors."""
    from bentcoin.comparisons import builtin_cases

    for case in builtin_cases().values():
        print(f"{case.name:24} {case.model!r}\n{'':24} {case.description}")
