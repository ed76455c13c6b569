"""Coordinates in which NUTS can sample a Beta or a Dirichlet under a sparse prior. This module loads PyMC.

Under a concentration of 0.01, the log odds of an unused word range over hundreds, while those of a used one
are known to a fraction of one. No step size suits both. So the log odds are written as x √(1 + x²), which
leaves the middle alone and gives the tails a normal shape. A steeper map, such as sinh, makes NUTS diverge.

PyTensor cancels the `exp` and the `sigmoid` here against the `log` in a density, so a probability that
underflows to zero still has its right log.
"""

from typing import Any

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.graph.rewriting.basic import node_rewriter
from pytensor.tensor.rewriting.basic import register_stabilize

TINY = 1e-300  # stands for a probability of zero, which has no coordinates


@register_stabilize
@node_rewriter([pt.log1p])
def log_of_sigmoid_complement(graph: Any, node: Any) -> list[Any] | None:
    """log1p(−1 × sigmoid(y)) is −softplus(y). PyTensor's own rule sees this only after taking gradients."""
    product = node.inputs[0].owner
    if not product or product.op != pt.mul or len(product.inputs) != 2:
        return None
    factor, value = product.inputs
    if getattr(factor, "unique_value", None) != -1 or not value.owner or value.owner.op != pt.sigmoid:
        return None
    stable = -pt.softplus(value.owner.inputs[0])
    return [stable] if stable.type == node.outputs[0].type else None


def _log_odds(x: Any) -> Any:
    return x * pt.sqrt(1 + x**2)


def _log_slope(x: Any) -> Any:
    return pt.log1p(2 * x**2) - pt.log1p(x**2) / 2


def _coordinate(share: Any, rest: Any) -> Any:
    log_odds = pt.log(pt.maximum(share, TINY)) - pt.log(pt.maximum(rest, TINY))
    return log_odds * pt.sqrt(2 / (1 + pt.sqrt(1 + 4 * log_odds**2)))


class ShrunkOdds(Transform):
    """For a probability."""

    name = "odds"
    ndim_supp = 0

    def forward(self, value: Any, *inputs: Any) -> Any:
        """The coordinate of a probability."""
        return _coordinate(value, 1 - value)

    def backward(self, value: Any, *inputs: Any) -> Any:
        """The probability at a coordinate."""
        return pt.sigmoid(_log_odds(value))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        """The log slope of `backward`."""
        return _log_slope(value) - pt.softplus(_log_odds(value)) - pt.softplus(-_log_odds(value))


class ShrunkSticks(Transform):
    """For a simplex: the odds of each component against all later ones. Given counts they are independent."""

    name = "sticks"
    ndim_supp = 1

    def forward(self, value: Any, *inputs: Any) -> Any:
        """The coordinates of a simplex, which are one fewer than its components."""
        return _coordinate(value[..., :-1], pt.cumsum(value[..., :0:-1], axis=-1)[..., ::-1])

    def backward(self, value: Any, *inputs: Any) -> Any:
        """The simplex at some coordinates."""
        return pt.exp(self._logs(value))

    def log_jac_det(self, value: Any, *inputs: Any) -> Any:
        """The log determinant of `backward`'s Jacobian."""
        return self._logs(value).sum(axis=-1) + _log_slope(value).sum(axis=-1)

    def _logs(self, value: Any) -> Any:
        left = -pt.cumsum(pt.softplus(_log_odds(value)), axis=-1)
        return pt.concatenate([left + _log_odds(value), left[..., -1:]], axis=-1)
