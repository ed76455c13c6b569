"""The named built-in cases, from easy to multimodal."""

import json
from functools import cache
from importlib.resources import files

from bentcoin.models import MODELS, Case, Counts
from bentcoin.models.core.naming import build_model


@cache
def builtin_cases() -> dict[str, Case]:
    """Every built-in case, by name.

    Examples
    --------
    >>> builtin_cases()["tiny"].model
    LDA(topics=2, alpha=1.0, beta=0.5)
    """
    listed = json.loads(files(__package__).joinpath("cases.json").read_text("utf-8"))
    return {entry["name"]: _case(**entry) for entry in listed}


def _case(
    name: str, model: str, priors: dict, description: str, counts: list, words: list | None = None
) -> Case:
    return Case(name, build_model(MODELS[model], priors), Counts(counts, words), description)
