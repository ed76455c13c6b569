"""What LDA and the mixture share: Dirichlet priors on `theta` and `phi`, and assignments `z`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from scipy.special import gammaln, softmax

from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.distributions import draw_categorical, draw_dirichlet, log_dirichlet, log_polya
from bentcoin.models.core.errors import InputError, OutOfReach
from bentcoin.models.core.priors import Gamma, concentration, per_component, settle, topic_count
from bentcoin.models.exact.quadrature import Quadrature, draw_concentration
from bentcoin.models.protocol import Draws, PyMCModel, Variable

if TYPE_CHECKING:
    from bentcoin.models.conditionals.imbalance import Balancer
    from bentcoin.models.exact.posterior import Posterior

type Concentration = float | tuple[float, ...] | Gamma

JUDGE_SECONDS = 120  # the most that exact draws and moments may be predicted to take


@dataclass(frozen=True)
class TopicModel(ABC):
    """Priors, joint densities and exact draws, in terms of the two count tables that `z` fills."""

    assignments: ClassVar[str] = "z"

    topics: int
    alpha: Concentration
    beta: Concentration

    def __post_init__(self) -> None:
        settle(self, topics=topic_count(self.topics))
        for name in ("alpha", "beta"):
            if name not in self.unknown_priors:
                settle(self, **{name: concentration(getattr(self, name), name)})
        if isinstance(self.alpha, tuple):
            per_component(self.alpha, self.topics, "alpha", "topics")

    @abstractmethod
    def to_pymc(self, data: Any) -> PyMCModel:
        """The PyMC declaration."""

    @abstractmethod
    def tables(self, data: Counts, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each draw of `z`: counts shaped like `theta`, and counts shaped like `phi`."""

    @abstractmethod
    def log_likelihood(self, data: Any, draws: Draws) -> np.ndarray:
        """log p(data | theta, phi) for each draw, with `z` summed out."""

    @abstractmethod
    def _topic_weights(self, data: Counts, draws: Draws) -> np.ndarray:
        """As draws × items × topics, the weights of each item's topic given `theta` and `phi`."""

    @abstractmethod
    def _label_balancer(self, data: Counts) -> "Balancer":
        """What measures `z` alone."""

    @abstractmethod
    def _layout(self, data: Counts) -> tuple[Variable, Variable]:
        """The axes of `z` and of `theta`."""

    @abstractmethod
    def _sum(self, data: Counts, alpha: np.ndarray, beta: np.ndarray) -> "Posterior":
        """The exact posterior under known priors."""

    @property
    def unknown_priors(self) -> dict[str, Gamma]:
        """The priors that are sampled too."""
        return {name: prior for name in ("alpha", "beta") if isinstance(prior := getattr(self, name), Gamma)}

    @property
    def labelled(self) -> bool:
        """Whether the prior tells the topics apart, so that their labels have meaning."""
        return isinstance(self.alpha, tuple) and len(set(self.alpha)) > 1

    def concentrations(self, data: Counts, state: Draws | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Alpha per topic and beta per word. An unknown one is read from `state`, with its leading axes."""

        def one(name: str, size: int, components: str) -> np.ndarray:
            if name not in self.unknown_priors:
                return per_component(getattr(self, name), size, name, components)
            if state is None or name not in state:
                raise InputError(
                    f"{name} is unknown in this model, so its value must be given with the state."
                )
            return np.asarray(state[name], np.float64)[..., None] * np.ones(size)

        return one("alpha", self.topics, "topics"), one("beta", data.shape[1], "words")

    def variables(self, data: Counts) -> dict[str, Variable]:
        """The assignments, the topic weights, the topics, and any unknown prior."""
        if isinstance(self.beta, tuple):
            per_component(self.beta, data.shape[1], "beta", "words")
        z, theta = self._layout(data)
        phi = Variable(("topic", "word"), (self.topics, data.shape[1]), "simplex")
        return {"z": z, "theta": theta, "phi": phi} | dict.fromkeys(self.unknown_priors, Variable())

    def _aligned(self, data: Counts, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
        """`concentrations`, shaped to broadcast against draws of `theta` and `phi`."""
        alpha, beta = self.concentrations(data, draws)
        per_document = len(self._layout(data)[1].dims) > 1
        return alpha[..., None, :] if per_document else alpha, beta[..., None, :]

    def log_joint(self, data: Any, draws: Draws) -> np.ndarray:
        """For each draw, log p(data, z) if it has `z`, and otherwise log p(data, theta, phi).

        Unknown priors are read from the draws, and their density is included.
        """
        data = as_counts(data)
        priors = self._aligned(data, draws)
        if "z" in draws:
            terms = list(map(log_polya, self.tables(data, np.asarray(draws["z"])), priors))
        else:
            priors_of_both = map(log_dirichlet, (draws["theta"], draws["phi"]), priors)
            terms = [self.log_likelihood(data, draws), *priors_of_both]
        for name, prior in self.unknown_priors.items():
            scaled = prior.rate * draws[name]
            terms.append(prior.shape * np.log(scaled) - scaled - np.log(draws[name]) - gammaln(prior.shape))
        return np.sum([term.reshape(len(term), -1).sum(axis=1) for term in terms], axis=0)

    def exact(self, data: Any) -> Any:
        """The exact posterior, with its moments, or `OutOfReach` with what is in reach."""
        return _exact(self, as_counts(data))

    def log_evidence(self, data: Any) -> float:
        """The exact log evidence, by quadrature over any unknown prior."""
        return float(self.exact(data).log_evidence)

    def topics_posterior(self, data: Any, candidates: Any) -> dict[int, float]:
        """The exact posterior over the number of topics, under a uniform prior on `candidates`."""
        if isinstance(self.alpha, tuple):
            raise InputError("Comparing numbers of topics needs one alpha for all topics.")
        models = [replace(self, topics=topics) for topics in dict.fromkeys(candidates)]
        sums = [model.exact(data) for model in models]  # refuse before anything is summed
        shares = softmax([posterior.log_evidence for posterior in sums])
        return {model.topics: float(share) for model, share in zip(models, shares, strict=True)}

    def exact_draws(self, data: Any, draws: int, rng: np.random.Generator) -> Draws:
        """Independent draws of every variable."""
        data = as_counts(data)
        posterior = self.exact(data)
        if posterior.judge_seconds > JUDGE_SECONDS:
            raise OutOfReach(
                "The exact evidence of these data is in reach, but exact draws and moments are not. "
                "Use fewer or shorter documents, or fewer topics."
            )
        return self.given_assignments(data, posterior.draw(draws, rng), rng)

    def uncollapsed_sweep(self, data: Counts, draws: Draws, rng: np.random.Generator) -> Draws:
        """For each draw, a new `z` given `theta` and `phi`, and then all else given that."""
        return self.given_assignments(data, draw_categorical(self._topic_weights(data, draws), rng), rng)

    def given_assignments(self, data: Counts, z: np.ndarray, rng: np.random.Generator) -> Draws:
        """For each draw of `z`, the other variables from their posterior given it."""
        state, tables = {"z": z}, self.tables(data, z)
        for name, prior in self.unknown_priors.items():
            state[name] = draw_concentration(prior, tables[name == "beta"], rng)
        priors = self._aligned(data, state)
        theta, phi = (draw_dirichlet(prior + table, rng) for prior, table in zip(priors, tables, strict=True))
        return {**state, "theta": theta, "phi": phi}

    def balancer(self, data: Counts, grains: Mapping[str, float]) -> "Balancer":
        """What measures states against their conditionals."""
        from bentcoin.models.conditionals.imbalance import concentrations
        from bentcoin.models.conditionals.parameters import Given, WithParameters, of_dirichlet

        def given(state: Draws) -> dict[str, Given]:
            parts = ("theta", "phi"), self.tables(data, state["z"][None]), concentrations(self, data, state)
            return {
                n: of_dirichlet(state[n], table[0], prior)
                for n, table, prior in zip(*parts, strict=True)
                if n in grains
            }

        known = {name: grain for name, grain in grains.items() if name in ("theta", "phi")}
        return WithParameters(self._label_balancer(data), given, known)

    def _draw_priors(self, rng: np.random.Generator, given: Draws) -> dict[str, np.ndarray]:
        unknown = self.unknown_priors.items()
        drawn = {
            name: max(rng.gamma(p.shape, 1 / p.rate), 1e-100) for name, p in unknown if name not in given
        }
        return {name: np.asarray({**drawn, **given}[name]) for name in self.unknown_priors}

    def _collapses(self, data: Counts) -> bool:
        """Whether there are labels to draw, under known priors that leave log-gammas their digits."""
        if self.unknown_priors or not data.tokens:
            return False
        return max(map(np.sum, self.concentrations(data))) < 1e9

    def _pymc_priors(self, data: Counts) -> list[Any]:
        """Alpha and beta for a PyMC declaration: arrays, or new random variables."""
        import pymc as pm

        known = self.concentrations(data, dict.fromkeys(self.unknown_priors, np.ones(())))
        scales = {name: pm.Gamma(name, alpha=p.shape, beta=p.rate) for name, p in self.unknown_priors.items()}
        return [scales.get(name, 1) * values for name, values in zip(("alpha", "beta"), known, strict=True)]


def count_pairs(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: Any = None
) -> np.ndarray:
    """For each draw, a table of how often each (row, column) occurs. Both broadcast to draws × items."""
    cells = rows.astype(np.intp) * shape[1] + columns
    size = shape[0] * shape[1]
    cells += size * np.arange(len(cells))[:, None]
    weights = None if weights is None else np.broadcast_to(weights, cells.shape).ravel()
    tables = np.bincount(cells.ravel(), weights, len(cells) * size)
    return tables.astype(np.int64, copy=False).reshape(-1, *shape)


@lru_cache(maxsize=2)
def _exact(model: TopicModel, data: Counts) -> Any:
    def at(priors: Draws) -> Any:
        return model._sum(data, *model.concentrations(data, priors))

    return Quadrature(at, model.unknown_priors) if model.unknown_priors else at({})
