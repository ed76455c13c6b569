"""The parts of a fit's result, as `results.json` lists them.

Topics and chains are numbered from 1. Intervals are central 90% credible intervals. A float that is not
known is NaN, which JSON stores as null. Long lists are parallel columns, which keeps the file small.
"""

from dataclasses import dataclass, field
from typing import Literal

NAN = float("nan")
LEVEL = 0.9
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)

type Status = Literal["exact", "healthy", "modes", "unsettled", "undiagnosed", "optimum"]


@dataclass(frozen=True)
class Trace:
    """One number followed through the run."""

    name: str  # its variable in `posterior`, such as "log_joint"
    label: str  # for an axis, such as "log joint probability"
    steps: list[int]  # the sweep (for EM, the iteration) of each point; at most 200 points
    chains: list[list[float]]  # for each chain, its value at each of `steps`
    rhat: float = NAN  # rank-normalised; these three come from every draw, not from the points above
    ess_bulk: float = NAN
    ess_tail: float = NAN
    healthy: bool = False


@dataclass(frozen=True)
class Convergence:
    """Why the run stopped, and how far to trust it.

    `status` is `exact` (no chain was needed), `healthy`, `modes` (the chains settled apart), `unsettled`
    (too short, or still moving), `undiagnosed` (one chain, a few draws, or constant traces) or `optimum`
    (EM converged, to a local maximum).
    """

    status: Status
    stopped: Literal["exact", "healthy", "budget", "lengths", "converged"]  # `lengths`: as the user gave them
    reason: str  # a sentence on why it stopped
    diagnosis: str  # a few plain sentences on what the traces show, and what to do
    chains: int = 0  # for EM, the restarts
    warmup: int = 0  # sweeps
    draws: int = 0  # per chain
    thin: int = 1
    sweeps: int = 0  # per chain, warm-up included; for EM, the best restart's iterations
    budget: int = 0  # the most sweeps that the run could have made
    traces: list[Trace] = field(default_factory=list)


@dataclass(frozen=True)
class VariableSummary:
    """One scalar's posterior: a bias, a word's probability, a learned prior."""

    name: str  # such as "p", "p[the]" or "alpha"
    mean: float
    sd: float
    lower: float
    upper: float
    rhat: float = NAN  # these three are NaN where the answer is exact
    ess_bulk: float = NAN
    mcse: float = NAN


@dataclass(frozen=True)
class Words:
    """A topic's leading words, best first, with their probabilities in it. EM gives NaN intervals."""

    words: list[str]
    probability: list[float]
    lower: list[float]
    upper: list[float]
    overall: list[float]  # each word's share of the whole corpus


@dataclass(frozen=True)
class Documents:
    """A topic's most typical documents, best first."""

    names: list[str]
    rows: list[int]  # from 0; a `Passage` with the same row, where there is one, shows the document
    proportion: list[float]  # of the topic in the document; with one topic per document, its probability
    tokens: list[int]  # each document's length


@dataclass(frozen=True)
class Topic:
    """One topic. Topics are numbered by falling share, unless an asymmetric alpha gives them labels."""

    number: int
    label: str  # its three most relevant words, or "(empty)"
    empty: bool  # it holds under half a token on average; its lists of words and documents are then empty
    share: float  # of all tokens
    coherence: float  # mean NPMI, from -1 to 1, of its ten most probable words over the fitted documents
    stability: float  # the mean of `matches`; NaN with one chain
    matches: list[float]  # in each other chain, the similarity (0 to 1) of the topic paired with this one
    recurs: int  # in how many chains it is found, its own included
    by_probability: Words
    by_relevance: Words
    documents: Documents


@dataclass(frozen=True)
class WordIndex:
    """Each frequent word's main topics, most frequent word first.

    Word i has the entries `starts[i]` up to `starts[i + 1]` of `topics` and `percent`, largest first.
    """

    words: list[str]  # at most 10,000
    counts: list[int]  # each word's tokens in the corpus
    starts: list[int]
    topics: list[int]
    percent: list[int]  # of the word's tokens that lie in that topic


@dataclass(frozen=True)
class Passage:
    """A document's tokens, each with its topic in the last state (for EM, its most probable topic)."""

    name: str
    row: int  # from 0
    length: int  # of the whole document; a long one is cut to fewer `words`
    in_order: bool  # whether `words` is in reading order, and not a sample of the bag, grouped by topic
    words: list[str]
    topics: list[int]


@dataclass(frozen=True)
class TopicScore:
    """One number of topics, scored on held-out tokens."""

    topics: int
    perplexity: float
    standard_error: float  # over documents
    difference: float  # its perplexity minus the best one's
    difference_error: float  # its standard error, paired by document
    close: bool  # within two paired standard errors of the best
    status: Status  # of its fit
    sweeps: int
    stability: float  # the topics' mean; NaN with one chain
    coherence: float  # the topics' mean
