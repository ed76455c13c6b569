"""Why a correct sampler's draws can look wrong: a hidden order, a part never reached, or fixed labels.

Each can only turn a failure into something else.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from bentcoin.comparisons.judging.measures.diagnostics import LEAST_ESS
from bentcoin.comparisons.judging.measures.discrepancy import MEAN, Discrepancies
from bentcoin.comparisons.judging.measures.expectations import Expected
from bentcoin.comparisons.judging.measures.tally import Strides, Tally
from bentcoin.models import TopicModel
from bentcoin.models.checks.watched_indices import covering_pairs
from bentcoin.models.protocol import state_size

SLOWEST = 200  # draws per effective one: the most that is plausible where their order is hidden
FEW_VISITS = 20  # to a part of the posterior: too few for an ESS to show how long a visit lasts
FEWEST_LEFT = 200  # exact draws, in the part that the chains did reach
SIDED_DRAWS = 10_000
HIDDEN_ESS = 25  # all that is credited where the variables could hide a missed mode
REMEMBERED = 0.3  # an autocorrelation
MOST_WORK = 1e8  # numbers updated


def shows_order(tests: Discrepancies) -> bool:
    """Whether neighbouring draws are correlated, as they would not be if shuffled or interleaved."""
    values = tests.total.kept[~tests.rare]
    values = values - values.mean(axis=1, keepdims=True)
    return bool((np.vecdot(values[:, 1:], values[:, :-1]) > 0.2 * np.vecdot(values, values)).any())


def repeats_apart(tests: Discrepancies) -> bool:
    """Whether a continuous row returns to the very same values, as shuffled Metropolis draws do."""
    values, reference = tests.total.kept, tests.expected.sample.kept
    fine = tests.expected.rounding.typical * values.shape[1] < 0.04 * tests.right_sd
    for row in np.flatnonzero(fine & ~tests.rare):
        if np.unique(reference[row]).size == reference.shape[1]:
            moves = 1 + np.count_nonzero(np.diff(values[row]))
            return bool(np.unique(values[row]).size < 0.95 * moves)
    return False


def _seldom_reached(values: np.ndarray, reference: np.ndarray) -> float:
    """The highest value up to which the draws are far too few, and arrive too seldom to be counted on."""
    edges = np.sort(reference)
    due = edges.searchsorted(edges, "right") * (values.size / edges.size)
    seen = np.sort(values).searchsorted(edges, "right")
    visits = seen - np.sort(np.maximum(values[1:], values[:-1])).searchsorted(edges, "right")
    missed = (due >= 5) & (seen <= due / 2) & (visits <= FEW_VISITS)
    return edges[missed].max(initial=-np.inf)


def unreached_share(
    tests: Discrepancies, judged: np.ndarray, levels: tuple[float, float], most_ess: float
) -> tuple[float, str] | None:
    """The share of the posterior that the chains seldom reach, and where, if they are right on the rest.

    Chains that never find a mode look healthy, and their ESS cannot show what they missed. So what they
    missed is cut from the exact draws as well, and the two are compared again, at the `levels` for rows
    and for ties.
    """
    expected = tests.expected
    both = tests.total.kept, expected.sample.kept
    inside = [np.ones(each.shape[1], bool) for each in both]
    largest, where = 0, ""
    for row in np.flatnonzero(judged & ~tests.constant):
        for sign in (1, -1):
            edge = _seldom_reached(*(sign * each[row] for each in both))
            for mask, each in zip(inside, both, strict=True):
                mask &= sign * each[row] > edge
            missed = int(np.sum(sign * both[1][row] <= edge))
            if (missed := min(missed, 1) if expected.panel.rows[row].combined else missed) > largest:
                largest, where = (
                    missed,
                    f"“{expected.panel.rows[row].name}” is {'low' if sign > 0 else 'high'}",
                )
    if inside[1].all() or inside[1].sum() < FEWEST_LEFT or inside[0].mean() < 0.5:
        return None
    left = [each[:, mask] + expected.ruler.centre[:, None] for each, mask in zip(both, inside, strict=True)]
    chain = Tally.of(left[0], expected.ruler, Strides.of(len(judged), 1, left[0].shape[1]))
    within = Expected.of_sample(expected.panel, expected.ruler, Tally.of(left[1], expected.ruler, Strides(1)))
    within = replace(within, size=np.minimum(within.size, expected.size), rounding=expected.rounding)
    again = Discrepancies(within, [chain], tests.tolerance, independent=False)
    wrong = (again.p_values(most_ess, tails=False)[:, judged] < levels[0]).any() or again.wrong_ties(
        levels[1], most_ess
    )
    return None if wrong else (1 - inside[1].mean(), where)


def hides_modes(tests: Discrepancies, of_labels: bool = False) -> bool:
    """Whether the draws leave out `z`, and `z` has modes that so long a run of a plain sampler could miss.

    Such modes can overlap in all that is seen. Uncollapsed Gibbs, the slowest of the usual samplers, is
    started from exact draws and from random ones. It should forget which items shared a topic, or with
    `of_labels` which topic each had, and end at the right shares.
    """
    model, data, rng = tests.expected.panel.model, tests.expected.panel.data, np.random.default_rng(0)
    if not isinstance(model, TopicModel) or model.assignments in tests.expected.panel.returned:
        return False
    sweeps = int(np.clip(tests.total.draws / SLOWEST, 20, 400))
    starts = int(np.clip(MOST_WORK / (sweeps * state_size(model, data)), 200, 1_000))
    z = model.exact_draws(data, starts, rng)["z"]
    first, second = covering_pairs(z.shape[1]).T

    def events(z: np.ndarray) -> np.ndarray:
        return z == 0 if of_labels else z[:, first] == z[:, second]

    before = events(z)
    shares = before.mean(axis=0)
    varies, variance = np.minimum(shares, 1 - shares) * starts >= 10, shares * (1 - shares)
    state = model.given_assignments(data, np.r_[z, rng.integers(model.topics, size=z.shape)], rng)
    for _ in range(sweeps):
        state = model.uncollapsed_sweep(data, state, rng)
        settled, cold = np.split(events(state["z"]), 2)
        remembered = varies & (((before - shares) * settled).mean(axis=0) > REMEMBERED * variance)
        trapped = np.abs(cold.mean(axis=0) - shares) > 0.05 + 5 * np.sqrt(2 * variance / starts)
        if not (remembered | trapped).any():
            return False
    return True


def one_sidedness(tests: Discrepancies, labelled: np.ndarray) -> float:
    """The share of the draws that keep to one labelling: a half if they switch freely and evenly.

    It is 1 for draws that were sorted or aligned, which lie on one side of a plane through the labelled
    rows' means, and for chains that switch too seldom to be counted.
    """
    rows, total, mean = labelled & ~tests.rare, tests.total, tests.expected.mean
    hair = 0.03 * tests.right_sd  # the reference's mean is an estimate
    crosses = (total.low < mean - hair) & (total.high > mean + hair) & (tests.own_ess[:, MEAN] >= LEAST_ESS)
    scores = ((total.kept[rows, :SIDED_DRAWS] - mean[rows, None]) / tests.right_sd[rows, None]).T
    if not rows.any() or not crosses[rows].all() or not np.isfinite(scores).all():
        return 1.0
    if np.abs(tests.error[MEAN, rows]).max() < 0.1:
        return 0.5
    direction = np.zeros(scores.shape[1])
    for _ in range(15):  # Newton's method for a logistic regression in which every outcome is 1
        wrong = expit(-scores @ direction)
        curvature = (scores.T * wrong * (1 - wrong)) @ scores + 0.01 * np.eye(direction.size)
        direction += np.linalg.solve(curvature, wrong @ scores - 0.01 * direction)
    return float(np.mean(scores @ direction > 0))
