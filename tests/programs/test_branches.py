"""Saving at a chosen time, and branching from what was saved."""

import os
import shutil
import signal

import pytest

from harness import KINDS, LAYOUTS, RANKS, SEQUENTIAL, THREADS, agree, program, run, start
from ranks import processes_of
from test_snapshots import FIXTURES, SAVED, WORK, files_in, manifest, tables

MEASURED = program("measured")


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """Saved at a whole time, at which the towers' events are due."""
    folder = tmp_path_factory.mktemp("parent")
    run(MEASURED, SEQUENTIAL, f"--seed 7 --warmup 5 --end-time 20 --snapshot {folder} --snapshot-at 20")
    return folder


def draws(done):
    """By LP: one that its constructor drew and `serialize` leaves out, then the next of a kept stream, of
    `ctx.random()`, and of a stream made in `finish`."""
    rows = [line.split()[2:] for line in done.stdout.splitlines() if line.startswith("# draws")]
    return dict(zip(("trait", "kept", "own", "new"), zip(*rows, strict=True), strict=True))


@pytest.mark.parametrize("layouts", [KINDS, pytest.param(LAYOUTS, marks=pytest.mark.slow)], ids=["some", "all"])
def test_saving_changes_nothing_and_no_layout_changes_a_branch(tmp_path, layouts):
    options = "--stations 40 --end-time 400"
    whole = run(MEASURED, SEQUENTIAL, options)
    before = run(MEASURED, SEQUENTIAL, "--stations 40 --end-time 250")
    branches = []
    for layout, other in zip(layouts, reversed(layouts), strict=True):
        folder = tmp_path / str(layout)
        saving = run(MEASURED, layout, f"{options} --snapshot {folder} --snapshot-at 250")
        assert (saving.answer, saving.stdout, saving.stderr) == (whole.answer, whole.stdout, "")
        branches.append(run(MEASURED, other, f"{options} --branch {folder} --seed 2 --gap 0.25"))
        assert branches[-1].report["branch"]["digest"] == before.report["digest"]
        assert (branches[-1].answer, branches[-1].stdout) == (branches[0].answer, branches[0].stdout)
    visits = branches[0].report["series"]["visits.small"]["total"]
    assert visits[:25] == whole.report["series"]["visits.small"]["total"][:25]
    assert sum(visits[26:]) / 14 == pytest.approx(2 * sum(visits[:25]) / 25, rel=0.05)


@pytest.mark.parametrize("time", [0, 3, 30])
def test_a_run_resumes_from_any_time_up_to_its_end(tmp_path, time):
    whole = run(MEASURED, THREADS, f"--end-time 30 --snapshot {tmp_path} --snapshot-at {time}")
    rest = run(MEASURED, THREADS, f"--end-time 30 --resume {tmp_path}")
    assert rest.answer == whole.answer == run(MEASURED, SEQUENTIAL, "--end-time 30").answer
    assert "branch" not in rest.report


def test_the_parents_seed_changes_nothing_and_its_folder_is_left_alone(parent):
    files, options = files_in(parent), "--seed 7 --warmup 5 --end-time 50"
    whole = run(MEASURED, SEQUENTIAL, options)
    with start(MEASURED, THREADS, f"{options} --branch {parent}") as other:
        branches = [run(MEASURED, SEQUENTIAL, f"{options} --branch {parent}"), other.finish()]
    for branch in branches:
        assert (branch.answer, draws(branch)) == (whole.answer, draws(whole))
        assert branch.report["branch"]["changes"] == {}
    assert files_in(parent) == files


def test_a_new_seed_rekeys_every_generator_but_not_the_constructors(parent):
    same, a, b = (run(MEASURED, THREADS, f"--warmup 5 --end-time 20 --branch {parent} --seed {n}") for n in (7, 8, 9))
    assert same.answer == a.answer
    assert draws(same)["trait"] == draws(a)["trait"] == draws(b)["trait"]
    others = [each for done in (same, a, b) for kind in ("kept", "own", "new") for each in draws(done)[kind]]
    assert len(set(others)) == len(others) == 3 * 3 * 12


