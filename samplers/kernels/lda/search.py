"""Drawing an index in proportion to weights that lie in vectors."""

from typing import Any

import numpy as np

from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.vectors import LANES, count_at_most, running_sums, splat, store

inlined = kernel(forceinline=True, _nrt=False)
"""For the parts of an inner loop: they are compiled into their caller, and allocate nothing."""

at = np.uintp
"""An unsigned index, which spares numba the check for a negative one."""

FIRST = 2 * LANES
"""Where the lanes' running totals start in `sums`: after one vector of scratch and one of zeros."""


@inlined
def search(sums: np.ndarray, size: int, lanes: Any, threshold: np.float32) -> int:
    """The index at which the running total passes `threshold`, going lane by lane.

    `sums[FIRST + i]` holds the weights i, i − 16, i − 32, ... added up, for each i below `size`, and
    `lanes` is the last vector of it. The result is -1 if rounding led to a weight of zero.
    """
    through = running_sums(lanes)
    lane = min(count_at_most(through, splat(threshold)), LANES - 1)
    store(sums, 0, splat(threshold) - (through - lanes))
    left, index, place = sums[at(lane)], lane, FIRST + lane
    while place < FIRST + size - LANES:
        index += LANES * (sums[at(place)] <= left)
        place += LANES
    return index if sums[at(FIRST + index)] > sums[at(FIRST + index - LANES)] else -1
