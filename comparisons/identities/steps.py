"""The length and the direction of each move, from some draws."""

import numpy as np

from bentcoin.comparisons.identities.moves import LIMIT, Geometry, Moves
from bentcoin.comparisons.identities.plan import Target
from bentcoin.models.declared.model import DeclaredModel

LONGEST_STEP = 1.5
REFUSED = 0.14  # how far below a half the mean of `a` should be: a step of about 1.2 conditional SDs


def first_moves(targets: list[Target]) -> Moves:
    """Each with a step of one scale."""
    start, stop, together, labels = np.array(
        [(t.start, t.stop, t.together, t.labels) for t in targets]
    ).T.copy()
    return Moves(start, stop, together, labels, np.ones(len(targets)))


def adjust(factor: np.ndarray, chance: np.ndarray) -> None:
    """For a normal conditional, `a` falls short of a half by an eighth of the squared step."""
    ratio = np.where(chance < 0.05, 1 / 6, np.sqrt(REFUSED / np.maximum(0.5 - chance, REFUSED / 4)))
    factor[:] = np.minimum(factor * ratio, LONGEST_STEP)


@np.errstate(all="ignore")
def geometry_of(model: DeclaredModel, results: np.ndarray, together: bool) -> Geometry:
    """By quantiles, which heavy tails leave alone. There are directions only for moves `together`."""
    density, results = model.declaration.density, np.nan_to_num(results, posinf=0, neginf=0)
    low, centre, high = np.quantile(results, [0.16, 0.5, 0.84], axis=0)
    scale = np.where(high > low, (high - low) / 2, results.std(axis=0))
    scale[: density.free.size][density.discrete] = scale[: density.free.size][density.discrete].clip(1)
    scale[~(scale > 1e-14 * np.abs(centre))] = 1.0
    deviations, directions = results - centre, np.empty((0, 0))
    for name, at in density.free.places.items():  # a transform may reverse the order, and “too high” with it
        if (own := deviations[:, density.values][:, density.state.places[name]]).shape[
            1
        ] == at.stop - at.start:
            scale[at] *= np.where(np.sign(own * deviations[:, at]).mean(axis=0) < -0.9, -1, 1)
    if together:
        # Each direction is a weighted sum of the draws, so it keeps to any ridge on which they lie.
        free = deviations[:, : density.free.size] * ~density.discrete
        weights = 1 / (1 + (np.abs(free / scale[: free.shape[1]]).max(axis=1) / 5) ** 4)
        scores = np.clip(deviations / scale, -2 * LIMIT, 2 * LIMIT)
        scores -= weights @ scores / weights.sum()
        directions = (scores.T * weights) @ free / np.sqrt(weights.sum() * (weights @ scores**2))[:, None]
    return Geometry(centre, scale, np.nan_to_num(directions), density.discrete)
