"""Whole programs on the module: the sequential answer, with its counters as the witness."""

import re
import shlex
from pathlib import Path

import pytest

from guest import LOAD, Job, boot
from harness import MPIRUN, RANKS, SEQUENTIAL, THREADS, program

LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
NETWORK_PLUGIN = re.compile("ucx|uct|ofi|psm|openib|usnic")

PCS, COARSE, DARK_SIDE = program("tw-pcs"), program("coarse"), program("dark_side")
# An endless loop can be left only from an interrupt, and a stack overflow can strike inside the trampoline.
MODELS = {
    "pcs": (PCS, "--preset ipi --cells 4 --end-time 20"),
    "coarse": (COARSE, "--rounds 500000 --end-time 60"),
    "loop": (DARK_SIDE, "--fault loop --end-time 501"),
    "recurse": (DARK_SIDE, "--fault recurse --end-time 251"),
}
MODES = {
    "tick": "--preempt tick --tick-us 200",
    # Ticks are too rare to do the IPIs' work, and the emulator's latency does not decide which are sent.
    "ipi": "--preempt ipi --tick-us 1000000 --ipi-latency-us 5",
    # Ticks stay on, since equation 2 would turn them off wherever the emulator is fast.
    "both": "--preempt ipi --tick-us 200 --tick-alpha -1",
}
CASES = [("pcs", "both"), ("coarse", "tick"), ("coarse", "ipi"), ("loop", "ipi"), ("recurse", "both")]
LATENCY_IPIS = 5  # What each rank sends at its start.


def job(model, layout, options, user="member"):
    path, own_options = MODELS[model]
    return Job(f"{shlex.join(layout.command(path))} {own_options} {options} --quiet --json report.json", user)


def on_module(model, layout, mode):
    return job(model, layout, f"--interrupts kmod {MODES[mode]} --load-sharing off")


REFERENCES = {model: job(model, SEQUENTIAL, "") for model in MODELS}
BRIEF = "--threads 2 --end-time 2 --quiet --json report.json"
UNLOADED = Job(f"{COARSE} --interrupts kmod {BRIEF}")
FORBIDDEN = Job(UNLOADED.command, "outsider")
AUTOMATIC = {user: Job(f"{COARSE} {BRIEF}", user) for user in ("member", "outsider")}
RATION = Job("echo 1 >/sys/module/tw_preempt/parameters/max_threads_per_user", "root")
RATIONED = {kind: Job(f"{COARSE} {BRIEF} --interrupts {kind}") for kind in ("auto", "kmod")}
UNLOAD = Job("rmmod tw_preempt", "root")


def open_mpi():
    folders = [LIBRARIES / "openmpi/lib/openmpi3", LIBRARIES / "pmix2/lib/pmix", LIBRARIES / "pmix2/share"]
    files = [file for folder in [*folders, Path("/usr/share/openmpi")] for file in folder.rglob("*") if file.is_file()]
    return [Path(MPIRUN[0]), *(file for file in files if not NETWORK_PLUGIN.search(file.name))]


@pytest.fixture(scope="module")
def outcomes(kernel):
    runs = [on_module(model, layout, mode) for model, mode in CASES for layout in (THREADS, RANKS)]
    jobs = [UNLOADED, LOAD, FORBIDDEN, *AUTOMATIC.values(), *REFERENCES.values(), *runs]
    jobs += [RATION, *RATIONED.values(), UNLOAD]
    return boot(kernel, jobs, [PCS, COARSE, DARK_SIDE, *open_mpi()])


@pytest.mark.parametrize("layout", [THREADS, RANKS], ids=str)
@pytest.mark.parametrize(("model", "mode"), CASES)
def test_gives_the_sequential_answer(outcomes, model, mode, layout):
    reference = outcomes[REFERENCES[model]].expect()
    done = outcomes[on_module(model, layout, mode)].expect()
    print(done.counted, done.engine)
    assert done.engine["committed"] > 0
    assert done.answer == reference.answer
    assert done.stdout == reference.stdout
    assert done.report["layout"]["interrupts"] == "kmod"
    assert done.report["layout"]["ranks"] == (layout.ranks or 1)
    assert done.counted["threads"] == 0


@pytest.mark.parametrize("layout", [THREADS, RANKS], ids=str)
@pytest.mark.parametrize(("model", "mode"), [case for case in CASES if case[0] != "recurse"])
def test_the_module_did_the_interrupting(outcomes, model, mode, layout):
    done = outcomes[on_module(model, layout, mode)].expect()
    assert done.counted["ticks"] >= done.engine["ticks"]
    if mode != "ipi":
        assert done.engine["ticks"] > 0
    if mode != "tick":
        assert done.counted["ipis"] > LATENCY_IPIS * (layout.ranks or 1)
    # Only its events are known to be long. The others' may be judged too short, and left to the watchdog's IPI.
    if (model, mode) == ("coarse", "ipi"):
        assert done.engine["ipis_sent"] > 0
    assert done.counted["preempted"] > 0
    assert done.engine["abandoned"] > 0
    if layout.ranks:
        assert done.engine["peek_hits"] > 0


def test_the_device_is_refused_with_the_remedy(outcomes):
    assert "sudo modprobe tw_preempt" in outcomes[UNLOADED].expect(2).stderr
    assert "usermod -aG timewarp" in outcomes[FORBIDDEN].expect(2).stderr


@pytest.mark.parametrize(("user", "interrupts"), [("member", "kmod"), ("outsider", "signal")])
def test_auto_uses_the_device_if_it_may(outcomes, user, interrupts):
    assert outcomes[AUTOMATIC[user]].expect().report["layout"]["interrupts"] == interrupts


def test_auto_takes_signals_if_the_module_refuses_a_later_worker(outcomes):
    outcomes[RATION].expect()
    done = outcomes[RATIONED["auto"]].expect()
    assert done.report["layout"]["interrupts"] == "signal"
    assert done.answer == outcomes[AUTOMATIC["member"]].answer
    assert "max_threads_per_user" in outcomes[RATIONED["kmod"]].expect(2).stderr


def test_the_module_is_free_afterwards(outcomes):
    outcomes[UNLOAD].expect()
