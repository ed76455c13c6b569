"""The models, and the data types that every other folder shares."""

from bentcoin.models.beta_bernoulli import BetaBernoulli
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.errors import InputError, OutOfReach
from bentcoin.models.core.naming import MODELS
from bentcoin.models.core.priors import Beta, Gamma
from bentcoin.models.dirichlet_multinomial import DirichletMultinomial
from bentcoin.models.fair_or_bent import FairOrBent
from bentcoin.models.lda import LDA
from bentcoin.models.mixture import Mixture
from bentcoin.models.plsa import PLSA
from bentcoin.models.protocol import Case, Draws, Model, Quantity, Variable

__all__ = [
    "LDA",
    "MODELS",
    "PLSA",
    "Beta",
    "BetaBernoulli",
    "Case",
    "Counts",
    "DirichletMultinomial",
    "Draws",
    "FairOrBent",
    "Gamma",
    "InputError",
    "Mixture",
    "Model",
    "OutOfReach",
    "Quantity",
    "Variable",
    "as_counts",
]
