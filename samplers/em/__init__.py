"""Point estimates by expectation-maximisation."""

from bentcoin.samplers.em.restarts import Optimum, maximise

__all__ = ["Optimum", "maximise"]
