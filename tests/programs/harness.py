"""Runs model programs as a user would, on any layout of ranks and threads.

    runs = agree(program("ties"), LAYOUTS, "--nodes 2")     # one answer and one output everywhere
    failed = run(program("tw-pcs"), RANKS, "--cells 0", status=2)
    with start(program("tw-pcs"), THREADS) as running:      # to act on a run in progress
        running.await_output("ready")
        running.process.send_signal(signal.SIGINT)
        running.finish(status=130)

To run one file by hand: /usr/bin/python3 -m pytest tests/programs/test_order.py
"""

import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TW_BUILD_DIR", ROOT / "build")).resolve()
TIMEOUT_S = float(os.environ.get("TW_RUN_TIMEOUT_S", 120))


def build_fact(name: str) -> list[str]:
    """One of the lists that tests/CMakeLists.txt writes."""
    facts = dict(line.split("=", 1) for line in (BUILD / "tests/build.txt").read_text().splitlines())
    return facts[name].split(";") if facts[name] else []


MPIRUN = build_fact("mpirun")
IS_OPEN_MPI = "--oversubscribe" in MPIRUN
EMULATOR = build_fact("emulator")
IS_X86 = build_fact("processor") == ["x86_64"]
HAS_STORE_HOOKS = build_fact("store_hooks") == ["ON"]

# Every library is kept to shared memory and loopback.
ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "UCX_NET_DEVICES": "lo",
    "FI_TCP_IFACE": "lo",
}

Options = str | Sequence[str | Path]


@dataclass(frozen=True)
class Layout:
    """Ranks × threads. No ranks means no mpirun; no threads means the sequential engine.

    Ranks run with `--load-sharing off` unless `may_fold`, so that a test of several never quietly tests one.
    """

    ranks: int = 0
    threads: int = 0
    may_fold: bool = False

    def with_defaults(self) -> "Layout":
        """As a user would run it."""
        return replace(self, may_fold=True) if self.ranks else self

    def launcher(self) -> list[str]:
        return [*MPIRUN, "--bind-to", "none", "-np", str(self.ranks)] if self.ranks else []

    def command(self, model: Path) -> list[str]:
        mode = ["--threads", str(self.threads)] if self.threads else ["--sync", "sequential"]
        sharing = ["--load-sharing", "off"] if self.ranks and not self.may_fold else []
        return [*self.launcher(), str(model), *mode, *sharing]

    def __str__(self) -> str:
        name = f"{self.ranks or 1}x{self.threads}" if self.threads else "sequential"
        return f"{name}-may-fold" if self.may_fold else name


SEQUENTIAL, THREADS, RANKS = Layout(), Layout(threads=2), Layout(2, 1)
KINDS = [SEQUENTIAL, THREADS, RANKS]
LAYOUTS = [SEQUENTIAL, Layout(threads=1), THREADS, Layout(threads=5), RANKS, Layout(3, 2), Layout(8, 1)]
LAYOUTS += [layout.with_defaults() for layout in LAYOUTS if layout.ranks]


def program(name: str) -> Path:
    """A shipped program such as tw-pcs, or a model of tests/programs/models/."""
    return runnable(BUILD / ("bin" if name.startswith("tw-") else "tests/programs") / name)


def runnable(file: Path) -> Path:
    """In a cross build, a script of the same name that starts the program under the emulator."""
    if not EMULATOR or not file.exists() or file.read_bytes().startswith(b"#!"):
        return file
    wrapper = BUILD / "tests/emulated" / file.name
    if not wrapper.exists():
        wrapper.parent.mkdir(exist_ok=True)
        # Another test may be about to start it.
        part = script(wrapper.with_suffix(f".{os.getpid()}"), f'exec {shlex.join([*EMULATOR, str(file)])} "$@"')
        part.replace(wrapper)
    return wrapper


def expected(name: str) -> str:
    return (Path(__file__).parent / "expected" / f"{name}.txt").read_text()


def script(file: Path, body: str) -> Path:
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file


