"""Hand-written numba samplers, and the driver that runs them. They take only priors from a model."""

from bentcoin.samplers.functions.users import FunctionSampler
from bentcoin.samplers.protocol import Progress, Sampler, State, silent
from bentcoin.samplers.registry import SamplerChoice, register, sampler_for
from bentcoin.samplers.running.chains import Chains
from bentcoin.samplers.running.lengths import Lengths, Settings
from bentcoin.samplers.running.sample import sample
from bentcoin.samplers.running.seeds import Stream, generator
from bentcoin.samplers.running.workers import workers

__all__ = [
    "Chains",
    "FunctionSampler",
    "Lengths",
    "Progress",
    "Sampler",
    "SamplerChoice",
    "Settings",
    "State",
    "Stream",
    "generator",
    "register",
    "sample",
    "sampler_for",
    "silent",
    "workers",
]
