"""Everyday C++ in handlers either simply works, or is named."""

import re

import pytest

from harness import BUILD, KINDS, RANKS, SEQUENTIAL, THREADS, Layout, agree, execute, program, run
from test_snapshots import end_after, save_and_end

SCENARIOS = program("scenarios")
FIXED = "--load-sharing off"


def quiet_runs(options, stdout, layouts=KINDS):
    """On each layout, and under --check, the output is `stdout` and nothing is warned of."""
    runs = agree(SCENARIOS, layouts, f"{options} {FIXED}", stdout)
    runs += agree(SCENARIOS, [SEQUENTIAL], f"{options} --check", stdout)
    assert [each.stderr for each in runs] == [""] * len(runs)
    return runs


def printed(options):
    text = run(SCENARIOS, SEQUENTIAL, f"{options} --variant print").stdout
    assert len(text.splitlines()) > 100
    return text


KEPT = f"--scenario kept-context --place {BUILD}/tests/programs/libplugin.so"


def test_a_kept_context_is_good_in_every_call():
    options = f"{KEPT} --lps 16 --end-time 100"
    quiet_runs(options, run(SCENARIOS, SEQUENTIAL, f"{options} --variant given").stdout)


@pytest.mark.parametrize(("sharing", "count"), [("on", "migrations"), ("off", "abandoned")])
def test_a_kept_context_outlasts_moves_and_preemption(sharing, count):
    options = f"{KEPT} --lps 16 --size 50000 --end-time 150"
    given = run(SCENARIOS, SEQUENTIAL, f"{options} --variant given")
    (kept,) = agree(SCENARIOS, [Layout(threads=3)], f"{options} --load-sharing {sharing}", given.stdout)
    assert kept.answer == given.answer
    assert kept.engine[count] > 0


def test_versions_and_pointers_go_through_cereal():
    options = "--scenario cereal --end-time 300"
    quiet_runs(options, run(SCENARIOS, SEQUENTIAL, options).stdout)


def test_versions_and_pointers_survive_a_snapshot(tmp_path):
    save_and_end(SCENARIOS, THREADS, f"--scenario cereal {FIXED}", tmp_path)
    options = f"--scenario cereal {end_after(tmp_path, 100)}"
    resumed, whole = run(SCENARIOS, RANKS, f"{options} --resume {tmp_path}"), run(SCENARIOS, SEQUENTIAL, options)
    assert (resumed.stdout, resumed.answer) == (whole.stdout, whole.answer)


@pytest.mark.parametrize(("variant", "size"), [("cout", 1), ("cout", 300), ("wcout", 1), ("own", 1)], ids=str)
def test_manipulators_do_not_race(variant, size):
    options = f"--scenario format --size {size} --end-time 2000"
    quiet_runs(f"{options} --variant {variant}", printed(options), [*KINDS, Layout(threads=5)])


@pytest.mark.parametrize("variant", ["null", "throw", "loop"])
def test_a_rolled_back_event_leaves_no_stream_state(variant):
    runs = quiet_runs(f"--scenario spoil --lps 2 --end-time 21 --variant {variant}", "100 served ff\n" * 20)
    assert any(each.engine["rollbacks"] for each in runs)


def test_events_find_the_state_that_the_build_function_and_constructors_left():
    options = "--scenario litter --end-time 50"
    quiet_runs(options, printed(options))


@pytest.mark.parametrize("variant", ["flags", "width", "precision", "error", "locale", "buffer", "cerr", "clog"])
def test_a_change_ends_with_its_event_and_draws_one_warning(variant):
    options = f"--scenario litter --end-time 50 {FIXED}"
    layouts = KINDS if variant == "flags" else [SEQUENTIAL, THREADS]
    (warning,) = {each.stderr for each in agree(SCENARIOS, layouts, f"{options} --variant {variant}", printed(options))}
    assert re.fullmatch(
        r"scenarios: warning: LP \d left std::cout or another shared stream changed at time 2.*\n", warning
    )


def test_the_engine_imports_no_stream():
    """Otherwise every model would pay for the care of its state."""
    imports = execute(["nm", "--dynamic", program("tw-phold")]).stdout
    assert "_ZNSo5flushEv" in imports
    assert not re.findall(r"_ZSt\dw?c(?:out|err|log)\b", imports)


@pytest.mark.parametrize("variant", ["synchronised", "unsynchronised"])
def test_saved_copies_of_standard_output_act_as_print(variant):
    options = "--scenario saved-output --end-time 200"
    runs = quiet_runs(f"{options} --variant {variant}", printed(options))
    assert any(each.engine["rollbacks"] for each in runs)


@pytest.mark.parametrize(
    ("variant", "number"),
    [
        ("unsigned", 2**32 + 1),
        ("largest", 2**64 - 1),
        ("int", -1),
        ("long", 1 - 2**32),
        ("double", 2**32 + 1),
        ("enum", 2**32 + 1),
        ("class", 2**32 + 1),
    ],
)
def test_an_id_that_does_not_fit_is_named(variant, number):
    failed = run(SCENARIOS, THREADS, f"--scenario wide-id --variant {variant}", status=1)
    assert f"failed at time 1 in Tick: sent Parcel to LP {number}, but the model has 6 LPs" in failed.stderr


def test_an_id_that_fits_may_have_any_type():
    assert run(SCENARIOS, SEQUENTIAL, "--scenario wide-id").results["counted"] == 9


@pytest.mark.parametrize("variant", ["optional", "reference", "iterator", "variant", "wrapper", "private"])
def test_a_hidden_pointer_is_caught(variant):
    options = f"--scenario hidden-pointer --variant {variant}"
    checked = run(SCENARIOS, SEQUENTIAL, f"{options} --check", status=1)
    assert re.search(r"LP 0 \(Smuggler\) failed at time 1 in Tick: sent Holder<.*> holding a pointer", checked.stderr)
    done = run(SCENARIOS, THREADS, options)
    assert done.results["counted"] == 18
    warnings = re.findall(r"warning: at time 1, LP 0 sent Holder<.*> holding a pointer", done.stderr)
    assert len(warnings) == len(done.stderr.splitlines()) == (variant != "private")


def test_a_number_is_never_taken_for_a_pointer():
    assert quiet_runs("--scenario hidden-pointer --variant numbers", "")[0].results["counted"] == 36
