"""Whatever an LP keeps or sends survives rollback."""

import pytest

from harness import EMULATOR, KINDS, RANKS, SEQUENTIAL, THREADS, Layout, agree, program, run

SCENARIOS = program("scenarios")
MEBIBYTE = 2**20
KINDS_OF_STATE = ["c-heap", "cpp-heap", "local-statics", "caught-exceptions", "over-aligned", "random"]


def agree_despite_rollbacks(layouts, options):
    runs = agree(SCENARIOS, layouts, f"{options} --load-sharing off")
    assert any(each.engine["rollbacks"] for each in runs), "nothing was rolled back, so nothing was shown"


@pytest.mark.parametrize("scenario", KINDS_OF_STATE)
def test_state_is_restored(scenario):
    agree_despite_rollbacks(KINDS, f"--scenario {scenario} --end-time 300")


@pytest.mark.slow
@pytest.mark.parametrize("scenario", KINDS_OF_STATE)
@pytest.mark.parametrize(
    "mode",
    ["--checkpoint full --checkpoint-interval 1", "--checkpoint diff --checkpoint-interval 7", "--checkpoint pages"],
)
def test_state_is_restored_from_any_checkpoint(scenario, mode):
    agree_despite_rollbacks(
        [SEQUENTIAL, Layout(threads=3), Layout(2, 2)], f"--scenario {scenario} --end-time 300 {mode}"
    )


@pytest.mark.parametrize("mode", ["", "--checkpoint full --checkpoint-interval 7"])
def test_a_handler_may_free_what_the_build_function_made(mode):
    agree_despite_rollbacks(KINDS, f"--scenario heirs --end-time 300 {mode}")


@pytest.mark.skipif(bool(EMULATOR), reason="without userfaultfd, --check reads the whole heap after every event")
def test_check_frees_nothing_twice():
    checked, plain = (run(SCENARIOS, SEQUENTIAL, f"--scenario heirs --end-time 300 {mode}") for mode in ("--check", ""))
    assert checked.stdout == plain.stdout


def test_what_libc_allocates_in_an_event_does_not_leak():
    short, long = (run(SCENARIOS, SEQUENTIAL, f"--scenario libc-blocks --end-time {end}").engine for end in (10, 2000))
    assert long["committed"] * 4000 > 64 * MEBIBYTE
    assert long["peak_rss_bytes"] < short["peak_rss_bytes"] + 8 * MEBIBYTE


def test_many_lps_that_allocate():
    agree_despite_rollbacks(KINDS, "--scenario ledger --size 8 --lps 100000 --end-time 4")


def test_large_states_that_are_seldom_saved():
    agree_despite_rollbacks(KINDS, "--scenario ledger --size 200000 --end-time 3000")


def test_a_handler_has_a_deep_stack():
    agree_despite_rollbacks(KINDS, "--scenario deep-stack --end-time 50")


def test_generators_depend_on_seed_id_and_stream_alone():
    def draws(options):
        lines = run(SCENARIOS, THREADS, f"--scenario random --end-time 1 {options}").stdout.splitlines()
        return [word for line in lines if line.startswith("draws") for word in line.split()[1:]]

    few, many, reseeded = draws("--lps 3"), draws("--lps 50"), draws("--lps 50 --seed 2")
    assert few == many[:12]
    assert len({*many, *reseeded}) == 2 * 50 * 4


def test_events_of_mixed_sizes_and_alignments():
    agree_despite_rollbacks(KINDS, "--scenario payloads --variant mixed --end-time 300")


# A serialized vector starts with its length in eight bytes.
@pytest.mark.parametrize(
    ("variant", "size"), [("serialized", 16 * MEBIBYTE - 8), ("plain", 16 * MEBIBYTE), ("aligned", 9 * MEBIBYTE)]
)
def test_the_largest_events(variant, size):
    options = f"--scenario payloads --variant {variant} --size {size} --lps 2 --end-time 3"
    assert agree(SCENARIOS, KINDS, options)[0].results["counted"] == 4 * size


@pytest.mark.parametrize("layout", [SEQUENTIAL, THREADS, pytest.param(RANKS, marks=pytest.mark.slow)])
def test_one_byte_more_is_a_fault(layout):
    options = f"--scenario payloads --variant serialized --size {16 * MEBIBYTE - 7} --lps 2 --end-time 3"
    assert "16 MiB" in run(SCENARIOS, layout, options, status=1).stderr
