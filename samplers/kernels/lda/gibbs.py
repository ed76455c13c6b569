"""The LDA sampler, which picks the fastest kernel for the number of topics."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bentcoin.models import Counts
from bentcoin.samplers.kernels.lda import batched, dense, sparse
from bentcoin.samplers.lda import LDAGibbs
from bentcoin.samplers.moves import lda as moves
from bentcoin.samplers.moves.tempering import is_small
from bentcoin.samplers.protocol import State

type Path = Literal["textbook", "dense", "sparse"]

FEWEST_TOKENS = 2_000  # below this the vector kernels' set-up and compilation outweigh their gain
MOST_DENSE_TOPICS = 192
SINGLE_PRECISION = (1e-4, 1e6)  # priors outside this range are left to double precision


def fastest_path(data: Counts, alpha: np.ndarray, beta: np.ndarray) -> Path:
    """The kernel for these sizes and priors. It never depends on the machine, so neither does the scan."""
    low, high = SINGLE_PRECISION
    extreme = min(alpha.max(), beta.min()) < low or max(alpha.max(), beta.max()) > high
    # A topic of up to some 20 tokens has a floor of zero, so it is proposed too often by 20 / Σ beta.
    wasted_proposals = alpha.size * 20**2 / (max(data.tokens, 1) * beta.sum())
    if data.tokens < FEWEST_TOKENS or extreme or wasted_proposals > 1 + alpha.size / 30:
        return "textbook"
    return "dense" if alpha.size <= MOST_DENSE_TOPICS else "sparse"


@dataclass(frozen=True)
class FastLDAGibbs(LDAGibbs):
    """The same conditional, drawn by the kernel `path`. The default is the fastest, or on small data the
    textbook's with moves between modes."""

    path: Path | None = None

    def sweep(
        self, data: Counts, state: State, alpha: np.ndarray, beta: np.ndarray, trace: np.ndarray, thin: int
    ) -> None:
        """Fill each row of `trace` with `z` after `thin` more sweeps."""
        path = self.path or fastest_path(data, alpha, beta)
        if self.path is None and path == "textbook" and is_small(data, alpha.size):
            moves.sweep(state["z"], moves.tokens_of(data, alpha.size), alpha, beta, state["rng"], trace, thin)
        elif path == "textbook":
            super().sweep(data, state, alpha, beta, trace, thin)
        else:
            layout = dense.Rows if path == "dense" else sparse.Lists
            batched.sweep(layout, data, state["z"], alpha, beta, state["rng"], trace, thin)

    def sweep_seconds(self, data: Counts, topics: int) -> float:
        """Roughly what a sweep takes."""
        crossing = self.path is None and data.tokens < FEWEST_TOKENS and is_small(data, topics)
        return super().sweep_seconds(data, topics) * (6 if crossing else 1)
