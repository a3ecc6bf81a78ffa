"""The engine's real threads under ThreadSanitizer, and under AddressSanitizer with UBSan. Nothing is suppressed."""

import signal

import pytest
from building import build

from harness import SEQUENTIAL, THREADS, Layout, run, start

pytestmark = pytest.mark.slow

THREE = Layout(threads=3)
# A report ends the run with a status that the engine never gives.
STRICT = {f"{name}SAN_OPTIONS": "halt_on_error=1 exitcode=66" for name in ("T", "A", "UB")}


@pytest.fixture(scope="module", params=["thread", "address,undefined"])
def models(request):
    return build("project", request.param.partition(",")[0], f"-DSANITIZERS={request.param}")


def clean(model, layout, options=""):
    done = run(model, layout, options, env=STRICT)
    assert "==" not in done.stderr, done.stderr
    return done


def like_sequential(model, layout, options, engine_options=""):
    reference, done = clean(model, SEQUENTIAL, options), clean(model, layout, f"{options} {engine_options}")
    assert (done.answer, done.stdout) == (reference.answer, reference.stdout)
    return done.engine


@pytest.mark.parametrize("layout", [THREADS, THREE])
def test_ties(models, layout):
    assert like_sequential(models / "ties", layout, "--end-time 40")["rollbacks"] > 0


def test_chains_of_zero_delay(models):
    like_sequential(models / "chain", THREADS, "--hops 300")


@pytest.mark.parametrize("checkpoint", ["auto", "full", "diff", "pages"])
def test_timers_and_allocations(models, checkpoint):
    options = f"--checkpoint {checkpoint} --load-sharing off"
    assert like_sequential(models / "queue", THREE, "--end-time 40", options)["rollbacks"] > 0


@pytest.mark.parametrize("mode", ["poll", "tick", "ipi"])
def test_preemption(models, mode):
    options = f"--preempt {mode} --tick-us 200 --load-sharing off --checkpoint full --checkpoint-interval 4"
    engine = like_sequential(models / "coarse", THREADS, "--lps 6 --end-time 30", options)
    assert engine["abandoned"] + engine["suspended"] > 0


def test_load_sharing(models, tmp_path):
    # Stripes would share the work from the start, so the run is given blocks, which put it all on one worker.
    uneven, blocks = "--lps 32 --idle-lps 32", tmp_path / "blocks.json"
    clean(models / "coarse", THREADS, f"{uneven} --end-time 0 --load-sharing off --save-placement {blocks}")
    engine = like_sequential(models / "coarse", THREADS, f"{uneven} --end-time 15", f"--placement {blocks}")
    assert engine["migrations"] > 0


def test_work_stealing(models):
    assert like_sequential(models / "coarse", THREE, "--lps 5 --end-time 60")["steals"] > 0


def test_a_snapshot_is_saved_and_resumed(models, tmp_path):
    options = f"--rounds 5000 --out {tmp_path}"
    folder = tmp_path / "snapshot"
    saving = f"--end-time inf --snapshot {folder} --snapshot-every 0.02"
    with start(models / "saved", THREADS, f"{options} {saving}", env=STRICT) as first:
        first.await_condition((folder / "snapshot.json").exists, "a snapshot")
        first.process.send_signal(signal.SIGUSR1)
        options += f" --end-time {first.finish(75).report['end_time'] + 100}"
    rest = clean(models / "saved", THREE, f"{options} --resume {folder}")
    assert rest.answer == clean(models / "saved", SEQUENTIAL, options).answer