def execute(command: Sequence[str | Path], **how: Any) -> "subprocess.CompletedProcess[str]":
    """For what `run` cannot express. `how` overrides the arguments of subprocess.run."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    arguments: dict[str, Any] = {**streams, "env": ENVIRONMENT, "timeout": TIMEOUT_S, **how}
    return subprocess.run(command, text=True, check=False, **arguments)


def await_true(holds: Callable[[], object], what: str, timeout: float = TIMEOUT_S) -> None:
    deadline = time.monotonic() + timeout
    while not holds():
        assert time.monotonic() < deadline, f"{timeout:g} s passed without {what}"
        time.sleep(0.01)


@dataclass
class Run:
    command: str
    status: int
    stdout: str
    stderr: str
    report: dict[str, Any]  # The results file; empty if none was written.

    @property
    def engine(self) -> dict[str, Any]:
        return dict(self.report["engine"])

    @property
    def results(self) -> dict[str, Any]:
        return dict(self.report["results"])

    @property
    def mechanisms(self) -> dict[str, Any]:
        return dict(self.report["mechanisms"])

    @property
    def answer(self) -> dict[str, Any]:
        """All of the report that no layout may change."""
        fixed = {key: self.report[key] for key in ("outcome", "end_time", "digest", "results")}
        # Only where there are some, so that the answers that earlier releases recorded still compare equal.
        fixed |= {key: self.report[key] for key in ("histograms", "series") if self.report.get(key)}
        return fixed | {"committed": self.engine["committed"]}


@dataclass
class Running:
    command: str
    process: subprocess.Popen[bytes]
    folder: Path  # The working directory, which lasts as long as `start`'s block.

    def read(self, name: str) -> str:
        file = self.folder / name
        return file.read_text(errors="replace") if file.exists() else ""

    def await_condition(self, holds: Callable[[], object], what: str, timeout: float = TIMEOUT_S) -> None:
        """Returns once `holds()`, which must come about while the run is still going."""

        def holds_or_has_ended() -> object:
            return self.process.poll() is not None or holds()

        await_true(holds_or_has_ended, f"{what}, in {self.command}", timeout)
        assert holds(), f"{self.command}: ended before {what}\n{self.read('stderr')}"

    def await_output(self, text: str, stream: str = "stdout", timeout: float = TIMEOUT_S) -> None:
        self.await_condition(lambda: text in self.read(stream), f"printing {text!r}", timeout)

    def finish(self, status: int | Iterable[int] = 0, timeout: float = TIMEOUT_S) -> Run:
        try:
            found = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"{self.command}: not done in {timeout:g} s\n{self.read('stderr')}") from None
        allowed = [status] if isinstance(status, int) else list(status)
        assert found in allowed, f"{self.command}: status {found}, not {status}\n{self.read('stderr')}"
        report = json.loads(self.read("report.json") or "{}")
        return Run(self.command, found, self.read("stdout"), self.read("stderr"), report)


@contextmanager
def start(
    model: Path, layout: Layout, options: Options = "", *, quiet: bool = True, env: Mapping[str, str] | None = None
) -> Iterator[Running]:
    """Starts a run in a scratch folder, and ends it on leaving the block."""
    words = shlex.split(options) if isinstance(options, str) else [str(word) for word in options]
    command = [*layout.command(model), *words, *(["--quiet"] if quiet else [])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
            process = subprocess.Popen(
                [*command, "--json", folder / "report.json"],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env={**ENVIRONMENT, **(env or {})},
                cwd=folder,
            )
        try:
            yield Running(shlex.join(command), process, folder)
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def run(
    model: Path,
    layout: Layout,
    options: Options = "",
    *,
    status: int | Iterable[int] = 0,
    timeout: float = TIMEOUT_S,
    quiet: bool = True,
    env: Mapping[str, str] | None = None,
) -> Run:
    with start(model, layout, options, quiet=quiet, env=env) as running:
        return running.finish(status, timeout)


def has_transport(name: str) -> bool:
    """UCX and libfabric are optional at build time."""
    return name in build_fact("transports")


def agree(model: Path, layouts: Iterable[Layout], options: Options = "", stdout: str | None = None) -> list[Run]:
    """Runs on each layout, which must give one answer and one output: `stdout`, where given."""
    runs = []
    for layout in layouts:
        runs.append(each := run(model, layout, options))
        assert each.stdout == (runs[0].stdout if stdout is None else stdout), f"{each.command}: wrong output"
        assert each.answer == runs[0].answer, f"{each.command}: results differ from {runs[0].command}"
        assert each.report["layout"]["ranks"] == (layout.ranks or 1), f"{each.command}: wrong number of ranks"
    return runs
