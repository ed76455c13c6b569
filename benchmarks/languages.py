"""Audit right and wrong LDA programs in JAGS, Stan and R from the command line, as in docs/languages.md."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from table import header, row

EXAMPLES = Path(__file__).parents[1] / "docs/examples"
# For each language, each fault as the text to replace in its example, and what replaces it.
FAULTS = {
    "jags": {
        "beta is doubled": ("ddirch(beta)", "ddirch(2 * beta)"),
        "every token uses the first document's theta": ("theta[doc[n], 1:K]", "theta[1, 1:K]"),
    },
    "stan": {
        "beta is doubled": ("dirichlet(beta)", "dirichlet(2 * beta)"),
        "theta has no prior": ("theta ~ dirichlet(alpha);", ""),
    },
    "R": {
        "the topic's total is left out": (" / (totals + sum(data$beta))", ""),
        "beta is not summed over the words": ("sum(data$beta)", "data$beta[w]"),
    },
}


def source(language, fault=None):
    text = (EXAMPLES / f"lda.{language}").read_text("utf-8")
    if fault is None:
        return text
    right, wrong = FAULTS[language][fault]
    assert text.count(right) == 1
    return text.replace(right, wrong)


def verdict_on(language, fault):
    with TemporaryDirectory() as folder:
        Path(folder, f"lda.{language}").write_text(source(language, fault), "utf-8")
        line = [sys.executable, "-m", "bentcoin.cli", "audit", "lda", f"lda.{language}", "-o", "out"]
        done = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=False)
        if (results := Path(folder, "out/results.json")).exists():
            return json.loads(results.read_text("utf-8"))["verdict"]
    print(done.stderr, file=sys.stderr)
    return "error"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", help=f"any of {', '.join(FAULTS)}; by default all")
    languages, mistakes = parser.parse_args().languages or FAULTS, 0
    header("Program", "Fault", "Verdict", "Seconds")
    for language in languages:
        for fault in (None, *FAULTS[language]):
            began, verdict = time.perf_counter(), verdict_on(language, fault)
            row(f"`lda.{language}`", fault or "none", verdict, f"{time.perf_counter() - began:.0f}")
            mistakes += verdict != ("fail" if fault else "pass")
    return mistakes > 0


if __name__ == "__main__":
    sys.exit(main())
