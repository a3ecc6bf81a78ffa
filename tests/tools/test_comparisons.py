"""Studies that branch, compare with a baseline and add seeds; the report's warm-up and choice of charts."""

import csv
import json
import random
import re
import shutil
import statistics
from pathlib import Path

import pytest
from test_report import Page

from harness import BUILD, ENVIRONMENT, ROOT, SEQUENTIAL, execute, program, run

MEASURED = [program("measured"), "--end-time", "30", "--period", "30"]


def rows_of(file, result, statistic):
    rows = csv.DictReader(file.read_text().splitlines())
    return [row for row in rows if (row["result"], row["statistic"]) == (result, statistic)]


def half_width(row):
    return float(row["ci95_high"]) - float(row["mean"])


def test_the_walk_through_prints_what_the_manual_shows(tmp_path):
    text = (ROOT / "docs/studies.md").read_text().partition("## A what-if study")[2].partition("\n## ")[0]
    script, shown = ("".join(re.findall(rf"^```{kind}\n(.*?)^```$", text, re.M | re.S)) for kind in ("sh", "text"))
    path = f"{BUILD / 'bin'}:{ENVIRONMENT['PATH']}"
    done = execute(["bash", "-ec", script], cwd=tmp_path, env=ENVIRONMENT | {"PATH": path})
    assert done.returncode == 0, done.stderr
    assert shown and set(shown.splitlines()) <= set((done.stdout + done.stderr).splitlines())
    texts = [each for each in Page(tmp_path / "pilot/report.html").texts if each]
    suggested = texts[texts.index("dropped", texts.index("suggested warm-up (MSER-5)")) + 1]
    assert f"suggests {suggested} seconds" in text
    assert set(Page(tmp_path / "load/report.html").charts) == {"blocked", "Change in blocked"}


def test_differences_pair_the_branches_of_one_seed(tool, tmp_path):
    run(MEASURED[0], SEQUENTIAL, [*MEASURED[1:], "--snapshot", tmp_path / "warm", "--snapshot-at", "10"])
    words = [
        "run",
        "s",
        "--from",
        "warm",
        "--seeds",
        "3",
        "--vary",
        "gap",
        "0.5",
        "0.45",
        "--vary",
        "warmup",
        "10",
        "20",
        "--baseline",
        "gap",
        "0.50",
        "--",
    ]
    assert "against gap 0.5" in tool("tw-study", *words, *MEASURED).stdout

    def visits(gap, seed):
        options = f"--branch {tmp_path}/warm --warmup 20 --gap {gap} --seed {seed}".split()
        return run(MEASURED[0], SEQUENTIAL, [*MEASURED[1:], *options]).results["visits.small"]

    gains = [visits(0.45, seed) - visits(0.5, seed) for seed in (1, 2, 3)]
    rows = rows_of(tmp_path / "s/summary-differences.csv", "visits.small", "total")
    assert [(row["gap"], row["warmup"], row["runs"]) for row in rows] == [("0.45", "10", "3"), ("0.45", "20", "3")]
    assert float(rows[1]["mean"]) == statistics.mean(gains)
    assert half_width(rows[1]) == pytest.approx(4.30265273 * statistics.stdev(gains) / 3**0.5)

    # A failed run takes its partner out of the pairs, and the plan remembers the baseline.
    (tmp_path / "s/gap=0.5/warmup=20/seed-2/fingerprint").unlink()
    tool("tw-study", "gather", "s", status=1)
    row = rows_of(tmp_path / "s/summary-differences.csv", "visits.small", "total")[1]
    assert (row["runs"], float(row["mean"])) == ("2", (gains[0] + gains[2]) / 2)

    shutil.rmtree(tmp_path / "warm")
    run(MEASURED[0], SEQUENTIAL, [*MEASURED[1:], "--snapshot", tmp_path / "warm", "--snapshot-at", "9"])
    assert "would replace 11 finished runs" in tool("tw-study", *words, *MEASURED, status=2).stderr


