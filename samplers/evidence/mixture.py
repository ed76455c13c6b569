"""The mixture's evidence by collapsed SMC over the documents."""

from typing import Any

import numpy as np

from bentcoin.models import Counts, Mixture
from bentcoin.models.jit import kernel
from bentcoin.samplers.evidence import particles, protocol
from bentcoin.samplers.evidence.protocol import Blocks, SMCProblem, log_rising, rounding
from bentcoin.samplers.kernels.topic_gibbs import corpus
from bentcoin.samplers.mixture import empty_tables, move, topic_weights


@kernel
def _weigh(terms: Any, tables: Any, document: int, out: np.ndarray) -> tuple[float, float]:
    cells, alpha, beta, beta_sum = terms
    scale = topic_weights(cells, np.int64(document), tables, alpha, beta, beta_sum, out)
    return out.sum(), scale


@kernel(forceinline=True)
def _shift(terms: Any, tables: Any, document: int, topic: int, sign: int) -> None:
    move(terms[0], np.int64(document), np.int64(topic), np.int64(sign), tables)


@kernel
def _advance(terms: Any, z: np.ndarray, order: np.ndarray, span: Any, blocks: Blocks, rng: np.ndarray) -> Any:
    topics, words = terms[1].size, terms[2].size
    tables = empty_tables(topics, words)
    return particles.advance(_weigh, _shift, terms, tables, topics, z, order, span, blocks, rng)


class _Documents(SMCProblem):
    def advance(self, *stage: Any) -> np.ndarray:
        return _advance(self.terms, *stage)


class MixtureEstimator:
    """Adds whole documents."""

    def prepare(self, model: Mixture, data: Counts) -> SMCProblem:
        """The documents, all in one group."""
        (alpha, beta), documents = protocol.known_priors(model, data), data.shape[0]
        (starts, ids, counts), words = corpus(data), np.flatnonzero(data.word_totals)  # those that occur
        protocol.require_room(8 * model.topics * words.size)
        cells = starts, words.searchsorted(ids).astype(np.int32), counts
        return _Documents(
            terms=(cells, alpha, beta[words], beta.sum()),
            labels=model.topics,
            groupings=np.zeros((1, documents), np.uint32),
            log_constant=-log_rising(alpha.sum(), documents),
            operations=documents * 60.0 * (1 + model.topics) + counts.size * (10 + 2 * model.topics),
            rounding=rounding(alpha.sum() + documents * (beta.sum() + data.tokens)),
            independent=model.topics == 1 or documents < 2,
            least_particles=2 / min(alpha.min(), beta.min()),
        )
