"""Boots a kernel in QEMU under software emulation, runs a list of jobs there, and returns what they left.

The guest has two CPUs, two NUMA nodes, no disk and no network device. Files appear at their paths on the host.
"""

import base64
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT

from harness import ENVIRONMENT, ROOT, Run
from kernel import Kernel

MACHINE = """qemu-system-x86_64 -accel tcg,thread=multi -cpu max -smp 2,sockets=2 -m 2G
    -object memory-backend-ram,id=m0,size=1G -numa node,nodeid=0,cpus=0,memdev=m0
    -object memory-backend-ram,id=m1,size=1G -numa node,nodeid=1,cpus=1,memdev=m1
    -nodefaults -nic none -display none -no-reboot -serial file:console -serial file:results -initrd root.cpio
    -monitor stdio"""
# no_timer_check: the boot's test of the timer fails when the host is too busy to run the emulator on time.
# tsc=reliable: otherwise each reading of the clock is a system call and an emulated device access.
# clearcpuid=cx16: QEMU 7.2's cmpxchg16b can leave an earlier instruction's operand in the flags. The kernel's allocator
# branches next, so an interrupt there saves that operand, trap flag and all. Open MPI needs the instruction, so it
# stays in the CPU; there the flags are overwritten before any branch.
# maxcpus=1: before QEMU 8.1, one CPU can keep a stale translation of code that another patches, and the kernel patches
# thousands of places as it boots. So `init` starts the second CPU.
COMMAND_LINE = (
    "console=ttyS0 loglevel=5 panic=-1 oops=panic panic_on_warn=1 no_timer_check tsc=reliable clearcpuid=cx16 "
    "maxcpus=1 tw_guest"
)
# The console names each job as it starts. A guest is stuck if it is silent for this much longer than a job may take.
GRACE_S = 60

# The taints of clearcpuid, of a module from outside the tree, and of an unsigned one. Any other is a complaint.
EXPECTED_TAINT = 1 << 2 | 1 << 12 | 1 << 13
COMPLAINT = re.compile(r"WARNING: |BUG: |Oops|Call Trace|Kernel panic|detected stall|blocked for more than")

# `member` is in the device's group, and `outsider` is not.
ACCOUNTS = {
    "etc/passwd": "root:x:0:0::/:/bin/sh\nmember:x:1000:1000::/tmp:/bin/sh\noutsider:x:1001:1001::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\nmember:x:1000:\noutsider:x:1001:\ntimewarp:x:900:member\n",
    "etc/hosts": "127.0.0.1 localhost guest\n",
}


class GuestFailure(Exception):
    """The guest did not start or finish, or its kernel complained."""


@dataclass(frozen=True)
class Job:
    command: str
    user: str = "member"
    timeout_s: int = 120


# udevadm applies the shipped rule, as the daemon would.
LOAD = Job("insmod /tw_preempt.ko && udevadm test --action=add /sys/class/misc/tw_preempt", "root")


@dataclass
class Outcome(Run):
    counted: dict[str, int]  # By how much each of the module's counters grew.

    def expect(self, status: int = 0) -> "Outcome":
        assert self.status == status, f"{self.command}: status {self.status}\n{self.stdout}\n{self.stderr}"
        return self


def skipped_tests(outcome: Outcome) -> set[str]:
    """Of a GoogleTest program, which must have run some tests and failed none."""
    print(outcome.expect().stdout)
    assert re.search(r"PASSED  \] [1-9]", outcome.stdout)
    return set(re.findall(r"SKIPPED \] (\S+\.\S+)", outcome.stdout))


def with_libraries(files: Mapping[str, Path]) -> dict[str, Path]:
    """Adds the shared libraries that the files need. ldd has nothing to say of the other files."""
    listing = subprocess.run(["ldd", *files.values()], capture_output=True, text=True).stdout
    return {path: Path(path) for path in re.findall(r"(/\S+) \(0x", listing)} | dict(files)


def pack(folder: Path, files: Mapping[str, Path], texts: Mapping[str, str]) -> None:
    root = folder / "root"
    for name in ("proc", "sys", "dev", "etc"):
        (root / name).mkdir(parents=True)
    for name, source in files.items():
        target = root / os.path.normpath(name).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    for name, text in texts.items():
        (root / name).write_text(text)
    paths = sorted(root.rglob("*"))
    for path in paths:
        path.chmod(0o755 if path.is_dir() or os.access(path, os.X_OK) else 0o644)
    names = "\n".join(str(path.relative_to(root)) for path in paths)
    cpio = ["cpio", "--quiet", "--create", "--format=newc", "--owner=0:0", "-O", str(folder / "root.cpio")]
    subprocess.run(cpio, input=names, text=True, cwd=root, check=True)


