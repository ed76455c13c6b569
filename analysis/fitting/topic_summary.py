"""From a topic model's finished chains to aligned count tables, summaries and stored draws."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse

from bentcoin.analysis.fitting.records import Convergence
from bentcoin.analysis.fitting.request import FitRequest
from bentcoin.analysis.fitting.result import Fit
from bentcoin.analysis.fitting.topic_chains import FinishedChains, is_determined
from bentcoin.analysis.fitting.variables import estimate
from bentcoin.analysis.topics import stored
from bentcoin.analysis.topics.alignment import pair, similarity, undo_switching
from bentcoin.analysis.topics.estimates import CountedState, Estimates
from bentcoin.analysis.topics.explorer import RECURS_FROM, Explorer, is_empty, recurrence
from bentcoin.models import Counts, TopicModel
from bentcoin.models.core.distributions import draw_dirichlet
from bentcoin.models.jit import kernel
from bentcoin.samplers import Stream, generator, mixture
from bentcoin.samplers.kernels.topic_gibbs import Corpus, corpus, count_tables, per_document

STORED_CELLS = 16_000_000  # non-zero cells of all stored count tables, at 8 bytes or fewer each


def summarise(request: FitRequest[TopicModel], run: FinishedChains) -> Fit:
    """Every chain's `z` is relabelled in place, to the one numbering."""
    model, data = request.model, request.data
    kinds = np.array(model.alpha) if model.labelled else None
    for chain in run.z:
        undo_switching(chain, model.topics, kinds)
    states, groups, words = _count(model, data, run)
    best = int(run.series["log_joint"][1].mean(axis=1).argmax())
    partners, matches = _match_chains(words, best, kinds)
    filled = ~is_empty(np.mean([table.sum(axis=1) for table in words[best]], axis=0))
    agree = run.convergence.status == "healthy" and (matches[:, filled] >= RECURS_FROM).all()
    shown = list(range(len(run.z))) if agree else [best]
    topic_word: Any = sum(_mean(words[chain])[partners[chain]] for chain in shown) / len(shown)
    order = np.arange(model.topics) if model.labelled else np.argsort(-topic_word.sum(axis=1), kind="stable")
    for chain, old in enumerate(partners[:, order]):
        run.z[chain] = np.argsort(old).astype(run.z.dtype)[run.z[chain]]
        for tables in (groups, words):
            tables[chain] = [table[old] for table in tables[chain]]
    tree, membership = _tree(model, data, run, request.seed), None
    for name, tables in zip(stored.TABLE_GROUPS, (groups, words), strict=True):
        tree[name] = stored.pack(tables, run.kept[states])
    if whole := per_document(model, data):
        membership, topics = (
            _membership(model, data, run, shown, states),
            {"topic": np.arange(1, model.topics + 1)},
        )
        tree["membership"] = xr.Dataset({"probability": (("document", "topic"), membership)}, topics)
    counted = [
        [
            CountedState(g, w, *_priors(model, data, run, chain, state))
            for state, g, w in zip(states, groups[chain], words[chain], strict=True)
        ]
        for chain in range(len(run.z))
    ]

    def token_topics(row: int, offsets: np.ndarray, words: np.ndarray) -> Any:
        return run.z[best, -1, row if whole else data.token_starts[row] + offsets]

    estimates = Estimates.of_states(counted, shown, membership)
    explorer = Explorer(data, estimates, topic_word[order], matches[:, order], token_topics)
    convergence = _conclude(model, run.convergence, explorer.topics, shown)
    priors = [estimate(name, run.series[name][1]) for name in model.unknown_priors]
    result = Fit(
        run=request.run, method="mcmc", model=model, convergence=convergence, variables=priors, draws=tree
    )
    return result.with_topics(explorer, shown)


def _count(model: TopicModel, data: Counts, run: FinishedChains) -> tuple[np.ndarray, list, list]:
    """The latest states whose tables fit in `STORED_CELLS`, and each chain's two tables in them, by topic."""

    def tables(z: np.ndarray) -> tuple[sparse.csr_array, sparse.csr_array]:
        group_topic, topic_word = count_tables(model, data, z)
        return _sparse(group_topic).T.tocsr(), _sparse(topic_word)

    by_state: list[list] = []
    cells = 0
    for state in run.summarised[::-1]:
        pairs = [tables(z) for z in run.z[:, state]]
        cells += sum(group.nnz + word.nnz for group, word in pairs)
        if by_state and cells > STORED_CELLS:
            break
        by_state.insert(0, pairs)
    groups, words = ([[both[i] for both in chain] for chain in zip(*by_state, strict=True)] for i in (0, 1))
    return run.summarised[-len(by_state) :], groups, words


def _sparse(table: np.ndarray) -> sparse.csr_array:
    """Like `csr_array(table)`, several times as fast."""
    cells = np.flatnonzero(table != 0)
    starts = np.searchsorted(cells, np.arange(len(table) + 1) * table.shape[1]).astype(np.int32)
    columns = (cells % table.shape[1]).astype(np.int32)
    return sparse.csr_array((table.ravel()[cells], columns, starts), shape=table.shape)


