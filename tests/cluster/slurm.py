"""Submits jobs to the cluster of cluster/two-nodes, inside which these tests run:

cluster/two-nodes /usr/bin/python3 -m pytest tests/cluster
"""

import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import IS_OPEN_MPI, ROOT, await_true

# Only Open MPI is left to the scripts' own choice.
PMI = "pmix" if IS_OPEN_MPI else "pmi2"
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL"}


def call(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True, timeout=60).stdout


@dataclass
class Job:
    id: str
    folder: Path

    def field(self, name: str) -> list[str]:
        """One value, or one for each part of a job array."""
        return re.findall(rf"\b{name}=(\S*)", call("scontrol", "show", "job", self.id))

    def output(self) -> str:
        return "".join(file.read_text() for file in self.folder.glob("slurm-*.out"))

    def results(self, name: str) -> dict[str, Any]:
        return dict(json.loads((self.folder / name).read_text()))

    def has_ended(self) -> bool:
        return set(self.field("JobState")) <= ENDED

    def complete(self) -> None:
        await_true(self.has_ended, "the job ending")
        assert set(self.field("JobState")) == {"COMPLETED"}, self.output()


@contextmanager
def submit(script: str, folder: Path, *flags: str, **edits: str | Path) -> Iterator[Job]:
    """Submits a copy of a batch script in which the named variables are edited, as a user would."""
    text = (ROOT / "cluster" / script).read_text()
    if not IS_OPEN_MPI and "\nmpi=" in text:
        edits["mpi"] = PMI
    for name, value in edits.items():
        text, count = re.subn(rf"(?m)^{name}=.*$", f"{name}={value}", text)
        assert count == 1, f"{script} does not set {name} once"
    (folder / script).write_text(text)
    job = Job(call("sbatch", "--parsable", *flags, script, folder=folder).strip(), folder)
    try:
        yield job
    finally:
        call("scancel", "--quiet", job.id)
        print(job.output())
