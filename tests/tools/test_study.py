"""tw-study, on a real model."""

import csv
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import RANKS, SEQUENTIAL, await_true, program, run, script

QUEUE = [program("queue"), "--stations", "4", "--end-time", "50"]


def summary(folder):
    return list(csv.DictReader((folder / "summary.csv").read_text().splitlines()))


def array_task(folder, seed, options=""):
    run(QUEUE[0], SEQUENTIAL, f"{' '.join(QUEUE[1:])} --seed {seed} --out {folder} {options}")
    return folder / "results.json"


def test_a_grid_gives_what_single_runs_do(tool, tmp_path):
    words = "run s --seeds 3-4 --vary patience 1 5 --vary warmup 0 10 --jobs 3 --"
    tool("tw-study", *words.split(), *QUEUE)
    rows = summary(tmp_path / "s")
    assert len(rows) == 4 * (1 + 8)
    (row,) = (each for each in rows if list(each.values())[:4] == ["5", "10", "wait", "mean"])
    a, b = (
        run(QUEUE[0], SEQUENTIAL, [*QUEUE[1:], *f"--patience 5 --warmup 10 --seed {seed}".split()]).results["wait"][
            "mean"
        ]
        for seed in (3, 4)
    )
    # With two runs the standard error is half their distance, and t is 12.706.
    assert (row["runs"], float(row["mean"])) == ("2", (a + b) / 2)
    assert float(row["ci95_low"]) == pytest.approx((a + b) / 2 - 12.7062047 * abs(a - b) / 2)
    assert float(row["ci95_high"]) == pytest.approx((a + b) / 2 + 12.7062047 * abs(a - b) / 2)


def test_only_what_is_missing_or_changed_runs_again(tool, tmp_path):
    model = script(tmp_path / "model", f'exec {QUEUE[0]} "$@"')
    config = tmp_path / "c.toml"
    config.write_text("patience = 1")

    def again(seeds, *more, status=0):
        words = ["run", "s", "--replace", "--seeds", seeds, "--", model, *QUEUE[1:], "--config", "c.toml", *more]
        return tool("tw-study", *words, status=status).stderr

    assert "2 to run" in again("2")
    assert "1 to run, 2 already done" in again("3")
    assert "unknown option --patiense" in again("3", "--patiense", "2", status=2)
    assert "0 to run" in again("3")
    (tmp_path / "s/seed-2/results.json").write_text("{")
    assert "1 to run" in again("3")
    config.write_text("patience = 2")
    assert "1 to run" in again("1")
    assert {(row["runs"], row["ci95_low"]) for row in summary(tmp_path / "s")} == {("1", "")}
    script(model, f'exec {QUEUE[0]} "$@" --quiet')
    assert "1 to run" in again("1")
    assert "1 to run" in again("1", "--warmup", "1")


@pytest.mark.parametrize(
    ("words", "more", "complaint"),
    [
        ("", "--patience 2", "would replace 2 finished runs"),
        ("--replace", "--patiense 2", "keeps its earlier plan"),
        ("--vary patiense 1 2", "", "keeps its earlier plan"),
    ],
)
def test_a_slip_loses_nothing(tool, tmp_path, words, more, complaint):
    tool("tw-study", "run", "s", "--seeds", "2", "--", *QUEUE)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    slip = tool("tw-study", "run", "s", "--seeds", "2", *words.split(), "--", *QUEUE, *more.split(), status=2)
    assert complaint in slip.stderr
    assert {file: file.read_bytes() for file in before} == before


def test_the_order_of_the_grid_does_not_matter(tool, tmp_path):
    tool(
        "tw-study",
        *["run", "s", "--seeds", "1", "--vary", "patience", "1", "5", "--vary", "warmup", "10", "--"],
        *QUEUE,
    )
    again = tool(
        "tw-study",
        *["run", "s", "--seeds", "1", "--vary", "warmup", "10", "--vary", "patience", "5", "1", "--"],
        *QUEUE,
    )
    assert "0 to run" in again.stderr
    assert list(summary(tmp_path / "s")[0])[:2] == ["warmup", "patience"]


def test_a_model_keeps_an_option_with_the_name_of_an_engines(tool, tmp_path):
    model = ["env", "OWN_SEED=1", program("options")]
    tool("tw-study", *["run", "s", "--seeds", "1", "--vary", "seed", "7", "8", "--"], *model)
    results = json.loads((tmp_path / "s/seed=8/seed-1/results.json").read_text())
    assert (results["parameters"]["seed"], results["seed"]) == (8, 1)
    for name in ("tw-seed", "timeline"):
        refused = tool("tw-study", "run", "t", "--", *model, f"--{name}", "1", status=2)
        assert f"leave out --{name}" in refused.stderr


def test_a_stored_study_opens_where_it_is_put(tool, tmp_path):
    stored = Path(__file__).parent / "studies/format-1"
    shutil.copytree(stored, tmp_path / "moved", ignore=shutil.ignore_patterns("summary.csv"))
    tool("tw-study", "gather", "moved")
    for now, then in zip(summary(tmp_path / "moved"), summary(stored), strict=True):
        for bound in ("ci95_low", "ci95_high"):
            assert float(now.pop(bound)) == pytest.approx(float(then.pop(bound)))
        assert now == then
    assert "left out" not in tool("tw-report", "moved").stderr


