import ast
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ORDER = ["models", "samplers", "formats", "comparisons", "analysis", "reports", "cli"]


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (
                name.split(".")[1]
                for alias in node.names
                if (name := prefix + alias.name).startswith("bentcoin.")
            )


@pytest.mark.parametrize("folder", ORDER)
def test_a_folder_imports_only_those_before_it(folder):
    files = list((ROOT / folder).rglob("*.py"))
    allowed = ORDER[: ORDER.index(folder) + 1]
    assert files
    assert [
        (path.name, other) for path in files for other in imported_folders(path) if other not in allowed
    ] == []


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        (
            "import bentcoin.models, bentcoin.samplers.kernels.lda.gibbs, bentcoin.samplers.mixture, "
            "bentcoin.samplers.beta_bernoulli",
            "pymc arviz matplotlib",
        ),
        ("import bentcoin.cli.commands", "numpy"),
        (
            "import bentcoin.comparisons as c, bentcoin.models as m; c.evidence(m.BetaBernoulli(), 'H')",
            "numba pandas xarray scipy.stats",
        ),
    ],
)
def test_heavy_libraries_load_only_when_needed(code, heavy):
    probe = f"{code}; import sys; print([name for name in {heavy.split()} if name in sys.modules])"
    assert (
        subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )


def test_no_code_branches_on_a_topic_models_name():
    for folder in ORDER[2:]:
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text("utf-8"))):
                if isinstance(node, ast.If | ast.IfExp | ast.Match):
                    test = ast.unparse(node.subject if isinstance(node, ast.Match) else node.test)
                    assert not any(
                        name in test for name in ("Mixture", "PLSA", "'mixture'", "'plsa'", "'lda'")
                    ), path


def test_no_two_classes_share_a_name():
    trees = [ast.parse(path.read_text("utf-8")) for folder in ORDER for path in (ROOT / folder).rglob("*.py")]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_no_template_asks_for_a_models_name():
    for path in (ROOT / "reports/templates").iterdir():
        assert not re.search(r"""["'](lda|mixture|plsa|beta-bernoulli)["']""", path.read_text("utf-8")), path
