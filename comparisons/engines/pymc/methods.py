"""Which of the PyMC engine's methods to try on a model, and in what order."""

from bentcoin.comparisons.engines.method import SamplingMethod
from bentcoin.comparisons.engines.pymc.metropolis import CollapsedMetropolis
from bentcoin.comparisons.engines.pymc.nuts import CompoundSteps, Nuts
from bentcoin.comparisons.engines.pymc.setup import ensure_compile_folder
from bentcoin.comparisons.engines.runs import SECONDS
from bentcoin.models import Model
from bentcoin.models.protocol import Collapsed, Data, DeclaresCollapsed
from bentcoin.samplers import Progress

FEWEST_SWEEPS = 30_000  # that Metropolis needs for a verdict
SPARSE = 0.1  # below this concentration NUTS is far the slower
MILD = 0.5  # and from this one it is quick


def pymc_methods(
    model: Model, data: Data, budget: float, nuts: bool, jobs: int | None, progress: Progress
) -> list[SamplingMethod]:
    """The likeliest to be quick comes first. With `nuts`, the collapsed declaration is left out."""
    ensure_compile_folder()
    declared = model.to_pymc(data)
    names = [name for name in model.variables(data) if name in declared.named_vars]
    kind = CompoundSteps if declared.discrete_value_vars else Nuts
    direct = kind(declared, names, jobs, progress)
    if nuts or not (collapsed := _collapsed(model, data)):
        return [direct]
    metropolis = CollapsedMetropolis(collapsed, model, data, jobs, progress)
    if metropolis.sweep_seconds * FEWEST_SWEEPS > max(budget, SECONDS) and kind is Nuts:
        return [direct]
    if collapsed.concentration < SPARSE:
        return [metropolis]
    return [direct, metropolis] if collapsed.concentration >= MILD else [metropolis, direct]


def _collapsed(model: Model, data: Data) -> Collapsed | None:
    """A subclass that declares itself anew must be judged on that, and not on its parent's collapsed form."""
    own = next(vars(kind) for kind in type(model).__mro__ if "to_pymc" in vars(kind))
    if not isinstance(model, DeclaresCollapsed) or "to_collapsed_pymc" not in own:
        return None
    return model.to_collapsed_pymc(data)
