"""LDA's balance, cell by cell: tokens must leave a count of n + 1 as often as they join one of n."""

import math

import numpy as np
from scipy.special import digamma

from bentcoin.models.conditionals import imbalance
from bentcoin.models.conditionals.imbalance import (
    CHANGE,
    EXPECTED,
    MOVED,
    OBSERVED,
    ROOM,
    VARIANCE,
    Imbalance,
    Probe,
)
from bentcoin.models.core.counts import Counts
from bentcoin.models.core.topic_model import TopicModel
from bentcoin.models.jit import Array, kernel
from bentcoin.models.protocol import Draws


@kernel
def _count(z: Array, rows: Array, table: Array) -> None:
    for token in range(z.size):
        table[rows[token], z[token]] += 1


@kernel(fastmath=True)
def _flows(
    z: Array,
    cells: tuple[Array, Array, Array],
    counts: tuple[Array, Array],
    priors: tuple[Array, Array],
    flows: tuple[Array, Array],
) -> Array:
    """For each count of both tables, add up the chances that a token leaves it, and that one joins it.

    Returns the summed covariances of the scores of log alpha, of log beta in the word's count, and of log
    beta in the topic's total.
    """
    (starts, words, repeats), (by_document, by_word), (alpha, beta) = cells, counts, priors
    totals, beta_sum = by_document.sum(axis=0).astype(np.float64), beta.sum()
    inverse = 1 / (totals + beta_sum)
    of_total = -beta_sum * inverse
    weight, factor, of_alpha = np.empty(alpha.size), np.empty(alpha.size), np.empty(alpha.size)
    information, token = np.zeros((3, 3)), 0
    for d in range(starts.size - 1):
        for k in range(alpha.size):
            factor[k] = (by_document[d, k] + alpha[k]) * inverse[k]
            of_alpha[k] = alpha[k] / (by_document[d, k] + alpha[k])
        for cell in range(starts[d], starts[d + 1]):
            w = words[cell]
            row, prior = by_word[w], beta[w]
            total = sa = sb = st = saa = sab = sat = sbb = sbt = stt = 0.0
            for k in range(alpha.size):
                q = weight[k] = factor[k] * (row[k] + prior)
                qa, qb, qt = q * of_alpha[k], factor[k] * prior, q * of_total[k]
                total, sa, sb, st = total + q, sa + qa, sb + qb, st + qt
                saa, sab, sat = saa + qa * of_alpha[k], sab + qb * of_alpha[k], sat + qt * of_alpha[k]
                sbb, sbt, stt = (
                    sbb + qb * prior / (row[k] + prior),
                    sbt + qb * of_total[k],
                    stt + qt * of_total[k],
                )
            joining = 0.0
            for _ in range(repeats[cell]):  # each token's own topic counts one fewer
                k, token = z[token], token + 1
                in_document, in_word = by_document[d, k] - 1 + alpha[k], row[k] - 1 + prior
                q, a, b, t = weight[k], of_alpha[k], prior / (row[k] + prior), of_total[k]
                u = in_document * in_word / (totals[k] - 1 + beta_sum)
                ua, ub, ut = alpha[k] / in_document, prior / in_word, -beta_sum / (totals[k] - 1 + beta_sum)
                others = max(total - q, 0.0)
                scale = 1 / (others + u)
                joining += scale
                for table, place in ((flows[0], np.int64(d)), (flows[1], np.int64(w))):
                    table[OBSERVED, place, k] += others * scale
                    table[EXPECTED, place, k] -= q * scale
                ma, mb, mt = (
                    (sa - q * a + u * ua) * scale,
                    (sb - q * b + u * ub) * scale,
                    (st - q * t + u * ut) * scale,
                )
                information[0, 0] += (saa - q * a * a + u * ua * ua) * scale - ma * ma
                information[0, 1] += (sab - q * a * b + u * ua * ub) * scale - ma * mb
                information[0, 2] += (sat - q * a * t + u * ua * ut) * scale - ma * mt
                information[1, 1] += (sbb - q * b * b + u * ub * ub) * scale - mb * mb
                information[1, 2] += (sbt - q * b * t + u * ub * ut) * scale - mb * mt
                information[2, 2] += (stt - q * t * t + u * ut * ut) * scale - mt * mt
            into_document, into_word = flows[0][EXPECTED, d], flows[1][EXPECTED, w]
            for k in range(alpha.size):
                into_document[k] += weight[k] * joining
                into_word[k] += weight[k] * joining
    return information + np.triu(information, 1).T


@kernel(inline="always")
def _knot(count: int) -> tuple[int, float]:
    """Counts are shared between knots at 0, 1, 2, 4, 8, ...: the lower knot, and the upper one's share.

    Sharp bins would not do, since all of a count's tokens would cross an edge at once.
    """
    if count <= 2:
        return count, 0.0
    place = 1 + math.log2(count)
    return int(place), place - int(place)


@kernel(inline="always")
def _add(sums: Array, column: int, field: int, flow: float, feature: float) -> None:
    sums[field, column] += flow * feature
    sums[ROOM, column] += flow * feature * feature


