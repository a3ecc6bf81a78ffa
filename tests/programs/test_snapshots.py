"""Saving a run and continuing it: the answer never changes, and what is damaged or foreign is refused."""

import functools
import json
import os
import random
import resource
import shutil
import signal
import struct
import time
from pathlib import Path

import pytest

from harness import RANKS, SEQUENTIAL, THREADS, Layout, execute, program, run, start
from ranks import processes_of

SAVED = program("saved")
FIXTURES = Path(__file__).parent / "snapshots"
WORK = "--rounds 5000"
# A run that is to be signalled has no end in reach, so the signal cannot come too late.
ENDLESS = "--end-time 1e9"


def manifest(folder):
    file = folder / "snapshot.json"
    return file.read_text() if file.exists() else ""


def end_after(folder, step):
    """The option for the first multiple of `step` that the snapshot has not reached."""
    (reached,) = struct.unpack(">d", bytes.fromhex(json.loads(manifest(folder))["snapshot"]["last_time_bits"]))
    return f"--end-time {(reached // step + 1) * step:g}"


def tables(folder):
    return {file.name: file.read_text() for file in folder.glob("*.csv")}


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@functools.cache
def uninterrupted(model, options):
    with start(model, SEQUENTIAL, f"{options} --out .") as running:
        return running.finish(), tables(running.folder)


def save_and_end(model, layout, options, folder):
    """Sends SIGUSR1 to the last rank, once the run has shown that it is under way."""
    before = manifest(folder)
    with start(model, layout, f"{options} {ENDLESS} --snapshot {folder} --snapshot-every 0.02") as running:
        running.await_condition(lambda: manifest(folder) != before, "a snapshot")
        os.kill(processes_of(running)[-1], signal.SIGUSR1)
        return running.finish(75)


def resume_and_compare(model, layout, options, out, step):
    """Takes the run saved in `out` to an end, and returns it with the uninterrupted one."""
    options = f"{options} {end_after(out / 'snapshot', step)}"
    rest = run(model, layout, f"{options} --out {out} --resume {out}/snapshot")
    whole, whole_tables = uninterrupted(model, options)
    assert rest.answer == whole.answer, rest.command
    assert tables(out) == whole_tables, rest.command
    return rest, whole


each_format = pytest.mark.parametrize("fixture", ["format-1", "format-2"], indirect=True)


@pytest.fixture
def fixture(request, tmp_path):
    """A copy of a stored snapshot, by default that of format 1, with the options that resume it."""
    shutil.copytree(FIXTURES / getattr(request, "param", "format-1"), tmp_path, dirs_exist_ok=True)
    return f"--rounds 5000 --end-time 300 --resume {tmp_path}/snapshot"


def test_a_run_in_pieces_on_changing_layouts_equals_a_whole_one(tmp_path):
    folder, options = tmp_path / "snapshot", f"{WORK} --out {tmp_path}"
    pieces = [save_and_end(SAVED, THREADS, options, folder)]
    for layout in (Layout(3, 2), SEQUENTIAL):
        pieces.append(save_and_end(SAVED, layout, f"{options} --resume {folder}", folder))
    rest, whole = resume_and_compare(SAVED, RANKS, WORK, tmp_path, 4000)

    assert pieces[0].report["outcome"] == "interrupted"
    assert "".join(piece.stdout for piece in [*pieces, rest]) == whole.stdout
    assert list(tables(tmp_path)) == ["seen.csv"]
    assert len(list(folder.iterdir())) == 2, "older parts were left behind"


@pytest.mark.parametrize("sharing", ["on", "off"])
def test_a_snapshot_of_stripes_or_of_blocks_resumes_on_other_layouts(tmp_path, sharing):
    # A given placement keeps the stripes on both ranks, whatever the engine makes of this model.
    saved, stripes, options = tmp_path / "saved", tmp_path / "stripes.json", f"{WORK} --lps 40"
    run(SAVED, RANKS.with_defaults(), f"{options} --end-time 0 --memory-limit 1G --save-placement {stripes}")
    placed = f"--load-sharing on --placement {stripes}" if sharing == "on" else ""
    save_and_end(SAVED, RANKS, f"{options} {placed} --out {saved}", saved / "snapshot")
    for layout in (SEQUENTIAL, Layout(threads=3), Layout(3, 1), Layout(2, 2).with_defaults()):
        resume_and_compare(SAVED, layout, options, shutil.copytree(saved, tmp_path / str(layout)), 200)


