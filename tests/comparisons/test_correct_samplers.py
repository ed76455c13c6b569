"""The false-alarm study means something only if its samplers are right."""

import numpy as np
import pytest
from alarms import CASES, Row
from correct import Independent, Jags, RandomWalk, SingleSite, Uncollapsed

EASY = [
    Row("tiny-asymmetric", Uncollapsed(thin=8), 4000),
    Row("mixture-2", Uncollapsed(thin=8), 4000, digits="%.6g"),
    Row("bag-of-coins", Uncollapsed(thin=3), 4000),
    Row("four-tosses", RandomWalk(0.5, thin=5), 4000, order="stacked"),
    Row("loaded-die", RandomWalk(0.7, thin=30), 4000),
    Row("tiny-asymmetric", RandomWalk(0.9, thin=60), 4000),
    Row("tiny-asymmetric", SingleSite(thin=5), 4000),
    Row("loaded-die", Independent(), 4000),
    Row("tiny-asymmetric", Jags(thin=8), 4000),
    Row("mixture-2", Jags(thin=8), 4000),
]


@pytest.mark.parametrize("row", EASY, ids=lambda row: f"{row.sampler} on {row.case}")
def test_each_sampler_passes_on_an_easy_case_and_follows_its_seed(row):
    if not row.available:
        pytest.skip("JAGS is not installed")
    assert row.run(0).verdict == "pass"
    case = CASES[row.case]
    first, again, other = (
        np.concatenate([*row.sampler(case.model, case.data, draws=20, rng=rng).values()], axis=None)
        for rng in map(np.random.default_rng, (1, 1, 2))
    )
    assert first.tolist() == again.tolist() != other.tolist()
