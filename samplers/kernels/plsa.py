"""pLSA's EM in vectors.

P(k | d, w) is never stored. Each sum of the M step is the parameter's old value times a slope: the sum of
n(d, w) / P(d, w) times the other factor. So one pass over the cells gives both sums and the likelihood.
"""

import math

import numpy as np

from bentcoin.models import PLSA, Counts
from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.topic_gibbs import Corpus, corpus
from bentcoin.samplers.kernels.vectors import DOUBLE_LANES, aligned_zeros, load, padded, splat, store, total
from bentcoin.samplers.plsa import PLSAEM
from bentcoin.samplers.protocol import State

type Factors = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""P(d, k) by document × topic, P(w | k) by word × topic, and the log likelihood's slope along each."""

FACTORS = ("document_topic", "word_topic", "document_slope", "word_slope")

# Entries bound for zero stop here, far below rounding. So none turns denormal, which is many times
# slower, and one that is needed again can grow back.
FLOOR = 1e-30


@kernel(fastmath={"reassoc", "contract"})
def weighted_log_sum(weights: np.ndarray, values: np.ndarray) -> float:
    """Σ weights log(values) for positive values, to rounding. Unlike `math.log`, it vectorises."""
    result = 0.0
    for i in range(weights.size):
        bits = np.float64(values[i]).view(np.int64)
        exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # the bits of √½, so the mantissa lies in [√½, √2)
        mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
        s, series = (mantissa - 1) / (mantissa + 1), 0.0
        for term in range(10):  # log(mantissa) = 2 (s + s³/3 + s⁵/5 + ...)
            series = series * (s * s) + 2 / (19 - 2 * term)
        result += weights[i] * (np.int32(exponent) * math.log(2) + s * series)
    return result


@kernel
def _expect(cells: Corpus, factors: Factors, probability: np.ndarray) -> float:
    """Add to the slopes, and return the log likelihood. Four cells at a time share a document's loads."""
    (starts, words, counts), (document_topic, word_topic, document_slope, word_slope) = cells, factors
    one, vectors = np.uint64(1), word_topic.shape[1] // DOUBLE_LANES
    for d in range(starts.size - 1):
        first, last = starts[d], np.uint64(starts[d + 1] - 1)
        fours = (starts[d + 1] - first + 3) // 4
        for four in range(fours):
            c0 = np.uint64(first + 4 * four)  # past the document's end, its last cell is repeated
            c1, c2, c3 = min(c0 + one, last), min(c0 + one + one, last), min(c0 + np.uint64(3), last)
            w0, w1, w2, w3 = words[c0], words[c1], words[c2], words[c3]
            p0 = p1 = p2 = p3 = splat(0.0)
            for vector in range(vectors):
                k = vector * DOUBLE_LANES
                document = load(document_topic, (d, k))
                p0 += document * load(word_topic, (w0, k))
                p1 += document * load(word_topic, (w1, k))
                p2 += document * load(word_topic, (w2, k))
                p3 += document * load(word_topic, (w3, k))
            probability[c0], probability[c1] = total(p0), total(p1)
            probability[c2], probability[c3] = total(p2), total(p3)
        for four in range(fours):
            c0 = np.uint64(first + 4 * four)
            c1, c2, c3 = min(c0 + one, last), min(c0 + one + one, last), min(c0 + np.uint64(3), last)
            w0, w1, w2, w3 = words[c0], words[c1], words[c2], words[c3]
            r0 = splat(counts[c0] / probability[c0])
            r1 = splat(counts[c1] * (c1 != c0) / probability[c1])
            r2 = splat(counts[c2] * (c2 != c1) / probability[c2])
            r3 = splat(counts[c3] * (c3 != c2) / probability[c3])
            for vector in range(vectors):
                k = vector * DOUBLE_LANES
                document = load(document_topic, (d, k))
                slope = r0 * load(word_topic, (w0, k)) + r1 * load(word_topic, (w1, k))
                slope = slope + r2 * load(word_topic, (w2, k)) + r3 * load(word_topic, (w3, k))
                store(document_slope, (d, k), load(document_slope, (d, k)) + slope)
                store(word_slope, (w0, k), load(word_slope, (w0, k)) + r0 * document)
                store(word_slope, (w1, k), load(word_slope, (w1, k)) + r1 * document)
                store(word_slope, (w2, k), load(word_slope, (w2, k)) + r2 * document)
                store(word_slope, (w3, k), load(word_slope, (w3, k)) + r3 * document)
    return weighted_log_sum(counts, probability)


