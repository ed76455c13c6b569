"""Each word's counts as a list of the topics that it uses: the fastest for many topics.

As in SparseLDA (Yao, Mimno and McCallum 2009), the weights split into the word's own counts, which are
few, and the smoothing by beta, which is dense but seldom chosen.
"""

from typing import NamedTuple

import numpy as np

from bentcoin.models import Counts
from bentcoin.models.jit import Array, kernel
from bentcoin.samplers.kernels import vectors
from bentcoin.samplers.kernels.lda.search import FIRST, at, inlined, search
from bentcoin.samplers.kernels.lda.workspace import SweepWorkspace
from bentcoin.samplers.kernels.vectors import LANES, aligned_zeros, load, padded, splat, store

OPEN = 6  # with more documents open, their long rows would not stay in the first-level cache


class Lists(NamedTuple):
    """Word w has `used[w]` slots from `first[w]` on, each a topic with its count. A count may be zero."""

    first: Array
    used: Array
    topic: Array
    count_in: Array
    token_slot: Array
    by_word: Array  # the tokens, grouped by word
    word_starts: Array
    topic_slot: Array  # scratch, for one word at a time
    factors: Array  # for each open document, (n_dk + alpha) inverse[k]
    factor_sums: Array
    width: int

    @classmethod
    def empty(cls, data: Counts, topics: int) -> "Lists":
        """Room for each word's topics, and for the new one that each token may add within a sweep."""
        first = np.concatenate(([0], np.cumsum(padded(np.minimum(2 * data.word_totals, topics)))))
        word_starts = np.concatenate(([0], np.cumsum(data.word_totals)))
        dtype = np.uint16 if data.word_totals.max() < 2**16 else np.int32
        slots = aligned_zeros(first[-1], np.uint16), aligned_zeros(first[-1], dtype)
        tokens = np.empty(data.tokens, np.uint16), _grouped(data.token_words, word_starts)
        used, factors = np.zeros(data.shape[1], np.int32), aligned_zeros(OPEN * padded(topics), np.float32)
        scratch = np.full(topics, -1), factors, np.zeros(OPEN)
        return cls(first, used, *slots, *tokens, word_starts, *scratch, padded(topics))


@kernel
def _grouped(words: Array, word_starts: Array) -> Array:
    places, tokens = word_starts.copy(), np.empty(words.size, np.uint32)
    for token in range(words.size):
        tokens[at(places[at(words[token])])] = token
        places[at(words[token])] += 1
    return tokens


@inlined
def width(table: Lists) -> int:
    """The number of topics, padded."""
    return table.width


@inlined
def rows(table: Lists) -> int:
    """How many documents are open at once."""
    return OPEN


@inlined
def prepare(table: Lists, z: Array, words: Array, fresh: bool) -> None:
    """Write the lists anew before each sweep. That drops empty slots, and makes them depend on `z` alone."""
    for word in range(table.used.size):
        first, used = table.first[word], 0
        for slot in range(table.used[word]):
            table.count_in[at(first + slot)] = 0
        for place in range(table.word_starts[word], table.word_starts[word + 1]):
            token = table.by_word[at(place)]
            topic = at(z[token])
            known = table.topic_slot[topic]
            slot = known + (known >> 63 & used + 1)  # a new slot if known is -1, without a branch
            used -= known >> 63
            table.topic_slot[topic], table.token_slot[token] = slot, slot
            table.topic[at(first + slot)] = topic
            table.count_in[at(first + slot)] += 1
        for slot in range(used):
            table.topic_slot[table.topic[at(first + slot)]] = -1
        table.used[word] = used


@inlined
def foresee(table: Lists, word: int) -> None:
    """Fetch the start of a list ahead of its use."""
    for place in (0, 2 * LANES):
        vectors.prefetch(table.topic, table.first[at(word)] + place)
        vectors.prefetch(table.count_in, table.first[at(word)] + place)


@inlined
def remove(table: Lists, token: int, word: int, topic: int) -> None:
    """Take a token out of its word's counts."""
    table.count_in[at(table.first[at(word)] + table.token_slot[at(token)])] -= 1


@inlined
def opened(table: Lists, workspace: SweepWorkspace, row: int) -> None:
    """Derive a newly opened document's factors."""
    lanes, first = splat(0), row * table.width
    for place in range(0, table.width, LANES):
        factors = (load(workspace.document_topic, first + place) + load(workspace.alpha, place)) * load(
            workspace.inverse, place
        )
        store(table.factors, first + place, factors)
        lanes += factors
    table.factor_sums[row] = vectors.total(lanes)


@inlined
def changed(table: Lists, workspace: SweepWorkspace, row: int, topic: int) -> None:
    """Derive one factor again."""
    place = at(row * table.width + topic)
    document = np.float32(workspace.document_topic[place]) + workspace.alpha[at(topic)]
    factor = document * workspace.inverse[at(topic)]
    table.factor_sums[at(row)] += np.float64(factor) - np.float64(table.factors[place])
    table.factors[place] = factor


@inlined
def propose(
    table: Lists, workspace: SweepWorkspace, row: int, word: int, uniform: np.float32
) -> tuple[int, int]:
    """Draw k in proportion to its factor times (n_wk + beta), or -1 to ask for another try.

    The second result is the topic's slot, or -1 if that is not known.
    """
    first, factors, lanes, place = table.first[at(word)], row * table.width, splat(0), 0
    while place < table.used[at(word)]:
        counts = load(table.count_in, first + place)
        lanes += vectors.look_up(table.factors, factors, table.topic, first + place) * counts
        store(workspace.sums, FIRST + place, lanes)
        place += LANES
    smoothing = workspace.beta[at(word)] * np.float32(table.factor_sums[at(row)])
    threshold = uniform * (smoothing + vectors.last_lane(vectors.running_sums(lanes)))
    if threshold >= smoothing:
        slot = search(workspace.sums, place, lanes, threshold - smoothing)
        return (table.topic[at(first + slot)] if slot >= 0 else -1), slot
    lanes = splat(0)
    for place in range(0, table.width, LANES):
        lanes += load(table.factors, factors + place)
        store(workspace.sums, FIRST + place, lanes)
    return search(workspace.sums, table.width, lanes, threshold / workspace.beta[at(word)]), -1


@inlined
def add(table: Lists, token: int, word: int, topic: int, slot: int) -> None:
    """Put a token into its word's counts, finding or opening the topic's slot if need be."""
    first, used = table.first[at(word)], table.used[at(word)]
    if slot < 0:
        slot = 0
        while slot < used and table.topic[at(first + slot)] != topic:
            slot += 1
        table.topic[at(first + slot)] = topic
        table.used[at(word)] = max(used, slot + 1)
    table.token_slot[at(token)] = slot
    table.count_in[at(first + slot)] += 1
