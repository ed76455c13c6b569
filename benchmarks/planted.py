"""Textbook samplers, written apart from ours, each with switches that plant one bug.

`CATALOGUE` lists the bugs. With no bug a sampler is correct, and `laziness` makes it correct but slow.
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.special import betaln

from bentcoin.models import LDA, Beta, BetaBernoulli, DirichletMultinomial, FairOrBent, Mixture

WARMUP = 200
POOL = 65_536


@numba.njit(cache=True, nogil=True)
def _pick(weights, uniform):
    left = uniform * weights.sum()
    for k in range(weights.size - 1):
        left -= weights[k]
        if left < 0:
            return k
    return weights.size - 1


@numba.njit(cache=True, nogil=True)
def _lda_sweeps(z, documents, words, shape, alpha, beta, beta_sum, sweeps, keep, laziness, switches, rng):
    no_decrement, stale_totals, blind, shared_row, reused, rounded = switches
    document_topic, word_topic = np.zeros((shape[0], alpha.size)), np.zeros((shape[1], alpha.size))
    total, weights, trace = np.zeros(alpha.size), np.empty(alpha.size), np.empty((keep, z.size), np.int16)
    rows = np.zeros_like(documents) if shared_row else documents
    for i in range(z.size):
        document_topic[rows[i], z[i]] += 1
        word_topic[words[i], z[i]] += 1
        total[z[i]] += 1
    uniforms = np.empty(min(z.size, POOL) if reused else z.size)
    for sweep in range(sweeps):
        frozen = total.copy()
        for i in range(uniforms.size):
            uniforms[i] = np.floor(rng.random() * 16) / 16 if rounded else rng.random()
        for i in range(z.size):
            if laziness and rng.random() < laziness:
                continue
            d, w, old = rows[i], words[i], z[i]
            for k in range(alpha.size):
                own = k == old and not no_decrement
                word = (word_topic[w, k] - own + beta[w]) / (
                    (frozen[k] if stale_totals else total[k] - own) + beta_sum
                )
                weights[k] = (document_topic[d, k] - own + alpha[k]) * (1.0 if blind else word)
            z[i] = _pick(weights, uniforms[i % uniforms.size])
            for k, change in ((old, -1), (z[i], 1)):
                document_topic[d, k] += change
                word_topic[w, k] += change
                total[k] += change
        if sweep >= sweeps - keep:
            trace[sweep - sweeps + keep] = z
    return trace


@numba.njit(cache=True, nogil=True)
def _mixture_sweeps(z, table, alpha, beta, sweeps, keep, laziness, switches, rng):
    no_decrement, no_rising, no_weights = switches
    sizes, topic_word = np.zeros(alpha.size), np.zeros((alpha.size, table.shape[1]))
    weights, trace = np.empty(alpha.size), np.empty((keep, z.size), np.int16)
    for d in range(z.size):
        sizes[z[d]] += 1
        topic_word[z[d]] += table[d]
    totals, lengths, beta_sum = topic_word.sum(axis=1), table.sum(axis=1), beta.sum()
    for sweep in range(sweeps):
        for d in range(z.size):
            if laziness and rng.random() < laziness:
                continue
            words = np.flatnonzero(table[d])
            for k in range(alpha.size):
                own = k == z[d] and not no_decrement
                weights[k] = 0.0 if no_weights else np.log(sizes[k] - own + alpha[k])
                below = totals[k] - own * lengths[d] + beta_sum
                for w in words:
                    for repeat in range(table[d, w]):
                        count = topic_word[k, w] - own * table[d, w] + beta[w] + repeat * (not no_rising)
                        weights[k] += np.log(count / below)
                        below += 1
            weights[:] = np.exp(weights - weights.max())
            for k, change in ((z[d], -1), (np.int16(_pick(weights, rng.random())), 1)):
                z[d] = k
                sizes[k] += change
                totals[k] += change * lengths[d]
                for w in words:
                    topic_word[k, w] += change * table[d, w]
        if sweep >= sweeps - keep:
            trace[sweep - sweeps + keep] = z
    return trace


@numba.njit(cache=True, nogil=True)
def _coin_sweeps(fair, odds, prior, learns, own, sweeps, keep, rng):
    trace, number = np.empty((keep, fair.size), np.int8), fair.sum()
    for sweep in range(sweeps):
        for c in range(fair.size):
            others = number - fair[c] * (not own)
            for_fair = (prior[0] + learns * others) * odds[c]
            new = rng.random() * (for_fair + prior[1] + learns * (fair.size - (not own) - others)) < for_fair
            number += new - fair[c]
            fair[c] = new
        if sweep >= sweeps - keep:
            trace[sweep - sweeps + keep] = fair
    return trace


@dataclass(frozen=True)
class Textbook:
    """A `sample` function for any of the five models."""

    bug: str = ""
    laziness: float = 0.0

    def __call__(self, model, data, *, draws, rng):
        run = {LDA: self._topics, Mixture: self._topics, FairOrBent: self._coins}.get(
            type(model), self._conjugate
        )
        return run(model, data, draws, rng)

    def _on(self, *bugs):
        return tuple(self.bug == bug for bug in bugs)

    def _priors(self, alpha, beta):
        if self.bug == "priors swapped":
            return np.resize(beta, np.shape(alpha)), np.resize(alpha, np.shape(beta))
        alpha = np.flip(alpha).copy() if self.bug == "asymmetric α reversed" else alpha
        alpha = alpha / np.size(alpha) if self.bug == "α taken as the sum" else alpha
        return alpha * (1.05 if self.bug == "α 5% high" else 1), beta * (
            0.95 if self.bug == "β 5% low" else 1
        )

    def _dirichlet(self, shape, rng):
        gammas = (
            shape
            if self.bug == "plug-in means"
            else rng.standard_gamma(shape + 1) * rng.random(shape.shape) ** (1 / shape) + 1e-300
        )
        return gammas / gammas.sum(axis=-1, keepdims=True)

    def sweeps(self, model, data, z, sweeps, keep, rng):
        """The last `keep` of so many sweeps of a topic model from `z`."""
        alpha, beta = self._priors(*model.concentrations(data))
        if isinstance(model, Mixture):
            switches = self._on("no decrement", "repeats ignored", "weights ignored")
            return _mixture_sweeps(
                z, data.counts.toarray(), alpha, beta, sweeps, keep, self.laziness, switches, rng
            )
        words = {
            "β for Vβ": 1,
            "Kβ for Vβ": model.topics,
            "unused words left out of V": np.count_nonzero(data.word_totals),
        }
        switches = self._on(
            "no decrement",
            "stale totals",
            "data ignored",
            "documents share one row",
            "uniforms reused",
            "4-bit uniforms",
        )
        beta_sum = beta.mean() * words.get(self.bug, beta.size)
        tokens = data.token_documents, data.token_words, data.shape
        return _lda_sweeps(z, *tokens, alpha, beta, beta_sum, sweeps, keep, self.laziness, switches, rng)

    def step(self, model, data, state, *, rng):
        """One sweep of a topic model."""
        return {"z": self.sweeps(model, data, state["z"].astype(np.int16), 1, 1, rng)[0]}

    def _topics(self, model, data, draws, rng):
        start = rng.integers(model.topics, size=model.variables(data)["z"].shape, dtype=np.int16)
        if self.bug == "never moves":
            return {"z": np.tile(start, (draws, 1))}
        z = self.sweeps(model, data, start, round(WARMUP / (1 - self.laziness)) + draws + 1, draws + 1, rng)
        tables = model.tables(data, z[:-1] if self.bug == "parameters from the previous z" else z[1:])
        priors = self._priors(*model.concentrations(data))
        theta, phi = (
            self._dirichlet(table + prior, rng) for table, prior in zip(tables, priors, strict=True)
        )
        return {"z": z[1:], "theta": theta, "phi": phi}

    def _coins(self, model, data, draws, rng):
        (heads, tails), (alpha, beta) = data.counts.toarray().T, self._priors(model.alpha, model.beta)
        bent = betaln(alpha + heads, beta + tails) - (self.bug != "Beta prior not normalised") * betaln(
            alpha, beta
        )
        share, unknown = model.prior_fair, isinstance(model.prior_fair, Beta)
        prior = np.array([share.alpha, share.beta] if unknown else [share, 1 - share])
        prior = prior[::-1].copy() if self.bug == "prior_fair taken for bent" else prior
        learns, start = unknown and self.bug != "share fixed at its mean", rng.integers(2, size=heads.size)
        odds = np.exp(-(heads + tails) * np.log(2) - bent)
        fair = _coin_sweeps(start, odds, prior, learns, self.bug == "no decrement", 20 + draws, draws, rng)
        return {"fair": fair, "bent_p": rng.beta(alpha + heads * (1 - fair), beta + tails * (1 - fair))}

    def _conjugate(self, model, data, draws, rng):
        seen = data.counts[[0]].toarray()[0] if self.bug == "first row only" else data.word_totals
        seen = seen.astype(np.uint16) if self.bug == "16-bit counts" else seen
        coin = isinstance(model, BetaBernoulli)
        prior = (
            np.array(self._priors(model.alpha, model.beta)) if coin else self._priors(model.prior(data), 0)[0]
        )
        p = self._dirichlet(
            np.tile(prior + seen + (self.bug == "α taken as a pseudo-count"), (draws, 1)), rng
        )
        return {"p": p[:, 0] if coin else p}


CATALOGUE = [
    (model, bug)
    for model, bugs in {
        LDA: [
            "no decrement",
            "β for Vβ",
            "Kβ for Vβ",
            "unused words left out of V",
            "priors swapped",
            "stale totals",
            "α 5% high",
            "asymmetric α reversed",
            "α taken as the sum",
            "data ignored",
            "documents share one row",
            "plug-in means",
            "parameters from the previous z",
            "4-bit uniforms",
            "uniforms reused",
        ],
        Mixture: ["no decrement", "repeats ignored", "weights ignored", "asymmetric α reversed", "β 5% low"],
        FairOrBent: [
            "no decrement",
            "prior_fair taken for bent",
            "Beta prior not normalised",
            "share fixed at its mean",
        ],
        BetaBernoulli: ["priors swapped", "α taken as a pseudo-count", "α 5% high", "first row only"],
        DirichletMultinomial: ["α taken as the sum", "asymmetric α reversed", "16-bit counts"],
    }.items()
    for bug in bugs
]
