"""Eight Bayesian models, each with a right MCMC sampler and three realistic bugs to switch on."""

MODELS = (
    "normal",
    "eight_schools",
    "gaussian_mixture",
    "beta_binomial",
    "probit",
    "hmm",
    "change_point",
    "spike_and_slab",
)
