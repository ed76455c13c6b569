"""An R function, run by one `Rscript` that has loaded its file."""

from functools import partial
from pathlib import Path

from bentcoin.comparisons.programs.job import ProgramJob, Runner, require_program
from bentcoin.formats import StoredDraws
from bentcoin.formats.programs.write import r_dump


def r_runner(path: Path, warmup: int) -> Runner:
    """The function does its own warm-up."""
    require_program("Rscript", "r-base-core", "r")
    return partial(_run, path)


def _run(path: Path, job: ProgramJob) -> StoredDraws:
    job.space.write("data.R", r_dump(job.inputs, empty=True))
    arguments: list[str | Path] = ["Rscript", Path(__file__).with_name("serve.R"), path, job.space.folder]
    job.space.ask(arguments, path.parent, f"{job.draws} {job.seed()}\n")
    return job.read()
