"""tw-datastore: no transaction and no write is lost, and conflicts follow the workload."""

import pytest

from harness import KINDS, SEQUENTIAL, THREADS, Layout, agree, program, run

DATASTORE = program("tw-datastore")
CONTENDED = "--nodes 7 --partition-size 200 --accesses 6 --locality 0.5 --write-fraction 0.3 --batch-gap 0.003"


def abort_rate(options):
    results = run(DATASTORE, SEQUENTIAL, f"--nodes 8 --end-time 0.5 {options}").results
    return results["aborts"] / (results["aborts"] + results["commits"])


def test_transactions_are_conserved_in_mid_run():
    results = agree(DATASTORE, [*KINDS, Layout(3, 2)], f"{CONTENDED} --end-time 0.3")[0].results
    assert min(results["commits"], results["aborts"], results["unfinished"]) > 0
    assert results["transactions"] == results["commits"] + results["aborts"] + results["unfinished"]
    assert results["latency"]["count"] == results["commits"]


def test_a_drained_store_holds_exactly_the_committed_writes():
    drained = agree(DATASTORE, [SEQUENTIAL, THREADS], f"{CONTENDED} --arrivals-until 0.5")[0]
    results = drained.results
    assert (drained.report["outcome"], results["unfinished"]) == ("drained", 0)
    assert results["transactions"] == results["commits"] + results["aborts"]
    assert results["data_sum"] == results["writes_committed"] > 1000


def test_clustered_allocation_changes_no_result():
    options = f"{CONTENDED} --end-time 0.3"
    clustered = run(DATASTORE, THREADS, f"{options} --clustered-allocation")
    assert clustered.answer == run(DATASTORE, SEQUENTIAL, options).answer


def test_aborts_follow_the_workload():
    usual = abort_rate("")
    assert abort_rate("--write-fraction 0") == 0
    assert 0 < abort_rate("--partition-size 100000") < usual < abort_rate("--skew 1")
    assert usual < abort_rate("--batch 20")


def test_one_key_lets_one_writer_of_each_batch_commit():
    options = "--partition-size 1 --write-fraction 1 --locality 1 --access-time 0 --batch 5"
    assert abort_rate(options) == 4 / 5


def test_an_idle_store_has_the_latency_of_one_round_trip():
    options = "--nodes 2 --batch 1 --accesses 1 --locality 0 --access-time 0.001 --network-delay 0.01 --batch-gap 10"
    latency = run(DATASTORE, SEQUENTIAL, f"{options} --end-time 1000").results["latency"]
    assert latency["min"] == pytest.approx(2 * 0.001 + 2 * 0.01)


def test_throughput_counts_from_the_warm_up():
    results = run(DATASTORE, SEQUENTIAL, "--nodes 4 --warmup 0.2 --end-time 0.5").results
    assert results["throughput"]["mean"] * 4 * 0.3 == pytest.approx(results["commits"])


@pytest.mark.parametrize("options", ["--nodes 0", "--batch 0", "--locality 2", "--partition-size 0", "--batch-gap 0"])
def test_a_bad_option_is_named(options):
    assert options.split()[0] in run(DATASTORE, SEQUENTIAL, options, status=2).stderr
