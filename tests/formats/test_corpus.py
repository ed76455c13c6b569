import bz2
import gzip
import lzma
import subprocess
import sys
import tracemalloc
import unicodedata

import numpy as np
import pytest
from scipy import io, sparse

from bentcoin.formats import match_vocabulary, read_counts
from bentcoin.formats.corpora.tokens import words_in
from bentcoin.models import Counts, InputError

TABLE = [[1, 1, 0], [0, 0, 0], [2, 0, 0]]
UCI = "3\n3\n4\n1 1 1\n1 2 1\n3 1 1\n3 1 1\n"
COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lambda data: lzma.compress(data, preset=0)}


def as_written(data):
    words = np.empty(data.tokens, object)
    words[data.token_places] = np.array(data.vocabulary)[data.token_words]
    return " ".join(words)


@pytest.mark.parametrize(
    ("typed", "table"), [("HHTH", [[3, 1]]), ("hhth", [[3, 1]]), ("HHTH,TTH", [[3, 1], [1, 2]])]
)
def test_typed_tosses(typed, table):
    assert read_counts(typed) == Counts(table, ["heads", "tails"])
    assert read_counts("HT" * 5000).tokens == 10_000


def test_tosses_load_no_heavy_library():
    script = (
        "import sys, bentcoin.formats as f; f.read_counts('HT');"
        "print(*{'pandas', 'xarray', 'numba', 'pooch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


@pytest.mark.parametrize(
    ("name", "text", "vocabulary"),
    [
        ("docword.x.txt", UCI, "vocab.x.txt"),
        ("docword.x-train.txt", "\ufeff" + UCI.replace("\n", " \r\n\r\n").replace(" ", "\t"), "vocab.x.txt"),
        ("x.uci", UCI, "x.uci.vocab"),
        ("x.csv", "3,,\n3,,\n3,,\n1,1,1\n1,2,1\n3,1,2\n", "x.vocab"),
        ("x.dat", "2 0:1 1:1\n0\n2 0:1 0:1\n", "x.vocab.txt"),
        (
            "x",
            "%%MatrixMarket matrix coordinate real general\n% c\n3 3 3\n1 1 1.0\n1 2 1e0\n3 1 2\n",
            "vocab.txt",
        ),
    ],
)
@pytest.mark.parametrize("suffix", ["", *COMPRESSORS])
def test_corpora_by_id(file, name, text, vocabulary, suffix):
    file(vocabulary, "null\r\n007\r\nunused\r\n\r\n")
    data = read_counts(file(name + suffix, COMPRESSORS.get(suffix, bytes)(text.encode())))
    assert data == Counts(TABLE, ["null", "007", "unused"])


@pytest.mark.parametrize("kind", [np.array, sparse.coo_array])
@pytest.mark.parametrize("table", [[[1, 0, 2], [0, 3, 4]], [[1, 2, 0], [2, 0, 3], [0, 3, 4]]])
def test_what_scipy_writes(tmp_path, kind, table):
    io.mmwrite(tmp_path / "x.mtx", kind(table))
    assert read_counts(tmp_path / "x.mtx") == Counts(table)


def test_a_term_document_matrix_is_told_by_its_vocabulary(file):
    path = file("x.mm", "%%MatrixMarket matrix coordinate pattern general\n3 1 2\n1 1\n3 1\n")
    assert read_counts(path, vocab=["a", "b", "c"]) == Counts([[1, 0, 1]], "abc")


@pytest.mark.parametrize(
    ("name", "text", "options", "cause"),
    [
        ("x.txt", "1\n2\n1\n1 3 1\n", {}, "x.txt, line 4: found word id 3"),
        ("x.txt", "1\n2\n1\n\n1 0 1\n", {}, "x.txt, line 5: found word id 0"),
        ("x.txt", UCI, {"vocab": ["a", "b"]}, "x.txt, line 2: the data has 3 words.*lists 2"),
        ("x.txt", UCI, {"vocab": list("abcd")}, "x.txt, line 2.*lists 4"),
        ("x.txt", UCI, {"vocab": list("aba")}, "'a' more than once"),
        ("x.txt", "1\n2\n22000000000\n1 1 1\n", {}, "promises 22,000,000,000 entries, but 1 were found"),
        ("x.txt", "1\n2\n1\n1 1 1\n1 2 1\n", {}, "promises 1 entries, but 2 were found"),
        ("x.txt", "22000000000\n2\n1\n1 1 1\n", {}, "limit"),
        ("x.txt", "1\n2\n1\n1 1 0.5\n", {}, "line 4: found 0.5"),
        ("x.txt", "1\n2\n2\n1 1 1\n1 2\n", {}, "line 5: expected three numbers"),
        ("x.uci", "1\n2\n", {}, "ends before"),
        ("x.dat", "1 0:1\n2 0:1\n", {}, "line 2: promises 2 words, but 1"),
        ("x.dat", "1 0:1\n1 0:1.5\n", {}, "line 2.*'0:1.5'"),
        ("x.dat", "1 0:1\n1 2:1\n", {"vocab": ["a", "b"]}, "line 2: word id 2"),
        ("x.dat", "1 22000000000:1\n", {}, "limit"),
        ("x.txt", "HHT\nHXT\nHH\nTT\n", {}, "line 2: tosses"),
        ("x.txt", "ok\ncafé".encode("cp1252"), {}, "line 2: this is not UTF-8"),
        ("x.txt", "ok".encode("utf-16-le"), {}, "not UTF-8"),
        ("x.txt.gz", gzip.compress(b"a b c", mtime=0)[:-9], {}, "Cannot read"),
        ("x.txt", " \n", {}, "empty"),
        ("x.txt", "?!", {}, "no words"),
        ("x.pdf", "a", {}, "not read"),
        ("x.txt", "the a", {"stop_words": "english"}, "No word is left"),
        ("x.txt", UCI, {"stop_words": "english"}, "need a vocabulary"),
        ("x.txt", "a", {"format": "wat"}, "no format"),
        ("x.txt", "a", {"max_share": 50}, "max_share"),
        ("x.txt", "a", {"min_count": 0.5}, "min_count"),
    ],
)
def test_refusals(file, name, text, options, cause):
    with pytest.raises(InputError, match=cause):
        read_counts(file(name, text), **options)


@pytest.mark.parametrize("source", ["", "HHXT", "missing.csv", "a\0b", "x" * 5000])
def test_what_is_neither_file_nor_tosses(source):
    with pytest.raises(InputError, match="no file"):
        read_counts(source)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_bombs_are_refused_in_little_memory(file, suffix):
    path = file("x.txt" + suffix, COMPRESSORS[suffix](b"a" * 2**22) * 2500)  # 10 GB
    tracemalloc.start()
    with pytest.raises(InputError, match="bombs"):
        read_counts(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don’t 'quote' re-run U2 3.14, x_y", "don't quote re run u2 3.14 x_y"),
        (unicodedata.normalize("NFD", "CAFÉ Việt"), "café việt"),
        ("Straße STRASSE İstanbul soft\u00adhyphen", "strasse strasse istanbul softhyphen"),
        ("हिन्दी भाषा। தமிழ் مُحَمَّد، می\u200cخواهم", "हिन्दी भाषा தமிழ் مُحَمَّد می\u200cخواهم"),
        ("我爱Python。コーヒーを 한국어", "我 爱 python コーヒー を 한국어"),
    ],
)
def test_words_in_any_script(text, words):
    assert words_in(text) == unicodedata.normalize("NFC", words).split()


