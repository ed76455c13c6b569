"""A fit by EM: the best restart's topics, with no intervals."""

from typing import Any

import numpy as np
import xarray as xr

from bentcoin.analysis.fitting.diagnosis import POINTS
from bentcoin.analysis.fitting.records import Convergence, Trace
from bentcoin.analysis.fitting.request import FitRequest
from bentcoin.analysis.fitting.result import Fit
from bentcoin.analysis.topics import stored
from bentcoin.analysis.topics.alignment import pair, similarity
from bentcoin.analysis.topics.estimates import Estimates
from bentcoin.analysis.topics.explorer import Explorer, recurrence
from bentcoin.analysis.topics.records import Topic
from bentcoin.formats.storage.results import rounded
from bentcoin.models import Model, TopicModel, refuse_unused
from bentcoin.models.checks.watched_indices import spread
from bentcoin.samplers import Settings
from bentcoin.samplers.em import Optimum, maximise
from bentcoin.samplers.kernels.topic_gibbs import per_document
from bentcoin.samplers.protocol import Optimiser


def fit_by_em(request: FitRequest[Model], optimiser: Optimiser[Any]) -> Fit:
    """The chains are restarts, and `max_sweeps` is each one's number of iterations."""
    model, data, settings = request.model, request.data, request.settings
    refuse_unused("EM makes no draws", warmup=settings.warmup, draws=settings.draws, thin=settings.thin)
    running: dict[str, Any] = {name: getattr(request, name) for name in ("seed", "executor", "progress")}
    optimum = maximise(
        model, data, restarts=settings.chains, iterations=settings.max_sweeps, optimiser=optimiser, **running
    )
    best = int(np.argmax([trace[-1] for trace in optimum.traces]))
    tokens = data.lengths @ optimum.document_topic
    labelled = isinstance(model, TopicModel) and model.labelled
    order = np.arange(tokens.size) if labelled else np.argsort(-tokens, kind="stable")
    phi, theta = optimum.topic_word[order], optimum.document_topic[:, order]
    weight = next(name for name, variable in model.variables(data).items() if variable.dims == ("topic",))
    weights = optimum.parameters[weight][order]
    arrays = {
        "phi": (("topic", "word"), phi),
        "proportion": (("document", "topic"), theta),
        "weight": (("topic",), weights),
    }
    tree = xr.DataTree.from_dict({"optimum": xr.Dataset(arrays, stored.names(data, order.size))})
    tree["constant_data"] = stored.constants(data, order.size)
    scores = (similarity(phi, other["phi"]) for index, other in enumerate(optimum.restarts) if index != best)
    matches = np.reshape([score[np.arange(order.size), pair(score)] for score in scores], (-1, order.size))
    whole = per_document(model, data)

    def token_topics(row: int, offsets: np.ndarray, words: np.ndarray) -> Any:
        return theta[row].argmax() if whole else (theta[row] * phi[:, words].T).argmax(axis=1)

    topic_word = (data.counts.T @ theta).T if whole else tokens[order, None] * phi
    explorer = Explorer(data, Estimates.of_point(phi, theta, weights), topic_word, matches, token_topics)
    convergence = _convergence(optimum, best, settings, explorer.topics)
    result = Fit(run=request.run, method="em", model=model, convergence=convergence, draws=tree)
    return result.with_topics(explorer, [best], intervals="EM gives a point estimate, with no intervals.")


def _convergence(optimum: Optimum, best: int, settings: Settings, topics: list[Topic]) -> Convergence:
    iterations, longest = len(optimum.traces[best]), max(map(len, optimum.traces))
    steps = np.array(spread(longest, POINTS))
    points = [rounded(trace[np.minimum(steps, len(trace) - 1)], 9) for trace in optimum.traces]
    stopped: Any = "lengths" if settings.max_sweeps else "converged" if optimum.converged else "budget"
    why = {"lengths": "as asked", "converged": "having converged", "budget": "when its budget ran out"}
    sentences = [
        "EM converged to a local maximum."
        if optimum.converged
        else "EM has not converged, and is still climbing.",
        f"The topics shown are those of restart {best + 1}, the best of {settings.chains}.",
        recurrence(topics, settings.chains, "restart"),
    ]
    return Convergence(
        "optimum" if optimum.converged else "unsettled",
        stopped,
        f"EM stopped after {iterations:,} iterations, {why[stopped]}.",
        " ".join(filter(None, sentences)),
        chains=settings.chains,
        sweeps=iterations,
        budget=settings.max_sweeps or 0,
        traces=[Trace("objective", "EM's objective", (steps + 1).tolist(), points)],
    )
