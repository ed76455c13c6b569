"""The LDA sampler, which picks the fastest kernel for the number of topics."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bentcoin.models import LDA, Counts
from bentcoin.samplers import lda as plain
from bentcoin.samplers.kernels.lda import batched, dense, sparse
from bentcoin.samplers.kernels.topic_gibbs import Cells, TopicGibbs
from bentcoin.samplers.protocol import State

type Path = Literal["plain", "dense", "sparse"]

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
        return "plain"
    return "dense" if alpha.size <= MOST_DENSE_TOPICS else "sparse"


@dataclass(frozen=True)
class LDAGibbs(TopicGibbs):
    """Sweeps over the tokens' topics. `path` forces one kernel, for tests and benchmarks."""

    path: Path | None = None

    def items(self, data: Counts) -> tuple[np.ndarray, int, np.ndarray, Cells]:
        """The tokens, each under its document's `theta`."""
        return data.token_documents, data.shape[0], data.token_words, None

    def sweep(
        self, data: Counts, state: State, alpha: np.ndarray, beta: np.ndarray, trace: np.ndarray, thin: int
    ) -> None:
        """Fill each row of `trace` with `z` after `thin` more sweeps."""
        path, z, rng = self.path or fastest_path(data, alpha, beta), state["z"], state["rng"]
        if path == "plain":
            plain.sweep(z, data.token_starts, data.token_words, alpha, beta, rng, trace, thin)
        else:
            batched.sweep(
                dense.Rows if path == "dense" else sparse.Lists, data, z, alpha, beta, rng, trace, thin
            )

    def conditional(self, model: LDA, data: Counts, z: np.ndarray, index: int) -> np.ndarray:
        """Weights for token `index`'s topic, given the other tokens' topics."""
        self.validate(model, data, {"z": z})
        document_topic, topic_word = self.tables(model, data, {"z": z.astype(np.int16)})
        document, word = data.token_documents[index], data.token_words[index]
        document_topic[document, z[index]] -= 1
        topic_word[z[index], word] -= 1
        (alpha, beta), weights = model.concentrations(data), np.empty(model.topics)
        counts = document_topic[document], topic_word[:, word], topic_word.sum(axis=1)
        plain.topic_weights(*counts, alpha, beta[word], beta.sum(), weights)
        return weights
