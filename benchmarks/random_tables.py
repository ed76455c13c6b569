"""Small random tables within exact reach, at the priors that people use."""

from collections.abc import Iterator
from itertools import cycle, product

import numpy as np

from bentcoin.comparisons.judging.measures.expectations import has_exact_judge
from bentcoin.models import LDA, Beta, BetaBernoulli, Case, Counts, DirichletMultinomial, FairOrBent, Mixture

SPARSE = (0.01, 0.03, 0.1, 1.0)


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> int:
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def _topic_case(kind: type, topics: int, prior: int, rng: np.random.Generator) -> Case:
    """One table in three comes from the model that is fitted. The rest have three broader topics."""
    model = kind(topics, *[(), (0.1, 0.01), (50 / topics, 0.01)][prior])
    while True:
        tokens = _log_uniform(10, 300, rng)
        documents = rng.integers(2, min(tokens // 3, 6 if kind is LDA else 12) + 1)
        like = np.zeros((documents, rng.integers(4, min(tokens // 2, 30) + 1)), int)
        like[:, 0] = 1 + rng.multinomial(tokens - documents, rng.dirichlet(np.full(documents, 5)))
        data = (model if rng.random() < 1 / 3 else kind(3, 0.5, 0.3)).simulate(like, rng)[0]
        if has_exact_judge(model, data):
            return Case(kind.__name__, model, data)


def _tosses(rng: np.random.Generator) -> list[int]:
    tosses = _log_uniform(1, 1e6, rng)
    heads = rng.choice([0, 1, tosses, rng.binomial(tosses, 0.5), rng.binomial(tosses, rng.random())])
    return [heads, tosses - heads]


def _coin(rng: np.random.Generator) -> Case:
    return Case("coin", BetaBernoulli(*rng.choice(SPARSE, 2)), Counts([_tosses(rng)]))


def _bag(rng: np.random.Generator) -> Case:
    share = Beta(*rng.choice(SPARSE, 2)) if rng.random() < 0.5 else 0.8
    coins = Counts([_tosses(rng) for _ in range(rng.integers(1, 7))])
    return Case("bag", FairOrBent(share, *rng.choice(SPARSE, 2)), coins)


def _die(rng: np.random.Generator) -> Case:
    faces = _log_uniform(3, 40, rng)
    counts = rng.multinomial(_log_uniform(1, 1e6, rng), rng.dirichlet(np.full(faces, 0.1)))
    return Case("die", DirichletMultinomial(rng.choice(SPARSE[:3])), Counts(counts))


def random_cases(rng: np.random.Generator) -> Iterator[Case]:
    """Rounds of 24: both topic models at each K and prior, and two each of coins, bags of coins and dice."""
    for kind, topics in cycle(product((LDA, Mixture), (2, 3, 5))):
        yield from (_topic_case(kind, topics, prior, rng) for prior in range(3))
        yield {2: _coin, 3: _bag, 5: _die}[topics](rng)
