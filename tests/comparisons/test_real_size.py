"""Verdicts by the conditionals, where no exact answer is in reach."""

import gzip
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from corpus_chains import chain, simulated
from scipy.special import softmax
from typer.testing import CliRunner

from bentcoin.analysis import fit
from bentcoin.cli.commands import app
from bentcoin.comparisons import check
from bentcoin.formats import read_counts
from bentcoin.models import LDA, Beta, Counts, FairOrBent, Gamma, InputError, Mixture
from bentcoin.models.conditionals.imbalance import EXPECTED, OBSERVED, VARIANCE
from bentcoin.reports import render
from bentcoin.samplers import sample
from bentcoin.samplers.functions.peers import tomotopy_model

MODEL = LDA(10, 0.1, 0.05)
DATA = simulated(MODEL, 500, 100, 2000, np.random.default_rng(0))[0]


def states(model=MODEL, data=DATA, kind="ours", warmup=200, thin=3, **options):
    return list(chain(kind, model, data, warmup, thin, np.random.default_rng(1), **options))


@pytest.fixture(scope="module")
def good():
    return states()


@pytest.mark.parametrize(
    ("model", "name"),
    [(LDA(3, (0.3, 1.0, 2.0), 0.4), "z"), (Mixture(3, 0.7, 0.4), "z"), (FairOrBent(0.6, 2.0, 0.7), "fair")],
)
def test_a_priors_probe_is_the_score_of_the_log_joints_ratios(model, name):
    rng = np.random.default_rng(0)
    data = Counts(rng.poisson(1.5, (4, 2 if name == "fair" else 5)) * [[1], [1], [1], [20]])
    variable = model.variables(data)[name]
    z = rng.integers(variable.values, size=variable.shape)
    variants = np.tile(z, (z.size, variable.values, 1))
    variants[np.arange(z.size), :, np.arange(z.size)] = range(variable.values)

    def logs(model):
        return model.log_joint(data, {name: variants.reshape(-1, z.size)}).reshape(z.size, -1)

    balancer, p = model.balancer(data, {}), softmax(logs(model), axis=1)
    sums = balancer.measure({name: z}, False).sums
    for prior in ("alpha", "beta"):
        up, down = (
            replace(model, **{prior: np.multiply(getattr(model, prior), f).tolist()})
            for f in (1.00001, 0.99999)
        )
        score = (logs(up) - logs(down)) / 2e-5
        score -= np.vecdot(score, p)[:, None]
        column = sums[:, [probe.name for probe in balancer.probes].index(prior)]
        assert column[OBSERVED] - column[EXPECTED] == pytest.approx(
            score[np.arange(z.size), z].sum(), rel=1e-3, abs=1e-4
        )
        assert column[VARIANCE] >= 0.999 * np.vecdot(score**2, p).sum()


def test_twenty_good_draws_pass_and_say_what_they_rule_out(good):
    result = check(MODEL, DATA, good)
    assert (result.verdict, result.judge) == ("pass", "conditionals")
    assert all(
        words in result.reason for words in ("α within", "β within", "nothing about whether the chains found")
    )
    assert "Observed against expected" in render(result.to_json())


@pytest.mark.parametrize(("name", "symbol"), [("alpha", "α"), ("beta", "β")])
def test_a_wrong_prior_is_named_with_an_interval_that_holds_it(name, symbol):
    result = check(MODEL, DATA, states(replace(MODEL, **{name: 1.2 * getattr(MODEL, name)}), draws=40))
    shift = next(shift for shift in result.judgement.shifts if shift.name == name)
    assert (result.verdict, result.diagnosis.startswith(f"It behaves as if {symbol} were")) == ("fail", True)
    assert 1 < shift.low < 1.2 < shift.high


def test_a_fault_past_a_topic_is_placed():
    model = LDA(24, 0.2, 0.05)
    result = check(model, DATA, states(replace(model, alpha=(0.2,) * 16 + (0.3,) * 8)))
    assert (result.verdict, "past number 16" in result.diagnosis) == ("fail", True)


