"""The driver that loops over sweeps, shared by all the models."""

import math

import numpy as np
from numba import njit


def loop(sweep, x, y, bug, warmup, draws, rng):
    """Call `sweep`, which updates the flat state `x` in place, and keep the states after the warm-up."""
    out = np.empty((draws, x.size))
    for i in range(-warmup, draws):
        sweep(x, y, bug, rng)
        if i >= 0:
            for j in range(x.size):
                out[i, j] = x[j]
    return out


# Numba cannot cache a function that takes another as an argument, so each model inlines the loop.
# Its cache does not notice edits to this file: delete __pycache__ after changing the loop.
compiled_loop = njit(inline="always")(loop)


class Chain:
    """Translates between dicts of named variables and the flat float vector that a sweep updates.

    `run(x, y, bug, warmup, draws, rng)` is the model's loop, in which the bug "" means none. `shapes` lists
    the free variables in their order in the vector, and `discrete` names the integer ones.
    """

    def __init__(self, run, bugs, shapes, *, warmup, discrete=()):
        self.run = run
        self.bugs = bugs
        self.shapes = shapes
        self.warmup = warmup
        self.discrete = discrete

    def sample(self, data, start, draws, rng, bug):
        return self._advance(data, start, self.warmup, draws, rng, bug)

    def step(self, data, state, rng, bug):
        return {name: values[0] for name, values in self._advance(data, state, 0, 1, rng, bug).items()}

    def _advance(self, data, state, warmup, draws, rng, bug):
        if bug is not None and bug not in self.bugs:
            raise ValueError(f"unknown bug {bug!r}; choose from {', '.join(self.bugs)}")
        x = np.concatenate([np.reshape(state[name], s).ravel() for name, s in self.shapes.items()])
        flat = self.run(x.astype(float), np.array(data["y"], dtype=float), bug or "", warmup, draws, rng)
        out, first = {}, 0
        for name, shape in self.shapes.items():
            last = first + math.prod(shape)
            dtype = np.int64 if name in self.discrete else np.float64
            out[name] = flat[:, first:last].reshape(draws, *shape).astype(dtype)
            first = last
        return out
