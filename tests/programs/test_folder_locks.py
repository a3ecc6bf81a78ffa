"""Two runs never write one folder, and any number may read one snapshot."""

import json
import os
import signal

import pytest

from harness import RANKS, SEQUENTIAL, THREADS, program, run, start
from ranks import await_no_ranks, processes_of

SCENARIOS = program("scenarios")
WAIT = "--scenario wait"


def saved_parts(folder):
    manifest = folder / "snapshot.json"
    return json.loads(manifest.read_text())["snapshot"]["folder"] if manifest.exists() else None


@pytest.mark.parametrize("layout", [THREADS, RANKS])
def test_a_folder_in_use_is_refused_until_its_run_is_killed(layout, tmp_path):
    out, snapshot, link = tmp_path / "out", tmp_path / "snapshot", tmp_path / "link"
    link.symlink_to(out)
    with start(SCENARIOS, layout, f"{WAIT} --out {out} --snapshot {snapshot}") as first:
        first.await_output("under way")
        for option, folder in [("--out", out), ("--snapshot", snapshot), ("--out", snapshot), ("--snapshot", link)]:
            second = run(SCENARIOS, layout if folder == out else SEQUENTIAL, f"{WAIT} {option} {folder}", status=2)
            assert second.stderr.count(f"{folder} is in use by another run") == 1
        for process in reversed(processes_of(first)):
            os.kill(process, signal.SIGKILL)
        first.process.wait()
        await_no_ranks(first.folder)
    assert not list(snapshot.iterdir())
    run(SCENARIOS, SEQUENTIAL, f"{WAIT} --end-time 3 --out {out} --snapshot {snapshot}")
    assert len((out / "rows.csv").read_text().splitlines()) == 13


def test_one_folder_serves_a_run_for_everything(tmp_path):
    options = f"{WAIT} --out {tmp_path} --snapshot {tmp_path}/."
    for more in ("", f"--resume {tmp_path}"):
        before = saved_parts(tmp_path)
        with start(SCENARIOS, THREADS, f"{options} {more} --snapshot-every 0.02") as running:
            running.await_condition(lambda before=before: saved_parts(tmp_path) != before, "a snapshot")
            running.process.send_signal(signal.SIGUSR1)
            running.finish(75)
    assert len(list(tmp_path.glob("tw-parts-*"))) == 1


@pytest.mark.parametrize("layout", [THREADS, RANKS])
def test_readers_keep_the_parts_that_their_owner_has_replaced(layout, tmp_path):
    # The readers wait between reading the manifest and loading the parts.
    options = f"{WAIT} --place constructor"
    with start(SCENARIOS, SEQUENTIAL, f"{options} --snapshot {tmp_path} --snapshot-every 0.01") as owner:

        def await_two_saves():
            for _ in range(2):
                before = saved_parts(tmp_path)
                owner.await_condition(lambda before=before: saved_parts(tmp_path) != before, "a snapshot")

        (owner.folder / "go").touch()
        await_two_saves()
        options += f" --resume {tmp_path}"
        with start(SCENARIOS, layout, options) as one, start(SCENARIOS, SEQUENTIAL, options) as other:
            for reader in (one, other):
                reader.await_output("waiting", "stderr")
            await_two_saves()
            for reader in (one, other):
                (reader.folder / "go").touch()

                def is_simulating(reader=reader):
                    os.kill(processes_of(reader)[0], signal.SIGUSR2)
                    return "events committed" in reader.read("stderr")

                reader.await_condition(is_simulating, "loading the snapshot")
        owner.await_condition(lambda: len(list(tmp_path.glob("tw-parts-*"))) == 1, "removing the old parts")


def test_a_file_system_without_locks_still_works(tmp_path):
    no_locks = {"LD_PRELOAD": str(program("libno_locks.so"))}
    options = f"{WAIT} --out {tmp_path} --snapshot {tmp_path}"
    with start(SCENARIOS, THREADS, f"{options} --snapshot-every 0.01", env=no_locks) as running:
        running.await_condition(lambda: saved_parts(tmp_path), "a snapshot")
        first = saved_parts(tmp_path)
        running.await_condition(lambda: not (tmp_path / first).exists(), "removing the old parts")
        running.process.send_signal(signal.SIGUSR1)
        end_time = running.finish(75).report["end_time"] + 2
    resumed = run(SCENARIOS, THREADS, f"{options} --resume {tmp_path} --end-time {end_time}", env=no_locks)
    assert "flock was refused" in resumed.stderr
