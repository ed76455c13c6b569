"""Other libraries' LDA, as `sample` functions. Each library is an optional extra."""

import importlib.util
import logging
from typing import Any

import numpy as np

from bentcoin.models import LDA, Counts, Draws, InputError
from bentcoin.models.core.distributions import draw_dirichlet
from bentcoin.samplers.functions.users import FunctionSampler

WARMUP = 200


def require_extra(module: str, extra: str) -> None:
    """Name the install command for a missing optional part."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f'This needs the optional package {module}. In bentcoin\'s folder run: pip install ".[{extra}]"'
        )


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**31))


def _symmetric(model: LDA, *names: str) -> None:
    if not all(isinstance(getattr(model, name), float) for name in names):
        raise NotImplementedError(f"it takes one fixed value for {' and '.join(names)}")


def tomotopy_model(model: LDA, data: Counts, seed: int) -> Any:
    """tomotopy's model of the data, with fixed priors and the whole vocabulary, ready to train."""
    import tomotopy

    _symmetric(model, "beta")
    if model.unknown_priors:
        raise NotImplementedError("it takes fixed priors")
    alpha = model.concentrations(data)[0].tolist()
    peer = tomotopy.LDAModel(k=model.topics, alpha=alpha, eta=model.beta, seed=seed)
    peer.optim_interval = 0  # or it would change alpha as it runs
    for words in np.split(data.token_words, data.token_starts[1:-1]):
        if words.size:
            peer.add_doc(list(map(str, words.tolist())))
    for word in np.flatnonzero(data.word_totals == 0):  # it would otherwise shrink the vocabulary
        peer.set_word_prior(str(word), [model.beta] * model.topics)
    return peer


def sample_tomotopy(model: LDA, data: Counts, *, draws: int, rng: np.random.Generator) -> Draws:
    """tomotopy's collapsed Gibbs sampler, on one worker."""
    peer = tomotopy_model(model, data, _seed(rng))
    peer.train(WARMUP, workers=1)
    documents, z = list(peer.docs), np.empty((draws, data.tokens), np.int16)
    for row in z:
        peer.train(1, workers=1)
        np.concatenate([document.topics for document in documents], out=row, casting="unsafe")
    return {"z": z}


def sample_lda_package(model: LDA, data: Counts, *, draws: int, rng: np.random.Generator) -> Draws:
    """The `lda` package's own `fit`, watched through the method that it calls before each sweep."""
    import lda

    _symmetric(model, "alpha", "beta")
    states = []

    class Watched(lda.LDA):
        def loglikelihood(self) -> float:
            states.append(self.ZS.astype(np.int16))
            return 0.0

    logging.getLogger("lda").setLevel(logging.ERROR)
    Watched(model.topics, WARMUP + draws, model.alpha, model.beta, random_state=_seed(rng), refresh=1).fit(
        data.counts.toarray()
    )
    return {"z": np.array(states[-draws:])}


def sample_sklearn(model: LDA, data: Counts, *, draws: int, rng: np.random.Generator) -> Draws:
    """Independent draws from scikit-learn's variational approximation."""
    from sklearn import config_context
    from sklearn.decomposition import LatentDirichletAllocation

    _symmetric(model, "alpha", "beta")
    priors = {"doc_topic_prior": model.alpha, "topic_word_prior": model.beta}
    peer = LatentDirichletAllocation(model.topics, **priors, max_iter=100, random_state=_seed(rng))
    with config_context(skip_parameter_validation=True):  # it caps the priors at 1, needlessly
        shapes = {"theta": peer.fit_transform(data.counts, normalize=False), "phi": peer.components_}
    return {name: draw_dirichlet(np.tile(shape, (draws, 1, 1)), rng) for name, shape in shapes.items()}


# By the name of its extra: the module that it needs, its function, and whether it is approximate by design.
PEERS = {
    "tomotopy": ("tomotopy", sample_tomotopy, False),
    "lda-package": ("lda", sample_lda_package, False),
    "sklearn": ("sklearn", sample_sklearn, True),
}


def peer(name: str) -> FunctionSampler:
    """The sampler of an installed library."""
    module, function, approximate = PEERS[name]
    require_extra(module, name)
    return FunctionSampler(name, {"sample": function}, approximate)
