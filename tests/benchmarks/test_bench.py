"""The benchmark runner's arithmetic and tables. No speed is judged here."""

import json
import re
import sys
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

import measuring
import mechanisms
import process_models
from bench import BENCHMARKS, runnable
from builds import WORKLOAD_SOURCES, Installed, our_program
from harness import BUILD, ENVIRONMENT, MPIRUN, ROOT, SEQUENTIAL, THREADS, Run, execute, program, run, script
from measuring import AGAINST, Plan, Table, compare, interleave, median_ratio
from mechanisms import REFUSED
from peers import ROOT_SIM, Case
from user_models import PARALLEL, SERIAL, workloads

FIGURES = (
    *("committed", "processed", "wall_seconds", "efficiency", "peak_rss_bytes", "checkpoint_bytes"),
    *("rollback_frequency", "revoked_per_committed", "preempted_fraction", "peek_hits", "abandoned"),
)


def bench(*words, timeout=120):
    environment = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "tests/programs")}
    return execute([sys.executable, "-B", ROOT / "tests/benchmarks/bench.py", *words], env=environment, timeout=timeout)


@pytest.fixture
def other(tmp_path):
    return Installed(tmp_path / "prefix", tmp_path / "workloads")


@pytest.fixture
def pretend(monkeypatch):
    """Puts `outcome(model, layout)`, which gives a rate and a text, in the place of each run. Lists the runs.

    `acts(mode)` is the mechanism that acts in a run that asks for `mode`.
    """

    def install(outcome, acts=lambda mode: mode):
        models = []

        def pretended_run(model, layout, options, timeout):
            models.append(model)
            rate, text = outcome(model, layout)
            engine = dict.fromkeys(FIGURES, 100) | {"event_rate": rate}
            answer = {"outcome": "drained", "end_time": 1, "digest": "aa", "results": {}}
            asked = dict(re.findall(r"--(preempt|checkpoint) (\w+)", options))
            used = {kind: Counter({acts(mode): 1}) for kind, mode in asked.items()} | {"numa": False}
            return Run(f"{model} {layout}", 0, text, "", answer | {"engine": engine, "mechanisms": used})

        monkeypatch.setattr(measuring, "run", pretended_run)
        return models

    return install


def test_rounds_alternate_their_order():
    clock = count()
    assert interleave(dict.fromkeys("ab", lambda: next(clock)), 3) == {"a": [0, 3, 4], "b": [1, 2, 5]}


def test_ratios_are_taken_within_a_round():
    assert median_ratio([2, 30, 200], [1, 1, 100]) == 2


def test_a_different_answer_is_refused():
    def giving(digest):
        report = {"outcome": "drained", "end_time": 1, "digest": digest, "results": {}, "engine": {"committed": 1}}
        return lambda: Run(digest, 0, "", "", report)

    with pytest.raises(SystemExit, match="different answers"):
        compare({"right": giving("aa"), "wrong": giving("bb")}, 1)


def test_a_table_as_markdown():
    table = Table("Title", [{"Name": "x", "Rate": 1234567.8}, {"Name": "y", "Rate": 0.98765, "Note": None}])
    lines = [
        "### Title",
        "",
        "| Name | Rate | Note |",
        "| --- | --- | --- |",
        "| x | 1,234,568 |  |",
        "| y | 0.988 |  |",
    ]
    assert table.markdown().splitlines() == lines


def test_a_peer_gets_the_fastest_tuning_that_works(tmp_path):
    peer = script(tmp_path / "peer", '[ "$7" -lt 100000 ] && echo "committed $(($7 + $8 % 64)) in 0.5 s"')
    case = Case(64, 1, 1, 0, 10)
    assert ROOT_SIM.tune(peer, case, THREADS) == "10000 16"
    assert ROOT_SIM.rate(peer, case, THREADS, "10000 0") == 20000


def test_a_peer_that_thrashes_is_ended(tmp_path, capsys):
    assert ROOT_SIM.rate(script(tmp_path / "peer", "exec sleep 600"), Case(64, 1, 1, 0, 10), THREADS, "1000", 0.1) == 0
    assert "status 124" in capsys.readouterr().err


def test_a_peer_that_gives_no_count_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="must print"):
        ROOT_SIM.rate(script(tmp_path / "peer", "echo done"), Case(64, 1, 1, 0, 10), SEQUENTIAL, "1000")


