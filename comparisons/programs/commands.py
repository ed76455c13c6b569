"""Any program that takes its files, length and seed as arguments. It is started afresh for each call."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

from bentcoin.comparisons.programs.job import ProgramJob, Runner
from bentcoin.formats import StoredDraws
from bentcoin.formats.programs.write import r_dump, stan_json
from bentcoin.models import InputError

NEEDED = (("{data}", "{data.R}"), ("{output}", "{folder}"), ("{draws}",), ("{seed}",))  # one of each
_PLACEHOLDER = re.compile("|".join(re.escape(name) for names in NEEDED for name in names))


def command_runner(text: str) -> Runner:
    """The words are split as a shell would split them, but no shell runs."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"Cannot split the command into words: {error}.") from None
    if missing := [names[0] for names in NEEDED if not any(name in text for name in names)]:
        raise InputError(
            f"The command lacks {', '.join(missing)}. Write it like this: "
            '"./sampler {data} {output} {draws} {seed}"'
        )
    if shutil.which(words[0]) is None:
        raise InputError(
            f"Cannot run {words[0]}: it is not on the PATH, nor an executable file such as ./sampler."
        )
    return partial(_run, words, Path.cwd())


def _run(words: list[str], cwd: Path, job: ProgramJob) -> StoredDraws:
    output = job.space.output
    values = {
        "{output}": output / "draws.csv",
        "{folder}": output,
        "{draws}": job.draws,
        "{seed}": job.seed(),
    }
    for placeholder, name, text in (("{data}", "data.json", stan_json), ("{data.R}", "data.R", r_dump)):
        if any(placeholder in word for word in words):
            values[placeholder] = job.space.write(name, text(job.inputs))
    job.space.run([_PLACEHOLDER.sub(lambda found: str(values[found[0]]), word) for word in words], cwd)
    return job.read()
