"""Runs replications, several at a time."""

from __future__ import annotations

import os
import queue
import subprocess
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

from tw_study.plan import Replication
from tw_study.program import REFUSED, replace_file

LOG_FILE = "output.txt"


def share_cpus(jobs: int) -> list[list[int]]:
    """A model takes every core that it may use, so each job is confined to a share."""
    cpus = sorted(os.sched_getaffinity(0))
    starts = [job * len(cpus) // jobs for job in range(jobs + 1)]
    return [cpus[start : max(end, start + 1)] for start, end in zip(starts, starts[1:])]


def hidden(file: Path) -> Path:
    return file.with_name(f".{file.name}.earlier")


def last_words(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 4096))
        lines = file.read().decode(errors="replace").strip().splitlines()
    return "".join(f"\n    {line}" for line in lines[-12:])


@dataclass(frozen=True)
class Ending:
    replication: Replication
    status: int
    last_words: str


@dataclass
class Runner:
    study: Path
    launcher: list[str]
    command: list[str]
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _running: set[subprocess.Popen[bytes]] = field(default_factory=set)
    _refused_points: list[dict[str, str]] = field(default_factory=list)
    _stopping: bool = False

    def run(self, replications: list[Replication], jobs: int) -> Generator[Ending, None, None]:
        """Tells of each as it ends. Closing the iterator ends the runs that are going."""
        shares: queue.SimpleQueue[list[int]] = queue.SimpleQueue()
        for share in share_cpus(jobs):
            shares.put(share)

        def confine() -> None:
            # This sets the calling thread's mask, which the processes that it starts inherit.
            if not self.launcher:
                os.sched_setaffinity(0, shares.get())

        with ThreadPoolExecutor(jobs, initializer=confine) as pool:
            try:
                for future in as_completed([pool.submit(self._run_one, each) for each in replications]):
                    if ending := future.result():
                        yield ending
            finally:
                with self._lock:
                    self._stopping = True
                    for process in self._running:
                        process.terminate()

    def _run_one(self, replication: Replication) -> Ending | None:
        """None if it was not started."""
        folder = self.study / replication.name
        stamp = replication.stamp(self.study)
        command = [*self.launcher, *self.command, *replication.options(), f"--tw-out={folder}"]
        with self._lock:
            # Options that the model refuses with one seed, it refuses with all.
            if self._stopping or replication.point in self._refused_points:
                return None
            folder.mkdir(parents=True, exist_ok=True)
            # The stamp goes first and comes back last, so that it never vouches for a folder in between.
            set_aside = [file for file in (stamp, folder / LOG_FILE) if file.exists()] if stamp.exists() else []
            for file in set_aside:
                file.replace(hidden(file))
            results_before = self._results_identity(folder)
            with (folder / LOG_FILE).open("wb") as log:
                process = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
                )
            self._running.add(process)
        status = process.wait()
        with self._lock:
            self._running.remove(process)
            if status == REFUSED:
                self._refused_points.append(replication.point)
        ending = Ending(replication, status, last_words(folder / LOG_FILE))
        untouched = self._results_identity(folder) == results_before
        for file in reversed(set_aside):
            # A mistyped option has harmed no file, and must not cost the runs that were done.
            if untouched and status == REFUSED:
                hidden(file).replace(file)
            else:
                hidden(file).unlink()
        if status == 0 and not untouched:
            replace_file(stamp, replication.fingerprint + "\n")
        return ending

    @staticmethod
    def _results_identity(folder: Path) -> tuple[int, int] | None:
        """Tells this run's results from an earlier one's. A launcher may succeed and yet have run nothing."""
        file = folder / "results.json"
        return (file.stat().st_ino, file.stat().st_mtime_ns) if file.exists() else None