def test_rekeying_is_the_same_in_every_release(parent):
    assert (
        draws(run(MEASURED, SEQUENTIAL, f"--warmup 5 --end-time 20 --branch {parent} --seed 8"))["kept"][0]
        == "4880892164215840520"
    )


def test_a_branch_can_be_saved_resumed_and_branched(parent, tmp_path):
    options = "--seed 8 --gap 0.4 --warmup 25 --end-time 60"
    whole = run(MEASURED, THREADS, f"{options} --branch {parent} --snapshot {tmp_path} --snapshot-at 40")
    rest = run(MEASURED, RANKS, f"{options} --resume {tmp_path}")
    assert (rest.answer, draws(rest), rest.report["branch"]) == (whole.answer, draws(whole), whole.report["branch"])
    again = run(MEASURED, SEQUENTIAL, f"{options} --seed 9 --branch {tmp_path}")
    assert draws(again)["trait"] == draws(whole)["trait"] and draws(again)["kept"] != draws(whole)["kept"]
    assert again.report["branch"]["changes"] == {"seed": {"from": "8", "to": "9"}}


def test_the_results_name_the_parent_and_what_changed(parent):
    done = run(MEASURED, SEQUENTIAL, f"--branch {parent} --gap 2 --warmup 20 --end-time 30", quiet=False)
    changes = {
        "--gap": {"from": "0.5", "to": "2"},
        "seed": {"from": "7", "to": "1"},
        "warmup": {"from": "5", "to": "20"},
    }
    assert done.report["branch"].items() >= {"parent": str(parent), "time": 20, "changes": changes}.items()
    assert f"  branch   of {parent} at time 20:  --gap 2 (was 0.5)" in done.stdout


@pytest.mark.parametrize("warmup", [20, 33.3])
def test_a_later_warm_up_gives_the_statistics_of_a_run_that_had_it_all_along(parent, warmup):
    options = f"--seed 7 --warmup {warmup} --end-time 50"
    whole = run(MEASURED, SEQUENTIAL, options)
    assert agree(MEASURED, [THREADS, RANKS], f"{options} --branch {parent}")[0].answer == whole.answer


@pytest.mark.parametrize(
    ("model", "options", "time", "change", "result"),
    [
        ("tw-pcs", "--cells 9 --cells-per-lp 1 --channels 10", 300, "--utilization 0.9", "blocked"),
        ("tw-datastore", "--nodes 4", 0.1, "--batch 20", "transactions"),
        ("tw-traffic", "", 10000, "--demand-scale 2", "trips_started"),
        ("tw-phold", "--lps 8 --state-bytes 64", 10, "--write-bytes 8", "state_checksum"),
    ],
)
def test_a_shipped_model_starts_its_own_statistics_afresh(tmp_path, model, options, time, change, result):
    options += f" --end-time {2 * time}"
    run(program(model), THREADS, f"{options} --out {tmp_path}/p --snapshot {tmp_path}/p/s --snapshot-at {time}")
    options += f" --warmup {time}"
    whole = run(program(model), SEQUENTIAL, f"{options} --out {tmp_path}/whole")
    same = run(program(model), THREADS, f"{options} --branch {tmp_path}/p/s --out {tmp_path}/same")
    assert (same.answer, tables(tmp_path / "same")) == (whole.answer, tables(tmp_path / "whole"))
    changed = run(program(model), THREADS, f"{options} --branch {tmp_path}/p/s {change}")
    assert changed.results[result] > 1.5 * whole.results[result]


def test_a_branch_continues_the_tables_that_were_kept_and_never_cuts_them(tmp_path):
    options = "--end-time 60"
    run(SAVED, THREADS, f"{options} --out {tmp_path}/p --snapshot {tmp_path}/kept --snapshot-at 30")
    run(SAVED, THREADS, f"{options} --snapshot {tmp_path}/lost --snapshot-at 30")
    files, (header, *rows) = files_in(tmp_path / "p"), tables(tmp_path / "p")["seen.csv"].splitlines()
    run(SAVED, THREADS, f"{options} --branch {tmp_path}/kept --out {tmp_path}/a")
    assert tables(tmp_path / "a") == tables(tmp_path / "p")
    late = run(SAVED, THREADS, f"{options} --branch {tmp_path}/lost --out {tmp_path}/b")
    assert "the tables begin at time 30" in late.stderr
    assert tables(tmp_path / "b")["seen.csv"].splitlines() == [
        header,
        *(x for x in rows if float(x.split(",")[1]) >= 30),
    ]
    refused = run(SAVED, THREADS, f"{options} --branch {tmp_path}/kept --seed 2 --out {tmp_path}/p/.", status=2)
    assert "holds the saved run's tables" in refused.stderr and files_in(tmp_path / "p") == files


