"""The built-in corpora, from UCI's Bag of Words collection."""

import os
from pathlib import Path

from bentcoin.formats.corpora.bag_of_words import read_uci
from bentcoin.formats.corpora.vocabulary import read_vocabulary
from bentcoin.formats.source import read_text
from bentcoin.formats.storage.disk import reading, sha256
from bentcoin.models import Counts, InputError

ADDRESS = "https://archive.ics.uci.edu/ml/machine-learning-databases/bag-of-words/"
CORPORA = {
    "kos": {
        "docword.kos.txt.gz": "6439c39f2fccb4876563e4b4c9628974d8ccbeada43d661292a5024911389e30",
        "vocab.kos.txt": "623b7b969793b32c4ea7d1ae8cd2e9ed99038bf51628f33f52349f9485aeab8e",
    },
    "nips": {
        "docword.nips.txt.gz": "d45f9f7ceeadf118117e14346f018273007b765593a4dbe02915d37a1faa58b7",
        "vocab.nips.txt": "be3f6337e3406ddc24837118e203da57c4c898ad5f6c9280908cd08a2609cf91",
    },
}


def cached_corpus(name: str) -> Counts | None:
    """`kos` or `nips` if its files are already here and intact, else None. Never uses the network.

    They are looked for in the folder that `BENTCOIN_DATA` names, and in the download cache.
    """
    if name not in CORPORA:
        raise InputError(f"The built-in corpora are {' and '.join(CORPORA)}, not {name!r}.")
    for folder in _folders():
        with reading(folder, "a folder of corpora"):
            if all(sha256(folder / file) == digest for file, digest in CORPORA[name].items()):
                return _read(name, folder)
    return None


def fetch_corpus(name: str) -> Counts:
    """`kos` or `nips`, downloaded and checked if it is not here yet."""
    import pooch

    if (data := cached_corpus(name)) is not None:
        return data
    folder = _folders()[0]
    for file, digest in CORPORA[name].items():
        if (folder / file).exists() and sha256(folder / file) != digest:  # pooch would overwrite it
            raise InputError(f"{folder / file} is not UCI's file: its checksum differs. Move it away.")
        try:
            pooch.retrieve(ADDRESS + file, digest, file, folder, downloader=pooch.HTTPDownloader(timeout=20))
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
            raise InputError(
                f"Could not download {ADDRESS}{file} ({cause}). If you are offline, get "
                f"{' and '.join(CORPORA[name])} elsewhere, and put them in {folder} or in a folder that the "
                "environment variable BENTCOIN_DATA names."
            ) from None
    return _read(name, folder)


def _folders() -> list[Path]:
    import pooch

    chosen = os.environ.get("BENTCOIN_DATA")
    return [*([Path(chosen).expanduser()] if chosen else []), pooch.os_cache("bentcoin")]


def _read(name: str, folder: Path) -> Counts:
    counts, words = (folder / file for file in CORPORA[name])
    return read_uci(counts, read_text(counts), read_vocabulary(words))
