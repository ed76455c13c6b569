"""EM for pLSA, as the lecture writes it."""

import numpy as np

from bentcoin.models import PLSA, Counts, Draws, within_limit
from bentcoin.samplers.protocol import State


class PLSAEM:
    """Maximises Σ n(d, w) log P(d, w). A state is the model's variables."""

    def init(self, model: PLSA, data: Counts, rng: np.random.Generator) -> State:
        """Equal weights, and each topic's documents and words drawn uniformly from their simplices."""
        within_limit("bytes of memory", 32 * model.topics * data.counts.nnz, "The textbook EM")
        psi, phi = (rng.dirichlet(np.ones(size), model.topics) for size in data.shape)
        return {"weight": np.full(model.topics, 1 / model.topics), "psi": psi, "phi": phi}

    def advance(self, model: PLSA, data: Counts, state: State, iterations: int) -> np.ndarray:
        """Move `state` in place, and return the log likelihood after each iteration.

        E: P(k | d, w) ∝ P(k) P(d | k) P(w | k).
        M: P(w | k) ∝ Σ_d n(d, w) P(k | d, w); P(d | k) ∝ Σ_w of the same; P(k) ∝ Σ_d Σ_w of the same.
        """
        cells, trace = data.counts.tocoo(), np.empty(iterations)

        def joint() -> np.ndarray:
            """P(k, d, w), as topics × non-zero cells."""
            return state["weight"][:, None] * state["psi"][:, cells.row] * state["phi"][:, cells.col]

        for iteration in range(iterations):
            expected = cells.data * (before := joint()) / before.sum(axis=0)
            totals = expected.sum(axis=1)
            for name, ids, size in zip(("psi", "phi"), cells.coords, data.shape, strict=True):
                state[name] = np.array([np.bincount(ids, row, size) for row in expected]) / totals[:, None]
            state["weight"] = totals / data.tokens
            trace[iteration] = cells.data @ np.log(joint().sum(axis=0))
        return trace

    def parameters(self, model: PLSA, data: Counts, state: State) -> dict[str, np.ndarray]:
        """`weight`, `psi` and `phi`."""
        return {name: state[name] for name in ("weight", "psi", "phi")}

    def document_topic(self, model: PLSA, data: Counts, parameters: Draws) -> np.ndarray:
        """P(k | d) ∝ P(k) P(d | k), or P(k) for an empty document."""
        joint = parameters["weight"] * parameters["psi"].T
        joint[data.lengths == 0] = parameters["weight"]
        return joint / joint.sum(axis=1, keepdims=True)