def test_cimba_runs_in_the_same_rounds_only_if_it_is_given(tmp_path, monkeypatch):
    commands = []

    def customer_rate(command):
        commands.append(command[-2:])
        return {"mm1": 6e6, "cimba": 4e6}.get(Path(command[0]).name, 1e5)

    monkeypatch.setattr(process_models, "customer_rate", customer_rate)
    store = process_models.MODELS[0]
    rows = process_models.peer_rows(Plan(1, 0.001, None, None, cimba=tmp_path / "cimba"), store)
    assert {row["Simulator"]: row["TimeWarp, in multiples"] for row in rows} == {
        "TimeWarp": 1,
        "SimPy": 60,
        "cimba": 1.5,
    }
    assert commands == [["--customers", 5000], ["store", 250], ["store", 5000]]
    assert len(process_models.peer_rows(Plan(1, 1, None, None), store)) == 2


def test_customers_are_read_from_our_clinic_and_from_a_peer():
    done = run(program("clinic"), SEQUENTIAL, "--end-time 50", quiet=False)
    seen = done.results["wait.routine"]["count"] + done.results["wait.urgent"]["count"]
    assert process_models.customers_in(done.stdout) == seen > 1000
    assert process_models.customers_in("customers 1200 mean 9.5\n") == 1200
    with pytest.raises(SystemExit, match="must print 'customers N'"):
        process_models.customers_in("done")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "length", "theory"), [("store", 300_000, 10), ("resource", 300_000, 10), ("clinic", 2000, 1.079)]
)
def test_the_models_on_simpy_are_the_same_queues(model, length, theory):
    text = measuring.output_of([*process_models.SIMPY, model, length])
    assert float(text.split()[-1]) == pytest.approx(theory, rel=0.1)


def test_each_workload_stands_beside_the_sequential_mode_with_a_mean_of_the_parallel_ones(pretend):
    on_threads = {"fabric": 16, "storm": 4, "supply": 4, "dispatch": 0.5}
    pretend(lambda model, layout: (3 * on_threads.get(model.name, 1) if layout == THREADS else 3, ""))
    (table,) = workloads(Plan(1, 1, None, None))
    speed_ups = {(row["Workload"], row["Ranks × threads"]): row["Speed-up"] for row in table.rows}
    assert (speed_ups["fabric", "1x2"], speed_ups["dispatch", "1x2"], speed_ups["fabric", "2x1"]) == (16, 0.5, 1)
    assert speed_ups["Geometric mean", "1x2"] == pytest.approx(2)
    assert AGAINST not in table.markdown()
    assert sorted(PARALLEL + SERIAL) == sorted(source.stem for source in WORKLOAD_SOURCES.glob("*.cpp"))


def test_a_workload_that_prints_otherwise_on_one_layout_is_refused(pretend):
    pretend(lambda model, layout: (1, "odd" if (model.name, layout) == ("storm", THREADS) else ""))
    with pytest.raises(SystemExit, match="different answers(.|\n)*storm 1x2"):
        workloads(Plan(1, 1, None, None))


@pytest.mark.parametrize("name", ["speed", "workloads", "growth", "preemption", "overhead", "myrinet", "checkpoints"])
def test_every_row_is_compared_with_the_other_build(name, pretend, other, tmp_path, monkeypatch):
    monkeypatch.setattr("speed.baseline_rate", lambda _case: 1)
    pretend(lambda model, _layout: (2 if tmp_path in model.parents else 3, ""))
    ratios = [row[AGAINST] for table in BENCHMARKS[name](Plan(2, 1, None, None, other)) for row in table.rows]
    assert ratios and ratios == pytest.approx([1.5] * len(ratios))


def test_a_row_whose_mode_did_not_act_has_no_figures(pretend):
    pretend(lambda _model, _layout: (1, ""), acts=lambda mode: {"tick": "poll", "pages": "diff"}.get(mode, mode))
    plan = Plan(1, 1, None, None)
    for name, label, refusals in (
        ("preemption", "Mode", {"tick": "ran as poll"}),
        ("checkpoints", "Tracker", {"pages": "ran as diff"}),
        ("numa", "Placement", {"auto": "ran as off", "no daemon": "ran as off"}),
    ):
        rows = [row for table in BENCHMARKS[name](plan) for row in table.rows]
        assert {row[label]: row[REFUSED] for row in rows if REFUSED in row} == refusals
        assert all((REFUSED in row) != any(column.startswith("Against") for column in row) for row in rows)