@pytest.mark.parametrize(("kind", "warmup"), [("ours", 0), ("Metropolis", 20), ("uncollapsed", 5)])
def test_a_chain_that_is_still_drifting_is_inconclusive(kind, warmup):
    result = check(MODEL, DATA, states(kind=kind, warmup=warmup, thin=1))
    assert (result.verdict, result.judgement.cause) == ("inconclusive", "drift")


def test_copies_of_a_state_count_as_one_whatever_their_labels(good):
    one = check(MODEL, DATA, good[:1])
    copies = check(MODEL, DATA, [{"z": (good[0]["z"] + turn) % 10} for turn in range(20)])
    assert (copies.judgement.cause, copies.bound) == ("stuck", one.bound)
    assert one.bound > 3 * check(MODEL, DATA, good).bound


def test_one_state_that_says_little_of_a_prior_does_not_pass():
    model = LDA(10, 0.02, 0.05)
    result = check(model, DATA, states(replace(model, alpha=0.03), draws=1))
    assert (result.verdict, "draws per chain" in result.reason) == ("inconclusive", True)


def as_tree(*chains):
    z = np.array([[state["z"] for state in each] for each in chains])
    return xr.DataTree.from_dict({"posterior": xr.Dataset({"z": (("chain", "draw", "token"), z)})})


def test_copies_of_a_chain_do_not_pass(good):
    assert check(MODEL, DATA, as_tree(good, good)).judgement.cause == "twins"


