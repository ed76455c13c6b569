import json
import shutil
import subprocess
from zipfile import ZipFile

import numpy as np
import pytest

from bentcoin import formats
from bentcoin.formats import read_counts, read_program_data
from bentcoin.formats.programs import write as program_output
from bentcoin.models import Counts, InputError

TABLE = [[1, 0, 2, 0], [0, 1, 1, 0]]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        (
            "a.json",
            '{"K":2,"V":4,"M":2,"N":5,"w":[3,3,1,2,3],"doc":[1,2,1,2,1],"beta":[1,1]}',
            [3, 3, 1, 2, 3],
        ),
        ("a.json", '{"V":4,"D":2,"word_id":[3,1,3,3,2],"N":[3,2]}', [3, 1, 3, 3, 2]),
        ("a.json", '{"V":4,"w":[[3,1,3],[3,2,1]],"N":[3,2]}', [3, 1, 3, 3, 2]),
        ("a.R", '# data\n`V` <-\n4L\n"w" <- c(3L, 3, 1:3); doc = c(1,2,1,2,1)', [3, 3, 1, 2, 3]),
        ("a.txt", "V <- 4\nw <- structure(c(3, 3, 1, 2, 3, NA), dim = 2:3)", [3, 1, 3, 3, 2]),
        ("a.dat", "list(V=4, w=c(1,3,3,2,3), doc=c(1,1,1,2,2), note='x')", [1, 3, 3, 2, 3]),
    ],
)
def test_tokens_keep_the_files_order(file, name, text, words):
    data = read_counts(file(name, text))
    assert data.counts.toarray().tolist() == TABLE
    assert (np.array(words)[data.token_places] - 1).tolist() == data.token_words.tolist()


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ('y <- structure(c(1,0,0,1,2,1,0,0), .Dim = c(2L, 4L), .Dimnames = list(NULL, c("a")))', TABLE),
        ('{"counts": [[1,0,2,0],[0,1,1,0]]}', TABLE),
        ('{"V": 3, "counts": [2,0,1]}', [[2, 0, 1]]),
        ('{"N": 4, "y": [1,1,0,1]}', [[3, 1]]),
        ('{"y": [1,1,0], "coin": [2,1,2]}', [[1, 0], [1, 1]]),
        ("k <- 3\nn <- 10", [[3, 7]]),
        ('{"N": 2, "y": [1,0], "n": [4,2]}', [[1, 3], [0, 2]]),
        ("heads <- c(3, 1)\ntosses <- 4", [[3, 1], [1, 3]]),
        ("tails <- 1\nheads <- 3", [[3, 1]]),
    ],
)
def test_tables_and_coins(file, text, table):
    assert read_program_data(file("data", text)).counts.toarray().tolist() == table


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"w": [0,1], "doc": [1,1]}', r"w\[1\] is 0.*from 1"),
        ('{"V": 2, "w": [3], "doc": [1]}', "2 words.*id 3"),
        ('{"V": 22000000000, "w": [3], "doc": [1]}', "limit"),
        ('{"V": null, "w": [1], "doc": [1]}', "V is missing"),
        ('{"w": [[1,2],[1]]}', "rectangular"),
        ('{"w": [1,2], "doc": [1]}', "2 ids"),
        ('{"N": 3, "w": [1,2], "doc": [1,1]}', "N = 3"),
        ('{"M": 2, "w": [1,2]}', "not their documents"),
        ('{"w": [1,2], "words": [2,2], "doc": [1,1]}', "differ"),
        ('{"w": [1,2], "doc": [1,1], "count": [4,1]}', "one entry per token"),
        ('{"w": [1,2], "doc": [1,1], "counts": [[2,0]]}', "disagree"),
        ('{"V": 2, "w": [[1,2],[2,2]]}', "counts or word ids"),
        ('{"V": 2, "counts": [[1,2,0],[2,2,0]]}', "does not fit"),
        ('{"y": [[1,0],[0,0]]}', "each coin's tosses"),
        ('{"N": 3, "y": [1,2,2]}', "cannot tell"),
        ('{"N": 4, "y": [1,0,1]}', "cannot tell"),
        ('{"K": 2, "N": 3, "foo": [1,2,2]}', "'foo'"),
        ('{"heads": 3, "tosses": 2}', "more heads"),
        ('{"counts": [[0.5]]}', r"counts\[1, 1\] is 0.5"),
        ('{"format_version": 2}', "Upgrade"),
        ("# format_version 2\nN <- 1", "Upgrade"),
        ("list(counts=structure(.Data=c(1,2,3,4), .Dim=c(2,2)))", "by row"),
        ("w <- 1:2000000000", "limit"),
        ('N <- 1\nw <- system("ls")', "line 2"),
        ("w <- " + "c(" * 5000, "nesting"),
    ],
)
def test_faulty_or_ambiguous_data(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_program_data(file("data", text))


@pytest.mark.parametrize("write", [formats.write_stan_json, formats.write_jags_data])
@pytest.mark.parametrize("table", [[*TABLE, [0] * 4], [[1]], [[0, 0]], [[10**9, 3]]])
def test_what_we_write_reads_back(tmp_path, write, table):
    data = Counts(table)
    write(tmp_path / "data", formats.program_data(data) | {"K": 2, "alpha": np.full(2, 1e-6), "beta": 0.5})
    assert read_program_data(tmp_path / "data") == data


def test_version_one_files_still_load(request):
    for name in ("stan-1.json", "jags-1.R"):
        assert read_program_data(request.path.parent / "stored" / name) == Counts(TABLE)


def test_huge_parts_are_left_out(monkeypatch):
    monkeypatch.setattr(program_output, "MOST_NUMBERS_WRITTEN", 10)
    assert list(formats.program_data(Counts(TABLE))) == ["M", "V", "N", "doc", "w"]
    with pytest.raises(InputError, match="limit"):
        formats.program_data(Counts(np.ones((4, 4))))


@pytest.mark.skipif(not shutil.which("jags"), reason="needs JAGS")
def test_jags_reads_our_data_and_we_read_its_draws(file, tmp_path):
    formats.write_jags_data(
        tmp_path / "data.R", formats.program_data(Counts(TABLE)) | {"a": np.array([1e-6, 2.0])}
    )
    file(
        "m.bug",
        "model { p ~ dbeta(1, a[2]) for (d in 1:M) { for (v in 1:V) { x[d,v] <- counts[d,v] + 0 * p } } }",
    )
    file(
        "run",
        'model in "m.bug"\ndata in "data.R"\ncompile, nchains(2)\n'
        "initialize\nmonitor x\nmonitor p\nupdate 5\ncoda *\n",
    )
    subprocess.run(["jags", "run"], cwd=tmp_path, check=True, capture_output=True, timeout=60)
    x = formats.read_draws(tmp_path).variables["x"]
    np.testing.assert_array_equal(x, np.broadcast_to(TABLE, (2, 5, 2, 4)))


def test_posteriordb_layout(tmp_path):
    theta = np.arange(24.0).reshape(2, 2, 2, 3)
    means = {"theta": (theta[0, 0], 0.0), "p": (0.5, 0.01)}
    files = formats.posteriordb_files("tiny-lda", {"counts": TABLE}, {"theta": theta}, means, "A test.")
    formats.OutputFolder(tmp_path, files).publish(files)
    root = tmp_path / "posterior_database"
    posterior = formats.read_results(root / "posteriors/tiny-lda.json")
    assert (posterior["model_name"], posterior["dimensions"]) == ("lda", {"theta": [2, 3]})
    info = formats.read_results(root / f"data/info/{posterior['data_name']}.info.json")
    assert read_counts(root / f"{info['data_file']}.zip") == Counts(TABLE)
    with ZipFile(root / "reference_posteriors/draws/draws/tiny-lda.json.zip") as archive:
        assert json.loads(archive.read("tiny-lda.json"))[1]["theta[2,1]"] == theta[1, :, 1, 0].tolist()
    summary = formats.read_results(
        root / "reference_posteriors/summary_statistics/mean_value/mean_value/tiny-lda.json"
    )
    assert dict(zip(summary["names"], summary["mean_value"], strict=True))["theta[1,3]"] == 2
    assert summary["mcse_mean"] == [0] * 6 + [0.01]
