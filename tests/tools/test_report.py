"""tw-report's pages, parsed as a browser would."""

import base64
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from harness import ROOT, THREADS, program, run

MARKUP = '_<script>alert("x")</script> $\\frac{$ &'
REASONS = ("window", "memory", "credit", "output", "pause", "no_events")


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.texts, self.charts = set(), [], {}
        self.feed(file.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        attributes = dict(attrs)
        assert "href" not in attributes and ("src" in attributes) == (tag == "img")
        if tag == "img":
            svg = ElementTree.fromstring(base64.b64decode(attributes["src"].removeprefix("data:image/svg+xml;base64,")))
            texts = [each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")]
            self.charts[attributes["alt"].removeprefix("Chart: ")] = texts

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture(scope="module")
def sample():
    return json.dumps(run(program("queue"), THREADS, "--stations 16 --end-time 200 --load-sharing off").report)


def test_a_run(tool, tmp_path, sample):
    results = json.loads(sample)
    results |= {"model": MARKUP, "outcome": "interrupted", "parameters": {"name": MARKUP + "!"}}
    results["results"] |= {MARKUP: results["results"]["wait"], "huge": str(2**70)}
    results["percentiles"] |= {MARKUP: results["percentiles"]["wait"], "a\x01": [1] * 101, "far": [1.7e308] * 101}
    results["rollback_causes"] = [{"lp": 7, "lp_type": "Box<int>", "rollbacks": 1234}]
    (tmp_path / "r.json").write_text(json.dumps(results))
    tool("tw-report", "r.json")
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags
    assert {MARKUP, MARKUP + "!", f"{2**70:,}", f"{results['results']['wait']['mean']:.4g}"} <= set(page.texts)
    assert any("did not finish" in text for text in page.texts)
    assert {"wait", "GVT", "Efficiency", "Preemptions"} <= set(page.charts)
    assert MARKUP in page.charts[MARKUP]
    assert {"worker 1", "undone"} <= set(page.charts["Each worker's time"])
    assert {"Box<int> 7", "1.23k"} <= set(page.charts["Rollbacks"])


def test_a_run_with_no_event(tool, tmp_path):
    run(program("queue"), THREADS, f"--end-time 0 --out {tmp_path}")
    tool("tw-report", ".")
    drawn = {"GVT", "Efficiency", "Each worker's time", "Preemptions"}
    drawn.add("Time held back")
    # The run may be too short to have a load.
    assert set(Page(tmp_path / "report.html").charts) - {"Each worker's load"} == drawn


def with_held_back(sample, *seconds):
    results = json.loads(sample)
    results["engine"]["wall_seconds"] = 10
    for worker, own in zip(results["workers"], seconds, strict=True):
        worker["seconds_held_back"] = dict.fromkeys(REASONS, 0) | own
    return json.dumps(results)


def test_time_held_back_is_drawn_and_explained_by_reason(tool, tmp_path, sample):
    first, second = (
        {"window": 4, "memory": 0.2, "credit": 0.4},
        {"window": 2, "output": 0.6, "pause": 1, "no_events": 3},
    )
    (tmp_path / "r.json").write_text(with_held_back(sample, first, second))
    tool("tw-report", "r.json")
    page = Page(tmp_path / "r.html")
    assert {"worker 0", "worker 1", "10"} <= set(page.charts["Time held back"])
    assert "The workers ran no event for 56% of their time" in page.texts
    sentences = {
        "window 30%": "ahead",
        "memory 1%": "memory limit",
        "credit 2%": "messages",
        "output 3%": "disk",
        "pause 5%": "snapshot",
        "no events 15%": "nothing to run",
    }
    for entry, word in sentences.items():
        assert word in page.texts[page.texts.index(entry) + 1]


def test_a_bad_time_held_back_is_refused(tool, tmp_path, sample):
    (tmp_path / "r.json").write_text(with_held_back(sample, {}, {"pause": "long"}))
    assert "workers[1].seconds_held_back.pause should be a number" in tool("tw-report", "r.json", status=2).stderr


def with_placement(sample, **fields):
    results = json.loads(sample)
    results["placement"] |= fields
    return json.dumps(results)


def test_load_is_drawn_and_each_move_is_marked_and_explained(tool, tmp_path, sample):
    reasons = {
        "uneven_load": "more work",
        "crossing_messages": "Many events crossed",
        "fewer_workers": "fewer workers",
        "more_workers": "more workers",
        "trial_undone": "no faster",
        "no_parallelism": "at the same time",
        "ranks_outnumber_cores": "outnumbered",
        "parallelism_appeared": "parallelism",
        "memory": "Memory",
        MARKUP: MARKUP,
    }
    move = {"wall_seconds": 0.001, "gvt": 12.5, "kind": "restart", "awake_ranks": 1}
    moves = [move | {"reason": reason} for reason in reasons]
    moves.append(move | {"kind": "groups", "reason": "uneven_load", "rank": 0, "active_workers": 2})
    (tmp_path / "r.json").write_text(with_placement(sample, moves=moves, between_workers=0.25, between_ranks=0.125))
    tool("tw-report", "r.json")
    page = Page(tmp_path / "r.html")
    texts = [text for text in page.texts if text]
    assert {"worker 0", "worker 1"} <= set(page.charts["Each worker's load"]) and "script" not in page.tags
    assert {"25.0%", "12.5%", "10 across the run", "1 within a rank"} <= set(texts)
    assert "Groups of LPs moved within rank 0, onto 2 workers." in texts
    whys = [texts[at + 1] for at, text in enumerate(texts) if text == "The run started again, on 1 rank."]
    assert all(word in why for word, why in zip(reasons.values(), whys, strict=True))


def test_a_bad_share_is_refused(tool, tmp_path, sample):
    (tmp_path / "r.json").write_text(with_placement(sample, between_ranks=1.5))
    assert "placement.between_ranks should be from 0 to 1" in tool("tw-report", "r.json", status=2).stderr


def test_a_released_results_file_opens_without_that_chart(tool, tmp_path):
    tool("tw-report", ROOT / "tests/release/0.1/study/lps=2/seed-1/results.json", "-o", "r.html")
    assert set(Page(tmp_path / "r.html").charts) == {"GVT", "Efficiency", "Each worker's time", "Preemptions"}


@pytest.mark.parametrize("grid", [[(1, "a")], [(1, MARKUP), (2, MARKUP), ("inf", "b")]])
def test_a_study(tool, tmp_path, sample, grid):
    for at, (size, policy) in enumerate(grid):
        for seed in (1, 2, 3):
            results = json.loads(sample) | {"seed": seed, "parameters": {"size": size, "policy": policy}}
            results["results"]["reneged"] = 10 * at + seed
            (tmp_path / f"{at}/seed-{seed}").mkdir(parents=True)
            (tmp_path / f"{at}/seed-{seed}/results.json").write_text(json.dumps(results))
    tool("tw-report", ".", "-o", "page.html")
    page = Page(tmp_path / "page.html")
    assert set(page.charts) == {"reneged", "wait (mean)", "wait (p99)"} and "script" not in page.tags
    # 1, 2 and 3 have a standard deviation of 1, and 4.303 / sqrt(3) is 2.48.
    assert "2.0 ± 2.5" in page.texts
    assert set(page.charts["reneged"]) >= ({"size", "inf", "policy b"} if len(grid) > 1 else {"replication"})


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda text: text[:100], "is not a results file"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "it has format 2"),
        (lambda text: text.replace('"p99"', '"p98"'), "results.wait.p99 is missing"),
        (lambda text: text.replace('"gvt": [', '"gvt": ["0,5", '), 'progress.gvt[0] should be a number, not "0,5"'),
    ],
)
def test_a_bad_file_is_refused_with_its_fault(tool, tmp_path, sample, change, complaint):
    (tmp_path / "r.json").write_text(change(sample))
    assert complaint in tool("tw-report", "r.json", status=2).stderr
    assert not (tmp_path / "r.html").exists()


def test_the_page_never_replaces_its_source(tool, tmp_path, sample):
    (tmp_path / "r.html").write_text(sample)
    assert "would replace" in tool("tw-report", "r.html", status=2).stderr
    assert (tmp_path / "r.html").read_text() == sample


@pytest.mark.parametrize(("output", "complaint"), [("none/r.html", "there is no folder none"), (".", "is a folder")])
def test_a_bad_place_for_the_page_is_refused(tool, tmp_path, sample, output, complaint):
    (tmp_path / "r.json").write_text(sample)
    assert complaint in tool("tw-report", "r.json", "--output", output, status=2).stderr
