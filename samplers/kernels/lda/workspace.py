"""What a fast sweep has at hand: the topics' totals, and the few documents that are open at once."""

from typing import NamedTuple

import numpy as np

from bentcoin.samplers.kernels.lda.search import FIRST
from bentcoin.samplers.kernels.vectors import aligned_zeros, padded

MOST_OPEN = 16
RECORD = 8
ROW, TOKEN, WORD, OLD, NEW, HINT, BITS = range(7)
"""A record's fields: its document's row, itself, its word, its topics, and its random bits."""


class SweepWorkspace(NamedTuple):
    """Arrays over the topics are padded to whole vectors. A topic's total is `floor` plus `excess`."""

    alpha: np.ndarray
    beta: np.ndarray
    beta_sum: float
    slack: int  # how far a total may drift either way before its floor is set again
    floor: np.ndarray
    excess: np.ndarray
    inverse: np.ndarray  # 1 / (floor + Σ beta), and zero in the padding
    risk: np.ndarray  # a bound on the chance of rejection per unit of excess, in units of 2⁻³²
    document_topic: np.ndarray  # flat, with a row for each open document
    cursor: np.ndarray  # each open document's next token
    end: np.ndarray
    stamp: np.ndarray  # for each word, the last batch that held it
    batch: np.ndarray  # flat, with a record for each token of the batch
    sums: np.ndarray  # scratch for `search`

    @classmethod
    def empty(cls, alpha: np.ndarray, beta: np.ndarray, tokens: int) -> "SweepWorkspace":
        """A workspace that holds no counts."""
        width = padded(alpha.size)
        workspace = cls(
            alpha=aligned_zeros(width, np.float32),
            beta=beta.astype(np.float32),
            beta_sum=float(beta.sum()),
            # New floors cost about 1 / slack², and rejections slack / total.
            slack=1 + int((tokens / alpha.size) ** (1 / 3)),
            floor=np.zeros(alpha.size, np.int64),
            excess=np.zeros(alpha.size, np.int64),
            inverse=aligned_zeros(width, np.float32),
            risk=np.zeros(alpha.size, np.int64),
            document_topic=aligned_zeros(MOST_OPEN * width, np.int32),
            cursor=np.zeros(MOST_OPEN, np.int64),
            end=np.zeros(MOST_OPEN, np.int64),
            stamp=np.zeros(beta.size, np.uint16),
            batch=np.zeros(MOST_OPEN * RECORD, np.int64),
            sums=aligned_zeros(FIRST + width, np.float32),
        )
        workspace.alpha[: alpha.size] = alpha
        return workspace
