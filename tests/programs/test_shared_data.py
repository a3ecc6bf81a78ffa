"""Data outside the LPs: what handlers may do with it works, and what they may not is named."""

import shutil
from contextlib import ExitStack

import pytest

from harness import KINDS, RANKS, SEQUENTIAL, THREADS, agree, execute, program, run, start

SHARING = program("sharing")
SHARED_POINTERS = ["make-shared", "new-shared", "deleter", "allocate-shared"]
OTHER_SOUND_IDIOMS = ["static-shared", "statics", "locks", "scratch", "own-pool", "locale", "on-purpose", "registry"]
# The event in which an idiom that acts only once does so.
LAST_LP = "LP 15 (Node)"
ITS_EVENT = "at time 1.234375 in Job"


def options(idiom):
    return f"--idiom {idiom} --load-sharing off"


@pytest.mark.parametrize("idiom", SHARED_POINTERS + OTHER_SOUND_IDIOMS)
def test_a_sound_idiom_gives_one_answer_and_no_alarm(idiom):
    layouts = KINDS if idiom in ("make-shared", "statics") else [SEQUENTIAL, THREADS]
    runs = agree(SHARING, layouts, options(idiom))
    runs += agree(SHARING, [SEQUENTIAL], f"{options(idiom)} --check", runs[0].stdout)
    assert [(each.stderr, each.report["warnings"]) for each in runs] == [("", [])] * len(runs)


def test_the_buffers_of_the_standard_streams_are_not_the_models():
    assert run(SHARING, SEQUENTIAL, options("unsynced-streams")).stderr == "started\n"


@pytest.mark.parametrize("idiom", SHARED_POINTERS)
def test_reference_counts_are_put_back(idiom):
    assert f"owners {1 + 16 * 100}," in run(SHARING, THREADS, f"{options(idiom)} --epilogue").stdout


@pytest.mark.parametrize("layout", [SEQUENTIAL, THREADS])
def test_what_constructors_and_finish_share_outlives_the_run(layout):
    assert "letters 800, sums 16" in run(SHARING, layout, f"{options('registry')} --epilogue").stdout


WRITES = [
    ("toggle", "`toggled`"),
    ("stack", "a local variable of main"),
    ("heap", "a heap block of 512 bytes reached from `squares`"),
    ("malloc", "a heap block of 4096 bytes"),
    ("large", f"a heap block of {128 << 20} bytes reached from `squares`"),
    ("static-vector", "a heap block of 800 bytes reached from `histogram` (a static in unsound_idioms)"),
]


@pytest.mark.parametrize(("idiom", "name"), WRITES)
def test_a_write_draws_one_warning(idiom, name):
    done = run(SHARING, SEQUENTIAL, options(idiom))
    (warning,) = done.report["warnings"]
    assert f"handlers changed shared data: {name}" in warning
    assert done.stderr == f"sharing: warning: {warning}\n"


@pytest.mark.parametrize(("idiom", "name"), WRITES)
def test_check_fails_at_the_write(idiom, name):
    (message,) = run(SHARING, SEQUENTIAL, f"{options(idiom)} --check", status=1).stderr.splitlines()
    assert f"{LAST_LP} failed {ITS_EVENT}: it changed shared data: {name}" in message


def test_check_names_every_variable():
    message = run(SHARING, SEQUENTIAL, f"{options('globals')} --check", status=1).stderr
    assert "LP 0 (Node) failed at time 1 in Job" in message
    assert "`next_id`" in message and "`grand_total`" in message


def test_a_run_that_finishes_keeps_its_status_and_output():
    for each in agree(SHARING, KINDS, options("globals")):
        (warning,) = each.stderr.splitlines()
        assert "`next_id`" in warning and "`grand_total`" in warning


def test_rank_0_warns_for_the_others():
    (warning,) = run(SHARING, RANKS, options("heap")).report["warnings"]
    assert "`squares`" in warning


def test_large_shared_data_is_not_copied():
    small, large = (run(SHARING, SEQUENTIAL, options(idiom)).engine["peak_rss_bytes"] for idiom in ("heap", "large"))
    assert large - small < 1.1 * (128 << 20)


def test_a_program_without_symbols(tmp_path):
    stripped = shutil.copy(SHARING, tmp_path)
    assert execute(["strip", stripped]).returncode == 0
    for idiom in ("statics", "locks"):
        assert run(stripped, THREADS, options(idiom)).stderr == ""
    assert run(stripped, RANKS, options("make-shared")).stderr == ""
    assert "shared data: a global or static variable" in run(stripped, THREADS, options("globals")).stderr
    assert "thread_local" in run(stripped, SEQUENTIAL, options("thread-local")).stderr


@pytest.mark.parametrize("layout", [SEQUENTIAL, THREADS, pytest.param(RANKS, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("idiom", "name"), [("memo", "`lookup_cache`"), ("pool", "`pool`"), ("thread-local", "`constants`")]
)
def test_data_that_a_rollback_breaks_is_named_however_the_run_ends(idiom, name, layout):
    assert name in run(SHARING, layout, options(idiom), status=[0, 1]).stderr


def test_check_names_a_thread_local():
    message = run(SHARING, SEQUENTIAL, f"{options('thread-local')} --check", status=1).stderr
    assert "LP 0 (Node)" in message and "thread_local" in message and "`constants`" in message


@pytest.mark.parametrize("layout", KINDS)
@pytest.mark.parametrize("idiom", ["fault-under-lock", "fault-in-engine"])
def test_a_fault_names_the_event_and_the_data(idiom, layout):
    stderr = run(SHARING, layout, options(idiom), status=1).stderr
    (message,) = (line for line in stderr.splitlines() if "segmentation fault" in line)
    assert LAST_LP in message and ITS_EVENT in message
    assert "The likeliest cause is that handlers changed shared data: `next_id`" in message


def test_a_fault_at_exit_names_the_data():
    failed = run(SHARING, SEQUENTIAL, options("fault-at-exit"), status=1)
    assert "after the run" in failed.stderr.splitlines()[-1] and "`history`" in failed.stderr.splitlines()[-1]
    assert len(failed.stdout.splitlines()) == 16


def test_a_hung_run_ends_and_names_the_data():
    with ExitStack() as stack:
        # Each takes over ten seconds to give up, so they wait together.
        cases = [("hang", THREADS), ("hang-under-lock", THREADS), ("hang-under-lock", RANKS)]
        runs = [stack.enter_context(start(SHARING, layout, options(idiom))) for idiom, layout in cases]
        alone = stack.enter_context(start(SHARING, SEQUENTIAL, options("hang")))
        for failed in [each.finish(status=1) for each in runs]:
            assert f"{LAST_LP} {ITS_EVENT} has been stuck" in failed.stderr
            assert failed.report["outcome"] == "failed"
            assert any("`history`" in warning for warning in failed.report["warnings"])
        alone.await_output("`history`", "stderr")
        assert alone.process.poll() is None


@pytest.mark.parametrize("layout", [SEQUENTIAL, RANKS])
def test_a_file_kept_in_an_lp_draws_one_warning(layout):
    (warning,) = run(SHARING, layout, f"{options('file')} --end-time 1").stderr.splitlines()
    assert "log.txt" in warning and "sim.table" in warning
