import numpy as np
import pymc as pm
import pytest

from bentcoin.models.declared.model import DeclaredModel
from bentcoin.models.declared.symmetry import swap

Y = [-1.2, 0.3, 0.9, 2.5]


def with_labels():
    z = pm.Categorical("z", pm.Dirichlet("w", np.ones(3)), shape=4)
    pm.Normal("y", pm.Normal("mu", shape=3)[z], pm.HalfNormal("sigma"), observed=Y)


def under_two_names():
    z = pm.Bernoulli("z", pm.Beta("w", 2, 2), shape=4)
    pm.Normal("y", pm.math.switch(z, pm.Normal("a"), pm.Normal("b")), observed=Y)


def labels_alone():
    z = pm.Categorical("z", np.ones(3) / 3, shape=4)
    pm.Potential("neighbours", pm.math.eq(z[1:], z[:-1]).sum())


def told_apart():
    z = pm.Bernoulli("z", 0.5, shape=4)
    pm.Normal("y", pm.Normal("mu", [0, 0.01])[z], observed=Y)


@pytest.mark.parametrize(
    ("declare", "moved"),
    [
        (with_labels, {"w", "z", "mu"}),
        (under_two_names, {"w", "z", "a", "b"}),
        (labels_alone, {"z"}),
        (told_apart, set()),
    ],
)
def test_labels_that_the_model_does_not_tell_apart_are_sorted_to_one_state(declare, moved):
    with pm.Model() as declared:
        declare()
    declaration, rng = DeclaredModel(declared).declaration, np.random.default_rng(1)
    assert {part.name for each in declaration.relabellings for part in each.parts} == moved
    states = np.array([declaration.state.row(declaration.random_state(rng)) for _ in range(50)])
    for each in declaration.relabellings:
        shuffled = states
        for label in rng.integers(each.labels - 1, size=5):
            shuffled = swap(declaration.state, each.parts, shuffled, label)
        assert not np.allclose(shuffled, states)
        assert np.allclose(each.sort(shuffled), each.sort(states))
