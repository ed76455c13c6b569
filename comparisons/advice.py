"""What to do after draws fail or get no verdict. Every remedy ends in something that can be typed."""

import inspect
import math
import shlex
from collections.abc import Mapping, Sequence

from bentcoin.comparisons.verdicts import Judgement
from bentcoin.models import MODELS, Model
from bentcoin.models.core.naming import describe_model
from bentcoin.models.declared.model import DeclaredModel

NONE_IN_REACH = "No verdict is in reach"
MOST_STORED = 1e8  # draws that another program could be asked to make

MENDS = {
    "twins": "Give each chain its own random numbers",
    "divergences": "Raise adapt_delta in Stan, or its like in your program",
    "nan": "Look for a division of zero by zero",
    "infinite": "Look for probabilities that underflow to zero",
    "order": "Save the draws in their order, with columns `chain` and `draw`",
    "labels": "Check the draws as they were before any relabelling",
    "digits": "Save the draws with more digits",
}
"""By cause, the faults that no longer run would mend."""


def round_up(number: float) -> int:
    """To two significant digits."""
    unit = 10 ** max(0, math.floor(math.log10(number)) - 1)
    return math.ceil(number / unit) * unit


def file_spec(thing: object) -> str | None:
    """As `file.py:name`, a function or class that the command line could load again."""
    module, name = inspect.getmodule(thing), getattr(thing, "__qualname__", "")
    file = getattr(module, "__file__", None) or ""
    if module is None or getattr(module, name, None) is not thing or not file.endswith(".py"):
        return None
    # A script would run again, and a package's or a test suite's module may not import on its own.
    alone = module.__name__ != "__main__" and not module.__package__ and "@pytest_ar" not in vars(module)
    return f"{file}:{name}" if alone else None


def model_spec(model: Model) -> str | None:
    """The model as the command line names it, if it can."""
    if isinstance(model, DeclaredModel):
        return model.spec or None
    return describe_model(model).name if type(model) in MODELS.values() else file_spec(type(model))


def audit_command(model: Model, sampler: Sequence[str] = ("FILE.py:sample",)) -> str:
    """The command that tests a sampler's code."""
    return f"`{shlex.join(['bentcoin', 'audit', model_spec(model) or 'MODEL', *sampler])}`"


def with_options(options: Mapping[str, object]) -> str:
    """The same command, with these options."""
    return f"Run it again with `{' '.join(f'--{name} {value}' for name, value in options.items())}`."


def for_stored_draws(judgement: Judgement, model: Model) -> str:
    """The remedy for draws that only their maker can make again."""
    audit, cause = audit_command(model), judgement.cause
    if judgement.verdict != "inconclusive":
        fail = f"If the priors and the data are the sampler's own, test its code with {audit}."
        return fail if judgement.verdict == "fail" else ""
    if cause in ("order", "labels"):  # the draws may be as the sampler made them, and then it is at fault
        return f"{MENDS[cause]}. If that was done, test the sampler's code with {audit}."
    if cause in MENDS:
        return f"{MENDS[cause]}, and run `bentcoin check` on the new draws."
    if cause == "drift":
        return (
            f"Warm up about five times as long, take at least {max(20, judgement.draws):,} draws per chain, "
            "and run `bentcoin check` on those."
        )
    if cause == "short" and judgement.identities and judgement.thin > 1:  # no more draws would be measured
        looser = math.ceil(130 * judgement.bound) / 100 if judgement.bound < 0.38 else None
        return (
            with_options({"tolerance": looser})
            if looser
            else f"{NONE_IN_REACH} for so large a model. Use less data."
        )
    draws = judgement.draws * judgement.longer
    if cause == "disagreement" or not draws * judgement.chains <= (
        1e7 if cause == "nothing" else MOST_STORED
    ):
        return f"{NONE_IN_REACH} from such draws of these data. Test the sampler's code with {audit}."
    longer = f"about {round_up(draws):,} draws per chain, or thin that much more"
    if cause in ("stuck", "unreached", "split"):
        return f"If it is only slow, take {longer}. To tell a wrong sampler from a slow one, run {audit}."
    instead = f" If that is too many, run {audit}." * (judgement.longer > 100)
    return f"Take {longer}, and run `bentcoin check` on those.{instead}"
