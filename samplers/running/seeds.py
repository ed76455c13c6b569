"""Every random stream. Each depends on the seed and on its own path of numbers, and on nothing else."""

import zlib
from enum import Enum

import numpy as np

from bentcoin.models import whole


class Stream(Enum):
    """Where each job's paths start. A chain's or a restart's path is its index alone."""

    TOY_CORPUS = (0, 0)
    DISCRETE_LECTURE = (0, 1)
    TOPICS_LECTURE = (0, 2)
    EVIDENCE = (7,)
    HELD_OUT_DOCUMENTS = (2**30,)
    REFERENCE = SCORES = (2**31,)  # no command uses both
    PROPORTIONS = (2**31 + 1,)
    PILOT = (2**31 + 2,)
    PYMC = (2**31 + 3,)
    STORED_PARAMETERS = (1,)  # follows the chain's index


def generator(seed: int, *path: int | str | Stream) -> np.random.Generator:
    """The stream at `path`. A text, such as the name of an audit's test, stands for its checksum."""
    numbers: list[int] = []
    for part in path:
        number = zlib.crc32(part.encode()) if isinstance(part, str) else part
        numbers += number.value if isinstance(number, Stream) else [number]
    return np.random.default_rng(np.random.SeedSequence(whole(seed, "seed", 0), spawn_key=numbers))