def test_a_build_that_lacks_a_rows_options_is_left_out_of_that_row(pretend, other):
    pretend(lambda _model, _layout: (1, ""))
    (other.prefix / "bin").mkdir(parents=True)
    script(other.program("tw-pcs"), "echo --preset myrinet")
    for row in mechanisms.preemption(Plan(1, 1, None, None, other))[0].rows:
        assert (AGAINST in row) == (row["Mode"] != "auto" and row["Workload"] != "PCS myrinet-long")


def test_the_parts_are_compared_with_the_other_builds(other, tmp_path, monkeypatch):
    def output_of(command):
        theirs = any(str(word).startswith(str(tmp_path)) for word in command)
        if command[0] == MPIRUN[0]:
            return json.dumps({"transport": "mpi", "latency_us": 4 if theirs else 1})
        rows = {"old": 30} if theirs else {"old": 10, "new": 5}
        results = [{"run_name": k, "time_unit": "ns", "real_time": v} for k, v in rows.items()]
        return json.dumps({"benchmarks": [*results, results[0] | {"run_name": "pages", "label": "ran as diff"}]})

    monkeypatch.setattr(mechanisms, "output_of", output_of)
    plan = Plan(2, 1, None, None, other)
    assert mechanisms.micro(plan)[0].rows == [
        {"Benchmark": "old", "Time, ns": 10, AGAINST: 3},
        {"Benchmark": "new", "Time, ns": 5},
        {"Benchmark": "pages", REFUSED: "ran as diff"},
    ]
    assert mechanisms.transports(plan)[0].rows == [
        {"transport": "mpi", "latency_us": 1, "latency_us ÷ the other build's": 0.25}
    ]


def test_the_two_builds_take_turns_to_go_first(pretend, other):
    models = pretend(lambda _model, _layout: (1, ""))
    compare({"one": Plan(None, 1, None, None, other).contender("tw-pcs", THREADS, "")}, 2)
    ours, theirs = our_program("tw-pcs"), other.prefix / "bin/tw-pcs"
    assert models == [ours, theirs, theirs, ours]


def test_another_build_with_another_answer_is_refused(other, tmp_path):
    (other.prefix / "bin").mkdir(parents=True)
    script(other.program("tw-phold"), f'exec {program("tw-phold")} "$@" --seed 2')
    done = bench("growth", "--scale", "0.002", "--against", other.prefix, "--json", tmp_path / "bench.json")
    assert done.returncode == 1 and "different answers" in done.stderr and str(other.prefix) in done.stderr


def test_a_prefix_that_lacks_what_is_needed_is_refused(other, tmp_path, capsys):
    done = bench("--against", tmp_path)
    assert done.returncode == 2 and "is not an installed TimeWarp" in done.stderr
    with pytest.raises(SystemExit, match="cannot build the workloads against"):
        other.build_workloads()
    with pytest.raises(SystemExit, match="cannot run micro: there is no .*libexec/timewarp"):
        runnable(["speed", "micro"], other)
    assert set(BENCHMARKS) - set(runnable([], other)) == {"micro", "transports"}
    assert "leaving out micro" in capsys.readouterr().err


@pytest.mark.slow
def test_every_benchmark_runs_against_an_install(tmp_path):
    install = ["--install", BUILD, "--prefix", tmp_path]
    for step in (["--build", BUILD, "--target", "benchmarks"], install, [*install, "--component", "benchmarks"]):
        done = execute(["cmake", *step], timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
    words = ["--rounds", "1", "--scale", "0.02", "--against", tmp_path, "--json", tmp_path / "bench.json"]
    done = bench(*words, timeout=1500)
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "bench.json").read_text())
    assert [len(table["rows"]) for table in report["benchmarks"].pop("windows")] == [10, 2, 1]
    assert [len(table["rows"]) for table in report["benchmarks"].pop("processes")] == [6, 3]
    assert all(report["benchmarks"].pop(name)[0]["rows"] for name in ("channel", "stealing", "library", "numa"))
    for tables in report["benchmarks"].values():
        measured = [row for table in tables for row in table["rows"] if REFUSED not in row]
        assert measured and all(any("other build" in column for column in row) for row in measured)
    rows = {name: [len(table["rows"]) for table in tables] for name, tables in report["benchmarks"].items()}
    assert all(rows.pop("micro")) and all(rows.pop("transports"))
    assert rows == {
        "speed": [7, 3],
        "workloads": [30],
        "growth": [9],
        "preemption": [55, 55],
        "overhead": [12, 12],
        "myrinet": [9],
        "checkpoints": [30],
    }
    assert report["commit"] and report["processor"]
