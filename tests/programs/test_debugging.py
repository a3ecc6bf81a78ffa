"""--check, --trace and --timeline, and what a run says of its own course."""

import csv
import json
from collections import Counter

import pytest

from harness import KINDS, RANKS, SEQUENTIAL, THREADS, Layout, program, run

HABITS, COARSE, PHOLD = program("habits"), program("coarse"), program("tw-phold")
CONTENDED = "--lps 8 --end-time 100 --load-sharing off"


@pytest.mark.parametrize("source", ["global", "clock", "rand"])
@pytest.mark.parametrize(
    ("sink", "difference"),
    [
        ("state", "left the LP in another state"),
        ("state --serialized", "left the LP in another state"),
        ("heap", "left the LP in another state"),
        ("tally", "counted or observed"),
        ("text", "wrote other text"),
        ("delay", "another delay"),
        ("contents", "other contents"),
    ],
)
def test_check_names_the_first_event_that_does_not_repeat_itself(source, sink, difference):
    failed = run(HABITS, SEQUENTIAL, f"--check --source {source} --sink {sink}", status=1)
    assert "Member) failed at time 5 in Tick" in failed.stderr and "LP 2 " in failed.stderr
    assert difference in failed.stderr
    assert failed.engine["committed"] == 4 * 4 * (3 if sink == "delay" else 2) + 2


@pytest.mark.parametrize(
    ("sink", "difference"),
    [
        ("sends", "sent other events"),
        ("stop", "about stopping"),
        ("draws", "random numbers"),
        ("require", "too many (only when rolled back and run again)"),
    ],
)
def test_check_sees_a_global_that_only_steers(sink, difference):
    assert difference in run(HABITS, SEQUENTIAL, f"--check --source global --sink {sink}", status=1).stderr


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("habits", "--source static --sink heap"),
        ("habits", "--source static --sink text --serialized"),
        ("queue", "--end-time 50"),
        ("ties", ""),
        ("dark_side", ""),
        ("chain", "--hops 1000"),
        ("scenarios", "--scenario c-heap --end-time 100"),
        ("scenarios", "--scenario caught-exceptions --end-time 100"),
        ("scenarios", "--scenario payloads --variant mixed --end-time 100"),
        ("tw-pcs", "--cells 25 --end-time 10"),
        ("tw-phold", "--end-time 5"),
        ("tw-datastore", "--nodes 4 --end-time 0.05"),
        ("tw-traffic", "--end-time 60"),
    ],
)
def test_check_passes_a_sound_model_and_changes_nothing(model, options):
    checked, plain = (run(program(model), SEQUENTIAL, f"{options} {mode}") for mode in ("--check", ""))
    assert (checked.answer, checked.stdout) == (plain.answer, plain.stdout)
    assert checked.engine["committed"] > 0


def trace(model, layout, file, options=""):
    done = run(model, layout, f"{options} --trace {file}")
    return done, list(csv.reader(file.read_text().splitlines()))


def test_the_trace_lists_the_chosen_events(tmp_path):
    _, rows = trace(HABITS, THREADS, tmp_path / "t.csv", "--trace-lps 0,2-3 --trace-from 1.5 --trace-until 2.5")
    assert [",".join(row) for row in rows] == [
        "time,depth,sender,serial,lp,lp_type,event_type",
        "1.5,0,1,2,2,Member,Note",
        "1.5,0,2,2,3,Member,Note",
        "1.5,0,3,2,0,Member,Note",
        "2,0,0,1,0,Member,Tick",
        "2,0,2,1,2,Member,Tick",
        "2,0,3,1,3,Member,Tick",
    ]


@pytest.mark.parametrize(
    ("model", "options"),
    [("queue", "--end-time 30"), ("ties", "--nodes 2"), pytest.param("coarse", CONTENDED, marks=pytest.mark.slow)],
)
def test_the_trace_is_whole_and_the_same_on_every_layout(model, options, tmp_path):
    plain = run(program(model), SEQUENTIAL, options)
    traces = [trace(program(model), layout, tmp_path / "t.csv", options) for layout in KINDS]
    for done, rows in traces:
        assert (done.answer, done.stdout) == (plain.answer, plain.stdout)
        assert rows == traces[0][1]
    keys = [tuple(map(float, row[:4])) for row in traces[0][1][1:]]
    assert keys == sorted(set(keys)) and len(keys) == plain.engine["committed"]