def test_a_ranks_workers_share_one_file(tmp_path):
    save_and_end(SAVED, Layout(2, 3), f"{WORK} --lps 40", tmp_path)
    stored = json.loads(manifest(tmp_path))
    assert (stored["format"], len(stored["snapshot"]["parts"])) == (2, 6)
    assert sorted(file.name for file in tmp_path.glob("*/*")) == ["0.bin", "1.bin"]


@each_format
@pytest.mark.parametrize("layout", [SEQUENTIAL, Layout(3, 2), Layout(threads=20)], ids=str)
@pytest.mark.parametrize("out", ["out", "elsewhere"])
def test_a_stored_snapshot_opens_whole(fixture, tmp_path, layout, out):
    rest = run(SAVED, layout, f"{fixture} --out {tmp_path / out}")
    assert rest.answer == json.loads((tmp_path / "answer.json").read_text())
    run(SAVED, SEQUENTIAL, f"--rounds 5000 --end-time 300 --out {tmp_path}/whole")
    assert (tmp_path / out / "seen.csv").read_text() == (tmp_path / "whole/seen.csv").read_text()
    assert "opens" not in rest.stdout


def test_a_later_end_time_is_allowed(fixture):
    whole, _ = uninterrupted(SAVED, f"{WORK} --end-time 4000")
    assert run(SAVED, THREADS, fixture.replace("--end-time 300", "--end-time 4000")).answer == whole.answer


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (("--rounds 5000", "--rounds 7"), "--rounds was '5000' in the saved run, and is now '7'"),
        (("--end-time 300", "--end-time 300 --seed 2"), "the seed"),
        (("--end-time 300", "--end-time 300 --warmup 1"), "the warm-up"),
        (("--end-time 300", "--end-time 1"), "not before the end time"),
        (("/snapshot", "/out"), "no readable snapshot.json"),
    ],
)
def test_another_run_is_refused_and_its_tables_kept(fixture, tmp_path, change, reason):
    table = (tmp_path / "out/seen.csv").read_text()
    refused = run(SAVED, RANKS, f"{fixture.replace(*change)} --out {tmp_path}/out", status=2)
    assert refused.stderr.count(reason) == 1
    assert (tmp_path / "out/seen.csv").read_text() == table


@pytest.mark.parametrize("resumed", ["", "--resume {}/copy"])
def test_a_saved_run_is_not_replaced_by_another(fixture, tmp_path, resumed):
    shutil.copytree(tmp_path / "snapshot", tmp_path / "copy")
    before = files_in(tmp_path)
    options = f"{WORK} --out {tmp_path}/out --snapshot {tmp_path}/snapshot {resumed.format(tmp_path)}"
    assert run(SAVED, RANKS, options, status=2).stderr.count("holds a saved run; continue it with --resume") == 1
    assert files_in(tmp_path) == before


def test_a_path_may_be_spelt_another_way(tmp_path):
    (tmp_path / "net.tntp").write_text("<END OF METADATA>\n1 2 900 1 1 0.15 4 ;\n2 1 900 1 1 0.15 4 ;\n")
    traffic, folder = program("tw-traffic"), tmp_path / "snapshot"
    save_and_end(traffic, THREADS, f"--length-unit km --network {tmp_path}/net.tntp", folder)
    options = f"--length-unit km --network {tmp_path}/.//net.tntp {end_after(folder, 1000)}"
    assert run(traffic, THREADS, f"{options} --resume {folder}").answer == run(traffic, SEQUENTIAL, options).answer


