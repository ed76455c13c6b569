"""LDA's evidence by collapsed SMC over the tokens."""

from typing import Any

import numpy as np

from bentcoin.models import LDA, Counts
from bentcoin.models.jit import kernel
from bentcoin.samplers.evidence import particles, protocol
from bentcoin.samplers.evidence.protocol import Blocks, SMCProblem, log_rising, rounding
from bentcoin.samplers.lda import topic_weights

GOLDEN = (5**0.5 - 1) / 2  # its consecutive multiples, modulo one, spread evenly


@kernel(forceinline=True)
def _weigh(terms: Any, tables: Any, token: int, out: np.ndarray) -> tuple[float, float]:
    (documents, words, alpha, beta, beta_sum), (document_topic, word_topic, topic_total) = terms, tables
    document, word = documents[token], words[token]
    rows = document_topic[document], word_topic[word]
    return topic_weights(rows[0], rows[1], topic_total, alpha, beta[word], beta_sum, out), 0.0


@kernel(forceinline=True)
def _shift(terms: Any, tables: Any, token: int, topic: int, sign: int) -> None:
    document_topic, word_topic, topic_total = tables
    document_topic[terms[0][token], topic] += sign
    word_topic[terms[1][token], topic] += sign
    topic_total[topic] += sign


@kernel
def _advance(terms: Any, z: np.ndarray, order: np.ndarray, span: Any, blocks: Blocks, rng: np.ndarray) -> Any:
    documents, topics, words = terms[0].max() + 1, terms[2].size, terms[3].size
    tables = np.zeros((documents, topics)), np.zeros((words, topics)), np.zeros(topics)
    return particles.advance(_weigh, _shift, terms, tables, topics, z, order, span, blocks, rng)


class _Tokens(SMCProblem):
    def arrival(self, rng: np.random.Generator) -> np.ndarray:
        """Random, but stratified: the tokens so far are always nearly a scaled-down copy of the table."""
        documents, words = self.groupings
        rank = np.empty(self.items)
        rank[np.lexsort((rng.random(documents.max(initial=0) + 1)[documents], words))] = np.arange(self.items)
        return np.argsort((rng.random(words.max(initial=0) + 1)[words] + GOLDEN * rank) % 1)

    def advance(self, *stage: Any) -> np.ndarray:
        return _advance(self.terms, *stage)


class LDAEstimator:
    """Adds tokens. Small priors tie a word's or a document's tokens together, so these move as blocks."""

    def prepare(self, model: LDA, data: Counts) -> SMCProblem:
        """The tokens, grouped by document and by word."""
        alpha, beta = protocol.known_priors(model, data)
        protocol.require_room(40 * data.tokens)
        documents, words = np.flatnonzero(data.lengths), np.flatnonzero(data.word_totals)  # those that occur
        protocol.require_room(8 * model.topics * (documents.size + words.size))
        ids = documents.searchsorted(data.token_documents), words.searchsorted(data.token_words)
        groupings = np.array(ids, np.uint32)
        return _Tokens(
            terms=(*groupings, alpha, beta[words], beta.sum()),
            labels=model.topics,
            groupings=groupings,
            log_constant=-log_rising(alpha.sum(), data.lengths),
            operations=data.tokens * (15 + 2.0 * model.topics),
            rounding=rounding(data.tokens + data.shape[0] * alpha.sum() + model.topics * beta.sum()),
            independent=model.topics == 1 or data.tokens < 2,
            least_particles=2 / min(alpha.min(), beta.min()),
        )
