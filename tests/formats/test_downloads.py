import gzip
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest

from bentcoin.formats import OutputFolder, cached_corpus, read_counts
from bentcoin.formats.corpora import downloads
from bentcoin.formats.storage.disk import sha256
from bentcoin.models import Counts, InputError

EXPECTED = Counts([[0, 3]], "ab")


@pytest.fixture
def server(file, tmp_path, monkeypatch):
    """A local stand-in for UCI, with a tiny `kos`."""
    served = [
        file("site/docword.kos.txt.gz", gzip.compress(b"1\n2\n1\n1 2 3\n")),
        file("site/vocab.kos.txt", "a\nb\n"),
    ]
    site = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setattr(downloads, "ADDRESS", f"http://127.0.0.1:{site.server_port}/")
    monkeypatch.setitem(downloads.CORPORA, "kos", {path.name: sha256(path) for path in served})
    monkeypatch.setattr(pooch, "os_cache", lambda _: tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BENTCOIN_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield site
    site.shutdown()
    site.server_close()


def test_a_corpus_is_downloaded_once(server, tmp_path):
    assert cached_corpus("kos") is None
    assert read_counts("kos") == EXPECTED
    (tmp_path / "site/vocab.kos.txt").unlink()
    assert read_counts("kos") == cached_corpus("kos") == EXPECTED


def test_an_output_folder_of_the_same_name_hides_no_corpus_but_a_users_folder_does(server, file):
    OutputFolder("kos").publish({"notes.txt": lambda path: path.write_text("ours")})
    assert read_counts("kos") == EXPECTED
    file("kos/letter.txt", "theirs")
    assert "theirs" in read_counts("kos").vocabulary


def test_a_wrong_checksum_is_refused(server, file):
    file("site/vocab.kos.txt", "b\na\n")
    with pytest.raises(InputError, match="checksum"):
        read_counts("kos")
    assert cached_corpus("kos") is None


def test_offline(server, tmp_path, monkeypatch):
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match=r"offline.*BENTCOIN_DATA"):
        read_counts("kos")
    monkeypatch.setenv("BENTCOIN_DATA", str(tmp_path / "site"))
    assert read_counts("kos") == EXPECTED


def test_the_checksums_are_those_of_the_public_files(shared, monkeypatch):
    monkeypatch.setenv("BENTCOIN_DATA", str(shared / "data"))
    assert [cached_corpus(name).tokens for name in ("kos", "nips")] == [467_714, 1_932_365]