@kernel
def _rescale(factor: np.ndarray, slope: np.ndarray, scale: np.ndarray, floor: np.ndarray) -> None:
    """Turn a factor into its expected counts times each topic's `scale`, and clear its slope."""
    for row in range(len(factor)):
        for k in range(scale.size):
            factor[row, k] = max(factor[row, k] * slope[row, k] * scale[k], floor[k])
            slope[row, k] = 0.0


@kernel
def _iterate(cells: Corpus, factors: Factors, topics: int, trace: np.ndarray) -> None:
    document_topic, word_topic, document_slope, word_slope = factors
    width, probability = word_topic.shape[1], np.empty(cells[2].size)
    topic_total, floor, scale = np.empty((1, width)), np.zeros(width), np.zeros(width)
    floor[:topics] = FLOOR
    for iteration in range(trace.size):
        topic_total[:] = 0.0
        for d in range(len(document_topic)):
            for k in range(0, width, DOUBLE_LANES):
                expected = load(document_topic, (d, k)) * load(document_slope, (d, k))
                store(topic_total, (0, k), load(topic_total, (0, k)) + expected)
        scale[:] = 1 / topic_total.sum()
        _rescale(document_topic, document_slope, scale, floor)
        for k in range(topics):
            scale[k] = 1 / topic_total[0, k]
        _rescale(word_topic, word_slope, scale, floor)
        trace[iteration] = _expect(cells, factors, probability)


class FastPLSAEM(PLSAEM):
    """Maximises the log likelihood, Σ n(d, w) log P(d, w). A state is the `Factors`, after an E-step."""

    def init(self, model: PLSA, data: Counts, rng: np.random.Generator) -> State:
        """Equal weights, and each topic's documents and words drawn uniformly from their simplices."""
        width = padded(model.topics, DOUBLE_LANES)
        factors = tuple(aligned_zeros((rows, width), np.float64) for rows in 2 * data.shape)
        for factor, share in zip(factors, (1 / model.topics, 1), strict=False):
            drawn = rng.dirichlet(np.ones(len(factor)), model.topics).T
            factor[:, : model.topics] = np.maximum(share * drawn, FLOOR)
        _expect(corpus(data), factors, np.empty(data.counts.nnz))
        return dict(zip(FACTORS, factors, strict=True))

    def advance(self, model: PLSA, data: Counts, state: State, iterations: int) -> np.ndarray:
        """Move `state` in place, and return the log likelihood after each iteration."""
        trace = np.empty(iterations)
        _iterate(corpus(data), tuple(state[name] for name in FACTORS), model.topics, trace)
        return trace

    def parameters(self, model: PLSA, data: Counts, state: State) -> dict[str, np.ndarray]:
        """`weight`, `psi` and `phi`, with zeros for the entries that rest on the floor."""
        joint, phi = (state[name][:, : model.topics].T for name in FACTORS[:2])

        def simplex(rows: np.ndarray) -> np.ndarray:
            kept = np.where((rows > FLOOR) | (rows.max(axis=1, keepdims=True) <= FLOOR), rows, 0)
            return np.ascontiguousarray(kept / kept.sum(axis=1, keepdims=True))

        return {"weight": joint.sum(axis=1) / joint.sum(), "psi": simplex(joint), "phi": simplex(phi)}
