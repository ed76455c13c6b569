"""The draws that `check` is handed, with the model and the data that they may bring."""

from collections.abc import Mapping
from typing import Any, cast

from bentcoin.comparisons.judging.measures.expectations import has_exact_judge
from bentcoin.comparisons.judging.measures.values import common, length_of
from bentcoin.comparisons.judging.reference import is_small
from bentcoin.comparisons.reading.arrange import arrange
from bentcoin.comparisons.reading.states import StateReader
from bentcoin.formats import StoredDraws
from bentcoin.formats.draws.pieces import as_stored, in_pieces, peek
from bentcoin.formats.draws.states import TopicState
from bentcoin.formats.draws.stored import check_lengths
from bentcoin.models import Draws, InputError, Model
from bentcoin.models.core.naming import build_model
from bentcoin.models.declared.model import DeclaredModel, as_problem
from bentcoin.models.protocol import Data, HasConditionals, unknown_priors
from bentcoin.samplers.functions.conform import conform


class DrawSource:
    """The draws, of which nothing is read twice, and no more at once than the judge needs."""

    def __init__(
        self, model: Model | type, data: Any, draws: Any, rename: Mapping[str, str], labels_from: int | None
    ) -> None:
        self._draws, self._rename = draws, rename
        if data is not None or isinstance(model, DeclaredModel):
            model, data = as_problem(model, data)
        known = not isinstance(model, type) and data is not None
        self._stored = as_stored(draws) if known and _in_exact_reach(cast(Model, model), data) else None
        first, self.pieces = peek([(0, self._stored)] if self._stored else in_pieces(draws), 2)
        if isinstance(state := first[0][1], TopicState):
            model = build_model(model, state.priors) if isinstance(model, type) else model
            data = state.counts() if data is None else data
        elif not known:
            raise InputError(
                "Only the states of MALLET and tomotopy bring their own data and priors. Give both."
            )
        self.model: Model = cast(Model, model)
        self.data: Data = data
        self.reader = StateReader(self.model, self.data, first, rename, labels_from)
        self.exact = not self.reader.own_priors and _in_exact_reach(self.model, self.data)

    def has_conditionals(self) -> bool:
        """Whether the draws hold all that their conditionals depend on."""
        if not isinstance(self.model, HasConditionals):
            return False
        needed = [self.model.assignments, *(() if self.reader.own_priors else unknown_priors(self.model))]
        if (missing := [name for name in needed if name not in self.reader.names]) and not is_small(
            self.model, self.data
        ):
            raise InputError(
                "Draws of data this large are judged by their conditionals, which need "
                f"{' and '.join(missing)}."
            )
        return not missing

    def whole(self) -> tuple[Draws, Draws, StoredDraws]:
        """Every draw, as chains × draws × ...: in the model's terms, as they were saved, and as stored."""
        if (stored := self._stored or as_stored(self._draws)) is None:
            chains = [common(list(chain)) for chain in self.reader.chains(self.pieces)]
            check_lengths({f"chain {number}": length_of(chain) for number, chain in enumerate(chains, 1)})
            return common(chains), {}, StoredDraws({})
        saved = arrange(stored, self.model.variables(self.data), self.data, self._rename)[0]
        leading = next(iter(saved.values())).shape[:2]
        return conform(saved, self.model, self.data, leading, self.reader.first_label), saved, stored


def _in_exact_reach(model: Model, data: Data) -> bool:
    return is_small(model, data) and has_exact_judge(model, data)
