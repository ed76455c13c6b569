"""Samplers in other languages: JAGS, Stan and R programs, and any command."""

from bentcoin.comparisons.programs.inputs import program_inputs
from bentcoin.comparisons.programs.sampler import command, is_program, program

__all__ = ["command", "is_program", "program", "program_inputs"]