@pytest.mark.parametrize("layout", [THREADS, RANKS])
def test_the_timeline_and_the_profile_agree_with_the_engines_counts(layout, tmp_path):
    done = run(COARSE, layout, f"{CONTENDED} --timeline {tmp_path}/t.json")
    engine, report = done.engine, done.report
    records = json.loads((tmp_path / "t.json").read_text())["traceEvents"]
    names = Counter(record["name"] for record in records)
    assert names["thread_name"] == 2 and names["process_name"] == (layout.ranks or 1)
    assert names["Job"] >= engine["processed"]
    assert names["rollback"] == engine["rollbacks"] > 0
    assert names["suspension"] == engine["suspended"]
    assert names["abandon"] >= engine["abandoned"]
    for track in (1, 2):
        slices = [record for record in records if record["ph"] == "X" and record["tid"] == track]
        assert all(a["ts"] + a["dur"] <= b["ts"] + 0.002 for a, b in zip(slices, slices[1:], strict=False))

    assert sum(cause["rollbacks"] for cause in report["rollback_causes"]) == engine["rollbacks"]
    assert [(each["rank"], each["worker"]) for each in report["workers"]] == [
        (0, 0),
        (1, 0) if layout.ranks else (0, 1),
    ]
    for each in report["workers"]:
        parts = [value for key, value in each.items() if key.endswith("_seconds")]
        assert sum(parts) == pytest.approx(engine["wall_seconds"], rel=0.01, abs=0.05)
        assert each["useful_seconds"] > 0
        held_back = each["seconds_held_back"]
        assert list(held_back) == ["window", "memory", "credit", "output", "pause", "no_events"]
        assert each["waiting_seconds"] - 1e-6 <= sum(held_back.values()) <= engine["wall_seconds"] + 0.05
    assert sum(each["undone_seconds"] for each in report["workers"]) > 0
    progress = report["progress"]
    assert all(series == sorted(series) and 2 < len(series) <= 256 for series in progress.values())
    assert (progress["gvt"][-1], progress["committed"][-1]) == (100, engine["committed"])


@pytest.mark.slow
def test_the_timeline_is_bounded(tmp_path):
    done = run(PHOLD, SEQUENTIAL, f"--lps 1000 --end-time 1000 --timeline {tmp_path}/t.json")
    lines = (tmp_path / "t.json").read_text().splitlines()
    assert done.engine["committed"] > len(lines) == 250_000 + 4
    assert "timeline full" in lines[-2] and "the timeline stops early" in done.stderr


@pytest.mark.parametrize("layout", [THREADS, RANKS])
def test_the_summary_blames_the_slow_lp_and_not_its_victim(layout):
    done = run(HABITS, layout, "--laggard --load-sharing off", quiet=False)
    assert done.report["rollback_causes"] == [{"lp": 0, "lp_type": "Laggard", "rollbacks": done.engine["rollbacks"]}]
    assert ("rollbacks: LP 0 (Laggard) 100%" in done.stdout) == (done.engine["efficiency"] < 0.8)


def test_percentiles():
    report = run(HABITS, SEQUENTIAL, "--source global --sink tally --end-time 105 --warmup 5").report
    # Three LPs observe 100 zeros each, and the fourth 1 to 100.
    assert report["percentiles"] == {"seen": [0] * 76 + list(range(4, 101, 4))}
    assert report["warmup"] == 5
    assert run(HABITS, SEQUENTIAL).report["percentiles"] == {"seen": []}


@pytest.mark.parametrize(
    ("layout", "options", "complaint"),
    [
        (THREADS, "--check", "runs sequentially"),
        (RANKS, "--check", "runs sequentially"),
        (Layout(threads=1), "--check --sync optimistic", "runs sequentially"),
        (SEQUENTIAL, "--trace-from 3", "needs --trace FILE or --timeline FILE"),
        (SEQUENTIAL, "--trace {} --trace-lps 3-1", "not '3-1'"),
        (SEQUENTIAL, "--trace {} --trace-lps 1,,2", "not ''"),
        (SEQUENTIAL, "--trace {} --trace-lps 4", "the model has 4 LPs"),
        (SEQUENTIAL, "--trace {} --trace-from 3 --trace-until 3", "must be later"),
        (SEQUENTIAL, "--trace {0} --timeline {0}", "is the file of the trace"),
        (SEQUENTIAL, "--trace {} --timeline missing/t.json", "missing/t.json"),
    ],
)
def test_a_refusal_leaves_an_earlier_trace_alone(layout, options, complaint, tmp_path):
    earlier = tmp_path / "t.csv"
    earlier.write_text("earlier")
    assert complaint in run(HABITS, layout, options.format(earlier), status=2).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
