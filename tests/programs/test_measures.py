"""Levels, keys, histograms, ratios and series; phases, multicasts and reserved ids."""

import csv
import json
import os
import signal
import struct
from bisect import bisect_right
from fractions import Fraction
from itertools import pairwise

import pytest

from harness import KINDS, LAYOUTS, RANKS, SEQUENTIAL, THREADS, Layout, agree, program, run, start
from ranks import processes_of

MEASURED = program("measured")
EDGES = [0.5, 1, 2]


class Journal:
    """Works out the results in fractions, from the changes that the model printed."""

    def __init__(self, done):
        self.end = done.report["end_time"]
        self.entries = {}
        for line in done.stdout.splitlines():
            if not line.startswith("#"):
                name, time, value = line.split()
                self.entries.setdefault(name, []).append((float(time), Fraction(float(value))))

    def values(self, name, start, end):
        return [value for time, value in self.entries[name] if start <= time and (time < end or end == self.end)]

    def total(self, name, start, end):
        return int(sum(self.values(name, start, end)))

    def ratio(self, start, end):
        small = self.total("visits.small", start, end)
        return self.total("visits.large", start, end) / small if small else None

    def tally(self, name, start, end):
        values = self.values(name, start, end)
        figures = [float(each) for each in (sum(values) / len(values), min(values), max(values))] if values else []
        bins = [sum(bisect_right(EDGES, value) == at for value in values) for at in range(len(EDGES) + 1)]
        return dict(zip(("mean", "min", "max"), figures or [None] * 3, strict=True), count=len(values), bins=bins)

    def level(self, name, start, end):
        """Steps through the changes, and adds up the rectangles."""
        level, area, since = Fraction(0), Fraction(0), Fraction(start)
        for time, change in self.entries[name]:
            if time >= end != self.end:
                break
            if time > since:
                area, since = area + level * (Fraction(time) - since), Fraction(time)
            level += change
        area += level * (Fraction(end) - since)
        return {"mean": float(area / (Fraction(end) - Fraction(start))), "final": float(level)}

    def series(self, period, figures):
        starts = [at * period for at in range(10_000) if at * period < self.end]
        rows = [figures(start, end) for start, end in pairwise([*starts, self.end])]
        return {"period": period} | {field: [row[field] for row in rows] for field in rows[0]}


@pytest.mark.parametrize(
    ("options", "period"),
    [
        ("--end-time 40 --warmup 7.3", 10),
        ("--end-time 4.25 --warmup 2", 0.1),
        ("--mistake stop", 1),
    ],
    ids=["whole-periods", "rounded-periods", "stopped"],
)
def test_each_figure_is_the_double_nearest_to_the_truth(options, period):
    done = run(MEASURED, THREADS, f"--journal {options} --period {period} --load-sharing off")
    journal, results, series = Journal(done), done.results, done.report["series"]
    whole = done.report["warmup"], journal.end
    assert f"after a warm-up of {whole[0]:g}\n" in done.stdout
    for name in ("stock", "present.small", "present.large"):
        assert results[name] == journal.level(name, *whole)
        assert series[name] == journal.series(period, lambda *span, name=name: journal.level(name, *span))
    for name in ("stay.small", "stay.large"):
        tally = journal.tally(name, *whole)
        assert done.report["histograms"][name] == {"edges": EDGES, "counts": tally.pop("bins")}
        assert tally.items() <= results[name].items()
        assert series[name] == journal.series(period, lambda *span, name=name: journal.tally(name, *span))
    for name in ("visits.small", "heard"):
        assert results[name] == journal.total(name, *whole)
        assert series[name] == journal.series(period, lambda *span, name=name: {"total": journal.total(name, *span)})
    assert results["mix"] == {"ratio": journal.ratio(*whole)}
    assert series["mix"] == journal.series(3 * period, lambda *span: {"ratio": journal.ratio(*span)})
    assert results["rate"] == {"ratio": results["present.small"]["mean"] / results["stay.small"]["mean"]}
    assert results["void"] == {"ratio": None}
    assert "visits.large" not in series


def test_levels_obey_littles_law():
    """Each of 12 stations has 1.5 small visitors in a unit of time, who stay for 1."""
    results = run(MEASURED, SEQUENTIAL, "--end-time 5000 --warmup 20").results
    assert results["present.small"]["mean"] == pytest.approx(18, rel=0.02)
    assert results["rate"]["ratio"] == pytest.approx(results["visits.small"] / 4980, rel=0.002)


@pytest.mark.parametrize(
    "layouts", [[*KINDS, Layout(3, 2)], pytest.param(LAYOUTS, marks=pytest.mark.slow)], ids=["some", "all"]
)
def test_every_layout_gives_the_answer_of_plain_sends(layouts):
    options = "--stations 40 --end-time 300 --warmup 25"
    loops = run(MEASURED, SEQUENTIAL, f"{options} --loops")
    assert agree(MEASURED, layouts, options, loops.stdout)[0].answer == loops.answer


def test_check_finds_nothing():
    assert run(MEASURED, SEQUENTIAL, "--end-time 20 --check").answer == run(MEASURED, THREADS, "--end-time 20").answer


def test_a_phase_is_the_top_byte_of_the_depth(tmp_path):
    done = run(MEASURED, SEQUENTIAL, f"--end-time 30 --trace {tmp_path}/trace.csv")
    assert done.stdout.startswith("# tower 1 begins\n# tower 0 begins\n")
    depths = {int(row["depth"]) for row in csv.DictReader((tmp_path / "trace.csv").read_text().splitlines())}
    assert depths == {phase << 24 for phase in (0, 85, 170, 255)}


