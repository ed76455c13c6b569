"""What the topic explorer's script reads: a fit's topics."""

from collections.abc import Mapping
from typing import Any


def explorer_data(fit: Mapping[str, Any]) -> dict[str, Any]:
    """The `topics`, their intervals' `level`, what `runs` are called, the word `index` and the `passages`."""

    def topic(full: Mapping[str, Any]) -> dict[str, Any]:
        facts = ("number", "label", "share", "coherence", "stability", "recurs")
        lists = ("by_probability", "by_relevance", "documents")
        return {name: full[name] for name in facts + lists} | {"runs": len(full["matches"]) + 1}

    return {
        "topics": list(map(topic, fit["topics"])),
        "level": fit["level"],
        "runs": "restarts" if fit["method"] == "em" else "chains",
        "index": fit["word_index"],
        "passages": fit["passages"],
    }
