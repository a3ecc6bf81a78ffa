"""tw-scale runs every step, and believes no speed-up whose answer differs."""

import csv
import json

import pytest

from harness import MPIRUN, SEQUENTIAL, program, run, script

PHOLD = [program("tw-phold"), "--lps", "64", "--end-time", "50"]
LAUNCHER = " ".join([*MPIRUN, "--bind-to none -np {n}"])


def table(folder):
    return list(csv.DictReader((folder / "scaling.csv").read_text().splitlines()))


def test_threads_double_up_to_the_most(tool, tmp_path):
    done = tool("tw-scale", "--threads", "3", "--rounds", "2", "--out", "out", "--", *PHOLD)
    rows = table(tmp_path / "out")
    assert [(row["run"], row["threads"]) for row in rows] == [
        ("sequential", "1"),
        *((f"threads-{n}", str(n)) for n in (1, 2, 3)),
    ]
    assert {row["digest"] for row in rows} == {run(PHOLD[0], SEQUENTIAL, PHOLD[1:]).report["digest"]}
    assert rows[0]["speedup"] == "1.00"
    for row in rows:
        shares = [float(row[part]) for part in ("useful", "undone", "engine", "waiting", "asleep")]
        assert sum(shares) == pytest.approx(1, abs=0.03)
    assert done.stderr.count("--tw-threads 3") == 2
    assert "Every run gave the same answer" in done.stdout


def test_ranks_get_the_options_that_the_sequential_run_would_refuse(tool, tmp_path):
    tool(
        "tw-scale",
        "--ranks",
        "2",
        "--launcher",
        LAUNCHER,
        "--out",
        "out",
        "--",
        *PHOLD,
        "--threads",
        "2",
        "--transport=ucx",
    )
    assert [(row["ranks"], row["threads"]) for row in table(tmp_path / "out")] == [("1", "1"), ("1", "2"), ("2", "2")]
    assert json.loads((tmp_path / "out/step-2.json").read_text())["layout"]["transport"] == "ucx"
    assert [each.name for each in tmp_path.iterdir()] == ["out"]


def test_another_answer_fails(tool, tmp_path):
    model = script(tmp_path / "model", f'case "$*" in *"threads 2"*) set -- "$@" --seed 2;; esac; exec {PHOLD[0]} "$@"')
    done = tool("tw-scale", "--threads", "2", "--", model, *PHOLD[1:], status=1)
    assert "not the first sequential run's in threads-2\n" in done.stderr
    assert "same answer" not in done.stdout


def test_so_does_a_level_that_alone_differs(tool, tmp_path):
    change = 'case "$*" in *\'threads 2\'*) sed -i \'s/"final": */&1/\' "$json";; esac'
    find_json = "for word; do case $last in *-json) json=$word;; esac; last=$word; done"
    model = script(tmp_path / "model", f'{find_json}; {program("clinic")} "$@" || exit; {change}')
    done = tool("tw-scale", "--threads", "2", "--", model, "--end-time", "50", status=1)
    assert "not the first sequential run's in threads-2\n" in done.stderr


def test_a_step_that_fails_keeps_the_earlier_ones(tool, tmp_path):
    model = script(tmp_path / "model", f'case "$*" in *"threads 2"*) exit 3;; esac; exec {PHOLD[0]} "$@"')
    done = tool("tw-scale", "--threads", "4", "--out", "out", "--", model, *PHOLD[1:], status=1)
    assert "threads-2 ended with status 3" in done.stderr
    assert [row["run"] for row in table(tmp_path / "out")] == ["sequential", "threads-1"]


@pytest.mark.parametrize(
    ("own", "models", "cause"),
    [
        (["--threads", "0"], [], "'0' is not a whole number"),
        (["--launcher", LAUNCHER], [], "--launcher needs --ranks"),
        (["--ranks", "2", "--launcher", "mpirun -np 2"], [], "where the number goes"),
        (["--ranks", "2", "--launcher", "absent {n}"], [], "there is no program absent"),
        ([], ["--threads", "2"], "--threads needs --ranks"),
        ([], ["--json=x"], "leave out --json"),
    ],
)
def test_bad_input_is_refused_by_name(tool, own, models, cause):
    assert cause in tool("tw-scale", *own, "--", *PHOLD, *models, status=2).stderr
