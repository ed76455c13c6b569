"""All that is compared for one set of draws: the model's quantities, and its families, one row each."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from bentcoin.comparisons.judging.measures.values import checkable, evaluate
from bentcoin.models import Bayesian, Draws, Family, InputError, Quantity
from bentcoin.models.checks.elements import plain_families
from bentcoin.models.protocol import Data, HasFamilies, Moments

FEWEST_COMBINED = 16  # a family this large is also judged as a whole, for an error that its members share
COMBINATIONS = {
    "weighted sum": "Of the members, each in its own posterior SDs and cut off at three.",
    "signed sum": "Of the members with mixed signs, each in its own posterior SDs and cut off at three.",
    "sum of squares": "Of the members, each in its own posterior SDs and cut off at three.",
}

type Scales = dict[str, tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Row:
    """One number per draw. `family` is None for one of the model's own quantities."""

    name: str
    definition: str
    family: Family | None = None
    combined: bool = False
    exact: Callable[[], Moments] | None = None
    event: bool = False
    ruled_out: bool = False

    @property
    def labelled(self) -> bool:
        """Whether it holds only for chains that switch labels."""
        return bool(self.family and self.family.labelled)


def group_starts(family: Family) -> np.ndarray:
    """Where each group of members starts. There are none if all are judged singly."""
    size = len(family.members)
    groups = family.most // len(COMBINATIONS) if size > family.most else 0
    return np.arange(groups) * size // max(groups, 1)


def _is_combined(family: Family) -> bool:
    return len(family.members) >= min(FEWEST_COMBINED, family.most + 1) and not family.labelled


def _named(quantities: list[Quantity]) -> list[Quantity]:
    if len({quantity.name for quantity in quantities}) == len(quantities):
        return quantities
    return [replace(q, name=f"{q.name} ({index + 1})") for index, q in enumerate(quantities)]


class Panel:
    """The rows that the `returned` variables suffice for, chosen before any of their values is seen.

    Without `labels`, their frequencies are left out, as they must be where another sampler is the reference.
    `unchecked` names the quantities that need `missing` variables, and `unread` those that no row reads.
    """

    def __init__(
        self,
        model: Bayesian,
        data: Data,
        returned: Collection[str],
        labels: bool = True,
        scales: Scales | None = None,
    ) -> None:
        self.model, self.data, self.returned = model, data, tuple(returned)
        self._labels, self._scales = labels, scales or {}
        every = _named(list(model.quantities(data)))
        own = (
            model.families(data)
            if isinstance(model, HasFamilies)
            else plain_families(model.variables(data), data)
        )
        quantities = checkable(every, returned)
        self.families = [f for f in checkable(own, returned) if len(f.members) and (labels or not f.labelled)]
        if not quantities and not self.families:
            needs = sorted({" and ".join(quantity.needs) for quantity in every}, key=len)
            raise InputError(
                f"Nothing can be judged from {', '.join(returned)}. The quantities need "
                f"{'; or '.join(needs)}."
            )
        read = {name for each in (quantities, self.families) for item in each for name in item.needs}
        self.unread = [name for name in returned if name not in read]
        self.missing = sorted({name for quantity in every for name in quantity.needs} - set(returned))
        self.unchecked = [quantity.name for quantity in every if quantity not in quantities]
        self.rows = [
            Row(q.name, q.definition, exact=q.exact, event=q.event, ruled_out=q.ruled_out) for q in quantities
        ]
        self._functions = [quantity.evaluate for quantity in quantities]
        for family in self.families:
            self._add(family, {quantity.name for quantity in quantities})

    def __reduce__(self) -> tuple[Any, ...]:
        return Panel, (self.model, self.data, self.returned, self._labels, self._scales)

    def scaled(self, typical: Callable[[], Draws]) -> Self:
        """The panel, with members put on one scale by some posterior draws before they are combined."""
        combined = list(filter(_is_combined, self.families))
        draws = typical() if combined else {}
        for family in combined:
            values = np.nan_to_num(evaluate([family.evaluate], draws))
            centre = values.mean(axis=1)
            self._scales[_key(family)] = centre, values.std(axis=1) + 1e-9 + 1e-6 * np.abs(centre)
        return self

    def evaluate(self, draws: Draws) -> np.ndarray:
        """The values, as rows × draws."""
        return evaluate(self._functions, {name: draws[name] for name in self.returned})

    def _add(self, family: Family, taken: set[str]) -> None:
        starts, size = group_starts(family), len(family.members)
        names = [] if starts.size else [family.name.format(member) for member in family.members]
        singles = [index for index, name in enumerate(names) if name not in taken]
        self.rows += [Row(names[index], family.definition, family) for index in singles]
        if _is_combined(family):
            spans = [*zip(starts, np.r_[starts[1:], size][: starts.size] - 1, strict=True), (0, size - 1)]
            for kind, meaning in COMBINATIONS.items():
                for first, last in spans:
                    name = (
                        f"{kind} of {last - first + 1} quantities, starting with "
                        f"‘{family.name.format(family.members[first])}’"
                    )
                    self.rows.append(Row(name, f"{meaning} {family.definition}".strip(), family, True))
        fixed = np.random.default_rng(0)
        weights = fixed.uniform(1, 2, size), fixed.choice([-1.0, 1.0], size)
        self._functions.append(partial(self._of_family, family, singles, starts, *weights))

    def _of_family(
        self,
        family: Family,
        singles: list[int],
        starts: np.ndarray,
        weights: np.ndarray,
        signs: np.ndarray,
        draws: Draws,
    ) -> np.ndarray:
        values = np.ascontiguousarray(family.evaluate(draws).T)
        rows = [values if len(singles) == len(values) else values[singles]]
        if _is_combined(family):
            centre, scale = self._scales[_key(family)]
            scores = np.clip((values - centre[:, None]) / scale[:, None], -3, 3)
            weighted = scores * weights[:, None]
            for terms in (weighted, weighted * signs[:, None], weighted * scores):
                groups = [part.sum(axis=0, keepdims=True) for part in np.split(terms, starts[1:])]
                rows += [*groups, sum(groups[1:], groups[0])] if starts.size else groups
        return (np.concatenate(rows) if len(rows) > 1 else rows[0]).T


def _key(family: Family) -> str:
    return family.name.format(family.members[0])
