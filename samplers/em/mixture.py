"""EM for the mixture of multinomials."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from bentcoin.models import Counts, Draws, InputError, Mixture
from bentcoin.samplers.protocol import State


def memberships(
    counts: sparse.csr_array, weights: np.ndarray, phi: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """P(topic | document) ∝ weights[k] Π_w phi[k, w]^n(d, w), and each document's log probability."""
    with np.errstate(divide="ignore", invalid="ignore"):
        log_joint = counts @ np.log(phi).T + np.log(weights)
        membership = softmax(log_joint, axis=1)
        return membership, log_joint.max(axis=1) - np.log(membership.max(axis=1))


class MixtureEM:
    """Maximises log p(data | theta, phi) + Σ alpha log theta + Σ beta log phi.

    Up to a constant, that is the log posterior density of the log odds of `theta` and `phi`. The density
    of the probabilities themselves has alpha − 1 and beta − 1 there, and no maximum when either is
    negative. This one has a maximum inside the simplex for every prior, and its M-step is the posterior
    mean given the expected counts, so no word of a new document gets probability zero.
    """

    def init(self, model: Mixture, data: Counts, rng: np.random.Generator) -> State:
        """Memberships drawn uniformly from the simplex. Whole assignments would hardly ever move."""
        if model.unknown_priors:
            names = " and ".join(model.unknown_priors)
            raise InputError(f"EM needs a fixed value for {names}. Give a number, or use the Gibbs sampler.")
        return {"membership": rng.dirichlet(np.ones(model.topics), data.shape[0])}

    def advance(self, model: Mixture, data: Counts, state: State, iterations: int) -> np.ndarray:
        """Move `state` in place, and return the objective after each iteration."""
        (alpha, beta), word_document, trace = model.concentrations(data), data.counts.T, np.empty(iterations)
        for iteration in range(iterations):
            theta = state["membership"].sum(axis=0) + alpha
            phi = (word_document @ state["membership"]).T + beta
            theta, phi = theta / theta.sum(), phi / phi.sum(axis=1, keepdims=True)
            membership, log_probability = memberships(data.counts, theta, phi)
            state.update(theta=theta, phi=phi, membership=membership)
            log_prior = (alpha * np.log(theta)).sum(), (beta * np.log(phi)).sum()
            trace[iteration] = log_probability.sum() + log_prior[0] + log_prior[1]
        return trace

    def parameters(self, model: Mixture, data: Counts, state: State) -> dict[str, np.ndarray]:
        """`theta`, `phi`, and as `z` each document's most probable topic."""
        z = state["membership"].argmax(axis=1)
        return {"z": z, "theta": state["theta"], "phi": np.ascontiguousarray(state["phi"])}

    def document_topic(self, model: Mixture, data: Counts, parameters: Draws) -> np.ndarray:
        """Each document's membership probabilities."""
        return memberships(data.counts, parameters["theta"], parameters["phi"])[0]
