"""The numbers behind the lecture companion, computed with the package's own models and samplers."""

from collections.abc import Mapping
from typing import Any

from bentcoin.analysis.lectures.discrete import discrete_distributions
from bentcoin.analysis.lectures.topics import topic_models, toy_corpus
from bentcoin.formats import plain
from bentcoin.models import Counts, as_counts
from bentcoin.samplers import Stream, generator


def lectures(corpora: Mapping[str, Counts], seed: int = 0) -> dict[str, Any]:
    """Every figure and table of the two lectures, as JSON.

    They are Zoubin Ghahramani's on text and discrete distributions (Cambridge, 4F13, 2015) and Stephan
    Sigg's on topic models (Göttingen, Machine Learning and Pervasive Computing, 2015).

    Parameters
    ----------
    corpora
        KOS and NIPS by name, if they are at hand. The smallest gives the topic tables. Without any, a
        simulated corpus stands in, and is marked as such.

    Examples
    --------
    >>> lectures({})["discrete"]["fair_or_bent"]["fair"]["fraction"]
    '495/751'
    """
    real = {name.upper(): as_counts(data) for name, data in corpora.items()}
    toy = toy_corpus(generator(seed, Stream.TOY_CORPUS))
    shown = real or {"Simulated": toy.data}
    parts = {"discrete": discrete_distributions(shown, seed), "topics": topic_models(shown, toy, seed)}
    return plain({"real_corpora": bool(real), **parts})