def test_a_changed_input_is_refused_until_it_is_put_back(tmp_path):
    texts = {
        "link.csv": "link_id,from_node_id,to_node_id,length,free_speed\n1,1,2,1,50\n2,2,1,1,50\n",
        "node.csv": "node_id,x_coord,y_coord\n1,0,0\n2,50,0\n",
        "trips.csv": "origin,destination,volume\n1,2,50\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    traffic, folder = program("tw-traffic"), tmp_path / "snapshot"
    options = f"--length-unit km --speed-unit km/h --network {tmp_path} --trips {tmp_path}/trips.csv"
    save_and_end(traffic, THREADS, options, folder)
    options += f" {end_after(folder, 1000)}"

    def refusal():
        return run(traffic, THREADS, f"{options} --resume {folder}", status=2).stderr

    for name, text in texts.items():
        (tmp_path / name).write_text(text.replace("50", "60"))
        assert f"the checksum of {tmp_path / name} was" in refusal()
        (tmp_path / name).write_text(text)
    (tmp_path / "config.csv").write_text("long_length\nkm\n")
    assert "the number of input files was '3' in the saved run, and is now '4'" in refusal()
    (tmp_path / "config.csv").unlink()
    assert run(traffic, RANKS, f"{options} --resume {folder}").answer == run(traffic, SEQUENTIAL, options).answer


def test_another_model_is_refused(fixture, tmp_path):
    assert "the model was 'saved'" in run(program("coarse"), THREADS, fixture, status=2).stderr


def test_a_table_that_is_not_the_saved_one_is_refused(fixture, tmp_path):
    table = tmp_path / "out/seen.csv"
    table.write_text(table.read_text().replace("1", "2"))
    assert "seen.csv" in run(SAVED, THREADS, f"{fixture} --out {tmp_path}/out", status=2).stderr


def test_an_lp_type_without_serialize_is_named_at_start_up(tmp_path):
    refused = run(program("chain"), RANKS, f"--snapshot {tmp_path}", status=2)
    assert refused.stderr.count("Relay has none") == 1
    assert refused.stdout == ""


@each_format
def test_any_damage_is_refused_or_harmless(fixture, tmp_path):
    answer = json.loads((tmp_path / "answer.json").read_text())
    files = sorted(file for file in (tmp_path / "snapshot").rglob("*") if file.is_file())
    dice, refusals = random.Random(1), 0
    for _ in range(150):
        file = dice.choice(files)
        good = file.read_bytes()
        at = dice.randrange(len(good))
        flipped = good[:at] + bytes([good[at] ^ 1 << dice.randrange(8)]) + good[at + 1 :]
        file.write_bytes(dice.choice([flipped, flipped, good[:at], good[:at] + good[at + 1 :], good + b"x"]))
        result = run(SAVED, SEQUENTIAL, fixture, status=[0, 2])
        # Only white space in the manifest can go without harm.
        assert result.answer == answer if result.status == 0 else "cannot resume from" in result.stderr
        refusals += result.status == 2
        file.write_bytes(good)
    assert refusals > 120
    files[-1].unlink()
    assert "missing" in run(SAVED, RANKS, fixture, status=2).stderr


def test_a_full_disk_loses_nothing_saved(fixture, tmp_path):
    folder = tmp_path / "snapshot"
    before = files_in(folder)
    options = f"{fixture.replace('--end-time 300', '--end-time 1e6')} --snapshot {folder} --snapshot-every 0.001"
    failed = execute(
        [*THREADS.command(SAVED), *options.split()],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert (failed.returncode, "cannot save a snapshot" in failed.stderr) == (3, True), failed.stderr
    assert files_in(folder) == before


@pytest.mark.parametrize(
    ("name", "options", "step"),
    [
        ("tw-pcs", "--preset myrinet", 1500),
        ("tw-phold", "--lps 64 --state-bytes 4096 --write-bytes 64 --work-us 1", 600),
        ("tw-datastore", "", 3),
        ("tw-traffic", "", 100_000),
    ],
)
@pytest.mark.slow
def test_every_shipped_model_resumes(tmp_path, name, options, step):
    save_and_end(program(name), THREADS, f"{options} --out {tmp_path}", tmp_path / "snapshot")
    resume_and_compare(program(name), RANKS, options, tmp_path, step)


def kill_and_resume(model, options, step, seeds, scratch):
    """Snapshots come so often that many kills land inside one."""
    for seed in seeds:
        dice, out = random.Random(seed), scratch / str(seed)
        first, second = dice.sample([SEQUENTIAL, THREADS, Layout(threads=3), RANKS, Layout(3, 2)], 2)
        saving = f"{ENDLESS} --out {out} --snapshot {out}/snapshot --snapshot-every 0.003"
        with start(model, first, f"{options} {saving}") as running:
            running.await_condition(lambda out=out: manifest(out / "snapshot"), "a snapshot")
            victim = dice.choice(processes_of(running))
            time.sleep(dice.uniform(0, 0.15))
            os.kill(victim, signal.SIGKILL)
            assert running.process.wait(60) != 0
        resume_and_compare(model, second, options, out, step)


def test_a_kill_at_any_moment_loses_nothing(tmp_path):
    kill_and_resume(SAVED, WORK, 4000, range(3), tmp_path)


@pytest.mark.slow
def test_fifty_kills_of_pcs_all_end_with_the_sequential_answer(tmp_path):
    kill_and_resume(program("tw-pcs"), "", 1000, range(50), tmp_path)
