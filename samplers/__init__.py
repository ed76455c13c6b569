"""Hand-written numba samplers, and the runner that drives them. They take only priors from a model."""

from bentcoin.samplers.functions.ours import SamplerFunctions
from bentcoin.samplers.protocol import Progress, Sampler, State
from bentcoin.samplers.registry import register, sampler_for
from bentcoin.samplers.running.chains import sample

__all__ = ["Progress", "Sampler", "SamplerFunctions", "State", "register", "sample", "sampler_for"]
