"""The draws that small moves cannot judge: on a bound, with no density, far out, or missing from a tail."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from bentcoin.comparisons.identities.moves import Region
from bentcoin.comparisons.identities.steps import geometry_of
from bentcoin.models.declared.model import DeclaredModel
from bentcoin.samplers.functions.digits import Digits

LOOKED_AT = 2_000
GRAINS = 21  # half-steps of rounding, within which a value counts as on a bound
GUARD = 1e-10  # of an unknown's spread: what a guard against log(0) may move a value by
UNDERFLOW = 1e-38  # in single precision
VISITS = 30  # to a place, before chance or one slow spell is ruled out
REACH = 100  # margins from a bound, within which the density there is followed
STEPS = np.array([-0.8, -0.5, -0.25, 0.25, 0.5, 0.8])  # of the range of the draws
FAR, UNLIKELY = 4, 8  # a distance in scales, and a log ratio of densities


def _visits(there: np.ndarray) -> np.ndarray:
    """How often the chain arrives, for each column of a mask."""
    return (there[1:] & ~there[:-1]).sum(axis=0) + there[0]


class Screening:
    """One chain's `states`, with the density's `results` for them, and the `region` that moves keep to.

    `outside` marks the draws within rounding of a bound, and `impossible` those that have no density.
    """

    def __init__(
        self, model: DeclaredModel, states: np.ndarray, observed: np.ndarray, digits: Mapping[str, Digits]
    ) -> None:
        self._model, self._declaration, self._observed = model, model.declaration, observed
        self._density = density = model.declaration.density
        self.states, self.results, self._mean = states, density(states, observed), states.mean(axis=0)
        self.rounding = self._rounding(digits)
        self._margins = GRAINS * self.rounding
        self.region = self._region()
        self._beyond = states < self.region.low[density.values], states > self.region.high[density.values]
        self.outside = (self._beyond[0] | self._beyond[1]).any(axis=1)
        self.impossible = self._impossible()

    def _rounding(self, digits: Mapping[str, Digits]) -> np.ndarray:
        """How far each value may be from the one that was meant."""
        states, some = self.states, self.states[:: len(self.states) // LOOKED_AT + 1]
        guarded = np.zeros(states.shape[1], bool)
        for rows in (states.argmin(axis=0), states.argmax(axis=0)):  # an end that recurs, and is no bound
            ends = states[rows, np.arange(rows.size)]
            guarded |= (_visits(states == ends) > 1) & np.isfinite(self.results[rows, -1])
        spread = np.ptp(np.quantile(some, [0.1, 0.9], axis=0), axis=0)
        found = 1e-15 * np.abs(states) + GUARD * spread * guarded + 1e-290
        for name, at in self._declaration.state.places.items():
            if self._declaration.variables[name].discrete:
                found[:, at] = 0
            elif name in digits:
                gaps = np.diff(np.unique(some[:, at]))  # which show a grid too coarse to be taken for digits
                grain = digits[name].grain and max(digits[name].grain, gaps.min() if gaps.size else 0)
                relative = 5 * 10.0 ** -(digits[name].significant or np.inf)
                found[:, at] += np.maximum(grain / 2, relative * np.abs(states[:, at])) + UNDERFLOW
        return found

    def _pulled(self, rows: np.ndarray) -> np.ndarray:
        """Some of the states, with each value moved off any bound."""
        return self.states[rows] + np.sign(self._mean - self.states[rows]) * self._margins[rows]

    def _region(self) -> Region:
        """Values next to a bound are left out, and so are the moves that would lead there."""
        declaration, density, states = self._declaration, self._density, self.states
        low, high = np.full((2, density.values.stop), [[-np.inf], [np.inf]])
        for name, at in density.free.places.items():  # an unknown range is taken to be that of the draws
            seen = (
                states[:, declaration.state.places[name]] if np.isnan(density.low[at]).any() else np.zeros(1)
            )
            low[at] = np.nan_to_num(density.low[at], nan=seen.min(), neginf=-np.inf)
            high[at] = np.nan_to_num(density.high[at], nan=seen.max(), posinf=np.inf)
        for name, at in declaration.state.places.items():
            places = np.arange(at.start, at.stop if density.transforms[name] is not None else 0)
            for ends, sign in ((low, -1), (high, 1)):
                for part in np.array_split(places, places.size // 200 + 1):
                    rows = (sign * states[:, part]).argmax(axis=0)
                    beyond, margin = self._pulled(rows), sign * self._margins[rows, part]
                    beyond[np.arange(part.size), part] = states[rows, part] + margin
                    free = density(beyond, self._observed)[:, density.free.places[name]]
                    lost = ~np.isfinite(free).all(axis=1)
                    ends[density.values.start + part[lost]] = (states[rows, part] - margin)[lost]
        rules = [each.rule(label) for each in declaration.relabellings for label in range(each.labels - 1)]
        weights = np.array([rule[0] for rule in rules]).reshape(len(rules), declaration.state.size)
        return Region(low, high, density.values.start, weights, np.array([rule[1] for rule in rules], int))

    def _impossible(self) -> np.ndarray:
        """No density even when pulled off any bound, or a broken constraint."""
        density, states = self._density, self.states
        lost = ~np.isfinite(self.results[:, -1])
        lost[lost] = ~np.isfinite(density(self._pulled(lost), self._observed)[:, -1])
        slack = 2 * self._margins + 1e-3 * states.std(axis=0) + 1e-6 * np.abs(states)
        return lost | ((np.abs(self.results[:, density.values] - states) > slack).any(axis=1) & ~self.outside)

    def clipped(self) -> str:
        """An unknown with more draws on a bound than beside it, where the density calls for far fewer."""
        names = [name for each in self._declaration.names.values() for name in each]
        for beyond, ends, sign in zip(self._beyond, self.region[:2], (1, -1), strict=True):
            for place in np.flatnonzero(_visits(beyond) >= VISITS):
                rows, edge = (
                    np.flatnonzero(beyond[:, place])[:VISITS],
                    ends[self._density.values.start + place],
                )
                reach, near, further = (
                    REACH * self._margins[rows, place].max(),
                    *[self._pulled(rows) for _ in range(2)],
                )
                near[:, place], further[:, place] = edge, edge + sign * reach
                logs = [self._density.untransformed(each, self._observed) for each in (near, further)]
                beside = np.sum(sign * (self.states[:, place] - edge) < reach) - beyond[:, place].sum()
                if (logs[1] > logs[0] - math.log(REACH) / 2).all() and beside < beyond[:, place].sum():
                    return names[place]
        return ""

    @np.errstate(all="ignore")
    def strays(self) -> tuple[float, int, float]:
        """The draws that are far less likely than a state half as far out: share, visits and worst log ratio.

        Halving k coordinates about a fixed centre is one-to-one, so in the posterior it multiplies the
        density by 2ᵏ R with a chance of at most 1 / R. Each single coordinate is tried, and all at once.
        """
        density, usable = self._density, ~self.outside & ~self.impossible
        if not usable.any():
            return 0.0, 0, 0.0
        geometry = geometry_of(self._model, self.results[usable][:: usable.sum() // LOOKED_AT + 1], False)
        free = slice(density.free.size)
        deviations = np.nan_to_num(self.results[:, free] - geometry.centre[free]) * usable[:, None]
        scores, ratios = np.abs(deviations / geometry.scale[free]), np.zeros(len(usable))
        for row in np.flatnonzero(scores.max(axis=1) > FAR)[:LOOKED_AT]:
            for moved in (np.arange(scores.shape[1]) == scores[row].argmax(), np.ones(scores.shape[1], bool)):
                shift = -deviations[row] * moved / 2
                new = density(
                    self.states[[row]], self._observed, np.where(density.discrete, shift.round(), shift)
                )
                ratio = new[0, -1] - self.results[row, -1] - moved.sum() * math.log(2) - math.log(moved.size)
                ratios[row] = np.fmax(ratios[row], ratio)
        return float(np.mean(ratios > UNLIKELY)), int(_visits(ratios > UNLIKELY)), float(ratios.max())

    @np.errstate(all="ignore")
    def unreached(self, columns: list[int], rng: np.random.Generator) -> tuple[float, int]:
        """The largest flow past the range of the draws, and which of the continuous `columns` has it.

        The posterior has at least so much mass out there. Such long steps find a tail that was cut.
        """
        density, usable = self._density, np.flatnonzero(~self.outside & ~self.impossible)
        found, width = np.zeros(len(columns)), slice(self.region.low.size)
        for index, column in enumerate(columns if usable.size else ()):
            low, high = (end(self.results[usable, column]) for end in (np.min, np.max))
            for step in () if density.discrete[column] else STEPS * (high - low):
                rows, shift = rng.choice(usable, 50), step * (np.arange(density.free.size) == column)
                new = density(self.states[rows], self._observed, shift)
                counts = ((new[:, column] < low) | (new[:, column] > high)) & np.isfinite(new[:, -1])
                counts &= ((self.region.low <= new[:, width]) & (new[:, width] <= self.region.high)).all(
                    axis=1
                )
                for each in self._declaration.relabellings:
                    counts &= (each.sort(new[:, density.values]) == new[:, density.values]).all(axis=1)
                found[index] += (
                    expit(new[:, -1] - self.results[rows, -1])[counts].sum() / rows.size / STEPS.size
                )
        return float(found.max()), int(found.argmax())

    @np.errstate(all="ignore")
    def recurs(self) -> bool:
        """Whether a continuous unknown returns to the very same values, as shuffled Metropolis draws do."""
        for name, at in self._declaration.state.places.items():
            values, rounding = self.states[~self.outside, at.start], self.rounding[~self.outside, at.start]
            if self._declaration.variables[name].discrete or not values.size:
                continue
            by_chance = np.median(rounding) * values.size / np.ptp(np.quantile(values, [0.25, 0.75]))
            returns = 1 + np.count_nonzero(np.diff(values)) - np.unique(values).size
            if by_chance < 0.04 and returns > (2 if by_chance < 1e-5 else 0.05 * values.size):
                return True
        return False
