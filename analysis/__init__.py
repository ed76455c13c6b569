"""Work on real corpora: fitting, scoring and describing. Each name loads its module on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bentcoin.analysis.choice import TopicChoice, choose_topics
    from bentcoin.analysis.description import Description, describe
    from bentcoin.analysis.fitting import fit
    from bentcoin.analysis.fitting.result import Fit, load_fit

__all__ = ["Description", "Fit", "TopicChoice", "choose_topics", "describe", "fit", "load_fit"]

_MODULES = {
    "Description": "description",
    "Fit": "fitting.result",
    "TopicChoice": "choice",
    "choose_topics": "choice",
    "describe": "description",
    "fit": "fitting.fit",
    "load_fit": "fitting.result",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
