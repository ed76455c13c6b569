"""Each command on a small and a large input: as a fresh process, and as a second call in a running Python.

python benchmarks/commands.py docword.nips.txt.gz
"""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from table import header, row
from typer.testing import CliRunner

from bentcoin.cli.commands import app

LINES = [
    "describe tiny",
    "describe {corpus} -o described",
    "evidence lda tiny",
    "evidence lda three-documents",
    "evidence dirichlet-multinomial {corpus}",
    "export lda tiny -o small",
    "export lda three-documents -o large",
    "check lda tiny small/draws.nc",
    "check lda three-documents large/draws.nc",
    "compare beta-bernoulli HHTH",
    "compare lda three-documents",
    "fit lda tiny",
    "fit lda {corpus} --topics 20 --warmup 40 --draws 10 -o fitted",
    "fit mixture {corpus} --topics 20 --warmup 40 --draws 10",
    "render fitted",
    "audit beta-bernoulli bentcoin",
]


def seconds(work, *arguments, **options):
    began = time.perf_counter()
    work(*arguments, **options)
    return f"{time.perf_counter() - began:.2f}"


def main():
    corpus = Path(sys.argv[1]).resolve()
    header("Command", "Fresh process, s", "Running Python, s")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for line in LINES:
            words = [word.format(corpus=corpus) for word in line.split()]
            CliRunner().invoke(app, words, catch_exceptions=False)  # compile, and import
            command = [sys.executable, "-m", "bentcoin.cli", *words]
            fresh = seconds(subprocess.run, command, capture_output=True, check=True)
            row(
                f"`{line.format(corpus='CORPUS').split(' -o ')[0]}`",
                fresh,
                seconds(CliRunner().invoke, app, words),
            )


if __name__ == "__main__":
    main()
