"""Work on real corpora: fitting, scoring and describing. Each name loads its module on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bentcoin.analysis.choice import TopicChoice, choose_topics
    from bentcoin.analysis.description import Description, describe
    from bentcoin.analysis.fitting.methods import fit
    from bentcoin.analysis.fitting.result import Fit, load_fit

__all__ = ["Description", "Fit", "TopicChoice", "choose_topics", "describe", "fit", "load_fit"]

_MODULES = "description", "fitting.result", "fitting.methods", "choice"  # the lightest first


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
