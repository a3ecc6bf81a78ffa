"""Levels, ratios, histograms and series in tw-study's summaries and on tw-report's pages."""

import csv
import json

import pytest
from test_report import MARKUP, Page

from harness import SEQUENTIAL, program, run

MEASURED = [program("measured"), "--end-time", "25", "--warmup", "5"]


@pytest.fixture(scope="module")
def reports():
    return [run(MEASURED[0], SEQUENTIAL, [*MEASURED[1:], "--seed", seed]).report for seed in "12"]


def rows_by(file, *columns):
    return {tuple(row[each] for each in columns): row for row in csv.DictReader(file.read_text().splitlines())}


def test_a_study_has_every_figure_and_draws_them(tool, tmp_path, reports):
    words = "run s --seeds 2 --vary stations 12 3 --"
    done = tool("tw-study", *words.split(), *MEASURED)
    assert "present.small" in done.stdout and "mix" in done.stdout

    def mean(read):
        return pytest.approx(sum(map(read, reports)) / 2, rel=1e-15)

    rows = rows_by(tmp_path / "s/summary.csv", "stations", "result", "statistic")
    for result, field in [("present.large", "mean"), ("stock", "final"), ("mix", "ratio")]:
        assert float(rows["12", result, field]["mean"]) == mean(lambda each, r=result, f=field: each["results"][r][f])
    in_bin = float(rows["12", "stay.small", "bin [0.5, 1)"]["mean"])
    assert in_bin == mean(lambda each: each["histograms"]["stay.small"]["counts"][1])
    assert (rows["12", "void", "ratio"]["runs"], rows["12", "void", "ratio"]["mean"]) == ("0", "")

    periods = rows_by(tmp_path / "s/summary-series.csv", "stations", "result", "statistic", "start")
    assert [key[3] for key in periods if key[:3] == ("3", "heard", "total")] == ["0.0", "10.0", "20.0"]
    assert float(periods["12", "stock", "mean", "10.0"]["mean"]) == mean(
        lambda each: each["series"]["stock"]["mean"][1]
    )
    in_bin = float(periods["12", "stay.large", "bin [2, inf)", "20.0"]["mean"])
    assert in_bin == mean(lambda each: each["series"]["stay.large"]["bins"][2][3])

    tool("tw-report", "s")
    page = Page(tmp_path / "s/report.html")
    assert {"mix", "stock (mean)", "stay.small by bin", "mix over time", "heard over time"} <= set(page.charts)
    assert {"stations 12", "stations 3"} <= set(page.texts)


def test_a_run_draws_its_histograms_and_series(tool, tmp_path, reports):
    results = json.loads(json.dumps(reports[0]))
    results["results"] = {name: results["results"][name] for name in ("stock", "mix")} | {MARKUP: {"ratio": "inf"}}
    results["percentiles"] = {}
    results["series"] = {MARKUP: {"period": 1e308, "ratio": [None, "inf", 1.7e308]}, "a": results["series"]["stock"]}
    (tmp_path / "r.json").write_text(json.dumps(results))
    tool("tw-report", "r.json")
    page = Page(tmp_path / "r.html")
    assert "script" not in page.tags and f"{MARKUP} over time" in page.charts
    assert {"virtual time", "mean"} <= set(page.charts["a over time"])
    assert {"0.5", "1", "2", "observations"} <= set(page.charts["stay.large by bin"])
    assert {"stock", "final", f"{results['results']['mix']['ratio']:.4g}", MARKUP} <= set(page.texts)


@pytest.mark.parametrize(
    ("field", "name", "damage", "complaint"),
    [
        ("histograms", "stay.small", {"counts": [1]}, "histograms.stay.small.counts should be 4 counts"),
        ("histograms", "stay.small", {"edges": [2, 1, 3]}, "edges should be ascending numbers"),
        ("series", "stock", {"period": 0}, "series.stock.period should be a time above 0"),
        ("series", "stock", {"mean": [1]}, "series.stock should be lists of one length"),
        ("results", "stock", {"mean": "high"}, "results.stock.mean should be a number"),
    ],
)
def test_a_damaged_file_is_refused(tool, tmp_path, reports, field, name, damage, complaint):
    results = json.loads(json.dumps(reports[0]))
    results[field][name] |= damage
    (tmp_path / "results.json").write_text(json.dumps(results))
    assert complaint in tool("tw-study", "gather", ".", status=2).stderr