def _mean(tables: list[sparse.csr_array]) -> np.ndarray:
    return (sum(tables[1:], tables[0].astype(np.float64)) / len(tables)).toarray()


def _match_chains(words: stored.Tables, best: int, kinds: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each chain's partner for each of the best chain's topics, and the other chains' similarities.

    Where labels have meaning they are kept, but a topic still recurs under another label.
    """
    reference = _mean(list(words[best]))
    topics = np.arange(len(reference))
    partners, matches = np.tile(topics, (len(words), 1)), np.ones((len(words), topics.size))
    for chain in set(range(len(words))) - {best}:
        score = similarity(reference, _mean(list(words[chain])))
        partners[chain] = pair(score, kinds)
        matches[chain] = score[topics, partners[chain] if kinds is None else pair(score)]
    return partners, np.delete(matches, best, axis=0)


def _priors(
    model: TopicModel, data: Counts, run: FinishedChains, chain: int, kept: Any
) -> tuple[np.ndarray, ...]:
    learned = {name: run.series[name][1][chain, run.kept[kept]] for name in model.unknown_priors}
    return model.concentrations(data, learned)


def _tree(model: TopicModel, data: Counts, run: FinishedChains, seed: int) -> xr.DataTree:
    variables, names = model.variables(data), stored.names(data, model.topics)
    chains, draws = run.series["log_joint"][1].shape
    arrays: dict[str, Any] = {name: ((), values) for name, (_, values) in run.series.items()}
    if run.full:
        drawn = [_draw_parameters(model, data, run, chain, seed) for chain in range(chains)]
        arrays["z"] = variables["z"].dims, run.z.astype(np.int16) + 1
        for name, values in zip(("theta", "phi"), zip(*drawn, strict=True), strict=True):
            arrays[name] = variables[name].dims, np.stack(values)
    coords = {"chain": np.arange(chains), "draw": np.arange(draws), **(names if run.full else {})}
    posterior = {name: (("chain", "draw", *dims), values) for name, (dims, values) in arrays.items()}
    last = {"z": (("chain", *variables["z"].dims), run.z[:, -1] + 1)}
    last |= {name: (("chain",), run.series[name][1][:, -1]) for name in model.unknown_priors}
    priors = zip(("alpha", "beta"), ("topic", "word"), _priors(model, data, run, 0, 0), strict=True)
    known = {name: (dim, values) for name, dim, values in priors if name not in model.unknown_priors}
    tree = xr.DataTree.from_dict({"posterior": xr.Dataset(posterior, coords)})
    tree["last_state"] = xr.Dataset(last, {"chain": coords["chain"]})
    tree["constant_data"] = stored.constants(data, model.topics, **known)
    return tree


def _draw_parameters(
    model: TopicModel, data: Counts, run: FinishedChains, chain: int, seed: int
) -> list[np.ndarray]:
    """`theta` and `phi` given each of a chain's draws."""
    rng = generator(seed, chain, Stream.STORED_PARAMETERS)
    priors = _priors(model, data, run, chain, slice(None))
    return [
        draw_dirichlet(table + (prior[..., None, :] if table.ndim == 3 else prior), rng)
        for table, prior in zip(model.tables(data, run.z[chain].astype(np.intp)), priors, strict=True)
    ]


@kernel
def _add_conditionals(
    z: np.ndarray, cells: Corpus, alpha: np.ndarray, beta: np.ndarray, total: np.ndarray
) -> None:
    tables, weights, beta_sum = mixture.empty_tables(alpha.size, beta.size), np.empty(alpha.size), beta.sum()
    for document in range(z.size):
        mixture.move(cells, document, z[document], 1, tables)
    for document in range(z.size):
        mixture.move(cells, document, z[document], -1, tables)
        mixture.topic_weights(cells, document, tables, alpha, beta, beta_sum, weights)
        scale = 1 / weights.sum()
        for k in range(alpha.size):
            total[document, k] += weights[k] * scale
        mixture.move(cells, document, z[document], 1, tables)


def _membership(
    model: TopicModel, data: Counts, run: FinishedChains, chains: list[int], states: np.ndarray
) -> np.ndarray:
    """Each document's probability of each topic: the mean of its conditional given the other documents."""
    total, cells = np.zeros((data.shape[0], model.topics)), corpus(data)
    for chain in chains:
        for state in states:
            alpha, beta = _priors(model, data, run, chain, state)
            _add_conditionals(run.z[chain, state].astype(np.int16), cells, alpha, beta, total)
    return total / (len(chains) * states.size)


def _conclude(model: TopicModel, convergence: Convergence, topics: list, shown: list[int]) -> Convergence:
    if is_determined(model):
        diagnosis = "With one topic every assignment is known, so the answer is exact."
        reason = "Nothing varies."
        return replace(convergence, status="exact", stopped="exact", reason=reason, diagnosis=diagnosis)
    if convergence.chains == 1:
        return convergence
    source = f"The topics shown are those of chain {shown[0] + 1}, the highest in mean log joint probability."
    source = "The topics shown pool the aligned chains." if len(shown) > 1 else source
    sentences = convergence.diagnosis, recurrence(topics, convergence.chains, "chain"), source
    return replace(convergence, diagnosis=" ".join(filter(None, sentences)))
