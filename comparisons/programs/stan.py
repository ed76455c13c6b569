"""A Stan program. cmdstanpy compiles it once, and each call runs the executable."""

import hashlib
import re
import tempfile
from functools import partial
from pathlib import Path

from bentcoin.comparisons.programs.job import ProgramJob, Runner
from bentcoin.comparisons.programs.workspace import SHOWN_LINES
from bentcoin.formats import StoredDraws
from bentcoin.formats.programs.write import stan_json
from bentcoin.formats.source import read_text
from bentcoin.formats.storage.disk import writing
from bentcoin.models import InputError
from bentcoin.samplers.functions.peers import require_extra

ADAPT_DELTAS = (0.95, 0.99, 0.999)  # each is tried if the one before gave divergences
_INCLUDE = re.compile(r"""^\s*#include\s+["<]?([^\s">]+)""", re.MULTILINE)


def stan_runner(path: Path, warmup: int) -> Runner:
    """This compiles, so that no worker has to, and no timeout covers it."""
    return partial(_run, _compiled(path), warmup)


def _run(executable: Path, warmup: int, job: ProgramJob) -> StoredDraws:
    """Not by cmdstanpy's `sample`, whose process and files would outlive a worker that is killed."""
    job.space.write("data.json", stan_json(job.inputs))
    for delta in ADAPT_DELTAS:
        method = ["sample", f"num_samples={job.draws}", f"num_warmup={warmup}", "adapt", f"delta={delta}"]
        files = ["data", "file=data.json", "output", "file=output/draws.csv", "sig_figs=17"]
        job.space.run([executable, *method, *files, "random", f"seed={job.seed()}"], job.space.folder)
        if not (stored := job.read()).divergences:
            break
    return stored


def _sources(path: Path, folder: Path, found: dict[Path, str]) -> dict[Path, str]:
    """The text of a file, and of all that it includes from the folder."""
    if path not in found and path.is_file():
        found[path] = read_text(path)
        for name in _INCLUDE.findall(found[path]):
            _sources((folder / name).resolve(), folder, found)
    return found


def _compiled(path: Path) -> Path:
    """The executable in our cache, which is named after the program's text and the CmdStan that built it."""
    require_extra("cmdstanpy", "stan")
    import cmdstanpy
    import pooch
    from filelock import FileLock

    try:
        cmdstan = cmdstanpy.cmdstan_path()
    except ValueError:
        raise InputError(
            "This needs CmdStan. Install it with: conda install -c conda-forge cmdstan (or with: "
            "install_cmdstan). If you have it, set CMDSTAN to its folder."
        ) from None
    sources = list(_sources(path, path.parent, {}).values())
    digest = hashlib.sha256(repr((sources, cmdstan, cmdstanpy.cmdstan_version())).encode()).hexdigest()
    cache = Path(pooch.os_cache("bentcoin"), "stan")
    executable = cache / digest[:24]
    with writing(cache):
        cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"), cmdstanpy.disable_logging():
        if not executable.exists():
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                _build(path, sources[0], Path(folder)).replace(executable)
    return executable


def _build(path: Path, code: str, folder: Path) -> Path:
    """CmdStan's makefile hands paths to a shell, so it sees the user's folder only through a link."""
    from cmdstanpy import compile_stan_file

    (copy := folder / "model.stan").write_text(code, "utf-8")
    (link := folder / "include").symlink_to(path.parent)
    try:
        return Path(compile_stan_file(copy, stanc_options={"include-paths": [str(link)]}))
    except (ValueError, RuntimeError) as error:
        console = str(error).replace(f"'{copy.name}'", f"'{path.name}'")
    own = re.search(r"^(?:Syntax|Semantic) error.*?(?=^make|\Z)", console, re.MULTILINE | re.DOTALL)
    lines = own[0].splitlines() if own else console.splitlines()[-SHOWN_LINES:]
    raise InputError("\n".join([f"Stan cannot compile {path.name}:", *lines]).strip())
