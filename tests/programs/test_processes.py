"""Processes and resources: what happens in what order, the faults that misuse gets, and one answer on every layout."""

import os

import pytest

from harness import KINDS, LAYOUTS, RANKS, SEQUENTIAL, THREADS, Layout, agree, build_fact, program, run
from test_snapshots import end_after, save_and_end

PROCESSES, CLINIC = program("processes"), program("clinic")
FIXED = "--load-sharing off"

# What each story prints, and the time of its last event, which a timer that was not cancelled would move to 100.
STORIES = {
    "start": ("0 a sleeps; 0 b sleeps; 0 c sleeps; 0 started; 0 b wakes; 2 a wakes; 2 handler 1; 2 c wakes", 2),
    "calls": ("1 got 8; 2 caught negative; 2 sum 600000", 2),
    "receive": (
        f"0 d got -1; 0.5 b got -1; 1 a got 1; 2 c got 2; 3 handler 3; 4 letter of 40; 5 handler {'x' * 40}",
        5,
    ),
    "until": ("0 a sees 0; 1 handler 3; 1 c sees 3; 1.5 e gives up; 2 b sees 7; 2 d sees 2", 2),
    "interrupt": (
        "0 a sleeps; 0 c sleeps; 0 x served; 1 alive true; 1 c interrupted by 7; 1 a interrupted by 8; "
        "1 y interrupted; 2 d sleeps; 2 e sleeps; 2 f sleeps; 2 alive false, waiting 1; "
        "2.5 d wakes; 2.5 e wakes; 2.5 f wakes; 3 z served",
        5,
    ),
    "join": ("0 a sleeps; 1 joined false; 2 a wakes; 2 joined true; 2 joined true", 2),
    "first": (
        "0 l served; 0 r served; 1 first 1, waiting 0, in use 1; 1 a sleeps; 3 first 1 is 6, in use 0; "
        "3 first 0, in use 0",
        3,
    ),
    "all": ("2 all 2 4 0; 3 caught negative; 3 in use 1; 3 hoarder interrupted, in use 0", 4),
    "priority": (
        "0 a served; 0 b served; 1 e served; 1 g served; 2 i served; 2 f served; 3 j served; 3 d served; "
        "4 h served; 4 c served",
        5,
    ),
    "patience": ("0 a served; 0 b gives up; 2 c gives up; 4 d served", 8),
    "preempt": (
        "0 a served; 0 b served; 0 c served; 1 d served; 1 c preempted by 2; 3 f gives up; 3 g served; "
        "3 a preempted by 3; 4 e served",
        22,
    ),
    "claims": ("0 in use 2 of 2; 0 in use 1; 1 keeper holds true; 2 in use 0; 2 holds false", 2),
    "store": (
        "0.5 c took -1; 1 put 1 true; 1 put 2 true; 1 try_take false; 1 b took 1; 1 a took 2; 1 put 3 true; "
        "1 put 4 true; 1.5 put 6 false; 2 size 2, waiting 1, try_put false; 2 try_take 3; 2 put 5 true",
        3,
    ),
    "stock": (
        "0 try_take false; 1 took 8 false; 1 took 1 true; 2 amount 9.5; 2 took 6 true; 2 amount 8.5, try_put false",
        4,
    ),
}


def tell(story, options=""):
    return run(PROCESSES, SEQUENTIAL, f"--model stories --lps 1 --variant {story} {options}")


@pytest.mark.parametrize("options", ["", "--check"])
@pytest.mark.parametrize("story", STORIES)
def test_what_happens_in_what_order(story, options):
    lines, end_time = STORIES[story]
    done = tell(story, options)
    assert (done.stdout.splitlines(), done.stderr) == (lines.split("; "), "")
    assert (done.report["outcome"], done.report["end_time"]) == ("drained", end_time)


def test_resources_report_their_usage():
    results = tell("patience").results
    means = {name: results[f"usage.{name}"]["mean"] for name in ("in_use", "capacity", "queue", "wait")}
    assert means == {"in_use": 6 / 8, "capacity": (7 + 5) / 8, "queue": (2 + 4) / 8, "wait": (0 + 4) / 2}
    assert (results["usage.utilization"]["ratio"], results["usage.gave_up"]) == (0.5, 2)


def test_a_stock_reports_fractions_and_takes_them_back_when_destroyed():
    results = tell("stock").results
    assert (results["usage.in_use"]["mean"], results["usage.gave_up"]) == ((2.5 + 1.5 + 2 * 8.5) / 4, 3)
    assert results["usage.in_use"]["final"] == results["usage.capacity"]["final"] == 0