def test_memory_does_not_grow_with_the_draws_in_a_file(good, tmp_path, monkeypatch):
    monkeypatch.setattr("bentcoin.formats.draws.pieces.PIECE_NUMBERS", 100_000)
    check(MODEL, DATA, good[:2])
    peaks = []
    for repeat in (1, 8):
        as_tree(good * repeat).to_netcdf(path := tmp_path / f"{repeat}.nc", engine="h5netcdf")
        tracemalloc.start()
        check(MODEL, DATA, path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


def test_theta_and_phi_are_judged_where_they_are_given():
    tree = sample(MODEL, DATA, chains=1, warmup=200, draws=20, thin=3).posterior.to_dataset()
    assert check(MODEL, DATA, tree).verdict == "pass"
    late = check(MODEL, DATA, tree.assign(phi=tree["phi"].roll(draw=1)))
    assert (late.verdict, "but phi does not follow" in late.diagnosis) == ("fail", True)
    counts = MODEL.tables(DATA, tree["z"].values[0] - tree["z"].values.min())[0] + 0.1
    means = check(
        MODEL, DATA, tree.assign(theta=tree["theta"].copy(data=(counts / counts.sum(2, keepdims=True))[None]))
    )
    assert (means.verdict, "like an estimate" in means.diagnosis) == ("fail", True)
    with pytest.raises(InputError, match="which need z"):
        check(MODEL, DATA, tree[["theta", "phi"]])


@pytest.mark.parametrize(
    ("model", "used", "size"),
    [
        (Mixture(20, 1.0, 0.3), Mixture(20, 1.0, 0.39), (6000, 4, 1000)),
        (FairOrBent(0.6), FairOrBent(0.65), (20_000, 8, 2)),
        (FairOrBent(Beta(2, 2)), FairOrBent(Beta(2, 2), 1.3, 1.0), (20_000, 8, 2)),
    ],
)
def test_the_mixture_and_a_bag_of_coins(model, used, size):
    data = simulated(model, *size, np.random.default_rng(0))[0]
    assert [check(model, data, states(each, data, warmup=50)).verdict for each in (model, used)] == [
        "pass",
        "fail",
    ]


def write_state(path, z, alpha=(0.1,) * 10, beta=0.05):
    """As MALLET does, with each document's tokens and the words' ids in an order of its own."""
    order = np.lexsort((np.random.default_rng(0).random(DATA.tokens), DATA.token_documents))
    tokens = zip(DATA.token_documents[order], DATA.token_words[order], z[order], strict=True)
    lines = "".join(f"{d} my texts/a b.txt 0 {1999 - w} {w + 1} {k}\n" for d, w, k in tokens)
    heading = f"#doc source pos typeindex type topic\n#alpha : {' '.join(map(str, alpha))} \n#beta : {beta}\n"
    path.write_bytes(gzip.compress((heading + lines).encode(), 1))
    return path


def test_mallets_states_bring_their_data_and_priors(good, tmp_path):
    files = sorted(str(write_state(tmp_path / f"state.gz.{10 * n}", s["z"])) for n, s in enumerate(good, 1))
    run = CliRunner().invoke(app, ["check", "lda", files[0], *files, "-o", str(tmp_path / "out")])
    assert (run.exit_code, check(MODEL, DATA, good).reason in run.output) == (0, True), run.output
    assert read_counts(files[0]).tokens == DATA.tokens
    other = check(replace(MODEL, alpha=0.2), DATA, files)
    assert (other.verdict, "alpha=0.1 per topic" in other.assumptions[0]) == ("fail", True)
    with pytest.raises(InputError, match="another corpus"):
        check(MODEL, DATA.counts[::-1], files)


def test_optimised_priors_are_each_states_own(tmp_path):
    learning = LDA(10, Gamma(1, 1), Gamma(1, 1))
    drawn = sample(learning, DATA, chains=1, warmup=200, draws=20, thin=3).posterior.to_dataset()
    assert check(learning, DATA, drawn[["z", "alpha", "beta"]]).judgement.unread == ["alpha", "beta"]
    for n, (z, alpha, beta) in enumerate(
        zip(*(drawn[name].values[0] for name in ("z", "alpha", "beta")), strict=True)
    ):
        write_state(tmp_path / f"state.{n}", z - drawn["z"].values.min(), [alpha] * 10, beta)
    result = check(LDA(10, 5.0, 0.01), DATA, tmp_path)
    assert (result.verdict, "under its own" in result.assumptions[0]) == ("pass", True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#beta : 0.1\n0 NA 0 0 a 0\n", "#alpha"),
        ("#alpha : 1 1\n#beta : 0.1\n", "no tokens"),
        ("#alpha : 1 1\n#beta : 0.1\n0 NA 0 0 a 0\n0 NA 1 1 b 2\n", "line 5"),
        ("#alpha : 1 1\n#beta : 0.1\n0 NA 0 0 a 0\n0 NA 1", "line 5"),
        ("#alpha : 1 1\n#beta : 0.1\n0 NA 0 x a 0\n", "line 4"),
    ],
)
def test_a_damaged_state_is_refused_with_its_cause(tmp_path, text, words):
    (tmp_path / "state").write_text("#doc source pos typeindex type topic\n" + text)
    with pytest.raises(InputError, match=words):
        read_counts(tmp_path / "state")


@pytest.mark.filterwarnings("ignore:The training result may differ")
@pytest.mark.parametrize(("workers", "verdict"), [(1, "pass"), (2, "fail")])
def test_tomotopy_is_exact_on_one_worker_and_not_with_copy_merge(workers, verdict):
    tomotopy = pytest.importorskip("tomotopy")
    peer = tomotopy_model(MODEL, DATA, 1)

    def trained():
        for sweeps in (300, *[3] * 119):
            peer.train(sweeps, workers=workers, parallel=tomotopy.ParallelScheme.COPY_MERGE)
            yield peer

    result = check(MODEL, DATA, trained())
    assert result.verdict == verdict, result.reason
    assert check(LDA, None, peer).verdict != "fail"


def test_a_fit_reports_the_check_of_its_own_chains():
    def wrong(model, data, *, draws, rng):
        return {
            "z": np.array([s["z"] for s in chain("ours", replace(model, beta=0.1), data, 200, 3, rng, draws)])
        }

    right = fit(MODEL, DATA, chains=2, warmup=300, draws=100)
    assert (right.conditionals.verdict, "Do the chains follow" in render(right.to_json())) == ("pass", True)
    assert fit(MODEL, DATA, chains=2, draws=16, thin=1, sampler=wrong).conditionals.verdict == "fail"
