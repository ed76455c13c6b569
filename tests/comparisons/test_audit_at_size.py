"""Faults that only many topics or large counts bring out."""

import math
from dataclasses import dataclass

import numba
import numpy as np
import pytest
from corpus_chains import simulated
from planted import Textbook

from bentcoin.comparisons import assert_correct, audit
from bentcoin.models import LDA, Mixture
from bentcoin.reports import render
from bentcoin.samplers.kernels.lda.gibbs import fastest_path

NO_LIMIT = 2**30


@numba.njit
def sweeps(z, documents, words, shape, alpha, beta, wraps, bucket, trace, warmup, rng):
    """Counts are read modulo `wraps`, and only in a word's first `bucket` topics."""
    by_document, by_word = (
        np.zeros((shape[0], alpha.size), np.int64),
        np.zeros((shape[1], alpha.size), np.int64),
    )
    for i in range(z.size):
        by_document[documents[i], z[i]] += 1
        by_word[words[i], z[i]] += 1
    totals, weights, beta_sum = by_word.sum(axis=0), np.empty(alpha.size), beta.sum()
    for sweep in range(-warmup, len(trace)):
        for i in range(z.size):
            d, w = by_document[documents[i]], by_word[words[i]]
            d[z[i]], w[z[i]], totals[z[i]] = d[z[i]] - 1, w[z[i]] - 1, totals[z[i]] - 1
            total, used = 0.0, 0
            for k in range(alpha.size):
                used += w[k] > 0
                word = (w[k] & wraps[1] - 1) * (used <= bucket) + beta[words[i]]
                total += ((d[k] & wraps[0] - 1) + alpha[k]) * word / ((totals[k] & wraps[2] - 1) + beta_sum)
                weights[k] = total
            z[i] = min(np.searchsorted(weights, rng.random() * total), alpha.size - 1)
            d[z[i]], w[z[i]], totals[z[i]] = d[z[i]] + 1, w[z[i]] + 1, totals[z[i]] + 1
        trace[max(sweep, 0)] = z
    return trace


@dataclass(frozen=True)
class Narrow:
    wraps: tuple = (NO_LIMIT,) * 3
    bucket: int = NO_LIMIT

    def run(self, model, data, z, draws, warmup, rng):
        tokens, trace = (
            (data.token_documents, data.token_words, data.shape),
            np.empty((draws, z.size), np.int16),
        )
        return sweeps(z, *tokens, *model.concentrations(data), self.wraps, self.bucket, trace, warmup, rng)

    def __call__(self, model, data, *, draws, rng):
        return {"z": self.run(model, data, rng.integers(model.topics, size=data.tokens), draws, 100, rng)}

    def step(self, model, data, state, *, rng):
        return {"z": self.run(model, data, state["z"], 1, 0, rng)[0]}


@pytest.mark.parametrize(
    ("sampler", "case", "words"),
    [
        (Narrow((256, 256, 256)), "many-topics", ""),
        (Narrow((256, NO_LIMIT, NO_LIMIT)), "large-counts", "a document's count in a topic passes about 255"),
        (Narrow((65_536, NO_LIMIT, NO_LIMIT)), "large-counts", "passes about 65,535"),
        (Narrow((NO_LIMIT, 65_536, NO_LIMIT)), "large-counts", ""),
        (Narrow(bucket=4), "many-topics", ""),
    ],
)
def test_overflow_and_a_full_bucket_fail(sampler, case, words, here):
    result = audit(LDA, sampler, case=case, **here)
    assert (result.verdict, words in result.diagnosis) == ("fail", True), result
    assert "Observed against expected" in render(result.to_json())


def test_a_full_bucket_fails_on_a_few_tokens_of_your_own(here):
    result = audit(
        LDA(10, 2.0, 0.5), Narrow(bucket=4), data=[[7, 1]], tolerance=0.05, skip=["calibration"], **here
    )
    assert result.verdict == "fail"


@pytest.mark.parametrize(("step", "verdict"), [(Narrow().step, "pass"), (Narrow(bucket=4).step, "fail")])
def test_a_step_is_judged_from_a_simulated_state(step, verdict, here):
    trials = audit(LDA, Narrow(), step=step, case="many-topics", **here).trials
    assert [trial.verdict for trial in trials if trial.test == "invariance at real size"] == [verdict]


@numba.njit
def gamma_for_lgamma(z, table, alpha, beta, trace, rng):
    sizes, counts = np.zeros(alpha.size), np.zeros((alpha.size, table.shape[1]))
    for d in range(z.size):
        sizes[z[d]] += 1
        counts[z[d]] += table[d]
    weights = np.empty(alpha.size)
    for sweep in range(-5, len(trace)):
        for d in range(z.size):
            sizes[z[d]] -= 1
            counts[z[d]] -= table[d]
            for k in range(alpha.size):
                total = counts[k].sum() + beta.sum()
                weights[k] = (sizes[k] + alpha[k]) * math.gamma(total) / math.gamma(total + table[d].sum())
                for w in range(table.shape[1]):
                    weights[k] *= math.gamma(counts[k, w] + beta[w] + table[d, w]) / math.gamma(
                        counts[k, w] + beta[w]
                    )
            z[d] = 0 if rng.random() * weights.sum() < weights[0] else 1
            sizes[z[d]] += 1
            counts[z[d]] += table[d]
        trace[max(sweep, 0)] = z
    return trace


def test_gamma_for_lgamma_fails_the_mixture(here):
    def sample(model, data, *, draws, rng):
        z, trace = rng.integers(2, size=data.shape[0]), np.empty((draws, data.shape[0]), np.int8)
        return {"z": gamma_for_lgamma(z, data.counts.toarray(), *model.concentrations(data), trace, rng)}

    assert audit(Mixture, sample, case="large-counts", **here).verdict == "fail"


def test_labels_of_eight_bits_leave_the_case_of_200_topics_unchecked(here):
    def sample(model, data, *, draws, rng):
        return {"z": rng.integers(model.topics, size=(draws, data.tokens)).astype(np.int8)}

    assert "cannot hold 200 labels" in audit(LDA, sample, case="200-topics", **here).unchecked[0]


def test_our_own_audit_runs_both_vector_kernels():
    paths = {
        fastest_path(case.data, *case.model.concentrations(case.data)) for case in LDA(2).real_size_cases()
    }
    assert paths == {"dense", "sparse"}


def test_a_real_corpus_of_your_own_gets_a_verdict(here):
    model = LDA(10, 0.1, 0.05)
    data = simulated(model, 400, 100, 2000, np.random.default_rng(0))[0]
    assert assert_correct(model, Textbook(), data=data, **here).judge == "conditionals"
    assert audit(model, Textbook("no decrement"), data=data, **here).verdict == "fail"
