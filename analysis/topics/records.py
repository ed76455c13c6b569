"""A fit's topics, as `results.json` lists them.

Topics and chains are numbered from 1. Intervals are central 90% credible intervals. A float that is not
known is NaN, which JSON stores as null. Long lists are parallel columns, which keeps the file small.
"""

from dataclasses import dataclass

NAN = float("nan")
LEVEL = 0.9
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)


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