def script(jobs: Iterable[Job]) -> str:
    settings = {name: value for name, value in ENVIRONMENT.items() if name.startswith("OMPI_MCA_")}
    settings["OMPI_MCA_plm"] = "isolated"
    lines = [shlex.join(["export", f"{name}={value}"]) for name, value in settings.items()]
    lines += [shlex.join(["job", str(i), job.user, str(job.timeout_s), job.command]) for i, job in enumerate(jobs)]
    return "\n".join([*lines, ""])


def host_tsc_khz() -> int:
    """The guest shares this counter. On a busy host, its own calibration can be wrong by a factor of ten."""
    bogomips = re.findall(r"bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())[0]
    return round(float(bogomips) * 500)  # Linux reports twice the counter's megahertz.


def await_end(qemu: "subprocess.Popen[str]", console: Path, silence_s: float) -> str:
    """Returns what QEMU said. For a guest that is stuck, that includes where each CPU is."""
    size, deadline = 0, time.monotonic() + silence_s
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            qemu.wait(1)
            return qemu.communicate()[0]
        if console.exists() and console.stat().st_size != size:
            size, deadline = console.stat().st_size, time.monotonic() + silence_s
    try:
        said = qemu.communicate("info registers -a\nquit\n", timeout=GRACE_S)[0]
    except subprocess.TimeoutExpired:
        qemu.kill()
        return f"silent for {silence_s:g} s, and QEMU itself does not answer"
    return "\n".join([f"silent for {silence_s:g} s, with the CPUs at", *re.findall(r"[ER]IP=.*", said)])


def emulate(folder: Path, kernel: Kernel, silence_s: float) -> dict[str, str]:
    """Returns the files of the guest's /results."""
    command_line = f"{COMMAND_LINE} tsc_early_khz={host_tsc_khz()}"
    command = [*MACHINE.split(), "-kernel", str(kernel.folder / "vmlinuz"), "-append", command_line]
    with subprocess.Popen(command, cwd=folder, stdin=PIPE, stdout=PIPE, stderr=STDOUT, text=True) as qemu:
        errors = await_end(qemu, folder / "console", silence_s)
    console = (folder / "console").read_text(errors="replace") if (folder / "console").exists() else ""
    print(console)
    try:
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode((folder / "results").read_bytes()))) as archive:
            streams = {member.name.removeprefix("./"): archive.extractfile(member) for member in archive}
            results = {name: stream.read().decode(errors="replace") for name, stream in streams.items() if stream}
    except (OSError, ValueError, EOFError, tarfile.TarError):
        raise GuestFailure(f"the guest did not finish: {errors}\n{console}") from None
    if COMPLAINT.search(results["kernel.log"]) or int(results["tainted"]) & ~EXPECTED_TAINT:
        raise GuestFailure(f"the kernel complained; its taint is {results['tainted']}{results['kernel.log']}")
    return results


def read_outcome(job: Job, prefix: str, results: Mapping[str, str]) -> Outcome:
    before, after = (dict(re.findall(r"(\w+):(\d+)", results[prefix + name])) for name in ("before", "after"))
    return Outcome(
        job.command,
        int(results[prefix + "status"]),
        results[prefix + "stdout"],
        results[prefix + "stderr"],
        json.loads(results.get(prefix + "report.json") or "{}"),
        {name: int(value) - int(before.get(name, 0)) for name, value in after.items()},
    )


def boot(kernel: Kernel, jobs: Iterable[Job], files: Iterable[Path] = ()) -> dict[Job, Outcome]:
    """Runs the jobs in order, each in an empty folder. The module is there to be loaded by the job LOAD."""
    jobs = list(jobs)
    contents = {str(file): file for file in files} | {
        "init": Path(__file__).with_name("init"),
        "bin/busybox": Path(shutil.which("busybox") or "busybox"),
        "bin/udevadm": kernel.folder / "bin/udevadm",
        "etc/udev/rules.d/70-tw-preempt.rules": ROOT / "kmod/70-tw-preempt.rules",
    }
    contents = with_libraries(contents) | {"tw_preempt.ko": kernel.module(), "bin/sh": contents["bin/busybox"]}
    with tempfile.TemporaryDirectory() as scratch:
        pack(Path(scratch), contents, ACCOUNTS | {"jobs": script(jobs)})
        results = emulate(Path(scratch), kernel, GRACE_S + max(job.timeout_s for job in jobs))
    return {job: read_outcome(job, f"{i}/", results) for i, job in enumerate(jobs)}
