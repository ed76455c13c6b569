"""What the pages say."""

import html
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from bentcoin.analysis import fit
from bentcoin.comparisons import check, evidence
from bentcoin.comparisons.evidence.ranking import TopicEvidence
from bentcoin.formats import read_counts, read_results, results_text
from bentcoin.models import LDA, BetaBernoulli, InputError
from bentcoin.reports import render
from bentcoin.samplers import sample


def saved(result, **options):
    return json.loads(results_text(result if isinstance(result, dict) else result.to_json()), **options)


def prose(result):
    """The page's text, as a reader meets it."""
    page = re.sub(r"<(script|style)\b.*?</\1>", "", render(result), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", re.sub("</?b>", "", page))).split())


def test_a_saved_result_gives_the_same_page(results, name):
    assert render(saved(results(name))) == render(results(name))


def test_any_number_may_be_missing(results, name):
    for result in (results(name), saved(results(name), parse_float=lambda _: None)):
        assert not re.search(r"\b(None|nan|inf)\b", prose(result))
        assert "nan" not in re.findall(r"\w+", "".join(re.findall("<svg.*?</svg>", render(result), re.S)))


def test_every_figure_has_a_caption_and_every_formula_is_typeset(results):
    page = render(results("report"))
    assert page.count("<figure>") == len(re.findall(r"<figcaption><b>\w[^<]*</b> \w", page)) > 20
    assert "<mfrac>" in page
    assert not re.search(r"\\[a-z]{3}", page)


def test_the_verdict_comes_first_and_the_command_last(results):
    text, passed = prose(results("compare").to_json() | {"command": "bentcoin compare"}), results("compare")
    landmarks = [
        "✓ Pass.",
        passed.reason,
        f"unseen is {passed.bound:.2g} posterior",
        "Rank plots",
        "Log evidence",
    ]
    places = [text.index(landmark) for landmark in landmarks]
    assert places == sorted(places)
    assert places[-1] < text.rindex("bentcoin compare") < text.index("Seed 0") < text.index("numpy")


def test_the_counts_evidence_stands_beside_the_ordered(results):
    assert "−2.995732 −1.609438" in prose(results("compare"))  # 1/20, and four orderings of it


def test_a_failure_gives_its_quantity_direction_and_size_first(results):
    text = prose(results("fail"))
    off = re.search(r"“p” is too high by (\S+) posterior SD: its mean is (\S+) where 0\.66\d* is right", text)
    (size, mean), mcse = map(float, off.groups()), results("fail").engines["numba"].findings[0].mcse
    assert text.partition("What is off in numba ")[2].startswith(off[0])
    assert mean == pytest.approx(5 / 7, abs=5 * mcse)
    assert size == pytest.approx((5 / 7 - 2 / 3) / 0.178, abs=5 * mcse / 0.178)
    assert off.start() < text.index("The largest errors") < text.index("Verdicts and diagnostics")
    assert "✓ Pass." not in text


@pytest.mark.parametrize("kind", ["check", "audit"])
def test_a_failure_stored_by_the_first_release_is_still_explained(kind):
    text = prose(read_results(Path(__file__).with_name("stored") / f"{kind}-1.json"))
    assert re.search(r"“p” has mean [\d.]+ and SD [\d.]+, against the reference's mean", text)


def test_a_wrong_spread_is_not_called_a_wrong_mean():
    narrow = sample(BetaBernoulli(5, 3), "HHTH", draws=3000)  # Beta(8, 4), where Beta(4, 2) is right
    text = prose(check(BetaBernoulli(), "HHTH", narrow))
    assert re.search(r"“p” is too narrow by 2\d", text)
    assert re.search(r"“log likelihood” is too \w+ by [^“]* where exact draws give [-\d.]+ ± ", text)


def test_an_inconclusive_page_gives_the_remedy(results):
    text = prose(results("inconclusive"))
    assert text.index("? Inconclusive.") < text.index(
        results("inconclusive").engines["numba"].remedy.split("`")[1]
    )


def test_an_unreliable_evidence_is_shown_as_a_bound(results):
    found = results("evidence")
    text = prose(replace(found, standard_error=1.0, estimate=replace(found.estimate, reliable=False)))
    assert "is about −18 or more" in text
    assert "95% interval" not in text


def stored_comparison(*rows):
    """A result with these (topics, log evidence, reliable), in this order, and with no winner stored."""
    stored = saved(evidence(LDA(1), [[2, 1]], topics=(1, 2)))
    del stored["best_topics"]
    stored["topics"] = [
        vars(TopicEvidence(topics, value, False, 1.0, reliable)) for topics, value, reliable in rows
    ]
    return stored


def test_a_comparison_of_topics_leads_with_the_winner_and_labels_the_models_own():
    model, table = LDA(1, 1.0, 0.5), [[5, 0], [0, 5]]
    text = prose(evidence(model, table, topics=(1, 2)))
    winner, own = (f"{replace(model, topics=k).log_evidence(table):.6f}".replace("-", "−") for k in (2, 1))
    landmarks = ["K=2 has the highest", f"with K=2 is {winner}", "How many topics?", f"with K=1 is {own}"]
    places = [text.index(landmark) for landmark in landmarks]
    assert places == sorted(places)
    assert re.search(r"−\d+\.\d+", text)[0] == winner


def test_stored_candidates_are_drawn_by_rising_number_of_topics():
    rows = [(20, -90.0, True), (3, -70.0, True), (10, -50.0, True), (5, -60.0, True)]
    assert render(stored_comparison(*rows)) == render(stored_comparison(*sorted(rows)))
    assert "K=10 has the highest evidence" in prose(stored_comparison(*rows))


def test_a_lower_bound_has_a_one_sided_bar():
    stored = stored_comparison((2, -70.0, True), (3, -60.0, False), (4, -65.0, False))
    paths = dict(re.findall(r'<path class="([^"]*)" d="(M\d{3}[^"]*)"', render(stored)))
    bars, dots = (re.findall(r"\d+", paths[f"{kind} second"].replace("h.1", "")) for kind in ("line", "dots"))
    assert bars == [*dots[:2], dots[0], "0", *dots[2:], dots[2], "0"]  # from each bound to the top edge
    assert paths["line first thin"].count("M") == 1
    assert "its bar is one-sided" in prose(stored)
    assert "Lower bounds allow no ranking" in prose(stored)


def test_intervals_are_labelled_with_the_fits_own_level(results):
    text = prose(results("exact-fit").to_json() | {"level": 0.8})
    assert "80% credible intervals" in text
    assert "80% interval" in text


def test_the_companion_sets_exact_values_beside_the_slides(results):
    text = prose(results("report"))
    for row in ("21/32 0.65625 0.66", "495/751 0.65912 2/3", "623/1502 0.41478 5/12", "−112.581817071203"):
        assert row in text
    for words in ("Ghahramani", "Sigg", "simulated corpus stands in", "bentcoin describe kos"):
        assert words in text


@pytest.mark.parametrize("bad", [None, [], {}, {"kind": "page"}, {"kind": ["fit"]}, {"kind": "compare"}])
def test_what_is_no_result_is_refused(bad):
    with pytest.raises(InputError):
        render(bad)


def test_pages_stay_under_five_megabytes(results, shared):
    report = results("report")
    assert len(render(report | {"comparisons": report["comparisons"] * 8}).encode()) < 5e6
    kos = read_counts(shared / "data" / "docword.kos.txt.gz")
    assert len(render(fit(LDA(20), kos, chains=2, warmup=2, draws=4)).encode()) < 5e6


def test_a_model_supplies_its_own_story_and_it_stays_text():
    @dataclass(frozen=True)
    class Mine(BetaBernoulli):
        story = (r"q \thicksim \text{<script>alert(1)</script>}", r"\href{javascript:x}{y}")

    page = render(evidence(Mine(), "H"))
    assert "&lt;script&gt;alert(1)" in page
    assert "javascript:" not in page


def test_a_stored_result_with_no_story_gets_its_models():
    saved = evidence(BetaBernoulli(), "H").to_json()
    page = render(saved)
    del saved["model"]["story"]
    assert "Bernoulli</mtext>" in page
    assert render(saved) == page