def test_a_released_study_gets_a_baseline(tool, tmp_path):
    shutil.copytree(Path(__file__).parent / "studies/format-1", tmp_path / "s")
    tool("tw-study", *["gather", "s", "--baseline", "patience", "5"])
    one, five = (float(row["mean"]) for row in rows_of(tmp_path / "s/summary.csv", "wait", "mean"))
    (row,) = rows_of(tmp_path / "s/summary-differences.csv", "wait", "mean")
    assert (row["patience"], float(row["mean"])) == ("1", pytest.approx(one - five))
    tool("tw-study", "gather", "s")
    assert not (tmp_path / "s/summary-differences.csv").exists()


def test_seeds_are_added_until_the_interval_is_narrow_enough(tool, tmp_path):
    def study(*more, status=0):
        done = tool("tw-study", *["run", "s", "--seeds", "3", "--until"], *more, "--", *MEASURED, status=status)
        return done.stderr, *rows_of(tmp_path / "s/summary.csv", "stay.small", "mean")

    told, row = study("stay.small", "0.0001", "--max-seeds", "5", status=1)
    assert "is not within ± 0.0001 with 5 seeds, the most allowed" in told and row["runs"] == "5"
    told, row = study("stay.small", "2.5%")
    assert f"is within ± 2.5% with {row['runs']} seeds" in told
    assert 5 < int(row["runs"]) < 30 and half_width(row) <= 0.025 * float(row["mean"])
    told, _ = study("stay.small:p42", "1", status=2)
    assert "the model has stay.small:count, stay.small:mean" in told


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("--from nowhere", "--from nowhere: it holds no snapshot.json"),
        ("--from .", "never writes to the snapshot's folder"),
        ("--baseline gap 1", "--baseline gap: the study varies nothing"),
        ("--vary gap 1 2 --baseline gap 3", "its values are 1, 2"),
        ("--vary gap 1 --baseline gap 1", "needs another value"),
        ("--until heard 0,5", "takes a half-width above 0"),
        ("--until heard 1 --seeds 1", "must give from 2 to 100"),
        ("--max-seeds 20", "--max-seeds needs --until"),
    ],
)
def test_a_mistake_is_refused_before_any_run(tool, tmp_path, words, complaint):
    (tmp_path / "snapshot.json").touch()
    assert complaint in tool("tw-study", "run", "s", *words.split(), "--", *MEASURED, status=2).stderr
    assert not (tmp_path / "s").exists()


def test_a_report_suggests_warm_ups_and_names_what_it_does_not_draw(tool, tmp_path):
    def mser_5(values):
        means = [statistics.fmean(values[at : at + 5]) for at in range(0, len(values) - 5, 5)]
        return 5 * min(range(len(means) // 2), key=lambda cut: statistics.pvariance(means[cut:]) / len(means[cut:]))

    noise = random.Random(1)
    filling = [10 * (1 - 0.95**at) + noise.gauss(0, 0.3) for at in range(501)]
    series = {
        "stock": filling,
        "present.small": [None] * 5 + [1e300] * 5 + [3] * 91,
        "present.large": list(range(101)),
        "mix": [1] * 50,
    }
    results = run(MEASURED[0], SEQUENTIAL, [*MEASURED[1:], "--warmup", "20"]).report
    results["series"] = {name: {"period": 2, "mean": values} for name, values in series.items()}
    results["percentiles"]["stay.large"] = []
    results["branch"] = {"parent": "<b>", "time": 5, "digest": "0", "changes": {"seed": {"from": "1", "to": "2"}}}
    (tmp_path / "r.json").write_text(json.dumps(results))
    tool("tw-report", *["r.json", "--chart", "stock", "--chart", "*.large"])
    page = Page(tmp_path / "r.html")
    text = " ".join(" ".join(page.texts).split())
    assert 40 < mser_5(filling) < 150
    assert f"stock {2 * mser_5(filling)} The warm-up was shorter" in text
    assert "present.small 20 The warm-up covers it. present.large – It has not settled" in text
    assert "mix – It needs more than 50 periods" in text
    assert "A branch of <b> at time 5: seed 2 (was 1)." in text
    assert {name for name in page.charts if "over time" in name} >= {"stock over time", "present.large over time"}
    assert "mix over time" not in page.charts and "since --chart does not name them: present.small, mix." in text
    assert "since they have no value, or one too large: stay.large." in text
    assert "--chart stok matches nothing" in tool("tw-report", *["r.json", "--chart", "stok"], status=2).stderr
