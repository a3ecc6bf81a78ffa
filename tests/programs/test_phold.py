"""tw-phold: its event counts against theory, and its options."""

import pytest

from harness import KINDS, SEQUENTIAL, THREADS, agree, program, run

PHOLD = program("tw-phold")
WRITING = "--lps 16 --population 4 --state-bytes 20000 --write-bytes 100 --end-time 100"


def test_each_job_hops_once_in_each_mean_delay():
    options = "--lps 101 --population 4 --remote 0.5 --lookahead 0.5 --mean 1.5 --end-time 400"
    assert agree(PHOLD, KINDS, options)[0].engine["committed"] == pytest.approx(101 * 4 * 400 / 2, rel=0.01)


def test_fan_out_multiplies_the_events_but_not_the_jobs():
    # With fixed delays, jobs run at times 1 to 10 and their diffusion events at 2 to 10.
    options = "--lps 7 --population 2 --lookahead 1 --mean 0 --fan-out 3 --end-time 10.5"
    assert agree(PHOLD, KINDS, options)[0].engine["committed"] == 7 * 2 * (10 + 3 * 9)


@pytest.mark.parametrize("work", ["5", "0,2,10"])
def test_work_never_changes_the_answer(work):
    for options in ("--lps 8 --end-time 20", WRITING):
        assert run(PHOLD, THREADS, f"{options} --work-us {work}").answer == run(PHOLD, SEQUENTIAL, options).answer


@pytest.mark.parametrize("lps", [1, 23])
def test_a_mesh_routes_otherwise_and_loses_no_job(lps):
    options = f"--lps {lps} --population 2 --remote 1 --lookahead 1 --mean 0 --end-time 20.5"
    mesh = agree(PHOLD, KINDS, f"{options} --topology mesh")[0]
    assert mesh.engine["committed"] == lps * 2 * 20
    assert (mesh.report["digest"] == run(PHOLD, SEQUENTIAL, options).report["digest"]) == (lps == 1)


def test_every_word_written_reaches_the_checksum():
    whole = agree(PHOLD, KINDS, WRITING)[0]
    shorter = run(PHOLD, SEQUENTIAL, WRITING.replace("--write-bytes 100", "--write-bytes 96"))
    assert shorter.report["digest"] == whole.report["digest"]
    assert shorter.results["state_checksum"] != whole.results["state_checksum"]


@pytest.mark.store_hooks
def test_the_build_with_store_hooks_gives_the_same_answer():
    hooked = run(program("tw-phold-hooks"), THREADS, f"{WRITING} --checkpoint hooks")
    assert hooked.answer == run(PHOLD, SEQUENTIAL, WRITING).answer


@pytest.mark.parametrize(
    "options",
    [
        "--lps 0",
        "--remote 1.5",
        "--mean inf",
        "--lookahead 0 --mean 0",
        "--write-bytes 9 --state-bytes 8",
        "--work-us 1,2 --end-time inf",
        "--topology star",
    ],
)
def test_a_bad_option_is_named(options):
    assert options.split()[0] in run(PHOLD, SEQUENTIAL, options, status=2).stderr


@pytest.mark.parametrize("state_bytes", [0, 2000])
def test_memory_grows_with_the_lps_and_not_with_the_run(state_bytes):
    def peak_mib(lps, end_time):
        options = f"--lps {lps} --population 1 --state-bytes {state_bytes} --end-time {end_time}"
        return run(PHOLD, THREADS, options).engine["peak_rss_bytes"] / 2**20

    base = peak_mib(10_000, 50)
    assert peak_mib(10_000, 500) < 1.25 * base + 8
    assert peak_mib(100_000, 50) < 10 * base
