"""The lecture on topic models, and the categorising of documents, on corpora whose truth is known."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from bentcoin.analysis.lectures.discrete import Section, dirichlet_on_simplex
from bentcoin.models import LDA, PLSA, Counts, Mixture, TopicModel
from bentcoin.models.core.distributions import draw_categorical, draw_dirichlet
from bentcoin.samplers import Stream, generator, sample
from bentcoin.samplers.em import maximise

THEMES = {
    "weather": "rain wind cloud cold storm light sun snow frost fog warm air thunder hail breeze sky",
    "cooking": "salt oven butter flour beat onion warm pan sugar light dough simmer cold spoon herb egg",
    "music": "song chord drum beat wind choir tune piano air rhythm violin light scale tempo horn verse",
}
WORDS = list(dict.fromkeys(" ".join(THEMES.values()).split()))
CHAINS = 4


@dataclass(frozen=True)
class Toy:
    """A simulated corpus with what generated it. `z` and `words` are documents × tokens, in reading order."""

    data: Counts
    theta: np.ndarray
    phi: np.ndarray
    z: np.ndarray
    words: np.ndarray


def toy_corpus(rng: np.random.Generator) -> Toy:
    """Documents that mix the three `THEMES`."""
    return _simulate(draw_dirichlet(np.full((120, len(THEMES)), 0.5), rng), _themes(), 40, WORDS, rng)


def topic_models(corpora: Mapping[str, Counts], toy: Toy, seed: int) -> Section:
    """Each part of the lecture, by name."""
    rng = generator(seed, Stream.TOPICS_LECTURE)
    name = min(corpora, key=lambda name: corpora[name].tokens)
    return {
        "themes": list(THEMES),
        "toy": {"documents": toy.z.shape[0], "length": toy.z.shape[1], "words": len(WORDS)},
        "categories": _categories(rng, seed),
        "tables": {"corpus": name, **_tables(corpora[name], 3 if corpora[name] is toy.data else 8, seed)},
        "generation": _generation(toy),
        "gibbs": _gibbs(toy, seed),
        "smoothing": [dirichlet_on_simplex((alpha,) * 3, rng) for alpha in (4, 2)],
        "geometry": _geometry(rng, seed),
        "em": _em(toy, seed),
    }


def _themes() -> np.ndarray:
    """Topics × words. Within a theme, probability falls with rank."""
    phi = np.zeros((len(THEMES), len(WORDS)))
    for row, theme in zip(phi, THEMES.values(), strict=True):
        words = [WORDS.index(word) for word in theme.split()]
        row[words] = 1 / np.arange(2, len(words) + 2)
    return phi / phi.sum(axis=1, keepdims=True)


def _simulate(theta: np.ndarray, phi: np.ndarray, length: int, names: Any, rng: np.random.Generator) -> Toy:
    z = draw_categorical(np.repeat(theta[:, None], length, axis=1), rng)
    words = draw_categorical(phi[z], rng)
    return Toy(Counts([np.bincount(row, minlength=len(names)) for row in words], names), theta, phi, z, words)


def _sweep(model: TopicModel, data: Counts, chains: int, draws: int, thin: int, seed: int) -> np.ndarray:
    """Assignments, as chains × draws × items."""
    tree = sample(model, data, chains=chains, warmup=0, draws=draws, thin=thin, seed=seed)
    return tree["posterior"]["z"].to_numpy()


def _means(model: TopicModel, data: Counts, z: np.ndarray) -> list[np.ndarray]:
    """The posterior means of `theta` and `phi`, from draws of `z` that share one labelling."""
    tables = zip(model.tables(data, z), model.concentrations(data), strict=True)
    filled = (table + prior for table, prior in tables)
    return [(table / table.sum(axis=-1, keepdims=True)).mean(axis=0) for table in filled]


def _pairing(truth: np.ndarray, found: np.ndarray) -> np.ndarray:
    """For each true topic, the found one that stands for it."""
    return linear_sum_assignment(np.abs(truth[:, None] - found).sum(axis=2))[1]


def _categories(rng: np.random.Generator, seed: int, documents: int = 90, length: int = 4) -> Section:
    truth = np.arange(documents) % len(THEMES)
    toy, model = _simulate(np.eye(len(THEMES))[truth], _themes(), length, WORDS, rng), Mixture(len(THEMES))
    last = _sweep(model, toy.data, CHAINS, 1, 200, seed)[:, 0]
    z = last[model.log_joint(toy.data, {"z": last}).argmax()]
    order = _pairing(toy.phi, _means(model, toy.data, z[None])[1])
    return {
        "documents": documents,
        "length": length,
        "table": [np.bincount(z[truth == k], minlength=model.topics)[order] for k in range(model.topics)],
        "examples": [[WORDS[w] for w in row] for row in toy.words[: model.topics]],
    }


def _tables(data: Counts, topics: int, seed: int, sweeps: int = 100) -> Section:
    model = LDA(topics)
    phi = _means(model, data, _sweep(model, data, 1, 1, sweeps, seed)[0])[1]
    leading = np.argsort(-phi, axis=1, kind="stable")[:, :16]
    return {
        "sweeps": sweeps,
        "topics": [
            {"words": [data.vocabulary[w] for w in words], "probability": row[words]}
            for row, words in zip(phi, leading, strict=True)
        ],
    }


def _generation(toy: Toy) -> Section:
    """The most evenly mixed document, and the probability in it of a word that every theme has."""
    d, w = toy.theta.max(axis=1).argmin(), WORDS.index("light")
    return {
        "theta": toy.theta[d],
        "words": [WORDS[word] for word in toy.words[d]],
        "topics": toy.z[d] + 1,
        "word": WORDS[w],
        "given_topic": toy.phi[:, w],
        "joint": toy.theta[d] * toy.phi[:, w],
        "probability": toy.theta[d] @ toy.phi[:, w],
    }


def _gibbs(toy: Toy, seed: int, sweeps: int = 200) -> Section:
    model = LDA(len(THEMES), alpha=0.5, beta=0.1)
    z = _sweep(model, toy.data, CHAINS, sweeps, 1, seed)
    log_joint = np.array([model.log_joint(toy.data, {"z": chain}) for chain in z])
    theta, phi = _means(model, toy.data, z[log_joint[:, sweeps // 2 :].mean(axis=1).argmax(), sweeps // 2 :])
    order = _pairing(toy.phi, phi)
    return {
        "log_joint": log_joint.round(1),
        "true_theta": toy.theta.ravel().round(4),
        "theta": theta[:, order].ravel().round(4),
        "true_phi": toy.phi.ravel().round(4),
        "phi": phi[order].ravel().round(4),
    }


def _geometry(rng: np.random.Generator, seed: int) -> Section:
    """Over three words, two topics span a line, and pLSA moves each document onto it."""
    phi, first = np.array([[0.7, 0.08, 0.22], [0.08, 0.47, 0.45]]), np.linspace(0, 1, 12)
    data = _simulate(np.column_stack([first, 1 - first]), phi, 25, ("rain", "wind", "song"), rng).data
    best = maximise(PLSA(2), data, seed=seed, jobs=1)
    return {
        "words": data.vocabulary,
        "topics": best.topic_word,
        "documents": data.counts.toarray() / data.lengths[:, None],
        "projections": best.document_topic @ best.topic_word,
    }


def _em(toy: Toy, seed: int, iterations: int = 100) -> Section:
    """pLSA's climb, and a corner of its factorisation: a few documents and each theme's leading words."""
    best = maximise(PLSA(len(THEMES)), toy.data, restarts=CHAINS, iterations=iterations, seed=seed, jobs=1)
    order = _pairing(toy.phi, best.topic_word)
    rows = np.argsort(toy.theta[:9] @ np.arange(len(THEMES)))
    columns = np.argsort(-toy.phi, axis=1)[:, :3].ravel()
    theta, phi = best.document_topic[rows][:, order], best.topic_word[order][:, columns]
    return {
        "log_likelihood": np.round(best.traces, 2),
        "documents": rows + 1,
        "words": [WORDS[w] for w in columns],
        "table": (toy.data.counts.toarray() / toy.data.lengths[:, None])[rows][:, columns],
        "theta": theta,
        "phi": phi,
        "product": theta @ phi,
    }
