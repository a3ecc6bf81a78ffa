"""tw-datastore --replay: a mapped trace drives the model, whatever its size and however it was saved."""

import random
import re

import pytest

from harness import KINDS, RANKS, ROOT, SEQUENTIAL, THREADS, Layout, agree, program, run

DATASTORE = program("tw-datastore")
STORE = "--nodes 8 --partition-size 100"
HEADER = "time,node,key,operation\n"
SAMPLE = HEADER + "0.5,0,17,read\n0.5,0,410,write\n0.5,1,410,read\n2.25,1,17,write\n"


def write_trace(file, transactions, remark=""):
    """Each transaction reads one key and writes another."""
    draw = random.Random(1)
    with file.open("w") as rows:
        rows.write("time,node,key,operation,remark\n")
        for number in range(transactions):
            start, (read, written) = f"{number / 5000},{draw.randrange(8)}", draw.sample(range(800), 2)
            rows.write(f"{start},{read},read,{remark}\n{start},{written},write,{remark}\n")
    return file


def replay(folder, text, options="", status=0):
    (folder / "trace.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return run(DATASTORE, SEQUENTIAL, f"{STORE} --replay {folder}/trace.csv {options}", status=status)


def test_every_transaction_is_replayed_on_every_layout(tmp_path):
    options = f"{STORE} --replay {write_trace(tmp_path / 'trace.csv', 5000)}"
    done = agree(DATASTORE, [*KINDS, Layout(3, 2).with_defaults()], options)[0]
    results = done.results
    assert done.report["outcome"] == "drained"
    assert results["transactions"] == results["commits"] + results["aborts"] == 5000
    assert results["aborts"] > 0
    assert results["data_sum"] == results["writes_committed"] == results["commits"]
    assert run(DATASTORE, SEQUENTIAL, f"{options} --check --arrivals-until 0.1").results["transactions"] == 500


def test_rows_form_transactions_at_their_times(tmp_path):
    # Node 0's write reaches key 410 after node 1's read, since it first makes a local access.
    done = replay(tmp_path, SAMPLE, "--access-time 0.125 --network-delay 0.25")
    results = done.results
    assert (results["transactions"], results["commits"], results["aborts"], results["data_sum"]) == (3, 2, 1, 1)
    assert results["latency"]["min"] == 2 * 0.125 + 2 * 0.25
    assert done.report["end_time"] == (2.25 - 0.5) + 2 * 0.125 + 3 * 0.25
    assert replay(tmp_path, HEADER + "1,0,5,read\n1,0,5,write\n").results["data_sum"] == 1


def test_the_manuals_trace_replays(tmp_path):
    (text,) = re.findall(r"```csv\n(.*?)```", (ROOT / "docs/models/datastore.md").read_text(), re.DOTALL)
    assert replay(tmp_path, text, "--partition-size 4096").results["commits"] == 2


def test_a_trace_of_ten_times_the_memory_limit(tmp_path):
    limit = 16 << 20
    large = write_trace(tmp_path / "large.csv", 40_000, remark="x" * 2100)
    assert large.stat().st_size >= 10 * limit
    options = f"{STORE} --memory-limit {limit} --replay"
    small = run(DATASTORE, SEQUENTIAL, f"{options} {write_trace(tmp_path / 'small.csv', 40_000)}")
    for done in agree(DATASTORE, [THREADS, RANKS], f"{options} {large}"):
        assert done.answer == small.answer
        # MPI takes some too. With every page left mapped, it would be over ten times the limit.
        assert done.engine["peak_rss_bytes"] < small.engine["peak_rss_bytes"] + 4 * limit
    large.unlink()


def test_a_snapshot_holds_only_the_place_and_guards_the_trace(tmp_path):
    trace = write_trace(tmp_path / "trace.csv", 40_000)
    options = f"{STORE} --replay {trace}"
    whole = run(DATASTORE, SEQUENTIAL, options)
    run(DATASTORE, THREADS, f"{options} --end-time 4 --snapshot {tmp_path}/saved --snapshot-every 0.01")
    assert sum(file.stat().st_size for file in (tmp_path / "saved").rglob("*")) < trace.stat().st_size / 10
    resumed = run(DATASTORE, RANKS, f"{options} --resume {tmp_path}/saved")
    assert resumed.answer == whole.answer

    trace.write_text(trace.read_text().replace("write", "read ", 1))
    assert "the checksum of" in run(DATASTORE, SEQUENTIAL, f"{options} --resume {tmp_path}/saved", status=2).stderr


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r").rstrip(),
        SAMPLE.replace(",", ";").replace(".", ","),
        SAMPLE.replace(",", "\t").upper().replace("READ", "get").replace("WRITE", "W"),
        "Monday's trace, node 3\n\n" + SAMPLE.replace("\n", "\n,,,\n\n"),
        re.sub(r"[^,\n]+", r' "\g<0>"', SAMPLE),
        re.sub(r"(.*),(.*)\n", r'\2,"a, ""b""",5" disk,\1\n', SAMPLE),
        SAMPLE.replace(",17,", ",17.0,").replace(",1,", ",1.0,"),
        SAMPLE.replace("0.5,", "1700000000.5,").replace("2.25,", "1700000002.25,"),
    ],
)
def test_a_trace_saved_another_way_gives_the_same(tmp_path, text):
    assert replay(tmp_path, text).answer == replay(tmp_path, SAMPLE).answer


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: there is no header"),
        (SAMPLE.replace("time", "time (ms)"), ":1: there is no header"),
        (SAMPLE.replace("operation", "operation,key"), ":1: the header has the column key twice"),
        (HEADER, ":1: no row follows"),
        (SAMPLE.encode("utf-16"), ":1: this is not plain text"),
        (SAMPLE + "1,0,1,read\n", ":6: time 1 comes after 2.25"),
        (SAMPLE + "nan,0,1,read\n", ":6: time must be a number"),
        (SAMPLE + "3,5,0,1,read\n", ":6: the row has 5 cells"),
        (SAMPLE + "3,8,1,read\n", ":6: node must be a whole number below 8"),
        (SAMPLE + "3,0,800,read\n", ":6: key must be a whole number below 800"),
        (SAMPLE + "3,0,1,\033[2J\n", ":6: operation must be read or write, not '?[2J'"),
        (SAMPLE + "3,0,1", ":6: operation must be"),
        (SAMPLE + '3,0,1,"read\n4,0,1,read"\n', ":6: a quote opens here"),
    ],
)
def test_a_bad_trace_is_refused_with_its_line(tmp_path, text, message):
    assert f"trace.csv{message}" in replay(tmp_path, text, status=2).stderr


def test_what_is_too_large_or_out_of_place_is_refused(tmp_path):
    rows = "".join(f"1,0,{key},read\n" for key in range(1001))
    assert "more than 1000 keys" in replay(tmp_path, HEADER + rows, "--nodes 20", status=2).stderr
    assert "--skew describes a drawn workload" in replay(tmp_path, SAMPLE, "--skew 1", status=2).stderr
