"""A JAGS model, run by one `jags` that is handed a script for each call."""

from functools import partial
from pathlib import Path

import numpy as np

from bentcoin.comparisons.programs.job import ProgramJob, Runner, names_in, require_program
from bentcoin.formats import StoredDraws
from bentcoin.formats.programs.write import r_dump
from bentcoin.formats.source import read_text
from bentcoin.samplers.functions.users import SamplerError

UNDERFLOW = 0.03  # a Gamma draw of this shape is 0 in double precision once in 5 billion times
PADDING = "\n" * 2**14  # JAGS reads its script in blocks, and acts on none until it is full
_SCRIPT = """model in "model.jags"
data in "data.R"
compile
parameters in "seed.R"
initialize
update {warmup}
{monitors}
update {draws}
coda *, stem("output/CODA")
model clear
data clear
pwd
"""


def jags_runner(path: Path, warmup: int) -> Runner:
    """The model as the file holds it now."""
    require_program("jags", "jags", "jags")
    return partial(_run, read_text(path), warmup)


def _run(code: str, warmup: int, job: ProgramJob) -> StoredDraws:
    """Decline what is no fault of the model: under sparse priors, JAGS's draws can round to 0 or 1."""
    underflow = NotImplementedError(f"JAGS's draws underflow with a prior as small as {job.least_prior:g}")
    try:
        stored = _chain(code, warmup, job)
    except SamplerError as error:
        if "Slicer stuck at value with infinite density" in str(error):
            raise NotImplementedError(
                "JAGS's slice sampler got stuck where the density is infinite"
            ) from None
        if job.least_prior < UNDERFLOW and "Error in node" in str(error):
            raise underflow from None
        raise
    if job.least_prior < UNDERFLOW and not all(np.isfinite(v).all() for v in stored.variables.values()):
        raise underflow
    return stored


def _chain(code: str, warmup: int, job: ProgramJob) -> StoredDraws:
    names = names_in(code)
    if not (monitored := [name for name in job.wanted if name in names]):
        raise SamplerError(f"The program has none of the model's variables: {', '.join(job.wanted)}.")
    job.space.write("model.jags", code + "\n")  # without which a last comment is a syntax error
    used = {name: values for name, values in job.inputs.items() if name in names and np.size(values)}
    job.space.write("data.R", r_dump(used or job.inputs))  # it warns of unused data, but cannot read none
    job.space.write("seed.R", f'".RNG.name" <- "base::Mersenne-Twister"\n".RNG.seed" <- {job.seed()}\n')
    monitors = "\n".join(f"monitor {name}" for name in monitored)
    script = _SCRIPT.format(warmup=warmup, monitors=monitors, draws=job.draws)
    # Given a script by name it stops at the first error, where at its prompt it would carry on.
    job.space.ask(["jags", "/dev/stdin"], job.space.folder, script + PADDING)
    return job.read()
