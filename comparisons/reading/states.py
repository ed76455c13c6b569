"""From pieces of draws to states in the model's own terms, with what was assumed on the way."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from bentcoin.comparisons.judging.measures.values import each_chain, pooled
from bentcoin.comparisons.reading.arrange import arrange
from bentcoin.formats import StoredDraws
from bentcoin.formats.draws.pieces import Piece
from bentcoin.formats.draws.states import TopicState
from bentcoin.models import LDA, Draws, InputError, Model
from bentcoin.models.protocol import Data, unknown_priors
from bentcoin.samplers.functions.conform import conform, first_label
from bentcoin.samplers.functions.digits import Digits, digits_by_name

SAME = 1e-5  # priors that differ by less were only printed differently


def _same(first: Iterable[Any], second: Iterable[Any]) -> bool:
    return all(np.allclose(a, b, SAME, 0) for a, b in zip(first, second, strict=True))


class StateReader:
    """Reads the way that the `first` two pieces call for.

    `names` are the variables that they hold, and `foreign` what else they hold. With `own_priors`, each
    state is judged under the priors that came with it.
    """

    def __init__(
        self,
        model: Model,
        data: Data,
        first: list[Piece],
        rename: Mapping[str, str],
        labels_from: int | None,
    ) -> None:
        self.model, self.data, self._rename = model, data, rename
        self.digits: dict[str, Digits] = {}
        self._last: tuple[TopicState, np.ndarray] | None = None
        self.own_priors, piece = False, first[0][1]
        if isinstance(piece, StoredDraws):
            variables = model.variables(data)
            saved, self.assumptions, self.foreign = arrange(piece, variables, data, rename)
            self.first_label = first_label(saved, variables) if labels_from is None else labels_from
            self.names, self.digits = list(saved), digits_by_name(saved, variables)
            return
        if not isinstance(model, LDA):
            raise InputError(f"{piece.name} is a state of LDA, not of {type(model).__name__}.")
        self.names, self.foreign, self.first_label = ["z"], [], 0
        self.assumptions = self._about_priors(
            model, [state for _, state in first if isinstance(state, TopicState)]
        )

    def _about_priors(self, model: LDA, states: list[TopicState]) -> list[str]:
        own = [(state.alpha, state.beta) for state in states]
        if states[0].alpha.size != model.topics:
            raise InputError(
                f"{states[0].name} has {states[0].alpha.size} topics, but the model has {model.topics}."
            )
        if not unknown_priors(model) and all(_same(each, model.concentrations(self.data)) for each in own):
            return []
        self.own_priors = bool(unknown_priors(model) or np.ptp(own[0][0]) or not _same(own[0], own[-1]))
        if self.own_priors:
            return [_OPTIMISED]
        alpha, beta = own[0][0][0], own[0][1]
        return [
            f"The states say that they were drawn with alpha={alpha:g} per topic and beta={beta:g}, but "
            "were judged under the priors given."
        ]

    def chains(self, pieces: Iterable[Piece]) -> Iterator[Iterator[Draws]]:
        """Each chain's states. One chain must be used up before the next is taken."""
        for _, own in groupby(pieces, key=lambda piece: piece[0]):
            yield (state for _, piece in own for state in self._states(piece))

    def _states(self, piece: StoredDraws | TopicState) -> list[Draws]:
        if isinstance(piece, TopicState):
            return [self._of_program(piece)]
        saved = arrange(piece, self.model.variables(self.data), self.data, self._rename)[0]
        if list(saved) != self.names:
            raise InputError(f"Some draws hold {', '.join(self.names)}, and others {', '.join(saved)}.")
        leading = next(iter(saved.values())).shape[:2]
        return each_chain(pooled(conform(saved, self.model, self.data, leading, self.first_label or 0)))

    def _of_program(self, state: TopicState) -> Draws:
        last, places = self._last or (state, state.places_in(self.data))
        if state.alpha.size != last.alpha.size:
            raise InputError(f"{state.name} and {last.name} differ in their numbers of topics.")
        if not (np.array_equal(state.documents, last.documents) and np.array_equal(state.words, last.words)):
            places = state.places_in(self.data)
        if not self.own_priors and not _same((state.alpha, state.beta), (last.alpha, last.beta)):
            self.own_priors = True
            self.assumptions.append(_OPTIMISED)
        self._last = state, places
        priors = {"alpha": state.alpha, "beta": np.array(state.beta)} if self.own_priors else {}
        return {"z": state.topics[places], **priors}


_OPTIMISED = "The priors were being optimised, so each state was judged under its own."