@pytest.mark.parametrize(
    ("saving", "resuming"),
    [(RANKS, THREADS), pytest.param(SEQUENTIAL, Layout(3, 2), marks=pytest.mark.slow)],
    ids=str,
)
def test_everything_survives_a_snapshot(tmp_path, saving, resuming):
    options, manifest = "--warmup 0.5 --period 500", tmp_path / "snapshot.json"

    def reached():
        bits = json.loads(manifest.read_text())["snapshot"]["last_time_bits"] if manifest.exists() else "0" * 16
        return struct.unpack(">d", bytes.fromhex(bits))[0]

    with start(MEASURED, saving, f"{options} --snapshot {tmp_path} --snapshot-every 0.02") as running:
        running.await_condition(lambda: reached() > 5, "a snapshot")
        os.kill(processes_of(running)[-1], signal.SIGUSR1)
        running.finish(75)
    options += f" --end-time {reached() + 600}"
    rest = run(MEASURED, resuming, f"{options} --resume {tmp_path}")
    assert rest.answer == run(MEASURED, SEQUENTIAL, options).answer


def test_the_summary_shows_each_kind():
    done = run(MEASURED, SEQUENTIAL, "--end-time 300", quiet=False)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    level, (a, b, c, d) = done.results["present.small"], done.report["histograms"]["stay.small"]["counts"]
    assert (
        f"present.small {level['mean']:.5g} on average, {level['final']:g} at the end Visitors at all stations" in lines
    )
    assert f"mix {done.results['mix']['ratio']:.5g} Large visits for each small one" in lines
    assert f"stay.small by bin <0.5: {a:,} <1: {b:,} <2: {c:,} >=2: {d:,}" in lines
    first, second, *_ = done.report["series"]["visits.small"]["total"]
    assert any(line.startswith(f"visits.small every 10 {first} {second} ") and line.endswith("...") for line in lines)
    assert "and 8 more, which --json writes" in lines
    assert max(map(len, done.stdout.splitlines())) <= 100


def test_a_level_has_no_mean_without_time_after_the_warm_up():
    assert run(MEASURED, SEQUENTIAL, "--end-time 5 --warmup 5").results["present.small"]["mean"] is None
    series = run(MEASURED, SEQUENTIAL, "--end-time 0").report["series"]["stock"]
    assert series == {"period": 10, "mean": [None], "final": [pytest.approx(12 * 3.1)]}


def test_a_series_has_at_most_ten_thousand_periods():
    refused = run(MEASURED, SEQUENTIAL, "--end-time 10001 --period 1", status=2)
    assert "at most 10000 periods, and that of 'visits.small' needs more" in refused.stderr
    unforeseen = run(MEASURED, SEQUENTIAL, "--mistake stop --period 0.00025")
    assert "the series of 'visits.small' stops after 10000 periods" in unforeseen.stderr
    totals = unforeseen.report["series"]["visits.small"]["total"]
    assert len(totals) == 10_000 and 0 < sum(totals) < unforeseen.results["visits.small"]


FAULTS = {
    "high-key": "used key 2 of a statistic whose keys are 0 to 1",
    "negative-key": "used key -1 of a statistic whose keys are 0 to 1",
    "kept-key": "used a level whose key is out of range",
    "no-keys": "used a keyed statistic that did not come from the Simulation",
    "no-level": "used a level that did not come from Simulation::level",
    "nan-change": "adjusted a level by nan, which is not finite",
    "high-phase": "sent an event in phase 256, which must be from 0 to 255",
    "negative-phase": "sent an event in phase -1, which must be from 0 to 255",
    "wide-id": "sent Round to LP 4294967296, but the model has 14 LPs",
    "long-range": "sent News to LP 14, but the model has 14 LPs",
    "deaf-receiver": "sent Round to LP 5, a Station, which has no handler for it",
}


@pytest.mark.parametrize("mistake", FAULTS)
def test_bad_input_fails_the_event(mistake):
    for layout in (SEQUENTIAL, THREADS):
        failed = run(MEASURED, layout, f"--end-time 10 --mistake {mistake}", status=1)
        assert failed.stderr == f"measured: LP 0 (Tower) failed at time 3 in Round: {FAULTS[mistake]}\n"


@pytest.mark.parametrize(
    ("mistake", "status", "message"),
    [
        ("empty-list", 1, "the level 'a' has no keys"),
        ("empty-key", 1, "the level 'a' has an empty key"),
        ("same-key", 1, "the counter name 'a.b' is already in use"),
        ("odd-key", 1, "the tally name 'a.=b' must be"),
        ("no-edges", 1, "the histogram of 'a' needs 1 to 1000 edges, not 0"),
        ("same-edge", 1, "the histogram of 'a' needs finite edges, each above the one before"),
        ("nan-edge", 1, "the histogram of 'a' needs finite edges"),
        ("two-histograms", 1, "the histogram of 'stay.small' is declared twice"),
        ("no-period", 1, "the series of 'a' needs a finite period above 0, not 0"),
        ("two-series", 1, "the series of 'stock' is declared twice"),
        ("ratio-key", 1, "the ratio 'a' was given a counter whose key is out of range"),
        ("undeclared", 1, "a series was given a level that has not been declared"),
        ("unused-id", 2, "the ids from 2 to 2 were reserved, but no LPs were added with them"),
        ("id-used-twice", 2, "cannot add LP 0: its id has an LP already"),
        ("id-not-reserved", 2, "cannot add LP 14: its id is not reserved"),
    ],
)
def test_a_wrong_declaration_is_refused(mistake, status, message):
    assert message in run(MEASURED, SEQUENTIAL, f"--end-time 10 --mistake {mistake}", status=status).stderr