def test_a_failed_run_is_left_out_and_tried_again(tool, tmp_path):
    body = f'case "$*" in *seed=2*) [ -e mended ] || {{ echo broken; exit 1; }};; esac\nexec {QUEUE[0]} "$@"'
    words = ["run", "s", "--seeds", "3", "--", script(tmp_path / "model", body), *QUEUE[1:]]
    assert "seed-2 failed with status 1\n    broken" in tool("tw-study", *words, status=1).stderr
    assert summary(tmp_path / "s")[0]["runs"] == "2"
    (tmp_path / "mended").touch()
    assert "1 to run" in tool("tw-study", *words).stderr
    assert summary(tmp_path / "s")[0]["runs"] == "3"


def test_an_interrupt_ends_the_runs_and_none_counts(tool, tmp_path):
    words = ["run", "s", "--seeds", "1", "--", program("gated"), "--gate", "gate"]
    log = tmp_path / "s/seed-1/output.txt"
    with subprocess.Popen([program("tw-study"), *words], cwd=tmp_path) as study:
        try:
            await_true(lambda: log.exists() and "running" in log.read_text(), "the run starting")
            assert "another tw-study" in tool("tw-study", *words, status=2).stderr
        finally:
            study.send_signal(signal.SIGTERM)
        assert study.wait(60) == 130
    assert json.loads((tmp_path / "s/seed-1/results.json").read_text())["outcome"] == "interrupted"
    assert "no finished run" in tool("tw-study", "gather", "s", status=2).stderr


def test_a_launcher_starts_each_run_and_old_results_do_not_pass_for_new(tool, tmp_path):
    tool("tw-study", "run", "s", "--seeds", "1", "--launcher", " ".join(RANKS.launcher()), "--", *QUEUE)
    assert json.loads((tmp_path / "s/seed-1/results.json").read_text())["layout"]["ranks"] == 2
    words = ["run", "s", "--replace", "--seeds", "1", "--launcher", "true", "--", *QUEUE, "--warmup", "1"]
    assert "no run finished" in tool("tw-study", *words, status=2).stderr


def test_gathering_a_job_array(tool, tmp_path):
    for name, options in {"a": "--patience 10", "b": "--patience 2", "c": "--patience 2 --warmup 5"}.items():
        for seed in (1, 2):
            array_task(tmp_path / f"jobs/{name}/seed-{seed}", seed, options)
    (tmp_path / "jobs/a/seed-3").mkdir()
    assert "seed-3 has no results" in tool("tw-study", "gather", "jobs", status=1).stderr
    totals = [row for row in summary(tmp_path / "jobs") if row["result"] == "reneged"]
    assert [(row["patience"], row["warmup"], row["runs"]) for row in totals] == [
        ("2", "0", "2"),
        ("2", "5", "2"),
        ("10", "0", "2"),
    ]
    shutil.copytree(tmp_path / "jobs/a/seed-1", tmp_path / "jobs/copy")
    assert "the same options and seed" in tool("tw-study", "gather", "jobs", status=2).stderr


def test_awkward_names_and_empty_tallies(tool, tmp_path):
    for seed, (value, mean) in enumerate([("=1+1", None), ("=1+1", 3), ("-2", 4)]):
        file = array_task(tmp_path / f"jobs/{seed}", seed)
        results = json.loads(file.read_text())
        results["parameters"]["mean"] = value
        results["results"]["wait"]["mean"] = mean
        file.write_text(json.dumps(results), encoding="utf-8-sig")
    tool("tw-study", "gather", "jobs")
    means = [row for row in summary(tmp_path / "jobs") if row["statistic"] == "mean"]
    assert [(row["option_mean"], row["runs"], row["mean"]) for row in means] == [
        ("-2", "1", "4.0"),
        ("'=1+1", "1", "3.0"),
    ]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("run s --seeds 0 -- true", "a count such as 10"),
        ("run s --seeds 1000000000000 -- true", "a study may have 100,000"),
        ("run s --vary a=1,2 -- true", "a name and then values"),
        ("run s --vary a 1 -- true --a 2", "both varied and given"),
        ("run s -- true --seed 4", "leave out --seed"),
        ("run s -- true --tw-json=r.json", "every run would write the same file"),
        ("run s --vary snapshot a b -- true", "a snapshot belongs to one run"),
        ("run s --seed 4 -- true", "unrecognized arguments: --seed"),
        ("run s -- ./missing", "there is no program"),
        ("run . -- true", "something other than a study"),
    ],
)
def test_a_refusal_writes_nothing(tool, tmp_path, words, complaint):
    (tmp_path / "summary.csv").write_text("mine")
    assert complaint in tool("tw-study", *words.split(), status=2).stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(("name", "library"), [("tw-study", "scipy"), ("tw-report", "jinja2")])
def test_a_missing_library_is_named(name, library):
    done = subprocess.run([sys.executable, "-I", "-S", program(name), "--help"], capture_output=True, text=True)
    assert done.returncode == 2 and f"apt install python3-{library}" in done.stderr


@pytest.mark.parametrize("name", ["tw-study", "tw-report", "tw-calibrate"])
def test_a_tool_has_the_engines_version(tool, name):
    assert tool(name, "--version").stdout == tool("queue", "--version").stdout.replace("queue", name)
