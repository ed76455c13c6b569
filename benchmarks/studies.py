"""Every long statistical study, one after another. It takes about 80 minutes, and needs simuk and CmdStan."""

import subprocess
import sys
from pathlib import Path

STUDIES = [
    ["verdicts.py"],
    ["evidence.py", "coverage"],
    ["priors.py", "compare"],
    ["own_models.py", "bugs"],
    ["own_models.py", "right"],
    ["languages.py"],
]

if __name__ == "__main__":
    runs = [
        subprocess.run([sys.executable, *study], cwd=Path(__file__).parent, check=False) for study in STUDIES
    ]
    sys.exit(any(run.returncode for run in runs))