def test_a_branchable_option_may_name_another_input_file(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    run(MEASURED, SEQUENTIAL, f"--end-time 2 --plan {tmp_path}/a --snapshot {tmp_path}/s --snapshot-at 1")
    done = run(MEASURED, SEQUENTIAL, f"--end-time 2 --plan {tmp_path}/b --branch {tmp_path}/s")
    assert list(done.report["branch"]["changes"]) == ["--plan"]
    (tmp_path / "a").write_text("edited")
    assert "checksum" in run(MEASURED, SEQUENTIAL, f"--plan {tmp_path}/a --branch {tmp_path}/s", status=2).stderr


def test_a_released_snapshot_branches(tmp_path):
    shutil.copytree(FIXTURES / "format-1", tmp_path, dirs_exist_ok=True)
    a, b = (
        agree(SAVED, [SEQUENTIAL, THREADS], f"{WORK} --branch {tmp_path}/snapshot --seed {n}")[0] for n in (100, 101)
    )
    assert a.report["digest"] != b.report["digest"]


def test_no_later_save_replaces_the_one_at_the_chosen_time(tmp_path):
    options = f"--end-time 1e9 --snapshot {tmp_path} --snapshot-at 50 --snapshot-every 0.001"
    with start(SAVED, THREADS, options) as running:
        running.await_condition(lambda: "saved_at_bits" in manifest(tmp_path), "the snapshot at time 50")
        saved = manifest(tmp_path)
        os.kill(processes_of(running)[-1], signal.SIGUSR1)
        running.finish(75)
    assert manifest(tmp_path) == saved


def test_a_run_that_stops_sooner_says_that_it_saved_nothing(tmp_path):
    done = run(MEASURED, THREADS, f"--mistake stop --snapshot {tmp_path} --snapshot-at 10")
    assert "the run ended at time 3, so it was not saved at time 10" in done.stderr and not manifest(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            "--branch {0} --stations 13",
            "--stations was '12' in the saved run, and is now '13'; a branch may change only",
        ),
        ("--resume {0} --gap 1", "--gap was '0.5' in the saved run, and is now '1'; --branch in place of --resume"),
        ("--branch {0} --warmup 19.9", "the warm-up must be 5, as in the saved run, or else at least 20"),
        ("--branch {0} --end-time 10", "not before the end time 10"),
        ("--branch {0} --resume {0}", "give --resume or --branch, not both"),
        ("--branch {0} --snapshot {0}", "never writes to its parent's folder"),
        ("--branch {0}/ --out {0}/new/out", "never writes to its parent's folder"),
        ("--branch {0} --trace {0}/../{0.name}/trace.csv", "never writes to its parent's folder"),
        ("--branch {0} --snapshot new --snapshot-at 10", "too late for --snapshot-at 10"),
        ("--branch nowhere", "cannot branch from nowhere: it holds no readable snapshot.json"),
        ("--branch=", "--branch needs a path"),
        ("--snapshot-at 1", "--snapshot-at needs --snapshot DIR"),
        ("--snapshot new --snapshot-at 31", "--snapshot-at 31 is after the end time 30"),
        ("--snapshot new --snapshot-at inf", "--snapshot-at needs a finite time"),
        ("--snapshot new --snapshot-at=-1", "at least 0"),
    ],
)
def test_what_cannot_be_done_is_refused(parent, options, message):
    before = sorted(parent.rglob("*")), files_in(parent)
    refused = run(MEASURED, THREADS, f"--seed 7 --warmup 5 --end-time 30 {options.format(parent)}", status=2)
    assert message in refused.stderr
    assert (sorted(parent.rglob("*")), files_in(parent)) == before
