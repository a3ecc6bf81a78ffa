"""Failures between two nodes end the job with one message, within the manual's bound."""

import os
import subprocess
import time
from contextlib import contextmanager
from signal import SIGKILL

import pytest
from slurm import PMI, call

from harness import SEQUENTIAL, Running, program, run
from ranks import NETWORK_MESSAGE, await_no_ranks, ranks_in

pytestmark = pytest.mark.skipif("TW_TWO_NODES" not in os.environ, reason="runs only inside cluster/two-nodes")
slow = pytest.mark.slow
GATED = program("gated")
TRANSPORTS = ["mpi", "ucx", "ofi"]
SRUN = ["srun", f"--mpi={PMI}", "--nodes=2", "--ntasks=4"]
MPIRUN = ["salloc", "--quiet", "--nodes=2", "--ntasks=4", "mpirun", "--bind-to", "none"]
# The manual's bound on a failed job is the peer timeout and this.
GRACE_S = 20
FAILED = range(1, 256)


@contextmanager
def launch(folder, launcher, *options, timeout_s=3):
    command = [*launcher, str(GATED), "--threads", "1", "--load-sharing", "off", *options]
    command += ["--quiet", "--json", "report.json"]
    env = os.environ | {"TW_PEER_TIMEOUT": str(timeout_s)}
    with (folder / "stdout").open("w") as out, (folder / "stderr").open("w") as err:
        process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=env)
    try:
        yield Running(" ".join(command), process, folder)
        await_no_ranks(folder)
    finally:
        process.terminate()
        process.wait(60)


@contextmanager
def held_run(folder, launcher, transport, timeout_s=3):
    with launch(folder, launcher, "--gate", "open", "--transport", transport, timeout_s=timeout_s) as running:
        running.await_output("running")
        yield running


@contextmanager
def cut(*links):
    for link in links:
        call("ip", "link", "set", link, "down")
    try:
        yield
    finally:
        for link in links:
            call("ip", "link", "set", link, "up")


@slow
@pytest.mark.parametrize(
    ("launcher", "transport"), [*((SRUN, each) for each in TRANSPORTS), (MPIRUN, "mpi")], ids=[*TRANSPORTS, "mpirun"]
)
def test_a_link_that_stays_cut(tmp_path, launcher, transport):
    with held_run(tmp_path, launcher, transport) as running, cut("data0"):
        ended = running.finish(status=FAILED, timeout=3 + GRACE_S)
    assert len(NETWORK_MESSAGE.findall(ended.stderr)) == 1, ended.stderr


@slow
@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_link_that_comes_back_changes_nothing(tmp_path, transport):
    with held_run(tmp_path, SRUN, transport, timeout_s=9) as running:
        with cut("data0"):
            (tmp_path / "open").touch()
            time.sleep(2)
            assert running.process.poll() is None
        done = running.finish()
    assert done.answer == run(GATED, SEQUENTIAL).answer
    assert done.stderr == ""


@pytest.mark.parametrize("transport", ["mpi", pytest.param("ucx", marks=slow), pytest.param("ofi", marks=slow)])
def test_a_killed_rank(tmp_path, transport):
    with held_run(tmp_path, SRUN, transport) as running:
        os.kill(ranks_in(tmp_path)[3], SIGKILL)
        ended = running.finish(status=FAILED, timeout=3 + GRACE_S)
    assert "Killed" in ended.stderr
    assert len(NETWORK_MESSAGE.findall(ended.stderr)) <= 1, ended.stderr


def test_srun_without_pmix_is_refused_once(tmp_path):
    with launch(tmp_path, ["srun", "--mpi=none", "--nodes=2", "--ntasks=4"]) as running:
        assert running.finish(status=2).stderr.count("use srun --mpi=pmix") == 1


# Last, because SLURM takes over a minute to trust the second node again.
@slow
def test_ranks_that_the_launcher_cannot_reach_end_by_themselves(tmp_path):
    with held_run(tmp_path, SRUN, "mpi") as running:
        with cut("data0", "ctl0"):
            await_no_ranks(tmp_path, 3 + GRACE_S)
            assert len(NETWORK_MESSAGE.findall(running.read("stderr"))) == 1
        running.finish(status=FAILED)