@kernel
def _reduce(
    counts: Array, before: Array, flows: Array, prior: Array, out: tuple[Array, Array, Array, Array]
) -> None:
    """Sum one table's cells: the prior's score by row and by topic, and plain flows by topic and by knot."""
    by_row, by_topic, sizes, by_knot = out
    steps = np.zeros(by_knot.shape[1])
    for r in range(counts.shape[0]):
        for k in range(counts.shape[1]):
            n, old, p = counts[r, k], before[r, k], prior[r, k]
            for field in (OBSERVED, EXPECTED):
                count, flow = n - (field == OBSERVED), max(flows[field, r, k], 0.0)
                if count >= 0:
                    _add(by_row, r, field, flow, p / (count + p))
                    _add(by_topic, k, field, flow, p / (count + p))
                    _add(sizes, k, field, flow, 1.0)
                    knot, share = _knot(count)
                    _add(by_knot, knot, field, flow, 1 - share)
                    _add(by_knot, knot + 1, field, flow, share)
            if n != old:
                score, sign = 0.0, 1.0 if n > old else -1.0
                for count in range(min(n, old), max(n, old)):
                    knot, share = _knot(count)
                    score += p / (count + p)
                    steps[knot] += 1 - share
                    steps[knot + 1] += share
                for sums, column, step in (
                    (by_row, r, score),
                    (by_topic, k, score),
                    (sizes, k, float(abs(n - old))),
                ):
                    sums[CHANGE, column] += sign * step
                    sums[MOVED, column] += step * step
                for knot in range(_knot(min(n, old))[0], _knot(max(n, old) - 1)[0] + 2):
                    by_knot[CHANGE, knot] += sign * steps[knot]
                    by_knot[MOVED, knot] += steps[knot] ** 2
                    steps[knot] = 0


class LDABalancer:
    """Probes the priors, the size of each count, each topic, and documents and words by size and place."""

    def __init__(self, model: TopicModel, data: Counts) -> None:
        self._model, self._data = model, data
        self._before: tuple[Array, ...] = ()
        sizes, self._blocks = (data.lengths, data.word_totals), imbalance.topic_blocks(model.topics)
        self._groups = [
            imbalance.row_groups(s, rows, "tokens")
            for s, rows in zip(sizes, ("documents", "words"), strict=True)
        ]
        self._knots = [_knot(int(each.max()))[0] + 2 for each in sizes]
        self.probes = [
            Probe("alpha", "prior"),
            Probe("beta", "prior"),
            Probe("the sum of beta in a topic's total", "term"),
        ]
        for row, prior, groups, knots in zip(
            ("document", "word"), ("alpha", "beta"), self._groups, self._knots, strict=True
        ):
            counts = [0, *(2**power for power in range(knots - 1))]
            series = f"a {row}'s count in a topic"
            self.probes += [Probe(f"moves where {series} is about {n:,}", "count", series, n) for n in counts]
            self.probes += [
                Probe(f"the weight of {prior} in {name}", "group", prior) for name, _ in groups + self._blocks
            ]
            self.probes += [
                Probe(f"the weight of {prior} in topic {k}", "topic", prior, k)
                for k in range(1, model.topics + 1)
            ]
        self.probes += [Probe(f"the tokens in {name}", "group", "tokens") for name, _ in self._blocks]
        self.probes += [
            Probe(f"the tokens in topic {k}", "topic", "tokens", k) for k in range(1, model.topics + 1)
        ]

    def measure(self, state: Draws, follows: bool) -> Imbalance:
        """Of one state, which may hold its own priors."""
        data, topics, z = self._data, self._model.topics, state["z"].astype(np.int32)
        alpha, beta = imbalance.concentrations(self._model, data, state)
        counts = tuple(np.zeros((size, topics), np.int32) for size in data.shape)
        flows = tuple(np.zeros((2, size, topics)) for size in data.shape)
        for rows, table in zip((data.token_documents, data.token_words), counts, strict=True):
            _count(z, rows, table)
        cells = data.counts.indptr.astype(np.int64), data.counts.indices.astype(np.int64), data.counts.data
        information = _flows(z, cells, counts, (alpha, beta), flows)
        before, self._before = self._before if follows else counts, counts

        priors, parts, sizes = [], [], []
        for side, prior in enumerate((alpha[None], beta[:, None])):
            by_row, by_topic, size, by_knot = out = tuple(
                np.zeros((6, n)) for n in (data.shape[side], topics, topics, self._knots[side])
            )
            _reduce(counts[side], before[side], flows[side], np.broadcast_to(prior, counts[side].shape), out)
            priors.append(by_topic.sum(axis=1))
            parts += [
                by_knot,
                imbalance.summed(by_row, self._groups[side]),
                imbalance.summed(by_topic, self._blocks),
                by_topic,
            ]
            sizes.append(size)
        totals = _of_totals(counts[0].sum(axis=0), before[0].sum(axis=0), sizes[0], beta.sum(), priors[1])
        priors[1][[OBSERVED, EXPECTED, CHANGE]] += totals[[OBSERVED, EXPECTED, CHANGE]]
        sums = np.column_stack([*priors, totals, *parts, imbalance.summed(sizes[0], self._blocks), sizes[0]])
        sums[VARIANCE] = sums[ROOM] / 2
        both = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1]])
        information = both @ information @ both.T
        sums[VARIANCE, :3] = np.maximum(information.diagonal(), 0)
        return Imbalance(sums, information[:2, :2], float(sizes[0][OBSERVED].sum()))


def _of_totals(totals: Array, before: Array, sizes: Array, beta_sum: float, like: Array) -> Array:
    """The sums for the score of Σ beta. Its turnover is taken to be `like` that of the words' counts."""
    sums = like.copy()
    sums[OBSERVED] = -sizes[OBSERVED] @ (beta_sum / (np.maximum(totals - 1, 0) + beta_sum))
    sums[EXPECTED] = -sizes[EXPECTED] @ (beta_sum / (totals + beta_sum))
    sums[CHANGE] = -beta_sum * (digamma(totals + beta_sum) - digamma(before + beta_sum)).sum()
    return sums
