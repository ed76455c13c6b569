"""What a model is, and the further things that some models can do.

Other code asks `isinstance(model, Exact)` and the like, and never looks at a model's name.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

import numpy as np

from bentcoin.models.core.counts import Counts
from bentcoin.models.core.errors import InputError
from bentcoin.models.core.priors import Gamma

if TYPE_CHECKING:
    import pymc as pm

    from bentcoin.models.conditionals.imbalance import Balancer

type Draws = Mapping[str, np.ndarray]
"""Variables by name. The first axis counts draws, unless a docstring says that it is one state."""

type PyMCModel = pm.Model
"""For annotations. It is evaluated lazily, so naming it loads no PyMC."""

type Data = Any
"""`Counts`, or the `Observations` of a PyMC model: whichever the model beside it takes."""

type Moments = tuple[float, float]
"""A mean and a variance."""


@dataclass(frozen=True)
class Variable:
    """The axes and the range of one unknown.

    A `simplex` sums to one along its last axis. A `label` takes the values 0 to `values - 1`, which
    other programs may number from 1. A `binary` takes 0 and 1, each with a meaning of its own.
    """

    dims: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()
    kind: Literal["real", "probability", "simplex", "count", "integer", "label", "binary"] = "real"
    values: int = 2

    @property
    def discrete(self) -> bool:
        """Whether it takes whole numbers only."""
        return self.kind in ("label", "binary", "count", "integer")

    def require(self, name: str, state: np.ndarray) -> None:
        """Refuse one state of a discrete variable that has the wrong shape or range."""
        if state.shape != self.shape or ((state < 0) | (state >= self.values)).any():
            raise InputError(f"{name} must have shape {self.shape}, and values from 0 to {self.values - 1}.")


@dataclass(frozen=True)
class Quantity:
    """One number per draw, whose posterior mean and spread are compared.

    `evaluate` reads only the variables in `needs`. An `event` is 0 or 1. `exact`, where given, returns
    the exact posterior mean and variance; otherwise they are taken from exact draws. A `definition` is
    shown beside a name that does not explain itself. An event that is `ruled_out` fails draws at sight.
    """

    name: str
    needs: tuple[str, ...]
    evaluate: Callable[[Draws], np.ndarray]
    exact: Callable[[], Moments] | None = None
    event: bool = False
    definition: str = ""
    ruled_out: bool = False


@dataclass(frozen=True)
class Family:
    """One quantity for each document, word, coin or token. `evaluate` gives draws × members.

    Each member's name takes the place of `{}` in `name`. Past `most` members, they are judged in groups.
    A `labelled` family names topics that the prior does not tell apart, so it holds only for chains that
    switch labels.
    """

    name: str
    members: Sequence[object]
    needs: tuple[str, ...]
    evaluate: Callable[[Draws], np.ndarray]
    definition: str = ""
    most: int = 1_000
    labelled: bool = False


@dataclass(frozen=True)
class Case:
    """A model with its data. In an audit an `edge` case can fail a sampler, but need not mix well to pass."""

    name: str
    model: "Model"
    data: Data
    description: str = ""
    edge: bool = False


@dataclass(frozen=True)
class LargeCase:
    """A large case whose posterior is known because its documents are interchangeable.

    Each quantity gives one number per draw *and document*. Its `exact` moments, where given, hold for
    every document, and the documents are then independent.
    """

    case: Case
    quantities: Sequence[Quantity]


@dataclass(frozen=True)
class Collapsed:
    """A PyMC model of the posterior: the assignments, weighed by potentials, and all else given them.

    Each of the `groupings` gives every item a group whose labels may need to change together. The smaller
    the `concentration` of the sparsest prior, the more slowly NUTS crosses modes. At 0 it never does.
    """

    model: PyMCModel
    groupings: Sequence[np.ndarray]
    concentration: float = 0.0


@runtime_checkable
class Model(Protocol):
    """A frozen dataclass of priors. It holds no data and no chain state.

    It may name itself with a `title`, and give its generative `story` as a tuple of equations in LaTeX.
    """

    def variables(self, data: Data) -> Mapping[str, Variable]:
        """The unknowns, by name."""

    def to_pymc(self, data: Data) -> PyMCModel:
        """The PyMC declaration.

        If it observes counts, a `pm.Data` named `log_orderings` says by how much their log likelihood exceeds
        that of the observations in order.
        """


@runtime_checkable
class Bayesian(Model, Protocol):
    """A model with a posterior."""

    def quantities(self, data: Data) -> Sequence[Quantity]:
        """What to compare: about 50 at most, chosen from the priors and the data alone."""


@runtime_checkable
class HasFamilies(Protocol):
    """A model that says how to cover its variables. Otherwise each element is compared as it is."""

    def families(self, data: Data) -> Sequence[Family]:
        """Quantities that, between them, reach every element of every variable."""


@runtime_checkable
class Exact(Bayesian, Protocol):
    """Exact answers. Both methods raise `OutOfReach` at once where they would cost too much."""

    def log_evidence(self, data: Data) -> float:
        """The natural log of the probability of the ordered observations."""

    def exact_draws(self, data: Data, draws: int, rng: np.random.Generator) -> Draws:
        """Independent draws from the posterior."""


@runtime_checkable
class Conjugate(Exact, Protocol):
    """A Dirichlet posterior in closed form, for which `fit` needs no chain."""

    def posterior(self, data: Counts) -> np.ndarray:
        """The posterior's concentration for each word."""

    def predictive(self, data: Counts) -> np.ndarray:
        """The distribution of the next word."""


