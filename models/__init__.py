"""The models, and the data types that every other folder shares."""

from bentcoin.models.beta_bernoulli import BetaBernoulli
from bentcoin.models.core.counts import Counts, as_counts
from bentcoin.models.core.errors import InputError, OutOfReach
from bentcoin.models.core.limits import refuse_unused, whole, within_limit
from bentcoin.models.core.naming import MODELS
from bentcoin.models.core.priors import Beta, Gamma
from bentcoin.models.core.topic_model import TopicModel
from bentcoin.models.dirichlet_multinomial import DirichletMultinomial
from bentcoin.models.fair_or_bent import FairOrBent
from bentcoin.models.lda import LDA
from bentcoin.models.mixture import Mixture
from bentcoin.models.plsa import PLSA
from bentcoin.models.protocol import Bayesian, Case, Draws, Exact, Family, Model, Quantity, Topics, Variable

__all__ = [
    "LDA",
    "MODELS",
    "PLSA",
    "Bayesian",
    "Beta",
    "BetaBernoulli",
    "Case",
    "Counts",
    "DirichletMultinomial",
    "Draws",
    "Exact",
    "FairOrBent",
    "Family",
    "Gamma",
    "InputError",
    "Mixture",
    "Model",
    "OutOfReach",
    "Quantity",
    "TopicModel",
    "Topics",
    "Variable",
    "as_counts",
    "refuse_unused",
    "whole",
    "within_limit",
]