DANGLING = "gave a process a reference or a pointer to an event, a local variable or a lambda's captures"
FAULTS = {
    "throw": "uncaught std::runtime_error: out of ink",
    "throw-at-once": "uncaught std::runtime_error: out of ink",
    "uncaught-interrupt": "uncaught tw::Interrupted",
    "negative-delay": "waited with a delay of -1, which must be 0 or more",
    "nan-delay": "waited with a delay of nan",
    "negative-patience": "waited with a patience of -1, which must be 0 or more",
    "negative-patience-to-receive": "waited with a patience of -2",
    "no-capacity": "made a tw::Resource with a capacity of 0, which must be positive",
    "negative-capacity": "made a tw::Store with a capacity of -1",
    "overfull-stock": "gave a tw::Stock an amount of 2, which must be finite and from 0 to its capacity of 1",
    "negative-amount": "gave a tw::Stock an amount of -1",
    "amount-above-capacity": "gave a tw::Stock an amount of 11",
    "other-lps-resource": "used a tw::Resource of LP 0; send that LP an event instead",
    "ownerless-resource": "used a tw::Resource that was made outside an LP",
    "other-lps-process": "used the id of a process of LP 0",
    "join-self": "a process waited for its own end",
    "unlisted-event": "waited to receive an event type that the LP's Events does not list",
    "never-awaited": "made a wait and did not co_await it",
    "never-started": "made a process and gave it to neither ctx.start nor co_await",
    "awaited-twice": "started or awaited one process twice",
    "destroyed-with-a-line": "destroyed a tw::Resource for which a process waits",
    "moved-in-use": "moved a tw::Resource that is in use",
    "event-by-reference": DANGLING,
    "long-event-by-reference": DANGLING,
    "local-by-pointer": DANGLING,
    "lambda-captures": "with Clang these may end before" if "clang" in build_fact("compiler")[0] else DANGLING,
}


@pytest.mark.parametrize("mistake", FAULTS)
def test_misuse_is_the_events_fault(mistake):
    options = f"--model misuse --lps 2 --variant {mistake} {FIXED}"
    for layout in (SEQUENTIAL, THREADS):
        failed = run(PROCESSES, layout, options, status=1)
        assert failed.stderr.startswith("processes: LP 1 (Misuser) failed at time 1 in ")
        assert FAULTS[mistake] in failed.stderr and failed.stdout == ""


def test_finish_starts_no_process():
    assert run(PROCESSES, SEQUENTIAL, "--model misuse --lps 2").stderr == ""
    failed = run(PROCESSES, SEQUENTIAL, "--model misuse --lps 2 --variant start-in-finish", status=1)
    assert (
        "LP 1 (Misuser) failed at time 2 in finish: started a process, but no process can run once finish has begun"
        in failed.stderr
    )


NO_SNAPSHOT = "a snapshot cannot hold processes or their resources, since a coroutine cannot be serialised. Run without"


@pytest.mark.parametrize("layout", [SEQUENTIAL, RANKS], ids=str)
def test_a_snapshot_is_refused_at_the_start_where_a_type_cannot_be_saved(layout, tmp_path):
    refused = run(CLINIC, layout, f"--snapshot {tmp_path}", status=2)
    assert refused.stderr.count(NO_SNAPSHOT) == 1 and "Clinic" in refused.stderr


@pytest.mark.parametrize(
    ("variant", "status", "what"),
    [
        ("early", 2, "started a process"),
        ("resource", 2, "made a tw::Resource"),
        ("late", 1, "failed at time 5 in Note: started a process"),
    ],
)
def test_a_snapshot_is_refused_at_the_first_process(variant, status, what, tmp_path):
    options = f"--model saveable --variant {variant} --end-time 10"
    assert run(PROCESSES, THREADS, options).results["arrived"] == 8 * 9
    assert (
        f"{what}, but {NO_SNAPSHOT}"
        in run(PROCESSES, THREADS, f"{options} --snapshot {tmp_path}", status=status).stderr
    )


def test_a_run_that_starts_no_process_can_be_saved_although_its_program_could(tmp_path):
    save_and_end(PROCESSES, THREADS, "--model saveable", tmp_path)
    options = f"--model saveable {end_after(tmp_path, 10)}"
    assert run(PROCESSES, RANKS, f"{options} --resume {tmp_path}").answer == run(PROCESSES, SEQUENTIAL, options).answer


