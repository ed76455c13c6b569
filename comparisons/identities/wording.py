"""What a failure of the identities is put down to, and what a pass leaves out."""

from collections.abc import Sequence

import numpy as np

from bentcoin.comparisons.identities.balance import Balance
from bentcoin.comparisons.identities.imbalances import Imbalances
from bentcoin.comparisons.identities.moves import DENSITY, GAPS, LIKELIHOOD, LOCATION, SPREAD, TIES
from bentcoin.comparisons.verdicts import Identity
from bentcoin.models.declared.model import DeclaredModel

IMPOSSIBLE = (
    "Look for a value beyond its bounds, a variable that was left on a transformed scale, or labels that "
    "are numbered otherwise than in PyMC."
)
CLIPPED = "Look for a value that is clipped to its bound, where it should be drawn again or refused."
STRAYS = "Look for a move that is accepted without its test, or a number that overflows."
OUT_OF_ORDER = (
    "The draws are further off than independent ones would be. Their order is unknown, so autocorrelation "
    "could explain it."
)
_WAYS = {
    LOCATION: ("is too high", "is too low"),
    SPREAD: ("is too widely spread", "is too narrowly spread"),
    DENSITY: ("keeps too much to where the density is high", "strays too much to where the density is low"),
    LIKELIHOOD: ("follows the data too closely", "follows the data too little"),
    GAPS: ("takes some values too often and their neighbours too seldom",) * 2,
    TIES: ("depends on them too much", "depends on them too little"),
}


def failure(model: DeclaredModel, found: Imbalances, p: np.ndarray, compared: int) -> tuple[str, str]:
    """The reason and the diagnosis. `p` is infinite for the tests that did not fail."""
    failed = np.isfinite(p)
    with np.errstate(all="ignore"):
        scores = np.where(failed, np.abs(found.mean) / found.standard_error, 0)
    alone = np.array([not target.together for target in found.targets])
    # A variable's own update shows most plainly in the moves of that variable alone.
    telling = scores * alone[:, None] if failed[alone].any() else scores
    index, feature = np.unravel_index((telling * [1, 0.9, 0.7, 0.7, 0.6, 0.7]).argmax(), scores.shape)
    target, error = found.targets[index], found.error[index, feature]
    size = f" by about {abs(error):.2g} posterior SD" if target.together and abs(error) < 1 else ""
    reason = (
        f"{'Given the other unknowns, ' * (not target.together)}“{target.name}” "
        f"{_WAYS[int(feature)][int(found.mean[index, feature] > 0)]}{size}: {scores[index, feature]:.1f} "
        f"standard errors from balance. {failed.sum():,} of {compared:,} tests fail."
    )
    worst = dict.fromkeys(model.declaration.variables, 0.0)
    for each, score in zip(found.targets, telling.max(axis=1), strict=True):
        if each.variable:
            worst[each.variable] = max(worst[each.variable], score)
    off = sorted((name for name in worst if worst[name]), key=lambda name: -worst[name])
    if not off:
        return reason, ""
    others = f" Also off, perhaps as a result: {', '.join(off[1:4])}." * bool(off[1:])
    hint = ""
    if model.declaration.density.transforms[off[0]] is not None and feature == LOCATION:
        hint = " If it moves on another scale, check the Jacobian; and check each rate against a scale."
    elif feature in (SPREAD, DENSITY, TIES):
        hint = " Check for a stale value, and each SD against a variance."
    return reason, f"Look first at the update of {off[0]}.{others}{hint}"


def caveats(
    model: DeclaredModel, found: Imbalances, chains: Sequence[Balance], rows: list[Identity]
) -> list[str]:
    """What the bound does not cover."""
    sizes = {t.variable: t.stop - t.start for t in found.targets[::-1] if t.stop - t.start > 1}
    said = model.caveats + [
        f"{name} is judged in groups of up to {size} elements, so an error in just one could be {size} times "
        "the bound."
        for name, size in sizes.items()
    ]
    if rare := [row.name for row in rows if row.status == "rare"]:
        more = f" and {len(rare) - 1:,} more" * (len(rare) > 1)
        said.append(
            f"The bound leaves out what hardly ever changes, by the draws and the density: “{rare[0]}”{more}."
        )
    if (outside := np.mean([chain.outside for chain in chains])) > 0.001:
        said.append(f"{outside:.1%} of the draws lie within rounding of a bound, and are not judged.")
    if chains[0].stride > 1:
        said.append(f"To save time, one draw in {chains[0].stride} was measured.")
    return said
