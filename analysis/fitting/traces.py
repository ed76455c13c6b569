"""The label-free numbers that are recorded at every draw of a topic model."""

import math

import numpy as np

from bentcoin.models import Counts, Draws, TopicModel
from bentcoin.models.jit import kernel
from bentcoin.samplers.kernels.topic_gibbs import count_tables, per_document

SHORT = 12  # a rising factorial of more steps than this goes through lgamma


@kernel
def _scan(table: np.ndarray, prior: np.ndarray) -> tuple[float, float, int]:
    """The log probability of rows that are Dirichlet(prior)-multinomial, Σ count², and the largest total."""
    log_probability, product, squares, largest, prior_sum = 0.0, 1.0, 0.0, 0, prior.sum()
    columns = np.empty(prior.size, np.uint32)
    for row in table:
        filled = total = 0
        for column in range(row.size):  # no branch, since the zeros follow no pattern
            columns[np.uint64(filled)] = column
            filled += row[column] != 0
        for column in columns[:filled]:
            count, base = row[column], prior[column]
            total += count
            squares += float(count) * count
            if count > SHORT:
                log_probability += math.lgamma(base + count) - math.lgamma(base)
                continue
            for step in range(count):
                product *= base + step
                if not 1e-150 < product < 1e150:
                    log_probability, product = log_probability + math.log(product), 1.0
        log_probability -= math.lgamma(prior_sum + total) - math.lgamma(prior_sum)
        largest = max(largest, total)
    return log_probability + math.log(product), squares, largest


class Tracer:
    """Measures states. `labels` leaves out any trace that the model itself holds constant on these data."""

    def __init__(self, model: TopicModel, data: Counts) -> None:
        self.model, self.data, whole = model, data, per_document(model, data)
        group_sizes = np.array([data.shape[0]]) if whole else data.lengths
        word_spread = np.bincount(data.counts.indices) if whole else data.word_totals
        items = np.count_nonzero(data.lengths) if whole else data.tokens
        pairs = "documents" if whole else "tokens within documents"
        varying = {
            "largest_share": ("largest topic's share", items > 1),
            "document_coassignment": (f"co-assignment of {pairs}", group_sizes.max() > 1),
            "word_coassignment": ("co-assignment of each word's tokens", word_spread.max() > 1),
        }
        self.labels = {"log_joint": "log joint probability"}
        self.labels |= {name: text for name, (text, varies) in varying.items() if varies and model.topics > 1}
        self.labels |= {name: name for name in model.unknown_priors}
        self._pairs = [np.square(sizes, dtype=float).sum() for sizes in (group_sizes, data.word_totals)]

    def measure(self, state: Draws) -> list[float]:
        """One value for each of `labels`."""
        model, data = self.model, self.data
        groups, words = map(_scan, count_tables(model, data, state["z"]), model.concentrations(data, state))
        values = {
            "log_joint": groups[0] + words[0],
            "largest_share": words[2] / data.tokens,
            "document_coassignment": groups[1] / self._pairs[0],
            "word_coassignment": words[1] / self._pairs[1],
        }
        for name, prior in model.unknown_priors.items():
            values[name] = value = float(state[name])
            scaled = prior.rate * value
            density = prior.shape * math.log(scaled) - scaled - math.log(value) - math.lgamma(prior.shape)
            values["log_joint"] += density
        return [values[name] for name in self.labels]