def test_a_movable_lp_starts_no_process():
    failed = run(PROCESSES, SEQUENTIAL, "--model movable --variant late --end-time 10", status=1)
    assert "started a process, but that cannot be serialised, and so cannot migrate; remove `movable`" in failed.stderr


def workshop(layouts, options, engine_options=FIXED):
    """The runs on these layouts, which give the sequential answer."""
    reference = run(PROCESSES, SEQUENTIAL, f"--model workshop {options}")
    runs = agree(PROCESSES, layouts, f"--model workshop {options} {engine_options}", reference.stdout)
    assert runs[0].answer == reference.answer
    assert [each.stderr for each in runs] == [""] * len(runs)
    return runs


def test_processes_roll_back():
    runs = workshop([THREADS, RANKS], "--end-time 300")
    assert all(each.engine["rollbacks"] > 0 for each in runs)
    assert runs[0].results["lost"] > 100 and runs[0].results["usage.gave_up"] > 100


@pytest.mark.parametrize("checkpoint", ["--checkpoint diff", "--checkpoint pages", "--checkpoint-interval 7"])
def test_processes_coast_forward_from_any_checkpoint(checkpoint):
    (done,) = workshop([THREADS], "--end-time 200", f"{FIXED} {checkpoint}")
    assert done.engine["rollbacks"] > 0


@pytest.mark.store_hooks
def test_store_hooks_lose_none_of_the_schedulers_writes():
    """The scheduler writes to the LP's state, and is compiled without hooks."""
    options = f"--clinics 2 --patience 1 --end-time 2000 {FIXED}"
    hooked = run(program("clinic_hooks"), THREADS, f"{options} --checkpoint hooks --checkpoint-interval 1")
    assert hooked.answer == run(CLINIC, SEQUENTIAL, options).answer and hooked.engine["rollbacks"] > 0


def test_check_raises_no_false_alarm():
    workshop([SEQUENTIAL], "--end-time 30", "--check")
    assert run(CLINIC, SEQUENTIAL, "--patience 1 --clinics 4 --end-time 100 --check").stderr == ""


def test_processes_run_in_safe_windows():
    for done in workshop([THREADS, RANKS], "--lps 64 --delay 2 --end-time 1500"):
        assert done.engine["bare_events"] > 0


def test_an_event_is_abandoned_in_the_middle_of_a_process():
    (done,) = workshop([THREADS], "--lps 2 --size 200000 --end-time 50", f"{FIXED} --preempt tick --tick-us 100")
    assert done.engine["abandoned"] > 0


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="on one core, two ranks fold at the start")
def test_processes_start_again_after_a_pilot():
    (done,) = workshop([RANKS.with_defaults()], "--variant serial --lps 64 --end-time 200000", "")
    assert "restart" in {move["kind"] for move in done.report["placement"]["moves"]}


def test_processes_move_between_threads():
    (done,) = workshop([Layout(threads=3)], "--variant rings --lps 64 --size 2000 --end-time 200", "")
    assert done.engine["migrations"] > 0


def test_the_clinic_gives_one_answer():
    results = agree(CLINIC, KINDS, "--patience 1 --end-time 200")[0].results
    assert results["gave_up"] > 0 and results["wait.routine"]["max"] <= 1 + 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--end-time 1000", "--variant rings --lps 64 --delay 0.5 --end-time 1000"])
def test_every_layout_gives_one_answer(options):
    workshop(LAYOUTS, options, "")


@pytest.mark.parametrize(
    "options",
    [
        "--lps 1 --size 1000000",
        # Without a limit, checkpoints may take as much again as the state.
        pytest.param("--lps 1000 --size 1000 --memory-limit 380M", marks=pytest.mark.slow),
    ],
    ids=["one-lp", "many-lps"],
)
def test_a_million_processes_fit_in_400_mib(options):
    done = run(PROCESSES, THREADS, f"--model dormitory {options} --end-time 0.5")
    assert done.results["arrived"] == 1_000_000
    assert done.engine["peak_rss_bytes"] < 400 * 2**20


def test_a_suspended_process_takes_under_64_bytes_beside_its_frame():
    # The table of processes has just doubled, which is the worst case. Memory comes in huge pages, so it takes many.
    few, many = (run(PROCESSES, SEQUENTIAL, f"--model vault --lps 1 --size {size}") for size in (1000, 1_051_000))
    each = (many.engine["peak_rss_bytes"] - few.engine["peak_rss_bytes"]) / 1_050_000
    # A frame is whole words. Between two lie the allocator's tag of one word, and at most one of padding.
    least_frame = int(many.stdout) - 16
    assert 64 < least_frame < each < least_frame + 64
