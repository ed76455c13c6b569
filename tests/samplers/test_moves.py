"""Each move between modes, alone, against the enumerated posterior."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import chisquare

from bentcoin.comparisons import check
from bentcoin.models import LDA, Counts, DirichletMultinomial, Mixture
from bentcoin.samplers import sample
from bentcoin.samplers.kernels.random import new_generator
from bentcoin.samplers.kernels.topic_gibbs import corpus
from bentcoin.samplers.moves import lda, mixture

TOKENS = LDA(3, (0.3, 1.1, 0.6), (0.2, 0.7, 0.4)), Counts([[2, 1, 0], [1, 0, 1]])
DOCUMENTS = (
    Mixture(4, (0.3, 1.1, 0.6, 0.5), (0.2, 0.7, 0.4)),
    Counts([[2, 1, 0], [1, 0, 1], [0, 1, 0], [3, 0, 0]]),
)
MOVES = {
    **{f"seatings {flags}": (TOKENS, lda.relabel_clusters, (flags,)) for flags in range(4)},
    "tempered tokens": (TOKENS, lda.tempered_transition, (3,)),
    "split and merge": (DOCUMENTS, mixture.split_merge, ()),
    "tempered documents": (DOCUMENTS, mixture.tempered_transition, (3,)),
}


def after_moves(name, alpha_factor=1.0, starts=30_000):
    """The p-value of exact draws that were then moved, and the share of them that changed."""
    ((model, data), move, options), rng = MOVES[name], np.random.default_rng(0)
    size, (alpha, beta) = model.variables(data)["z"].shape[0], model.concentrations(data)
    states = np.array(list(product(range(model.topics), repeat=size)), np.int16)
    chances = softmax(model.log_joint(data, {"z": states}))
    before = states[rng.choice(len(states), starts, p=chances)]
    after, stream = before.copy(), new_generator(rng)
    layout = lda.tokens_of(data, model.topics) if isinstance(model, LDA) else corpus(data)
    for z in after:
        if isinstance(model, LDA):
            lda.count(z, layout)
        for _ in range(4):
            move(z, layout, alpha * alpha_factor, beta, *options, stream)
    seen = np.bincount(np.ravel_multi_index(after.T, [model.topics] * size), minlength=len(states))
    cells = np.where(chances * starts >= 5, np.arange(len(states)), chances.argmin())
    seen, due = np.bincount(cells, seen), np.bincount(cells, chances * starts)
    return chisquare(seen[due > 0], due[due > 0]).pvalue, (before != after).any(axis=1).mean()


@pytest.mark.parametrize("name", MOVES)
def test_a_move_keeps_the_posterior_and_one_with_a_wrong_prior_does_not(name):
    p_value, changed = after_moves(name)
    assert p_value > 1e-4
    assert changed > 0.4
    assert after_moves(name, alpha_factor=1.5)[0] < 1e-4


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (LDA(2, 0.01, 0.01), np.kron(np.eye(4, dtype=int), [[4, 4]])),
        (Mixture(2, 1.0, 0.01), np.kron(np.eye(3, dtype=int), np.full((3, 3), 4))),
    ],
)
def test_the_default_crosses_modes_that_plain_gibbs_does_not(model, table):
    """Unrelated groups of documents must share two topics, and each way to pair them is a mode."""
    verdicts = [
        check(model, table, sample(model, table, draws=4000, thin=40, sampler=sampler)).verdict
        for sampler in ("textbook", None)
    ]
    assert verdicts == ["inconclusive", "pass"]


def test_the_urn_leaves_its_corner():
    p = sample(DirichletMultinomial(1e-5), [0, 0, 0], draws=2000).posterior["p"]
    assert np.abs(p.mean("draw") - 1 / 3).max() < 4.5 * np.sqrt(2 / 9 / 2000)
