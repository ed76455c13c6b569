"""A fit by EM: the best restart's topics, with no intervals."""

from concurrent.futures import Executor
from typing import Any

import numpy as np
import xarray as xr

from bentcoin.analysis.fitting.diagnosis import rounded, spread_out
from bentcoin.analysis.topics import stored
from bentcoin.analysis.topics.alignment import pair, similarity
from bentcoin.analysis.topics.explorer import MEASURES, Explorer, recurrence
from bentcoin.analysis.topics.records import Convergence, Topic, Trace
from bentcoin.models import Counts
from bentcoin.samplers.em import Optimum, maximise
from bentcoin.samplers.protocol import Progress
from bentcoin.samplers.running.lengths import Settings


def fit_by_em(
    model: Any, data: Counts, settings: Settings, executor: Executor, progress: Progress
) -> dict[str, Any]:
    """The fields of `Fit`. The chains are restarts, and `max_sweeps` is each one's number of iterations."""
    lengths: dict[str, Any] = {"restarts": settings.chains, "iterations": settings.max_sweeps}
    optimum = maximise(model, data, **lengths, seed=settings.seed, executor=executor, progress=progress)
    best = int(np.argmax([trace[-1] for trace in optimum.traces]))
    tokens = data.lengths @ optimum.document_topic
    order = (
        np.arange(tokens.size) if getattr(model, "labelled", False) else np.argsort(-tokens, kind="stable")
    )
    phi, theta = optimum.topic_word[order], optimum.document_topic[:, order]
    weight = next(name for name, variable in model.variables(data).items() if variable.dims == ("topic",))
    arrays = {
        "phi": (("topic", "word"), phi),
        "proportion": (("document", "topic"), theta),
        "weight": (("topic",), optimum.parameters[weight][order]),
    }
    tree = xr.DataTree.from_dict(
        {
            "optimum": xr.Dataset(arrays, stored.names(data, order.size)),
            "constant_data": stored.constants(data, order.size),
        }
    )
    scores = (similarity(phi, other["phi"]) for index, other in enumerate(optimum.restarts) if index != best)
    matches = np.array([score[np.arange(order.size), pair(score)] for score in scores]).reshape(
        -1, order.size
    )
    whole = any(variable.dims == ("document",) for variable in model.variables(data).values())

    def token_topics(row: int, offsets: np.ndarray, words: np.ndarray) -> Any:
        return theta[row].argmax() if whole else (theta[row] * phi[:, words].T).argmax(axis=1)

    topic_word = (data.counts.T @ theta).T if whole else tokens[order, None] * phi
    fields = Explorer(data, stored.Estimates.read(tree, []), topic_word, matches, token_topics).fields()
    unused = [name for name in ("warmup", "draws", "thin") if getattr(settings, name) is not None]
    return fields | {
        "convergence": _convergence(optimum, best, settings, fields["topics"]),
        "measures": MEASURES | {"intervals": "EM gives a point estimate, so there are no intervals."},
        "notes": [f"EM makes no draws, so these went unused: {', '.join(unused)}."] if unused else [],
        "shown_chains": [best + 1],
        "draws": tree,
    }


def _convergence(optimum: Optimum, best: int, settings: Settings, topics: list[Topic]) -> Convergence:
    iterations, longest = len(optimum.traces[best]), max(map(len, optimum.traces))
    steps = spread_out(longest)
    points = [rounded(trace[np.minimum(steps, len(trace) - 1)], 9) for trace in optimum.traces]
    stopped: Any = "lengths" if settings.max_sweeps else "converged" if optimum.converged else "budget"
    why = {"lengths": "as asked", "converged": "having converged", "budget": "when its budget ran out"}[
        stopped
    ]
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
        f"EM stopped after {iterations:,} iterations, {why}.",
        " ".join(filter(None, sentences)),
        chains=settings.chains,
        sweeps=iterations,
        budget=settings.max_sweeps or 0,
        traces=[Trace("objective", "EM's objective", (steps + 1).tolist(), points)],
    )
