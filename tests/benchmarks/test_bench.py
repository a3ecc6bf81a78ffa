"""The benchmark runner's arithmetic and tables. No speed is judged here."""

import json
import subprocess
import sys
from itertools import count

import pytest

from harness import ENVIRONMENT, ROOT, SEQUENTIAL, THREADS, Run, script
from measuring import Table, compare, interleave, median_ratio
from peers import ROOT_SIM, Case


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
    table = Table("Title", [{"Name": "x", "Rate": 1234567.8}, {"Name": "y", "Rate": 0.98765, "Goal": None}])
    lines = [
        "### Title",
        "",
        "| Name | Rate | Goal |",
        "| --- | --- | --- |",
        "| x | 1,234,568 |  |",
        "| y | 0.988 |  |",
    ]
    assert table.markdown().splitlines() == lines


def test_a_peer_gets_the_fastest_tuning_that_works(tmp_path):
    peer = script(tmp_path / "peer", '[ "$7" -lt 100000 ] && echo "committed $7 in 0.5 s"')
    case = Case(64, 1, 1, 0, 10)
    assert ROOT_SIM.tune(peer, case, THREADS) == "10000"
    assert ROOT_SIM.rate(peer, case, THREADS, "10000") == 20000


def test_a_peer_that_thrashes_is_ended(tmp_path, capsys):
    assert ROOT_SIM.rate(script(tmp_path / "peer", "exec sleep 600"), Case(64, 1, 1, 0, 10), THREADS, "1000", 0.1) == 0
    assert "status 124" in capsys.readouterr().err


def test_a_peer_that_gives_no_count_is_refused(tmp_path):
    with pytest.raises(SystemExit, match="must print"):
        ROOT_SIM.rate(script(tmp_path / "peer", "echo done"), Case(64, 1, 1, 0, 10), SEQUENTIAL, "1000")


@pytest.mark.slow
def test_every_benchmark_runs(tmp_path):
    command = [sys.executable, "-B", ROOT / "tests/benchmarks/bench.py", "--rounds", "1", "--scale", "0.02"]
    environment = ENVIRONMENT | {"PYTHONPATH": str(ROOT / "tests/programs")}
    subprocess.run([*command, "--json", tmp_path / "bench.json"], env=environment, check=True, timeout=1500)
    report = json.loads((tmp_path / "bench.json").read_text())
    rows = {name: [len(table["rows"]) for table in tables] for name, tables in report["benchmarks"].items()}
    assert all(rows.pop("micro")) and all(rows.pop("transports"))
    assert rows == {"speed": [7, 3], "growth": [9], "preemption": [32, 32], "checkpoints": [30]}
    assert report["commit"] and report["processor"]
