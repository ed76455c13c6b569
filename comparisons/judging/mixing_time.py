"""How long a correct single-site sampler stays in one part of a posterior.

Chains that never reach a mode look healthy, and their own ESS cannot show what they missed. Short chains
started from exact draws can: they begin in every mode, and one sees how long they take to leave.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bentcoin.comparisons.judging.expectations import Target
from bentcoin.comparisons.judging.values import evaluate
from bentcoin.models import Counts, Exact, InputError, Quantity
from bentcoin.models.protocol import state_size
from bentcoin.samplers import FunctionSampler, sampler_for

STARTS = 400
WINDOW = 8  # draws at each spacing, which then doubles
FORGOTTEN = 0.1  # the autocorrelation that counts as none
SHORT = 8  # a chain's own ESS can be trusted about anything quicker than this
MOST_WORK = 2e9  # numbers updated


def mixing_time(
    model: Exact,
    data: Counts,
    quantities: Sequence[Quantity],
    targets: Sequence[Target],
    rng: np.random.Generator,
) -> float:
    """The slowest autocorrelation time among the quantities, or 1 if all are short. It may be infinite."""
    try:
        sampler = sampler_for(model)
    except InputError:
        return 1.0
    varying = [(q, t.value) for q, t in zip(quantities, targets, strict=True) if t.value.variance > 1e-20]
    if isinstance(sampler, FunctionSampler) or not varying:
        return 1.0
    size = max(1, state_size(model, data))
    pool = model.exact_draws(data, int(np.clip(2e7 / size, 2_000, 100_000)), rng)
    centres, sds = np.array([(value.mean, np.sqrt(value.variance)) for _, value in varying]).T[:, :, None]

    def scores(draws: Any) -> np.ndarray:
        return np.nan_to_num((evaluate([q for q, _ in varying], draws) - centres) / sds, posinf=0, neginf=0)

    # Favour unusual starts, so that a rare mode has some, and weight them back.
    pool_scores = scores(pool)
    favour = np.square(pool_scores).mean(axis=0) + 0.5
    chosen = rng.choice(favour.size, STARTS, p=favour / favour.sum())
    weights = 1 / favour[chosen] / np.sum(1 / favour[chosen])
    start = pool_scores[:, chosen] - (pool_scores[:, chosen] @ weights)[:, None]
    variance = np.maximum(np.square(start) @ weights, 0.1)
    states = [sampler.init(model, data, rng, {name: v[i] for name, v in pool.items()}) for i in chosen]

    time, thin = 1.0, 1
    while thin <= 1024 and STARTS * WINDOW * thin * size <= MOST_WORK:
        runs = [sampler.record(model, data, state, WINDOW, thin) for state in states]
        later = scores({name: np.concatenate([run[name] for run in runs]) for name in runs[0]})
        products = start * later.reshape(-1, STARTS, WINDOW).mean(axis=2)
        remembered = float(np.max(products @ weights / variance))
        time += 2 * WINDOW * thin * max(remembered, 0)
        if remembered < FORGOTTEN:
            return time if time > SHORT else 1.0
        thin *= 2
    return np.inf