@runtime_checkable
class Generative(Model, Protocol):
    """Simulation, which calibration tests need."""

    def simulate(
        self, like: Data, rng: np.random.Generator, given: Draws | None = None
    ) -> tuple[Data, Draws]:
        """Draw one state and data with the shape and document lengths of `like`.

        With `given`, keep what that state says about the top of the model and redraw the rest, in a
        way that leaves the joint distribution of state and data unchanged.
        """


@runtime_checkable
class Collapsible(Model, Protocol):
    """Discrete assignments with everything else integrated out."""

    @property
    def assignments(self) -> str:
        """The name of the discrete variable."""

    def log_joint(self, data: Counts, draws: Draws) -> np.ndarray:
        """log p(data, the variables in `draws`) for each draw."""


@runtime_checkable
class DeclaresCollapsed(Collapsible, Protocol):
    """A second PyMC declaration, for posteriors whose modes gradients cannot cross."""

    def to_collapsed_pymc(self, data: Counts) -> Collapsed | None:
        """The posterior of `to_pymc`, or None if these priors have no collapsed form."""


@runtime_checkable
class HasConditionals(Collapsible, Protocol):
    """Assignments that can be judged at any size, by their conditionals."""

    def balancer(self, data: Counts, grains: Mapping[str, float]) -> "Balancer":
        """What measures their states. `grains` names the continuous variables given, with their rounding."""


@runtime_checkable
class Topics(Model, Protocol):
    """Topics that a state of assignments fills with counts."""

    @property
    def topics(self) -> int:
        """How many."""

    def tables(self, data: Counts, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each draw of `z`: the counts behind `theta`, and the topic × word counts behind `phi`."""


@runtime_checkable
class Derives(Protocol):
    """Variables that follow from others."""

    def derive(self, draws: Draws) -> Draws:
        """Those that follow from `draws` and are not yet among them."""


@runtime_checkable
class Auditable(Protocol):
    """Cases chosen to magnify bugs."""

    def audit_cases(self) -> Sequence[Case]:
        """Small, well-mixing cases, smallest first."""


@runtime_checkable
class Scalable(Protocol):
    """A large case with a known posterior."""

    def large_case(self) -> LargeCase:
        """Several hundred thousand tokens."""


@runtime_checkable
class RealSize(HasConditionals, Protocol):
    """Cases as large as real data, which their conditionals judge."""

    def real_size_cases(self) -> Sequence[Case]:
        """Cases with many topics and words, and with counts that overflow short integers."""


def coordinates(variables: Mapping[str, Variable], data: Data) -> dict[str, Sequence[Any]]:
    """Labels for each axis of the variables: the data's own names where it has them, else 0, 1, ..."""
    sizes = {dim: size for v in variables.values() for dim, size in zip(v.dims, v.shape, strict=True)}
    return {dim: list(data.axes[dim]) if dim in data.axes else range(size) for dim, size in sizes.items()}


def require_posterior(model: Model) -> Bayesian:
    """The model, unless it has no priors to average over."""
    if not isinstance(model, Bayesian):
        raise InputError(f"{type(model).__name__} has no posterior, and so no evidence. Use fit.")
    return model


def unknown_priors(model: Model) -> Mapping[str, Gamma]:
    """The model's concentrations that are sampled too, by name."""
    return getattr(model, "unknown_priors", {})


def state_size(model: Model, data: Data) -> int:
    """How many numbers one draw of every variable holds."""
    return sum(math.prod(variable.shape) for variable in model.variables(data).values())
