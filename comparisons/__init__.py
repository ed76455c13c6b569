"""Verdicts on samplers, ours and anyone's, and the evidence of a model."""

from bentcoin.comparisons.audit import assert_correct, audit
from bentcoin.comparisons.cases import builtin_cases
from bentcoin.comparisons.check import check
from bentcoin.comparisons.compare import compare
from bentcoin.comparisons.evidence import evidence
from bentcoin.comparisons.evidence.bounds import bound_evidence
from bentcoin.comparisons.export import export
from bentcoin.comparisons.zoo import run_zoo
from bentcoin.samplers.functions.users import SamplerError

__all__ = [
    "SamplerError",
    "assert_correct",
    "audit",
    "bound_evidence",
    "builtin_cases",
    "check",
    "compare",
    "evidence",
    "export",
    "run_zoo",
]
