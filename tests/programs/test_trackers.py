"""Every checkpoint mode gives the sequential answer, and the incremental ones copy little."""

import re
import subprocess

import pytest

from harness import BUILD, ROOT, SEQUENTIAL, THREADS, Layout, agree, program, run

WAREHOUSE = program("warehouse_hooks")
MEBIBYTE = 2**20
SPARSE = f"--lps 4 --population 8 --state-bytes {MEBIBYTE} --write-bytes 64 --checkpoint-interval 1 --end-time 30"


@pytest.mark.parametrize("interval", ["--checkpoint-interval 1", ""])
@pytest.mark.parametrize("mode", ["auto", "full", "diff", "pages", "hooks"])
def test_one_answer(mode, interval):
    layouts = [SEQUENTIAL, THREADS, Layout(threads=3)]
    runs = agree(WAREHOUSE, layouts, f"--checkpoint {mode} {interval} --load-sharing off")[1:]
    assert all(each.report["layout"]["checkpoint"] == mode for each in runs)
    assert any(each.engine["rollbacks"] for each in runs), "nothing was rolled back, so nothing was shown"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["auto", "diff", "pages", "hooks"])
def test_one_answer_on_ranks_with_little_memory(mode):
    agree(WAREHOUSE, [SEQUENTIAL, Layout(2, 2)], f"--checkpoint {mode} --memory-limit 32M --checkpoint-interval 1")


@pytest.mark.parametrize(("name", "mode"), [("tw-phold", "diff"), ("tw-phold", "pages"), ("tw-phold-hooks", "hooks")])
def test_sparse_writes_make_small_checkpoints(name, mode):
    options = f"{SPARSE} --load-sharing off --checkpoint"
    full, incremental = (run(program(name), THREADS, f"{options} {each}") for each in ("full", mode))
    assert incremental.answer == full.answer
    assert 0 < incremental.engine["checkpoint_bytes"] < full.engine["checkpoint_bytes"] / 20
    for done, method in ((full, "full"), (incremental, mode)):
        counts = done.mechanisms["checkpoint"]
        assert max(counts, key=counts.get) == method


@pytest.mark.parametrize(("mode", "state_bytes", "method"), [("pages", 16384, "diff"), ("auto", 0, "full")])
def test_the_results_name_the_method_that_really_ran(mode, state_bytes, method):
    options = f"--lps 4 --state-bytes {state_bytes} --checkpoint-interval 1 --end-time 30 --checkpoint {mode}"
    done = run(program("tw-phold"), THREADS, f"{options} --load-sharing off")
    assert done.report["layout"]["checkpoint"] == mode
    assert [name for name, count in done.mechanisms["checkpoint"].items() if count] == [method]


def test_hooks_are_refused_in_a_model_built_without():
    assert "STORE_HOOKS" in run(program("tw-phold"), THREADS, "--checkpoint hooks", status=2).stderr


def test_pebs_runs_or_is_refused_by_name():
    pebs = run(WAREHOUSE, THREADS, "--checkpoint pebs", status=[0, 2])
    assert "PEBS" in pebs.stderr or pebs.answer == run(WAREHOUSE, SEQUENTIAL).answer


@pytest.mark.store_hooks
def test_the_hooks_know_the_engine_calls_by_their_present_names():
    """A stale name would lose no store, but would make every event that calls it compare its whole state."""
    listed = set(re.findall(r"_ZNK?2tw\w+", (ROOT / "engine/state/hooks/known_calls.S").read_text()))
    command = ["nm", "--defined-only", BUILD / "engine/libtw_engine.a"]
    defined = set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())
    assert listed
    assert listed - defined == set()