def test_text_keeps_documents_and_token_order_when_words_are_dropped(file):
    path = file("x.txt", "The dog saw a cat, dog.\n\nof the\nCat dog emu\n")
    assert as_written(read_counts(path)) == "the dog saw a cat dog of the cat dog emu"
    data = read_counts(path, stop_words="english", min_count=2)
    assert data == Counts([[2, 1], [0, 0], [1, 1]], ["dog", "cat"])
    assert as_written(data) == "dog cat dog cat dog"
    assert "Dropped 4 of 11 tokens, of 3 words on the stop list: 'the', 'a', 'of'." in data.notes
    assert read_counts(path, max_share=0.5, stop_words=file("stop", "OF, a\n")).vocabulary == ("saw", "emu")
    assert as_written(read_counts(path, vocab=["emu", "cat", "dog"])) == "dog cat dog cat dog emu"


def test_text_that_is_already_split(file):
    path = file("x.txt", "<script> =1+1 北京\n")
    assert read_counts(path, format="tokens").vocabulary == ("<script>", "=1+1", "北京")
    table = file("x.csv", "id,body\n1,北京 大学\n")
    assert read_counts(table, format="tokens", column="body").vocabulary == ("北京", "大学")
    assert any("Chinese" in note for note in read_counts(path).notes)


def test_folders_and_mallet(file, tmp_path):
    for name, text in {
        "b/z.txt.gz": gzip.compress(b"a a", mtime=0),
        "a.txt": "a\nb",
        "b/y.txt": "",
        ".x": "no",
        "c.png": b"\xff",
    }.items():
        file(name, text)
    data = read_counts(tmp_path)
    assert data == Counts([row[:2] for row in TABLE], "ab", ["a.txt", "b/y.txt", "b/z.txt.gz"])
    assert "c.png" in data.notes[1]
    for name, text in {
        "m.mallet": "x en a b\ny en\nz en a a\n",
        "m.txt": "x\tmy tag\ta b\ny\ten\t\nz\ten\ta a\n",
    }.items():
        assert read_counts(file(name, text)) == Counts(data.counts, "ab", "xyz")


def test_match_vocabulary():
    matched = match_vocabulary(Counts([[1, 2, 3]], "abc", ["d"]), ["c", "z", "a"])
    assert matched == Counts([[3, 0, 1]], "cza", ["d"])
    assert matched.notes == ("Dropped 2 of 6 tokens, of 1 word outside the vocabulary: 'b'.",)
    assert match_vocabulary(Counts([[1, 2]]), ["x", "y"]) == Counts([[1, 2]], "xy")
    for data in (Counts([[1, 2, 3]]), matched):
        with pytest.raises(InputError, match="belong"):
            match_vocabulary(data, ["x", "y"])


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("data/docword.kos-train.txt.gz", (2000, 6906, 271_898)),
        ("data/docword.nips.txt.gz", (1500, 12_419, 1_932_365)),
        ("samples/corpora/ap.dat", (2246, 10_473, 435_838)),
        *((f"samples/corpora/testcorpus.{suffix}", (9, 12, 29)) for suffix in ("mm", "uci", "mallet")),
    ],
)
def test_public_corpora(shared, name, sizes):
    data = read_counts(shared / name)
    assert (*data.shape, data.tokens) == sizes
    assert data.has_vocabulary != name.endswith(".mm")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("test_corpus_ok.mm", "promises 9 entries, but 11"),
        ("test_mmcorpus_no_index.mm.gz", "line 6: found 0.4237"),
        ("test_mmcorpus_overflow.mm", "promises 22,134,988,630 entries, but 12"),
    ],
)
def test_public_files_that_are_not_counts(shared, name, cause):
    with pytest.raises(InputError, match=cause):
        read_counts(shared / "samples/corpora" / name)
