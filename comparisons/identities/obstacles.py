"""What fails draws at sight, and what stands between their imbalances and a verdict."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from bentcoin.comparisons.identities import wording
from bentcoin.comparisons.identities.balance import Balance
from bentcoin.comparisons.identities.imbalances import RARE, SIGHTINGS, Imbalances
from bentcoin.comparisons.identities.moves import FEATURES
from bentcoin.comparisons.identities.screening import VISITS
from bentcoin.comparisons.judging.examination import Rules
from bentcoin.comparisons.judging.measures.diagnostics import LEAST_ESS
from bentcoin.comparisons.judging.obstacles import Obstacle
from bentcoin.comparisons.verdicts import Identity

LOST_TO_ROUNDING = 0.02  # the share of the draws that it may leave without a density
STRAYS = 0.001  # of the draws: three times what the posterior could have
UNREACHED = 0.003  # of the posterior, beyond every chain
DOUBT = 0.005  # the level at which the tests together block a pass


def ruled_out(chains: Sequence[Balance], rules: Rules, rounded: bool) -> tuple[str, str] | None:
    """The reason and the diagnosis, for draws that no slow mixing leads to."""
    impossible = float(np.mean([chain.impossible for chain in chains]))
    if impossible > LOST_TO_ROUNDING * (rounded or any(chain.outside for chain in chains)):
        return f"The model gives {100 * impossible:.3g}% of the draws a density of zero.", wording.IMPOSSIBLE
    if rules.order == "unknown" or any(chain.recurs for chain in chains):  # one spell could look like many
        return None
    if clipped := [chain.clipped for chain in chains if chain.clipped]:
        return f"“{clipped[0]}” lies on a bound far more often than the density allows.", wording.CLIPPED
    share = np.mean([chain.strays[0] for chain in chains])
    if share > STRAYS and sum(chain.strays[1] - 1 for chain in chains) >= VISITS:
        return (
            f"Again and again, in {share:.1%} of the draws, the chains jump to where the density is "
            "next to nothing.",
            wording.STRAYS,
        )
    return None


def stuck(found: Imbalances, chains: Sequence[Balance]) -> list[list[str]]:
    """For each chain, what never changes although the density often favours a change."""
    names = np.array([target.name for target in chains[0].targets])[found.alone]
    often = max(RARE, SIGHTINGS * chains[0].stride / chains[0].draws)
    return [names[chain.still & (chain.sums[found.alone, FEATURES] > often)].tolist() for chain in chains]


def illness(found: Imbalances, chains: Sequence[Balance], divergences: int, rules: Rules) -> Obstacle | None:
    """Why the draws can neither pass nor fail."""
    for number, names in enumerate(stuck(found, chains), 1):
        if names and rules.order != "independent":
            return Obstacle("stuck", f"Chain {number} is stuck: “{names[0]}” never changes.")
    if coarse := sorted({name for chain in chains for name in chain.coarse}):
        return Obstacle("digits", f"The values were saved with too few digits to judge {', '.join(coarse)}.")
    if rules.order in ("claimed", "unknown") and any(chain.recurs for chain in chains):
        return Obstacle("order", "Values recur far apart, as if the draws were shuffled or resampled.")
    for (first, one), (second, other) in combinations(enumerate(chains[:50], 1), 2):
        if found.varies.any() and np.array_equal(one.kept, other.kept, equal_nan=True):
            return Obstacle("twins", f"Chains {first} and {second} are identical.")
    return Obstacle("divergences", f"{divergences:,} draws diverged.") if divergences else None


def _unmeasured(chains: Sequence[Balance], tolerance: float) -> Obstacle | None:
    """Draws that the moves say nothing of, if there are enough to matter."""
    if (outside := float(np.mean([chain.outside for chain in chains]))) > tolerance / 5:
        return Obstacle(
            "digits", f"No fault was found, but {outside:.0%} of the draws lie within rounding of a bound."
        )
    shares, _, ratios = zip(*(chain.strays for chain in chains), strict=True)
    if np.mean(shares) > STRAYS or max(ratios) > np.log(1e5 * len(chains) * chains[0].draws):
        return Obstacle(
            "drift",
            "Some draws lie far out, where the density is next to nothing. Warm-up could explain that.",
        )
    return None


def _unreached(chains: Sequence[Balance]) -> Obstacle | None:
    flow, index = min(chain.unreached for chain in chains)
    if flow > UNREACHED:
        name = [target.name for target in chains[0].targets if not target.together][index]
        return Obstacle(
            "unreached",
            f"The density has mass beyond the range of the draws of “{name}”. A wrong sampler cuts off "
            "a tail, but so does a slow one.",
        )
    return None


def _too_few(
    found: Imbalances, rows: list[Identity], bound: float, p: float, tolerance: float
) -> Obstacle | None:
    if all(row.status == "rare" for row in rows):
        return Obstacle("nothing", "Nothing was compared: under the model, every unknown is all but certain.")
    if fixed := [
        r.name
        for r, a in zip(rows, found.chance[: found.alone.size][found.alone], strict=True)
        if not a and r.status != "rare"
    ]:
        return Obstacle(
            "nothing",
            f"“{fixed[0]}” cannot change on its own, as under a fixed sum, so no small move can judge it.",
        )
    names = [*(row.name for row in rows), "log likelihood", "log density"]
    across = np.where(found.varies, np.nan_to_num(found.across), np.inf)
    worst = int(across.argmin())
    if across[worst] < LEAST_ESS <= found.within[worst] / 4:
        return Obstacle("split", f"Each chain is steady, but they disagree on “{names[worst]}”.")
    if across[worst] < LEAST_ESS:
        return Obstacle(
            "unhealthy",
            f"No fault was found, but “{names[worst]}” has an ESS of {across[worst]:.0f}, below {LEAST_ESS}.",
        )
    if not bound <= tolerance:
        name = max((row for row in rows if row.status != "rare"), key=lambda row: row.bound).name
        unseen = f"an error of {bound:.2g} posterior SD" if bound < 3 else "any error"
        return Obstacle(
            "short",
            f"No fault was found, but {unseen} in “{name}” could have gone unseen; the tolerance is "
            f"{tolerance:g}.",
        )
    if p < DOUBT:
        return Obstacle(
            "doubt", "The draws are too far out of balance to pass, but chance could still explain it."
        )
    return None


def shortfall(
    found: Imbalances,
    chains: Sequence[Balance],
    rows: list[Identity],
    bound: float,
    p: float,
    tolerance: float,
) -> Obstacle | None:
    """Why draws with no fault still do not pass. `p` is that of all the tests together."""
    return _unmeasured(chains, tolerance) or _too_few(found, rows, bound, p, tolerance) or _unreached(chains)
